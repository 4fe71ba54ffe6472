"""A large program: gcc's own cc1plus."""

import shutil
import time
from pathlib import Path

from benchmarks.bench import Bench, Command
from benchmarks.watch import watch

SOURCE = "template <class T> T twice(T n) { return 2 * n; }\nint four() { return twice(2); }\n"


def find_cc1plus(bench: Bench) -> Path:
    return Path(bench.run(["gcc", "-print-prog-name=cc1plus"]).stdout.strip())


def startup(bench: Bench) -> None:
    bench.heading("startup: the whole run of `cc1plus --version`, which compiles nothing")
    program: Command = [find_cc1plus(bench), "--version"]

    def whole_run(command: Command, *forget: str) -> float:
        for name in forget:
            shutil.rmtree(bench.folder / name, ignore_errors=True)
        start = time.monotonic()
        bench.run(command)
        return time.monotonic() - start

    peer, cold, narrow = "uftrace record -P .", "every function, no cache", "-F main -D 2, cached"
    # Each cold run leaves the cache that the narrow one then uses.
    times = bench.medians({
        "untraced": lambda: whole_run(program),
        peer: lambda: whole_run([*peer.split(), *program], "uftrace.data"),
        cold: lambda: whole_run(bench.record("--engine=bpf", *program), "cache"),
        narrow: lambda: whole_run(bench.record("--engine=bpf", "-F", "main", "-D", "2", *program)),
    })
    for name, seconds in times.items():
        bench.figure(name, f"{seconds:7.3f} s")
    for name, limit in (cold, 2), (narrow, 0.25):
        ratio = times[name] / times[peer]
        bench.verdict(f"{name}: {ratio:.2f}x uftrace's (at most {limit}x)", ratio <= limit)


def compilation(bench: Bench) -> None:
    bench.heading("cc1plus: compiling a small file, with every function traced and no cache")
    compiler = find_cc1plus(bench)
    (bench.folder / "small.cc").write_text(SOURCE)
    arguments: Command = ["-quiet", "-nostdinc", "-O2", "small.cc", "-o", "-"]
    expected = bench.run([compiler, *arguments]).stdout
    shutil.rmtree(bench.folder / "cache", ignore_errors=True)
    traced = watch(bench, compiler, arguments, ["--engine=bpf"])
    bench.figure("calls, none lost", f"{bench.recorded_calls():,}")
    bench.verdict("the output is identical", traced.stdout == expected)
    bench.verdict(f"detaching takes {traced.detach_seconds:.2f} s (under 1 s)",
                  traced.detach_seconds < 1)
    bench.verdict(f"the recorder's peak is {traced.peak_megabytes:.0f} MB (under 256 MB)",
                  traced.peak_megabytes < 256)
