"""Reads the output of `replay` and `report`."""

import re
import textwrap
from collections import Counter
from typing import NamedTuple

ROW = re.compile(r"(?P<duration>.{11}) \[ *(?P<task>\d+)\] \| (?P<indent> *)(?P<text>.*)")
ENTRY = re.compile(r"(?P<name>.+?)(\(\))?(;| \{)( /\* .* \*/)?")
EXIT = re.compile(r"\} /\* (?P<name>.+?)(: [a-z ]+)? \*/")
REPORT_ROW = re.compile(r"  (?P<total>.{10})  (?P<self>.{10})  (?P<calls>[ \d]{10})  (?P<name>.+?)"
                        r"(?: \[incomplete: .*\])?")
REMAINING = "uktrace stopped tracing with remaining functions"
BLEMISH = re.compile(r"LOST \d+ records|GAP: |end not observed")
UNITS = {"us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}


def seconds(column):
    """A duration as it is printed, or None for a blank."""
    if not column.strip():
        return None
    number, unit = column.split()
    return float(number) * UNITS[unit]


class Line(NamedTuple):
    depth: int
    text: str

    @property
    def name(self):
        match = EXIT.fullmatch(self.text) or ENTRY.fullmatch(self.text)
        return match and match["name"]

    @property
    def enters(self):
        return not self.text.startswith(("}", "/*"))

    @property
    def is_call(self):
        return self.enters and not self.text.endswith("/* resumed */")


class Graph:
    """One task's calls. It equals a string that shows the same, however that is indented."""

    def __init__(self, lines=()):
        self.lines = []
        for line in lines:
            self.add(line)

    def add(self, line):
        # replay splits a leaf call in two if another task did something meanwhile.
        if line.text.startswith("}") and self.lines and line.text == f"}} /* {line.name} */" and \
                self.lines[-1] == (line.depth, f"{line.name}() {{"):
            self.lines[-1] = Line(line.depth, f"{line.name}();")
        else:
            self.lines.append(line)

    def __str__(self):
        return tidy("\n".join("  " * line.depth + line.text for line in self.lines))

    def __repr__(self):
        return str(self)[:2000]

    def __eq__(self, other):
        return str(self) == tidy(str(other))

    def _with_callers(self, wanted):
        """Each wanted line, and the names of the wanted calls around it, in a list that changes."""
        depths, callers = [], []
        for line in self.lines:
            while depths and depths[-1] >= line.depth:
                del depths[-1], callers[-1]
            if wanted(line):
                yield line, callers
                if line.enters:
                    depths.append(line.depth)
                    callers.append(line.name)

    def only(self, names):
        """As if no function but these (separated by blanks) had been traced."""
        names = set(names.split())
        return Graph(Line(len(callers), line.text)
                     for line, callers in self._with_callers(lambda line: line.name in names))

    @property
    def calls(self):
        """The name and depth of each call, in order."""
        return [(line.name, line.depth) for line in self.lines if line.is_call]

    @property
    def counts(self):
        return Counter(name for name, _ in self.calls)

    @property
    def paths(self):
        """How many calls there were along each path, such as `main/a/b`."""
        return Counter("/".join([*callers, line.name])
                       for line, callers in self._with_callers(lambda line: line.enters)
                       if line.is_call)


def tidy(text):
    return textwrap.dedent(text).strip("\n")


def parse_tasks(replay):
    """The graph of each task by its id, in order of appearance."""
    tasks = {}
    for text in replay.partition(REMAINING)[0].splitlines():
        if text and not text.startswith("#"):
            row = ROW.fullmatch(text)
            if not row:
                raise ValueError(f"replay printed a line out of its layout: {text!r}")
            graph = tasks.setdefault(int(row["task"]), Graph())
            graph.add(Line(len(row["indent"]) // 2, row["text"]))
    return tasks


def parse_remaining(replay):
    """For each task that has any, the functions that never returned, innermost first."""
    blocks = replay.partition(REMAINING)[2].split("task: ")[1:]
    return [re.findall(r"^\[\d+\] (.*)", block, re.MULTILINE) for block in blocks]


class ReportRow(NamedTuple):
    total: float
    self: float
    calls: int


def parse_report(report):
    rows = filter(None, map(REPORT_ROW.fullmatch, report.splitlines()))
    return {row["name"]: ReportRow(seconds(row["total"]), seconds(row["self"]), int(row["calls"]))
            for row in rows}


def parse_info(info):
    return dict(re.findall(r"^# (\S.*?) *: (.*)", info, re.MULTILINE))
