"""--ring, its snapshots, and --max-size."""

import os
import re
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.commands import (UKTRACE, finish, read_until, started, uktrace, wait_until,
                              with_mounts)
from harness.engines import mcount_only
from harness.puppet import puppet
from harness.targets import varies
from harness.tracing import Recording


def snapshots(name="uktrace.data"):
    found = (path for path in Path().glob(f"{name}.*") if path.suffix[1:].isdigit())
    return sorted(found, key=lambda path: int(path.suffix[1:]))


def sound(path, options=""):
    """A recording that no reader finds fault with."""
    for command in "replay", "info":
        assert not re.search("damaged|incomplete", uktrace(command, "-d", path).notices)
    return Recording(path, options)


def ask_for_snapshot(program):
    program.process.send_signal(signal.SIGUSR2)
    while not re.search("snapshot|^$", line := read_until(program.process.stderr.fileno(), b"\n")):
        pass
    return line


def test_one_slow_call_among_a_million_is_caught_with_its_surroundings(build, record):
    result = uktrace(record, "--no-sched --ring 64K --snapshot-on 'handle>400ms'",
                     build("flight.c:one_slow_call"), "1000000 500")
    assert result.output == "done\n"
    # On a loaded machine, a pre-empted call may be slow too.
    [path] = [path for path in snapshots() if "before" in Recording(path, blemished=True).counts]
    assert f"{path}: handle took" in result.notices
    snapshot = sound(path)
    calls = [name for name, depth in snapshot.graph.calls if depth == 1]
    at = calls.index("before")
    assert calls[at - 1000:at + 1003] == \
        1000 * ["handle"] + ["before", "handle", "after"] + 1000 * ["handle"]
    assert snapshot.report["usleep"].total >= 0.5
    assert re.match(r"handle took \d{3,}\.\d+ ms", snapshot.facts["snapshot"])
    assert path.stat().st_size < 68 << 10
    assert 1000 < sound("uktrace.data").counts["handle"] < 500000


def test_frames_from_before_the_ring_get_no_duration_and_are_no_calls(trace):
    traced = trace("flight.c:one_slow_call", "--ring 16K", args="100000 0")
    rows = [row for row in traced.replay.splitlines() if "main" in row]
    assert len(rows) == 2 and all(row.startswith(11 * " ") for row in rows)
    assert "main" not in traced.counts
    assert "exited with code: 0" in traced.facts["exit status"]


def test_ring_that_never_fills_holds_the_whole_run(trace):
    assert str(trace("nested.c", "--ring 1M").graph) == str(trace("nested.c").graph)
    assert not snapshots("trace-1.data")


def test_slow_call_keeps_its_duration_when_its_entry_has_left_the_ring(build, record):
    assert uktrace(record, "--no-sched --ring 32K --snapshot-on 'handle>1s'",
                   build("flight.c:slow_call_in_a_flood")).status == 0
    [path] = snapshots()
    snapshot = Recording(path, blemished=True)
    assert snapshot.report["handle"].total >= 1.5
    assert "GAP: the ring no longer held" in snapshot.replay
    assert "idle()" in snapshot.replay
    assert "damaged" not in uktrace("replay -d", path).notices


def test_sigusr2_takes_a_snapshot_and_does_not_reach_the_program(build, record):
    with puppet(UKTRACE, record, "--ring 1M", build("puppet.c")) as program:
        for number in 1, 2:
            program.ask("mark")
            assert f"uktrace.data.{number}: uktrace got SIGUSR2" in ask_for_snapshot(program)
        assert not Path("uktrace.data").exists()
        assert program.finish().output == "finished\n"
    assert [sound(path).counts["mark"] for path in snapshots()] == [1, 2]


def test_ring_can_be_had_after_the_trace_has_finished(build, record):
    with puppet(UKTRACE, record, "--ring 1M -T mark@finish", build("puppet.c")) as program:
        program.ask("work 3")
        program.ask("mark")
        assert "SIGUSR2" in ask_for_snapshot(program)
    assert sound("uktrace.data.1").counts["step"] == 3


def test_ring_on_a_process_that_is_attached_to(build):
    def traces_mark():
        program.ask("mark")
        return "mark" in Recording(ask_for_snapshot(recorder).split()[5][:-1], "", True).counts

    def blocks_sigusr2():
        status = Path(f"/proc/{recorder.process.pid}/status").read_text()
        return int(re.search(r"SigBlk:\s*(\w+)", status)[1], 16) >> signal.SIGUSR2 - 1 & 1

    with puppet(build("puppet.c")) as program, \
            started(UKTRACE, f"record --ring 1M -p {program.pid}") as process:
        recorder = SimpleNamespace(process=process)
        wait_until(blocks_sigusr2)
        wait_until(traces_mark)
        os.kill(program.pid, signal.SIGABRT)
        assert f"process {program.pid} crashed (Aborted)" in finish(process).notices
    assert Recording(blemished=True).counts["mark"]


def test_without_a_ring_sigusr2_is_the_programs(build, record):
    with puppet(UKTRACE, record, build("puppet.c")) as program:
        program.process.send_signal(signal.SIGUSR2)
        assert program.process.wait(60) == 128 + signal.SIGUSR2


def test_crash_takes_a_snapshot_that_no_later_run_replaces(build, record):
    for _ in range(3):
        result = uktrace(record, "--ring 64K", build("flight.c:crash"))
        assert result.status == 128 + signal.SIGSEGV
    assert len(snapshots()) == 3
    for path in snapshots():
        assert "crashed (Segmentation fault)" in sound(path).facts["snapshot"]
        assert Recording(path).graph.calls[-1] == ("fault", 1)


def test_crash_of_a_child_takes_a_snapshot(build, record):
    assert uktrace(record, "--ring 64K", build("flight.c:crash_of_a_child")).status == 0
    [path] = snapshots()
    assert sound(path).counts["fault"] == 1


def test_snapshot_follows_no_planted_link_and_replaces_no_file(build):
    Path("victim").write_text("precious")
    Path("uktrace.data.1").symlink_to("victim")
    Path("uktrace.data.2").symlink_to("absent")
    uktrace("record --ring 64K", build("flight.c:crash"))
    assert Path("victim").read_text() == "precious" and not Path("absent").exists()
    assert Path("uktrace.data.3").stat().st_mode & 0o777 == 0o600


@mcount_only
def test_number_of_snapshots_is_bounded(build, record):
    with puppet(UKTRACE, record, "--ring 4K --snapshot-on 'step>0ns'",
                build("puppet.c")) as program:
        wait_until(lambda: program.ask("work 200000") and len(snapshots()) == 32)
        program.ask("work 200000")
        result = program.finish()
    assert len(snapshots()) == 32
    assert "no more will be" in result.notices and result.status == 0


@mcount_only
def test_max_size_bounds_all_snapshots_together(build, record):
    result = uktrace(record, "--ring 16K --max-size 64K --snapshot-on 'handle>10ms'",
                     build("flight.c:many_slow_calls"), "20")
    assert "reached --max-size" in result.notices
    assert len(snapshots()) >= 2
    assert sum(path.stat().st_size for path in Path().iterdir()) <= 64 << 10


def test_snapshot_that_cannot_be_written_leaves_nothing_and_ends_nothing(build, record):
    Path("small").mkdir()
    full = with_mounts("mount -t tmpfs -o size=16k none small")
    with puppet(full, UKTRACE, record, "--ring 1M -d small/data", build("puppet.c")) as program:
        program.ask("work 100000")
        assert "No space left" in ask_for_snapshot(program)
        assert not os.listdir(f"/proc/{program.pid}/cwd/small")
        assert program.ask("mark") == "0"
        assert program.finish().stdout == "finished\n"


def test_tasks_that_have_left_the_ring_are_forgotten(trace):
    traced = trace("flight.c:churn", "--ring 16K", args="3000 300")
    names = re.findall(r"\((visitor-\d+)\)", traced.facts["task list"])
    assert 20 < len(names) < 300
    assert "visitor-0" in names and "visitor-999" in names and "visitor-1" not in names
    assert sound(traced.path).counts["visit"] >= len(names)
    assert "damaged" not in uktrace("graph -d", traced.path).notices


@mcount_only
def test_every_short_thread_has_its_last_name(trace):
    traced = trace("flight.c:churn", args="1000 1000")
    assert len(re.findall(r"\(visitor-\d+\)", traced.facts["task list"])) == 1000


@varies("size")
@pytest.mark.parametrize("size", ["8K", "16K", "64K"])
def test_snapshot_begins_at_one_time_for_all_tasks(trace, size):
    traced = trace("two_turns.c", f"--ring {size}")
    counts = sound(traced.path).counts
    assert 0 < counts["pong"] < 100000 and abs(counts["ping"] - counts["pong"]) <= 1000
    starts = re.findall(r"([\d.]+) \| +(\w+)\(.*begun earlier", traced.show("replay -f time"))
    assert {"main", "play", "idle"} <= {name for _, name in starts}
    assert len({time for time, _ in starts}) == 1


def test_snapshot_has_source_lines_if_asked(build, tmp_path):
    program = tmp_path / "crash"
    program.write_bytes(build("flight.c:crash", "-g").read_bytes())
    program.chmod(0o700)
    uktrace("record --ring 16K --srcline", program)
    program.unlink()
    assert "flight.c:" in uktrace("replay --srcline -d uktrace.data.1").output


def test_pattern_that_no_call_matches_is_reported(trace):
    assert "'nowhere'" in trace("nested.c", "--ring 1M --snapshot-on 'nowhere>1ms'").notices


@pytest.mark.parametrize("size", [4, 100])
def test_max_size_ends_the_recording_and_lets_the_program_go(build, record, size):
    with puppet(UKTRACE, record, f"--no-sched --max-size {size}K",
                build("puppet.c")) as program:
        program.ask("work 300000")
        assert "--max-size" in read_until(program.process.stderr.fileno(), b"\n")
        wait_until(lambda: "TracerPid:\t0" in Path(f"/proc/{program.pid}/status").read_text())
        program.ask("mark")
        assert program.finish().output == "finished\n"
    assert size * 600 < Path("uktrace.data").stat().st_size <= size << 10
    assert 0 < sound("uktrace.data").counts["step"] < 300000
    assert "--max-size" in uktrace("report").notices


def test_max_size_that_is_not_reached_changes_nothing(trace):
    traced = trace("nested.c", "--max-size 1.5MiB")
    assert traced.notices == uktrace("replay -d", traced.path).notices == ""


@pytest.mark.parametrize("options, reason", [
    ("--ring 1K", "4K or more"), ("--ring much", "bad size"), ("--ring -1M", "bad size"),
    ("--ring 1e9", "bad size"), ("--ring 1MX", "bad size"), ("--ring 9999999T", "bad size"),
    ("--ring 1000T", "lower --ring"), ("--max-size 100", "4K or more"),
    ("--snapshot-on 'a>1ms'", "--ring"), ("--ring 1M --snapshot-on a", "FUNC>TIME"),
    ("--ring 1M --snapshot-on '>1ms'", "FUNC>TIME"), ("--ring 1M --snapshot-on 'a>'", "FUNC>TIME"),
    ("--ring 1M --snapshot-on 'a>soon'", "FUNC>TIME"), ("--ring 2M --max-size 1M", "raise"),
    ("--ring 1M --snapshot-on 'a>1s' -d -", "several"),
])
def test_bad_options_are_refused_before_the_program_runs(options, reason):
    result = uktrace("record", options, "touch ran")
    assert reason in result.notices and result.status == 1
    assert not os.listdir()
