"""Loads a server at a fixed rate, and tells when each request was due and when it was answered."""

import contextlib
import signal
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench, BenchError
from services.nginx import PAGE, Nginx
from services.postgres import Postgres
from services.redis import Redis
from services.server import TIMEOUT, Server

CLIENT = Path(__file__).resolve().parent.parent / "workloads/paced.c"
STRETCH = 100_000
STEP = 2_000


class Requests:
    """Times are in microseconds since 1970. It is filled in once the load has ended."""

    def __init__(self) -> None:
        self.due: list[int] = []
        self.answered: list[int] = []

    def fill(self, times: list[tuple[int, int]]) -> None:
        self.due = sorted(due for due, _ in times)
        self.answered = sorted(answered for _, answered in times)

    def count(self, start: int, end: int) -> int:
        if not (answered := count_between(self.answered, start, end)):
            raise BenchError("no request was answered")
        return answered

    def worst_loss(self, start: int, end: int) -> float:
        """Compares what a stretch got with what was due in it, as pgbench's schedule is random."""
        return max(1 - count_between(self.answered, first, first + STRETCH) / due
                   for first in range(start, end - STRETCH, STEP)
                   if (due := count_between(self.due, first, first + STRETCH)))


def count_between(times: list[int], start: int, end: int) -> int:
    return bisect_left(times, end) - bisect_left(times, start)


@contextlib.contextmanager
def paced_postgres(server: Postgres, rate: int) -> Iterator[Requests]:
    """With a rate, the latency in pgbench's log counts from when the request was due."""
    requests = Requests()
    with server.load(f"--rate={rate}", "--log", "--log-prefix=requests"):
        yield requests
    [log] = server.folder.glob("requests.*")
    times = []
    for line in log.read_text().splitlines():
        latency, _, seconds, microseconds = map(int, line.split()[2:6])
        answered = seconds * 1_000_000 + microseconds
        times.append((answered - latency, answered))
    requests.fill(times)
    log.unlink()


@contextlib.contextmanager
def paced_exchange(bench: Bench, server: Server, port: int, rate: int, request: str,
                   ending: str) -> Iterator[Requests]:
    requests, client, log = Requests(), server.folder / "paced", server.folder / "requests"
    if not client.exists():
        bench.run(["gcc", "-O2", "-o", client, CLIENT])
        client.chmod(0o755)
    with log.open("w") as output, server.started([client, port, rate, TIMEOUT, request, ending],
                                                 signal.SIGALRM, stdout=output):
        server.wait_for(lambda: log.stat().st_size, "the first answers")
        yield requests
    requests.fill([(int(due), int(answered))
                   for due, answered in map(str.split, log.read_text().splitlines())])


def paced_nginx(bench: Bench, server: Nginx,
                rate: int) -> contextlib.AbstractContextManager[Requests]:
    return paced_exchange(bench, server, server.port, rate,
                          "GET /index.html HTTP/1.1\r\nHost: localhost\r\n\r\n", PAGE)


def paced_redis(bench: Bench, server: Redis,
                rate: int) -> contextlib.AbstractContextManager[Requests]:
    return paced_exchange(bench, server, server.port, rate,
                          "*2\r\n$3\r\nGET\r\n$5\r\nkey:1\r\n", "value:1\r\n")
