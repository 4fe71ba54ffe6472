"""Unpacks Debian's libraries for another processor into a folder, to cross-compile against.

It needs no privilege, and leaves the machine's own packages and apt settings alone.
"""

import argparse
import sys
from pathlib import Path

from guests.packages import make_sysroot


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("architecture", help="Debian's name for it, such as arm64")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    try:
        make_sysroot(options.architecture, options.folder)
    except RuntimeError as error:
        sys.exit(f"sysroot.py: {error}")


if __name__ == "__main__":
    main()
