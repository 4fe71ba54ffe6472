"""A fresh clone on a Debian 13 that has nothing but apt and make."""

import re
import shutil
from pathlib import Path

import pytest

from harness.sources import Clone, run_long


class Chroot:
    def __init__(self, folder):
        self.clone, self.root = Clone(folder / "clone"), folder / "root"
        self.demo = self.run("make -s demo WERROR=-Werror")

    def run(self, command):
        status, output = run_long(self.clone.folder / "tools/debian-chroot", "trixie", self.root,
                                  command)
        assert status == 0, output[-6000:]
        return output


@pytest.fixture(scope="module")
def chroot(tmp_path_factory):
    made = Chroot(tmp_path_factory.mktemp("trixie"))
    yield made
    assert str(made.root) not in Path("/proc/self/mounts").read_text()
    shutil.rmtree(made.root)


def test_demo_builds_without_a_warning_and_prints_a_graph(chroot):
    assert (chroot.root / "etc/debian_version").read_text().startswith("13.")
    assert re.search(r"\| main\(\) \{\n(.*\n)*?.*\|   count_words\(\) \{\n", chroot.demo)
    assert "uktrace: " not in chroot.demo, "the bpf engine was not used"


def test_sys_monitoring_in_its_python(chroot):
    chroot.run("apt-get install -qq -y --no-install-recommends python3-pytest-xdist "
               "libpython3.13-testsuite")
    output = chroot.run("python3 -B -m pytest --numprocesses=0 tests/chroots/inside")
    assert re.search(r"= \d+ passed in ", output), output[-6000:]
