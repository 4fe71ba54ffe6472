"""Triggers and the filters that are built on them, when recording and when reading."""

import shutil
from pathlib import Path

import pytest

from harness.commands import uktrace
from harness.graph import tidy
from harness.targets import each_row

GRAPHS = {
    "-C c": """
        main() {
          a() {
            b() {
              c();
            } /* b */
          } /* a */
        } /* main */
    """,
    "-F a -H b -D 2": """
        a() {
          c();
          leaf();
        } /* a */
    """,
    "-D 1 -T b@depth=2": """
        main() {
          b() {
            c();
          } /* b */
        } /* main */
    """,
    "-F a -T a@time=10s -T b@trace": """
        a() {
          b();
        } /* a */
    """,
    "-F a -T b@size=10000": """
        a() {
          leaf();
        } /* a */
    """,
    "--match=glob -F '[ab]' --max-stack=2": """
        a() {
          b();
          leaf();
        } /* a */
    """,
    "-L nested.c@hide": "getpid();",
    "-F main -L programs -D 2": """
        main() {
          a();
        } /* main */
    """,
}


def lines(recording, options=""):
    return recording.show(f"replay -f none --no-event {options}").splitlines()


@each_row
@pytest.mark.parametrize("options", GRAPHS)
def test_recording_and_reading_agree(trace, options):
    assert trace("nested.c", options, flags="-g").graph == GRAPHS[options]
    assert trace("nested.c", flags="-g").read_with(options).graph == GRAPHS[options]


def test_tracing_turns_on_and_off(trace):
    options = "--trace=off -T c@trace_on -T getpid@trace_off"
    expected = ["      c() {", "        leaf();", "      } /* c */", "    } /* b */",
                "    leaf();", "  } /* a */"]
    assert lines(trace("nested.c", options)) == \
        ["c() {", "  leaf();", "} /* c */", "} /* b */", "leaf();", "} /* a */"]
    assert lines(trace("nested.c"), options) == expected


def test_nothing_is_recorded_while_tracing_is_off(trace):
    assert trace("nested.c", "-F main -T b@trace_off -T getpid@trace_on").counts == \
        {"main": 1, "a": 1, "getpid": 1}


def test_trace_on_reaches_other_threads_when_reading(trace):
    recording = trace("compared.c:threads", flags="-pthread")
    assert recording.read_with("--disable -T worker@trace_on").counts["pthread_join"] == 2


def test_finish_ends_the_trace_but_not_the_program(trace):
    recording = trace("nested.c", "-F main -T b@finish")
    assert recording.counts == {"main": 1, "a": 1, "b": 1}
    assert "[2] b" in recording.replay


@pytest.mark.parametrize("options, shown", [
    ("-C getpid", {"main", "b", "c", "getpid", "a", "recurse"}),
    ("--disable -T absent@trace_on", set()),
])
def test_a_call_that_never_returns_is_no_exception(trace, options, shown):
    recording = trace("compared.c:children")
    assert set(recording.read_with(options).counts) == shown
    assert set(trace("compared.c:children", options).counts) == shown


def test_live_keeps_what_only_replay_can_do(build):
    output = uktrace("-f none -F c -T leaf@backtrace=1 --no-event", build("nested.c")).output
    assert tidy(output) == "c() {\n /* #0  leaf+0x0 (nested) */\n  leaf();\n} /* c */"


def test_source_lines_outlive_the_program_only_if_recorded(trace, build):
    program = Path(shutil.copy(build("nested.c", "-g"), "copy")).resolve()
    plain, with_lines = trace(program), trace(program, "--srcline")
    assert lines(plain, "--srcline -F b -D 1")[0].endswith("nested.c:15 */")
    program.unlink()
    assert lines(plain, "--srcline -F b -D 1") == ["b();"]
    assert lines(with_lines, "--srcline -F b -D 1")[0].endswith("nested.c:15 */")


def test_a_library_call_can_name_its_library(trace):
    assert lines(trace("nested.c"), "--libname -F getpid") == ["getpid@libc.so.6();"]
