import difflib
import os
import resource
import signal
import tempfile
from pathlib import Path

import pytest

from harness import targets
from harness.commands import UKTRACE
from harness.exports import Recordings
from harness.graph import Graph, tidy
from harness.programs import Builder
from harness.tracing import Tracer
from harness.users import RUNTIME, USER, install

ENGINES = ["bpf", "mcount"]

pytest_plugins = ["harness.captures"]


@pytest.fixture(scope="session", autouse=True)
def plain_environment(tmp_path_factory):
    """Keeps the tests away from the user's cache, pager, debuginfod servers and core files."""
    for name in "DEBUGINFOD_URLS", "PAGER", "LESS", "NO_COLOR", "LINES", "COLUMNS":
        os.environ.pop(name, None)
    os.environ.update(XDG_CACHE_HOME=str(tmp_path_factory.mktemp("cache")), LC_ALL="C")
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))


@pytest.fixture(autouse=True)
def own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    return Builder(tmp_path_factory)


@pytest.fixture(scope="session")
def recordings(build, tmp_path_factory):
    return Recordings(build, tmp_path_factory.mktemp("recordings"))


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture
def trace(engine, build):
    return Tracer(build, engine)


@pytest.fixture
def record(engine):
    """The start of a command line, for tests that run uktrace themselves."""
    return f"record --engine={engine}"


@pytest.fixture
def home(monkeypatch):
    """A folder of an ordinary user's, with uktrace installed in it. Commands run there."""
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, USER, USER)
        monkeypatch.chdir(folder)
        install(UKTRACE, "bin")
        install(RUNTIME, "lib/uktrace")
        yield Path(folder)


def pytest_configure(config):
    config.addinivalue_line("markers", "engine(name): the test is about this engine alone")
    for line in targets.MARKS:
        config.addinivalue_line("markers", line)
    # A shell ignores these in a background job, and every program would inherit that.
    for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """A recording spends most of its time waiting for the kernel's grace periods."""
    return 3 * len(os.sched_getaffinity(0))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    def applies(item):
        return all(mark.args == (item.callspec.params["engine"],)
                   for mark in item.iter_markers("engine"))

    items[:] = filter(applies, items)
    targets.assign(items)


def pytest_assertrepr_compare(op, left, right):
    if op != "==" or not isinstance(left, Graph):
        return None
    expected, actual = (tidy(str(side)).splitlines() for side in (right, left))
    # pytest would cut an explanation down to a few lines, but shows what was printed in full.
    difference = difflib.unified_diff(expected, actual, "expected", "traced", n=8, lineterm="")
    print(*list(difference)[:200], sep="\n")
    return ["the graph is as expected (the difference is printed below)"]
