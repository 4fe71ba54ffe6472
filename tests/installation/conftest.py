import os
import shutil

import pytest

from harness.sources import Clone


@pytest.fixture(scope="session", autouse=True)
def compiler_cache(tmp_path_factory):
    """Every build here starts from nothing, but most compile the same files in the same way."""
    for name in "MAKEFLAGS", "MAKELEVEL", "MFLAGS", "BUILD", "CFLAGS", "LDFLAGS", "WERROR":
        os.environ.pop(name, None)
    os.environ.setdefault("CCACHE_DIR", str(tmp_path_factory.mktemp("ccache")))
    os.environ.update(CC="ccache gcc", CLANG="ccache clang", CCACHE_NOHASHDIR="1",
                      CCACHE_SLOPPINESS="locale")


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    yield Clone(folder)
    shutil.rmtree(folder)


@pytest.fixture(autouse=True)
def plain_python(monkeypatch):
    monkeypatch.setenv("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")
