"""--samples in each view, on a recording whose every sample is known."""

import csv
import json
import re
from pathlib import Path

import pytest

from harness import crafted
from harness.browser import started_browser
from harness.commands import uktrace
from harness.exports import export
from harness.pprof import pprof, top
from harness.targets import unsanitized
from harness.tmux import opened_terminal

MS = 10**6
CAVEAT = "counts are samples, not calls; times are estimates"
UNNAMED = "program+0x50"

# The rate falls to a quarter for the samples in `write`, so each would overlap the next.
FIRST = [(1 * MS, 0, "main;parse"), (2 * MS, 0, "main;parse"), (3 * MS, 0, "main;load;parse"),
         (4 * MS, 4 * MS, "main;write"), (5 * MS, 4 * MS, "main;write"),
         (6 * MS, 0, "main;walk;walk;walk"), (20 * MS, 0, f"main;load;program+0x60;{UNNAMED}")]
SECOND = [(2 * MS, 0, "serve;parse")]

# Samples and milliseconds: in the function itself, and with what it called.
FIGURES = {"write": (2, 8, 2, 8), "parse": (4, 4, 4, 4), "walk": (1, 1, 1, 1),
           UNNAMED: (1, 1, 1, 1), "main": (0, 0, 7, 13), "load": (0, 0, 2, 2),
           "serve": (0, 0, 1, 1), "program+0x60": (0, 0, 1, 1)}


@pytest.fixture(autouse=True)
def recording(own_directory):
    Path("uktrace.data").write_bytes(crafted.sampled(MS, FIRST, SECOND))


def rows(options=""):
    table = json.loads(uktrace("report --samples --format=json", options).output)
    return {row["symbol"]: row for row in table["rows"] if row["total_count"]}


def figures(options=""):
    return {name: (row["count"], round(row["seconds"] * 1000), row["total_count"],
                   round(row["total_seconds"] * 1000)) for name, row in rows(options).items()}


def tree(options):
    lines = uktrace("graph --samples", options).output.splitlines()
    return [line.strip() for line in lines if re.search(r" : .*\(", line)]


def test_report_weighs_each_sample_by_its_period_and_counts_recursion_once():
    assert figures() == FIGURES
    assert list(figures())[:2] == ["write", "parse"]
    assert rows()["write"]["percent"] == 57.14 and rows()["main"]["total_percent"] == 92.86
    assert "(1000 Hz), and at times up to 4.000 ms\n" in uktrace("report --samples").output


def test_report_names_the_main_callers_and_the_nearest_that_has_a_name():
    assert [(each["symbol"], each["count"]) for each in rows()["parse"]["callers"]] == \
        [("main", 2), ("load", 1), ("serve", 1)]
    assert [each["symbol"] for each in rows()["walk"]["callers"]] == ["main"]
    assert rows()[UNNAMED]["named_caller"] == "load" and "named_caller" not in rows()["parse"]

    text = uktrace("report --samples").output
    assert re.search(r"parse  \(program\) +28.57% +0.004  main 50%, load 25%, serve 25%\n", text)
    assert "  program+0x60 100%; under load\n" in text
    table = csv.reader(uktrace("report --samples --format=csv").output.splitlines())
    assert next(row[6:] for row in table if row[4] == UNNAMED) == \
        ["7.14", "1", "0.001000", "program+0x60 100%", "load"]


@pytest.mark.parametrize("options, expected", [
    ("--tid 101", {"parse": (1, 1, 1, 1), "serve": (0, 0, 1, 1)}),
    ("-r 0.0035~0.0055", {"write": (2, 8, 2, 8), "main": (0, 0, 2, 8)}),
    ("-F load -D 1", {"load": (0, 0, 2, 2), "[hidden]": (2, 2, 2, 2)}),
    ("-N main", {"parse": (1, 1, 1, 1), "serve": (0, 0, 1, 1)}),
    ("-F serve -H serve", {"parse": (1, 1, 1, 1)}),
    ("-C write", {"write": (2, 8, 2, 8), "main": (0, 0, 2, 8)}),
    ("--threshold 50", {"write": (2, 8, 2, 8), "main": (0, 0, 7, 13),
                        "[below the threshold]": (6, 6, 6, 6)}),
])
def test_report_takes_filters(options, expected):
    assert figures(options) == expected


def test_folded_stacks_count_in_the_recordings_period():
    lines = uktrace("dump --flame-graph --samples").output.splitlines()
    assert {"main;write 8", "main;parse 2", "serve;parse 1"} < set(lines)


def test_graph_has_the_heaviest_first_and_says_what_it_counts():
    assert CAVEAT in uktrace("graph --samples").output
    assert tree("-D 2 --tid 100") == [
        "13.000 ms : (7) program", "13.000 ms : (7) main", "8.000 ms :  +-(2) write",
        "2.000 ms :  +-(2) parse", "2.000 ms :  +-(2) load", "1.000 ms :  +-(1) walk"]


def test_graph_of_a_function_has_the_paths_to_it():
    text = uktrace("graph --samples parse").output
    assert re.search(r"#0: samples 2, time +2.000 ms\n +\[0\] main .*\n +\[1\] parse ", text)
    assert text.count("backtrace #") == 3 and "hit" not in text
    assert tree("parse -f total,self") == ["4.000 ms    4.000 ms : (4) parse"]
    assert "`uktrace report --samples` lists them" in uktrace("graph --samples prase").stderr


@pytest.mark.parametrize("options, notice", [
    ("-N .", "no sample passes the filters"), ("-r 1.0~", "no sample was taken")])
def test_empty_graph_says_why(options, notice):
    result = uktrace("graph --samples", options)
    assert result.output == "" and notice in result.notices


def test_damage_is_told_in_the_export_too():
    Path("uktrace.data").write_bytes(Path("uktrace.data").read_bytes()[:-60])
    result = uktrace("dump --format=svg --samples")
    told = result.notices.splitlines()[0].removeprefix("uktrace: ")
    assert "byte" in told and told in result.output


def test_pprof_has_the_figures_of_report():
    profile = export("uktrace.data", "dump --format=pprof --samples")
    counts, times = top("samples", profile), top("cpu", profile)
    assert {name: (counts[name][1], own // MS, counts[name][0], total // MS)
            for name, (total, own) in times.items()} == FIGURES
    raw = pprof("-raw", profile)
    assert "Period: 1000000\n" in raw and "\nsamples/count cpu/nanoseconds[dflt]\n" in raw
    assert CAVEAT in raw and "without names" not in raw

    shallow = export("uktrace.data", "dump --format=pprof --samples -D 1")
    assert top("samples", shallow) == {"(hidden calls)": (8, 8), "main": (7, 0), "serve": (1, 0)}


@unsanitized
def test_page_and_flame_graph_call_nothing_a_call():
    describe = "return flame.describe(flame.frames.find((each) => each.name === 'write'))"
    with started_browser() as browser:
        for name, command in ("flame.svg", "dump --format=svg"), ("page.html", "html"):
            browser.open(export("uktrace.data", f"{command} --samples", name))
            browser.settle()
            assert browser.run(describe) == [
                ["total", "about 8.00 ms (57.1%)"], ["self", "8.00 ms"], ["samples", "2"]]
            assert CAVEAT in browser.texts(".caveat, #caveats li")[0]
        assert browser.texts(".tile")[:2] == ["14.0 msestimated processor time", "8samples"]
        assert browser.texts("th") == ["Function", "Est. total", "Est. self", "Samples"]
        assert browser.texts("tbody tr")[0] == "main13.0 ms0 ns7"
        assert "walk1.00 ms1.00 ms1" in browser.texts("tbody tr")
        shown = browser.find("body").text
        assert "Timeline" not in shown and "call" not in shown.replace(CAVEAT, "").lower()
        browser.find("tbody button").click()
        assert browser.texts("#matches") == ["1 frame, 92.9% of the time"]
        assert [line for line in browser.complaints() if "willReadFrequently" not in line] == []


def test_browser_shows_the_tree_and_the_table_but_no_replay():
    with opened_terminal() as terminal:
        assert "EST. TOTAL" in terminal.browse("--samples", first=CAVEAT)
        assert terminal.current().strip() == "14.000 ms : (8) program"
        assert terminal.current("l", "l").endswith("(2) write")
        assert terminal.current("r").split() == ["8.000", "ms", "8.000", "ms", "2", "write"]
        assert ["1.000", "ms", "1.000", "ms", "1", "walk"] in map(str.split, terminal.rows())
        terminal.press("j")
        assert re.search(r"EST. TOTAL.*SAMPLES", terminal.wait(r"\[samples\]"))
        assert "(4) parse" in terminal.rows("g")[-1]
        for key in "Ttm":
            terminal.rows()
            terminal.press(key)
            terminal.wait("there is no replay")
        assert any(CAVEAT in row for row in terminal.rows("I"))


def test_browser_of_calls_points_to_the_samples():
    with opened_terminal() as terminal:
        terminal.browse(first="no calls; see `uktrace tui --samples` and `uktrace explain`")
