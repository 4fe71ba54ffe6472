"""Completion for bash, zsh and fish. The files in shells/ have the logic, and get the tables."""

import shlex
from pathlib import Path

from reference.interface import Command, Interface, Option

SHELLS = Path(__file__).parent / "shells"
KINDS = {"FILE": "file", "PATH": "file", "FOLDER": "folder", "PID": "process", "HOST": "host"}


def kind_of(option: Option) -> str:
    if not option.needs_argument:
        return "flag"
    if option.values:
        return "list" if option.argument.endswith((",...", "FIELDS")) else "word"
    return KINDS.get(option.argument, "text")


def operand_of(command: Command) -> str:
    kinds = {"PROGRAM": "program", "WORD": "file", "FUNC": "text"}
    return next((kind for word, kind in kinds.items() if word in command.operands), "none")


def option_lines(command: Command) -> list[str]:
    return [f"{spelling}|{kind_of(option)}|{' '.join(option.values)}|{option.help}"
            for option in command.options for spelling in option.spellings]


def fish_quote(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def make(interface: Interface) -> dict[str, str]:
    """Each shell gets the same two tables, as lines whose fields have bars between them."""
    commands = [f"{command.name}|{operand_of(command)}|{command.help}"
                for command in interface.commands]
    files = {}
    for name in "uktrace.bash", "_uktrace", "uktrace.fish":
        quote, case = ((fish_quote, "\tcase {}\n\t\t{}\n") if name.endswith(".fish") else
                       (shlex.quote, "\t{})\n\t\t{}\n\t\t;;\n"))

        def printing(lines: list[str]) -> str:
            return " \\\n\t\t\t".join(["printf '%s\\n'", *map(quote, lines)])

        cases = [case.format("commands", printing(commands))]
        cases += [case.format(command.name, printing(option_lines(command)))
                  for command in interface.commands]
        files[name] = (SHELLS / name).read_text().replace("\t# TABLES\n", "".join(cases))
    return files
