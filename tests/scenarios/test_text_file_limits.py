"""Option files and files of outside events are refused at a stated size."""

from pathlib import Path

import pytest

from harness import crafted
from harness.commands import UKTRACE, run, uktrace

MEBIBYTE = 1 << 20
LIMITS = [("--opt-file", 1), ("--extern", 64)]


@pytest.fixture(autouse=True)
def recording():
    Path("uktrace.data").write_bytes(crafted.recording(
        crafted.small_catalog(), crafted.events([bytes([crafted.CALL, crafted.RETURN])])))


def refusal(result):
    assert (result.status, result.stdout) == (1, "")
    return result.notices


@pytest.mark.parametrize("option, limit", LIMITS)
def test_file_may_reach_its_limit(option, limit):
    comments = b"#" * 1023 + b"\n"
    Path("file").write_bytes(comments * 1024 * limit)
    assert "f();" in uktrace("replay", option, "file").output
    with open("file", "ab") as file:
        file.write(b"\n")
    assert f"limit of {limit} MiB" in refusal(uktrace("replay", option, "file"))
    Path("file").unlink()


@pytest.mark.parametrize("option, limit", LIMITS)
@pytest.mark.parametrize("source", ["yes '# more'", "yes | tr -d '\\n'"])
def test_endless_pipe(option, limit, source):
    result = run("sh -c", [f'{source} | "$0" replay {option} /dev/stdin'], UKTRACE)
    assert f"limit of {limit} MiB" in refusal(result)


@pytest.mark.parametrize("option", ["--opt-file", "--extern"])
def test_endless_device(option):
    assert "not plain text" in refusal(uktrace("replay", option, "/dev/zero"))


def test_huge_line():
    Path("file").write_text("1.0 first\n2.0 " + "x" * MEBIBYTE)
    assert "file:2: the line is past the limit" in refusal(uktrace("replay --extern file"))


def test_tabs_in_a_message_are_spaces():
    Path("file").write_text("0.000000001\tGET\t/index\n")
    assert "external-data: GET /index" in uktrace("replay --extern file").output
