"""Where the names of functions come from, and how they are spelt."""

import http.server
import re
import shutil
import threading
from pathlib import Path

import pytest

from harness.commands import run, with_mounts
from harness.targets import varies

PATHS = {"main", "main/a", "main/a/b", "main/a/b/c", "main/a/b/c/leaf", "main/a/leaf",
         "main/getpid"}


@pytest.fixture
def stripped(build, tmp_path):
    """A stripped program. Its debug file is in a folder where nothing looks for it."""
    Path("apart").mkdir()
    original = build("nested.c", "-g")
    assert run("objcopy --only-keep-debug", original, "apart/nested.debug").status == 0
    assert run("strip -o nested", original).status == 0
    return tmp_path / "nested"


def build_id(program):
    return re.search(r"Build ID: (\w+)", run("readelf -n", program).output)[1]


def test_debuglink(trace, stripped):
    shutil.copy("apart/nested.debug", ".")
    assert run("objcopy --add-gnu-debuglink=nested.debug", stripped).status == 0
    assert set(trace(stripped).graph.paths) == PATHS


def test_debuglink_to_another_build_is_ignored(trace, build, stripped):
    shutil.copy("apart/nested.debug", ".")
    assert run("objcopy --add-gnu-debuglink=nested.debug", stripped).status == 0
    assert run("objcopy --only-keep-debug", build("shapes.c", "-g"), "nested.debug").status == 0
    assert {name.partition("+")[0] for name in trace(stripped).counts} == {"nested", "getpid"}


def test_mini_debug_info(trace, stripped):
    assert run("objcopy --strip-debug apart/nested.debug apart/mini").status == 0
    assert run("xz apart/mini").status == 0
    assert run("objcopy --add-section .gnu_debugdata=apart/mini.xz", stripped).status == 0
    assert set(trace(stripped).graph.paths) == PATHS


def test_build_id_file(trace, stripped):
    identity = build_id(stripped)
    file = Path("upper/debug/.build-id", identity[:2], f"{identity[2:]}.debug")
    file.parent.mkdir(parents=True)
    shutil.copy("apart/nested.debug", file)
    # An overlay, since /usr/lib/debug itself may not exist.
    overlay = with_mounts("mount -t overlay -o ro,lowerdir=upper:/usr/lib overlay /usr/lib")
    assert set(trace(stripped, under=overlay).graph.paths) == PATHS


class DebugFiles(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def debuginfod(stripped, tmp_path):
    """Settings that name a server of the debug file. The debuginfod program itself would listen on
    every interface, and its protocol is only a layout of paths."""
    file = Path("buildid", build_id(stripped), "debuginfo")
    file.parent.mkdir(parents=True)
    shutil.copy("apart/nested.debug", file)
    with http.server.HTTPServer(("127.0.0.1", 0), DebugFiles) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1",
               "DEBUGINFOD_CACHE_PATH": str(tmp_path / "downloads")}
        server.shutdown()


def test_debuginfod(trace, stripped, debuginfod):
    assert set(trace(stripped, env=debuginfod).graph.paths) == PATHS


def test_names_are_found_after_a_run_without_them(trace, stripped, debuginfod):
    assert "main" not in trace(stripped).counts
    assert set(trace(stripped, env=debuginfod).graph.paths) == PATHS


@varies("cc", "flags")
@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("program, flags", [
    ("shapes.c", "-O2"),
    ("shapes.c", "-O0"),
    ("shapes.c", "-fno-pie -no-pie"),
    ("flow.c:cold_part", "-O2"),
])
def test_functions_without_symbols_are_named_by_offset(trace, build, tmp_path, program, flags, cc):
    original = build(program, flags, cc)
    assert run("strip -o bare", original).status == 0
    symbols = re.findall(r"^(\w+) [tT] (\S+)", run("nm", original).output, re.MULTILINE)
    offsets = {name: f"bare+{int(address, 16):#x}" for address, name in symbols}
    expected = [(offsets.get(name, name), depth) for name, depth in trace(original).graph.calls]
    assert trace(tmp_path / "bare").graph.calls == expected


@pytest.mark.parametrize("style, constructor, operator", [
    ("simple", "shop::basket::basket", "shop::basket::operator+="),
    ("full", "shop::basket<int>::basket()", "shop::basket<int>::operator+=(int)"),
    ("no", "_ZN4shop6basketIiEC1Ev", "_ZN4shop6basketIiEpLEi"),
])
def test_demangling(trace, style, constructor, operator):
    traced = trace("names.cc").read_with(f"--demangle={style}")
    assert traced.counts == {"main": 1, constructor: 1, operator: 1}


@pytest.mark.parametrize("pattern", ["shop::basket::operator+=", "_ZN4shop6basketIiEpLEi", "::op."])
def test_patterns_match_cxx_names(trace, pattern):
    assert trace("names.cc", ["-F", pattern]).graph == "shop::basket::operator+=();"
