"""Boots one of Debian's kernels and runs a command on it, as root.

The guest sees the host's files, and can write to the current folder.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from guests.kernels import KERNELS
from guests.machine import booted

BUILD = Path(__file__).resolve().parent.parent / "build"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernel", choices=KERNELS)
    parser.add_argument("command")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    try:
        with booted(KERNELS[options.kernel], BUILD / "kernels", Path.cwd()) as guest:
            return subprocess.call([*guest.prefix, options.command, *options.arguments])
    except RuntimeError as error:
        sys.exit(f"guest.py: {error}")


if __name__ == "__main__":
    sys.exit(main())
