"""Boots one of Debian's kernels and runs a command on it, as root.

The guest sees the host's files, and can write to the current folder. An arm64 guest has
build/sysroots/arm64/usr as its /usr.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from guests.kernels import AARCH64_KERNELS, KERNELS
from guests.machine import booted

BUILD = Path(__file__).resolve().parent.parent / "build"


def main() -> int:
    kernels = KERNELS | AARCH64_KERNELS
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernel", choices=kernels)
    parser.add_argument("command")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    try:
        with booted(kernels[options.kernel], BUILD / "kernels", Path.cwd()) as guest:
            return subprocess.call([*guest.prefix, options.command, *options.arguments])
    except RuntimeError as error:
        sys.exit(f"guest.py: {error}")


if __name__ == "__main__":
    sys.exit(main())
