"""A fresh clone on a Debian 13 that has nothing but apt and make."""

import re
import shutil
from pathlib import Path

from harness.sources import Clone, run_long


def test_demo_builds_without_a_warning_and_prints_a_graph(tmp_path):
    clone, root = Clone(tmp_path / "clone"), tmp_path / "root"
    status, output = run_long(clone.folder / "tools/debian-chroot", "trixie", root,
                              "make -s demo WERROR=-Werror")
    assert status == 0, output[-6000:]
    assert (root / "etc/debian_version").read_text().startswith("13.")
    assert re.search(r"\| main\(\) \{\n(.*\n)*?.*\|   count_words\(\) \{\n", output), output[-6000:]
    assert "uktrace: " not in output, "the bpf engine was not used"
    assert str(root) not in Path("/proc/self/mounts").read_text()
    shutil.rmtree(root)
