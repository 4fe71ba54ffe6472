"""make deb and make rpm. Packages are installed in an overlay that only the test sees."""

import re
from pathlib import Path

import pytest

from harness.commands import run, with_mounts
from harness.sources import assert_works, run_long


@pytest.fixture(scope="module")
def deb(clone):
    clone.make("deb")
    [package] = clone.build.glob("deb/uktrace_*.deb")
    return package


@pytest.fixture(scope="module")
def rpm(clone):
    assert "ok: uktrace --engine=mcount ./words" in clone.make("rpm").split("Executing(%check)")[1]
    [package] = clone.build.glob("rpm/RPMS/*/uktrace-[0-9]*.rpm")
    return package


@pytest.fixture
def private_root(tmp_path):
    """The start of a command line whose changes to the system stay in the test's folder."""
    mounts = []
    for name in "usr", "etc", "var":
        upper, work = tmp_path / "upper" / name, tmp_path / "work" / name
        upper.mkdir(parents=True)
        work.mkdir(parents=True)
        mounts.append(
            f"mount -t overlay -o lowerdir=/{name},upperdir={upper},workdir={work} none /{name}")
    return with_mounts("; ".join(mounts))


def test_installed_deb_works_and_purges(deb, private_root):
    assert "Setting up uktrace" in run(private_root, "dpkg --no-triggers --install", deb).output
    assert_works([*private_root, "/usr/bin/uktrace"])
    assert run(private_root, "mkdir -p /var/cache/uktrace/entry").status == 0
    assert run(private_root, "dpkg --no-triggers --purge uktrace").status == 0
    assert not [path for path in Path("upper").rglob("*uktrace*") if not path.is_char_device()]


def test_lintian_finds_no_error(deb):
    [changes] = deb.parent.glob("*.changes")
    status, output = run_long("lintian --allow-root --fail-on=error", changes)
    print(output)
    assert status == 0 and "hardening" not in output


def test_deb_depends_on_what_it_links_and_recommends_what_it_loads(deb):
    def field(name):
        return set(re.findall(r"(?:^|[,|] )([^ ,\n]+)", run("dpkg-deb -f", deb, name).output))

    assert field("Depends") >= {"libc6", "libbpf1", "libdw1", "libzydis4.0", "libncursesw6"}
    assert not re.search("python|lua", " ".join(field("Depends")))
    version = run("pkg-config --modversion python3-embed").output.strip()
    assert field("Recommends") >= {f"libpython{version}", "libluajit-5.1-2"}
    assert "libdebuginfod1" in field("Suggests")


def test_deb_is_hardened_and_optimised_at_link_time(deb):
    [symbols] = deb.parent.glob("uktrace-dbgsym_*")
    for package in deb, symbols:
        assert run("dpkg-deb --extract", package, "root").status == 0
    program = run("readelf -Wdl --dyn-syms root/usr/bin/uktrace").output
    assert re.search(r"Flags:.* PIE", program)
    assert "__stack_chk_fail" in program and re.search(r"printf_chk", program)
    [path] = Path("root/usr/lib").glob("*-linux-gnu/uktrace/libuktrace.so")
    runtime = run("readelf -Wdl", path).output
    assert "NEEDED" not in runtime
    for headers in program, runtime:
        assert "BIND_NOW" in headers and "GNU_RELRO" in headers
        assert re.search(r"GNU_STACK .* RW ", headers)
    debug_files = list(Path("root/usr/lib/debug").rglob("*.debug"))
    assert "GNU GIMPLE" in run("readelf -z --string-dump=.debug_str", debug_files).stdout
    assert str(deb.parent).encode() not in Path("root/usr/bin/uktrace").read_bytes()


def test_rpm_requires_what_it_links_and_recommends_what_it_loads(rpm, tmp_path):
    def query(option):
        return run(f"rpm --dbpath={tmp_path} -qp --{option}", rpm).output

    assert all(f"lib{name}.so" in query("requires") for name in ("c", "bpf", "dw", "ncursesw"))
    assert not re.search("python|lua", query("requires"))
    assert re.search(r"libluajit-5\.1\.so\.2.*\nlibpython3\.\d+\.so", query("recommends"))
    assert "libdebuginfod" in query("suggests")
    assert "libuktrace" not in query("provides")


def test_installed_rpm_works(rpm, private_root, tmp_path):
    assert run(private_root, f"rpm --dbpath={tmp_path}/database --install --nodeps",
               rpm).status == 0
    assert_works([*private_root, "/usr/bin/uktrace"])
