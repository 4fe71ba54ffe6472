"""The hints that follow a view, and that the commands in them work when pasted."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness.attaching import wait_for_probes
from harness.commands import BUILD, UKTRACE, finish, read_until, run, started, uktrace, wait_until
from harness.exports import report
from harness.programs import PROGRAMS, compile_to
from harness.users import install

NOTE = """
    .section .note.package, "a", @note
    .long 4, 2f - 1f, 0xcafe1a7e
    .asciz "FDO"
1:  .asciz "{\\"type\\":\\"rpm\\",\\"name\\":\\"shop\\",\\"version\\":\\"1-1\\"}"
2:  .balign 4
    .section .note.GNU-stack, "", @progbits
"""


def hint(about, *command):
    """The one line of a command's notices that has this text."""
    result = uktrace(*command)
    lines = [line for line in result.notices.splitlines() if about in line]
    assert len(lines) == 1 and about not in result.output, result.stderr
    return lines[0]


def pasted(line, which=0):
    command = re.findall("`([^`]*)`", line)[which]
    return ["env", f"PATH={BUILD}:{os.environ['PATH']}", "sh", "-c", f"exec {command}"]


def paste(line, which=0):
    return run(pasted(line, which))


def let_run(target):
    """For 200 ms of its own processor time."""
    def used():
        return int(Path(f"/proc/{target.pid}/stat").read_text().rsplit(")", 1)[1].split()[11])

    start = used()
    wait_until(lambda: used() >= start + os.sysconf("SC_CLK_TCK") // 5)


def sample_a_while(target, options=""):
    read_until(target.stdout.fileno(), b"\n")
    with started(UKTRACE, f"record --engine=none --sample -p {target.pid}", options) as recorder:
        read_until(recorder.stderr.fileno(), b")\n")
        let_run(target)
        recorder.send_signal(signal.SIGINT)
        assert finish(recorder).status == 0


@pytest.fixture(autouse=True)
def not_under_sudo(monkeypatch):
    monkeypatch.delenv("SUDO_UID", raising=False)


@pytest.fixture
def bound(build):
    """Neither of its libraries has versions, so its file does not say which has `middle`."""
    return compile_to(Path("it's bound").resolve(), PROGRAMS / "library_bound.c",
                      "-Wl,--no-as-needed", build.library("library.c"), build.library("shares.c"))


@pytest.mark.parametrize("view", ["report", "explain"])
def test_command_for_the_library_with_most_of_the_time_traces_inside_it(record, bound, view):
    uktrace(record, bound, "long").output
    line = hint("of the time is in libshares.so", view)
    assert "libshares" not in uktrace("graph").notices
    assert "twenty" not in report("uktrace.data")
    assert paste(line).status == 0
    assert "twenty" in report("uktrace.data")
    assert "libshares" not in uktrace(view).notices


def test_samples_that_are_there_look_inside_the_library(bound):
    uktrace("record --sample -d", ["a b.data"], bound, "long").output
    shown = paste(hint("of the sampled time is in libshares.so", "report -d", ["a b.data"])).output
    assert re.search(r"\(\d{2,}\) twenty\n", shown) and "main" not in shown


def test_command_for_an_attached_process_attaches_again(bound):
    with started(bound) as target:
        sample_a_while(target, "--duration 30.5")
        line = hint("is in libshares.so", "report --samples --format=json")
        assert f"-P .@libshares.so -p {target.pid} --duration=30500ms`" in line
        with started(pasted(line)) as recorder:
            wait_for_probes(recorder)
            let_run(target)
            recorder.send_signal(signal.SIGINT)
            assert finish(recorder).status == 0
    assert report("uktrace.data")["burn"][2] > 0


def test_command_that_cannot_be_repeated_is_left_to_the_user(bound):
    uktrace("record", bound, ["long", "two\nlines"]).output
    assert "; `-P .@libshares.so` traces" in hint("is in libshares.so", "report")


def test_little_time_in_a_library_gets_no_hint(record, bound):
    uktrace(record, bound, "short").output
    assert "libshares" not in uktrace("report").notices


@pytest.mark.parametrize("view", ["report", "graph", "replay", "html"])
def test_view_of_no_calls_points_to_the_samples(build, view):
    uktrace("record --engine=none --sample -d own.data", build("shares.c:deep")).output
    result = uktrace(view, "-d own.data")
    assert re.fullmatch("uktrace: the trace has samples, but no calls; .*", result.notices)
    shown = paste(result.notices).output
    assert "burn" in (Path("samples.html").read_text() if view == "html" else shown)
    assert paste(result.notices, 1).status == 0
    assert ("but no calls" in result.output) == (view == "html")


def test_few_calls_point_to_the_samples_only_if_they_miss_most_of_them(build):
    uktrace("record --sample --no-libcall -P ten", build("shares.c:split")).output
    assert "--samples" in hint("lie outside the traced calls", "replay")
    uktrace("record --sample --no-libcall", build("shares.c:deep")).output
    assert uktrace("replay").notices == "" and "--samples" not in uktrace("replay -t 100s").notices


@pytest.mark.parametrize("view", ["report", "graph", "replay", "report --samples --format=csv",
                                  "graph --samples", "dump --format=svg"])
def test_stripped_program_is_told_of_once(build, view):
    program = build("shares.c:deep", "-s -Wl,--export-dynamic-symbol=descend")
    uktrace("record --sample --no-libcall", program).output
    line = hint("shares has functions without names", view)
    assert "/usr/lib/debug or set DEBUGINFOD_URLS, and record again" in line
    assert view != "report" or re.search(r"such as shares\+0x\w+ under descend;", line)


def test_names_that_are_not_shown_get_no_hint(build):
    program = build("shares.c:deep", "-s -Wl,--export-dynamic-symbol=descend")
    uktrace("record --no-libcall", program).output
    for view in "report", "graph", "replay":
        result = uktrace(view, "-F descend -D 1")
        assert "descend" in result.output and "without names" not in result.notices


def test_package_of_a_system_program_is_named():
    program = Path(shutil.which("xz")).resolve()
    uktrace("record --no-libcall", program, "--version").output
    if not any("+0x" in name for name in report("uktrace.data")):
        pytest.skip("xz's debug file is installed")
    assert re.search(r"install xz-utils-dbgsym or set DEBUGINFOD_URLS=https://debuginfod\.",
                     hint("xz has functions without names", "report"))


def test_package_note_names_the_package():
    Path("note.s").write_text(NOTE)
    program = compile_to(Path("noted").resolve(), PROGRAMS / "nested.c", "-s note.s")
    uktrace("record", program).output
    assert "install shop-debuginfo or" in hint("without names", "report")


@pytest.mark.parametrize("files, advice", [
    ({"var/lib/dpkg/info/shop1.2:amd64.list": "/bin\n/bin/shop\n", "etc/os-release": "ID=ubuntu\n"},
     "unpack shop1.2-dbgsym (the container's) on the host or set "
     "DEBUGINFOD_URLS=https://debuginfod.ubuntu.com,"),
    ({"var/lib/rpm/rpmdb.sqlite": ""}, "the debuginfo package of `rpm -qf /usr/bin/shop`"),
    ({"var/lib/dpkg/info/other.list": "/usr/bin/shopping\n"}, "put its debug file in"),
])
def test_container_has_packages_of_its_own(files, advice):
    compile_to(Path("root/usr/bin/shop").resolve(), PROGRAMS / "library_bound.c",
               PROGRAMS / "shares.c", "-static -s")
    for name, text in files.items():
        Path("root", name).parent.mkdir(parents=True, exist_ok=True)
        Path("root", name).write_text(text)
    Path("root/var/lib/dpkg/info").mkdir(parents=True, exist_ok=True)
    os.mkfifo("root/var/lib/dpkg/info/fifo.list")
    Path("outside.list").write_text("/usr/bin/shop\n")
    Path("root/var/lib/dpkg/info/outside.list").symlink_to(Path("outside.list").resolve())
    with started("chroot root /usr/bin/shop") as target:
        sample_a_while(target)
    assert advice in hint("shop has functions without names", "report --samples")


def test_usdt_probes_are_mentioned_until_they_are_recorded(record, build):
    program = install(build("usdt.c:arguments"), "own")
    uktrace(record, program).output
    line = hint("USDT probes, which -E test:NAME records", "report --format=json")
    listed = set(re.findall(r" test:(\w+)", paste(line).output))
    assert f"usdt has {len(listed)} USDT probes" in line
    assert "USDT" in uktrace("explain").notices and "USDT" not in uktrace("replay").notices
    uktrace(record, "-E test:bare", program).output
    result = uktrace("report --format=json")
    assert json.loads(result.output) and "USDT" not in result.notices


def test_probes_of_a_static_runtime_are_not_mentioned(build):
    uktrace("record -P main", build("objects.cc", "-static")).output
    assert "USDT" not in uktrace("report").notices


@pytest.mark.parametrize("options", ["", "--report", "--report --sample"])
def test_live_gives_a_hint_once(build, options):
    hint("has functions without names", "--no-libcall", options, build("shares.c:deep", "-s"))
