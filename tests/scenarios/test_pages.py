"""The flame graph and the web page, in a real browser."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from selenium.webdriver.common.keys import Keys

from harness.browser import started_browser
from harness.commands import uktrace
from harness.exports import ODD_ARGUMENT, ODD_NAME, export, report
from harness.programs import compile_to
from harness.targets import soak, unsanitized

pytestmark = unsanitized

PAGES = {"svg": "dump --format=svg", "html": "html"}
FRAME = """
    const frame = [...flame.shown].find(([, each]) => each.name === arguments[0]);
    const box = frame && frame[0].firstChild.getBoundingClientRect();
    return frame && { x: box.x + box.width / 2, y: box.y + box.height / 2, width: box.width,
                      classes: [...frame[0].classList],
                      fill: getComputedStyle(frame[0].firstChild).fill };
"""
SLICE = """
    const slice = timeline.longest(arguments[0]), box = timeline.canvas.getBoundingClientRect();
    return [box.x + GUTTER + ((slice.start + slice.end) / 2 - timeline.start) / timeline.grain,
            box.y + slice.lane.top + LANE_HEAD + (slice.depth + 0.5) * LANE_ROW];
"""
PIXELS = """
    const canvas = timeline.canvas, probe = document.createElement("canvas").getContext("2d");
    const image = canvas.getContext("2d").getImageData(GUTTER, 0, canvas.width, canvas.height);
    probe.fillStyle = getComputedStyle(canvas).getPropertyValue(arguments[0]);
    probe.fillRect(0, 0, 1, 1);
    const [wanted] = new Uint32Array(probe.getImageData(0, 0, 1, 1).data.buffer);
    return new Uint32Array(image.data.buffer).filter((pixel) => pixel === wanted).length;
"""


@pytest.fixture(scope="module")
def chromium():
    with started_browser() as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    chromium.prefer("light")
    yield chromium
    assert [line for line in chromium.complaints() if "willReadFrequently" not in line] == []


@pytest.fixture(params=PAGES)
def kind(request):
    return request.param


def show(browser, recording, kind="html", options=""):
    page = export(recording, f"{PAGES[kind]} {options}", f"page.{kind}")
    browser.open(page)
    browser.settle()
    return page


def click_frame(browser, name):
    frame = browser.run(FRAME, name)
    browser.drag(*[(frame["x"], frame["y"])] * 2)


def test_the_flame_graph_zooms_and_comes_back(browser, recordings, kind):
    show(browser, recordings.own(), kind)
    whole, before = browser.run(FRAME, "all")["width"], browser.run(FRAME, "ask")["width"]
    assert before < whole * 0.95 and browser.run(FRAME, "serve")
    click_frame(browser, "ask")
    assert browser.run(FRAME, "ask")["width"] == pytest.approx(whole, abs=2)
    assert "caller" in browser.run(FRAME, "main")["classes"] and not browser.run(FRAME, "serve")
    browser.find("#reset").click()
    assert browser.run(FRAME, "ask")["width"] == pytest.approx(before, abs=2)


def test_search_marks_frames_and_counts_nested_time_once(browser, recordings, kind):
    show(browser, recordings.own(), kind)
    rows = report(recordings.own())
    share = 100 * rows["main"][0] / sum(own for _, own, _ in rows.values())
    browser.type("/^(MAIN|ask)$")
    assert sorted(browser.texts(".match text")) == ["ask", "main"]
    assert browser.texts("#matches") == [f"2 frames, {share:.1f}% of the time"]
    browser.type("(")
    assert browser.texts("#matches") == ["no match"]
    browser.type(Keys.ESCAPE)
    assert browser.texts(".match") == [] and browser.texts("#matches") == [""]


def test_kinds_of_time_have_their_own_colours_in_light_and_dark(browser, recordings, kind):
    uktrace("record -k --engine=bpf", recordings.program).output
    show(browser, "uktrace.data", kind)
    fills = set()
    for scheme in "light", "dark":
        browser.prefer(scheme)
        for role in "user", "library", "kernel", "waiting":
            fills.add(browser.find(f".frame.{role} rect").value_of_css_property("fill"))
    assert len(fills) == 8


def test_markup_in_a_name_shows_as_text(browser, recordings, kind):
    page = show(browser, recordings.own(), kind, "-F script.")
    assert ODD_NAME in browser.texts(".frame text")
    assert browser.texts("b:not(.tile b)") == [] and len(browser.texts("script")) == 2
    assert ODD_NAME.encode() not in page.read_bytes()


def test_markup_in_an_argument_shows_as_text(browser, recordings):
    show(browser, recordings.own(), options="-F script.")
    browser.mouse("mouseMoved", *browser.run(SLICE, ODD_NAME))
    assert browser.texts("#tip b") == [ODD_NAME] and ODD_NAME in browser.texts("td button")
    assert browser.texts("#tip dd")[0] == f"({ODD_ARGUMENT}) = {ord('<')}"


def test_the_svg_is_a_picture_without_its_script(recordings):
    root = ElementTree.parse(export(recordings.own(), "dump --format=svg")).getroot()
    widths = {frame.findtext("{*}title").rpartition(": ")[0]: float(frame.get("width")[:-1])
              for frame in root.iterfind("{*}svg/{*}svg")}
    rows = report(recordings.own())
    whole = sum(own for _, own, _ in rows.values())
    for name in "main", "serve", "ask", ODD_NAME:
        assert widths[name] == pytest.approx(100 * rows[name][0] / whole, abs=0.001)


@pytest.mark.parametrize("order, change", [(1, "change8"), (-1, "change0")])
def test_a_comparison_is_coloured_by_change(browser, recordings, order, change):
    runs = [recordings.own(calls, engine="mcount") for calls in ("1", "300000")][::order]
    show(browser, runs[0], "svg", f"--diff {runs[1]} -F compute -F extra --no-sched")
    leaf = browser.run(FRAME, "leaf")
    assert change in leaf["classes"]
    browser.mouse("mouseMoved", leaf["x"], leaf["y"])
    assert "calls " + " → ".join(["1", "300,000"][::order]) in browser.texts("#status")[0]
    assert browser.run("return flame.frames.find((f) => f.name === 'extra').color") == change


def test_a_recording_does_not_differ_from_itself(browser, recordings):
    show(browser, recordings.own(), "svg", f"--diff {recordings.own()}")
    assert browser.texts(".frame.change4") and not browser.texts(".frame:not(.change4)")


def test_the_table_sorts_and_agrees_with_report(browser, recordings):
    show(browser, recordings.own())
    rows = report(recordings.own())

    def figures(column):
        return [rows[name][column] for name in browser.texts("td button")]

    assert figures(0) == sorted((row[0] for row in rows.values()), reverse=True)
    for heading, column, descends in (3, 1, True), (4, 2, True), (4, 2, False):
        browser.find(f"th:nth-child({heading})").click()
        assert figures(column) == sorted((row[column] for row in rows.values()), reverse=descends)
    assert browser.texts("td:nth-child(4)") == [f"{calls:,}" for calls in figures(2)]
    browser.find("th").click()
    assert browser.texts("td button") == sorted(rows)
    browser.find("#search").send_keys("pthread")
    assert browser.texts("td button") == ["pthread_create", "pthread_join"]


def test_the_timeline_zooms_and_pans(browser, recordings):
    show(browser, recordings.own())

    def view():
        return browser.run("return [timeline.start, timeline.end - timeline.start]")

    whole, (x, y) = view()[1], browser.run(SLICE, "main")
    browser.find("#zoom-in").click()
    assert view() == pytest.approx([whole / 4, whole / 2])
    browser.drag((x, y), (x - 100, y))
    assert view()[0] > whole / 4 and view()[1] == pytest.approx(whole / 2)
    browser.mouse("mouseWheel", x, y, deltaX=0, deltaY=-200, modifiers=2)
    assert view()[1] < whole / 3
    browser.find("#whole").click()
    assert view() == [0, whole]
    browser.drag(*[browser.run(SLICE, ODD_NAME)] * 2, clicks=2)
    assert view()[1] == pytest.approx(1.2 * report(recordings.own())[ODD_NAME][0], abs=2)


def test_a_name_in_the_table_leads_to_its_longest_call(browser, recordings):
    show(browser, recordings.own())
    assert browser.run(PIXELS, "--match") == 0
    browser.find("td button[title=compute]").click()
    browser.settle()
    assert browser.texts("td button") == ["compute"] and browser.run(PIXELS, "--match") > 5000


def test_the_timeline_shows_who_woke_a_thread(browser, recordings):
    show(browser, recordings.own(), options="-F ask -F serve --no-sched-preempt")
    assert browser.run(PIXELS, "--accent") > 0
    waits = browser.run("return timeline.lanes[0].waits.map((wait) => "
                        "[wait.text, wait.waker === timeline.lanes[1]])")
    assert any(re.fullmatch(r"read \S+, woken by exported \[\d+\] in serve > write", text)
               and has_arrow for text, has_arrow in waits), waits
    show(browser, recordings.own(), options="-F script.")
    assert browser.run(PIXELS, "--accent") == 0


def test_an_imported_recording_keeps_its_marks(browser, recordings, kind):
    show(browser, recordings.imported(), kind)
    caveats = " ".join(browser.texts(".caveat, #caveats li"))
    assert "7 records lost" in caveats and "was not observed" in caveats
    assert browser.run("return flame.frames.some((frame) => frame.unobserved)")
    if kind == "html":
        assert browser.texts(".tile.bad b") == ["7"] and browser.run(PIXELS, "--alarm") > 0


def test_a_trace_with_nothing_to_show_says_so(browser, recordings, kind):
    show(browser, recordings.own(), kind, "-t 10m")
    assert "nothing to show" in " ".join(browser.texts(".caveat, #caveats li"))
    assert kind == "svg" or "uktrace html -t 10m" in browser.texts("#command")[0]


def test_a_deep_recursion_can_be_drawn(browser, recordings, kind):
    show(browser, recordings.own("1", "20000", engine="mcount"), kind, "-F recurse")
    assert browser.texts(".frame text").count("recurse") == 199
    assert "draws 200 of its" in " ".join(browser.texts(".caveat, #caveats li"))


def test_the_page_loads_nothing(browser, recordings):
    page = show(browser, recordings.own())
    assert browser.run("return performance.getEntriesByType('resource').length") == 0
    assert set(re.findall(r"https?://[^/]*", page.read_text())) == {"http://www.w3.org"}


def test_a_huge_trace_loses_its_shortest_calls(browser, recordings):
    result = uktrace("html -o page.html -d", data := recordings.own("1000000", engine="mcount"))
    dropped = int(re.search(r"drops the (\d+) shortest calls", result.notices)[1])
    browser.open(page := Path("page.html").resolve())
    assert page.stat().st_size < 20e6 and f"drops the {dropped}" in browser.texts("#caveats")[0]
    assert dropped + browser.run("return data.timeline.slices.length") == sum(
        calls for _, _, calls in report(data).values())
    assert browser.run("return timeline.longest('compute') !== null")
    assert f"{report(data)['leaf'][2]:,}" in browser.texts("td")


@soak
def test_long_values_cannot_make_the_page_too_large(tmp_path):
    source = tmp_path / "texts.c"
    source.write_text("""
        #include <stdio.h>
        #include <string.h>
        __attribute__((noipa)) void take(const char *text) {}
        int main(void) {
            char text[200] = "";
            for (int i = 0; i < 60000; i++) {
                memset(text, '<', sizeof(text) - 1);
                text[sprintf(text, "%d", i)] = '<';
                take(text);
            }
        }""")
    uktrace("record --engine=mcount --no-libcall -A take@arg1/s",
            compile_to(tmp_path / "texts", source)).output
    page = export("uktrace.data", "html")
    assert page.stat().st_size < 20e6 and b"shortest calls" in page.read_bytes()


def test_table_marks_incomplete_rows(browser, recordings):
    browser.open(export(recordings.imported(), "html", "lossy.html"))
    rows = browser.run("return document.getElementById('functions').innerText")
    assert "[incomplete: records lost]" in rows
