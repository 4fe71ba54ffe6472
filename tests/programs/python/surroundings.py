"""Prints all that a tracer might disturb, and ends with a traceback."""

import os
import sys
import traceback


def main():
    print(sys.argv, sys.path, sys.executable, sys.prefix, sys.flags, getattr(sys, "orig_argv", 0))
    print(sorted(os.environ.items()), sorted(sys.modules), sorted(globals()), __file__, __name__)
    print(sys.getprofile(), sys.gettrace(), sorted(os.listdir("/proc/self/fd")))
    print(traceback.format_stack())
    raise KeyError("the end")


main()
