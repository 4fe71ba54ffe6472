"""What another user has planted or can change is not followed, trusted or waited for."""

import os
import random
import shutil
import struct
import threading
from pathlib import Path

import pytest

from harness.commands import UKTRACE, run, uktrace
from harness.programs import PROGRAMS, compile_to
from harness.puppet import puppet
from harness.tracing import Recording

STRANGER = 12345
MUTATIONS = int(os.environ.get("UKTRACE_MUTATIONS", 60))  # raise it for a build with sanitizers


def plant(name, target):
    Path(name).symlink_to(target)
    os.lchown(name, STRANGER, STRANGER)


@pytest.mark.parametrize("command, environment", [
    ("record -d link/data true", {}), ("record -d own/data true", {}),
    ("record --ring 1M -d link/data true", {}), ("live true", {"TMPDIR": "link"}),
    ("recv --port 0 -d link", {}), ("recv --port 0 -d link/new", {}),
    ("html -o link/page", {}), ("html -o file", {}), ("record -d null true", {}),
])
def test_strangers_link_is_not_followed(command, environment):
    uktrace("record true")
    Path("private").mkdir()
    plant("link", "private")
    plant("file", "private/file")
    plant("null", "/dev/null")
    Path("own").symlink_to("link")
    result = uktrace(command, env=environment)
    assert "symbolic link" in result.notices and result.status == 1
    assert not os.listdir("private")


def test_own_link_and_that_of_the_sudo_user_are_followed():
    Path("folder").mkdir()
    Path("own").symlink_to("folder")
    plant("link", "folder")
    assert uktrace("record -d own/a true").status == 0
    assert uktrace("record -d link/b true",
                   env=dict.fromkeys(["SUDO_UID", "SUDO_GID"], str(STRANGER))).status == 0
    assert uktrace("record -d /proc/self/cwd/folder/c true").status == 0
    assert sorted(os.listdir("folder")) == ["a", "b", "c"]


def test_link_in_place_of_the_old_recording_is_refused():
    uktrace("record true")
    plant("uktrace.data.old", "victim")
    assert "symbolic link" in uktrace("record true").notices
    assert not Path("victim").exists()


def test_folder_that_is_swapped_during_the_run_gets_nothing(build):
    for name in "out", "private":
        Path(name).mkdir()
    with puppet(UKTRACE, "record --ring 1M -d out/data", build("puppet.c")) as program:
        Path("out").rename("moved")
        Path("out").symlink_to("private")
        assert program.finish().status == 0
    assert (os.listdir("moved"), os.listdir("private")) == (["data"], [])


@pytest.fixture
def system_cache():
    """A command under which /var/cache is the folder `system`."""
    Path("system").mkdir()
    return ["unshare", "--mount", "sh", "-ec", 'mount --bind system /var/cache; exec "$@"', "-"]


@pytest.mark.parametrize("owner, mode, is_used", [
    (0, 0o755, True), (STRANGER, 0o700, False), (0, 0o777, False), (0, 0o775, False),
])
def test_root_uses_only_a_cache_that_is_its_own(build, tmp_path, system_cache, owner, mode,
                                                is_used):
    program = Path(shutil.copy(build("nested.c"), "large"))
    os.truncate(program, 2 << 20)
    Path("home/cache").mkdir(parents=True)
    os.chown("home", owner, owner)
    os.chmod("home", mode)
    assert uktrace("record --dry-run", program, under=system_cache,
                   env={"XDG_CACHE_HOME": f"{tmp_path}/home/cache"}).status == 0
    assert [len(list(Path(folder).glob("uktrace/*"))) for folder in ("home/cache", "system")] == \
        [is_used, not is_used]


def test_root_keeps_downloads_out_of_a_users_cache(build, tmp_path, system_cache):
    Path("home/buildid").mkdir(parents=True)
    os.chown("home", STRANGER, STRANGER)
    run("strip -o bare", Path("/usr/bin/env"))
    environment = {"XDG_CACHE_HOME": f"{tmp_path}/home", "DEBUGINFOD_URLS": f"file://{tmp_path}"}
    result = uktrace("record ./bare", under=system_cache, env=environment)
    assert "DEBUGINFOD_URLS" in result.output and "DEBUGINFOD_CACHE_PATH" not in result.output
    assert os.listdir("home") == ["buildid"]
    assert Path("system/uktrace/debuginfod").is_dir()


@pytest.fixture
def linked(build):
    """A stripped program, and beside it the debug file that it names."""
    original = build("nested.c", "-g")
    for command in f"objcopy --only-keep-debug {original} nested.debug", \
            f"strip -o nested {original}", "objcopy --add-gnu-debuglink=nested.debug nested":
        assert run(command).status == 0
    return Path("nested.debug")


def test_strangers_debug_file_is_ignored_unless_the_program_is_theirs(linked):
    os.chown(linked, STRANGER, STRANGER)
    assert "leaf" not in uktrace("record --dry-run ./nested").output
    os.chown("nested", STRANGER, STRANGER)
    assert "leaf" in uktrace("record --dry-run ./nested").output


def test_debug_file_that_is_a_fifo_is_not_opened(linked):
    linked.unlink()
    os.mkfifo(linked)
    assert uktrace("record -a --srcline ./nested").status == 0


def test_split_dwarf_that_is_a_fifo_is_not_opened():
    program = compile_to(Path("split"), PROGRAMS / "nested.c", "-g -gsplit-dwarf").resolve()
    [split] = Path().glob("*.dwo")
    split.unlink()
    os.mkfifo(split)
    assert uktrace("record -a --srcline", program).status == 0


def test_supplementary_debug_file_is_used_unless_it_is_a_fifo(build):
    for name in "one", "two":
        shutil.copy(build("nested.c", "-g"), name)
    assert run("dwz -m shared -M shared one two").status == 0
    uktrace("record --srcline ./one")
    assert "nested.c:" in uktrace("replay --srcline").output
    os.unlink("shared")
    os.mkfifo("shared")
    assert uktrace("record -a --srcline ./one").status == 0


def mutate(data, chance):
    """Changes a few bytes, most of them in the headers and the small sections that tools read."""
    data = bytearray(data)
    table, = struct.unpack_from("<Q", data, 0x28)
    sections = [struct.unpack_from("<QQ", data, at + 24) for at in range(table, len(data), 64)]
    places = [(0, 0x400), (table, len(data) - table),
              *((start, size) for start, size in sections if size and start + size <= len(data))]
    for _ in range(chance.choice([1, 2, 8, 30])):
        start, size = chance.choice(places)
        at = start + chance.randrange(size)
        patch = chance.choice([chance.randbytes(1), b"\0", b"\xff\xff\xff\x7f", 8 * b"\xff"])
        data[at:at + len(patch)] = patch
    return data if chance.randrange(20) else data[:chance.randrange(len(data))]


def test_mutated_program_neither_crashes_nor_hangs_the_planner(build, record):
    original = build("unwinding.cc:throw_in_callback", "-g").read_bytes()
    for seed in range(MUTATIONS):
        Path("mutant").write_bytes(mutate(original, random.Random(seed)))
        Path("mutant").chmod(0o700)
        result = uktrace(record, "--dry-run -a ./mutant")
        assert result.status == 0 or (result.status == 1 and result.notices), (seed, result.stderr)


def test_file_that_is_cut_and_rewritten_while_it_is_read_does_no_harm(build, record):
    def rewrite():
        while not done.wait(chance.random() / 500):
            os.truncate(file, chance.randrange(len(original)))
            done.wait(chance.random() / 2000)
            os.pwrite(file, chance.choice(versions), 0)

    chance, done = random.Random(1), threading.Event()
    original = build("unwinding.cc:throw_in_callback", "-g -static-libstdc++").read_bytes()
    versions = [original, mutate(original, chance), original[:4096] + original[4099:]]
    file = os.open("changing", os.O_CREAT | os.O_WRONLY, 0o700)
    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        for _ in range(MUTATIONS // 2):
            result = uktrace(record, "--dry-run -a ./changing")
            assert result.status == 0 or (result.status == 1 and result.notices), result.stderr
    finally:
        done.set()
        writer.join()
        os.close(file)


def test_recording_names_no_device_or_fifo_that_gets_opened(build):
    shutil.copy(build("nested.c", "-g"), "program")
    uktrace("record ./program")
    os.unlink("program")
    os.mkfifo("program")
    assert Recording(options="--srcline").graph.calls
