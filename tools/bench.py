"""Measures uktrace beside its peers, and says which targets it meets. Needs root."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from benchmarks import (
    compiler, flight, hooks, injection, interpreter, kernel, overhead, reading, recorder, service,
    tui)
from benchmarks.bench import Bench, BenchError
from services.server import ServiceError

PARTS = {
    "sqlite": overhead.sqlite,
    "lua": overhead.lua,
    "memory": overhead.memory,
    "flight": flight.flight,
    "reading": reading.reading,
    "tui": tui.tui,
    "startup": compiler.startup,
    "cc1plus": compiler.compilation,
    "leaf": hooks.leaf,
    "patched": hooks.patched,
    "recorder": recorder.recorder,
    "injection": injection.injection,
    "fallback": injection.fallback,
    "coverage": hooks.coverage,
    "syscalls": kernel.system_calls,
    "bystander": kernel.bystander,
    "postgres": service.postgres,
    "nginx": service.nginx,
    "redis": service.redis,
    "saturated": service.saturated,
    "python": interpreter.python,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that holds uktrace")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--rounds", type=int, default=7, help="runs of each contender")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part is called {unknown.pop()}")
    if arguments.rounds < 1:
        parser.error("there must be at least one round")

    with tempfile.TemporaryDirectory(prefix="uktrace-bench-") as folder:
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        os.environ.pop("DEBUGINFOD_URLS", None)
        bench = Bench(arguments.build.resolve() / "uktrace", Path(folder), arguments.rounds)
        for part in arguments.parts or PARTS:
            try:
                PARTS[part](bench)
            except (BenchError, ServiceError) as error:
                bench.verdict(f"{part} could not be measured: {error}", False)
    print(f"\n{bench.missed} missed")
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
