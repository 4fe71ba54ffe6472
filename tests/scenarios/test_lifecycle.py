"""The begins and ends of processes and threads, libraries and signals, in every way to record."""

import json
import os
import re
import shutil
import signal
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from harness.commands import TESTS, UKTRACE, finish, read_until, run, started, uktrace, wait_until
from harness.puppet import puppet
from harness.targets import varies
from harness.tracing import Recording

UNPRIVILEGED = "setpriv --bounding-set=-bpf,-perfmon,-sys_admin"
MODES = {
    "bpf": ("", "--engine=bpf"),
    "mcount": ("", "--engine=mcount"),
    "unprivileged": (UNPRIVILEGED, ""),
    "only": ("", "--lifecycle-only"),
    "only-unprivileged": (UNPRIVILEGED, "--lifecycle-only"),
}
WITH_CALLS = ["bpf", "mcount", "unprivileged"]
LISTER = "import json\ndef uktrace_lifecycle(ctx): print(json.dumps(ctx))\n"
KERNEL_TELLS_ANYONE = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 15)

MAKEFILE = """
all: program
\t./program
\t-sh -c 'kill -USR1 $$$$'
\t-exit 3
program: one.o two.o three.o
\tgcc -pthread -o $@ $^
%.o: %.c
\tgcc -c $<
"""
SOURCES = {
    "one.c": "void *one(void *unused) { return unused; }",
    "two.c": "int two(void) { return 0; }",
    "three.c": """
        #include <pthread.h>
        void *one(void *);
        int two(void);
        int main(void) {
            pthread_t threads[3];
            for (int i = 0; i < 3; i++) pthread_create(&threads[i], 0, one, 0);
            for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
            return two();
        }
    """,
}


@pytest.fixture(params=MODES)
def mode(request):
    return request.param


def listed(*options):
    """The recording's events. Each begin must have one end, and the rest lie between them."""
    Path("lister.py").write_text(LISTER)
    events = list(map(json.loads, uktrace("script -S lister.py", *options).output.splitlines()))
    running = set()
    for event in events:
        kind, _, edge = event["name"].partition("-")
        key = kind, event["pid" if kind == "process" else "tid"]
        if edge == "begin":
            assert key not in running, event
            running.add(key)
        elif edge == "end":
            running.remove(key)
        assert event["name"] in ("exec", "process-end") or ("process", event["pid"]) in running
    assert not running
    return events


def record(mode, *command, status=0):
    under, options = MODES[mode]
    result = uktrace("record", options, *command, under=under)
    assert result.status == status, result
    return listed()


def named(events, name):
    return [event for event in events if event["name"] == name]


def story(events):
    """What happened, in short, without libraries and children's signals."""
    return [" ".join(str(event[key]) for key in ("name", "signal", "how", "status") if key in event)
            for event in events
            if not event["name"].startswith("library") and event.get("signal") != "SIGCHLD"]


@dataclass
class Process:
    programs: list = field(default_factory=list)
    ending: str = ""
    threads: int = 0
    children: list = field(default_factory=list)

    def shape(self, with_endings):
        return (self.programs, self.ending if with_endings else "", self.threads,
                sorted(child.shape(with_endings) for child in self.children))


def tree_of_events(events):
    root = Process()
    processes = {events[0]["pid"]: root}
    for event in events:
        if event["name"] == "process-begin" and event["how"] == "fork":
            processes[event["pid"]] = Process()
            processes[event["parent"]].children.append(processes[event["pid"]])
        process = processes[event["pid"]]
        process.threads += event["name"] == "thread-begin"
        if event["name"] == "exec":
            process.programs.append((event["path"], len(event["argv"])))
        elif event["name"] == "process-end":
            process.ending = str(event.get("status", event.get("signal")))
    return root


def tree_of_strace(*command):
    os.mkdir("strace")
    run("strace -ff -o strace/task -s 1000 -e trace=process", *command).output
    logs = {file.suffix[1:]: file.read_text() for file in Path("strace").iterdir()}
    made = re.compile(r"^(?:v?fork|clone3?)\((.*)\) += (\d+)$", re.MULTILINE)

    def read(task, process):
        for path, words in re.findall(r'^execve\("(.*?)", (\[.*\]), .* = 0$', logs[task], re.M):
            process.programs.append((os.path.realpath(path), len(json.loads(words))))
        for flags, child in made.findall(logs[task]):
            if "CLONE_THREAD" in flags:
                process.threads += 1
                read(child, process)
            else:
                process.children.append(read(child, Process()))
        process.ending = re.search(r"\+\+\+ (?:exited with|killed by) (\w+)", logs[task])[1]
        return process

    root, = set(logs) - {child for log in logs.values() for _, child in made.findall(log)}
    return read(root, Process()), len(logs)


@varies("mode", first=2)
def test_parallel_build_is_as_strace_sees_it(mode):
    for name, text in {"Makefile": MAKEFILE, **SOURCES}.items():
        Path(name).write_text(text + "\n")
    expected, tasks = tree_of_strace("make -B -j2")
    events = record(mode, "-P one --no-libcall" if mode in WITH_CALLS else "", "make -B -j2")
    knows_endings = "unprivileged" not in mode or KERNEL_TELLS_ANYONE
    assert tree_of_events(events).shape(knows_endings) == expected.shape(knows_endings)
    assert len({event["tid"] for event in events}) == tasks > 15
    assert sorted((fork["pid"], fork["child"]) for fork in named(events, "fork")) == sorted(
        (begin["parent"], begin["pid"]) for begin in events if "parent" in begin)


START = ["exec", "process-begin launch"]
EXEC = ["process-end exec", "exec", "process-begin exec"]


ENDINGS = pytest.mark.parametrize("scenario, argument, status, expected", [
    ("endings.c:exit_with", "7", 7, ["process-end exit 7"]),
    ("endings.c:die_by", "15", 143, ["signal SIGTERM default", "process-end SIGTERM signal"]),
    ("endings.c:die_by", "9", 137, ["signal SIGKILL default", "process-end SIGKILL signal"]),
    ("endings.c:die_by", "28", 1, ["process-end exit 1"]),
    ("endings.c:crash_on_entry", "", 139, ["signal SIGSEGV default", "process-end SIGSEGV signal"]),
    ("tasks.c:leader_leaves_first", "", 0, ["thread-begin", "thread-end", "process-end exit 0"]),
    ("tasks.c:exec_in_thread", "/bin/false", 1,
     ["thread-begin", "thread-end", *EXEC, "process-end exit 1"]),
])


@varies("mode", first=3)
@ENDINGS
def test_how_a_process_ends(mode, build, scenario, argument, status, expected):
    events = record(mode, build(scenario, "-pthread"), argument, status=status)
    assert story(events) == START + expected


@ENDINGS
def test_how_a_static_process_ends_without_privilege(build, scenario, argument, status, expected):
    program = build(scenario, "-pthread -static")
    events = record("only-unprivileged", program, argument, status=status)
    assert story(events) == START + expected
    assert events[0]["argv"] == [str(program), *argument.split()]


def test_descendants_of_a_static_program_without_privilege(build):
    program = build("tasks.c:plain_exec", "-pthread -static")
    events = record("only-unprivileged", program, "/bin/sh -c", ["/bin/true; exit 3"], status=3)
    assert [event["path"] for event in named(events, "exec")] == [
        os.path.realpath(path) for path in (program, "/bin/sh", "/bin/true")]
    assert ["argv" in event for event in named(events, "exec")] == [True, False, False]
    assert [Path(event["path"]).name for event in named(events, "library-load")] == [
        "ld-linux-x86-64.so.2", "libc.so.6"] * 2
    assert "arguments of later execs" in uktrace("info").output


@pytest.mark.parametrize("flags", ["", "-static"])
def test_set_uid_program_ends_when_it_does(build, flags):
    shutil.copy("/bin/cat", ".")
    os.chown("cat", 65533, 65533)
    os.chmod("cat", 0o4755)
    with started(UNPRIVILEGED, UKTRACE, "record --lifecycle-only",
                 build("tasks.c:plain_exec", f"-pthread {flags}"), "./cat") as recorder:
        wait_until(lambda: "comm=cat" in uktrace("replay --lifecycle").stdout)
        time.sleep(1.2)  # for longer than a status is waited for
        assert "how=unknown" not in uktrace("replay --lifecycle").stdout
        assert finish(recorder, "alive\n").stdout == "alive\n"
    assert story(listed()) == START + EXEC + ["process-end exit 0"]
    assert "GAP" in uktrace("replay").output


@pytest.mark.parametrize("launcher", ["", "env"])
def test_profiled_program_writes_its_profile_without_privilege(build, launcher):
    record("only-unprivileged", launcher, build("nested.c", "-pg"))
    assert Path("gmon.out").stat().st_size


def test_exec_that_the_runtime_does_not_see_is_marked(build):
    program = build("bare_exec.c")
    assert story(record("mcount", program, "/bin/true")) == START + EXEC + ["process-end exit 0"]
    assert "GAP: it ran a program that the runtime did not enter" in uktrace("replay").output


@pytest.mark.parametrize("mode, flags", [*((mode, "") for mode in MODES),
                                         ("only-unprivileged", "-static")])
def test_many_tasks_at_once(mode, flags, build):
    told = Counter(story(record(mode, build("busy_family.c", f"-pthread {flags}"))))
    expected = Counter({
        "process-begin launch": 1, "fork": 24, "process-begin fork": 24, "exec": 13,
        "process-end exec": 12, "process-begin exec": 12, "thread-begin": 51, "thread-end": 51,
        "process-end exit 0": 7, "process-end exit 1": 6, "process-end exit 3": 6,
        "process-end SIGTERM signal": 6, "signal SIGTERM default": 6})
    if "unprivileged" in mode:
        del told["process-end unknown"]
        assert told <= expected and told["fork"] == 24 and told["thread-end"] == 51
    else:
        assert told == expected


def test_program_that_the_runtime_cannot_enter(mode, build):
    static = build("endings.c:exit_with", "-static", name="static")
    events = record(mode, build("tasks.c:plain_exec", "-pthread"), static, "5", status=5)
    assert story(events) == START + EXEC + ["process-end exit 5"]
    last = named(events, "exec")[-1]
    assert last.get("comm") == "static" or last["argv"] == [str(static), "5"]


def test_handled_signals(mode):
    events = record(mode, "sh -c", ["trap : USR1; trap '' USR2; kill -USR1 $$; kill -USR2 $$"])
    if "unprivileged" in mode:
        assert "handled signals are unknown" in uktrace("info").output
    assert story(named(events, "signal")) == ["signal SIGUSR1 handler"] * (
        "unprivileged" not in mode)


def test_libraries(mode, build):
    library = build.library("library.c")
    events = record(mode, build("plugins.c:in_turn", "-pthread"), [library] * 3)
    changes = [(event["name"], Path(event["path"]).name) for event in events if "address" in event]
    assert sorted(changes[:2]) == [("library-load", "ld-linux-x86-64.so.2"),
                                   ("library-load", "libc.so.6")]
    assert changes[2:] == [("library-load", library.name), ("library-unload", library.name)] * 3


@varies("options")
@pytest.mark.parametrize("mode", WITH_CALLS)
@pytest.mark.parametrize("options", ["-t 10s", "-N main --no-event", "--trace=off", "-F fork"])
def test_filters_leave_the_lifecycle_alone(mode, build, options):
    events = record(mode, options, build("tasks.c:fork_in_thread", "-pthread"))
    assert Counter(event["name"] for event in events if "address" not in event) == {
        "exec": 1, "fork": 1, "process-begin": 2, "process-end": 2, "thread-begin": 1,
        "thread-end": 1}
    assert listed("-t 10s -D 1 --no-event") == events


def test_tracing_that_ends_first(build, engine):
    with puppet(UKTRACE, f"record --engine={engine} -T mark@finish",
                build("puppet.c", "-pthread")) as program:
        program.ask("thread")
        program.finish().output
    assert len(named(listed(), "thread-end")) == 1


def test_attaching(build):
    with puppet(build("puppet.c", "-pthread")) as program:
        with started(UKTRACE, f"record --lifecycle-only -p {program.pid}") as recorder:
            assert "tracing" in read_until(recorder.stderr.fileno(), b"\n")
            program.ask("thread")
            program.ask("fork")
            recorder.send_signal(signal.SIGINT)
            finish(recorder).output
    assert sorted(story(listed())) == [
        "fork", "process-begin attach", "process-begin fork", "process-end exit 0",
        "process-end untraced", "thread-begin", "thread-end"]


def test_replay_shows_it_only_on_request(build, engine):
    record(engine, "--no-event -F fork", build("tasks.c:plain_fork", "-pthread"))
    assert "process-" not in uktrace("replay").output
    assert re.search(r"fork\(\) \{\n.*\|   /\* fork \(child=(\d+)\) \*/\n"
                     r".*\1\] \| /\* process-begin \(how=fork parent=\d+ path=/.*/tasks\) \*/\n",
                     uktrace("replay --lifecycle").output)


def test_each_kind_has_its_callback_while_recording(mode):
    kinds = "process_begin process_end fork exec library_load".split()
    Path("monitor.lua").write_text("".join(
        f"function uktrace_{kind}(ctx) print('{kind}', ctx.pid, ctx.args) end\n" for kind in kinds))
    under, options = MODES[mode]
    during = uktrace("record -S monitor.lua", options, "sh -c '/bin/true; :'", under=under).output
    after = uktrace("script -S monitor.lua").output
    assert sorted(during.splitlines()) == sorted(after.splitlines())
    assert Counter(line.split()[0] for line in during.splitlines()) == {
        "process_begin": 3, "process_end": 3, "fork": 1, "exec": 2, "library_load": 4}


@pytest.mark.parametrize("mode", ["only", "only-unprivileged"])
def test_lifecycle_only_records_and_preloads_nothing_else(mode, build):
    under, options = MODES[mode]
    for scenario in "modules", "environment", "descriptors":
        program = build(f"surroundings.c:{scenario}", "-pg")
        result = uktrace("record", options, program, under=under)
        assert (result.output, result.stderr) == (run(under, program).output, "")
    assert not Recording().report
    assert "replay --lifecycle" in uktrace("replay").notices
    assert "--filter does not apply" in uktrace("record --lifecycle-only -F main true").notices


@pytest.mark.parametrize("scenario, flags", [
    ("debugger.c:child_asks", ""),
    ("debugger.c:attach_to_child", ""),
    ("debugger.c:attach_to_parent", ""),
    ("endings.c:leak", "-fsanitize=address"),
    ("job_control.c", ""),
    ("tasks.c:become_daemon", "-pthread"),
])
def test_lifecycle_only_does_no_harm(build, scenario, flags):
    program = build(scenario, flags)
    untraced = run(program)
    traced = uktrace("record --lifecycle-only", program, under=UNPRIVILEGED)
    assert (traced.status, traced.stdout) == (untraced.status, untraced.stdout)
    assert "does not work under ptrace" not in traced.stderr
    assert f"process-end exit {untraced.status}" in story(listed())


def test_monitoring_that_ends_first():
    Path("waiter.c").write_text("""
        #include <sys/epoll.h>
        int main(void) {
            struct epoll_event event = { EPOLLIN };
            int poll = epoll_create(1);
            epoll_ctl(poll, EPOLL_CTL_ADD, 0, &event);
            return epoll_wait(poll, &event, 1, -1) != 1;
        }
    """)
    run("gcc -o waiter waiter.c").output
    Path("teller.lua").write_text("function uktrace_process_end(ctx) print(ctx.how) end")
    with started(UNPRIVILEGED, UKTRACE,
                 "record --lifecycle-only --duration=300ms -S teller.lua ./waiter") as recorder:
        wait_until(lambda: "how=untraced" in uktrace("replay --lifecycle").stdout)
        assert finish(recorder, "go\n").output == "untraced\n"


def test_program_survives_the_death_of_its_monitor(build):
    with puppet(UNPRIVILEGED, UKTRACE, "record --lifecycle-only", build("puppet.c")) as program:
        program.process.kill()
        assert program.ask("fork") == "0"
        assert program.finish().stdout == "finished\n"


def test_ordinary_user_and_a_set_uid_program(monkeypatch):
    as_user = "setpriv --reuid=65534 --regid=65534 --clear-groups"
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, 65534, 65534)
        monkeypatch.chdir(folder)
        shutil.copy(UKTRACE, ".")
        shutil.copy(UKTRACE.parent / "libuktrace.so", ".")
        shutil.copy("/usr/bin/id", ".")
        os.chown("id", 65533, 65533)
        os.chmod("id", 0o4755)
        command = "sh -c './id -u; exit 4'"
        result = run(as_user, "./uktrace record --lifecycle-only", command)
        assert (result.status, result.stdout) == (4, run(as_user, command).stdout)
        assert story(listed())[-1] == "process-end exit 4"
        assert "GAP" in uktrace("replay").stdout
        assert run(as_user, "./uktrace record --lifecycle-only ./id -u").stdout == "65533\n"
        assert story(listed()) == START + ["process-end exit 0"]
        assert "only its end is known" in uktrace("replay").stdout


def test_example_process_tree():
    Path("job").write_text("#!/bin/sh\nsh -c '/bin/false; kill $$'\nexit 0\n")
    Path("job").chmod(0o755)
    shown = uktrace("record --lifecycle-only -S", TESTS.parent / "tools/examples/process_tree.py",
                    "./job").output
    assert [line[30:] for line in shown.splitlines()] == [
        "END       COMMAND",
        "exit 0    /bin/sh ./job",
        "SIGTERM     sh -c /bin/false; kill $$",
        "exit 1        /bin/false",
    ]
