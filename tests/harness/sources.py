"""Builds uktrace from a fresh clone, and tries out what comes of it."""

import os
import re
import subprocess
from pathlib import Path

from harness.commands import TESTS, run, words

TOP = TESTS.parent
WORDS = TOP / "tools/examples/words.c"
BUILD_TIMEOUT = 3600


def run_long(*command, **options):
    """Gives the status, and all that a command printed."""
    result = subprocess.run(words(*command), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, text=True, timeout=BUILD_TIMEOUT, **options)
    return result.returncode, result.stdout


class Clone:
    """It has the changes to tracked files that are not committed yet."""

    def __init__(self, folder):
        self.folder, self.build = folder, folder / "build"
        assert run("git clone --quiet --depth=1", [TOP.as_uri(), folder]).output == ""
        changes = run("git -C", TOP, "diff --binary HEAD").output
        assert run("git -C", folder, "apply --allow-empty", input=changes).status == 0

    def try_make(self, *arguments):
        return run_long(f"make -j{len(os.sched_getaffinity(0))}", *arguments, cwd=self.folder)

    def make(self, *arguments):
        status, output = self.try_make(*arguments)
        assert status == 0, output[-6000:]
        return output


def files_below(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def features(program):
    line = run(program, "--version").output.splitlines()[1]
    return set(re.findall(r"\+([a-z]+)", line))


def compile_words(flags="-O2"):
    assert run("gcc -o words", flags, WORDS).status == 0
    return Path("words").resolve()


def assert_traces(program, engine, traced):
    """`program` is the start of a command line, as a list."""
    assert run(program, f"record --engine={engine}", traced).status == 0
    assert re.search(r"\| main\(\) \{\n.*\|   count_words\(\) \{\n",
                     run(program, "replay --no-event").output)
    return re.search(r"^# engine *: (\w+)", run(program, "info").output, re.MULTILINE)[1]


def assert_works(program):
    """Traces a program on both engines and a Python program, and runs a script of each language."""
    traced = compile_words()
    for engine in "bpf", "mcount":
        assert assert_traces(program, engine, traced) == engine
    Path("calls.py").write_text("def uftrace_entry(context):\n    print(context['name'])\n")
    Path("calls.lua").write_text("function uftrace_entry(context) print(context.name) end\n")
    for script in "calls.py", "calls.lua":
        assert "main\ncount_words\n" in run(program, "script -S", script).output
    Path("hello.py").write_text("def hello():\n    print('hello')\nhello()\n")
    assert re.search(r"\|   hello\(\) \{\n.*\|     builtins.print\(\);",
                     run(program, "--no-event ./hello.py").output)
