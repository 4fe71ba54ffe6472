"""The decoder agrees with objdump on every instruction of the C library. It needs no guest."""

import re
from pathlib import Path

from harness.commands import BUILD, TESTS, run

LIBRARY = BUILD / "sysroots/arm64/usr/lib/aarch64-linux-gnu/libc.so.6"
LINE = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f]{8}) \t([a-z][\w.]*)\t?([^/\n]*)", re.M)

KINDS = {kind: re.compile(names) for kind, names in {
    "call": r"bl|blr", "jump": r"b|br", "branch": r"b\..*|[ct]bn?z", "return": r"ret",
    "trap": r"brk|udf", "slow": r"svc|yield|(lda?|stl?)x[rp].?|(cpyf?|set)[pme]"}.items()}
READS_ONLY = re.compile(r"st(?!l?x).*|cm[pn]|ccm[pn]|tst|[ct]bn?z|br|blr|ret|msr|dc|ic|prfm")


def growth_of(name, operands):
    """None if the stack pointer moves by an amount that the instruction does not hold."""
    if found := re.search(r"\[sp, #(-?\d+)\]!|\[sp\], #(-?\d+)", operands):
        return -int(found[1] or found[2])
    if not operands.startswith("sp,") or READS_ONLY.fullmatch(name):
        return 0
    found = re.fullmatch(r"sp, sp, #(0x\w+)(, lsl #12)?", operands)
    if not found or name not in ("add", "sub"):
        return None
    return int(found[1], 16) * (4096 if found[2] else 1) * (1 if name == "sub" else -1)


def written_by(name, operands):
    numbers = re.findall(r"\[x(\d+)(?:[^\]]*\]!|\], )", operands)
    if not READS_ONLY.fullmatch(name):
        count = 2 if name.startswith("ldp") else 1
        first = 1 if re.match(r"swp|ld(add|clr|eor|set)", name) else 0
        numbers += re.findall(r"\b[xw](\d+)", " ".join(operands.split(",")[first:first + count]))
    return sum(1 << number for number in set(map(int, numbers)))


def test_c_library():
    classify = Path("classify").resolve()
    run("/usr/bin/gcc -O1 -I", TESTS.parent, "-o", classify, TESTS / "programs/aarch64/classify.c",
        TESTS.parent / "arch/aarch64/decode.c", "-lcapstone").output
    listed = list({found[1]: found for found in
                   LINE.findall(run("objdump -d", LIBRARY).output)}.values())
    answers = run(classify, input="".join(f"{at} {word}\n" for at, word, *_ in listed)).output
    assert len(listed) > 50000
    for (_, _, name, operands), answer in zip(listed, answers.splitlines(), strict=True):
        kind, target, growth, unknown, written = answer.split()
        operands = operands.strip()
        about = f"{name} {operands}: {answer}"
        assert kind == next((k for k, names in KINDS.items() if names.fullmatch(name)),
                            "plain"), about
        if found := re.search(r"([0-9a-f]+) <", operands):
            assert int(target) == int(found[1], 16), about
        assert int(unknown) or int(growth) == growth_of(name, operands), about
        assert not written_by(name, operands) & ~int(written), about
