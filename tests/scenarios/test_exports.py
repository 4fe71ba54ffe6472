"""The formats for other tools, read back by those tools."""

import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness.commands import run, uktrace
from harness.exports import ODD_ARGUMENT, ODD_NAME, export, report
from harness.perfetto import PerfettoTrace
from harness.pprof import pprof, top

HIDDEN = "(hidden calls)"
WAITS = "linux:schedule", "linux:schedule (pre-empted)"


def assert_profiles_agree(rows, *profiles):
    times, calls = top("wall", *profiles), top("calls", *profiles)
    for name, (total, own, count) in rows.items():
        assert (*times.pop(name, (0, 0)), calls.get(name, (0, 0))[1]) == (total, own, count), name
    assert set(times) <= {HIDDEN}


@pytest.mark.parametrize("options", ["", "-D 2", "-H ask --no-libcall", "-t 1ms", "--net",
                                     "-r 10ms~"])
def test_pprof_has_the_totals_of_report(recordings, options):
    profile = export(recordings.own(), f"dump --format=pprof {options}")
    assert_profiles_agree(report(recordings.own(), options), profile)


def test_pprof_merges_two_runs(recordings):
    runs = recordings.own(), recordings.own("50", engine="mcount")
    profiles = [export(data, "dump --format=pprof", data.name) for data in runs]
    first, second = map(report, runs)
    both = {name: tuple(map(sum, zip(first.get(name, (0,) * 3), second.get(name, (0,) * 3))))
            for name in {*first, *second}}
    run("go tool pprof -proto -output merged", *profiles).output
    assert both["leaf"][2] == 1058
    assert_profiles_agree(both, "merged")


@pytest.mark.parametrize("options", ["", "-D 2", "--no-sched"])
def test_pprof_splits_time_into_on_and_off_the_processor(recordings, options):
    profile = export(recordings.own(), f"dump --format=pprof {options}")
    wall, on, off = (top(measure, profile) for measure in ("wall", "cpu", "off_cpu"))
    waits = [report(recordings.own()).get(name, (0,))[0] for name in WAITS]
    assert sum(own for _, own in off.values()) == sum(waits) and waits[0] > 20e6
    assert on["main"][0] + off["main"][0] == wall["main"][0]
    assert options or off["usleep"][1] > 20e6


def test_pprof_says_if_waiting_cannot_be_told_from_running(recordings):
    uktrace("record --no-sched", recordings.program).output
    assert "cannot tell" in pprof("-comments", export("uktrace.data", "dump --format=pprof"))
    assert "cannot tell" not in pprof("-comments", export(recordings.own(), "dump --format=pprof"))


def test_pprof_names_the_build_and_the_host(recordings):
    profile = export(recordings.own(), "dump --format=pprof")
    build_id = re.search(r"Build ID: (\w+)", run("readelf -n", recordings.program).output)[1]
    host = run("uname -n").output.strip()
    text = pprof("-raw", profile)
    assert re.search(rf"Mappings\n1: \S+ {recordings.program} {build_id}", text)
    assert f"host:[{host}] program:[exported]" in text
    assert re.search(r"compute \S*exported\.c:\d+", text)


def test_a_deep_recursion_keeps_its_totals_in_a_small_profile(recordings):
    data = recordings.own("1", "1500", engine="mcount")
    profile = export(data, "dump --format=pprof")
    assert_profiles_agree(report(data), profile)
    assert "names each function only once" in pprof("-comments", profile)


def test_pprof_reads_an_imported_recording_and_tells_of_its_loss(recordings):
    profile = export(recordings.imported(), "dump --format=pprof")
    assert_profiles_agree(report(recordings.imported()), profile)
    comments = pprof("-comments", profile)
    assert "7 records lost" in comments and "was not observed" in comments


def test_dot_renders_the_call_graph(recordings):
    picture = run("dot -Tsvg", export(recordings.own(), "dump --graphviz")).output
    labels = {text.text for text in ElementTree.fromstring(picture).iterfind(".//{*}text")}
    assert {"main", "recurse", ODD_NAME} <= labels


def perfetto(recording, options=""):
    return PerfettoTrace(export(recording, f"dump --format=perfetto {options}"))


@pytest.mark.parametrize("options", ["", "-F ask", "-t 1ms", "-r 5ms~15ms"])
def test_perfetto_slices_agree_with_report(recordings, engine, options):
    data = recordings.own(engine=engine)
    assert perfetto(data, options).report() == report(data, options)


def test_perfetto_has_real_times_threads_and_values(recordings):
    trace = perfetto(recordings.own())
    (odd,), (server,), (main,) = map(trace.named, [ODD_NAME, "serve", "main"])
    line = uktrace("replay -F main -D 1 --no-merge -f time,tid -d", recordings.own()).output
    tid, seconds, fraction = re.search(r"\[ *(\d+)\] +(\d+)\.(\d+)", line).groups()
    assert main.start == int(seconds + fraction)
    assert trace.tracks[main.track].thread.tid == int(tid) == trace.tracks[server.track].thread.pid
    assert trace.tracks[server.track].thread.thread_name == "exported"
    assert odd.notes == {"arguments": ODD_ARGUMENT, "retval": str(ord("<"))}
    assert trace.named("usleep")[0].categories == ["library"]
    assert perfetto(recordings.own(), "--no-args").named(ODD_NAME)[0].notes == {}


def test_perfetto_flows_lead_from_the_waker_to_the_sleeper(recordings, engine):
    trace = perfetto(recordings.own(engine=engine))
    (server,), (main,) = trace.named("serve"), trace.named("main")
    sources = {flow: item for item in trace.instants for flow in item.flows_out}
    woken = [item for item in trace.named("runnable") if item.flows_in]
    assert sorted(sources) == sorted(item.flows_in[0] for item in woken)
    replies = [sources[item.flows_in[0]] for item in woken
               if trace.tracks[item.track].parent_uuid == main.track]
    assert replies and {item.track for item in replies} == {server.track}
    assert any(call.track == server.track and call.start <= replies[0].start <= call.end
               for call in trace.named("write"))
    assert trace.named("runnable: woken by timer")

    states = [item for item in trace.slices if trace.tracks[item.track].name == "scheduling"]
    assert any(item.name.startswith("asleep: read") for item in states)
    assert sum(item.end - item.start for item in states) == sum(
        trace.report().get(name, (0,))[0] for name in WAITS)


def test_perfetto_has_a_flow_from_a_child_to_the_parent_that_reaps_it(build, record):
    uktrace(record, build("waiting.c:reaping")).output
    trace = perfetto("uktrace.data")
    (child,), (reaping,) = trace.named("compute"), trace.named("reap")
    flows = {flow for item in trace.instants if item.track == child.track
             for flow in item.flows_out}
    assert any(flows & set(item.flows_in) and reaping.start < item.start < reaping.end
               for item in trace.named("runnable"))


def test_perfetto_has_no_flow_from_a_task_that_is_left_out(recordings):
    whole = perfetto(recordings.own())
    tid = whole.tracks[whole.named("main")[0].track].thread.tid
    trace = perfetto(recordings.own(), f"--tid {tid}")
    assert not trace.named("serve") and not any(item.flows_in for item in trace.slices)
    assert any(item.name.startswith("runnable: woken by exported [") for item in trace.slices)


def test_perfetto_marks_loss_in_an_imported_recording(recordings):
    trace = perfetto(recordings.imported())
    assert trace.report() == report(recordings.imported())
    assert "LOST 7 records!!" in [item.name for item in trace.instants]
    assert Counter(item.notes.get("end") for item in trace.slices)["not observed"] >= 1


def test_perfetto_is_under_a_third_of_the_json(recordings):
    sizes = [export(recordings.own(), f"dump --format={name}", name).stat().st_size
             for name in ("perfetto", "chrome")]
    assert 3 * sizes[0] < sizes[1]


def test_every_export_of_a_damaged_recording_says_so(recordings):
    whole = recordings.own("300000", engine="mcount").read_bytes()
    middle = len(whole) // 2
    Path("uktrace.data").write_bytes(whole[:middle] + bytes(64) + whole[middle + 64:])
    damaged = Path("uktrace.data")
    assert "is damaged" in pprof("-comments", export(damaged, "dump --format=pprof"))
    for command in "dump --format=svg", "dump --format=perfetto", "html":
        assert b"is damaged" in export(damaged, command).read_bytes()
