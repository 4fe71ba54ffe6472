"""--sample, and the views of what it records."""

import csv
import json
import os
import re
import signal
import time
from collections import Counter

import pytest

from harness.attaching import attached
from harness.commands import UKTRACE, finish, read_until, run, started, uktrace, wait_until
from harness.puppet import puppet
from harness.tracing import Recording
from harness.users import AS_USER, as_user, install


def profile(options=""):
    return json.loads(uktrace("report --samples --format=json", options).output)


def rows(options=""):
    return {row["symbol"]: row for row in profile(options)["rows"]}


def stacks():
    lines = uktrace("dump --flame-graph --samples").output.splitlines()
    return Counter({stack: int(count) for stack, count in (x.rsplit(" ", 1) for x in lines)})


def sample(*command):
    result = uktrace("record --engine=none", *command)
    assert (result.status, result.stderr) == (0, "")


def assert_split():
    """Of user time, since a busy machine charges its interrupts to whoever is running."""
    found = rows()
    user = sum(row["count"] for name, row in found.items() if name != "[kernel]")
    for name, percent in ("seventy", 70), ("twenty", 20), ("ten", 10):
        assert 100 * found[name]["count"] / user == pytest.approx(percent, abs=3)


def test_profile_of_a_split_in_every_view(build):
    program = build("shares.c:split", "-fomit-frame-pointer")
    sample("--sample", program)
    assert_split()
    whole = profile()
    assert whole["period"] == 10**9 // 997
    assert sum(row["count"] for row in whole["rows"]) == whole["samples"]
    assert max(whole["segments"], key=lambda each: each["count"])["module"] == str(program)

    row = rows()["seventy"]
    address = int(re.search(r"(\w+) T seventy", run("nm", program).output)[1], 16)
    assert int(row["address"], 16) == address
    assert row["seconds"] == pytest.approx(row["count"] / 997, abs=0.001)

    text = uktrace("report --samples").output
    assert "# sample period: 1.003 ms (997 Hz)\n# segment: 0x" in text
    assert re.search(rf"0x{address:08x} +{row['percent']:.2f}% +{row['count']} .* seventy", text)
    table = list(csv.reader(uktrace("report --samples --format=csv").output.splitlines()))
    assert table[0] == ["#Address", "Percent", "Count", "Seconds", "Symbol", "Module",
                        "Total percent", "Total count", "Total seconds", "Callers", "Named caller"]
    assert table[1][2:5:2] == [str(row["count"]), "seventy"]

    found = {stack: count for stack, count in stacks().items() if stack.endswith(";twenty")}
    assert list(found.values()) == [rows()["twenty"]["count"]]
    assert re.fullmatch(r"_start;__libc_start_main;[^;]+;main;middle;twenty", *found)

    brief = rows("--threshold 15")
    assert "twenty" in brief and "ten" not in brief
    assert sum(row["count"] for row in brief.values()) == whole["samples"]


def test_samples_beside_tracing(record, build):
    assert uktrace(record, "--sample --no-libcall", build("shares.c:split")).status == 0
    assert_split()
    assert Recording().graph.paths["main/middle/twenty"] == 1
    assert "sample" not in uktrace("replay --event-full").output


def test_code_that_was_moved_into_a_trampoline_counts_as_its_function(record, build):
    assert uktrace(record, "--sample", build("shares.c:in_trampolines")).status == 0
    found = rows()
    assert found["tight"]["count"] > 150 and found["[unknown]"]["percent"] < 2
    assert [stack for stack in stacks() if stack.endswith(";tight")] == \
        [stack for stack in stacks() if re.fullmatch("_start;.*;main;tight", stack)]


def test_ordinary_user_samples_a_static_program(build, home):
    program = install(build("shares.c:split", "-static"), home)
    result = as_user("record --engine=none --sample", program)
    assert (result.status, result.stderr) == (0, "")
    program.unlink()
    assert_split()
    assert profile()["clock"] == "user time only"


@pytest.mark.parametrize("how", ["none", "bpf -P main", "mcount -P main"])
def test_threads_children_programs_and_libraries_are_sampled(build, how):
    result = uktrace("record --sample=500 --no-libcall --engine", how, build("shares.c:family"),
                     build.library("shares.c"))
    assert result.status == 0, result.stderr
    found = rows()
    assert all(found[name]["count"] > 25 for name in ("seventy", "twenty", "ten", "burn")), found
    assert found["burn"]["module"].endswith("libshares.so")


@pytest.mark.parametrize("how", ["none", "bpf -P main"])
def test_running_process_is_sampled(build, how):
    with started(build("shares.c:on_request")) as target:
        assert read_until(target.stdout.fileno(), b"\n") == "ready\n"
        with started(UKTRACE, f"record --sample -p {target.pid} --engine", how) as recorder:
            read_until(recorder.stderr.fileno(), b")\n")
            assert finish(target, "go").status == 0
            assert finish(recorder).status == 0
    assert rows()["burn"]["count"] > 50
    assert stacks().most_common()[0][0].endswith(";await_request;burn")


@pytest.mark.parametrize("engine_option", ["", "--engine=none"])
def test_ordinary_user_samples_their_own_running_process(build, home, engine_option):
    with started(AS_USER, install(build("shares.c:on_request"), home)) as target:
        assert read_until(target.stdout.fileno(), b"\n") == "ready\n"
        with started(AS_USER, f"bin/uktrace record --sample -p {target.pid}",
                     engine_option) as recorder:
            said = read_until(recorder.stderr.fileno(), b")\n")
            assert finish(target, "go").status == finish(recorder).status == 0
    assert ("only sampled" in said) == (not engine_option)
    assert rows()["burn"]["count"] > 50
    refusal = as_user(f"record --sample -p {os.getpid()}", engine_option)
    assert refusal.status == 1 and "CAP_SYS_PTRACE" in refusal.notices


def test_program_that_its_own_descendant_starts_is_sampled_once(build):
    program = install(build("shares.c:through_a_shell"), "own")
    with attached("--sample --exe", program, blemished=True):
        assert run(program).status == 0
    found = rows("-d attached.data")
    assert all(100 < found[name]["count"] < 330 for name in ("seventy", "twenty", "ten")), found


def test_thread_that_is_born_before_its_process_is_noticed_is_sampled(build):
    program = install(build("shares.c:on_request"), "own")
    with attached("--sample -P burn --exe", program, blemished=True) as attachment:
        attachment.process.send_signal(signal.SIGSTOP)
        with started(program) as target:
            assert read_until(target.stdout.fileno(), b"\n") == "ready\n"
            attachment.process.send_signal(signal.SIGCONT)
            wait_until(lambda: uktrace("info -d attached.data").stdout.count("(shares)") == 2)
            assert finish(target, "go").status == 0
    assert 50 < rows("-d attached.data")["burn"]["count"] < 170


def test_processes_that_have_ended_keep_no_descriptors(build):
    def descriptors():
        return len(os.listdir(f"/proc/{attachment.process.pid}/fd"))

    program = install(build("puppet.c"), "own")
    with attached("--sample --exe", program, blemished=True) as attachment:
        before = descriptors()
        for _ in range(60):
            with puppet(program) as target:
                time.sleep(0.01)
                target.finish()
        wait_until(lambda: descriptors() < before + 15 * os.cpu_count())


def test_generated_code_and_the_kernel_have_rows(build):
    sample("--sample", build("shares.c:elsewhere"))
    found = rows()
    assert found["[unknown]"]["percent"] > 30 and found["[kernel]"]["percent"] > 30
    # From glibc 2.41 on, read() leaves the system call to functions of its own.
    assert any(re.search(r";main;_*(libc_)?read;(libc\.so[^;]*;|\w*syscall_cancel;)*\[kernel\]$",
                         stack) for stack in stacks())


def test_stack_that_is_too_deep_says_so(build):
    sample("--sample", build("shares.c:deep"))
    assert re.fullmatch(r"\[cut\](;descend){7,9};burn", stacks().most_common()[0][0])


def test_stack_is_followed_by_debug_frame_too(build):
    sample("--sample=200", build("shares.c:split", "-g -fno-asynchronous-unwind-tables"))
    assert any(re.fullmatch("_start;.*;main;middle;twenty", stack) for stack in stacks())


def test_live_prints_the_profile(build):
    text = uktrace("--engine=none --sample", build("shares.c:deep")).output
    assert text.startswith("# samples: ") and " burn " in text


def test_recording_without_samples_says_so(trace):
    result = uktrace("report --samples -d", trace("nested.c").path)
    assert result.stdout == "" and "has no samples" in result.stderr


@pytest.mark.parametrize("command, complaint", [
    ("record --sample=0 true", "from 1 to 20000"),
    ("record --sample=fast true", "bad rate 'fast'"),
    ("record --engine=none true", "would record nothing"),
    ("record --engine=none --sample -F main true", "traces no calls"),
    ("record --engine=none --sample -E a:b true", "sets no probes"),
    ("record --engine=none --sample --ring 1M --snapshot-on 'a>1s' true", "traces no calls"),
    ("report --threshold 5", "add --samples"),
    ("report --samples --threshold 101", "101"),
    ("report --samples -t 1ms", "do not apply to --samples"),
    ("graph --samples -T main@trace_off", "do not apply to --samples"),
    ("graph --samples --task", "are about calls"),
    ("graph --samples -f total-avg", "unknown field"),
    ("html --samples --net", "are about calls"),
    ("dump --samples --graphviz", "add --flame-graph"),
    ("report --samples --task", "one layout"),
    ("dump --samples", "add --flame-graph"),
])
def test_bad_options_are_refused(command, complaint):
    result = uktrace(command)
    assert result.status == 1 and complaint in result.stderr


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_interrupt_ends_the_sampling_of_a_running_process(build, send):
    with puppet(build("puppet.c")) as program:
        with started(UKTRACE, f"record --engine=none --sample -p {program.pid}") as recorder:
            read_until(recorder.stderr.fileno(), b")\n")
            send(recorder.pid, signal.SIGINT)
            assert finish(recorder).status == 0
        assert program.ask("signals") == "0"


def test_thread_whose_exit_was_lost_ends_before_its_process(build):
    def has_ended():
        return re.search(rf"\b{program.pid}\].*thread-end", uktrace("replay --lifecycle").stdout)

    with puppet("taskset 1", UKTRACE, "record --engine=none --sample",
                build("unreported_exit.c")) as program:
        program.process.send_signal(signal.SIGSTOP)
        assert program.ask("") == "joined"
        program.process.send_signal(signal.SIGCONT)
        wait_until(has_ended)
        assert program.finish().status == 0


def test_graph_has_one_tree_for_the_processes_of_a_program(build):
    sample("--sample", build("shares.c:family"), build.library("shares.c"))
    text = uktrace("graph --samples").output
    assert text.count("Graph for 'shares'") == 1
    assert all(f") {name}\n" in text for name in ("seventy", "twenty", "ten", "burn"))
