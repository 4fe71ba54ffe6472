"""What the browser does with its terminal, and how it gives it back."""

import os
import re
import shlex
import signal
from pathlib import Path

import pytest

from harness.commands import UKTRACE, run, uktrace, wait_until
from harness.targets import unsanitized
from harness.tmux import opened_terminal

COLOR = r"\x1b\[[39][0-7]m"


@pytest.fixture
def terminal():
    with opened_terminal() as opened:
        yield opened


def has_ended(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rsplit(") ", 1)[1].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.mark.parametrize("ending", [
    "q", "C-c", "C-\\", signal.SIGTERM, signal.SIGHUP, signal.SIGABRT,
    pytest.param(signal.SIGSEGV, marks=unsanitized)])
def test_the_terminal_is_restored(terminal, recordings, ending):
    usual = terminal.modes
    terminal.browse("-d", recordings.own())
    assert terminal.modes != usual
    if isinstance(ending, str):
        terminal.press(ending)
    else:
        os.kill(terminal.process, ending)
    number = {"q": -128, "C-c": signal.SIGINT, "C-\\": signal.SIGQUIT}.get(ending, ending)
    screen = terminal.wait(r"ready\$\s*\Z")
    assert terminal.modes == usual and "FUNCTION" not in screen
    assert ending == "C-c" or f"status {128 + number}" in screen  # dash gives up its script


def test_a_stop_and_the_way_back(terminal, recordings):
    usual = terminal.modes
    terminal.browse("-d", recordings.own())
    row, own = terminal.current("j"), terminal.modes
    for _ in range(2):
        terminal.press("C-z")
        terminal.wait(r"ready\$\s*\Z")
        assert terminal.modes == usual
        terminal.resize(70, 20)
        terminal.press("fg", "Enter")
        terminal.wait(r"\A +TOTAL.*\n(.*\n){18}\d does nothing.*\n\Z")
        assert terminal.current("Down", "Up") == row and terminal.modes == own
    terminal.press("C-z")
    terminal.wait(r"ready\$\s*\Z")
    terminal.press("bg", "Enter", "kill %1; kill -CONT %1", "Enter")
    wait_until(lambda: has_ended(terminal.process))
    assert terminal.modes == usual


def test_a_signal_while_the_editor_runs(terminal, recordings):
    Path("editor").write_text("echo $$ > editor.pid; stty raw -echo; echo editing; exec sleep 600")
    usual = terminal.modes
    terminal.browse("-d", recordings.own(), prefix="EDITOR='sh editor'")
    terminal.press("j", "O")
    terminal.wait("editing")
    os.kill(terminal.process, signal.SIGTERM)
    terminal.wait("status 143")
    assert terminal.modes == usual and has_ended(int(Path("editor.pid").read_text()))


def test_it_ends_with_its_terminal(recordings):
    with opened_terminal() as terminal:
        terminal.browse("-d", recordings.own(), prefix="trap '' HUP;")
    wait_until(lambda: has_ended(terminal.process))


def test_any_size_of_window(terminal, recordings):
    terminal.browse("-d", recordings.own())
    whole = terminal.rows()
    for columns, rows in (1, 1), (2, 2), (9, 3), (1, 90), (200, 1), (30, 6):
        terminal.resize(columns, rows)
        terminal.press(*"T End z Right R End s I NPage S h x G f j Space q / ma Enter g j".split())
        terminal.press(*"G Home Escape".split())
        terminal.wait(r"\A(>| +TOTAL)" if columns > 1 else "")
    terminal.resize(100, 60)
    terminal.wait(r"^uktrace graph: session.*\n\Z")
    assert terminal.rows() == whole
    terminal.press("h")
    terminal.resize(60, 10)
    terminal.wait("Down for more")
    terminal.press(*["Down"] * 20)
    terminal.wait("This help; quit")


def test_the_status_line_names_a_row_whose_figures_fill_the_screen(terminal, recordings):
    terminal.resize(80, 20)
    terminal.browse("--report -f all -F main -d", recordings.own(), "--no-event")
    terminal.wait(r"^uktrace report: main; Right scrolls to the names")
    assert terminal.current(*["Right"] * 8).endswith("  main")
    assert "Right scrolls" not in terminal.screen()


def test_long_rows_scroll_sideways(terminal, recordings):
    terminal.resize(40, 20)
    terminal.browse("--report -f call -d", recordings.own())
    assert terminal.current("/", "pthread_create", "Enter", "Right").endswith("1  <reate")
    assert terminal.current("Left").endswith("1  pthread_create")


@pytest.mark.parametrize("locale, expected", [
    ("C.UTF-8", "?]0;title??[31m\\xff\\xc3(漢字e\u0301\\xe2\\x80\\xae%s%n"),
    ("C", r"?]0;title??[31m\xff\xc3(\xe6\xbc\xa2\xe5\xad\x97e\xcc\x81\xe2\x80\xae%s%n")])
def test_hostile_names_stay_text(terminal, build, locale, expected):
    name = b"\x1b]0;title\x07\x1b[31m\xff\xc3(" + "漢字e\u0301\u202e%s%n".encode()
    program, data = Path("odd\x1b[2J\tname"), Path("da\x1b[5mta")
    run("objcopy", ["--redefine-sym=odd_name=" + os.fsdecode(name)],
        build("exported.c", "-g -pthread"), program).output
    uktrace("record -A .*title.*@arg1/s -d", data, program.resolve()).output
    terminal.resize(160, 60)
    screen = terminal.browse("-d", data, prefix=f"LC_ALL={locale} NO_COLOR=1")
    assert f"(1) {expected}\n" in screen and "(1) odd?[2J?name\n" in screen
    assert ("+-(1) main" in screen) == (locale == "C")
    assert terminal.current("/", "title", "Enter", "r").endswith(expected)
    assert expected + r'("</script><b>&amp;]]>\xff' in terminal.current("m")
    terminal.press("I")
    terminal.wait(r"da\\x1b\[5mta")
    assert not re.search(COLOR, terminal.screen("-e")) and terminal.ask("#{pane_title}") != "title"


def test_a_wide_character_at_an_edge(terminal, build):
    run("objcopy --redefine-sym=odd_name=漢字漢字漢字漢字漢字", build("exported.c", "-g -pthread"),
        "program").output
    uktrace("record ./program").output
    terminal.resize(40, 20)
    terminal.browse("--report -f none")
    assert terminal.current("/", "字", "Enter", "Right") == "  <<字漢字漢字"
    terminal.resize(16, 20)
    terminal.press("Left")
    terminal.wait(r"^>  漢字漢字漢字>$")


@pytest.mark.parametrize("prefix, options, is_colored", [
    ("", "", True), ("NO_COLOR=1", "", False), ("", "--color=no", False),
    ("NO_COLOR=1", "--color=yes", True), ("TERM=vt100", "", False)])
def test_colors(terminal, recordings, prefix, options, is_colored):
    terminal.browse("-d", recordings.own(), options, prefix=prefix)
    assert bool(re.search(COLOR, terminal.screen("-e"))) == is_colored


@pytest.mark.parametrize("line, cause", [
    ("{} | cat", "needs a terminal, and its standard output is none"),
    ("{} < /dev/null", "needs a terminal, and its standard input is none"),
    ("TERM=dumb {}", "'dumb' cannot move its cursor"), ("TERM=unheard-of {}", "set TERM"),
    ("{} -f call", "unknown field 'call'"), ("{} -s speed", "unknown sort key"),
    ("{} -F absent", "matches no function"), ("{} -d absent", "cannot open absent")])
def test_refusals(terminal, recordings, line, cause):
    usual = terminal.modes
    terminal.command(line.format(shlex.join([str(UKTRACE), "tui", "-d", str(recordings.own())])))
    screen = terminal.wait(r"^status \d", "-J")
    assert cause in screen and ("status 1" in screen or "| cat" in line)
    assert terminal.modes == usual


@pytest.mark.parametrize("kind", ["xterm", "vt100"])
def test_keys_work_although_the_type_is_wrong(terminal, recordings, kind):
    terminal.browse("-d", recordings.own(), prefix=f"TERM={kind}")
    assert terminal.current("End") == terminal.rows()[-1][1:]
    assert terminal.current("Home", "Down").endswith("(1) main")


def test_the_size_is_the_terminals_whatever_the_environment_says(terminal, recordings):
    terminal.browse("-d", recordings.own(), prefix="TERM=vt100 LINES=10 COLUMNS=40")
    whole = terminal.rows()
    assert terminal.rows("End", "Home") == whole


def test_a_recording_from_a_pipe(terminal, recordings):
    terminal.browse("-d -", prefix=f"cat {recordings.own()} |")
    assert terminal.current("j").endswith("(1) main")


@unsanitized
def test_a_long_reading_shows_no_figure_and_can_be_cancelled(terminal, recordings):
    """The recording opens in fewer than 150 reads, and the rest would take a minute."""
    path = recordings.own("3000000", engine="mcount")
    slowly = f"strace -o /dev/null -P {path} -e inject=pread64:delay_exit=300ms:when=150+"
    screen = terminal.browse("-d", path, prefix=slowly, first=r"reading \S+: [1-9]\d*%; Esc")
    assert len(screen.strip().splitlines()) == 1
    terminal.press("Escape")
    assert "G  call Graph\n" in terminal.wait("reading was cancelled")
    terminal.press("R")
    assert "CALLS" not in terminal.wait(r"reading \S+: \d+%")
    terminal.press("q")
    assert "uktrace:" not in terminal.wait("status 0")
