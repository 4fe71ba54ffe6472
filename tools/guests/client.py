"""Runs a command in a booted guest, with this process's folder, environment and input.

Usage: client.py JOBS COMMAND...

The input is read to its end first, and the output is given when the command has ended.
"""

import os
import select
import shlex
import sys
import tempfile
from pathlib import Path

GUEST_FAILED = 125


def write_job(job: Path, command: list[str]) -> None:
    variables = [f"{name}={value}" for name, value in {**os.environ, "TMPDIR": "/run"}.items()]
    stdin, stdout, stderr = (shlex.quote(str(job / name)) for name in ("in", "out", "err"))
    (job / "in").write_bytes(b"" if sys.stdin.isatty() else sys.stdin.buffer.read())
    (job / "script").write_bytes(os.fsencode(
        f"exec <{stdin} >{stdout} 2>{stderr}\n"
        f"cd {shlex.quote(os.getcwd())} || exit {GUEST_FAILED}\n"
        # A shell starts its background jobs with SIGINT and SIGQUIT ignored.
        f"exec /usr/bin/env --default-signal -i {shlex.join(variables + command)}\n"))


def run_job(job: Path) -> int:
    console = os.open(job.parent / "console", os.O_WRONLY | os.O_NONBLOCK)
    os.write(console, f"{job.name}\n".encode())
    hangup = select.poll()
    hangup.register(console, 0)
    while not (job / "status").exists():
        if hangup.poll(10):
            raise BrokenPipeError("the emulator has ended")
    sys.stdout.buffer.write((job / "out").read_bytes())
    sys.stderr.buffer.write((job / "err").read_bytes())
    return int((job / "status").read_text())


def main() -> int:
    jobs = Path(sys.argv[1])
    job = Path(tempfile.mkdtemp(prefix="job-", dir=jobs))
    write_job(job, sys.argv[2:])
    try:
        return run_job(job)
    except OSError as error:
        print(f"the guest is gone ({error}):", (jobs / "log").read_text(errors="replace")[-4000:],
              file=sys.stderr)
        return GUEST_FAILED


if __name__ == "__main__":
    sys.exit(main())
