"""Recordings that released versions made must read as they did then."""

import re

import pytest

from harness.commands import TESTS, uktrace

RECORDINGS = TESTS / "recordings"


def transcripts():
    """Beside each recording is a text of commands, each behind `$ `, and what they printed.

    What went to stderr comes last. The two with drops show the marks of incomplete figures, which
    are newer than they are: their texts are from the last reader that had no format 3.
    """
    for path in sorted(RECORDINGS.glob("*.txt")):
        parts = re.split(r"^\$ (.*)\n", path.read_text(), flags=re.MULTILINE)
        for command, output in zip(parts[1::2], parts[2::2]):
            yield pytest.param(path.with_suffix(".data"), command, output,
                               id=f"{path.stem}-{command.split()[0]}")


@pytest.mark.parametrize("recording, command, expected", transcripts())
def test_released_recording_reads_as_it_did(recording, command, expected):
    result = uktrace(command, "-d", recording)
    output, notices = re.fullmatch(r"(?s)(.*?)((?:^uktrace: .*)?)", expected, re.MULTILINE).groups()
    assert (result.output, result.stderr) == (output, notices)
