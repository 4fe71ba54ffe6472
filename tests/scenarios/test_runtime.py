"""What code inside the process could disturb. A program must notice neither engine."""

import pytest

from harness.commands import with_mounts
from harness.engines import mcount_only
from harness.targets import unsanitized, varies

CLOCK_SOURCE = "/sys/devices/system/clocksource/clocksource0/current_clocksource"
CLOCKS = {
    "usual": (),
    "fallback": with_mounts(f"echo hpet >source; mount --bind source {CLOCK_SOURCE}"),
}

each_clock = pytest.mark.parametrize("clock", [
    "usual", pytest.param("fallback", marks=mcount_only),
])
plain_and_profiled = pytest.mark.parametrize("flags", ["", "-pg"])


@each_clock
def test_every_register_and_errno_is_kept(trace, clock):
    traced = trace("registers.c", under=CLOCKS[clock])
    assert traced.stdout == "errno 0\nmain 0\nthread 0\nchild 0\n"
    assert [task.counts["bystander"] for task in traced.tasks] == [1500, 1500, 1500]


@mcount_only
def test_system_clock_is_read_where_the_cycle_counter_is_unfit(trace):
    traced = trace("sleeps.c", under=CLOCKS["fallback"])
    assert traced.facts["clock"] == "clock_gettime"
    assert traced.graph == trace("sleeps.c").graph
    assert traced.report["inline_sleep"].total >= 0.2


@unsanitized
@varies("flags", "clock")
@mcount_only
@each_clock
@pytest.mark.parametrize("flags", ["", "-pg", "-finstrument-functions"])
def test_fast_timer_during_hot_calls_costs_no_call(trace, flags, clock):
    traced = trace("signals.c:long_storm", flags=flags, repeatable=False, under=CLOCKS[clock])
    rounds, signals = map(int, traced.stdout.split())
    counts = traced.counts
    assert [counts[name] for name in ("busy", "after", "on_signal", "note")] == \
        [rounds, rounds, signals, signals]
    assert traced.notices == ""


@mcount_only
def test_handler_that_is_kept_from_running_costs_no_call(trace):
    traced = trace("signals.c:stalling_storm", "--no-libcall", repeatable=False)
    assert traced.counts["on_signal_stall"] >= 100 and traced.notices == ""


def test_tracing_goes_on_after_handlers_that_jump_out_of_hot_calls(trace):
    traced = trace("signals.c:storm_of_jumps", blemished=True)
    assert traced.counts["escape"] == 20
    assert traced.graph.paths["main/note"] == 1


@varies("flags", "clock")
@each_clock
@plain_and_profiled
@pytest.mark.parametrize("scenario, workers", [
    ("alone", 1), ("with_threads", 3), ("with_a_child", 2),
])
def test_seccomp_allow_list(trace, scenario, workers, flags, clock):
    traced = trace(f"sandbox.c:{scenario}", flags=flags, under=CLOCKS[clock])
    assert [task.counts["step"] for task in traced.tasks if task.counts["work"]] == \
        workers * [20000]


@pytest.mark.parametrize("scenario", ["strict_mode", "no_cycle_counter"])
def test_program_that_forbids_the_cycle_counter_is_traced_or_marked(trace, scenario):
    traced = trace(f"sandbox.c:{scenario}", blemished=True)
    assert traced.counts["step"] == 20000 or "GAP: " in traced.replay


@varies("cc", "flags")
@mcount_only
@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("sanitizer", ["address", "thread", "undefined"])
@plain_and_profiled
def test_sanitized_program_with_threads_jumps_and_children(trace, sanitizer, cc, flags):
    traced = trace("core.cc", cc=cc, flags=f"-fsanitize={sanitizer} {flags}", under="setarch -R")
    assert "Sanitizer" not in traced.stderr and "runtime error" not in traced.stderr
    assert [task.counts["inner"] for task in traced.tasks if task.counts["leaf"]] == [1, 1, 1]
    assert traced.tasks[0].only("main exceptions long_jump signals after").paths == {
        "main": 1, "main/after": 2,
        **{f"main/{name}{rest}": 1
           for name in ("exceptions", "long_jump", "signals") for rest in ("", "/after")}}


@pytest.fixture
def lookups(build):
    """Builds a scenario against a library, which alone has the plugin in its search path."""
    def link(scenario, flags):
        folder = build.library("library.c").parent
        library = build.library("lookups.c",
                                f"-DLIBRARY {flags} -Wl,--enable-new-dtags,-rpath,{folder}")
        return build(f"lookups.c:{scenario}", f"{flags} -Wl,--no-as-needed {library}")
    return link


each_reach = pytest.mark.parametrize("flags, options", [
    ("", ""), ("", "-l"), ("", "-P . -P .@liblookups"), ("-pg", ""),
])


@varies("flags", "options")
@each_reach
def test_next_symbol_is_found_from_the_caller_on(trace, lookups, flags, options):
    assert trace(lookups("next_symbol", flags), options).stdout == "program\nlibrary\n"


@varies("flags", "options")
@each_reach
@pytest.mark.parametrize("scenario", ["search_paths", "search_after_tail_call"])
def test_dlopen_searches_the_path_of_its_caller(trace, lookups, scenario, flags, options):
    assert trace(lookups(scenario, flags), options, args="liblibrary.so").counts["dlopen"] >= 1


def test_library_that_the_user_preloads_still_comes_first(trace, build):
    library = build.library("lookups.c", "-DLIBRARY")
    program = build("linked.c", str(build.library("library.c")))
    traced = trace(program, env={"LD_PRELOAD": str(library)})
    assert traced.stdout == "library\n"
    assert traced.counts["callback"] == 1
