"""The commands in the documents work, and the documents agree with the program."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness.commands import run, started, uktrace
from harness.manual import ROOT, commands, help_of, make_manual, options_of
from harness.programs import compile_to
from harness.targets import unsanitized
from harness.users import AS_USER, USER

pytestmark = unsanitized

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)

# The shell is root's, and uktrace is an ordinary user's unless a command has sudo. Nothing is built
# again: `make demo` takes the program as it is, and other targets need only exist.
STAND_INS = {
    "sudo": f'SUDO_UID={USER} SUDO_GID={USER} exec "$@"',
    "uktrace": f'[ "$SUDO_UID" ] && exec {{home}}/bin/uktrace "$@"\n'
               f'exec {AS_USER} {{home}}/bin/uktrace "$@"',
    "make": f'[ "$1" = demo ] && set -- "$@" MAKE=true || set -- -n "$@" MAKE=true\n'
            f'MAKEFLAGS= exec {shutil.which("make")} -C {ROOT} BUILD={{home}}/bin "$@"',
}


@pytest.fixture
def shell(home):
    """Runs a script where a reader would: beside the sources, the build and some program."""
    for folder in "examples", "workloads":
        shutil.copytree(ROOT / "tools" / folder, home / "tools" / folder)
    compile_to(home / "program", ROOT / "tools/examples/words.c", "-O2", "-g")
    Path("build").mkdir()
    for name, text in STAND_INS.items():
        Path("build", name).write_text(f"#!/bin/sh\n{text.format(home=home)}\n")
        Path("build", name).chmod(0o755)
    return lambda script: run("bash -e -o pipefail -c", [script],
                              env={"PATH": f"{home}/build:{os.environ['PATH']}"}).output


def words_in(text):
    return set(re.findall(r"\b[a-zA-Z_]{3,}\b", text))


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_the_commands_print_what_the_page_shows(shell, page):
    blocks = FENCED.findall((ROOT / page).read_text())
    script = "".join(text if language == "sh" else "echo '<shown>'\n" for language, text in blocks)
    shown = [text for language, text in blocks if language != "sh"]
    # A failure must not leave a service holding the pipes.
    outputs = shell("trap 'kill $(jobs -p) 2>/dev/null || :' EXIT\n" + script).split("<shown>\n")
    assert shown and len(outputs) == len(shown) + 1
    for excerpt, output in zip(shown, outputs):
        assert words_in(excerpt) <= words_in(output), output


def examples():
    return [line for command in commands()
            for line in re.findall(r"^  ((?:sudo )?uktrace .*)", help_of(command), re.MULTILINE)]


def test_the_examples_of_the_help_work(shell):
    """Those that never end by themselves are left to the tests of their commands."""
    lines = [line for line in examples() if not re.search("uktrace (recv|tui)", line)]
    lines = [line + " --duration 0.2s" * ("PID" in line) for line in lines]
    Path("count.py").write_text("def uftrace_end():\n    print('counted')\n")
    with started(compile_to(Path.cwd() / "service", ROOT / "tools/examples/service.c")) as service:
        script = "\n".join(lines).replace("PID", str(service.pid))
        # The readers' examples are about a whole run.
        script = script.replace("uktrace replay -t", "uktrace record ./program\nuktrace replay -t")
        output = shell("for name in before after; do uktrace record -d $name.data ./program; done\n"
                       + script)
    assert len(lines) > 20 and "counted" in output
    assert all(Path(name).stat().st_size for name in ("flame.svg", "trace.html", "trace.pftrace"))


def test_every_example_has_only_options_of_its_command():
    for line in examples():
        command, *rest = shlex.split(line.removeprefix("sudo "))[1:]
        if command in commands():
            assert {word.split("=")[0] for word in rest if word[0] == "-"} <= options_of(command)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / (name or page.name)
            if not target.exists() or anchor and anchor not in anchors(target):
                broken.append((page.name, name, anchor))
    assert not broken


def test_the_page_of_commands_has_every_command_and_option():
    page = ROOT / "docs/commands.md"
    assert set(commands()) <= anchors(page)
    assert not options_of("") - set(re.findall(r"(?<![\w-])--?[\w-]+", page.read_text()))


def test_the_options_said_to_be_unavailable_are_so_and_no_others():
    parts = re.split("^## ", (ROOT / "docs/compatibility.md").read_text(), flags=re.MULTILINE)
    [working] = [part for part in parts if part.startswith("Options that work")]
    [absent] = [part for part in parts if part.startswith("Options that are not available")]
    assert set(re.findall(r"`(-[\w-]+)`", working)) <= options_of("")
    for option in re.findall(r"`(-[\w=-]+)`", absent):
        assert "is not available" in uktrace("record", option, "true").notices


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    return make_manual(tmp_path_factory.mktemp("manual")) / "man"


def test_each_command_has_a_manual_page_with_its_options_and_examples(pages):
    assert {page.name for page in pages.iterdir()} == {
        "uktrace.1", *(f"uktrace-{command}.1" for command in commands())}
    for command in commands():
        text = run("man --local-file", pages / f"uktrace-{command}.1",
                   env={"MANWIDTH": "200", "LC_ALL": "C.UTF-8"}).output
        rows = re.findall(r"\n {7}(?:(-\w), )?(--[\w-]+)", text.split("\nOPTIONS\n")[1])
        assert {name for row in rows for name in row if name} == options_of(command)
        assert all(line in text for line in examples() if f"uktrace {command}" in line[:20])
        assert not re.search(r"\]\(|\|---|```|\\f[BIP]", text)


def test_the_manual_pages_format_without_warnings(pages):
    for page in pages.iterdir():
        result = run("man --warnings=w --local-file", page,
                     env={"MANWIDTH": "80", "LC_ALL": "C.UTF-8"})
        assert (result.status, result.stderr) == (0, ""), page.name
        assert f'"{page.stem} - ' in run("lexgrog", page).output
