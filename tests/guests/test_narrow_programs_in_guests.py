"""The host's kernel may be unable to run 32-bit programs."""

from pathlib import Path

from scenarios.test_narrow_programs import assemble, check_exec


def test_x86_program_runs_when_a_traced_one_starts_it(trace):
    check_exec(assemble(Path("narrow"), "i386-linux-gnu"), trace)
