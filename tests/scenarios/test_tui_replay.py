"""The browser's replay, which reads only what lies around the cursor."""

import random
import re
from pathlib import Path

import pytest

from harness.commands import run, uktrace
from harness.exports import report
from harness.targets import soak, unsanitized, varies
from harness.tmux import opened_terminal


@pytest.fixture
def terminal():
    with opened_terminal(120, 50) as opened:
        yield opened


@pytest.fixture(scope="module")
def threads(build, tmp_path_factory):
    """Each of the longer tasks has several chunks."""
    path = tmp_path_factory.mktemp("threads") / "data"
    uktrace("record --engine=mcount -A step@arg1 -d", path,
            build("browsed.c:threads", "-pthread"), "30000").output
    return path


def printed(*options):
    text = uktrace("replay", *options).output.split("\nuktrace stopped tracing")[0]
    return [line.rstrip() for line in text.splitlines()[1:]]


def shown(terminal, *keys):
    return [row[1:] for row in terminal.rows(*keys)]


def function(row):
    return row.split("|", 1)[1].strip()


@varies("options", first=3)
@pytest.mark.parametrize("options", [
    "", "--net", "-t 20us", "-C rare", "-F nest -D 2 -H leaf", "--no-merge --no-sched --no-args",
    "-N step@if:arg1>9000 -T rare@backtrace", "-r RANGE"])
def test_any_screen_is_a_stretch_of_the_replay(terminal, threads, options):
    if "RANGE" in options:
        times = re.findall(r"(\d+\.\d{9}) \|", uktrace("replay -f time -d", threads).output)
        options = f"-r {times[len(times) // 3]}~{times[-1000]}"
    lines = printed("-f duration,tid,time -d", threads, options)
    text = "\n" + "\n".join(lines) + "\n"
    terminal.browse("-d", threads, options)
    assert shown(terminal, "T", "f", *"jjjjjj", "Space", "Enter") == lines[:48]
    assert shown(terminal, "End") == lines[-48:]
    for time in random.Random(8).sample(re.findall(r"(\d+\.\d{9}) \|", text), 8):
        rows = terminal.rows(":", time, "Enter")
        assert "\n" + "\n".join(row[1:] for row in rows) + "\n" in text
        assert any(row.startswith(">") and time in row for row in rows)


@pytest.mark.parametrize("origin", ["own", "imported"])
def test_paging_through_all_of_it_both_ways(terminal, build, origin):
    program = build("browsed.c:threads", "-pg -pthread")
    (uktrace("record", program, "700") if origin == "own" else
     run("uftrace record", program, "700")).output
    lines, height = printed(), 400
    terminal.resize(100, height + 2)
    terminal.browse()
    assert len(lines) > 20 * height and shown(terminal, "T") == lines[:height]
    for top in range(height, len(lines), height):
        assert shown(terminal, "NPage") == lines[top:top + height]
    assert shown(terminal, "End") == lines[-height:]
    for end in range(len(lines) - height, height, -height):
        assert shown(terminal, "PPage") == lines[end - height:end]


@unsanitized
@soak
def test_ten_million_calls(terminal, recordings):
    def bytes_read():
        return int(re.search(r"rchar: (\d+)", Path(f"/proc/{terminal.process}/io").read_text())[1])

    path = recordings.own("10000000", engine="mcount")
    terminal.resize(120, 80)
    assert "(10000000) leaf" in terminal.browse("--no-sched -d", path)
    before = bytes_read()
    assert shown(terminal, "T", "End")[-10:] == printed("--no-sched -N compute -d", path)[-10:]
    assert function(terminal.current(":", "50%", "Enter")) == "leaf();"
    assert bytes_read() - before < path.stat().st_size / 5
    assert function(terminal.current("u")) == "compute() {"
    assert function(terminal.current("Enter")) == "▶compute();"
    assert function(terminal.current("j")) == "recurse() {"


def test_the_slowest_call_and_the_first(terminal, threads):
    terminal.browse("--report -f total-max -d", threads)
    for name in "step", "usleep", "rare":
        row = terminal.current("R", "Home", "/", name, "Enter")
        terminal.press("m")
        terminal.wait(f"the slowest of {report(threads)[name][2]} calls of {name}: ")
        call = terminal.current("o", "Enter")
        assert call.split()[:2] == row.split()[:2] and re.search(rf"{name}\(\d*\);", call)
        terminal.press("o")
    first = next(line for line in printed("-d", threads) if "rare()" in line)
    assert terminal.current("R", "t") == first
    assert terminal.current("G", "/", "rare", "Enter", "t").endswith("rare();")


def test_search_in_both_directions(terminal, threads):
    wanted = [line for line in printed("-d", threads) if "step(5999)" in line]
    terminal.browse("-d", threads)
    assert len(wanted) == 3 and terminal.current("T", "/", "step(5999)", "Enter") == wanted[0]
    assert [terminal.current("N"), terminal.current(">")] == wanted[1:]
    terminal.press("N")
    terminal.wait("no later line has")
    assert [terminal.current("End", "P"), terminal.current("<"), terminal.current("<")] == (
        wanted[::-1])
    terminal.press("P")
    terminal.wait("no earlier line has")


def test_folding_and_relatives(terminal, recordings):
    def graph(*keys):
        return [row.split("|", 1)[1] for row in terminal.rows(*keys)]

    terminal.browse("--no-event --no-libcall -F main -d", recordings.own("3", "1"))
    whole = graph("T")
    assert graph("Enter") == ["▶main();"] and graph("Enter") == whole
    assert graph("c")[-4:] == [whole[6], "  ▶compute();", "  ▶recurse();", " } /* main */"]
    assert graph("End", "k", "Enter")[-8:] == ["  ▶compute();", *whole[-7:]]
    assert function(terminal.current("p")) == "▶compute();"
    assert graph("Home", "/", "leaf", "Enter") == whole
    assert function(terminal.current("u", "n", "j", "n")) == "leaf();"
    assert function(terminal.current("u", "u")) == "main() {"
    callees = [row for row in shown(terminal, "c")[1:-1] if " ms " in row]
    assert terminal.current("l") == max(callees, key=lambda row: float(row.split()[0]))
    assert graph("u", "C", "E") == whole
    assert graph("End", "k", "Enter") != whole and graph("u", "e") == whole


def test_a_fold_hides_no_loss(terminal, recordings):
    terminal.browse("-F main -d", recordings.imported())
    rows = terminal.rows("T", "Enter")
    assert function(rows[0]) == "▶main() {" and "LOST 7 records" in rows[1]


def test_from_a_wait_to_its_waker(terminal, build, record):
    uktrace(record, "--no-sched-preempt", build("browsed.c:woken", "-pthread")).output
    terminal.browse()
    start = terminal.current("/", "await_answer", "Enter", "m", "o", "l", "l")
    assert function(start) == "/* linux:schedule */"
    terminal.press("z")
    other = re.search(r"read pipe.*, woken by \S+ \[(\d+)\] in answer > write",
                      terminal.wait("woken by"))[1]
    waker = terminal.current("w")
    assert f"{other}] |" in waker and function(waker).startswith("write()")
    assert terminal.current("b") == start and terminal.current("u", "u", "w") == waker
    terminal.press("Home", "/", "usleep", "Enter", "w")
    terminal.wait("woken by timer, which is not traced")
    terminal.press("o", "/", "leaf", "Enter", "w")
    terminal.wait("w needs the cursor on a wait")


def test_a_recording_without_wakers(terminal, recordings):
    terminal.browse("-d", recordings.imported())
    terminal.press("/", "usleep", "Enter", "t", "w")
    terminal.wait("the recording has no wake-ups")


@unsanitized
@soak
def test_a_deep_recursion_stays_in_sight(terminal, build):
    program = build("browsed.c:deep", "-pthread")
    uktrace("record --engine=mcount --no-event", program, "20000").output
    terminal.browse()
    assert terminal.current("/", "leaf", "Enter").endswith("(1) leaf")
    assert terminal.current("t").endswith("leaf();")
    assert function(terminal.current("End", "k", "u")) == "main() {"
    assert "more paths are left out" in terminal.rows("G", "g")[0]


def test_a_bad_time_is_refused(terminal, recordings):
    terminal.browse("-d", recordings.own())
    first = terminal.current("T")
    terminal.press(":", "soon", "Enter")
    terminal.wait("'soon' is no time")
    assert terminal.current() == first != terminal.current(":", "10ms", "Enter")
