"""Makes each target's first inputs from the programs of the other tests, in the current folder."""

import random
import re
import shutil
import struct
from pathlib import Path

from harness.commands import TESTS, read_until, run, started, uktrace
from harness.kernel_files import ENTRY, EXIT, INNER, OUTER, TICK, add_kernel_files, page

# At least as many as the targets have, so that every choice gets a seed.
VIEWS, FILTERS, PLANS, RUNS = 32, 10, 12, 11
FILE_MARK = b"\n\xf5--"

RECORDED = [
    ("nested.c", "-g", "--engine=mcount --srcline", []),
    ("values.cc", "-g", "--engine=mcount -a -P . --no-libcall", []),
    ("survivor.c", "", "--engine=bpf -k -K 1 -A fibonacci@arg1 -R fibonacci@retval -D 4", ["3"]),
    ("waiting.c:mixed", "", "--engine=bpf --sample=200", []),
    ("unwinds.cc:rethrows", "-g", "--engine=mcount -T tidy@backtrace -W cpu", []),
    ("fibers.c", "", "--engine=bpf --ring 8K", []),
]
ATTACHED = [
    ("stalling.c:followers", [], "--duration 60ms"),
    ("large_server.c", ["c"], "--duration 60ms -F compact"),
]
IMPORTED = [
    ("nested.c", "--srcline -T leaf@read=proc/statm -W cpu", []),
    ("values.cc", "-a --no-libcall", []),
    ("survivor.c", "-A fibonacci@arg1 -R fibonacci@retval/x -A dlopen@arg1/s -D 3 -t 1ns", ["3"]),
]
PLANNED = [
    ("nested.c", "gcc", "-g -pg"),
    ("nested.c", "clang", "-fxray-instrument -fxray-instruction-threshold=1 -shared -fPIC"),
    ("values.cc", "clang", "-g -fno-standalone-debug"),
    ("arguments.c:structures", "gcc", "-gdwarf-4 -fpatchable-function-entry=5"),
    ("unwinds.cc:rethrows", "gcc", "-fcf-protection"),
    ("dispatch.c:branches", "gcc", "-no-pie -fno-pie -s"),
    ("fibers.c", "gcc", "-fno-plt -finstrument-functions"),
    ("usdt.c:arguments", "gcc", "-g1"),
    ("ifunc.c", "clang", "-Os"),
]
GRAMMARS = [
    "record -F ^a.*b$;!c@libc -N x@kernel -T f@depth=2,time=1.5ms,size=0x10,color=red ./program",
    "record -T f@backtrace=1:3,if:arg1>=3,read=proc/statm,arg2/s,retval/x32,auto-args ./program",
    "record -A f@arg1/e:color%rdi,fparg2/80%stack+2,arg3/t16:pair%rsi+rdx -R g@retval/f64 p",
    "record -E sched:*@kernel;a:b;linux:sched-in -W var:x;cpu --signal SIGRTMIN+1@finish p",
    "record --ring 1.5MiB --snapshot-on f>10ms --max-size 2G --host h --port 1 --sample=99 p",
    "record -p 1 --duration 1.5 --max-overhead 3% --kernel-buffer 64k -K 3 --match=glob -P a*",
    "replay -F ^(a|b){1,2}[c-f]*$ -r 1us~2.5 --tid 1,2 -f +time,addr -L a.c@hide --color=yes",
    "report -f total,self-avg,call -s self,func --diff x --diff-policy no-abs,full --sort-column 1",
    "replay --opt-file x\n\ufeff# comment\r\n-F 'main' -T \"b@trace\" # more\n-D 3",
    "replay --extern x\n3524.895574266 request sent\n1 early",
    "record -S x.py p\n# uftrace-option: -A f@arg1 -F 'g h'\n",
]


def with_views(inputs):
    for turn, data in enumerate(inputs):
        yield from (data + bytes([0, view]) for view in range(VIEWS) if (view + turn) % 2)
        yield from (data + bytes([choice, 0]) for choice in range(1, FILTERS))


def recorded(build):
    yield (TESTS / "recordings/version-1.data").read_bytes()
    for program, flags, options, arguments in RECORDED:
        uktrace("record -d seed.data", options, build(program, flags), arguments).output
        yield Path("seed.data").read_bytes()
    for program, arguments, options in ATTACHED:
        with started(build(program, "-pthread"), arguments) as server:
            read_until(server.stdout.fileno(), b"\n")
            uktrace(f"record -d seed.data -p {server.pid}", options).output
        yield Path("seed.data").read_bytes()


def recording(build):
    return with_views(list(recorded(build)))


def packed(folder):
    """Long tables of symbols and rules would draw most mutations, so only their start is kept."""
    def content(path):
        data = path.read_bytes()
        if path.name == "info":
            return data[:40] + re.sub(rb"(auto:.{200}[^;\n]*).*", rb"\1", data[40:])
        return data[:300] if path.name.startswith(("lib", "ld-")) else data
    return b"".join(FILE_MARK + path.name.encode() + b"\n" + content(path)
                    for path in sorted(folder.iterdir())) + FILE_MARK


def imported(build):
    folder = Path("uftrace.data")
    for program, options, arguments in reversed(IMPORTED):
        shutil.rmtree(folder, ignore_errors=True)
        run("uftrace record", options, build(program, "-g -pg"), arguments).output
        yield packed(folder)
    time, task = add_kernel_files(folder)
    events = [(ENTRY, OUTER, 0), (ENTRY, INNER, 1), (TICK, 7, 0), (EXIT, INNER, 1)]
    (folder / "kernel-cpu0.dat").write_bytes(page(time, task, events).rstrip(b"\0") + bytes(8))
    (folder / "extern.dat").write_text(f"{time // 10**9}.{time % 10**9:09} a message\n")
    (folder / "events.txt").write_text("EVENT: 1000000 test:probe\n")
    with open(folder / f"{task}.dat", "ab") as records:
        records.write(struct.pack("<QQ", time + 10**6, 1000000 << 16 | 5 << 3 | 3))
    yield packed(folder)


def importer(build):
    return with_views(list(imported(build)))


def reception(build):
    uktrace("record --engine=mcount -d seed.data", build("nested.c")).output
    for name in "a", "ab", "abc", "uktrace.data", "../x":
        yield f"uktrace 1 {name}\n".encode() + Path("seed.data").read_bytes()
    yield from (b"ok name\n", b"no reason\n")


def options(build):
    """The command lines above, those of the manual, and each option that --help lists."""
    manual = "".join(path.read_text() for path in sorted(TESTS.parent.glob("docs/*.md")))
    lines = GRAMMARS + re.findall(r"uktrace ([a-z-][^`\n|]*)", manual.replace("'", ""))
    for name in sorted(set(re.findall(r"--[a-z][a-z-]+", manual + uktrace("--help").output))):
        lines += [f"{command} {name} 1" for command in ("live", "report")]
    return (line.encode() for line in lines)


def planner(build):
    compact = "-Wl,-z,noseparate-code,-z,norelro"
    for program, cc, flags in PLANNED:
        data = build(program, f"{flags} {compact}", cc).read_bytes()
        yield from (data + bytes([choice]) for choice in range(PLANS))


def engines(build):
    """Any bytes make a series of records."""
    source = random.Random(1)
    for run_number in range(RUNS):
        for view in range(VIEWS):
            yield source.randbytes(2000) + bytes([run_number, 0, view])
