"""The manual pages: the program's tables, with the explanations of docs/commands.md."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from reference import roff
from reference.interface import Command, Example, Interface, Option

SUMMARY = "show what a program did, call by call"
OPTION_TABLE = "| Option | Meaning |"


class Explanations:
    """A section of the page is a command's if it has its name, and otherwise uktrace(1)'s."""

    def __init__(self, page: Path):
        _, *parts = re.split(r"^## (.*)\n", page.read_text(encoding="utf-8"), flags=re.MULTILINE)
        self.sections = {title: roff.blocks(text) for title, text in zip(parts[::2], parts[1::2])}

    def text(self, title: str) -> Iterator[str]:
        for block in self.sections[title]:
            if not block.startswith(OPTION_TABLE):
                yield from roff.convert(block)

    def meaning(self, option: Option, command: Command) -> str:
        """What a row says that is about this option alone, or else its line of help."""
        shared = [] if option.varies else ["Options", *["replay"] * (command.name == "live")]
        for title in command.name, *shared:
            for block in self.sections.get(title, []):
                for names, meaning in roff.rows(block) if block.startswith(OPTION_TABLE) else []:
                    if re.findall(r"`--([a-z-]+)", names) == [option.name]:
                        return meaning
        return option.help


def head(name: str, summary: str, interface: Interface, page: Path) -> list[str]:
    made = int(os.environ.get("SOURCE_DATE_EPOCH") or page.stat().st_mtime)
    date = time.strftime("%Y-%m-%d", time.gmtime(made))
    return [f'.TH {roff.escaped(name.upper())} 1 {date} "uktrace {interface.version}" '
            '"uktrace manual"', ".nr HY 0", ".nh", ".ad l",
            ".SH NAME", rf"{name} \- {roff.inline(summary)}"]


def synopsis(words: str) -> list[str]:
    return [".SH SYNOPSIS", re.sub(r"\b[A-Z]+\b", r"\\fI\g<0>\\fP", roff.escaped(words))]


def option_entry(option: Option, meaning: str) -> list[str]:
    names = ", ".join(rf"\fB{roff.escaped(name)}\fP" for name in option.spellings)
    argument = rf"\fI{roff.escaped(option.argument)}\fP" if option.argument else ""
    return [".TP", names + "=" * option.needs_argument + argument,
            roff.prose(meaning.removesuffix(".") + ".")]


def example_section(examples: Iterable[Example]) -> Iterator[str]:
    yield ".SH EXAMPLES"
    for example in examples:
        yield from (".TP", rf"\fB{roff.escaped(example.line)}\fP")
        yield roff.prose(example.meaning + ".")


def see_also(pages: Iterable[str]) -> list[str]:
    return [".SH SEE ALSO", ", ".join(rf"\fB{roff.escaped(page)}\fP(1)" for page in pages), ".PP",
            roff.prose("Pages such as `tutorial.md` are installed in `share/doc/uktrace`.")]


def command_page(command: Command, explanations: Explanations) -> Iterator[str]:
    yield from synopsis(f"uktrace {command.name} [OPTION...] {command.operands}".strip())
    yield from (".SH DESCRIPTION", roff.prose(command.help + "."))
    yield from explanations.text(command.name) if command.name in explanations.sections else []
    yield ".SH OPTIONS"
    for heading, options in groupby(command.options, lambda option: option.heading):
        yield f".SS {heading}"
        for option in options:
            yield from option_entry(option, explanations.meaning(option, command))
    yield from example_section(command.examples)
    yield from see_also(["uktrace"])
    yield roff.prose("`uktrace`(1) explains patterns, triggers and the exit status.")


def main_page(interface: Interface, explanations: Explanations) -> Iterator[str]:
    names = [command.name for command in interface.commands]
    yield from synopsis("uktrace [COMMAND] [OPTION...] [--] [PROGRAM [ARGUMENT...]]")
    yield from (".SH DESCRIPTION", roff.prose(
        "uktrace traces the function calls of Linux programs as they were shipped, and says why "
        "they waited. Each command has a page of its own, with its options."))
    for command in interface.commands:
        yield from (".TP", rf"\fBuktrace\-{command.name}\fP(1)", roff.prose(command.help + "."))
    for title in explanations.sections:
        if title != "Options" and not title.islower():
            yield ".SH " + title.upper()
            yield from explanations.text(title)
    yield from example_section(example for example in interface.examples if example.is_general)
    yield from see_also(f"uktrace-{name}" for name in names)


def make(interface: Interface, page: Path) -> dict[str, str]:
    explanations = Explanations(page)
    pages = [(f"uktrace-{command.name}", command.help[0].lower() + command.help[1:],
              command_page(command, explanations)) for command in interface.commands]
    pages.append(("uktrace", SUMMARY, main_page(interface, explanations)))
    return {f"{name}.1": "\n".join([*head(name, summary, interface, page), *body, ""])
            for name, summary, body in pages}
