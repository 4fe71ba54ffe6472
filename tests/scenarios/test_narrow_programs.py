"""32-bit programs are not traced, and uktrace says so."""

from pathlib import Path

from harness.commands import uktrace
from harness.programs import PROGRAMS, compile_to


def assemble(output, target):
    return compile_to(output.resolve(), PROGRAMS / "narrow.S",
                      f"--target={target} -nostdlib -static -fuse-ld=lld", cc="clang")


def check_refusal(program, engine, under=()):
    result = uktrace(f"record --engine={engine}", program, under=under)
    assert result.status not in (0, 7)
    assert "32-bit); this uktrace traces 64-bit" in result.notices
    assert not Path("uktrace.data").exists()


def check_exec(program, trace):
    traced = trace("tasks.c:plain_exec", args=[program], status=7, blemished=True)
    assert traced.graph.only("main step execv").calls == [("main", 0), ("step", 1), ("execv", 1)]
    assert "GAP: " in traced.replay and "calls may be missing" in traced.notices


def test_x86_program_is_refused(engine):
    check_refusal(assemble(Path("narrow"), "i386-linux-gnu"), engine)
