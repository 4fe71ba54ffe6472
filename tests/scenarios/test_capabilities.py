"""Attaching with less than root's rights works, or says what it lacks."""

import shutil
from pathlib import Path

import pytest

from harness.attaching import attached
from harness.commands import UKTRACE, run, with_mounts
from harness.puppet import puppet
from harness.users import AS_USER

ENOUGH = "+bpf,+perfmon,+sys_ptrace,+dac_read_search"


def limited(capabilities):
    Path.cwd().chmod(0o777)
    return (f"{AS_USER} --inh-caps={capabilities} --ambient-caps={capabilities} "
            f"env XDG_CACHE_HOME={Path.cwd()}")


@pytest.fixture
def split_program(build):
    """`own`, all of whose code is in `libpuppet.so`."""
    library = shutil.copy(build.library("puppet.c", "-Wl,-soname,libpuppet.so"), ".")
    assert run("gcc -o own -Wl,-rpath,/:.", library).status == 0


def test_library_in_a_chroot_is_found(split_program):
    jail = with_mounts("mkdir jail; mount -t tmpfs none jail; cp own libpuppet.so jail; "
                       "for each in /usr /lib*; do mkdir jail$each; mount --rbind $each jail$each; "
                       "done")
    with puppet(jail, "chroot jail /own") as target:
        with attached(f"-p {target.pid} -P step@libpuppet", under=limited(ENOUGH)) as attachment:
            target.ask("work 4")
    assert attachment.trace.counts["step"] == 4


@pytest.mark.parametrize("more, steps", [("", 0), (",+checkpoint_restore", 4)])
def test_deleted_library_is_traced_or_named(split_program, more, steps):
    with puppet("./own") as target:
        Path("libpuppet.so").unlink()
        with attached(f"-p {target.pid} -P step@libpuppet",
                      under=limited(ENOUGH + more)) as attachment:
            target.ask("work 4")
    assert attachment.trace.counts["step"] == steps
    assert ("needs CAP_CHECKPOINT_RESTORE" in attachment.trace.show("info")) == (not steps)


def test_exe_refuses_the_recorder_itself():
    own = Path(shutil.copy(UKTRACE, "own")).resolve()
    result = run(own, "record --duration 1 --exe", own)
    assert result.status == 1 and "is uktrace itself" in result.notices


def test_process_that_may_not_be_read_is_named(build):
    program = Path(shutil.copy(build("puppet.c"), "own")).resolve()
    with puppet(program) as target:
        with attached("--exe", program, under=limited("+bpf,+perfmon,+dac_read_search"),
                      blemished=True) as attachment:
            pass
    assert f"cannot look into process {target.pid}" in attachment.trace.show("info")
