"""What doctor says is compared with what then happens."""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness.commands import run, started, uktrace, with_mounts
from harness.targets import unsanitized
from harness.users import AS_USER

CAPABILITIES = "--inh-caps=+bpf,+perfmon --ambient-caps=+bpf,+perfmon"
USERS = {"root": "", "ordinary": AS_USER, "capable": f"{AS_USER} {CAPABILITIES}"}

# For a part of a line of doctor's: options that need it, and what they then print.
USES = {
    "mcount engine": ("--engine=mcount", r"main\(\)"),
    "bpf engine": ("--engine=bpf", r"main\(\)"),
    "linux:schedule": ("--engine=mcount", "linux:schedule"),
    "who woke it": ("--engine=mcount --sched", "woken by"),
    "-K 1": ("--engine=mcount -K 1", "sys_clock_nanosleep"),
    "tracepoints": ("--engine=mcount -E sched:sched_switch@kernel", "prev_comm"),
    "user time": ("--engine=none --sample", "# samples"),
    "system time": ("--engine=none --sample", "user and system time"),
    "Python scripts": ("--engine=mcount -S hello.py", "hello"),
    "Lua scripts": ("--engine=mcount -S hello.lua", "hello"),
}


def verdicts(text):
    """For each line, None if it works, and otherwise the advice."""
    rows = re.findall(r"^(yes|no) +(.*)\n((?: .*\n)*)", text, re.MULTILINE)
    assert all((answer == "no") == bool(advice) for answer, _, advice in rows)
    return {name: " ".join(advice.split()) or None for _, name, advice in rows}


def verdict(text, part):
    [advice] = [advice for name, advice in verdicts(text).items() if part in name]
    return advice


@pytest.mark.parametrize("user", USERS)
def test_each_answer_is_true(home, build, user):
    shutil.copy(build("sleeps.c"), "sleeps")
    for name in "hello.py", "hello.lua":
        Path(name).write_text("print('hello')\n")
    report = run(USERS[user], "bin/uktrace doctor").output
    for part, (options, sign) in USES.items():
        shown = run(USERS[user], "bin/uktrace", options, "./sleeps").stdout
        assert bool(re.search(sign, shown)) == (verdict(report, part) is None), (part, report)
    for part, owner in ("your own", USERS[user]), ("other users", "setpriv --reuid=65533"):
        with started(owner, "sh -c 'echo; read line'") as process:
            process.stdout.readline()
            result = run(USERS[user], f"bin/uktrace record --duration 0.1s -p {process.pid}")
        assert (result.status == 0) == (verdict(report, part) is None), (part, result.stderr)
    assert (verdict(report, "bpf engine") is None) == (user != "ordinary")


def test_an_ordinary_user_is_told_how_to_get_the_rest(home):
    advice = verdict(run(AS_USER, "bin/uktrace doctor").output, "bpf engine")
    assert "CAP_BPF" in advice and "sudo" in advice


def test_a_kernel_without_btf():
    hidden = with_mounts("mount -t tmpfs none /sys/kernel/btf")
    assert "CONFIG_DEBUG_INFO_BTF" in verdict(uktrace("doctor", under=hidden).output, "bpf engine")


def test_it_fails_if_no_engine_works(home):
    os.remove("lib/uktrace/libuktrace.so")
    result = run(AS_USER, "bin/uktrace doctor")
    assert result.status == 1 and "libuktrace.so" in verdict(result.stdout, "mcount engine")


@unsanitized
def test_it_writes_to_no_file():
    trace = "strace -f -qq -y -e trace=write,writev,mkdir,mkdirat,mount,move_mount -o calls"
    uktrace("doctor", under=trace, env={"ASAN_OPTIONS": "detect_leaks=0"}).output
    calls = re.findall(r"^\d+ +(\w+\(.*)", Path("calls").read_text(), re.MULTILINE)
    harmless = re.compile(r"write\(\d+<(pipe:|/memfd:kernel types>)")
    assert calls and [call for call in calls if not harmless.match(call)] == []
