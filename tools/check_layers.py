"""Checks that the C sources respect the layers of the architecture.

Usage: check_layers.py [ROOT]
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A module includes only itself and modules of lower rank. A path belongs to the first that fits.
RANKS = {
    "vmlinux/": 0,
    "bpf/abi.h": 0,
    "mcount-compat/abi/": 0,
    "arch/abi/": -1,
    "bpf/usdt_abi.h": 0,
    "arch/": 1,
    "user/base/": 1,
    "bpf/": 2,
    "mcount-compat/": 2,
    "user/symbols/": 2,
    "user/spec/": 2,
    "user/store/": 2,
    "user/import/": 3,
    "user/transport/": 3,
    "user/plan/": 3,
    "user/model/": 3,
    "user/record/": 4,
    "user/view/": 4,
    "user/observers/": 5,
    "user/cli/": 6,
}
FORKING = "user/record/", "user/observers/", "user/import/"
FOLDERS = sorted({module.split("/")[0] for module in RANKS})

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')
EXIT = re.compile(r"(?<![\w.>])(exit|_exit|_Exit|quick_exit|v?errx?)\(")
PROSE = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL)


def module_of(path: str) -> str | None:
    return next((module for module in RANKS if path.startswith(module)), None)


def include_fault(path: str, module: str, header: str, quoted: bool) -> str | None:
    if header.endswith(".skel.h") or (not quoted and header.startswith("bpf/")):
        in_kernel = path.endswith((".bpf.c", ".bpf.h"))
        return None if in_kernel or module == "user/record/" else "only user/record/ uses libbpf"
    other = None if ".." in header else module_of(header)
    if other is None:
        return f'name "{header}" by its path from the top of the tree' if quoted else None
    if module == "mcount-compat/" and other.startswith("user/"):
        return "mcount-compat/ includes nothing from user/"
    if other != module and RANKS[other] >= RANKS[module]:
        return f"{module} (rank {RANKS[module]}) may not include {other} (rank {RANKS[other]})"
    return None


def may_exit(module: str, function: str) -> bool:
    """A forked child has no caller to return an error to."""
    return module == "user/cli/" or (function == "_exit" and module in FORKING)


def file_faults(path: str, text: str) -> Iterator[str]:
    module = module_of(path)
    if module is None:
        yield f"{path}:1: this folder has no rank"
        return
    code = PROSE.sub(lambda prose: "\n" * prose[0].count("\n"), text)
    for number, (line, bare) in enumerate(zip(text.split("\n"), code.split("\n")), 1):
        include = INCLUDE.match(line)
        if include and (fault := include_fault(path, module, include[2], include[1] == '"')):
            yield f"{path}:{number}: {fault}"
        for function in EXIT.findall(bare):
            if not may_exit(module, function):
                yield f"{path}:{number}: only user/cli/ exits, but this calls {function}()"


def tree_faults(root: Path) -> Iterator[str]:
    for folder in FOLDERS:
        for file in sorted((root / folder).rglob("*.[chS]")):
            yield from file_faults(file.relative_to(root).as_posix(), file.read_text())


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    faults = list(tree_faults(root))
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
