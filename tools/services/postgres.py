"""PostgreSQL on a Unix socket, loaded by pgbench."""

import contextlib
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

from services.server import TIMEOUT, Command, Server, find_program

CLIENTS = 4

# A text of odd length cannot match. The clock ends it, however busy the machine is.
SLOW_REGEX = r"""
    SELECT 'done' FROM (SELECT generate_series(1, 1000000000) AS i) AS numbers
    WHERE md5(i::text) || '!' ~ '^(.+)(.+)(.+)\3\2\1$'
       OR clock_timestamp() > statement_timestamp() + interval '1 second' LIMIT 1"""


def program(name: str) -> str:
    """Debian keeps each version's programs in a folder of their own."""
    versions = Path("/usr/lib/postgresql").glob("*/bin/postgres")
    newest = sorted(versions, key=lambda server: float(server.parts[-3]), reverse=True)[:1]
    return find_program(name, *(server.parent for server in newest))


class Session:
    """A connection that stays open. `pid` is its backend."""

    def __init__(self, server: Server, psql: subprocess.Popen[str]) -> None:
        self.server = server
        self.psql = psql
        self.pid = int(self.ask("SELECT pg_backend_pid()"))

    def send(self, query: str) -> None:
        """The query must give one row."""
        print(f"{query};", file=self.psql.stdin, flush=True)

    def answer(self) -> str:
        assert self.psql.stdout
        if not (row := str(self.psql.stdout.readline())):
            raise self.server.failure("psql gave no answer")
        return row.strip()

    def ask(self, query: str) -> str:
        self.send(query)
        return self.answer()


class Postgres(Server):
    """`victim` is the session whose queries are slow, and `holder` the one that it waits for."""

    def start(self) -> None:
        self.run([program("initdb"), "--no-sync", "--auth=trust", "--username=postgres", "data"])
        settings = {"listen_addresses": "", "unix_socket_directories": self.folder, "fsync": "off",
                    "statement_timeout": f"{TIMEOUT}s"}
        self.pid = self.cleanup.enter_context(self.started(
            [program("postgres"), "-D", "data",
             *(f"--{name}={value}" for name, value in settings.items())], signal.SIGQUIT)).pid
        self.wait_for(self.is_ready, "PostgreSQL to start")
        self.run(self.client("pgbench", "--initialize", "--quiet"))
        self.observer, self.holder, self.victim = (self.open_session() for _ in range(3))
        self.observer.ask("CREATE TABLE stock AS SELECT 1 AS item, 0 AS sold; SELECT 'made'")

    def is_ready(self) -> bool:
        state = self.folder / "data/postmaster.pid"
        return state.exists() and "ready" in state.read_text().split()

    def client(self, name: str, *arguments: str) -> Command:
        return [program(name), "--host", self.folder, "--username=postgres", *arguments,
                "postgres"]

    def open_session(self) -> Session:
        psql = self.client("psql", "--no-psqlrc", "--quiet", "--tuples-only", "--no-align",
                           "--set=ON_ERROR_STOP=1")
        return Session(self, self.cleanup.enter_context(
            self.started(psql, stdin=subprocess.PIPE, stdout=subprocess.PIPE)))

    def count_backends(self, condition: str) -> int:
        return int(self.observer.ask(f"SELECT count(*) FROM pg_stat_activity WHERE {condition}"))

    @contextlib.contextmanager
    def load(self, *options: str) -> Iterator[None]:
        """SIGALRM tells pgbench that its time is up, so it completes any log."""
        pgbench = self.client("pgbench", "--select-only", "--no-vacuum", f"--client={CLIENTS}",
                              f"--time={TIMEOUT}", *options)
        with self.started(pgbench, signal.SIGALRM):
            self.wait_for(lambda: self.count_backends("query LIKE 'SELECT abalance%'") == CLIENTS,
                          "pgbench's queries")
            yield
        self.wait_for(lambda: not self.count_backends("application_name = 'pgbench'"),
                      "pgbench's backends to end")

    def wait_for_row_lock(self) -> None:
        """An UPDATE waits for two seconds, and so past the deadlock check, behind a pg_sleep."""
        update = "UPDATE stock SET sold = sold + 1 WHERE item = 1 RETURNING sold"
        self.holder.ask(f"BEGIN; {update}")
        self.holder.send("SELECT pg_sleep(2); COMMIT")
        self.wait_for(lambda: self.count_backends(
            f"pid = {self.holder.pid} AND (wait_event = 'PgSleep' OR state = 'idle')"), "pg_sleep")
        self.victim.ask(update)
        self.holder.answer()

    def match_slow_regex(self) -> None:
        self.victim.ask(SLOW_REGEX)
