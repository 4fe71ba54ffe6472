"""Waits, system calls and attaching, whose BPF programs read the most of a kernel's structures."""

from harness.commands import UKTRACE, run
from harness.engines import bpf_only, mcount_only
from harness.tracing import Recording
from scenarios import test_scheduling


@mcount_only
def test_wait_has_its_kernel_stack_and_waker(trace):
    traced = trace("kernel_work.c:naps_beside_a_busy_thread")
    sleeps = [wait for wait in test_scheduling.waits_in(traced, "nap") if "nanosleep" in wait]
    assert sleeps and all("woken by timer" in wait for wait in sleeps)
    assert "kernel stack: schedule < do_nanosleep < " in traced.show("replay --sched -F nap")


@mcount_only
def test_loopback_packet_leads_to_its_sender(trace):
    test_scheduling.test_loopback_packet_leads_to_its_sender(trace)


@bpf_only
def test_first_level_needs_no_ftrace(trace):
    traced = trace("kernel_work.c:files", "-K 1 -a")
    assert traced.notices == ""
    assert (traced.counts["sys_getppid"], traced.counts["ksys_write"]) == (500, 0)
    assert 'sys_openat(AT_FDCWD, "/no/such/file", O_RDONLY|O_CLOEXEC' in traced.replay


def test_running_process_is_traced_into_the_kernel(guest, build):
    script = """
        mkfifo /run/orders /run/answers /run/notices
        "$1" </run/orders >/run/answers & exec 3>/run/orders 4</run/answers
        read pid <&4
        "$0" record -k -p $pid 2>/run/notices 3>&- & exec 5</run/notices
        grep -qm1 'uktrace: tracing' <&5
        echo work 3 >&3; exec 3>&-
        cat <&5; rm /run/orders /run/answers /run/notices; wait $!
        """
    assert run(guest, ["sh", "-c", script, UKTRACE, build("puppet.c")]).output == ""
    paths = Recording().graph.paths
    assert paths["main/obey/work/step"] == 3
    assert paths["main/dprintf/sys_write/ksys_write"] == 1
