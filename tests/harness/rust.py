"""Builds Rust programs, and makes up some whose arguments are known."""

import os
import random
import re
import shutil
from typing import NamedTuple

from harness.commands import run

# Debian's, and a newer one if that comes first on the PATH.
COMPILERS = ["/usr/bin/rustc"]
if (other := shutil.which("rustc")) and os.path.realpath(other) != COMPILERS[0] and \
        not run([other], "--version").status:
    COMPILERS.append(other)
PROFILES = {"debug": "-C opt-level=0", "release": "-C opt-level=3"}

PRELUDE = """
#![allow(warnings)]
#[inline(always)] fn opaque<T: Copy>(value: T) -> T { unsafe { std::ptr::read_volatile(&value) } }
#[inline(never)] fn keep<T: Copy>(value: T) { opaque(value); }
"""
INTEGERS = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "usize"]
OTHERS = {"(u32, u32)": "(1, 2)", "(u8, u32, u64)": "(1, 2, 3)", "[u64; 5]": "[7; 5]", "()": "()",
          "Option<u16>": "Some(3)", "&[u8]": "&b\"abc\"[..]", "u128": "5", "&u64": "&9",
          "(f64, f64)": "(0.5, 1.5)", "[u8; 3]": "[1; 3]"}


def compile_rust(compiler, source, output, flags):
    result = run([compiler], "--edition 2021", flags, "-o", output, source)
    assert result.status == 0, result.stderr
    return output


class Parameter(NamedTuple):
    name: str
    type: str
    literal: str
    shown: str | None  # None if its value is not shown


def make_parameter(chance, position):
    name, number = f"p{position}", 10 * position + chance.randrange(1, 10)
    kind = chance.choice([*INTEGERS, "i64", "i64", "&str", "&str", "f64", "bool", "other", "other"])
    if kind == "other":
        return Parameter(name, *chance.choice(sorted(OTHERS.items())), None)
    literal = {"&str": f'"text {number}"', "f64": f"{number}.500000",
               "bool": chance.choice(["true", "false"])}.get(kind, str(number))
    return Parameter(name, kind, literal, literal)


def make_statement(chance, parameters):
    one = chance.choice(parameters)
    twin = chance.choice([other for other in parameters if other.type == one.type])
    name = one.name
    statements = [f"keep({name});", f"opaque({name});", f"{name} = {twin.name};",
                  f"({name}, {twin.name}) = ({twin.name}, {name});", f"keep(&{name});",
                  f"{name} = opaque({twin.name});", "if opaque(false) { return 0; }",
                  f"if opaque(false) {{ keep(&{name}); }}",
                  f"keep(&[opaque(1u8); {chance.choice([40, 9000])}]);"]
    if one.type in INTEGERS:
        statements += [f"{name} = {name}.wrapping_mul({twin.name});", f"{name} ^= 5;",
                       f"{name} = 1;", f"while {name} > 2 {{ {name} /= 2; keep({name}); }}"]
    return chance.choice(statements)


def make_function(chance, number):
    parameters = [make_parameter(chance, i) for i in range(chance.randrange(1, 10))]
    body = [make_statement(chance, parameters) for _ in range(chance.randrange(5))]
    body += [chance.choice(["keep({});", "opaque({});"]).format(each.name)
             for each in parameters if chance.random() < 0.85]
    declared = ", ".join(f"mut {each.name}: {each.type}" for each in parameters)
    declared = declared.replace("&", "&'static ")
    # Once a constant has been swapped in, the debug information itself names the wrong place.
    constants = 0 if any(") = (" in statement for statement in body) else 0.1
    passed = ", ".join(each.literal if chance.random() < constants else f"opaque({each.literal})"
                       for each in parameters)
    definition = (f"#[inline(never)] fn f{number}({declared}) -> i64 {{\n" + "\n".join(body) +
                  f"\nopaque({number}i64) * 3 + 1 }}")
    call = chance.choice(["keep({});", "{};"]).format(f"f{number}({passed})")
    return definition, call, [each.shown for each in parameters]


def random_rust(seed, count, as_methods=False):
    """The source, and what each function fN is passed. It returns 3 * N + 1."""
    chance = random.Random(seed)
    definitions, calls, values = zip(*(make_function(chance, i) for i in range(count)))
    if as_methods:
        definitions = ["struct S;", "impl S {", *definitions, "}"]
        calls = [re.sub(r"\bf(?=\d+\()", "S::f", call) for call in calls]
    return "\n".join([PRELUDE, *definitions, "fn main() {", *calls, "}"]), values
