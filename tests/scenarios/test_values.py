"""Arguments and return values: -A, -R and -a."""

import json
import random
import re
import shutil
from pathlib import Path

import pytest

from harness.commands import TESTS, UKTRACE, run, uktrace
from harness.graph import Graph, parse_tasks, tidy
from harness.targets import soak, unsanitized, varies

BUILDS = [pytest.param(cc, f"{level} -gdwarf-{version}", id=f"{cc}{level}-dwarf{version}")
          for cc in ("gcc", "clang") for level in ("-O0", "-O2") for version in (4, 5)]
ADDRESS = re.compile(r"0x[57][0-9a-f]{11}\b")

SCALARS = r"""
    integers(-1, -2, -3, 200, 1, 'x') = 315;
    many(1, 2, 3, 4, 5, 6, -7, "eight", '9') = 71;
    pick("first", "a\nb") = "a\nb";
    pick("NULL", "") = "";
    enums(BELOW, WIDE|BOLD) = BELOW;
    enums(HIGH, ITALIC+0x10) = HIGH;
    pointers(&callback, &counter, 0) = &counter;
    pointers(0, &table, 0) = &table;
    variadic("%d %f", 2) = 2;
"""


def calls(recording):
    """What main() called, with addresses as ADDRESS."""
    lines = ADDRESS.sub("ADDRESS", str(recording.graph)).splitlines()
    start = next(number for number, line in enumerate(lines) if line.startswith("main("))
    return tidy("\n".join(line for line in lines[start:] if line.startswith(" ")))


def test_explicit_formats_and_places(trace):
    options = ("-A integers@arg1/i32,arg2,arg3/x16,arg4/u8,arg6/c -R integers@retval/x "
               "-A many@arg7/i32,arg1%stack+2,arg2/c%stack+3,arg3%r9 -A many@arg1/s%stack+2 "
               "-A pick@arg2/s -R pick@retval/s -A pointers@arg1/p -F 'integers|many|pick|point'")
    assert trace("arguments.c:scalars", options).graph == r"""
        integers(-1, -2, 0xfffd, 200, 'x') = 0x13b;
        many(-7, "eight", '9', 6);
        pick("a\nb") = "a\nb";
        pick("") = "";
        pointers(&callback);
        pointers(0);
    """


@varies("cc", "flags")
@pytest.mark.parametrize("cc, flags", BUILDS)
def test_scalars_from_debug_information(trace, cc, flags):
    assert calls(trace("arguments.c:scalars", "-a", cc=cc, flags=flags)) == tidy(SCALARS)


@varies("cc", "flags")
@pytest.mark.parametrize("flags", ["-g -gz", "-g -flto", "-g -gsplit-dwarf", "-g -no-pie", "-g -pg",
                                   "-g -pg -mfentry", "-gdwarf-4 -fdebug-types-section"])
def test_other_builds(trace, flags):
    assert calls(trace("arguments.c:scalars", "-a", flags=flags)) == tidy(SCALARS)


def test_types_from_a_separate_debug_file(trace, build):
    program = Path(shutil.copy(build("arguments.c:scalars", "-g"), ".")).resolve()
    for step in "--only-keep-debug arguments split", "-g --add-gnu-debuglink=split arguments":
        assert run("objcopy", step).status == 0
    assert calls(trace(program, "-a")) == tidy(SCALARS)


def test_no_values_without_types(trace):
    assert calls(trace("arguments.c:scalars", "-a")).startswith("integers();\nmany();\n")


def test_rules_replace_or_amend_the_known_arguments(trace):
    options = "-a -A integers@arg2 -A ^enum -A enums@arg2/x32 -F 'integers|enums'"
    assert trace("arguments.c:scalars", options, flags="-g").graph == """
        integers(-2) = 315;
        enums(BELOW, 0x9) = BELOW;
        enums(HIGH, 0x12) = HIGH;
    """


@varies("cc", "flags")
@pytest.mark.parametrize("cc, flags", BUILDS)
def test_structures_use_up_their_places(trace, cc, flags):
    assert calls(trace("arguments.c:structures", "-a --no-libcall", cc=cc, flags=flags)) == tidy("""
        in_registers(pair{...}, 1, mixed{...}, 2, point{...}, 3) = 6;
        in_memory(large{...}, 1, unaligned{...}, 2, bits{...}, 3) = 6;
        make_large(4, "five") = large{...};
        make_pair(6) = pair{...};
        overflow(1, 2, 3, 4, 5, {...}, 6, 7) = 28;
    """)


@varies("cc", "flags")
@pytest.mark.parametrize("cc, flags", BUILDS)
def test_objects(trace, cc, flags):
    long = " and one that is too long for the object"
    traced = trace("objects.cc", "-a -D 1 -F '^(derived|take_|text)'", cc=cc, flags=flags)
    assert ADDRESS.sub("ADDRESS", str(traced.graph)) == tidy(f"""
        derived::derived(ADDRESS, 1);
        derived::make(ADDRESS, 2, right) = owner{{...}};
        take_trivial(empty{{}}, 3, plain{{...}}, 4) = 7;
        take_others(owner{{...}}, 5, copied{{...}}, 6, holder{{...}}, 7) = 18;
        text::join("short"s, "{long}"s, 8) = "short{long}"s;
        text::pack(9, 'a', 10) = 116;
    """)


@varies("cc", "flags")
@pytest.mark.engine("mcount")
@pytest.mark.parametrize("cc, flags", BUILDS)
def test_floating_point(trace, cc, flags):
    traced = trace("arguments.c:reals", "-a", cc=cc, flags=flags)
    eight = ", ".join(f"{number:f}" for number in range(1, 9))
    assert calls(traced) == tidy(f"""
        scale(1.500000, 2, -0.250000) = -0.750000;
        extend(1, 2.500000, 3) = 6.500000;
        nine({eight}, 9.500000) = 9.500000;
    """)
    assert "floating-point" not in traced.notices


@pytest.mark.engine("mcount")
def test_explicit_floating_point(trace):
    options = ("-A scale@fparg1/32,fparg2 -R scale@retval/f -A extend@fparg1/80%stack+1 "
               "-R extend@retval/f80 -A nine@fparg1%xmm7,fparg9/32 -R nine@retval/f32")
    assert calls(trace("arguments.c:reals", options)) == tidy("""
        scale(1.500000, -0.250000) = -0.750000;
        extend(2.500000) = 6.500000;
        nine(8.000000, 9.500000) = 9.500000;
    """)


@pytest.mark.engine("bpf")
def test_bpf_reads_floating_point_only_from_the_stack(trace):
    traced = trace("arguments.c:reals", "-a", flags="-g")
    assert calls(traced) == tidy("""
        scale(?, 2, ?) = ?;
        extend(1, 2.500000, 3) = ?;
        nine(?, ?, ?, ?, ?, ?, ?, ?, 9.500000) = ?;
    """)
    assert traced.notices.count("floating-point") == 1


@varies("cc", "level")
@pytest.mark.parametrize("cc, level", [("gcc", "-O2"), ("clang", "-O2"), ("clang", "-O3")])
def test_a_changed_signature_never_shows_a_wrong_value(trace, cc, level):
    shown = calls(trace("arguments.c:clones", "-a", cc=cc, flags=f"-g {level}", args=["name"]))
    first, second, third = re.sub(r"\.\w+", "", shown).splitlines()
    assert first == 'reshaped(?, ?, 22, "name") = ?;'
    assert second == 'reshaped(?, ?, 23, "name") = ?;'
    assert third in ("promoted(?, 32);", "promoted(ADDRESS, 32);")


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_tail_calls(trace, cc):
    assert calls(trace("arguments.c:tail_calls", "-a", cc=cc, flags="-g")) == tidy("""
        middle("name", 10) {
          last(20, "name") = 21;
        } = 21; /* middle */
        measure("four") {
          strlen("four") = 4;
        } = 4; /* measure */
    """)


def test_unterminated_string_is_an_address(trace):
    graph = trace("arguments.c:edges", "-a -F show", flags="-g").graph
    assert graph.lines[0].text == "show(0x70000ffc);"


def test_unreadable_and_long_strings(trace):
    graph = trace("arguments.c:edges", "-a -F show", flags="-g").graph
    assert Graph(graph.lines[1:]) == f"""
        show(0x70001000);
        show(0x8);
        show(0xffffffffffffffff);
        show("xxx");
        show("{'x' * 97}");
        show("{'x' * 95}...");
        show("{'x' * 95}...");
    """


def test_pointers_that_are_no_strings_do_no_harm(trace):
    traced = trace(str(TESTS / "cases/unreadable-string.c"), "-a -F span", flags="-g")
    shown = ADDRESS.sub("ADDRESS", str(traced.graph))
    assert re.findall(r"ADDRESS\) = (\d+);", shown)[-2:] == ["8", "16"]
    assert shown.endswith("span(ADDRESS, ADDRESS) = 16;")


def test_library_calls(trace, engine):
    shown = calls(trace("arguments.c:library", "-a", flags="-fno-builtin -w -lm"))
    # From glibc 2.38 on, that is what a program calls for strtol().
    assert shown.replace("__isoc23_strtol", "strtol") == tidy(f"""
        open("/dev/null", O_CLOEXEC|O_APPEND|O_WRONLY) = 3;
        dup2(3, 50) = 50;
        access("/nowhere", R_OK|X_OK) = -1;
        socket(AF_UNIX, SOCK_NONBLOCK|SOCK_DGRAM, 99) = -1;
        mmap(0, 0, PROT_WRITE|PROT_READ, MAP_ANON|MAP_PRIVATE, -1, 0) = 0xffffffffffffffff;
        signal(SIGUSR1, 0) = 0;
        pthread_mutex_lock(&lock.1) = 0;
        pthread_mutex_trylock(&lock.1) = EBUSY;
        snprintf(&buffer.0, 16, "%d") = 2;
        strtol("42", 0, 16) = 66;
        getenv("NO SUCH NAME") = "NULL";
        ldexp({"?, 2) = ?" if engine == "bpf" else "1.500000, 2) = 6.000000"};
    """)


@pytest.mark.parametrize("condition, value", [
    ("arg1>3", "0x00000005"), ("arg1<0", "0xffffffff"), ("arg2>3", "0xee6b2800")])
def test_a_condition_reads_its_argument_as_declared_and_hides_it(trace, condition, value):
    traced = trace("arguments.c:conditions", f"-F count@if:{condition}", flags="-g")
    assert traced.graph == """
        count() {
          callback();
        } /* count */
    """
    assert f": {value}\n" in traced.show("dump")


@pytest.mark.parametrize("scenario", ["scalars", "tail_calls"])
def test_the_graph_is_that_of_uftrace(trace, build, scenario):
    program = build(f"arguments.c:{scenario}", "-O0 -g -pg")
    options = "-a -F main -N enums"  # of flags with a rest, uftrace names some that are not set
    assert run("uftrace record --no-event -d theirs", options, program).status == 0
    theirs, = parse_tasks(run("uftrace replay -d theirs").output).values()
    ours = trace(program, options).graph
    assert ADDRESS.sub("", str(ours)) == ADDRESS.sub("", str(theirs))


@soak
def test_damaged_debug_information_is_survived(build):
    program = build("objects.cc", "-g -O0")
    sections = run("readelf -SW", program).output
    start, size = (int(field, 16) for field in
                   re.search(r"\.debug_info +\w+ +\w+ (\w+) (\w+)", sections).groups())
    for seed in range(30):
        choose, data = random.Random(seed), bytearray(program.read_bytes())
        for _ in range(1 + seed * 3):
            data[start + choose.randrange(size)] = choose.randrange(256)
        Path("damaged").write_bytes(data)
        Path("damaged").chmod(0o755)
        assert uktrace("record --engine=mcount -a ./damaged").status == 0, seed
        assert "take_others(" in uktrace("replay").output


@unsanitized
def test_uktrace_traces_itself(record):
    assert uktrace(record, "-A . -R . -P main", UKTRACE, "--version").status == 0
    assert re.search(r"main\(2, 0x\w+\) \{.*\} = 0; /\* main \*/", uktrace("replay").output, re.S)
    assert "args[0] d32: 0x00000002" in uktrace("dump").output
    assert json.loads(uktrace("dump --chrome").output)["traceEvents"]
    assert "-A . -R ." in uktrace("info").output
