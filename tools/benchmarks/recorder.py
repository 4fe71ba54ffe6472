"""Whether the recorder keeps up with hooks, on traces many times as long as any buffer."""

from functools import partial

from benchmarks.bench import Bench, BenchError, Command
from benchmarks.overhead import GROWTH_ALLOWED, build, elapsed
from benchmarks.reading import peak_megabytes, processor_seconds

ROWS = 100_000  # 43 million calls
CALLS = 40_000_000


def clock_reads(bench: Bench) -> float:
    """The seconds that reading the cycle counter twice adds to a call."""
    times = bench.bests({
        "plain": partial(elapsed, bench, [build(bench, "leaf"), str(CALLS)], ""),
        "floor": partial(elapsed, bench, [build(bench, "leaf", "-DFLOOR"), str(CALLS)], ""),
    })
    floor = (times["floor"] - times["plain"]) / CALLS
    bench.figure("two clock reads", f"{floor * 1e9:6.1f} ns")
    return floor


def processor_time(bench: Bench) -> None:
    floor = clock_reads(bench)
    workload: Command = [build(bench, "sqlite"), str(ROWS)]
    times = bench.bests({
        "untraced": partial(processor_seconds, bench, workload),
        "traced": partial(processor_seconds, bench, bench.record("--engine=mcount", *workload)),
    })
    calls = bench.recorded_calls()
    added = (times["traced"] - times["untraced"]) / calls
    bench.figure("SQLite and the recorder", f"{added * 1e9:6.1f} ns a call  {calls:,} calls")
    bench.verdict(f"they add {added / floor:.2f}x the clock reads in processor time (at most 2x)",
                  added <= 2 * floor)


def two_threads(bench: Bench) -> None:
    program = build(bench, "threads")

    def each_call(threads: int) -> float:
        seconds = elapsed(bench, bench.record("--engine=mcount", program, str(threads), str(CALLS)),
                          "")
        if bench.recorded_counts()["leaf"] != threads * CALLS:
            raise BenchError("calls are missing from the recording")
        return seconds / (threads * CALLS)

    times = bench.bests({"one": partial(each_call, 1), "two": partial(each_call, 2)})
    bench.verdict(f"by the clock a call takes {times['two'] * 1e9:.1f} ns with two threads, and "
                  f"{times['one'] * 1e9:.1f} with one (no more)", times["two"] <= times["one"])


def memory(bench: Bench) -> None:
    program = build(bench, "threads")
    short, long = (peak_megabytes(bench, bench.record("--engine=mcount", program, "2", str(calls)))
                   for calls in (CALLS, 10 * CALLS))
    bench.verdict(f"the recorder takes {short:.0f} MB, and {long:.0f} MB for ten times the calls",
                  long <= GROWTH_ALLOWED * short)


def recorder(bench: Bench) -> None:
    bench.heading("recorder: the mcount engine on long traces; the best run counts")
    processor_time(bench)
    two_threads(bench)
    memory(bench)
