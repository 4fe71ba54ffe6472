"""Go is not traced. It is said so, and no program comes to harm."""

import functools
from pathlib import Path

import pytest

from harness.attaching import attached
from harness.cache import cached
from harness.commands import finish, read_until, run, started, uktrace, words
from harness.programs import PROGRAMS, compile_to
from harness.puppet import puppet
from harness.targets import soak, varies

GO = "/usr/bin/go"
BUILDS = {
    "pure": ("pure.go", []),
    "cgo": ("cgo.go", []),
    "stripped": ("cgo.go", ["-ldflags=-s -w -buildid=", "-buildmode=pie"]),
    "libdeep.so": ("cgo.go", ["-buildmode=c-shared"]),
}
REFUSAL = "is written in Go, which is not supported"


@pytest.fixture(scope="session")
def go(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")

    @functools.cache
    def build(name):
        source, flags = BUILDS[name]
        inputs = words(flags, PROGRAMS / "go/goroutines.go", PROGRAMS / "go" / source)

        def compile():
            run(GO, "build -o", folder / name, inputs, cwd=PROGRAMS / "go",
                env={"GOCACHE": str(folder / "cache")}).output
            return folder / name

        return cached(folder / name, [GO, *inputs], compile, "version")

    return build


@varies("name", first=2)
@pytest.mark.parametrize("name", ["pure", "cgo", "stripped"])
def test_a_go_program_is_refused_and_not_run(record, go, name):
    result = uktrace(record, go(name))
    assert (result.status, result.stdout) == (1, "")
    assert REFUSAL in result.stderr and len(result.stderr.splitlines()) == 1


def test_a_go_program_can_be_sampled(go):
    result = uktrace("record --engine=none --sample=10000", go("pure"))
    assert result.output.startswith("[200010004 ")
    assert " runtime." in uktrace("report --samples").output


@varies("name", "options")
@pytest.mark.parametrize("name", ["pure", "cgo"])
def test_the_lifecycle_of_a_go_program_can_be_recorded(trace, go, name):
    text = trace(go(name), "--lifecycle-only").show("replay --lifecycle")
    assert text.count("thread-begin") == text.count("thread-end") > 0
    assert "process-end (how=exit status=0)" in text and "GAP" not in text


def test_go_is_known_without_section_headers(go):
    image = bytearray(go("cgo").read_bytes())
    image[0x28:0x30], image[0x3c:0x40] = bytes(8), bytes(4)
    Path("bare").write_bytes(image)
    Path("bare").chmod(0o755)
    assert REFUSAL in uktrace("record ./bare").stderr


@varies("name", "options")
@pytest.mark.parametrize("name, options", [("pure", ""), ("cgo", "-l -P .@libc")])
def test_a_go_child_runs_unharmed_and_the_gap_is_marked(trace, go, name, options):
    recording = trace(Path("/bin/sh"), options, args=["-c", f"{go(name)}; echo $?"], blemished=True)
    assert recording.stdout.startswith("[200010004 ")
    assert "GAP: " in recording.replay
    assert not [function for function in recording.counts if function.startswith("runtime.")]


@soak
def test_a_go_library_is_called_but_not_entered(trace, go):
    library = go("libdeep.so")
    program = compile_to(Path.cwd() / "host", PROGRAMS / "calls_go.c", library)
    assert trace(program).counts == {"main": 1, "Deep": 1, "printf": 1}
    assert REFUSAL in trace(program, "-P .@libdeep", blemished=True).replay


def test_a_running_go_program_is_left_alone(go):
    with started(go("cgo"), "wait") as process:
        read_until(process.stdout.fileno(), b"ready\n")
        result = uktrace(f"record -p {process.pid}")
        assert result.status == 1 and REFUSAL in result.stderr
        assert finish(process).output.startswith("[200010004 ")


def test_a_go_program_among_several_is_left_out(go, build):
    with started(go("cgo"), "wait") as process, puppet(build("puppet.c")) as other:
        read_until(process.stdout.fileno(), b"ready\n")
        with attached(f"-p {process.pid},{other.pid} -P step") as attachment:
            other.ask("work 3")
        assert finish(process).output.startswith("[200010004 ")
    [refusal] = [line for line in attachment.opening if REFUSAL in line]
    assert f"process {process.pid}" in refusal
    assert attachment.trace.counts["step"] == 3
