"""tools/check_layers.py."""

import pytest

from check_layers import file_faults, tree_faults


@pytest.mark.parametrize("path, text", [
    ("user/plan/plan.c", '#include "user/plan/analysis/cfg.h"\n#include "user/symbols/module.h"'),
    ("user/store/writer.c", '#include "bpf/abi.h"\n#include <stdio.h>'),
    ("arch/x86_64/decode.c", '#include "arch/instruction.h"'),
    ("bpf/tasks.bpf.c", "#include <bpf/bpf_helpers.h>"),
    ("user/record/host/bpf/links.c", '#include <bpf/libbpf.h>\n#include "uktrace.skel.h"'),
    ("user/record/host/launch.c", "_exit(127);"),
    ("user/cli/main.c", "exit(1);"),
    ("user/view/replay.c", '/* at\nexit(0) */ puts("exit(0)"); on_exit(f); frame->exit(1);'),
])
def test_what_the_layers_allow(path, text):
    assert list(file_faults(path, text)) == []


@pytest.mark.parametrize("path, text, reason", [
    ("user/base/text.c", '#include "user/plan/plan.h"', "may not include user/plan/"),
    ("user/base/text.c", "#include <user/plan/plan.h>", "may not include user/plan/"),
    ("user/view/view.c", '#include "user/record/tasks/task.h"', "may not include user/record/"),
    ("user/record/frames/calls.c", '#include "user/record/tasks/task.h"', "may not include"),
    ("user/record/engines/bpf/holds.c", '#include "user/record/engines/mcount/pool.h"', "may not"),
    ("user/record/tasks/task.c", "if (selection->style == ENGINE_BPF)", "names an engine"),
    ("user/record/frames/calls.c", "/* Under the mcount engine. */", "names an engine"),
    ("user/record/frames/calls.c", "time = clock_now();", "pure"),
    ("user/record/frames/calls.c", "#include <unistd.h>", "pure"),
    ("user/record/extras/thing.c", "", "no rank"),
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


def write_units(root, includes):
    (root / "user/base").mkdir(parents=True)
    for name, others in includes.items():
        text = "".join(f'#include "user/base/{other}"\n' for other in others)
        (root / "user/base" / name).write_text(text)


def test_a_cycle_counts_a_source_and_its_header_as_one(tmp_path):
    write_units(tmp_path, {"a.h": [], "a.c": ["a.h", "b.h"], "b.h": [], "b.c": ["b.h", "a.h"]})
    [fault] = tree_faults(tmp_path)
    assert "include each other" in fault and "user/base/a" in fault and "user/base/b" in fault


@pytest.mark.parametrize("count, faults", [(20, 0), (21, 1)])
def test_a_folder_holds_twenty_units(tmp_path, count, faults):
    write_units(tmp_path, {f"u{number}.{kind}": [] for number in range(count) for kind in "ch"})
    assert len(list(tree_faults(tmp_path))) == faults
