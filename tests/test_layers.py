"""tools/check_layers.py."""

import pytest

from check_layers import file_faults, tree_faults


@pytest.mark.parametrize("path, text", [
    ("user/plan/plan.c", '#include "user/plan/analysis/cfg.h"\n#include "user/symbols/module.h"'),
    ("user/store/writer.c", '#include "bpf/abi.h"\n#include <stdio.h>'),
    ("arch/x86_64/decode.c", '#include "arch/instruction.h"'),
    ("bpf/tasks.bpf.c", "#include <bpf/bpf_helpers.h>"),
    ("user/record/load.c", '#include <bpf/libbpf.h>\n#include "uktrace.skel.h"'),
    ("user/record/host/launch.c", "_exit(127);"),
    ("user/cli/main.c", "exit(1);"),
    ("user/view/replay.c", '/* at\nexit(0) */ puts("exit(0)"); on_exit(f); frame->exit(1);'),
])
def test_what_the_layers_allow(path, text):
    assert list(file_faults(path, text)) == []


@pytest.mark.parametrize("path, text, reason", [
    ("user/base/text.c", '#include "user/plan/plan.h"', "may not include user/plan/"),
    ("user/base/text.c", "#include <user/plan/plan.h>", "may not include user/plan/"),
    ("user/view/replay.c", '#include "user/record/session/record.h"', "may not include user/record/"),
    ("user/store/writer.c", '#include "bpf/ring.bpf.h"', "may not include bpf/"),
    ("user/plan/plan.c", '#include "user/base/../cli/main.h"', "from the top"),
    ("mcount-compat/hook.c", '#include "user/base/vec.h"', "nothing from user/"),
    ("user/cli/main.c", "#include <bpf/libbpf.h>", "libbpf"),
    ("user/cli/main.c", '#include "uktrace.skel.h"', "libbpf"),
    ("user/record/host/launch.c", "exit(1);", "exit()"),
    ("user/store/reader.c", "if (c == '\"') _exit(c == '\"');", "_exit()"),
    ("user/extras/thing.c", "", "no rank"),
])
def test_what_the_layers_forbid(path, text, reason):
    [fault] = file_faults(path, text)
    assert reason in fault


def test_a_fault_is_found_in_a_tree_and_placed_by_line(tmp_path):
    (tmp_path / "user/base").mkdir(parents=True)
    (tmp_path / "user/base/text.h").write_text("/* one\n two */\nexit(1);\n")
    [fault] = tree_faults(tmp_path)
    assert fault.startswith("user/base/text.h:3: ")
