"""Nothing but calls. With a second argument, they are made under cProfile."""

import cProfile
import sys
import time


def fib(n: int) -> int:
    return n if n < 2 else fib(n - 1) + fib(n - 2)


profile = cProfile.Profile()
start = time.monotonic_ns()
print(profile.runcall(fib, int(sys.argv[1])) if sys.argv[2:] else fib(int(sys.argv[1])))
print("elapsed_ns", time.monotonic_ns() - start, file=sys.stderr)
