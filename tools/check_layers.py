"""Checks that the C sources respect the layers of the architecture.

Usage: check_layers.py [ROOT]
"""

import graphlib
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# Lowest first. A folder includes only itself and the folders of the lines above. A folder does not
# stand for its subfolders, and `*` is any one name. A header that is listed counts as a folder.
LAYERS = """
    vmlinux arch/abi arch/x86_64/traits.h arch/aarch64/traits.h
    bpf/abi.h bpf/usdt_abi.h bpf/fence/abi.h mcount-compat/abi
    arch user/base
    arch/* arch/*/runtime
    bpf mcount-compat user/symbols user/spec user/store
    bpf/* mcount-compat/* user/symbols/dwarf user/store/event_values
    user/transport user/import user/plan/analysis user/model/lookup
    user/plan/selection user/model/filter
    user/plan/values user/model
    user/plan user/model/waits
    user/plan/uprobe user/plan/patch user/model/stats
    user/record/host user/record/frames user/view/output user/view/script
    user/record/host/bpf user/record/tasks user/view user/view/tui/screen
    user/record/host/ptrace user/record/sources user/view/text user/view/export
    user/record/sources/syscalls user/record/sources/python user/view/tui/seek
    user/record/sources/* user/record/injection user/view/tui
    user/record/engines
    user/record/engines/*
    user/record/engines/live_hooks
    user/record/session user/observers
    user/cli/options
    user/cli/commands
    user/cli
"""
RANKS = {name: rank for rank, line in enumerate(LAYERS.split("\n")) for name in line.split()}
TOP_FOLDERS = sorted({name.split("/")[0] for name in RANKS})
MOST_UNITS = 20

FORKING = "user/record/", "user/observers/", "user/import/"
BELOW_ENGINES = tuple(f"user/record/{name}/" for name in ("host", "frames", "tasks", "sources"))

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')
EXIT = re.compile(r"(?<![\w.>])(exit|_exit|_Exit|quick_exit|v?errx?)\(")
PROSE = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL)
ENGINE = re.compile(r"mcount|\b(bpf|perf)[ _]engine|--engine|\bENGINE_|[.>]engine\b")
# What would make the rebuilder's output depend on more than its input.
IMPURE = re.compile(r'clock_now\(|<(unistd|fcntl|time|stdio|sys/syscall)\.h>|"user/base/file\.h"')


def rank_of(path: str) -> int | None:
    folder = PurePosixPath(path).parent
    names = path, folder, folder.parent / "*", folder.parent.parent / "*" / folder.name
    return next((RANKS[str(name)] for name in names if str(name) in RANKS), None)


def include_fault(path: str, rank: int, header: str, quoted: bool) -> str | None:
    if header.endswith(".skel.h") or (not quoted and header.startswith("bpf/")):
        is_allowed = path.endswith((".bpf.c", ".bpf.h")) or path.startswith("user/record/")
        return None if is_allowed else "only user/record/ uses libbpf"
    other = None if ".." in header else rank_of(header)
    if other is None:
        return f'name "{header}" by its path from the top of the tree' if quoted else None
    if path.startswith("mcount-compat/") and header.startswith("user/"):
        return "mcount-compat/ includes nothing from user/"
    own_folder, folder = PurePosixPath(path).parent, PurePosixPath(header).parent
    if other > rank or (other == rank and folder != own_folder):
        return f"{own_folder}/ may not include {folder}/"
    return None


def may_exit(path: str, function: str) -> bool:
    """A forked child has no caller to return an error to."""
    return path.startswith("user/cli/") or (function == "_exit" and path.startswith(FORKING))


def line_faults(path: str, rank: int, line: str, code: str) -> Iterator[str]:
    include = INCLUDE.match(line)
    if include and (fault := include_fault(path, rank, include[2], include[1] == '"')):
        yield fault
    for function in EXIT.findall(code):
        if not may_exit(path, function):
            yield f"only user/cli/ exits, but this calls {function}()"
    if path.startswith(BELOW_ENGINES) and (name := ENGINE.search(line)):
        yield f"nothing below engines/ names an engine, but this says {name[0]}"
    if path.startswith("user/record/frames/") and (use := IMPURE.search(line)):
        yield f"the rebuilder is pure, but this uses {use[0]}"


def file_faults(path: str, text: str) -> Iterator[str]:
    rank = rank_of(path)
    if rank is None:
        yield f"{path}:1: this folder has no rank"
        return
    code = PROSE.sub(lambda prose: "\n" * prose[0].count("\n"), text)
    for number, (line, bare) in enumerate(zip(text.split("\n"), code.split("\n")), 1):
        for fault in line_faults(path, rank, line, bare):
            yield f"{path}:{number}: {fault}"


def unit_of(path: str) -> str:
    """A source file and its header are one unit."""
    return path.rpartition(".")[0]


def unit_faults(texts: dict[str, str]) -> Iterator[str]:
    includes: dict[str, set[str]] = defaultdict(set)
    for path, text in texts.items():
        found = filter(None, map(INCLUDE.match, text.split("\n")))
        includes[unit_of(path)] |= {unit_of(include[2]) for include in found if include[1] == '"'}
        includes[unit_of(path)].discard(unit_of(path))
    for folder, count in Counter(PurePosixPath(unit).parent for unit in includes).items():
        if count > MOST_UNITS:
            yield f"{folder}/: it holds {count} units, and may hold {MOST_UNITS}"
    try:
        graphlib.TopologicalSorter(includes).prepare()
    except graphlib.CycleError as error:
        yield "these include each other: " + " -> ".join(reversed(error.args[1]))


def tree_faults(root: Path) -> Iterator[str]:
    texts = {file.relative_to(root).as_posix(): file.read_text()
             for folder in TOP_FOLDERS for file in sorted((root / folder).rglob("*.[chS]"))}
    for path, text in texts.items():
        yield from file_faults(path, text)
    yield from unit_faults(texts)


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    faults = list(tree_faults(root))
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
