"""The commands, options and examples, from what print_tables.c prints of the program's tables."""

from collections import defaultdict
from dataclasses import dataclass, replace

# The tables of user/view/text/column_tables.c whose columns each command's -f and -s take.
COLUMNS = {
    "replay": ["replay"],
    "live": ["replay"],
    "report": ["report", "task_report", "wait_report"],
    "graph": ["graph", "task_graph"],
    "tui": ["graph", "report", "task_report"],
    "top": ["top"],
}
SORTED_COLUMNS = {**COLUMNS, "live": ["report", "task_report"], "tui": ["report", "task_report"]}


@dataclass(frozen=True)
class Option:
    name: str
    letter: str
    argument: str
    commands: int
    help: str
    heading: str
    values: list[str]
    varies: bool = False  # other commands have another row for it

    @property
    def spellings(self) -> list[str]:
        return [f"-{self.letter}"] * bool(self.letter) + [f"--{self.name}"]

    @property
    def needs_argument(self) -> bool:
        return bool(self.argument) and not self.argument.startswith("[")


@dataclass(frozen=True)
class Example:
    line: str
    meaning: str
    commands: int
    is_general: bool


@dataclass(frozen=True)
class Command:
    name: str
    help: str
    bit: int
    operands: str
    options: list[Option]
    examples: list[Example]


class Interface:
    def __init__(self, tables: str):
        rows = defaultdict(list)
        for line in tables.splitlines():
            kind, *fields = line.split("\t")
            rows[kind].append(fields)
        names = [name for name, *_ in rows["option"]]
        self.version = rows["version"][0][0].removeprefix("v")
        self.columns = {table: columns for table, *columns in rows["columns"]}
        self.options = [
            Option(name, letter, argument, int(bits), help, heading, values, names.count(name) > 1)
            for name, letter, argument, bits, help, heading, *values in rows["option"]]
        self.examples = [Example(line, meaning, int(bits), is_general == "1")
                         for line, meaning, bits, is_general in rows["example"]]
        self.commands = [self.command(name, help, int(bit), operands.strip())
                         for name, help, bit, operands in rows["command"]]

    def with_columns(self, option: Option, command: str) -> Option:
        if option.name == "output-fields":
            tables, others = COLUMNS[command], ["all", "none"]
        elif option.name == "sort":
            tables, others = SORTED_COLUMNS[command], ["func"]
        else:
            return option
        names = [name for table in tables for name in self.columns[table]] + others
        return replace(option, values=list(dict.fromkeys(names)))

    def command(self, name: str, help: str, bit: int, operands: str) -> Command:
        return Command(
            name, help, bit, operands,
            [self.with_columns(option, name) for option in self.options if option.commands & bit],
            [example for example in self.examples if example.commands & bit])
