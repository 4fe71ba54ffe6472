"""Types and source lines from each way of storing DWARF, and what is said if it cannot be read."""

import struct
from pathlib import Path

import pytest

from harness.commands import run, uktrace
from harness.programs import PROGRAMS
from harness.targets import varies
from harness.tracing import Tracer

SOURCE = (PROGRAMS / "two_units.c").read_text()
CALLS = ["first(200)", "add(pair{...}, -3)", 'paint(GREEN, "wall")', "} = 402;"]
PACKERS = {4: ["dwp", "llvm-dwp"], 5: ["llvm-dwp"]}
SPLIT = [(cc, version) for cc in ("gcc", "clang") for version in (4, 5)]


@pytest.fixture
def trace(build):
    """The engines read DWARF alike."""
    return Tracer(build, "mcount")


def compile_units(cc, flags, link_flags=""):
    for name, define in ("one", ""), ("two", "-DSECOND"):
        Path(f"{name}.c").write_text(SOURCE)
        assert run(cc, "-O2 -c", flags, define, f"{name}.c").status == 0
    assert run(cc, "-o program one.o two.o", link_flags).status == 0
    return Path("program").resolve()


def pack(packer):
    assert run(packer, "-o program.dwp one.dwo two.dwo").status == 0
    Path("one.dwo").unlink()
    Path("two.dwo").unlink()


def line_of(text):
    return SOURCE.split(text)[0].count("\n") + 1


def check_types_and_lines(trace, program):
    traced = trace(program, "-a")
    assert "cannot be read" not in traced.notices
    assert [call for call in CALLS if call not in traced.replay] == []
    lines = traced.show("replay --srcline")
    assert f"one.c:{line_of('long first')} " in lines
    assert f"two.c:{line_of('int paint')} " in lines
    assert set(traced.read_with("-L two.c").counts) == {"add", "paint"}
    assert set(trace(program, "-L one.c").counts) == {"main", "first"}


@pytest.mark.parametrize("cc, flags", [("clang", "-g"), ("clang", "-gdwarf-4"), ("gcc", "-g -gz")])
def test_plain_dwarf(trace, cc, flags):
    check_types_and_lines(trace, compile_units(cc, flags))


@varies("cc")
@pytest.mark.parametrize("cc, version", SPLIT)
def test_split_dwarf(trace, cc, version):
    check_types_and_lines(trace, compile_units(cc, f"-gdwarf-{version} -gsplit-dwarf"))


@varies("cc")
@pytest.mark.parametrize("cc, version, packer", [
    (cc, version, packer) for cc, version in SPLIT for packer in PACKERS[version]])
def test_dwarf_package(trace, cc, version, packer):
    program = compile_units(cc, f"-gdwarf-{version} -gsplit-dwarf")
    pack(packer)
    check_types_and_lines(trace, program)


@pytest.mark.parametrize("cc, version", [("g++", 4), ("g++", 5), ("clang++", 5)])
def test_type_units_that_a_package_shares(trace, cc, version):
    types = "enum Size { SMALL, LARGE }; struct Box { long sides[3]; }; Box make(Size size)"
    Path("one.cc").write_text(types + "; int main() { Box box = make(LARGE); Size size = SMALL; }")
    Path("two.cc").write_text(types + " { return Box{}; }")
    flags = f"-gdwarf-{version} -gsplit-dwarf -fdebug-types-section"
    assert run(cc, flags, "-c one.cc two.cc").status == 0
    assert run(cc, "-o program one.o two.o").status == 0
    pack("llvm-dwp")
    assert "make(LARGE) = Box{...};" in trace(Path("program").resolve(), "-a --no-libcall").replay


def complaint(trace, program):
    notices = trace(program, "-a").notices
    assert notices.count("debug information cannot be read") == 1
    return notices


def test_missing_dwo_is_named(trace):
    program = compile_units("gcc", "-g -gsplit-dwarf")
    Path("two.dwo").unlink()
    assert "two.dwo is missing" in complaint(trace, program)
    traced = trace(program, "-a")
    assert "first(200)" in traced.replay
    assert "two.dwo is missing" in uktrace("report --srcline -d", traced.path).notices


def test_dwo_of_another_build_is_named(trace):
    program = compile_units("gcc", "-g -gsplit-dwarf")
    Path("two.dwo").write_bytes(Path("one.dwo").read_bytes())
    assert "two.dwo is damaged, or from another build" in complaint(trace, program)


def section(path, name):
    """Its offset and its size."""
    line = next(line for line in run("readelf -SW", path).output.splitlines()
                if f" {name} " in line)
    return tuple(int(word, 16) for word in line.split(name)[1].split()[2:4])


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def test_unknown_compression_is_named(trace):
    program = compile_units("gcc", "-g", "-Wl,--compress-debug-sections=zlib")
    overwrite(program, section(program, ".debug_info")[0], struct.pack("<I", 77))
    assert ".debug_info is compressed in an unknown way" in complaint(trace, program)


def test_zstd_is_read_or_named(trace):
    traced = trace(compile_units("gcc", "-g", "-Wl,--compress-debug-sections=zstd"), "-a")
    assert ("compressed with zstd" in traced.notices) != ("first(200)" in traced.replay)


@pytest.mark.parametrize("name, start", [(".debug_info", 0), (".debug_info", 60),
                                         (".debug_abbrev", 0)])
def test_damage_is_reported(trace, name, start):
    program = compile_units("gcc", "-g")
    offset, size = section(program, name)
    overwrite(program, offset + start, b"\x7f" * (size - start))
    assert "damaged" in complaint(trace, program)


@pytest.mark.parametrize("start", [4, 8, 12, 16, 80])
def test_damaged_package_is_reported(trace, start):
    program = compile_units("clang", "-g -gsplit-dwarf")
    pack("llvm-dwp")
    offset, size = section("program.dwp", ".debug_cu_index")
    overwrite("program.dwp", offset + start, b"\xff" * (size - start))
    assert ".dwp file is damaged" in complaint(trace, program)
