"""What is recorded besides calls and their values: -W, read=, --signal and -e."""

import re
import shutil
from pathlib import Path

import pytest

from harness.commands import uktrace
from harness.targets import varies
from harness.tracing import Recording


def remarks(traced):
    return re.findall(r"/\* ((?:watch|read|diff):.*) \*/", traced.show("replay"))


def numbers(remark):
    return [int(number) for number in re.findall(r"=([-+]?\d+)", remark)]


@varies("flags")
@pytest.mark.parametrize("flags", ["", "-no-pie", "-O0"])
def test_watched_variable_is_noted_when_it_has_changed(trace, flags):
    assert remarks(trace("observed.c:change_level", "-W var:level", flags=flags)) == [
        "watch:var (level=-1)", "watch:var (level=5)", "watch:var (level=-7)"]


def test_watched_cpu_follows_the_task(trace):
    traced = trace("observed.c:move_around", "-W cpu -P during --no-libcall")
    assert remarks(traced) == [f"watch:cpu (cpu={cpu})" for cpu in traced.stdout.split()]


def test_read_action_gives_faults_and_memory(trace):
    traced = trace("observed.c:use_memory", "-T touch_pages@read=proc/statm,read=page-fault")
    found = {remark.split()[0]: numbers(remark) for remark in remarks(traced)}
    assert list(found) == [
        "read:proc/statm", "read:page-fault", "diff:proc/statm", "diff:page-fault"]
    size, resident, _ = found["diff:proc/statm"]
    assert size == 4000
    assert 3000 < resident < 5000
    assert 1000 <= found["diff:page-fault"][1] < 1100


def test_counters_without_a_pmu_are_not_passed_over_in_silence(trace, build):
    result = uktrace(f"record --engine={trace.engine} -T main@read=pmu-cycle",
                     build("observed.c:use_memory"))
    assert "PMU" in result.notices


def record_signalled(trace, build, options):
    result = uktrace(f"record --engine={trace.engine} --no-libcall", options,
                     build("observed.c:signal_twice"))
    assert (result.status, result.stdout) == (0, "done\n")
    return set(Recording().counts) - {"main"}


def test_signals_switch_tracing_on_and_off(trace, build):
    options = "--trace=off --signal SIGUSR1@trace_on --signal USR2@trace_off"
    assert record_signalled(trace, build, options) == {"during"}


def test_signal_finishes_the_recording_and_the_program_goes_on(trace, build):
    options = "--signal SIGUSR1@trace_on --signal 12@finish"
    assert record_signalled(trace, build, options) == {"before", "during"}


def test_finish_action_leaves_the_program_to_run(trace):
    traced = trace("hot_loops.c:beside_a_thread", "-T calls_directly@finish", repeatable=False)
    assert "usleep" not in traced.counts
    assert int(traced.stdout) > 0


def test_estimated_returns_give_the_same_graph_and_say_what_they_are(trace):
    traced = trace("nested.c", "-e")
    assert traced.graph == trace("nested.c").graph
    assert "estimates" in uktrace("report -d", traced.path).notices


def test_trigger_may_name_values(trace):
    traced = trace("observed.c:change_level", "-T set_level@arg1/i32,recover")
    assert "set_level(-7);" in traced.replay


@pytest.mark.parametrize("options, complaint", [
    ("record -W var:missing", "no global variable"),
    ("record -W heap", "cpu or var:NAME"),
    ("record --signal SIGKILL@finish", "SIGNAL@ACTION"),
    ("record --signal SIGUSR1@depth=1", "SIGNAL@ACTION"),
    ("record -e -R main", "-e sees no returns"),
])
def test_bad_observation(build, options, complaint):
    result = uktrace(options, build("observed.c:change_level"))
    assert result.status == 1
    assert complaint in result.notices


@pytest.mark.parametrize("action", ["read=page-fault", "arg1"])
def test_recording_action_is_refused_when_reading(trace, action):
    result = uktrace(f"replay -T main@{action} -d", trace("nested.c").path)
    assert result.status == 1
    assert "give it to record" in result.notices or "give them to record" in result.notices


def test_addresses_can_be_kept_the_same(trace):
    runs = [trace("nested.c", "--no-randomize-addr").show("replay --no-event -f addr")
            for _ in range(2)]
    assert runs[0] == runs[1]


def test_times_of_the_run_are_printed(trace):
    lines = trace("nested.c", "--time", repeatable=False).stdout.splitlines()[-3:]
    assert [re.sub(r" +\d+\.\d{9} ", " ", line) for line in lines] == [
        "elapsed time: sec", " system time: sec", "   user time: sec"]


def test_each_program_that_is_run_has_its_own_graph(trace, build):
    traced = trace(Path("/usr/bin/env"), args=[build("nested.c")])
    assert re.findall(r"Graph for '(.*)'", traced.show("graph")) == ["nested", "env"]


@pytest.mark.parametrize("options", ["-H set_level", "-L elsewhere.c -F main"])
def test_function_that_is_only_hidden_gets_no_probe(trace, build, options):
    command = f"record --engine={trace.engine} --dry-run"
    program = build("observed.c:change_level", "-g")
    assert "set_level" in uktrace(command, program).output
    assert "set_level" not in uktrace(command, options, program).output


def test_exec_is_no_renaming_but_gives_the_task_its_name(trace, build):
    traced = trace(Path("/usr/bin/env"), args=[build("nested.c")])
    assert "task-name" not in traced.show("replay")
    assert traced.show("replay -F main -f task").splitlines()[1].split()[0] == "nested"


def test_estimated_main_is_not_inside_the_calls_before_it(trace):
    assert trace("nested.c", "-e -D 1", flags="-pg").counts["main"] == 1


def test_hidden_calls_take_no_readings(trace):
    assert remarks(trace("observed.c:use_memory", "-T touch_pages@read=page-fault -D 1")) == []
    assert len(remarks(trace("observed.c:use_memory", "-W cpu -F touch_pages"))) >= 1


@pytest.mark.parametrize("module, is_recorded", [("nested", True), ("libabsent", False)])
@pytest.mark.parametrize("action", ["", ",depth=1"])
def test_values_in_a_trigger_keep_to_its_module(build, module, is_recorded, action):
    shutil.copy(build("nested.c"), "nested")
    uktrace("record -N leaf -T", f"c@{module},retval/i8{action}", "./nested").output
    assert (" = " in uktrace("replay -F c --no-event").output) == is_recorded
