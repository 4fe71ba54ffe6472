"""What only aarch64 has."""

import re
from pathlib import Path

import pytest

from harness.commands import run
from harness.engines import mcount_only
from scenarios import test_interruptions, test_narrow_programs

pytestmark = pytest.mark.newest_kernel


def test_conditional_tail_calls(trace):
    assert trace("aarch64/instructions.c:conditional_tail_calls").graph.calls == [
        ("main", 0), *(call for name in ("if_zero", "if_bit", "if_less")
                       for call in [(name, 1), ("target", 2), (name, 1)])]


def test_exclusive_accesses_literals_and_loops_at_the_entry(trace):
    traced = trace("aarch64/instructions.c:awkward_functions")
    assert traced.graph.paths == {
        "main": 1, **{f"main/{path}": 1 for path in [
            "add_exclusive", "count_down", "own_address", "link_as_scratch",
            "link_as_scratch/target", "from_pool", "from_pool/target", "after"]}}


def test_branches_that_authenticate(trace):
    assert trace("aarch64/instructions.c:authenticating_branches").graph == """
        main() {
          processor_signs();
          signed_return() {
            target();
          } /* signed_return */
          signed_call() {
            target();
          } /* signed_call */
          after();
        } /* main */
    """


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_builtin_longjmp(trace, level):
    test_interruptions.test_builtin_longjmp(trace, "gcc", level)


def test_outlined_code_is_part_of_its_callers(trace, build):
    program = build("aarch64/frameless.c", "-Oz", "clang")
    assert re.search(r"mov\tx\d+, x30\n.*\tbl\t.*<OUTLINED", run("objdump -d", program).output)
    assert trace(program).graph == """
        main() {
          plain();
          jumps_on() {
            inner();
          } /* jumps_on */
          jumps_on();
          frames_later() {
            inner();
          } /* frames_later */
          frames_later();
        } /* main */
    """


def test_guarded_code_stays_guarded(trace, build):
    # The C library's start files have no landing marks.
    library = build.library("aarch64/guarded.c",
                            "-DLIBRARY -mbranch-protection=standard -nostartfiles")
    traced = trace("aarch64/guarded.c", f"--no-libcall -P . -P .@{library.name}",
                   flags=str(library), blemished=True)
    assert traced.graph.only("main relay inner").calls[:4] == [
        ("main", 0), ("relay", 1), ("inner", 2), ("inner", 2)]


@mcount_only
def test_exceptions_pass_through_thunks(trace, build):
    flags = "-mbranch-protection=standard -fnon-call-exceptions"
    library = build.library("aarch64/thunks.cc", f"-DLIBRARY {flags}")
    paths = trace("aarch64/thunks.cc", flags=f"{flags} {library}").graph.only("jumper caught").paths
    assert paths == {"jumper": 2, "caught": 2}


@mcount_only
def test_every_register_is_kept(trace):
    traced = trace("aarch64/registers.c", "-A bystander@arg1 -R bystander@retval", flags="-pthread")
    assert traced.counts["bystander"] == 3000


@mcount_only
def test_scalable_vectors_outlive_the_reading_of_a_string(trace):
    traced = trace("aarch64/scalable.c", "-A total@arg1/s", flags="-march=armv8-a+sve")
    assert 'total("even lanes");' in traced.replay


def test_arm_program_is_refused(guest, engine):
    test_narrow_programs.check_refusal(narrow(), engine, guest)


def test_arm_program_runs_when_a_traced_one_starts_it(trace):
    test_narrow_programs.check_exec(narrow(), trace)


def narrow():
    return test_narrow_programs.assemble(Path("narrow"), "arm-linux-gnueabi")
