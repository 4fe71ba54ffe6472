"""uktrace prints what uftrace 0.13 does. This allows for what later versions have changed."""

import functools
import re

from harness.commands import run


def with_narrow_tids(text):
    """In 0.17, that column of a replay is wider by one."""
    narrow, count = re.subn(r"\[ ([ \d]{6}\])", r"[\1", text)
    return narrow.replace(" TID  ", " TID ", 1) if count else text


@functools.cache
def is_later():
    return int(re.search(r"v0\.(\d+)", run("uftrace --version").output)[1]) > 13


def comparable(ours, theirs, command):
    """What the two have printed for a command, less the differences of a later uftrace."""
    if not is_later():
        return ours, theirs
    theirs = re.sub(r"Usage: '--disable' is deprecated.*\n", "", with_narrow_tids(theirs))
    if deviation := re.search(r"(?m)^(.*)(.{7} stdv)", theirs):
        theirs = re.sub(rf"(?m)^(.{{{len(deviation[1])}}}).{{12}}", r"\1", theirs)
    # These have ids in columns of other kinds.
    if "--task" in command or command[0] == "dump" and not any("--" in word for word in command):
        return tuple(re.sub(r"([ =])\1+", r"\1", text) for text in (ours, theirs))
    if "none" in command:  # without a column of ids, the empty lines are as wide as ever
        return ours, theirs
    return ours, re.sub(r"(?m)^ ( +\| )$", r"\1", theirs)
