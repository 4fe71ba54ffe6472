"""Rust programs, as Debian's compiler and the one on the PATH build them."""

import re
from pathlib import Path

import pytest

from harness.cache import cached
from harness.commands import TESTS, run, words
from harness.engines import mcount_only
from harness.programs import PROGRAMS
from harness.rust import COMPILERS, PROFILES, compile_rust, random_rust
from harness.targets import soak, unsanitized, varies

pytestmark = varies("rustc")

SEED = 2


@pytest.fixture(params=COMPILERS)
def rustc(request):
    return request.param


@pytest.fixture(scope="session")
def rust(tmp_path_factory):
    built = {}

    def build(compiler, name, flags):
        key = compiler, name, flags
        if key not in built:
            source, output = PROGRAMS / f"{name}.rs", tmp_path_factory.mktemp("rust") / name
            built[key] = cached(output, words([compiler], source, flags),
                                lambda: compile_rust(compiler, source, output, flags), "-vV")
        return built[key]

    return build


def calls_of(replay, crate):
    """The arguments and the result of each call to a function of the crate."""
    return re.findall(rf"\| *{crate}::(\w+)\((.*)\)(?: = (.*))?;", replay)


@varies("rustc", "flags")
@pytest.mark.parametrize("flags", [*PROFILES.values(),
                                   "-C opt-level=3 -C symbol-mangling-version=v0"])
def test_threads_and_caught_panics_have_exact_counts_and_plain_names(trace, rust, rustc, flags):
    recording = trace(rust(rustc, "panics", flags))
    expected = {"panics::main": 1, "panics::worker": 4, "panics::guarded": 81,
                "panics::fragile": 81, "panics::leaf": 72, "panics::describe": 2,
                "panics::shapes::Square::new": 1,
                "<panics::shapes::Square as panics::shapes::Shape>::area": 1,
                "<panics::Guard as core::ops::drop::Drop>::drop": 81}
    assert {name: recording.counts[name] for name in expected} == expected
    assert not [name for name in recording.counts
                if re.search(r"^_R|^_ZN|[0-9a-f]{16}|\$|\.llvm|::<[^i]", name)]
    assert len(recording.tasks) == 6 and not recording.remaining


def test_a_caught_panic_ends_the_frames_that_it_unwinds(trace, rust, rustc):
    recording = trace(rust(rustc, "panics", PROFILES["release"]),
                      "--no-libcall -P ^panics::(worker|guarded|fragile|leaf)$")
    returned = ["panics::guarded() {", "panics::fragile() {", "panics::leaf();",
                "} /* panics::fragile */", "} /* panics::guarded */"]
    unwound = ["panics::guarded() {", "panics::fragile();", "} /* panics::guarded */"]
    inside = [line for n in range(20) for line in (unwound if n % 10 == 3 else returned)]
    graphs = [[line.text for line in graph.lines] for graph in recording.tasks]
    assert graphs.count(["panics::worker() {", *inside, "} /* panics::worker */"]) == 4


@varies("rustc", "profile")
@pytest.mark.parametrize("profile", PROFILES)
def test_scalars_and_strings_are_shown_whatever_comes_before_them(trace, rust, rustc, profile):
    recording = trace(rust(rustc, "arguments", f"-g {PROFILES[profile]}"),
                      "-a --no-libcall -P ^arguments::[a-z_]+$ -U arguments::main")
    word, reals = '"hello, world"', trace.engine == "mcount"
    calls = calls_of(recording.replay, "arguments")
    assert calls[:17] == [
        ("integers", "-1, 2, -300000, 4, -5, 6", "-6"),
        ("small", "true, 'a', 'é', Green", "false"),
        ("reals", *(("1.500000, 2, 0.250000", "3.000000") if reals else ("?, 2, ?", "?"))),
        ("texts", '"hello", 7, ""', "5"),
        ("texts", f'"{"x" * 95}...", 8, "a..."', "203"),
        ("spilled", '"a", "bb", 3, "ccc", 5', ""),
        ("after_slice", "&[i32]{...}, 11", ""),
        ("after_pair", f"Pair{{...}}, 12, {word}", ""),
        ("after_large", f"Large{{...}}, 13, {word}", ""),
        ("after_mixed", "Mixed{...}, 14", ""),
        ("after_empty", "Empty{}, 15", ""),
        ("after_option", "Option{...}, 16", ""),
        ("after_string", "String{...}, 17", ""),
        ("after_wide", "1, u128{...}, 18", ""),
        ("gives_string", f"19, {word}", "String{...}"),
        ("gives_mixed", "20, 21", "Mixed{...}"),
        ("gives_text", f"{word}, 7", "&str{...}"),
    ]
    dropped = profile == "release"
    assert calls[17][:2] == ("ignores_first", "?, 23" if dropped else "22, 23")
    assert calls[18][:2] == ("takes_constant", "?, 25" if dropped else "24, 25")


@varies("rustc", "profile", "least_known", "owner")
@mcount_only
@pytest.mark.parametrize("profile, least_known, owner", [
    ("debug", 0.9, "made"), ("release", 0.6, "made"), ("release", 0.6, "made::S")])
def test_no_value_is_ever_wrong(trace, rustc, profile, least_known, owner):
    source, passed = random_rust(SEED, 100, as_methods=owner != "made")
    Path("made.rs").write_text(source)
    program = compile_rust(rustc, Path("made.rs"), Path.cwd() / "made", f"-g {PROFILES[profile]}")
    calls = calls_of(trace(program, f"-a --no-libcall -P ^{owner}::f[0-9]+$").replay, owner)
    assert len(calls) == len(passed)
    pairs = []
    for number, (name, arguments, result) in enumerate(calls):
        shown = re.sub(r"(\([^)]*\)|\[[^]]*\])\{", "{", arguments).split(", ")
        assert name == f"f{number}" and len(shown) == len(passed[number]), arguments
        pairs += [(name, *pair) for pair in zip(shown, passed[number]) if pair[1]]
        assert result in ("?", str(3 * number + 1)), name
    assert not [pair for pair in pairs if pair[1] not in ("?", pair[2])]
    known = sum(pair[1] != "?" for pair in pairs) / len(pairs)
    assert known >= least_known


def test_ripgrep_finds_the_same(trace):
    recording = trace(Path("/usr/bin/rg"), args=f"--sort path 'st[a-z]+c int' {TESTS}/cases")
    assert "own-malloc.c:static int lock;" in recording.stdout
    assert recording.counts.total() > 10_000
    assert "reads or copies its bytes" not in recording.show("info")


@unsanitized
@soak
def test_ripgrep_finds_the_same_in_several_threads(trace):
    search = f"--threads 4 --count static {TESTS}/cases"
    recording = trace(Path("/usr/bin/rg"), args=search, repeatable=False, blemished=True)
    assert sorted(recording.stdout.split()) == sorted(run("/usr/bin/rg", search).output.split())
    assert len(recording.tasks) == 5
