"""Reads constant tables out of C sources, without a compiler."""

import ast
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

Tokens = list[str]

TOKEN = re.compile(r"""/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|\w+|<<|\S""", re.DOTALL)
CONSTANT = re.compile(r"^(?:#define (\w+) (.*)|\t([A-Z_]+) = (.*),)$", re.MULTILINE)
NESTING = {"(": 1, "{": 1, ")": -1, "}": -1}


def tokens_of(text: str) -> Tokens:
    return [token for token in TOKEN.findall(text) if not token.startswith("/*")]


def items(tokens: Tokens) -> Iterator[Tokens]:
    """What stands between the commas inside the first pair of brackets."""
    item: Tokens = []
    depth = 0
    for token in tokens[next(i for i, token in enumerate(tokens) if token in NESTING) + 1:]:
        depth += NESTING.get(token, 0)
        if depth < 0 or (token, depth) == (",", 0):
            yield from [item] if item else []
            item = []
        else:
            item.append(token)
        if depth < 0:
            return


def fields(tokens: Tokens, *names: str) -> dict[str, Tokens]:
    """A structure's members. Those without a designator get `names`, or their macro's name."""
    found = {}
    for index, item in enumerate(items(tokens)):
        if item[0] == ".":
            found[item[1]] = item[3:]
        elif item[1:2] == ["("]:
            found[item[0]] = item[1:]
        elif index < len(names) and item not in (["NULL"], ["0"]):
            found[names[index]] = item
    return found


class Sources:
    def __init__(self, files: Iterable[Path]):
        self.code = "\n".join(file.read_text(encoding="utf-8") for file in files)
        self.constants = {
            macro or enumerator: tokens_of(body if macro else f"({value})")
            for macro, body, enumerator, value in CONSTANT.findall(self.code.replace("\\\n", ""))}

    def definitions(self, declarator: str) -> Iterator[Tokens]:
        """The initialisers of the variables whose declarations end in this regular expression."""
        for match in re.finditer(rf"\b{declarator}(?:\[\])? =\s(.*?);$", self.code, re.S | re.M):
            yield tokens_of(match[1])

    def definition(self, name: str) -> Tokens:
        for tokens in self.definitions(name):
            return tokens
        raise LookupError(f"the sources of the manual do not define {name}")

    def expanded(self, tokens: Tokens) -> Iterator[str]:
        for token in tokens:
            yield from self.expanded(self.constants[token]) if token in self.constants else [token]

    def text(self, tokens: Tokens) -> str:
        return "".join(ast.literal_eval(token) for token in self.expanded(tokens))

    def texts(self, tokens: Tokens) -> list[str]:
        return [self.text(item) for item in items(tokens) if item != ["NULL"]]

    def number(self, tokens: Tokens) -> int:
        """Python's operators on bits have the precedence of C's."""
        return int(eval(" ".join(self.expanded(tokens)) or "0", {"__builtins__": {}}))
