"""Redis on loopback with a million keys, loaded by redis-benchmark."""

import contextlib
import re
from collections.abc import Iterator

from services.server import HOST, TIMEOUT, Command, Server, find_program, is_listening

KEYS = 1_000_000


class Redis(Server):
    def __init__(self, *options: str) -> None:
        super().__init__()
        self.options = options

    def start(self) -> None:
        self.port = self.reserve_port()
        self.pid = self.cleanup.enter_context(self.started(
            [find_program("redis-server"), "--bind", HOST, "--port", self.port, "--save", "",
             "--enable-debug-command", "local", *self.options])).pid
        self.wait_for(lambda: is_listening(self.port), "Redis to start")
        self.ask("debug", "populate", str(KEYS))

    def client(self, name: str, *arguments: str) -> Command:
        return [find_program(name), "-h", HOST, "-p", self.port, *arguments]

    def ask(self, *command: str) -> str:
        return self.run(self.client("redis-cli", "-e", *command))

    def commands_served(self) -> int:
        return int(re.findall(r"total_commands_processed:(\d+)", self.ask("info", "stats"))[0])

    @contextlib.contextmanager
    def load(self) -> Iterator[None]:
        before = self.commands_served()
        benchmark = self.client("redis-benchmark", "-t", "set,get", "-l", "--csv")
        with self.started(["timeout", TIMEOUT, *benchmark]):
            self.wait_for(lambda: self.commands_served() > before + 10_000, "redis-benchmark")
            yield

    def list_all_keys(self) -> None:
        self.ask("keys", "*")
