"""What tools/install-packages asks of each distribution's package manager, which is a stand-in."""

import os
from pathlib import Path

import pytest

from harness.commands import TESTS, run, with_mounts

DEBIAN = "ID=debian VERSION_ID=13"
FEDORA = "ID=fedora VERSION_ID=42"
RESTRAINTS = "/usr/sbin/policy-rc.d /etc/postgresql-common/createcluster.d/uktrace.conf"

# The script sees a system that has no servers yet, and what it writes there stays in `changes`.
NEW_SYSTEM = f"""mkdir changes; mount -t tmpfs none changes
    for folder in /etc /usr/sbin; do
        mkdir -p changes/upper$folder changes/work$folder
        mount -t overlay none $folder \\
            -o lowerdir=$folder,upperdir=changes/upper$folder,workdir=changes/work$folder
    done
    rm -f {RESTRAINTS} /etc/os-release /etc/init.d/*; cp os-release /etc"""


def requested(release, sets, installed=(), before=":"):
    """`installed` has the lines that dpkg-query is to print. rpm knows of nothing but make.

    The restraints on servers are copied to `during` by apt-get, and to `after` at the end.
    """
    Path("os-release").write_text(release.replace(" ", "\n") + "\n")
    Path("installed").write_text("".join(f"{line}\n" for line in installed))
    Path("requested").touch()
    for name, script in {"apt-get": f'echo "$@" >>requested; cat {RESTRAINTS} >during || true',
                         "dnf": 'echo "$@" >>requested', "update-rc.d": 'echo "$@" >>services',
                         "dpkg-query": "cat installed", "rpm": '[ "$4" = make ]',
                         "apt-cache": "printf '%s\\n' bolt-9 bolt-31 bolt-tests"}.items():
        Path(name).write_text(f"#!/bin/sh\n{script}\n")
        Path(name).chmod(0o755)
    run(with_mounts(f"{NEW_SYSTEM}; {before}"),
        ["sh", "-ec", f'"$@"; cat {RESTRAINTS} >after || true', "-"],
        TESTS.parent / "tools/install-packages", sets,
        env={"PATH": f"{Path.cwd()}:{os.environ['PATH']}"}).output
    return set(Path("requested").read_text().split())


@pytest.mark.parametrize("release, wanted, unwanted", [
    ("ID=debian VERSION_ID=12", "bolt-31", "llvm-bolt bolt-9 bolt-tests"),
    (DEBIAN, "bpftool libclang-rt-dev chromium-driver", "linux-tools-generic"),
    ("ID=ubuntu ID_LIKE=debian VERSION_ID=24.04", "linux-tools-generic libbpf-dev", "bpftool"),
    ("ID=ubuntu ID_LIKE=debian VERSION_ID=26.04", "bpftool chromium-chromedriver", "chromium"),
    (FEDORA, "bpftool libbpf-devel binutils-devel gcc-c++ postgresql-server", "make g++"),
])
def test_each_distribution_is_asked_by_its_own_names(release, wanted, unwanted):
    names = requested(release, "build test")
    assert names >= set(wanted.split()) and not names & set(unwanted.split())


def test_no_version_of_llvm_is_named():
    assert [name for name in requested(DEBIAN, "build test lint")
            if name.rpartition("-")[2].isdigit() or "-14-" in name] == []


def test_only_what_is_missing_is_installed():
    names = requested(DEBIAN, "test", ["installed gdb", "config-files tmux",
                                       "installed libdebuginfod1t64 libdebuginfod1 (= 0.192-4)"])
    assert "tmux" in names and not names & {"gdb", "libdebuginfod1"}


def test_unknown_system_is_left_alone():
    assert requested("ID=alpine", "build") == set()


def test_servers_are_installed_without_a_service_or_a_cluster():
    assert requested(DEBIAN, "test") >= {"postgresql", "nginx", "wrk", "redis-server"}
    assert Path("during").read_text() == "#!/bin/sh\nexit 101\ncreate_main_cluster = false\n"
    assert Path("after").read_text() == ""
    assert Path("services").read_text() == (
        "nginx disable\npostgresql disable\nredis-server disable\n")


def test_administrators_policy_and_services_are_kept():
    requested(DEBIAN, "test", ["installed nginx"],
              before="echo own >/usr/sbin/policy-rc.d; touch /etc/init.d/postgresql")
    assert Path("after").read_text() == "own\n"
    assert Path("services").read_text() == "redis-server disable\n"
