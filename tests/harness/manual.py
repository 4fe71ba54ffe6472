"""What uktrace says about itself: its help, and the files that `make manual` writes."""

import functools
import re

from harness.commands import TESTS, run, uktrace

ROOT = TESTS.parent


@functools.cache
def help_of(command=""):
    return uktrace(command, "--help").output


def commands():
    return re.findall(r"^  (\w+)  ", help_of().split("Commands:")[1].split("\n\n")[0], re.MULTILINE)


def options_of(command):
    """Both spellings of each, without arguments."""
    rows = re.findall(r"^  (?:(-\w),|   ) (--[\w-]+)", help_of(command), re.MULTILINE)
    return {name for row in rows for name in row if name}


def make_manual(folder):
    """With no working CC and no built uktrace, as when the build is for another processor."""
    assert run("make -s manual CC=false -C", ROOT, [f"BUILD={folder}"],
               env={"MAKEFLAGS": ""}).status == 0
    return folder
