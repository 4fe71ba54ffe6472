"""The browser's graph, report, info and list of sessions, through tmux with real keys."""

import re
import shutil
from pathlib import Path

import pytest

from harness.commands import run, uktrace
from harness.exports import ODD_NAME, report
from harness.programs import PROGRAMS
from harness.tmux import opened_terminal

PLAIN = "--no-event --no-libcall"


@pytest.fixture
def terminal():
    with opened_terminal() as opened:
        yield opened


def tree(rows):
    """The calls, without the figures and the rows between siblings."""
    return [row.split(" :", 1)[1] for row in rows if "(" in row or "=" in row]


def in_ascii(row):
    return row[1:].translate(str.maketrans("│├└─", "|++-")).rstrip()


@pytest.mark.parametrize("origin", ["own", "imported"])
@pytest.mark.parametrize("options", [
    "", "-f self,total-max,addr --srcline", "-F ask -D 2", "--net"])
def test_the_graph_is_that_of_the_graph_command(terminal, recordings, origin, options):
    path = getattr(recordings, origin)()
    terminal.resize(200, 150)
    terminal.browse("-d", path, options)
    printed = uktrace("graph -d", path, options).output.rstrip().splitlines()[3:]
    assert len(printed) > 3
    assert list(map(in_ascii, terminal.rows())) == [line.rstrip() for line in printed]


@pytest.mark.parametrize("origin", ["own", "imported"])
@pytest.mark.parametrize("options", [
    "", "-f +total-p99,blocked,size -s call,self", "-s func -t 1ms"])
def test_the_report_is_that_of_the_report_command(terminal, recordings, origin, options):
    path = getattr(recordings, origin)()
    terminal.resize(180, 60)
    terminal.browse("--report -d", path, options)
    printed = uktrace("report -d", path, options).output.splitlines()[2:]
    assert len(printed) > 3 and [row[1:] for row in terminal.rows()] == printed


@pytest.mark.parametrize("key, row", [("r", "  ask"), ("t", "ask() {"), ("m", "ask() {")])
def test_a_heading_stands_for_the_function_in_focus(terminal, recordings, key, row):
    terminal.browse("--report -d", recordings.own())
    assert "Back-trace" in terminal.current("/", "ask", "Enter", "g")
    assert terminal.current(key).endswith(row)


def test_moving_and_folding(terminal, recordings):
    terminal.browse("-F main -d", recordings.own("1000", "1"), PLAIN)
    assert terminal.current("Down", "j").endswith("(5) ask")
    assert terminal.current("n", "n").endswith("(1) compute")
    assert terminal.current("p").endswith("(1) </script><b>")
    assert terminal.current("End", "k").endswith("(1) leaf")
    assert terminal.current("u", "u", "u").endswith("(1) main")
    totals = report(recordings.own("1000", "1"))
    longest = max(["ask", ODD_NAME, "compute", "recurse"], key=totals.get)
    assert terminal.current("l").endswith(f") {longest}")
    whole = tree(terminal.rows("Home"))
    assert tree(terminal.rows("j", "Enter")) == [" (1) exported", "▶(1) main"]
    assert tree(terminal.rows("Enter")) == whole
    folded = ["  ├─(5) ask", "  ├─(1) </script><b>", "  ├▶(1) compute", "  └▶(1) recurse"]
    assert tree(terminal.rows("c"))[2:] == folded
    assert tree(terminal.rows("e")) == whole
    assert tree(terminal.rows("C", "e"))[-3:] == [
        "  └─(1) recurse", "     ├▶(1) recurse", "     └─(1) leaf"]
    assert tree(terminal.rows("E")) == whole


def test_paging(terminal, recordings):
    terminal.resize(100, 12)
    terminal.browse("--report -s func -d", recordings.own(), "--no-event")
    rows = uktrace("report -s func --no-event -d", recordings.own()).output.splitlines()[2:]
    assert terminal.current("NPage") == rows[10]
    assert terminal.rows("PPage", "End")[-1] == ">" + rows[-1]
    assert terminal.rows("Up", "z")[5] == ">" + rows[-2]


def test_a_search_unfolds_what_it_finds(terminal, recordings):
    terminal.browse("-d", recordings.own("1000", "1"), PLAIN)
    terminal.press("C", "/", "leax", "BSpace", "f", "Enter")
    terminal.wait('match 1 of 3 for "leaf"')
    assert terminal.current().endswith("(1000) leaf")
    assert terminal.current("N", ">").endswith("└─(1) leaf")
    assert terminal.current("N").endswith("(1000) leaf")
    assert terminal.current("<", "P").endswith("│ (1) leaf")
    assert terminal.current("R", "N").endswith("1002  leaf")
    terminal.press("/", "absent", "Enter")
    terminal.wait('nothing matches "absent"')


def test_callers_and_callees(terminal, recordings):
    terminal.browse("-d", recordings.own(), "--no-event")
    assert tree(terminal.rows("/", "usleep", "Enter", "g", "E")) == [
        " ========== Back-trace ==========",
        "  ├─(5) usleep", "  │ (5) serve",
        "  └─(1) usleep", "    (1) </script><b>", "    (1) main",
        " ========== Call Graph ==========", " (6) usleep"]
    assert tree(terminal.rows("j", "j", "g"))[-4:] == [
        " (1) serve", "  ├─(5) read", "  ├─(5) usleep", "  └─(5) write"]
    assert terminal.current("b").endswith("│ (5) serve")
    assert terminal.current("r").endswith("1  serve")
    assert terminal.current("b", "b").endswith("(1) usleep")


def test_sorting_and_fields(terminal, recordings):
    def printed(command):
        return uktrace(command, "-d", recordings.own()).output.splitlines()

    def shown(*keys):
        return [row[1:] for row in terminal.rows(*keys)]

    assert "*TOTAL TIME" in terminal.browse("--report -d", recordings.own())
    for key, title in ("self", "*SELF TIME"), ("call", "*CALLS"), ("func", "*FUNCTION"):
        assert shown("s") == printed(f"report -s {key}")[2:] and title in terminal.screen()
    terminal.press("f", "Space", "j", "j", "j", "j", "Space")
    terminal.wait(r"\[ \] total .*\n(.*\n){3}.*\[x\] total-p50")
    assert shown("Enter") == printed("report -s func -f total-p50,self,call")[2:]
    assert shown("f", "Space", "q") == printed("report -s func -f total-p50,self,call")[2:]
    root, main = terminal.rows("G", "j", "Enter", "f", "j", "j", "j", "Space", "Enter")[:2]
    assert re.fullmatch(r"> +(\S+ [m ]s) +\1 :  ├▶\(1\) main", main)


@pytest.mark.parametrize("tracer", ["uktrace", "uftrace"])
def test_the_choice_of_a_session(terminal, build, tracer):
    programs = build("tasks.c:fork_and_exec", "-pg -pthread"), build("exported.c", "-pg -pthread")
    (uktrace("record", programs) if tracer == "uktrace" else run("uftrace record", programs)).output
    graphs = uktrace("graph").output.split("# Function Call Graph")[:0:-1]
    assert "G  call Graph for session #1: tasks" in terminal.browse() and len(graphs) == 2
    for keys, graph in zip([["Enter"], ["S", "j", "Enter"]], graphs):
        assert list(map(in_ascii, terminal.rows(*keys))) == [
            line.rstrip() for line in graph.rstrip().splitlines()[3:]]
    assert terminal.current("S") == " G  call Graph for session #2: exported"
    terminal.press("j", "Enter")
    terminal.wait("^uktrace report")


def test_info_and_warnings(terminal, recordings):
    terminal.resize(200, 60)
    assert "[2 warnings: I]" in terminal.browse("-d", recordings.imported())
    rows = [row[1:] for row in terminal.rows("I")]
    printed = uktrace("info -d", recordings.imported()).output.rstrip().splitlines()
    assert rows[-len(printed):] == [line[:199].rstrip() for line in printed]
    assert rows[2].startswith("! calls are missing: 7 records lost")
    terminal.press("q")
    assert "uktrace: calls are missing: 7 records lost" in terminal.wait("status 0")


def test_a_trace_with_nothing_to_show(terminal, recordings):
    assert "nothing to show" in terminal.browse("-t 100s -d", recordings.own())
    keys = "Enter c E n u l g r t m O w o End Home NPage N z v".split()
    for view in "GRT":
        assert terminal.rows(view, "/", "x", "Enter", *keys) == [""]
    assert "no call in the recording passes the filters" in "".join(terminal.rows("I"))


def test_help_names_every_key_of_the_manual(terminal, recordings):
    terminal.browse("-d", recordings.own())
    terminal.press("h")
    shown = re.findall(r"\| (.{13}) ", terminal.wait("This help; quit"))
    manual = (PROGRAMS.parent.parent / "docs/tui.md").read_text()
    keys = re.findall(r"`(.)`", "".join(re.findall(r"^\| (.*?) \|", manual, re.MULTILINE)))
    assert len(keys) > 30 and set(keys) <= set("".join(shown))
    assert "Help" not in "".join(terminal.rows("x"))


@pytest.fixture
def editor():
    Path("editor").write_text('printf "%s\\n" "$@" > edited; echo editing; read reply\n')
    return f"EDITOR='sh {Path('editor').resolve()} --wait'"


@pytest.mark.parametrize("tracer", ["uktrace", "uftrace"])
def test_the_editor_opens_the_function(terminal, editor, tracer):
    """Neither the program nor the browser is in the folder of the source."""
    source = Path("sources/-$(touch hacked) 'x.c").resolve()
    source.parent.mkdir()
    shutil.copy(PROGRAMS / "exported.c", source)
    run("gcc -g -pg -pthread -o ../program -I", PROGRAMS, [f"./{source.name}"],
        cwd=source.parent).output
    (uktrace("record ./program") if tracer == "uktrace" else
     run("uftrace record --srcline ./program")).output
    line = source.read_text().splitlines().index("KEEP void compute(int calls)") + 1
    usual = terminal.modes
    terminal.browse(prefix=editor)
    terminal.press("/", "compute", "Enter", "z")
    terminal.wait(rf"x\.c \[line:{line}\]")
    terminal.press("O")
    terminal.wait("editing")
    assert terminal.modes == usual
    option, place, path = Path("edited").read_text().splitlines()
    assert (option, place, Path(path).resolve()) == ("--wait", f"+{line}", source)
    terminal.press("C-c")
    terminal.wait("the editor was ended by a signal")
    assert terminal.current().endswith("(1) compute") and not Path("hacked").exists()
    source.unlink()
    terminal.press("O")
    terminal.wait("cannot find .*x.c")
    terminal.press("/", "usleep", "Enter", "O")
    terminal.wait("usleep has no known source")


def test_an_editor_that_is_missing(terminal, recordings):
    terminal.browse("-d", recordings.own(), prefix="EDITOR=absent-editor")
    terminal.press("/", "compute", "Enter", "O")
    terminal.wait("cannot run the editor 'absent-editor'; set EDITOR")
