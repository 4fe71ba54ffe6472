"""Functions whose blocks a compiler, a linker or an optimizer has scattered."""

import re
import shutil
from collections import Counter
from pathlib import Path
from struct import unpack_from

import pytest

from harness.commands import run
from harness.targets import varies

pytestmark = varies("flags")

CALLS = {"main": 1, "main/frameless": 12, "main/route": 12, "main/route/even": 4,
         "main/route/odd": 4, "main/route/fail": 2, "main/route/clean": 12}
SECTIONS = "-fbasic-block-sections=all -ffunction-sections -fuse-ld=lld"
SHUFFLED = f"{SECTIONS} -Wl,--shuffle-sections=*=7"
FIXED = "-fno-pie -no-pie"
SHT_SYMTAB = 2


def without_symbols(program):
    """strip breaks what BOLT has written, so the symbol table only loses its type."""
    image = bytearray(program.read_bytes())
    (start,), (size, count) = unpack_from("<Q", image, 0x28), unpack_from("<HH", image, 0x3a)
    for at in range(start + 4, start + size * count, size):
        if unpack_from("<I", image, at) == (SHT_SYMTAB,):
            image[at] = 0
    stripped = Path("stripped").resolve()
    stripped.write_bytes(image)
    stripped.chmod(0o755)
    return stripped


def check(trace, program, stripped):
    """A stripped copy shows addresses, and these are given their names again."""
    names = {int(address, 16): name for address, name
             in re.findall(r"^(\w+) [tT] (\S+)", run("nm", program).output, re.M)}
    if stripped:
        program = without_symbols(program)
    paths = Counter()
    for path, count in trace(program, "--no-libcall").graph.paths.items():
        paths[re.sub(r"stripped\+0x(\w+)", lambda found: names[int(found[1], 16)], path)] += count
    assert {path: count for path, count in paths.items() if path.startswith("main")} == CALLS


@varies("flags", "stripped")
@pytest.mark.parametrize("stripped", [False, True])
@pytest.mark.parametrize("flags", [SECTIONS, SHUFFLED, f"{SHUFFLED} {FIXED}"])
def test_basic_block_sections(trace, build, flags, stripped):
    check(trace, build("scattered.cc", flags, "clang"), stripped)


@pytest.mark.parametrize("stripped", [False, True])
@pytest.mark.parametrize("flags", ["", FIXED])
def test_bolt(trace, build, flags, stripped):
    bolt = shutil.which("llvm-bolt") or max(Path("/usr/lib").glob("llvm-*/bin/llvm-bolt"))
    original = build("scattered.cc", f"-fno-reorder-blocks-and-partition -Wl,-q {flags}")
    result = run(bolt, original, "-o bolted --split-functions --split-strategy=all --split-eh")
    assert result.status == 0, result
    check(trace, Path("bolted").resolve(), stripped)


@pytest.mark.parametrize("stripped", [False, True])
def test_machine_function_splitter(trace, build, stripped):
    """The profile is of a short run, so the blocks that only a longer one reaches are cold."""
    assert run(build("scattered.cc", "-fprofile-generate=.", "clang"), "short").status == 0
    merged = run("llvm-profdata merge -o profile", list(Path().glob("*.profraw")))
    assert merged.status == 0, merged
    program = build("scattered.cc", f"-fprofile-use={Path.cwd()}/profile -fsplit-machine-functions",
                    "clang")
    assert "main.cold" in run("nm", program).output
    check(trace, program, stripped)
