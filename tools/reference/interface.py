"""The commands, options and examples, as the program's own tables define them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from reference.tables import Sources, Tokens, fields, items

SOURCES = ["user/cli/*/*.[ch]", "user/base/version.h",
           "user/plan/selection/selection.c", "user/spec/pattern.c"]

# The files in user/view that have the columns of each command's tables.
COLUMNS = {
    "replay": ["replay_columns.c"],
    "live": ["replay_columns.c"],
    "report": ["report.c", "report_waits.c"],
    "graph": ["graph.c", "task_graph.c"],
    "tui": ["graph.c", "report.c"],
    "top": ["top.c"],
}
SORTED_COLUMNS = {**COLUMNS, "live": ["report.c"], "tui": ["report.c"]}

OPERANDS = {
    "runs_program": "[--] [PROGRAM [ARGUMENT...]]",
    "takes_words": "[WORD...]",
    "takes_function": "[FUNC]",
}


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
    def __init__(self, root: Path):
        self.root = root
        self.sources = Sources(file for pattern in SOURCES for file in sorted(root.glob(pattern)))
        self.version = self.sources.text(["UKTRACE_VERSION"]).removeprefix("v")
        rows = list(self.read_options())
        names = [row.name for row in rows]
        self.options = [replace(row, varies=names.count(row.name) > 1) for row in rows]
        self.examples = list(self.read_examples())
        self.commands = [self.read_command(item[1])
                         for item in items(self.sources.definition(r"const commands"))
                         if item[0] == "&"]

    def read_values(self, row: dict[str, Tokens]) -> list[str]:
        listed = self.sources.definition(row["values"][0]) if "values" in row else row.get("ONE_OF")
        return self.sources.texts(listed) if listed else []

    def read_options(self) -> Iterator[Option]:
        text, heading = self.sources.text, ""
        for item in items(self.sources.definition("option_table")):
            row = fields(item, "name", "letter", "argument", "commands", "help")
            if "HEADING" in row:
                [heading] = self.sources.texts(row["HEADING"])
            elif row:
                yield Option(text(row["name"]), text(row.get("letter", [])),
                             text(row.get("argument", [])), self.sources.number(row["commands"]),
                             text(row["help"]), heading, self.read_values(row))

    def read_examples(self) -> Iterator[Example]:
        for item in items(self.sources.definition("example examples")):
            if row := fields(item, "commands", "line", "meaning", "is_general"):
                yield Example(self.sources.text(row["line"]), self.sources.text(row["meaning"]),
                              self.sources.number(row["commands"]), "is_general" in row)

    def read_columns(self, files: list[str]) -> list[str]:
        views = Sources(self.root / "user/view/text" / file for file in files)
        rows = (fields(item, "name") for table in views.definitions(r"struct column \w+")
                for item in items(table))
        return [views.text(row["name"]) for row in rows if row]

    def with_columns(self, option: Option, command: str) -> Option:
        if option.name == "output-fields":
            names = self.read_columns(COLUMNS[command]) + ["all", "none"]
        elif option.name == "sort":
            names = self.read_columns(SORTED_COLUMNS[command]) + ["func"]
        else:
            return option
        return replace(option, values=list(dict.fromkeys(names)))

    def read_command(self, variable: str) -> Command:
        row = fields(self.sources.definition(f"command {variable}"))
        name, bit = self.sources.text(row["name"]), self.sources.number(row["bit"])
        return Command(
            name, self.sources.text(row["help"]), bit,
            next((words for flag, words in OPERANDS.items() if flag in row), ""),
            [self.with_columns(option, name) for option in self.options if option.commands & bit],
            [example for example in self.examples if example.commands & bit])
