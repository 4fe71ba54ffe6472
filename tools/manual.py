"""Writes the manual pages and the shells' completions.

Usage: manual.py BUILD TABLES, where TABLES holds the output of reference/print_tables.c
"""

import sys
from pathlib import Path

from reference import completions, pages
from reference.interface import Interface

ROOT = Path(__file__).resolve().parent.parent


def write(folder: Path, files: dict[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def main() -> int:
    if len(sys.argv) != 3:
        print(__doc__, end="", file=sys.stderr)
        return 2
    interface = Interface(Path(sys.argv[2]).read_text(encoding="utf-8"))
    write(Path(sys.argv[1], "completions"), completions.make(interface))
    write(Path(sys.argv[1], "man"), pages.make(interface, ROOT / "docs/commands.md"))
    return 0


if __name__ == "__main__":
    sys.exit(main())
