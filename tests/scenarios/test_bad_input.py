"""Bad input gets one clear line and a failing status. Nothing runs, and no recording is touched."""

import re
import shutil
from pathlib import Path

import pytest

from harness.commands import uktrace, with_mounts

EM_AARCH64 = 183


@pytest.fixture(scope="module")
def recordings(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    for _ in range(2):
        assert uktrace("record", build("nested.c"), cwd=folder).status == 0
    return folder


@pytest.fixture(autouse=True)
def earlier_recordings(recordings, tmp_path):
    shutil.copytree(recordings, tmp_path, dirs_exist_ok=True)


def files_here():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def refusal(*arguments, **how):
    before = files_here()
    result = uktrace(*arguments, **how)
    assert 0 < result.status < 128
    assert result.stdout == ""
    assert re.fullmatch(r"uktrace: .+\n", result.stderr)
    assert files_here() == before
    return result.stderr


@pytest.fixture
def program(build):
    """It prints something if it runs."""
    return build("puppet.c")


@pytest.fixture(params=["record", "record --engine=mcount", "live", "record --dry-run"])
def command(request):
    return request.param


def executable(content, mode=0o755):
    Path("suspect").write_bytes(content)
    Path("suspect").chmod(mode)
    return "./suspect"


@pytest.mark.parametrize("name", ["./missing", "missing-from-the-path"])
def test_no_such_program(command, name):
    assert name in refusal(command, name)


def test_no_program_given(command):
    assert "program" in refusal(command)


def test_directory(command):
    Path("folder").mkdir()
    assert "./folder" in refusal(command, "./folder")


@pytest.mark.parametrize("content, reason", [
    (b"", "ELF"),
    (b"just some text\n", "ELF"),
    (b"#!/bin/sh\necho ran\n", "script"),
])
def test_not_elf(command, content, reason):
    assert reason in refusal(command, executable(content))


def test_truncated_elf(command, program):
    assert "suspect" in refusal(command, executable(program.read_bytes()[:2000]))


def test_object_file(command, build):
    assert "link" in refusal(command, executable(build("nested.c", "-c").read_bytes()))


def test_another_architecture(command, program):
    image = program.read_bytes()
    foreign = image[:18] + EM_AARCH64.to_bytes(2, "little") + image[20:]
    assert "architecture" in refusal(command, executable(foreign))


def test_not_executable(program, record):
    assert "suspect" in refusal(record, executable(program.read_bytes(), mode=0o644))


def test_missing_interpreter(build, record):
    program = build("puppet.c", "-Wl,--dynamic-linker=/nonexistent/ld-linux.so")
    assert "puppet" in refusal(record, program)


@pytest.mark.parametrize("option, value", [
    ("-F", "a("),
    ("-N", "[z-a]"),
    ("-P", "@module"),
    ("-U", "main@"),
    ("-D", "0"),
    ("-D", "deep"),
    ("-t", "5parsecs"),
    ("-f", "colour"),
    ("--color", "sometimes"),
    ("--demangle", "half"),
    ("--engine", "steam"),
    ("--probes", "guessed"),
])
def test_bad_value(program, option, value):
    given = [f"{option}={value}"] if option.startswith("--") else [option, value]
    assert value in refusal("live", given, program)


def test_unknown_option(program):
    assert "--frobnicate" in refusal("record --frobnicate", program)


def test_option_without_its_value():
    assert "-F" in refusal("record -F")


def test_no_privilege(program):
    unprivileged = "setpriv --bounding-set=-bpf,-perfmon,-sys_admin"
    line = refusal("record --engine=bpf", program, under=unprivileged)
    assert "CAP_BPF" in line and "sudo" in line


def test_probe_style_with_the_mcount_engine(program):
    assert "--probes" in refusal("record --engine=mcount --probes=classic", program)


def test_runtime_is_not_in_the_given_folder(program):
    assert "nowhere" in refusal("record --engine=mcount --libmcount-path=nowhere", program)


def test_no_btf(program):
    hidden = with_mounts("mount -t tmpfs none /sys/kernel/btf")
    assert "BTF" in refusal("record --engine=bpf", program, under=hidden)


def test_output_in_a_missing_folder(program):
    assert "missing/data" in refusal("record -d missing/data", program)


def test_output_is_a_folder_with_other_files(program):
    Path("folder").mkdir()
    Path("folder/precious").write_text("precious")
    assert "folder" in refusal("record -d folder", program)


def test_output_is_another_kind_of_file(program):
    Path("precious").write_text("precious")
    assert "precious" in refusal("record -d precious", program)


def test_output_on_a_read_only_file_system(program):
    read_only = with_mounts('mount --bind -o ro . .; cd "$PWD"')
    assert "uktrace.data" in refusal("record", program, under=read_only)
