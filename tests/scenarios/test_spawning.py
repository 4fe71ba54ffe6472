"""However they come about, children, programs and libraries are traced from their first call."""

import pytest

from harness.engines import bpf_only, on_bpf
from harness.targets import varies

CHILDREN = 3
OPTIONS = "--no-libcall -P born -P program_begins -P library_begins@libspawning.so"


def check(trace, build, way, flags=""):
    library = build.library("spawning.c", "-DLIBRARY")
    traced = trace("spawning.c", OPTIONS, flags=f"-pthread {flags}", args=[way, library])
    assert traced.counts == {"born": CHILDREN, "program_begins": 1 + CHILDREN,
                             "library_begins": CHILDREN}
    assert len(traced.tasks) > CHILDREN


@varies("way", first=6)
@pytest.mark.parametrize("way", [
    "vfork", "posix_spawn", "clone_vm", "clone3", "bare_clone3", "bare_fork", "daemon",
    "among_threads", "with_a_handler", "exec_in_thread", "fexecve", "syscall_exec",
    on_bpf("bare_exec"), on_bpf("hidden_calls"), on_bpf("pid_namespace")])
def test_way_to_spawn(trace, build, way):
    check(trace, build, way)


@bpf_only
@pytest.mark.parametrize("way", ["fork", "posix_spawn"])
def test_static_program(trace, build, way):
    check(trace, build, way, "-static")
