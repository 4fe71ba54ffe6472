"""Has each recording of a test captured, and keeps the captures of a test that fails."""

import shutil

import pytest

from harness.commands import BUILD

REBUILD = BUILD / "tests/replay/rebuild"
FOLDER = pytest.StashKey()


@pytest.fixture(autouse=True)
def captures(request, tmp_path_factory, monkeypatch):
    """The folder that they go to."""
    folder = request.node.stash[FOLDER] = tmp_path_factory.mktemp("captures")
    monkeypatch.setenv("UKTRACE_CAPTURE", str(folder))
    yield folder
    if FOLDER in request.node.stash:
        shutil.rmtree(folder)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.failed and FOLDER in item.stash:
        files = sorted(item.stash[FOLDER].glob("capture.*"), key=lambda file: file.stat().st_mtime)
        del item.stash[FOLDER]
        report.sections.append(("To replay what was recorded", "".join(
            f"{REBUILD} {file} rebuilt.data\n" for file in files[-5:])))
