"""uktrace beside Debian's uftrace: on uftrace's recordings, and each on its own.

docs/compatibility.md explains every difference that is allowed for here.
"""

import json
import random
import re
import shutil
import struct
from pathlib import Path

import pytest

from harness.commands import run, uktrace, words
from harness.graph import parse_report, parse_tasks
from harness.targets import varies
from harness.uftrace import comparable

PROFILED = "-O0 -g -pg -pthread"
PREEMPTED, SWITCH = 0x4000, 14

# A name, and how uftrace records it: the program, its flags and uftrace's options.
RECORDINGS = {
    "plain": ("compared.c:plain", "", "--srcline"),
    "other": ("compared.c:plain", "", "-N recurse --no-event"),
    "quiet": ("compared.c:plain", "", "--no-event"),
    "fixed": ("compared.c:plain", "-no-pie", "-t 1ms"),
    "threads": ("compared.c:threads", "", ""),
    "plugin": ("compared.c:plugin", "", ""),
    "children": ("compared.c:children", "", ""),
    "deep": ("compared.c:deep", "", "--max-stack 1000 --no-event"),
    "counters": ("compared.c:plain", "", "-T a@read=proc/statm -T b@read=page-fault -W cpu"),
    "typed": ("values.cc", "", "-a -N ^std::"),
    "formats": ("values.cc", "", "-A registers@arg1/d32,arg2/i8,arg3/u,arg4/x32,arg5/u16,arg6/p "
                "-A ^int@arg2/i,arg1,arg3/c -A integers@arg1/x -A reals@fparg2,fparg1/32 "
                "-R registers@retval/i32 -R strings@retval/s -A colors -R '^(real|point)'"),
}
VIEWS = ["replay", "report", "graph", "dump --flame-graph --sample-time=10ns"]
FILTERS = [
    "-F a", "-N b", "-D 2", "-D 3 -F 'a;recurse'", "-H a -D 2", "-F a -H a", "-Z 40", "-t 1ms",
    "--no-libcall", "--no-event", "--no-sched", "-T a@depth=2", "-D 1 -T b@depth=2",
    "-T a@time=1ms", "-t 1ms -T b@trace", "-T a@size=20", "-L compared.c", "-F '^re' -N c",
    "-F 'r*' --match=glob", "-T a@filter -T nap@notrace -T b@hide", "-F getpid@plt",
]


def make_preemptions_waits(folder):
    """uftrace's dump loses its place in the stack at a pre-emption, which no run can rule out."""
    for file in folder.glob("perf-cpu*.dat"):
        data, at = bytearray(file.read_bytes()), 0
        while at < len(data):
            kind, flags, size = struct.unpack_from("<IHH", data, at)
            if kind == SWITCH:
                struct.pack_into("<H", data, at + 4, flags & ~PREEMPTED)
            at += size
        file.write_bytes(data)


@pytest.fixture(scope="session")
def old(build, tmp_path_factory):
    """Gives uftrace's recording of a name in RECORDINGS, which tests must not change."""
    made = {}

    def record(name, *arguments, preemptions=False):
        key = name, arguments, preemptions
        if key not in made:
            program, flags, options = RECORDINGS[name]
            made[key] = tmp_path_factory.mktemp("old") / "uftrace.data"
            plugin = build.library("compared.c", f"{PROFILED} -Wl,-Bsymbolic")
            result = run("uftrace record -d", made[key], options,
                         build(program, f"{PROFILED} {flags}"), list(arguments),
                         env={"PLUGIN": str(plugin)})
            assert result.status == 0, result.stderr
            if not preemptions:
                make_preemptions_waits(made[key])
        return made[key]

    return record


def both(folder, *command):
    """What uktrace and uftrace print, without their names."""
    outputs = uktrace("-d", folder, *command), run("uftrace -d", folder, *command)
    return comparable(*(output.output.replace("uktrace", "uftrace") for output in outputs),
                      words(*command))


def assert_same(folder, *command):
    ours, theirs = both(folder, *command)
    assert ours.strip()
    if "--flame-graph" in str(command):  # uftrace cuts a count to the length of its stack
        ours = re.sub(r"(?m)^(.*) (\d+)$", lambda line: f"{line[1]} {line[2][:len(line[1])]}", ours)
    if command == ("info --task",):  # each gives a task's size in its own format
        ours, theirs = (re.sub(r"\d\.\d{3} MB", "N MB", text) for text in (ours, theirs))
    assert ours.splitlines() == theirs.splitlines(), command


@varies("name", first=5)
@pytest.mark.parametrize("name", sorted(set(RECORDINGS) - {"children"}))
def test_every_view_is_the_same(old, name):
    for view in *VIEWS, "replay -f +addr,time,delta,task", "graph -f total,self", "dump --graphviz":
        assert_same(old(name), view)


@varies("options", first=4)
@pytest.mark.parametrize("options", FILTERS)
def test_filters_are_the_same(old, options):
    for view in VIEWS:
        assert_same(old("plain"), view, options)


@pytest.mark.parametrize("options", [
    "-F a", "-D 2", "-N nap", "-t 1ms", "-H worker", "--no-libcall",
])
def test_filters_on_threads_are_the_same(old, options):
    for view in VIEWS:
        assert_same(old("threads"), view, options)


@pytest.mark.parametrize("command", [
    "replay -C b", "replay -C usleep -D 2", "replay -T b@trace_off -T c@trace_on",
    "replay --disable -T a@trace_on -T recurse@trace_off", "replay -f all", "replay -f none",
    "replay --srcline --libname", "replay --no-merge --no-comment", "replay --flat",
    "replay -T b@filter,backtrace,depth=2 -f +time", "replay --color=yes -T b@color=cyan",
    "replay --format=html", "report --format=html", "graph --format=html",
    "report -f total-avg,total-min,total-max,self-avg,self-min,self-max",
    "report -f +size -s size,func --no-event", "report -s call,self", "report -s func",
    "report --avg-total", "report --avg-self -s max", "report --srcline", "report -f none",
    "report --task", "graph c", "graph -D 2 a", "graph recurse", "graph --srcline -f +self,addr",
    "graph -f none", "graph --task", "dump --flame-graph", "dump --chrome",
    "dump --chrome -F b", "info --task",
])
def test_options_are_the_same(old, command):
    assert_same(old("plain"), command)


@pytest.mark.parametrize("command", [
    "replay --column-view", "replay --column-view --column-offset=3 --task-newline",
    "report --task -s tid -f tid,func", "graph --task -f tid", "graph a",
])
def test_options_on_threads_are_the_same(old, command):
    assert_same(old("threads"), command)


def test_chrome_events_of_threads_are_the_same_but_for_their_ids(old):
    def calls(text):
        return [{"tid": event["pid"], **event} for event in json.loads(text)["traceEvents"]
                if event["ph"] != "M"]

    ours, theirs = both(old("threads"), "dump --chrome")
    assert calls(ours) == calls(theirs) != []


def test_preemptions_are_the_same(old):
    for view in "replay", "report", "graph", "replay --no-sched-preempt":
        assert_same(old("threads", preemptions=True), view)


def test_a_recording_that_begins_with_tracing_off_is_the_same(build):
    options = "--no-event --disable -T nap@trace_on -T recurse@trace_off"
    assert run("uftrace record", options, build("compared.c:plain", PROFILED)).status == 0
    ours, theirs = both("uftrace.data", "replay -f none")
    assert ours == theirs and "nap() {" in ours


def test_one_task_is_the_same(old):
    for task in parse_tasks(uktrace("replay -d", old("threads")).output):
        assert_same(old("threads"), f"replay --no-event --tid={task}")


@pytest.mark.parametrize("command", [
    "replay --no-args", "replay --demangle=full --no-args", "report --demangle=no",
    "replay -F space::box::get", "dump --chrome",
])
def test_options_on_values_are_the_same(old, command):
    assert_same(old("typed"), command)


@pytest.mark.parametrize("options", [
    "--diff-policy=percent", "--diff-policy=full,percent,no-abs -s self",
    "--diff-policy=full,percent --sort-column=0 -s call -f +total-max",
])
def test_differences_are_the_same(old, options):
    assert_same(old("quiet"), "report --diff", old("other"), options)


def test_info_is_the_same_but_for_a_block_of_our_own(old):
    ours, theirs = both(old("children"), "info")
    assert ours.startswith(theirs.rstrip("\n"))


def test_mermaid_has_the_same_edges(old):
    ours, theirs = (re.findall(r"^  \d+_.*", text, re.M)
                    for text in both(old("plain"), "dump --mermaid"))
    assert ours == theirs and len(ours) > 10


def test_raw_dump_has_the_same_calls(old):
    ours, theirs = (re.findall(r".*\[(?:entry|exit )\].*", text)
                    for text in both(old("threads"), "dump"))
    assert ours == theirs and len(ours) > 10


def test_children_are_the_same_but_for_invented_durations(old):
    ours, theirs = (re.sub(r"(?m)^.{11}(?=.*\} /\* fork \*/)", "", text)
                    for text in both(old("children"), "replay"))
    assert ours == theirs
    ours, theirs = map(parse_report, both(old("children"), "report"))
    for name in "a", "b", "c", "nap", "recurse", "wait", "getpid":
        assert ours[name] == theirs[name]
    assert ours["fork"].calls == 2
    for function in "c", "recurse":
        ours, theirs = (re.sub(r"(?m)^ +(\[\d|backtrace).*\n|^\n", "", text)
                        for text in both(old("children"), "graph", function))
        assert ours == theirs
    assert_same(old("children"), "graph --task -f tid")


def test_a_time_range_is_the_same(old):
    lines = uktrace("replay -f time -d", old("plain")).output.splitlines()
    start, stop = (next(line for line in lines if name in line).split()[0]
                   for name in (" a()", "/* a */"))
    assert_same(old("plain"), f"replay -r {start}~{stop}")


def test_outside_events_are_the_same(old):
    folder = shutil.copytree(old("plain"), Path("uftrace.data"))
    time = re.search(r"([\d.]+) \| +recurse", uktrace("replay -f time").output)[1]
    (folder / "extern.dat").write_text(f"# a comment\n{time} request sent\n")
    assert "external-data: request sent" in uktrace("replay").output
    assert_same(folder, "replay")


def test_symbols_can_come_from_another_folder(old):
    folder = shutil.copytree(old("plain"), Path("stripped"))
    (folder / "compared.sym").unlink()
    assert "recurse" not in uktrace("replay -d", folder).output
    assert uktrace("replay -d", folder, "--with-syms", old("plain")).output == \
        uktrace("replay -d", old("plain")).output


@pytest.mark.parametrize("condition, firsts", [
    ("arg1>3", ["5"]), ("arg1<0", ["-1"]), ("arg2==8", ["5"]), ("arg2!=8", ["-1"]),
    ("arg1>=-1", ["-1", "5"]), ("arg5<=-100000", ["-1"]), ("arg3&0x80", ["-1", "5"]),
    ("arg2&1", []),
])
def test_conditions_look_at_arguments(old, condition, firsts):
    text = uktrace("replay -d", old("typed"), ["-F", f"registers@if:{condition}"]).output
    assert re.findall(r"registers\((-?\d+)", text) == firsts


def test_a_condition_on_a_missing_argument_is_mentioned(old):
    assert "lacks its argument" in uktrace("replay -F 'a@if:arg1>0' -d", old("plain")).notices


def test_a_string_stays_text(old):
    folder = old("typed", '\033[2J"\\<b>\n')
    assert r'strings("\x1b[2J"\<b>\n"' in uktrace("replay -d", folder).output
    assert "<b>" not in uktrace("replay --format=html -d", folder).output
    events = json.loads(uktrace("dump --chrome -F strings -d", folder).output)["traceEvents"]
    assert events[2]["args"]["arguments"].startswith(r'("\x1b[2J"\<b>\n", ')
    assert r'args[0] str: \x1b[2J"\<b>\n' in uktrace("dump -d", folder).output


def test_estimated_returns_are_called_so(build):
    assert run("uftrace record -e", build("compared.c:plain", PROFILED)).status == 0
    assert "estimates" in uktrace("replay").notices


def test_a_damaged_folder_never_crashes_the_reader(old):
    chance = random.Random(1)
    folder = shutil.copytree(old("typed"), Path("uftrace.data"))
    files = [file for file in sorted(folder.iterdir())
             if file.stat().st_size and not file.name.startswith(("lib", "ld-"))]
    for _ in range(60):
        file = chance.choice(files)
        intact = file.read_bytes()
        data = bytearray(intact[:chance.choice([len(intact), chance.randrange(len(intact)) + 1])])
        for _ in range(8):
            data[chance.randrange(len(data))] = chance.randrange(256)
        file.write_bytes(data)
        result = uktrace(chance.choice(["replay -f all", "graph", "dump", "report"]))
        assert result.status in (0, 1), file
        assert not re.search(r"[\0-\t\v-\x1f]", result.stdout)
        file.write_bytes(intact)


@varies("options", first=4)
@pytest.mark.parametrize("engine", ["bpf", "mcount"])
@pytest.mark.parametrize("options", [
    "", "-F a", "-N nap -D 3", "-C b", "-T a@depth=2", "-D 2 -T b@depth=2", "-L compared.c",
    "-T b@filter", "-F 'r*' --match=glob", "--max-stack=3", "--no-libcall", "-F a -Z 17",
    "--disable -T nap@trace_on -T recurse@trace_off",
])
def test_each_tool_records_the_same_graph(build, engine, options):
    program = build("compared.c:plain", PROFILED)
    options = "--no-event " + options
    assert run("uftrace record", options, program).status == 0
    assert uktrace(f"record --engine={engine}", options, program).status == 0
    ours, theirs = (re.sub(r".*(__monstartup|atexit).*\n", "", text) for text in (
        uktrace("replay -f none").output, run("uftrace replay -f none").output))
    assert ours == theirs
