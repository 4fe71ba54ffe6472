"""Each guest's verifier takes all of the BPF programs, also as new clangs compile them."""

import re
from pathlib import Path

from harness.commands import BUILD, TESTS, run

OBJECTS = {"uktrace.bpf": "uktrace.skel.h", "usdt.bpf": "usdt.skel.h"}
CLANGS = [path for path in Path("/usr/bin").glob("clang-[0-9][0-9]") if path.name >= "clang-18"]


def programs_of_the_build():
    text = "".join((BUILD / skeleton).read_text() for skeleton in OBJECTS.values())
    return sorted(re.findall(r"struct bpf_program \*(\w+);", text))


def test_every_program_loads(guest, build, tmp_path):
    def check(folder):
        result = run(guest, build("load_bpf.c", "-lbpf"), [folder / name for name in OBJECTS])
        assert result.status == 0, f"{folder.name}:\n{result.stderr[-4000:]}"
        assert sorted(result.stdout.split()) == programs_of_the_build()

    assert CLANGS, "run tools/install-packages clangs"
    assert "on_site" in programs_of_the_build()
    check(BUILD)
    for clang in CLANGS:
        folder = tmp_path / clang.name
        run("make -s -C", TESTS.parent, f"CLANG={clang} BUILD={folder}",
            [folder / skeleton for skeleton in OBJECTS.values()], env={"MAKEFLAGS": ""}).output
        check(folder)
