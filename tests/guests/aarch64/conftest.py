"""Tests in this folder record in an aarch64 guest, and read the recordings with the host's uktrace.

The compilers on their PATH are cross compilers, and in the guest the aarch64 build takes the place
of the host's. So a scenario runs here as it was written.
"""

import os
import shutil

import pytest

from guests.kernels import AARCH64_KERNELS
from harness import commands
from harness.programs import Builder

TRIPLET = "aarch64-linux-gnu"


@pytest.fixture(scope="session")
def cross_tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cross")
    for name in "gcc", "g++", "strip", "objcopy", "objdump":
        (folder / name).symlink_to(shutil.which(f"{TRIPLET}-{name}"))
    for name in "clang", "clang++":
        (folder / name).write_text(f'#!/bin/sh\nexec {shutil.which(name)} -target {TRIPLET} "$@"\n')
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture(autouse=True)
def cross_path(cross_tools, monkeypatch):
    monkeypatch.setenv("PATH", f"{cross_tools}:{os.environ['PATH']}")


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    return Builder(tmp_path_factory)


@pytest.fixture(scope="session", params=[
    pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in AARCH64_KERNELS])
def kernel(request):
    return request.param


@pytest.fixture(scope="session")
def guest(kernel, boot):
    with boot(AARCH64_KERNELS[kernel]) as prefix:
        for name in "uktrace", "libuktrace.so":
            mount = commands.run(prefix, "/run/busybox mount --bind",
                                 commands.BUILD / "aarch64" / name, commands.BUILD / name)
            assert mount.status == 0, mount.stderr
        yield prefix


def pytest_configure(config):
    config.addinivalue_line("markers", "newest_kernel: one aarch64 guest is enough for the test")


def kernel_of(item):
    return item.callspec.params.get("kernel") if hasattr(item, "callspec") else None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    newest = list(AARCH64_KERNELS)[-1]
    items[:] = [item for item in items
                if not item.get_closest_marker("newest_kernel") or kernel_of(item) == newest]
    # That guest has half of all tests, so the others take turns beside it.
    items.sort(key=lambda item: kernel_of(item) != newest)
