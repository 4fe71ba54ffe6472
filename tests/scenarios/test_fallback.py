"""Where root cannot have the bpf engine, --engine=auto says why in one line, and does without."""

import errno
from pathlib import Path

import pytest

from harness.commands import run, uktrace, with_mounts, words
from harness.tracing import Recording
from harness.users import install_set_uid

ANY, MAP_CREATE, LINK_CREATE = -1, 0, 28
KILL = 0
FEW_FILES = "prlimit --nofile=500:"

# What each obstacle is made with, and a part of what uktrace says about it. A tuple is for
# refusing.c. An old kernel lacks a kind of map, and an unsuitable one the link of a uprobe.
OBSTACLES = {
    "no BTF": (with_mounts("mount -t tmpfs none /sys/kernel/btf"), "CONFIG_DEBUG_INFO_BTF"),
    "broken BTF": (with_mounts("mount --bind /dev/null /sys/kernel/btf/vmlinux"), "refuses"),
    "user namespace": ("unshare --map-root-user", "user namespace"),
    "bpf denied": (("bpf", ANY, errno.EPERM), "seccomp"),
    "bpf missing": (("bpf", ANY, errno.ENOSYS), "CONFIG_BPF_SYSCALL"),
    "bpf kills": (("bpf", ANY, KILL), "seccomp"),
    "old kernel": (("bpf", MAP_CREATE, errno.EINVAL), "Linux 6.1"),
    "no uprobes": (("bpf", LINK_CREATE, errno.EINVAL), "cannot attach a uprobe"),
}


@pytest.fixture(params=OBSTACLES)
def obstacle(request, build):
    under, reason = OBSTACLES[request.param]
    if isinstance(under, tuple):
        under = [build("refusing.c"), *under]
    return words(FEW_FILES, under), reason


@pytest.mark.parametrize("flags, options", [("", ""), ("-static", "-P main -P leaf")])
def test_program_runs_once_on_the_mcount_engine(build, obstacle, flags, options):
    under, reason = obstacle
    program = build("one_run.c", flags)
    result = uktrace("record --no-libcall", options, program, under=under)
    assert (result.status, result.stdout) == (3, run(under, program).stdout)
    [line] = result.stderr.splitlines()
    assert line.startswith("uktrace: using the mcount engine: ") and reason in line
    assert Recording().facts["engine"] == "mcount"
    assert Recording().graph.calls == [("main", 0), ("leaf", 1)]
    assert not Path("uktrace.data.old").exists()


def test_live_replays_once(build, obstacle):
    result = uktrace("--no-event", build("one_run.c"), under=obstacle[0])
    assert result.stdout.count("leaf();") == 1


@pytest.mark.parametrize("option", ["--engine=bpf", "--probes=classic", ""])
def test_what_needs_bpf_is_refused_with_the_reason(build, obstacle, option):
    under, reason = obstacle
    program = build("one_run.c") if option else install_set_uid(build("one_run.c"), ".")
    result = uktrace("record -P main", option, program, under=under)
    assert (result.status, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    assert reason in line


def test_set_uid_program_is_still_sampled(build, obstacle):
    program = install_set_uid(build("one_run.c"), ".")
    result = uktrace("record --sample -P main", program, under=obstacle[0])
    assert result.status == 3 and result.stdout.count("files") == 1
    assert "only sampled" in result.notices


def test_lifecycle_is_followed_by_the_runtime(build, obstacle):
    result = uktrace("record --lifecycle-only", build("one_run.c"), under=obstacle[0])
    assert result.status == 3 and result.stdout.count("files") == 1
    assert obstacle[1] in result.notices
    assert Recording().facts["engine"] == "mcount"


def test_doctor_gives_the_same_reason(obstacle):
    under, reason = obstacle
    assert reason in " ".join(uktrace("doctor", under=under).output.split())


@pytest.mark.parametrize("code", [errno.EPERM, KILL])
def test_filter_that_also_forbids_perf_events(build, code):
    under = [build("refusing.c"), "bpf", ANY, code, build("refusing.c"), "perf", ANY, code]
    result = uktrace("record --no-libcall", build("one_run.c"), under=under)
    assert result.status == 3 and len(result.stderr.splitlines()) == 1
    assert Recording().graph.calls == [("main", 0), ("leaf", 1)]
