"""What the servers share: a folder, an ordinary user, ports, and a look at their processes."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

HOST = "127.0.0.1"
NOBODY = 65534
TIMEOUT = 120  # seconds; also the longest that a load lasts

Command = Sequence[str | Path | int]
Found = TypeVar("Found")


class ServiceError(Exception):
    """A server or a client did not do what it was asked to."""


def find_program(name: str, *folders: str | Path) -> str:
    """Looks in the folders first, and last in /usr/sbin, which a user's PATH may lack."""
    path = ":".join([*map(str, folders), os.environ.get("PATH", os.defpath), "/usr/sbin"])
    if found := shutil.which(name, path=path):
        return found
    raise ServiceError(f"{name} is not installed; run tools/install-packages test")


def connect(port: int) -> socket.socket:
    return socket.create_connection((HOST, port), TIMEOUT)


def is_listening(port: int) -> bool:
    with contextlib.suppress(ConnectionRefusedError), connect(port):
        return True
    return False


def code_of(pid: int) -> list[bytes]:
    """The bytes of all the files that a process runs."""
    maps = Path(f"/proc/{pid}/maps").read_text()
    ranges = [(int(start, 16), int(end, 16))
              for start, end in re.findall(r"^(\w+)-(\w+) r-xp .* /", maps, re.MULTILINE)]
    with open(f"/proc/{pid}/mem", "rb") as memory:
        return [os.pread(memory.fileno(), end - start, start) for start, end in ranges]


class Server:
    """Runs while it is entered. `pid` is its first process, and the others are its children."""

    pid: int

    def __init__(self) -> None:
        self.cleanup = contextlib.ExitStack()
        self.running: list[subprocess.Popen[str]] = []

    def start(self) -> None:
        """Returns once the server answers."""
        raise NotImplementedError

    def load(self) -> contextlib.AbstractContextManager[None]:
        """Keeps the server as busy as its usual load generator can, from before the block on."""
        raise NotImplementedError

    def __enter__(self: "Started") -> "Started":
        with self.cleanup:
            self.folder = Path(self.cleanup.enter_context(
                tempfile.TemporaryDirectory(prefix="uktrace-service-")))
            self.log = self.cleanup.enter_context(open(self.folder / "log", "a"))
            if os.getuid() == 0:
                os.chown(self.folder, NOBODY, NOBODY)
            self.start()
            self.cleanup = self.cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def reserve_port(self) -> int:
        """The port stays bound, so it is given to nobody else. The server may still bind it."""
        holder = self.cleanup.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((HOST, 0))
        return int(holder.getsockname()[1])

    def failure(self, what: str) -> ServiceError:
        return ServiceError(f"{what}\n{(self.folder / 'log').read_text(errors='replace')[-2000:]}")

    def spawn(self, command: Command, ending: signal.Signals,
              **streams: Any) -> subprocess.Popen[str]:
        """Starts a command as an ordinary user. It gets `ending` if its caller dies."""
        user = [] if os.getuid() else [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        streams = {"stdin": subprocess.DEVNULL, "stdout": self.log, "stderr": self.log, **streams}
        return subprocess.Popen(
            [find_program("setpriv"), *user, f"--pdeathsig={ending.name}", *map(str, command)],
            cwd=self.folder, env={"PATH": os.defpath, "HOME": str(self.folder), "LC_ALL": "C"},
            text=True, start_new_session=True, **streams)

    @contextlib.contextmanager
    def started(self, command: Command, ending: signal.Signals = signal.SIGTERM,
                **streams: Any) -> Iterator[subprocess.Popen[str]]:
        """For a command that is to run until the end of the block."""
        with self.spawn(command, ending, **streams) as process:
            self.running.append(process)
            try:
                yield process
                self.check_running()
            finally:
                self.running.remove(process)
                process.send_signal(ending)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(TIMEOUT)
                process.kill()

    def run(self, command: Command) -> str:
        with self.spawn(command, signal.SIGKILL, stdout=subprocess.PIPE) as process:
            try:
                output = process.communicate(timeout=TIMEOUT)[0]
            finally:
                process.kill()
        if process.returncode:
            raise self.failure(f"{command[0]} ended with {process.returncode}")
        return output

    def check_running(self) -> None:
        for process in self.running:
            if process.poll() is not None:
                raise self.failure(f"{process.args!r} ended early, with {process.returncode}")

    def wait_for(self, condition: Callable[[], Found | None], what: str) -> Found:
        deadline = time.monotonic() + TIMEOUT
        while not (found := condition()):
            self.check_running()
            if time.monotonic() > deadline:
                raise self.failure(f"waited in vain for {what}")
            time.sleep(0.02)
        return found

    def children(self) -> list[int]:
        listed = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text()
        return list(map(int, listed.split()))

    def processes(self) -> list[int]:
        return [self.pid, *self.children()]

    def processor_times(self) -> dict[int, int]:
        """Nanoseconds by process, from the clocks that clock_getcpuclockid() would name."""
        times = {}
        for pid in self.processes():
            with contextlib.suppress(OSError):  # it has just ended
                times[pid] = time.clock_gettime_ns(~pid << 3 | 2)
        return times


Started = TypeVar("Started", bound=Server)
