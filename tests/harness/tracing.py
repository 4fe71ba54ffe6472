"""Records programs and reads the recordings back."""

import re
from collections import Counter
from functools import cached_property
from pathlib import Path

from harness.commands import run, uktrace, words
from harness.graph import BLEMISH, Graph, parse_info, parse_remaining, parse_report, parse_tasks


class Recording:
    """A data file, read with some options. Unless `blemished`, it must have no loss or gap."""

    def __init__(self, path="uktrace.data", options="", blemished=False):
        self.path = Path(path).resolve()
        self.options = options
        self.blemished = blemished

    def read_with(self, options):
        return Recording(self.path, options, self.blemished)

    def show(self, command):
        return uktrace(command, "-d", self.path, self.options).output

    @cached_property
    def replay(self):
        text = self.show("replay --no-event")
        if not self.blemished and (blemish := BLEMISH.search(text)):
            before = text[:blemish.start()].splitlines()[-12:]
            after = text[blemish.start():].splitlines()[:4]
            raise AssertionError("the trace is marked:\n" + "\n".join(before) + "\n".join(after))
        return text

    @cached_property
    def tasks(self):
        """The graph of each task that shows anything, in order of appearance."""
        return list(parse_tasks(self.replay).values())

    @property
    def graph(self):
        assert len(self.tasks) <= 1
        return self.tasks[0] if self.tasks else Graph()

    @property
    def remaining(self):
        return parse_remaining(self.replay)

    @cached_property
    def report(self):
        return parse_report(self.show("report --no-event"))

    @cached_property
    def facts(self):
        return parse_info(self.show("info"))

    @property
    def unprobed(self):
        return re.findall(r"^# not probed +: (\S+)@", self.show("info"), re.MULTILINE)

    @property
    def counts(self):
        return Counter({name: row.calls for name, row in self.report.items() if row.calls})


class Trace(Recording):
    """A recording, and how `record` ended."""

    def __init__(self, path, result, blemished):
        super().__init__(path, blemished=blemished)
        self.stdout, self.stderr, self.status = result.stdout, result.stderr, result.status
        self.notices = result.notices


class Tracer:
    """Traces a program, and checks that it printed and ended as it does untraced."""

    def __init__(self, build, engine):
        self.build = build
        self.engine = engine
        self.runs = 0

    def __call__(self, program, options="", *, flags="", cc="gcc", args=(), status=0,
                 repeatable=True, blemished=False, under=(), **how):
        """`program` is a name for the Builder, or the Path of an executable."""
        if isinstance(program, str):
            program = self.build(program, flags, cc)
        command = words(program, args)
        self.runs += 1
        data = Path(f"trace-{self.runs}.data")

        untraced = run(under, command, **how)
        assert untraced.status == status, f"the program fails by itself: {untraced}"
        Path("gmon.out").unlink(missing_ok=True)
        traced = uktrace(f"record --engine={self.engine} -d", data, options, command,
                         under=under, **how)
        assert traced.status == status, traced
        if repeatable:
            assert traced.stdout == untraced.stdout
        return Trace(data, traced, blemished)
