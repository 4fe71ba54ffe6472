"""Abbreviations, mistyped words, options without effect, and the help of each command."""

import os
import re
from pathlib import Path

import pytest

from harness.commands import uktrace
from harness.manual import commands, help_of, options_of


@pytest.mark.parametrize("command", ["record", "replay", "report", "dump"])
def test_shortest_prefix_among_a_commands_options_is_enough(command):
    """Each is given alone or with a word, and the complaint says what it was taken for."""
    names = {option[2:] for option in options_of(command) if option.startswith("--")}
    whole_names = set().union(*map(options_of, commands()))
    checked = 0
    for name in names:
        prefix = next((name[:length] for length in range(1, len(name))
                       if sum(other.startswith(name[:length]) for other in names) == 1
                       and f"--{name[:length]}" not in whole_names), name)
        if f"--{name}=" in help_of(command):
            assert f"--{name} needs an" in uktrace(command, f"--{prefix}").notices
        elif f"--{name}[" not in help_of(command):
            assert f"--{name} takes no" in uktrace(command, f"--{prefix}=x").notices
        checked += prefix != name
    assert checked > len(names) / 2


def test_ambiguous_prefix_lists_the_commands_options():
    notices = uktrace("report --avg").notices
    assert "'--avg' is ambiguous; give one of --avg-total, --avg-self" in notices


@pytest.fixture
def recorded(build):
    assert uktrace("record", build("sleeps.c")).status == 0


@pytest.mark.parametrize("short, whole", [
    ("graph --out self", "graph -f self"),
    ("--sample-t 1us --flame dump", "dump --flame-graph --sample-time=1us"),
    ("--output - dump", "dump"),
    ("replay --unw", "replay --unwinds"),
    ("replay -kD1", "replay -k -D 1"),
])
def test_a_name_means_what_the_command_makes_of_it(recorded, short, whole):
    assert uktrace(short).output == uktrace(whole).output != ""


def test_sample_without_a_rate_leaves_the_program_its_words():
    assert uktrace("--engine=none --sample echo dump").output.startswith("dump\n")


@pytest.mark.parametrize("line, meant", [
    ("reprot", "report"), ("-s self reprot", "report"), ("recrod ./program", "record"),
    ("rep1ay -t 1ms", "replay"), ("Graph", "graph"), ("help", "--help"),
    ("replay --no-mrege", "--no-merge"), ("record --engin3=bpf true", "--engine"),
    ("report --no_libcall", "--no-libcall"), ("-no-pager true", "--no-pager"),
    ("replay --colour=no", "--color"), ("--engine=bfp true", "bpf"),
    ("--probes clasic true", "classic"), ("dump --format=flamegraph", "flame-graph"),
    ("report --format=JSON", "json"), ("report --diff-policy=abs,ful", "full"),
    ("replay -f tid,elpased", "elapsed"), ("report -s calls", "call"),
    ("-T f@bactrace true", "backtrace"), ("-T f@dept=1 true", "depth="),
    ("replay -T f@depth", "depth="), ("replay -F f@libm,tme=1ms", "time="),
    ("replay -T f@libm,trace_of", "trace_off"), ("replay -T f@trace-on,libm", "trace_on"),
    ("-T f@read=pagefault true", "read=page-fault"), ("-T f@arg1,retvl true", "retval"),
])
def test_a_mistyped_word_gets_the_nearest(line, meant):
    result = uktrace(line)
    assert (result.status, result.stdout) == (1, "")
    assert f"(did you mean `{meant}`?)" in result.notices


@pytest.mark.parametrize("line", [
    "--frobnicate true", "--engine=steam true", "frobnicate", "-- reprot", "record reprot",
    "./reprot", "--" + "x" * 1000, "--=x", "replay --format=jsn",
    "-T f@explode true", "-T f true", "-T f@read=x true",
])
def test_nothing_far_fetched_is_suggested(line):
    result = uktrace(line)
    assert result.status == 1 and result.notices and "did you mean" not in result.notices


@pytest.mark.parametrize("line, start", [
    ("replay -F mian", "-F 'mian'"), ("report -H mian", "-H 'mian'"), ("graph mian", "'mian'"),
    ("dump -N absent -N mian", "-N 'mian'"), ("explain mian", "uktrace.data has no call"),
])
def test_a_mistyped_function_gets_the_nearest(recorded, line, start):
    last = uktrace(line).stderr.splitlines()[-1]
    assert last.startswith("uktrace: " + start) and "(did you mean `main`?)" in last


@pytest.mark.parametrize("folder", [".", "bin"])
def test_a_program_that_resembles_a_command_is_run(build, folder):
    Path("bin").mkdir()
    Path(folder, "reprot").symlink_to(build("nested.c"))
    assert "main()" in uktrace("reprot", env={"PATH": os.path.abspath("bin")}).output


def test_an_ambiguous_prefix_lists_what_it_could_be():
    assert "--avg-total, --avg-self" in uktrace("report --avg").notices


@pytest.mark.parametrize("line", [
    "replay --column-offset=3", "replay --flat --srcline", "replay --flat --task-newline",
    "report --diff-policy=full", "report --sort-column=0", "graph --task --srcline",
    "info --color=yes", "dump --chrome --color=yes", "report -T main@color=red",
    "record --dry-run --time true", "record --engine=bpf --libmcount-path=. true",
    "--engine=none --sample -f time true",
])
def test_an_option_without_effect_gets_a_notice(recorded, line):
    result = uktrace(line)
    assert result.status == 0 and result.notices.count("has no effect") == 1


@pytest.mark.parametrize("line", [
    "replay --column-view --column-offset=3 --color=yes -T main@color=red", "info --color=no",
    "report --diff uktrace.data --diff-policy=full --sort-column=0", "graph --srcline",
])
def test_an_option_with_effect_gets_none(recorded, line):
    result = uktrace(line)
    assert result.status == 0 and "has no effect" not in result.notices


@pytest.mark.parametrize("option", ["--dry-run", "--host=127.0.0.1", "-d -"])
def test_a_script_is_not_run_over_a_recording_that_goes_elsewhere(option):
    Path("empty.py").touch()
    result = uktrace("script -S empty.py --record", option, "echo ran")
    assert (result.status, result.stdout) == (1, "") and "do not apply" in result.notices


def test_a_script_that_records_obeys_the_options_on_kernel_frames(build):
    Path("names.py").write_text("def uftrace_entry(ctx):\n    print(ctx['name'])\n")
    names = uktrace("script -S names.py --record -K 1 --kernel-only", build("sleeps.c")).output
    assert "sys_clock_nanosleep" in names.split() and "main" not in names.split()


def test_flat_shows_the_lifecycle_outside_of_functions(recorded):
    assert "process-begin" in uktrace("replay --flat --lifecycle").output


def test_waits_while_tracing_is_off_are_not_reported(recorded):
    assert "nanosleep" in uktrace("report --waits").output
    assert "nanosleep" not in uktrace("report --waits --trace=off").output


def test_the_help_of_a_command_has_examples_and_just_the_options_that_it_takes():
    for command in commands():
        text = help_of(command)
        assert f"usage: uktrace {command} " in text and re.search("Examples:\n  .*uktrace ", text)
        assert max(map(len, text.splitlines())) <= 80
        assert uktrace("--help", command).output == text
        for flag in "--flat", "--chrome", "--force", "--task":
            # Each line has a further fault, so that nothing is run.
            refusal = uktrace(command, flag, "--threshold=1 --lifecycle-only").notices
            assert (f"{flag} does not apply to" in refusal) != (flag in options_of(command))
