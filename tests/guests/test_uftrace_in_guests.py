"""`uftrace record -k` changes ftrace for the whole machine, so it runs only here."""

from harness.commands import run, with_mounts
from harness.tracing import Recording

# uftrace finds only a mount whose line in mountinfo has an optional field.
TRACEFS = with_mounts("mount -t tracefs tracefs /sys/kernel/tracing; "
                      "mount --make-shared /sys/kernel/tracing")


def test_kernel_frames_of_a_uftrace_recording(guest, build):
    program = build("kernel_depths.c:every_kind", "-pg")
    assert run(guest, TRACEFS, "uftrace record -K 4", program).stderr == ""
    for task in Recording("uftrace.data", blemished=True).tasks:
        assert task.only("emit write __x64_sys_write vfs_write").paths[
            "emit/write/__x64_sys_write/vfs_write"] == 1
