"""make demo, make install and make uninstall, and the switches."""

import re
import shutil
from pathlib import Path

import pytest

from harness.commands import run
from harness.sources import (Clone, assert_traces, assert_works, compile_words, features,
                             files_below)
from harness.users import install

EVERYTHING = {"python", "luajit", "ncurses"}


def compiled(output):
    return set(re.findall(r" -c -o \S+ (\S+)$", output, re.MULTILINE))


def test_installation_works_without_the_clone(tmp_path):
    clone, prefix = Clone(tmp_path / "clone"), tmp_path / "prefix"
    clone.make(f"install PREFIX={prefix}")
    shutil.rmtree(clone.folder)
    assert features(prefix / "bin/uktrace") == EVERYTHING
    assert_works([prefix / "bin/uktrace"])


def test_demo_prints_a_graph(clone):
    assert re.search(r"\| main\(\) \{\n(.*\n)*.*\|   count_words\(\) \{", clone.make("demo"))
    assert run("git -C", clone.folder, "ls-files --others --exclude-standard").output == ""


def test_build_is_checked_without_installing(clone):
    assert "ok: uktrace script -S script.lua" in clone.make("check")


@pytest.mark.parametrize("libdir, folder", [
    ("/usr/lib/x86_64-linux-gnu", "usr/lib/x86_64-linux-gnu"),
    ("lib64", "usr/lib64"),
    ("/opt/far/away/", "opt/far/away"),
])
def test_runtime_is_found_in_any_libdir_of_a_moved_tree(clone, tmp_path, libdir, folder):
    staged, moved = tmp_path / "staged tree", tmp_path / "moved"
    clone.make(["install", f"DESTDIR={staged}", "PREFIX=/usr", f"LIBDIR={libdir}"])
    staged.rename(moved)
    assert (moved / folder / "uktrace/libuktrace.so").is_file()
    Path("link").symlink_to(moved / "usr/bin/uktrace")
    assert assert_traces(["./link"], "mcount", compile_words()) == "mcount"


def test_runtime_is_found_where_bin_is_a_link(clone, tmp_path):
    for folder in "prefix", "else/where":
        Path(folder).mkdir(parents=True)
    Path("prefix/bin").symlink_to(tmp_path / "else/where")
    clone.make(f"install PREFIX={tmp_path}/prefix")
    assert assert_traces(["prefix/bin/uktrace"], "mcount", compile_words()) == "mcount"


def test_uninstall_removes_what_was_installed_and_nothing_else(clone, tmp_path):
    root = tmp_path / "root"
    others = {"usr/local/bin/other", "usr/local/share/man/man1/other.1"}
    for other in others:
        (root / other).parent.mkdir(parents=True)
        (root / other).touch()
    clone.make(f"install DESTDIR={root}")
    assert files_below(root / "usr/local") >= {
        "bin/uktrace", "lib/uktrace/libuktrace.so", "share/man/man1/uktrace.1",
        "share/man/man1/uktrace-record.1", "share/bash-completion/completions/uktrace",
        "share/zsh/site-functions/_uktrace", "share/fish/vendor_completions.d/uktrace.fish",
        "share/doc/uktrace/LICENSE", "share/doc/uktrace/examples/leaks.py"}
    documents = root / "usr/local/share/doc/uktrace"
    links = re.findall(r"\]\(([^):#]+)[)#]", (documents / "README.md").read_text())
    assert "commands.md" in links and all((documents / link).is_file() for link in links)
    clone.make(f"uninstall DESTDIR={root}")
    assert files_below(root) == others and not list(root.rglob("*uktrace*"))


@pytest.mark.parametrize("part, command, message", [
    ("python", "script -S tools/examples/leaks.py", "this build runs no Python scripts"),
    ("luajit", "script -S tools/examples/histogram.lua", "this build runs no Lua scripts"),
    ("ncurses", "tui", "ncurses"),
])
def test_part_is_left_out(clone, tmp_path, part, command, message):
    clone.make()
    assert 1 < len(compiled(clone.make(f"WITH_{part.upper()}=no"))) < 20
    clone.make(f"install PREFIX={tmp_path}")
    program = tmp_path / "bin/uktrace"
    assert features(program) == EVERYTHING - {part}
    assert ("ncurses" in run("readelf -d", program).output) == (part != "ncurses")
    result = run(program, command, "-d tests/recordings/version-1.data", cwd=clone.folder)
    assert result.status == 1 and message in result.notices
    clone.make()
    assert features(clone.build / "uktrace") == EVERYTHING


def test_runtime_is_built_when_the_compiler_is_clang(clone):
    clone.make("all")
    clone.make("BUILD=build/clang CC=clang build/clang/libuktrace.so")
    program = install(clone.build / "uktrace", clone.build / "clang")
    assert assert_traces([program], "mcount", compile_words()) == "mcount"


def test_code_is_position_independent_whatever_the_compiler_prefers(clone):
    target = "build/fixed/user/base/error.o"
    clone.make(["BUILD=build/fixed", "CC=gcc -fno-pie", "CFLAGS=-O2", target])
    relocations = run("readelf -Wr", clone.folder / target).output
    assert "R_X86_64_PC32" in relocations and "R_X86_64_32" not in relocations


def test_nothing_is_built_twice(clone, tmp_path):
    clone.make("all manual")
    before = (clone.build / "uktrace").stat().st_mtime_ns
    assert not compiled(clone.make(f"install DESTDIR={tmp_path} PREFIX=/usr"))
    assert (clone.build / "uktrace").stat().st_mtime_ns == before


@pytest.mark.parametrize("settings, message", [
    ("WITH_PYTHON=1", "WITH_PYTHON is '1'; it takes yes or no"),
    ("WITH_LUAJIT=yes PKG_CONFIG=false", "install libluajit-5.1-dev, or give WITH_LUAJIT=no"),
])
def test_switch_that_cannot_be_obeyed_is_an_error(clone, settings, message):
    status, output = clone.try_make(settings)
    assert status != 0 and message in output
