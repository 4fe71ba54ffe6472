"""The bpf engine on stock kernels. A recording takes seconds there, so these are a few of many."""

import pytest

from harness.engines import bpf_only
from scenarios import (test_backtraces, test_cases, test_libraries, test_signals, test_tasks,
                       test_values)

pytestmark = bpf_only

test_exec_from_a_thread = test_tasks.test_exec_from_a_thread
test_fork_in_a_thread = test_tasks.test_fork_in_a_thread
test_reopened_library = test_libraries.test_library_is_closed_and_opened_again
test_faulting_function = test_signals.test_fault_is_handled_inside_the_faulting_function
test_explicit_formats_and_places = test_values.test_explicit_formats_and_places


@pytest.mark.parametrize("name", [
    "cold-part.c", "deep-recursion.c", "dlopen-runpath.c", "exception-rethrow.cc",
    "exit-without-return.c", "lock-prefix.c", "own-malloc.c", "ucontext-fibers.c",
    "unreadable-string.c",
])
def test_case(trace, name):
    test_cases.test_case(trace, name, "")


def test_each_thread_has_its_own_graph(trace):
    test_tasks.test_each_thread_has_its_own_graph(trace, "")


def test_child_goes_on_with_uretprobes(trace):
    test_tasks.test_child_goes_on_in_the_frames_of_its_parent(trace, "--probes=classic")


@pytest.mark.parametrize("scenario, args", [
    ("plain_vfork", ""), ("clone_with_stack", "shared-memory")])
def test_processes_that_share_their_memory(trace, scenario, args):
    test_tasks.test_calls_are_made_by_the_right_process(trace, scenario, args, "")


def test_backtrace_from_a_signal_stack(trace):
    test_backtraces.test_hard_places(trace, "on_signal_stack", [],
                                     "leaf on_signal - interrupt main - _start")


def test_spawned_program(trace, build):
    test_tasks.test_program_started_by_the_program(trace, build, "spawn")
