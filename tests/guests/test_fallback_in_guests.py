"""Real kernels that deny the bpf engine to a process that has the capabilities for BPF."""

from guests.kernels import KERNELS
from harness.commands import run, uktrace, words
from harness.tracing import Recording

WITHOUT_ADMIN = "setpriv --bounding-set=-sys_admin --inh-caps=-sys_admin"
NEEDS_ADMIN = {"6.1": True, "6.12": False}


def engine_and_notices(program, under):
    result = uktrace("record --no-libcall", program, under=under)
    assert result.status == 3 and result.stdout.count("files") == 1
    assert Recording().graph.calls == [("main", 0), ("leaf", 1)]
    return Recording().facts["engine"], result.stderr.splitlines()


def test_single_uprobes_need_more_than_links(guest, kernel, build):
    under = words(guest, WITHOUT_ADMIN)
    engine, notices = engine_and_notices(build("one_run.c"), under)
    if not NEEDS_ADMIN[kernel]:
        assert (engine, notices) == ("bpf", [])
        return
    assert engine == "mcount" and len(notices) == 1 and "need CAP_SYS_ADMIN" in notices[0]
    assert "need CAP_SYS_ADMIN" in " ".join(uktrace("doctor", under=under).output.split())
    assert "need CAP_SYS_ADMIN" in uktrace("--engine=bpf", build("one_run.c"), under=under).notices


def test_locked_down_kernel(boot, build):
    """Lockdown cannot be undone, so it gets a guest of its own."""
    with boot(KERNELS["6.1"]) as guest:
        run(guest, ["sh", "-ec", "mount -t securityfs none /sys/kernel/security; "
                    "echo confidentiality >/sys/kernel/security/lockdown"]).output
        engine, notices = engine_and_notices(build("one_run.c"), guest)
    assert engine == "mcount" and len(notices) == 1 and "locked down" in notices[0]
