"""Runs each libFuzzer target: for FUZZ_SECONDS if that is set, and else for a short seeded pass.

A finding is kept in the build's fuzz/ folder. Give it to tests/fuzz/TARGET there to see it again.
"""

import os
import subprocess
from pathlib import Path

import pytest

import seeds
from harness.commands import BUILD

SECONDS = int(os.environ.get("FUZZ_SECONDS", 0))
SHORT_PASSES = {"recording": 3000, "importer": 1500, "reception": 5000, "options": 10000,
                "planner": 1500, "engines": 1500}
LIMITS = ["-rss_limit_mb=1024", "-timeout=30", "-close_fd_mask=2", "-print_final_stats=1",
          "-entropic=0"]  # with so many features, that schedule takes a third of the time
# Freed memory that AddressSanitizer holds back would count towards the limit.
SANITIZERS = {"ASAN_OPTIONS": "quarantine_size_mb=32", "UBSAN_OPTIONS": "print_stacktrace=1"}


@pytest.mark.parametrize("target", SHORT_PASSES)
def test_fuzz(target, build):
    first, kept = Path.cwd() / "seeds", BUILD / "fuzz" / target
    first.mkdir()
    for number, data in enumerate(getattr(seeds, target)(build)):
        (first / str(number)).write_bytes(data)
    kept.mkdir(parents=True, exist_ok=True)
    extent = [f"-max_total_time={SECONDS}", kept] if SECONDS else \
        ["-seed=1", f"-runs={SHORT_PASSES[target]}"]
    log = Path(f"{kept}.log")
    with log.open("w") as output:
        status = subprocess.call(
            [BUILD / "tests/fuzz" / target, *LIMITS, f"-artifact_prefix={kept}-", *extent, first],
            stdin=subprocess.DEVNULL, stderr=output,
            env={**os.environ, **SANITIZERS, "TMPDIR": str(Path.cwd())})
    report = log.read_text(errors="replace")
    assert status == 0 and "stat::number_of_executed_units" in report, report[-8000:]
    print(report[report.rindex("Done "):])
