"""Compiled programs, kept by the hash of all that went into them, for every worker and target."""

import functools
import hashlib
import os
import re
import shutil
from pathlib import Path

from harness.commands import BUILD, TESTS, run

FOLDER = Path(os.environ.get("UKTRACE_PROGRAMS", BUILD / "programs"))
INCLUDE_PATH = [TESTS / "programs", TESTS.parent]


@functools.cache
def identity(compiler, version_option, search_path):
    """The PATH is among the arguments since it may lead to a cross compiler."""
    result = run([compiler, version_option], env={"PATH": search_path})
    return result.output + result.stderr


def with_includes(source):
    text = source.read_bytes()
    yield text
    for name in re.findall(rb'^#include "(.*)"', text, re.MULTILINE):
        paths = (folder / os.fsdecode(name) for folder in [source.parent, *INCLUDE_PATH])
        yield from with_includes(next(filter(Path.exists, paths)))


def cached(output, command, make, version_option="-v"):
    """Calls `make` to write `output`, unless what the same command made before can be copied.

    `command` lists the compiler and its inputs, with absolute paths. The result is a copy since
    uprobes belong to a file, and tests that run at once must not meet each other's.
    """
    paths = [word for word in command[1:] if "/" in word]
    is_repeatable = all(str(TESTS.parent) in word for word in paths)  # others last only for a run
    if not is_repeatable or "-gsplit-dwarf" in command:  # which writes a second file
        return make()
    digest = hashlib.sha256(repr([
        identity(command[0], version_option, os.environ["PATH"]), command, output.name,
        [list(with_includes(Path(path))) for path in paths if os.path.isfile(path)]]).encode())
    entry = FOLDER / f"{output.name}-{digest.hexdigest()[:32]}"
    if entry.exists():
        return Path(shutil.copy(entry, output))
    make()
    FOLDER.mkdir(parents=True, exist_ok=True)
    os.rename(shutil.copy(output, f"{entry}.{os.getpid()}"), entry)
    return output
