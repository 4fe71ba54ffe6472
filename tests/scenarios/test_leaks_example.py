"""tools/examples/leaks.py."""

from harness.commands import TESTS, uktrace

LEAKS = TESTS.parent / "tools/examples/leaks.py"


def leaks(engine, program):
    lines = uktrace(f"record --engine={engine} -S", LEAKS, program).output.splitlines()[1:]
    rows = [line.split(None, 2) for line in lines if line.startswith(" ")]
    return ({origin: (int(size), int(blocks)) for size, blocks, origin in rows},
            [line for line in lines if not line.startswith(" ")])


def test_own_allocations(engine, build):
    assert leaks(engine, build("leaky.c")) == (
        {"main > grow > realloc": (5000, 1), "main > forget > malloc": (300, 3)}, [])


def test_allocations_inside_the_c_library(engine, build):
    rows, remarks = leaks(engine, build("leaky_library.c", "-fno-builtin -O0"))
    by_caller = {" > ".join(origin.split(" > ")[:3]): row for origin, row in rows.items()}
    assert set(by_caller) == {"main > read_lines > getline", *(
        f"main > forget > {name}" for name in ("strdup", "asprintf", "fopen", "aligned_alloc"))}
    assert by_caller["main > forget > strdup"] == (13, 1)
    assert by_caller["main > forget > aligned_alloc"] == (640, 1)
    assert remarks == ["Not followed: calls of posix_memalign (1)"]


def test_it_says_what_an_ordinary_recording_lacks(engine, build):
    uktrace(f"record --engine={engine}", build("leaky_library.c", "-fno-builtin -O0")).output
    shown = uktrace("script -S", LEAKS).output
    assert "Not followed: calls of strdup (2)" in shown
    assert "Not followed: calls of malloc without their values (2)" in shown
