"""Turns the Markdown of docs/ into the man macros."""

import re
from collections.abc import Iterator

INLINE = re.compile(r"`([^`]+)`|\[((?:`[^`]+`|[^]`])+)\]\(([^)]+)\)|\*([a-z][a-z ]*)\*")
LITERALS = {"\\": r"\e", "'": r"\(aq", '"': r"\(dq", "`": r"\(ga", "~": r"\(ti", "^": r"\(ha"}


def escaped(text: str, is_code: bool = True) -> str:
    """What is typed must come out as ASCII, and not as hyphens and curly quotes."""
    text = "".join(LITERALS.get(letter, letter) if ord(letter) < 128 else rf"\[u{ord(letter):04X}]"
                   for letter in text)
    return re.sub("-" if is_code else r"(?<![\w])-", r"\\-", text)


def link(label: str, target: str) -> str:
    page = target.partition("#")[0]
    if page in ("", label):
        return inline(label)
    return rf"{inline(label)} (\fI{escaped(page)}\fP)"


def inline(text: str) -> str:
    parts, at = [], 0
    for match in INLINE.finditer(text):
        parts.append(escaped(text[at:match.start()], is_code=False))
        if match[1]:
            parts.append(rf"\fB{escaped(match[1])}\fP")
        else:
            parts.append(link(match[2], match[3]) if match[2] else rf"\fI{match[4]}\fP")
        at = match.end()
    return "".join(parts) + escaped(text[at:], is_code=False)


def line(roff: str) -> str:
    return "\\&" + roff if roff.startswith(".") else roff


def prose(text: str) -> str:
    return line(inline(" ".join(text.split())))


def display(lines: list[str]) -> list[str]:
    return [".PP", ".EX", *(line(escaped(text)) for text in lines), ".EE"]


def blocks(markdown: str) -> list[str]:
    return re.findall(r"^```.*?^```|^\S.*?(?=\n\n|\n?\Z)", markdown, re.DOTALL | re.MULTILINE)


def rows(table: str) -> list[list[str]]:
    """The cells of a table's heading, and of its other rows."""
    return [[cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", row)[1:-1]]
            for row in table.splitlines() if not row.startswith("|---")]


def table(block: str) -> Iterator[str]:
    """A list of terms, since real tables do not fit a terminal."""
    titles, *others = rows(block)
    for term, *cells in others:
        yield from (".TP", prose(term))
        for title, cell in zip(titles[1:], cells):
            yield from (prose(f"{title}: {cell}"), ".br") if len(cells) > 1 else [prose(cell)]


def convert(block: str) -> Iterator[str]:
    if block.startswith("```"):
        yield from display(block.splitlines()[1:-1])
    elif block.startswith("#"):
        yield ".SS " + inline(block.lstrip("# "))
    elif block.startswith("|"):
        yield from table(block)
    elif block.startswith("- "):
        for item in re.split(r"^- ", block, flags=re.MULTILINE)[1:]:
            yield from (r".IP \(bu 2", prose(item))
    else:
        yield from (".PP", prose(block))
