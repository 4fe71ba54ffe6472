"""Scripts, over a recording and during one."""

import os
import re
import signal
import textwrap
from collections import Counter
from pathlib import Path

import pytest

from harness.commands import TESTS, UKTRACE, finish, read_until, run, started, uktrace, wait_until
from harness.engines import mcount_only
from harness.puppet import puppet
from harness.targets import varies
from harness.tracing import Recording

EXAMPLES = TESTS.parent / "tools/examples"
LANGUAGES = ["py", "lua"]

COUNTING = {
    "py": """
        import collections
        calls = collections.Counter()
        def uftrace_entry(ctx): calls[ctx["name"]] += 1
        def uftrace_end():
            for name in calls: print("calls", calls[name], name)
    """,
    "lua": """
        local calls = {}
        function uftrace_entry(ctx) calls[ctx.name] = (calls[ctx.name] or 0) + 1 end
        function uftrace_end()
          for name, count in pairs(calls) do print("calls " .. count .. " " .. name) end
        end
    """,
}

# These print every key and value of every context, with its type.
SHOWING = {
    "py": """
        def shown(kind):
            return lambda ctx: print(kind, sorted((k, v) for k, v in ctx.items() if k != "version"))
        uftrace_begin, uftrace_entry, uftrace_exit, uftrace_event = map(shown, "B><E")
        def uftrace_end(*nothing): print("end", nothing, __name__)
    """,
    "lua": """
        local function text(value)
          if type(value) == "number" then return string.format("%.17g", value) end
          if type(value) ~= "table" then return type(value) .. ":" .. tostring(value) end
          local parts = {}
          value.version = nil
          for key, item in pairs(value) do parts[#parts + 1] = key .. "=" .. text(item) end
          table.sort(parts)
          return "{" .. table.concat(parts, " ") .. "}"
        end
        local function shown(kind) return function(ctx) print(kind, text(ctx)) end end
        uftrace_begin, uftrace_entry, uftrace_exit = shown("B"), shown(">"), shown("<")
        uftrace_event, uftrace_end = shown("E"), shown("end")
    """,
}
ONLY_SHORT_NAMES = {"py": 'UFTRACE_FUNCS = ["^.$", "nap"]', "lua": 'UFTRACE_FUNCS = {"^.$", "nap"}'}


def script(text, language="py", name="mine"):
    path = Path(f"{name}.{language}")
    path.write_text(textwrap.dedent(text).lstrip("\n") + "\n")
    return path


def counted(output):
    return Counter({name: int(count) for count, name in
                    re.findall(r"^calls (\d+) (.*)", output, re.MULTILINE)})


@pytest.fixture(autouse=True)
def buffered_output(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


@pytest.fixture
def recorded(build):
    uktrace("record --engine=mcount", build("nested.c")).output


@varies("program", "options")
@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("program, options", [
    ("tasks.c:parallel_threads", ""),
    ("tasks.c:fork_tree", ""),
    ("fibers.c", ""),
    ("names.cc", "--demangle=full"),
    ("nested.c", "-F b -D 2"),
])
def test_counts_are_those_of_report(record, build, language, program, options):
    counting = script(COUNTING[language], language)
    during = uktrace(record, "-S", counting, options, build(program, "-pthread")).output
    expected = Recording(options=options).counts
    assert expected and counted(during) == expected
    assert counted(uktrace("script -S", counting, options).output) == expected


def test_live_and_script_with_record(build, engine):
    counting, program = script(COUNTING["py"]), build("nested.c")
    shown = uktrace(f"--engine={engine} -F b -S", counting, program).output
    assert counted(shown) == {"b": 1, "c": 1, "leaf": 1}
    assert shown.index("calls 1 leaf") < shown.index("} /* b */")
    assert not Path("uktrace.data").exists()
    shown = uktrace(f"script --engine={engine} -F a -H a -S", counting, "--record", program).output
    assert counted(shown) == Recording().counts == {"b": 1, "c": 1, "leaf": 2}


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("recording, reading, limited", [
    ("-A recurse@arg1 -R recurse@retval -T a@read=page-fault -W cpu", "one two", False),
    ("-a --no-event", "--no-args -D 3 -N b", False),
    ("--no-event", "-H a", True),
])
def test_contexts_are_those_of_uftrace(build, language, recording, reading, limited):
    run("uftrace record", recording, build("compared.c:plain", "-O0 -g -pg -pthread")).output
    showing = script(textwrap.dedent(SHOWING[language]) + limited * ONLY_SHORT_NAMES[language],
                     language)
    ours = uktrace("script -S", showing, reading).output
    # uftrace's manual has the plus signs in a difference, but its scripts do not get them.
    assert ours.replace("=+", "=") == run("uftrace script -S", showing, reading).output
    assert ours.count("\n") > 5


def test_contexts_are_the_same_during_a_recording(record, build):
    showing = script(SHOWING["py"])
    during = uktrace(record, "-a -S", showing, build("compared.c:threads", "-O0 -g -pthread"), "x")
    after = uktrace("script -S", showing).output.splitlines()
    first, *rest = during.output.splitlines()
    assert re.fullmatch(r"B \[\('cmds', \('.*compared', 'x'\)\), \('record', True\)\]", first)
    assert after[0] == "B [('cmds', ()), ('record', False)]"
    assert sorted(rest) == sorted(after[1:])


@mcount_only
@pytest.mark.parametrize("language, text, expected", [
    ("py", """
        # uftrace-option: -F typed -A typed@arg1/i32,arg2/u,arg3/c,arg4/s,fparg1
        #uftrace-option: -R typed@retval/i32
        def uftrace_entry(ctx): print(ctx["args"])
        def uftrace_exit(ctx): print(ctx["retval"])
     """, "(-5, 4000000000, 'x', 'é\\\\xff', 2.5)\n-6\n"),
    ("lua", """
        -- uftrace-option: -F typed -A typed@arg1/i32,arg2/u,arg3/c,fparg1 -R typed@retval/i32
        function uftrace_entry(ctx) print(unpack(ctx.args)) end
        function uftrace_exit(ctx) print(ctx.retval) end
     """, "-5\t4000000000\tx\t2.5\n-6\n"),
])
def test_options_in_a_comment_and_types_of_values(record, language, text, expected):
    Path("typed.c").write_text(r"""
        int typed(int a, unsigned long b, char c, const char *d, double e) { return a - 1; }
        int main(void) { return typed(-5, 4000000000, 'x', "\xc3\xa9\xff", 2.5) + 6; }
    """)
    run("gcc -o typed typed.c").output
    path, utf8 = script(text, language), {"LC_ALL": "C.UTF-8"}
    assert uktrace(record, "-S", path, "./typed", env=utf8).output == expected
    assert uktrace("script -S", path, env=utf8).output == expected


FAULTY = {
    "py": """
        def uftrace_entry(ctx):
            if ctx["name"] == "leaf":
                return ctx["nonsense"]
        def uftrace_end(): print("the end")
    """,
    "lua": """
        function uftrace_entry(ctx)
          if ctx.name == "leaf" then
            return ctx.nonsense.more
          end
        end
        function uftrace_end() print("the end") end
    """,
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_error_has_its_line_and_the_recording_is_kept(record, build, language):
    path = script(FAULTY[language], language, name="a_rather_long_name" * 5)
    for result in uktrace(record, "-S", path, build("nested.c")), uktrace("script -S", path):
        assert (result.status, result.stdout) == (1, "the end\n")
        assert re.fullmatch(rf"uktrace: {path}:3: .*nonsense.* \(in uftrace_entry\)\n"
                            rf"uktrace: {path} failed in 2 calls", result.notices)
    assert Recording().counts["leaf"] == 2


@pytest.mark.parametrize("language, text, message", [
    ("py", "\ndef broken(:", "mine.py:1: SyntaxError"),
    ("py", "x = 1\nimport no_such_module", "mine.py:2: ModuleNotFoundError"),
    ("py", "UFTRACE_FUNCS = [1]\nuftrace_end = print", "UFTRACE_FUNCS: it must be a list"),
    ("py", "def uftrace_begin(ctx): exit('no use')", "exited with 'no use'"),
    ("py", "# uftrace-option: -A 'open", "mine.py:1: a quote is not closed"),
    ("py", "# uftrace-option: /bin/true", "'/bin/true' is no option"),
    ("py", "raise ValueError('one\\ntwo')", "mine.py:1: ValueError: one two"),
    ("lua", "require 'absent'", "mine.lua:1: module 'absent' not found: no field"),
    ("lua", "x = 1\nfunction (", "mine.lua:2:"),
    ("lua", "x = 1\nerror({})", "mine.lua:2: an error that is no string"),
    ("lua", "UFTRACE_FUNCS = {'a(['}\nuftrace_end = print", "UFTRACE_FUNCS"),
    ("rb", "", "end its name in .py or .lua"),
])
def test_program_is_not_run_after_a_bad_script(language, text, message):
    result = uktrace("record --engine=mcount -S", script(text, language), "touch ran")
    assert result.status == 1 and message in result.notices
    assert not Path("ran").exists() and not Path("uktrace.data").exists()


@pytest.mark.parametrize("arguments, message", [
    ("script", "name a .py or .lua file with -S"),
    ("script -S absent.py", "cannot read the script absent.py"),
    ("script -S absent.py --record true", "cannot read the script absent.py"),
    ("script -S mine.py --record", "no program to trace"),
    ("script -S mine.py -A f", "does not apply to script"),
    ("script -S mine.py -S mine.py", "only one script can run"),
    ("script -S mine.py", "cannot open uktrace.data"),
    ("record -S mine.py ./absent", "cannot run ./absent"),
])
def test_bad_command_lines(arguments, message):
    script("uftrace_begin = uftrace_end = print")
    result = uktrace(arguments)
    assert (result.status, result.stdout) == (1, "") and message in result.notices


@pytest.mark.parametrize("language, text, status, message", [
    ("py", "import os\ndef uftrace_entry(ctx): os.abort()", 1, "ended by signal 6"),
    ("py", "def uftrace_entry(ctx): exit(3)", 1, "exited with 3"),
    ("py", "def uftrace_entry(ctx): exit()", 0, ""),
    ("lua", "function uftrace_entry(ctx) os.exit(4) end", 1, "exited with 4"),
])
def test_recording_outlives_its_script(record, build, language, text, status, message):
    result = uktrace(record, "-S", script(text, language), build("nested.c"))
    assert result.status == status and message in result.notices
    assert Recording().counts["leaf"] == 2


@varies("scenario")
@pytest.mark.parametrize("scenario", ["descriptors", "environment", "process_state"])
@pytest.mark.parametrize("command", ["record", "script --record"])
def test_program_inherits_nothing_from_a_script(build, engine, command, scenario):
    meddler = script("""
        import locale, os, resource, signal
        os.environ["MEDDLED"] = "yes"
        os.set_inheritable(os.open("/dev/null", os.O_RDONLY), True)
        os.umask(0o77)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        resource.setrlimit(resource.RLIMIT_NOFILE, (99, 99))
        def uftrace_end(): pass
    """)
    program, plain = build(f"surroundings.c:{scenario}"), "env -u LC_ALL -u LANG -u LC_CTYPE"
    traced = uktrace(command, f"--engine={engine} -S", meddler, program, under=plain)
    assert traced.output == run(plain, program).output


def test_script_stays_out_of_a_recording_on_the_standard_output(build):
    with open("uktrace.data", "w") as data:
        result = uktrace("record --engine=mcount -d - -S", script(COUNTING["py"]),
                         build("nested.c"), stdout=data)
    assert counted(result.stderr) == Recording().counts and not uktrace("report").notices


def test_script_gets_the_status_of_its_own_children(record, build):
    spawner = script("""
        import subprocess
        def uftrace_entry(ctx): print(subprocess.run(["sh", "-c", "exit 7"]).returncode)
    """)
    assert uktrace(record, "-F a -S", spawner, build("nested.c")).output == "7\n" * 5


def test_script_follows_a_running_program_and_outlasts_ctrl_c(record, build):
    follower = script("""
        UFTRACE_FUNCS = ["mark", "on_signal"]
        def uftrace_exit(ctx): print("saw", ctx["name"])
        def uftrace_end(): print("the end")
    """)
    with puppet(UKTRACE, record, "-S", follower, build("puppet.c", "-pthread")) as program:
        assert {program.ask("mark"), program.answer()} == {"0", "saw mark"}
        os.killpg(program.process.pid, signal.SIGINT)
        assert program.answer() == "saw on_signal"
        assert program.finish().output == "finished\nthe end\n"


@mcount_only
def test_slow_script_holds_nothing_up_and_misses_nothing(record, build):
    os.mkfifo("gate")
    slow = script(textwrap.dedent(COUNTING["lua"]) + textwrap.dedent("""
        local count = uftrace_entry
        function uftrace_entry(ctx)
          io.open("gate"):read()
          uftrace_entry = count
          count(ctx)
        end
    """), "lua")
    with puppet(UKTRACE, record, "-S", slow, build("puppet.c", "-pthread")) as program:
        program.ask("work 1500000")
        program.process.stdin.close()
        assert program.answer() == "finished"
        wait_until(lambda: not uktrace("info").stderr)
        Path("gate").write_text("\n")
        assert counted(read_until(program.process.stdout.fileno())) == Recording().counts


@pytest.mark.parametrize("language, text", [
    ("py", "def uftrace_entry(ctx): print('x' * 99999)"),
    ("lua", "function uftrace_entry(ctx) print(string.rep('x', 99999)) end"),
])
def test_reader_may_leave_early(recorded, language, text):
    with started(UKTRACE, "script -S", script(text, language)) as process:
        process.stdout.close()
        process.stdout = None
        result = finish(process)
    assert (result.status, result.stderr) == (0, "")


@pytest.mark.parametrize("language", LANGUAGES)
def test_lost_output_is_an_error(recorded, language):
    with open("/dev/full", "w") as full:
        result = uktrace("script -S", script(COUNTING[language], language), stdout=full)
    assert result.status == 1 and "cannot write the output" in result.notices


def test_python_script_is_an_ordinary_module(recorded):
    Path("folder").mkdir()
    script("ANSWER = 42", name="folder/neighbour")
    path = script("""
        import ctypes, json, neighbour
        log = open("log", "w")
        def uftrace_end(): log.write(json.dumps(neighbour.ANSWER))
    """, name="folder/json")
    uktrace("script -S", path).output
    assert Path("log").read_text() == "42"
    assert sorted(os.listdir("folder")) == ["json.py", "neighbour.py"]


def test_lua_script_finds_its_neighbours(recorded):
    Path("folder").mkdir()
    script("return 42", "lua", name="folder/neighbour")
    path = script("function uftrace_end() print(require 'neighbour') end", "lua", name="folder/a")
    assert uktrace("script -S", path).output == "42\n"


def test_interpreters_are_not_linked():
    assert not re.search("python|lua", run("ldd", UKTRACE).output)


def test_example_histogram(recorded):
    heading, *rows = uktrace("script -S", EXAMPLES / "histogram.lua", "leaf").output.splitlines()
    assert heading == "leaf: 2 calls"
    assert sum(int(row.split()[3]) for row in rows) == 2
