"""The flight recorder's memory, beside that of a recorder which keeps nothing."""

from pathlib import Path

from benchmarks.bench import Bench, BenchError, Command
from benchmarks.watch import watch

PROGRAMS = Path(__file__).resolve().parents[2] / "tests/programs"
RING_MEGABYTES = 32
CALLS = 300_000_000  # enough to fill the ring more than once
THREADS = 10_000
EXCESS_ALLOWED = 1.25  # of the ring's size
GROWTH_ALLOWED = 1  # megabytes


def build(bench: Bench, scenario: str) -> Path:
    program = bench.folder / scenario
    bench.run(["gcc", "-O2", f"-D{scenario}=main", "-o", program, PROGRAMS / "flight.c"])
    return program


def peak(bench: Bench, options: Command, program: Path, *arguments: int) -> float:
    """Leaves out the mcount engine's shared memory, of which more is used on a busier machine."""
    return watch(bench, program, [*map(str, arguments)], options, shared=False).peak_megabytes


def flight(bench: Bench) -> None:
    bench.heading(f"flight: the recorder's own memory with --ring {RING_MEGABYTES}M")
    program = build(bench, "one_slow_call")
    ring: Command = ["--engine=mcount", "-d", "flight", f"--ring={RING_MEGABYTES}M",
                     "--snapshot-on=handle>200ms"]
    without = peak(bench, ["--engine=mcount", "-d", "/dev/null"], program, CALLS, 250)
    with_ring = peak(bench, ring, program, CALLS, 250)
    if not any("before" in bench.run([bench.uktrace, "report", "-d", snapshot]).stdout
               for snapshot in bench.folder.glob("flight.[0-9]*")):
        raise BenchError("the slow call was not caught")
    if (bench.folder / "flight").stat().st_size < 0.9 * (RING_MEGABYTES << 20):
        raise BenchError("the ring was never full")
    share = (with_ring - without) / RING_MEGABYTES
    bench.verdict(f"{CALLS:,} calls: {with_ring:.1f} MB against {without:.1f} MB; the ring costs "
                  f"{share:.2f}x its size (at most {EXCESS_ALLOWED}x)", share <= EXCESS_ALLOWED)

    program = build(bench, "churn")
    few, many = (peak(bench, ["--engine=bpf", "--ring=256K"], program, count, 200)
                 for count in (THREADS, 10 * THREADS))
    bench.verdict(f"--ring 256K: {few:.1f} MB for {THREADS:,} short threads, {many:.1f} MB for ten "
                  f"times as many (at most {GROWTH_ALLOWED} MB more)", many - few <= GROWTH_ALLOWED)
