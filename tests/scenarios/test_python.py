"""Python programs, under Debian's interpreter and those that UKTRACE_PYTHONS lists as PATH does."""

import json
import os
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness.commands import run, uktrace
from harness.programs import PROGRAMS
from harness.targets import soak, unsanitized
from harness.tracing import Recording, Tracer

DEBIAN = Path("/usr/bin/python3")
SCRIPTS = PROGRAMS / "python"
HELLO = "def hello():\n    print('hello')\nhello()\n"
HELLO_COUNTS = {"__main__.<module>": 1, "hello": 1, "builtins.print": 1}


@pytest.fixture(params=[DEBIAN, *filter(None, os.environ.get("UKTRACE_PYTHONS", "").split(":"))],
                ids=str)
def python(request):
    return Path(request.param)


@pytest.fixture(autouse=True)
def plain_python(monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("PATH", "/usr/bin:/bin")


@pytest.fixture
def traced(build):
    return Tracer(build, "auto")


@pytest.fixture
def scenario(traced, python):
    def trace(name, options="", everywhere=False, **how):
        return traced(python, options if everywhere else f"-F {name} {options}",
                      args=[SCRIPTS / "calls.py", name], **how)

    return trace


def record(*command, **how):
    result = uktrace("record", *command, **how)
    assert result.status == 0, result.stderr
    return Recording(), result


def test_names_and_library_calls_are_as_with_uftrace(scenario):
    assert scenario("names").graph == """
        names() {
          K.m() {
            posix.getpid();
          } /* K.m */
          json.dumps();
          builtins.len();
          list.append();
          names.<locals>.inner();
          neighbour.helper() {
            builtins.abs();
          } /* neighbour.helper */
          builtins.sorted() {
            leaf();
          } /* builtins.sorted */
        } /* names */
    """


def test_library_calls_can_be_left_out_or_looked_into(scenario):
    own = {"names": 1, "K.m": 1, "names.<locals>.inner": 1, "neighbour.helper": 1, "leaf": 1}
    assert scenario("names", "--no-libcall").counts == own
    nested = scenario("names", "--nest-libcall")
    assert nested.counts["json.encoder.JSONEncoder.encode"] == 1
    assert nested.read_with("--no-libcall").counts == own


def test_filters_apply(scenario):
    assert scenario("names", "-D 2 -N builtins.* -U K.m -H list.append").counts == {
        "names": 1, "posix.getpid": 1, "json.dumps": 1, "names.<locals>.inner": 1,
        "neighbour.helper": 1}
    assert scenario("names", "-L neighbour.py").counts == {"neighbour.helper": 1}
    assert scenario("values", "-N take@if:arg1<0").counts["take"] == 2


def test_source_lines_are_in_the_recording(scenario):
    assert f"neighbour.helper() {{ /* {SCRIPTS}/neighbour.py:4 */" in \
        scenario("names").show("replay --srcline")


def test_each_resumption_of_a_generator_is_a_call(scenario):
    assert [line.text for line in scenario("generators").graph.lines[1:-1]] == \
        ["count();", "leaf();", "count();", "leaf();", "count();"]


def test_a_coroutine_is_shown_inside_its_event_loop(scenario):
    assert scenario("coroutines", "-N __del__$").graph == """
        coroutines() {
          asyncio.runners.run() {
            task() {
              asyncio.tasks.sleep();
            } /* task */
            task() {
              asyncio.tasks.sleep();
              leaf();
            } /* task */
          } /* asyncio.runners.run */
        } /* coroutines */
    """


def test_exceptions_end_frames(scenario):
    assert scenario("exceptions").graph == """
        exceptions() {
          relay() {
            fail();
            leaf();
          } /* relay */
          builtins.divmod();
          leaf();
        } /* exceptions */
    """


def test_calls_that_an_exception_ends_are_marked(scenario):
    text = scenario("exceptions").show("replay --unwinds --no-event -f none")
    assert re.findall(r"/\* unwound \*/\n *} /\* (\S+)", text) == \
        ["fail", "relay", "builtins.divmod"]
    assert text.count("unwound") == 3


def test_threads_are_traced_from_their_start(scenario):
    tasks = scenario("threads", "-F worker", everywhere=True).tasks
    assert [Counter(line.name for line in graph.lines if line.is_call) for graph in tasks] == \
        [{"worker": 1, "leaf": 100}] * 8


@pytest.mark.parametrize("name", ["foreign_thread", "audited_foreign_thread"])
def test_a_thread_that_native_code_made_is_traced(traced, python, name):
    recording = traced(python, "-F worker", args=[SCRIPTS / "calls.py", name])
    assert recording.counts == {"worker": 1, "leaf": 3}


def test_options_that_miss_python_calls_say_so(traced):
    recording = traced(DEBIAN, "-T hello@read=page-fault", args=["-c", HELLO])
    assert "read= and -W act only at native calls" in recording.notices


def test_multiprocessing_is_followed_however_it_starts(scenario):
    recording = scenario("processes", "-F worker", everywhere=True)
    assert recording.counts == {"worker": 3, "leaf": 30} and len(recording.tasks) == 3


def test_simple_values_are_shown(scenario):
    def calls(options):
        return re.findall(r"take(\(.*);", scenario("values", options).replay)

    long = f'"{"x" * 95}..."'
    assert calls("-a") == [
        '(-7, "é\\n", tuple{...}, True, dict{...}) = -7',
        f"({long}, K{{...}}, tuple{{...}}, 2.500000, dict{{...}}) = {long}",
        "(int{...}, None, tuple{...}, 2.500000, dict{...}) = int{...}"]
    assert calls("-A take@arg4,arg1/x,arg9")[0] == "(True, 0xfffffffffffffff9, ?)"
    assert calls("-R take@retval")[0] == "() = -7"


def test_reading_arguments_keeps_no_object_alive(scenario):
    assert "release(K{...})" in scenario("lifetimes", "-a").replay


@pytest.mark.parametrize("name", ["profiled", "profiled_in_thread"])
def test_the_program_may_profile_itself(scenario, python, name):
    recording = scenario(name, "-F profiled --no-libcall", everywhere=True, blemished=True)
    has_monitoring = not run(python, ["-c", "import sys; sys.monitoring"]).status
    assert recording.stdout.startswith("[5]\n[('call', 'm'), ")
    assert recording.replay.count("GAP: the program set a profiler") == (0 if has_monitoring else 2)
    assert recording.counts["leaf"] == (6 if has_monitoring else 1)
    assert [line.text for line in recording.graph.lines[-2:]] == \
        ["afterwards();", "} /* profiled */"]


def test_a_code_slot_of_the_program_hears_of_no_other_code(traced, python):
    assert traced(python, args=[SCRIPTS / "slots.py"]).stdout == "[7]\n"


def test_the_profile_module_works(traced, python):
    code = "import profile; p = profile.Profile(); p.runcall(abs, 1); print(len(p.timings))"
    traced(python, args=["-c", code], blemished=True)


@pytest.mark.parametrize("pattern", ["^(twice|once)$", "^(twice|once)$@extension"])
def test_native_functions_nest_among_python_ones(scenario, build, pattern):
    library = build("extension.c", "-shared -fPIC", name="extension.so")
    recording = scenario("native", f"-N _find_and_load$ -P {pattern}",
                         env={"PYTHONPATH": str(library.parent)})
    assert recording.graph == """
        native() {
          extension.twice() {
            twice() {
              once() {
                callback() {
                  leaf();
                } /* callback */
              } /* once */
              once() {
                callback() {
                  leaf();
                } /* callback */
              } /* once */
            } /* twice */
          } /* extension.twice */
          leaf();
        } /* native */
    """


@pytest.mark.parametrize("flags", ["", "-fno-plt"])
def test_native_functions_that_end_in_a_tail_call_swallow_nothing(scenario, build, flags):
    shutil.copy(build("extension.c", f"-shared -fPIC {flags}", name="extension.so"), ".")
    recording = scenario("tail_calls", "--no-libcall -P ^(leap|hop|landing)$@extension",
                         blemished=True)
    assert recording.graph == """
        tail_calls() {
          leap(); /* end not observed */
          leaf();
          hop() {
            landing();
          } /* hop */
          leaf();
        } /* tail_calls */
    """


def test_counts_equal_those_of_cprofile(traced, python):
    def last_word(name):
        return re.search(r"(<\w+>|\w+)(' of .*|>| of type .*)?$", name)[1]

    how = {"env": {"PYTHONHASHSEED": "1"}}
    expected, counts = Counter(), Counter()
    for name, calls in json.loads(run(python, SCRIPTS / "library.py", "profile", **how).output):
        expected[last_word(name)] += calls
    del expected["disable"]
    for name, calls in traced(python, "-l -F work", args=[SCRIPTS / "library.py"],
                              **how).counts.items():
        counts[last_word(name)] += calls
    assert counts == expected and counts.total() > 3000


@pytest.mark.parametrize("how", [[SCRIPTS / "surroundings.py", "-x", "two words"],
                                 ["-X", "dev", "-m", "surroundings"],
                                 ["-I", "-S", SCRIPTS / "surroundings.py"]])
def test_the_script_sees_nothing_of_it(traced, python, how):
    environment = {"env": {"PYTHONPATH": str(SCRIPTS)}}
    recording = traced(python, args=how, status=1, **environment)
    assert recording.stderr == run(python, how, **environment).stderr
    assert recording.graph.lines[0].text == "__main__.<module>() {"
    assert recording.counts["main"] == 1


def test_a_virtual_environment_is_a_library(traced, python):
    run(python, "-m venv --without-pip venv").output
    [packages] = Path("venv/lib").glob("*/site-packages")
    shutil.copy(SCRIPTS / "neighbour.py", packages)
    Path("app.py").write_text("import neighbour\nneighbour.helper()\n")
    counts = traced(Path("venv/bin/python"), args="app.py").counts
    assert counts["neighbour.helper"] == 1 and not counts["builtins.abs"]


@pytest.mark.parametrize("name, first_line, mode", [
    ("hello.py", "", 0o644),
    ("hello.py", "", 0o755),
    ("hello.py", "#!/no/such/python", 0o755),
    ("hello.py", "#!/usr/bin/env python9", 0o755),
    ("hello.py", "#!/usr/bin/env python3\r", 0o755),
    ("hello", "#!/usr/bin/env python3", 0o644),
    ("hello", "#!/usr/bin/env -S python3 -u", 0o644),
    ("hello", "#! /usr/bin/python3 -u", 0o755),
])
def test_a_script_needs_no_preparation(name, first_line, mode):
    Path(name).write_text(f"{first_line}\n{HELLO}")
    Path(name).chmod(mode)
    recording, result = record(name)
    assert (result.stdout, result.stderr, recording.counts) == ("hello\n", "", HELLO_COUNTS)


def test_a_shim_is_followed_to_its_interpreter():
    Path("python3").write_text(f'#!/bin/sh\nexec {DEBIAN} "$@"\n')
    Path("python3").chmod(0o755)
    assert record("./python3 -c", [HELLO])[0].counts == HELLO_COUNTS


def test_any_command_may_be_searched_for_python():
    assert record("--python env A=1 python3 -c", [HELLO])[0].counts == HELLO_COUNTS
    assert "no Python program was run" in record("--python true")[1].stderr


def test_no_privilege_is_needed():
    Path("hello.py").write_text(HELLO)
    unprivileged = "setpriv --bounding-set=-all --inh-caps=-all"
    assert record("hello.py", under=unprivileged)[0].counts == HELLO_COUNTS


@unsanitized
@soak
def test_the_interpreter_itself_can_still_be_traced():
    recording, _ = record("-P PyImport_ImportModule python3 -c", [HELLO])
    assert recording.counts["PyImport_ImportModule"] and not recording.counts["hello"]
    recording, result = record("--engine=bpf --force -D 1 python3 -S -c", [HELLO])
    assert recording.facts["engine"] == "bpf" and not recording.counts["hello"]


def test_an_interpreter_that_has_a_profiler_is_monitored_or_named():
    Path("sitecustomize.py").write_text("import sys\nsys.setprofile(lambda *arguments: None)\n")
    recording, result = record("python3 -c", [HELLO], env={"PYTHONPATH": "."})
    assert result.stdout == "hello\n"
    if run(DEBIAN, "-c", ["import sys; sys.monitoring"]).status == 0:
        assert (recording.counts, result.stderr) == (HELLO_COUNTS, "")
    else:
        assert re.search(r"Python 3\.\d+\.\d+ was not traced: .* no profiler set", result.stderr)


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_sanitized_interpreter_survives_being_hooked(traced, sanitizer):
    recording = traced("sanitized_python.c", "--python", under="setarch -R",
                       flags=f"-rdynamic -fsanitize={sanitizer}")
    assert recording.stderr.startswith("hooked\n")
