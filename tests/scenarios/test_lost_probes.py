"""Programs that move or drop their code, and others whose breakpoints the kernel takes away."""

import re
from pathlib import Path

import pytest

from harness.attaching import attached
from harness.commands import UKTRACE, run, uktrace
from harness.engines import bpf_only
from harness.puppet import puppet
from harness.targets import soak, unsanitized, varies
from harness.tracing import Recording

MOVES = ["by_remapping", "by_overwriting", "through_the_heap", "after_unmapping",
         "from_its_new_place", "through_a_file", "across_a_dlopen"]
MOVED = "GAP: the program moved its code"


def assert_is_whole(traced):
    parent, child = traced.tasks
    assert (parent.paths["main/before/outer/leaf"], parent.paths["main/after/outer/leaf"]) == (2, 2)
    assert child.counts["leaf"] == 2


def assert_ends_with_the_move(traced):
    before, gap, after = traced.replay.partition(MOVED)
    assert gap and before.count("leaf()") == 2 and "leaf" not in after


@varies("way", "flags", first=3)
@bpf_only
@pytest.mark.parametrize("way, flags", [
    *((way, "") for way in MOVES), ("by_a_plain_call", ""), ("by_overwriting", "-no-pie"),
    ("by_remapping", "-static"),
])
def test_program_that_moves_its_code_lives(trace, way, flags):
    traced = trace("moved_text.c", flags=flags, args=[way], blemished=True)
    assert traced.stdout == "ok\n"
    assert_ends_with_the_move(traced)
    assert traced.replay.count(MOVED) == 2  # the child's calls are missing too


@bpf_only
@pytest.mark.parametrize("way", ["dropping", "dropping_by_a_plain_call", "harmlessly"])
def test_trace_goes_on_if_the_code_stays_in_its_file(trace, way):
    assert_is_whole(trace("moved_text.c", args=[way]))


def move_while_attached(build, way):
    with puppet(build("moved_text.c"), way, "wait") as program:
        with attached("--max-overhead=off -p", str(program.pid), blemished=True) as attachment:
            assert program.ask("") == "0"
            assert program.finish().stdout == "ok\n"
    return attachment.trace


@pytest.mark.parametrize("way", MOVES)
def test_attached_program_that_moves_its_code_lives(build, way):
    assert_ends_with_the_move(move_while_attached(build, way))


@unsanitized  # the leak checker does not run under strace
def test_attached_program_lives_if_the_recorder_stands_still_during_its_move(build):
    with puppet(build("moved_text.c"), "by_remapping", "wait") as program:
        stall = (f"strace -D -o /dev/null -P /proc/{program.pid}/mem "
                 "-e inject=pwrite64:delay_enter=2s:when=1")
        with attached(f"--max-overhead=off -p {program.pid}", under=stall, blemished=True):
            assert program.ask("") == "0"
            assert program.finish().stdout == "ok\n"


def test_attached_program_that_drops_its_code_is_traced_on(build):
    assert move_while_attached(build, "dropping").tasks[0].counts["leaf"] == 4


def test_new_process_of_an_attached_file_lives_when_it_moves_its_code_at_once(build):
    program = build("moved_text.c", name="mover")
    with attached("--max-overhead=off --exe", program, blemished=True) as attachment:
        for way in MOVES:
            assert run(program, way).output == "ok\n"
    assert attachment.trace.counts["before"] == len(MOVES)


def test_attaching_after_a_move_says_so(build):
    with puppet(build("moved_text.c"), "by_remapping", "wait") as program:
        assert program.ask("") == "0"
        result = uktrace("record --duration=.1s -p", str(program.pid))
        assert program.finish().stdout == "ok\n"
    assert "it has moved its code" in result.notices
    assert "it has moved its code" in uktrace("info").output


@unsanitized
@soak
def test_node_runs_on_large_pages(record):
    Path("sum.js").write_text("console.log([1, 2, 3].reduce((a, b) => a + b))")
    result = uktrace(record, "--no-libcall -P ^uv_ node --use-largepages=on sum.js")
    assert result.output == "6\n"


def test_process_without_its_main_thread_is_not_misreported_after_another_detaches(build, record):
    with puppet(UKTRACE, record, build("orphan.c")) as program:
        assert uktrace(record, "-d other", build("orphan.c"), "join").output.endswith("ok\n")
        assert program.finish().stdout == "ok\n"
    traced = Recording(blemished=True)
    assert traced.counts["work"] == 40 or "as the main thread had ended" in traced.replay
    # Each sleep that is shown inside a call is that call's own.
    calls = re.findall(r"getchar\(\) \{(.*?)\} /\* getchar", traced.show("replay"), re.S)
    assert all(call.count("linux:schedule */") <= 1 for call in calls)
