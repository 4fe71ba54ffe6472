"""A shell in a tmux server of its own, for tests that press keys and read the screen."""

import contextlib
import itertools
import re
import shlex
import tempfile
import time
from pathlib import Path

from harness.commands import TIMEOUT, UKTRACE, run, wait_until, words

PROMPT = "ready$"
LOCALE = {"LC_ALL": "C.UTF-8"}


class Terminal:
    def __init__(self, socket):
        self.socket = socket
        self.markers = itertools.cycle("123456789")

    def tmux(self, *arguments):
        return run(["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments],
                   env=LOCALE).output

    def ask(self, format):
        return self.tmux("display-message", "-p", format).strip()

    def press(self, *keys):
        """Each is one of tmux's names for a key, or else text."""
        self.tmux("send-keys", "--", *keys)

    def resize(self, columns, rows):
        """tmux may tell the pane's terminal of its new size only some time later."""
        self.tmux("resize-window", "-x", columns, "-y", rows)
        tty = self.ask("#{pane_tty}")
        wait_until(lambda: run("stty size -F", [tty]).output == f"{rows} {columns}\n")

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def wait(self, pattern, *options):
        """The screen, once it matches."""
        deadline = time.monotonic() + TIMEOUT
        while not re.search(pattern, screen := self.screen(*options), re.MULTILINE):
            assert time.monotonic() < deadline, f"no {pattern!r} on the screen:\n{screen}"
            time.sleep(0.02)
        return screen

    def command(self, line):
        """Runs a command on a clean screen. Its status is printed behind it."""
        self.wait(re.escape(PROMPT) + r"\s*\Z")
        Path("command").write_text(f"printf '\\033[H\\033[J'; {line}; echo \"status $?\"\n")
        self.press(". ./command", "Enter")

    def browse(self, *arguments, prefix="", first=r"^uktrace \w+.*: "):
        """The shell that notes the process's id becomes uktrace."""
        command = shlex.join(words(UKTRACE, "tui", *arguments))
        self.command(f"{prefix} sh -c 'echo $$ > pid; exec \"$@\"' - {command}")
        return self.wait(first)

    @property
    def process(self):
        return int(Path("pid").read_text())

    def rows(self, *keys):
        """Those between the title and the status line, once the keys have had their effect.

        The browser says of a digit that it does nothing, and only when its turn has come.
        """
        marker = next(self.markers)
        self.press(*keys, marker)
        lines = self.wait(f"^{marker} does nothing").splitlines()
        return "\n".join(lines[1:-1]).rstrip("\n").split("\n")

    def current(self, *keys):
        """The row that the cursor is on."""
        rows = self.rows(*keys)
        marked = [row[1:] for row in rows if row.startswith(">")]
        assert len(marked) == 1, "\n".join(rows)
        return marked[0]

    @property
    def modes(self):
        """All that a full-screen program changes."""
        return (run("stty -a -F", [self.ask("#{pane_tty}")]).output.split("\n", 1)[1],
                self.ask("#{alternate_on} #{cursor_flag} #{keypad_flag} #{keypad_cursor_flag}"))


@contextlib.contextmanager
def opened_terminal(columns=100, rows=60):
    """dash has job control, and unlike bash does not mend the terminal's modes."""
    with tempfile.TemporaryDirectory() as folder:
        terminal = Terminal(Path(folder) / "socket")
        terminal.tmux("start-server", ";", "set", "-g", "status", "off", ";",
                      "set", "-g", "default-terminal", "screen", ";",
                      "new-session", "-d", "-x", columns, "-y", rows,
                      "env", "-u", "ENV", "-u", "EDITOR", "-u", "VISUAL", f"PS1={PROMPT} ",
                      "dash", "-i")
        try:
            terminal.wait(re.escape(PROMPT))
            yield terminal
        finally:
            terminal.tmux("kill-server")
