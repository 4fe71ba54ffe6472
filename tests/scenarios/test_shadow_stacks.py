"""What is planned for a process with a hardware shadow stack.

Few machines have one, so uktrace is shown a processor and a kernel release that are made up.
"""

import re
from pathlib import Path

import pytest

from harness.commands import uktrace
from harness.engines import bpf_only, mcount_only

ASKING = ["env", "GLIBC_TUNABLES=glibc.cpu.hwcaps=SHSTK"]
FLAGS = "-O2 -fno-builtin -D__NO_INLINE__"
PATHS = {"main": 1, "main/relay": 1, "main/relay/middle": 1, "main/relay/middle/atoi": 1,
         "main/relay/middle/leaf": 1, "main/printf": 1}


def machine(release, features=" user_shstk"):
    Path("cpuinfo").write_text(f"flags\t\t: fpu{features}\n")
    Path("release").write_text(f"{release}\n")
    return ["unshare", "--mount", "sh", "-ec", "mount --bind cpuinfo /proc/cpuinfo;"
            'mount --bind release /proc/sys/kernel/osrelease; exec "$@"', "-"]


@bpf_only
@pytest.mark.parametrize("release, features, environment, probes_calls", [
    ("6.12.9", " user_shstk", ASKING, False),
    ("7.2.0", " user_shstk", ASKING, True),
    ("6.12.9", " user_shstk", [], True),
    ("6.12.9", "", ASKING, True),
])
def test_no_call_is_probed_where_the_kernel_would_break_it(trace, build, release, features,
                                                           environment, probes_calls):
    under = machine(release, features) + environment
    plan = uktrace("record --engine=bpf --dry-run", build("call_first.c", FLAGS), under=under)
    assert bool(re.search(r"(emulated|stepped) +call ", plan.output)) == probes_calls
    assert trace("call_first.c", flags=FLAGS, under=under).graph.paths == PATHS


@mcount_only
def test_no_call_is_moved(trace):
    assert trace("call_first.c", flags=FLAGS, under=machine("7.2.0")).graph.paths == PATHS
    traced = trace("call_first.c", flags=FLAGS, under=machine("7.2.0") + ASKING)
    assert traced.unprobed == ["relay"]
    assert traced.counts["leaf"] == 1


@mcount_only
def test_child_that_asks_for_one_is_planned_for_it(trace, build):
    traced = trace(Path("/usr/bin/env"), args=[ASKING[1], build("call_first.c", FLAGS)],
                   under=machine("7.2.0"), blemished=True)
    assert "relay" in traced.unprobed
