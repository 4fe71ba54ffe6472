"""make static gives one file, which loads none of the host's libraries."""

import re
import shutil
import tempfile
from pathlib import Path

import pytest

from harness.commands import read_until, run, started, with_mounts
from harness.sources import TOP, assert_traces, compile_words, features
from harness.users import AS_USER, USER, install


@pytest.fixture(scope="module")
def built(clone):
    clone.make("static")
    return clone.build / "static/uktrace"


@pytest.fixture
def static(built):
    return install(built, "alone")


def test_it_is_a_position_independent_file_without_a_loader(static):
    headers = run("readelf -Wdl", static).output
    assert re.search("Flags:.* PIE", headers) and not re.search("INTERP|NEEDED", headers)
    assert features(static) == {"static"}


@pytest.mark.parametrize("flags", ["-O2", "-O2 -pg"])
def test_it_traces_with_bpf(static, flags):
    assert assert_traces([static], "auto", compile_words(flags)) == "bpf"


def test_text_commands_need_no_other_file(static):
    assert run(static, "record -a -d alone/uktrace.data", compile_words("-O2 -g")).status == 0
    for command in "replay", "report", "graph", "dump", "info --symbols":
        assert "count_words" in run("chroot alone /uktrace", command).output
    assert 'new_word("' in run("chroot alone /uktrace replay").output


def test_it_lists_the_probes_in_libraries(static):
    assert re.search(r"libstdcxx:throw@libstdc\+\+", run(static, "--list-event gdb").output)


@pytest.mark.parametrize("command, message", [
    ("--engine=mcount ./words", "this static build has only the bpf engine"),
    ("./empty.py", "this static build has only the bpf engine"),
    ("-S empty.py ./words", "this build runs no Python scripts"),
    (f"tui -d {TOP}/tests/recordings/version-1.data", "ncurses"),
])
def test_it_says_what_it_lacks(static, command, message):
    compile_words()
    Path("empty.py").touch()
    result = run(static, command)
    assert result.status != 0 and message in result.notices


def test_it_asks_an_ordinary_user_for_privilege(built):
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, USER)
        result = run(AS_USER, install(built, folder), install(compile_words(), folder), cwd=folder)
    assert result.status != 0 and "bpf engine, which needs root" in result.notices


def test_runtime_beside_it_gives_it_the_mcount_engine(static, clone):
    clone.make("build/libuktrace.so")
    install(clone.build / "libuktrace.so", static.parent)
    assert assert_traces([static], "mcount", compile_words()) == "mcount"


def test_names_are_looked_up_without_the_libraries_of_the_host(static):
    """The network is the test's own, and has only the loopback device."""
    Path("nsswitch.conf").write_text("hosts: compat hesiod files dns\n")
    Path("hosts").write_text("127.0.0.1 collector\n")
    Path("resolv.conf").write_text("nameserver 127.0.0.1\n")
    mounts = with_mounts("; ".join(f"mount --bind {name} /etc/{name}"
                                   for name in ("nsswitch.conf", "hosts", "resolv.conf")))
    traced = compile_words()
    with started("unshare --net", mounts, ["sh", "-c", 'ip link set lo up; exec "$@"', "-"],
                 static, "recv --listen=collector -d received") as receiver:
        assert "listening on 127.0.0.1" in read_until(receiver.stderr.fileno(), b"\n")
        inside = [f"nsenter --target={receiver.pid} --net --mount --wd", static]
        assert run(*inside, "record --host=collector", traced).status == 0
        unknown = run(*inside, "record --host=unknown.invalid", traced)
        assert unknown.status != 0 and "cannot find the host" in unknown.notices
        assert ".so" not in Path(f"/proc/{receiver.pid}/maps").read_text()
    [recording] = (path for path in Path("received").rglob("*") if path.is_file())
    assert "count_words" in run(static, "replay -d", recording).output
