"""Prints a line for each test of a JUnit report that did not pass: list_failures.py STAGE REPORT"""

import sys
import textwrap
from xml.etree import ElementTree


def main(stage: str, report: str) -> None:
    for case in ElementTree.parse(report).iter("testcase"):
        for outcome in case:
            if outcome.tag in ("failure", "error", "skipped"):
                reason = textwrap.shorten(outcome.get("message", ""), 300)
                print(f"FAILED in {stage}: {case.get('classname')}::{case.get('name')}: {reason}")


if __name__ == "__main__":
    main(*sys.argv[1:])
