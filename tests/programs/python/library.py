"""Works the standard library. With an argument, counts the calls with cProfile."""

import cProfile
import difflib
import fractions
import json
import re
import sys
import textwrap
import tokenize


def work():
    text = textwrap.fill(json.dumps({str(n): [n, None] for n in range(40)}, indent=1), 30)
    list(difflib.unified_diff(text.splitlines(), text.replace("1", "2").splitlines()))
    list(tokenize.generate_tokens(iter(text.splitlines(True)).__next__))
    re.compile(r"(a|b+)*[c-f]{2}").match("abbcd")
    sum(fractions.Fraction(1, n) for n in range(1, 30))
    try:
        json.loads("{")
    except ValueError:
        pass


if sys.argv[1:]:
    profile = cProfile.Profile()
    profile.runcall(work)
    print(json.dumps([(getattr(entry.code, "co_name", entry.code), entry.callcount)
                      for entry in profile.getstats()]))
else:
    work()
