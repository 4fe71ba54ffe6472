"""What every benchmark uses: running commands, taking turns, and printing results."""

import re
import statistics
import subprocess
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

Command = list[str | Path]
Contenders = Mapping[str, Callable[[], float]]
Result = TypeVar("Result")


class BenchError(Exception):
    """A run went wrong, so that its figures would mean nothing."""


@dataclass
class Bench:
    uktrace: Path
    folder: Path  # where commands run, and leave their recordings
    rounds: int
    missed: int = 0

    def run(self, command: Command) -> subprocess.CompletedProcess[str]:
        try:
            result = subprocess.run(command, cwd=self.folder, stdin=subprocess.DEVNULL,
                                    capture_output=True, text=True, timeout=600)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise BenchError(error) from error
        if result.returncode:
            raise BenchError(f"{command[0]} ended with {result.returncode}: {result.stderr}")
        return result

    def record(self, *arguments: str | Path) -> Command:
        return [self.uktrace, "record", *arguments]

    def recorded_counts(self) -> Counter[str]:
        """The calls of each function in the last recording, which must have lost none."""
        report = self.run([self.uktrace, "report", "--no-event", "-f", "call"])
        if re.search(r"^(uktrace:|#) .*\blost\b", report.stdout + report.stderr, re.M | re.I):
            raise BenchError("events were lost")
        counts: Counter[str] = Counter()
        for calls, name in re.findall(r"^ +(\d+)  (.+)", report.stdout, re.MULTILINE):
            counts[name] += int(calls)
        return counts

    def recorded_calls(self) -> int:
        return self.recorded_counts().total()

    def take_turns(self, contenders: Mapping[str, Callable[[], Result]]) -> dict[str, list[Result]]:
        """The contenders take turns, so that a change in the machine's load affects all alike."""
        rounds = [{name: measure() for name, measure in contenders.items()}
                  for _ in range(self.rounds)]
        return {name: [each[name] for each in rounds] for name in contenders}

    def medians(self, contenders: Contenders) -> dict[str, float]:
        return {name: statistics.median(runs) for name, runs in self.take_turns(contenders).items()}

    def bests(self, contenders: Contenders) -> dict[str, float]:
        return {name: min(runs) for name, runs in self.take_turns(contenders).items()}

    def heading(self, text: str) -> None:
        print(f"\n{text}", flush=True)

    def figure(self, name: str, text: str) -> None:
        print(f"  {name:<36}{text}", flush=True)

    def verdict(self, text: str, met: bool) -> None:
        self.missed += not met
        print(f"  {'met   ' if met else 'MISSED'}  {text}", flush=True)
