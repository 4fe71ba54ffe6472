"""-E: tracepoints and USDT probes among the calls."""

import re
import signal
from collections import Counter

import pytest

from harness.commands import UKTRACE, finish, read_until, run, started, uktrace, wait_until
from harness.engines import mcount_only
from harness.graph import parse_tasks
from harness.targets import varies
from harness.tracing import Recording


def graphs(recording, options=""):
    """With events, but with no address and no wait."""
    text = re.sub(r"0x[0-9a-f]{6,}", "ADDRESS", recording.show(f"replay --no-sched {options}"))
    return list(parse_tasks(text).values())


def events(recording, provider, options=""):
    text = recording.show(f"replay {options}")
    return re.findall(rf"\[ *(\d+)\] \| +/\* {provider}:(.*) \*/", text)


@varies("cc", "flags")
@pytest.mark.parametrize("cc, flags", [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O2"),
                                       ("gcc", "-O2 -no-pie -fno-pie")])
def test_usdt_arguments_are_read_from_everywhere(trace, cc, flags):
    recording = trace("usdt.c:arguments", "-E 'test:*'", cc=cc, flags=flags)
    many = ", ".join(f"arg{n}={n}" for n in range(1, 12))
    assert graphs(recording) == [f"""
        main() {{
          numbers() {{
            leaf();
            /* test:numbers (arg1=-3, arg2=65535, arg3=-100000, arg4=1099511627776, arg5=2.5) */
            leaf();
          }} /* numbers */
          places() {{
            leaf();
            /* test:places (arg1=-7, arg2=12, arg3=13, arg4=ADDRESS "some text", arg5=42) */
            /* test:many ({many}, arg12=3) */
            leaf();
          }} /* places */
          /* test:bare */
          leaf();
        }} /* main */
    """]


@pytest.mark.parametrize("options", ["", "-a"])
def test_usdt_at_the_very_start_and_end_is_inside_its_call(trace, options):
    recording = trace("usdt.c:crowded", f"-E test:tight --no-libcall {options}")
    calls = "".join(f"""
          tight() {{
            /* test:tight (arg1={n}) */
            /* test:tight (arg1={n}) */
          }} /* tight */""" for n in range(50))
    assert graphs(recording, "--no-args") == [f"""
        main() {{{calls}
        }} /* main */
    """]


@varies("linker")
@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_semaphores_are_set_in_threads_children_programs_and_libraries(trace, build, linker):
    flags = f"-fuse-ld={linker}"
    recording = trace("usdt.c:family", "-E test:guarded", flags=flags,
                      args=[build.library("usdt.c", flags)])
    found = events(recording, "test")
    assert [text for _, text in found] == [f"guarded (arg1={n})" for n in range(1, 6)]
    assert list(Counter(task for task, _ in found).values()) == [1, 1, 3]


def test_usdt_can_be_named_by_module(trace, build):
    recording = trace("usdt.c:family", "-E test:guarded@libusdt", args=[build.library("usdt.c")])
    assert [text for _, text in events(recording, "test")] == ["guarded (arg1=5)"]


def semaphore_of(process):
    process.stdin.write(b".")
    process.stdin.flush()
    return int(read_until(process.stdout.fileno(), b"\n"))


def test_usdt_leaves_other_processes_alone(record, build):
    program = build("usdt.c:bystander")
    with started(program) as other, started(UKTRACE, record, "-E test:guarded", program) as traced:
        assert (semaphore_of(traced), semaphore_of(other)) == (1, 0)
        assert finish(traced).status == 0
    assert len(events(Recording(), "test")) == 1


@mcount_only
@pytest.mark.parametrize("event", ["test:many", "syscalls:sys_enter_getppid@kernel"])
def test_lost_events_are_marked_and_counted(record, build, event):
    name, program = event.partition("@")[0], build("usdt.c:flood")
    with started(UKTRACE, record, "-P main --no-libcall -E", event, program) as traced:
        assert semaphore_of(traced) == 0
        traced.send_signal(signal.SIGSTOP)
        semaphore_of(traced)
        traced.send_signal(signal.SIGCONT)
        # Once events can be read, the recorder has made room for one more event.
        wait_until(lambda: "/* " + name in Recording().show("replay --no-sched"))
        result = finish(traced)
    lost = int(re.search(r"(\d+) \w+ events were lost", result.stderr)[1])
    text = Recording().show("replay --no-sched")
    assert text.count("/* " + name) + lost == 100001
    assert sum(map(int, re.findall(r"LOST events \(count=(\d+)", text))) == lost


def test_usdt_of_python(record):
    script = "import gc, colorsys; gc.collect(1)"
    # Started by env, the interpreter is traced as the C program that it is.
    result = uktrace(record, "-E 'python:gc__start;python:import__find__load__start' -P Py_RunMain",
                     "env /usr/bin/python3 -S -c", [script])
    assert result.status == 0, result.stderr
    found = [text for _, text in events(Recording(), "python", "--event-full")]
    assert "gc__start (arg1=1)" in found
    assert any(text.endswith(' "colorsys")') for text in found)


def test_tracepoint_is_decoded_and_leaves_the_wait_whole(trace):
    recording = trace("usdt.c:sleeper", "-E 'sched:sched_(switch|stat_.*)@kernel' -F usleep")
    text = recording.show("replay --no-sched-preempt")
    asleep = r"/\* sched:sched_switch \(prev_comm=usdt prev_pid=(\d+) .*prev_state=S ==> .*\n"
    waits = re.findall(asleep + r".* [mu]?s +\[ *(\d+)\] \| +/\* linux:schedule \*/", text)
    assert len(waits) == 3 and all(task == shown for task, shown in waits), text


def test_tracepoints_count_each_traced_task_and_no_other(trace):
    with started("sh -c", ["while :; do /bin/true; done"]):
        recording = trace("usdt.c:sleeper", "-E syscalls:sys_enter_getppid@k -E 'sched:*_exec@k'")
    found = Counter(task for task, _ in events(recording, "syscalls"))
    assert sorted(found.values()) == [100, 100]
    assert len(events(recording, "sched", "--event-full")) <= 1


def test_event_outside_of_functions_needs_event_full(trace):
    recording = trace("usdt.c:arguments", "-E syscalls:sys_enter_exit_group@kernel")
    assert events(recording, "syscalls") == []
    assert len(events(recording, "syscalls", "--event-full")) == 1


def test_named_events_outlive_no_event(trace):
    recording = trace("usdt.c:sleeper", "--no-event -E syscalls:sys_enter_getppid@kernel")
    assert len(events(recording, "syscalls")) == 200
    assert events(recording, "linux", "--event-full") == []
    assert events(trace("usdt.c:sleeper", "--no-sched -E linux:schedule"), "linux")


def test_list_has_the_probes_of_the_program_and_its_libraries(build):
    library = build.library("usdt.c")
    program = build("usdt.c:arguments", f"-Wl,--no-as-needed {library}")
    lines = uktrace("--list-event", program).output.splitlines()
    assert {"[SDT event] test:bare", "[SDT event] test:bare@libusdt.so",
            "[builtin event] linux:schedule", "[kernel event] sched:sched_switch"} <= set(lines)
    assert "[kernel event] sched:sched_switch" in uktrace("--list-event").output


@pytest.mark.parametrize("event, complaint", [
    ("nothing", "write PROVIDER:NAME"),
    ("linux:nothing", "there is no event 'linux:nothing'"),
    ("sched:nothing@kernel", "'sched:nothing@kernel' matches no tracepoint"),
    ("a:(b", "bad pattern"),
])
def test_bad_event_is_refused_before_the_program_runs(event, complaint):
    result = uktrace("record -E", [event], "echo ran")
    assert (result.status, result.stdout) == (1, "") and complaint in result.stderr


def test_probe_that_never_turned_up_is_mentioned(trace):
    assert "-E 'test:nothing' matches no USDT probe" in trace("nested.c", "-E test:nothing").notices


@pytest.mark.parametrize("event", ["test:bare", "sched:sched_switch@kernel"])
def test_events_need_privilege(event):
    result = run("setpriv --bounding-set=-all", UKTRACE, "record -E", event, "echo ran")
    assert (result.status, result.stdout) == (1, "") and "sudo" in result.stderr
