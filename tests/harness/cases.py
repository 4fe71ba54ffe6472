"""Programs that check themselves, and whose first lines say how to build and trace them.

    // cc:       the compiler, if not gcc
    // flags:    for the compiler
    // lib:      the path and flags of a library to build from the same file
    // options:  for record
    // expect:   calls that report must count, as NAME=NUMBER
    // or:       a mark that may stand in for those counts
    // shows:    text that replay must print
"""

import re
from pathlib import Path

from harness.programs import compile_to


class Case:
    def __init__(self, source):
        self.source = source
        self.header = dict(re.findall(r"^// (cc|flags|lib|options|expect|or|shows): (.*)",
                                      source.read_text(), re.M))
        self.counts = {name: int(calls) for name, calls
                       in re.findall(r"(\S+)=(\d+)", self.header["expect"])}

    def trace(self, tracer, more_flags=""):
        """Builds it in the current folder. With -pg, a library is traced without being named."""
        cc = self.header.get("cc", "gcc").replace("clang++", "clang")
        options = self.header.get("options", "").split()
        if "lib" in self.header:
            path, flags = self.header["lib"].split(maxsplit=1)
            library = compile_to(Path(path), self.source, flags, more_flags, cc=cc)
            options += [] if "-pg" in more_flags else ["-P", ".", "-P", f".@{library.name}"]
        program = compile_to(Path.cwd() / self.source.stem, self.source, self.header["flags"],
                             more_flags, cc=cc)
        return tracer(program, options, blemished="or" in self.header)

    def check(self, traced):
        assert traced.stdout == "ok\n"
        assert self.header.get("shows", "") in traced.replay
        if "or" not in self.header or self.header["or"] not in traced.replay:
            counts = traced.counts
            assert {function: counts[function] for function in self.counts} == self.counts
