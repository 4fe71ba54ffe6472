"""doctor on kernels that have ftrace's function_graph, with and without uprobe_multi links."""

import re

from harness.commands import uktrace

LACKS = {"6.1": ["Set more than 1,000 probes in a file"], "6.12": []}


def test_doctor_names_what_the_kernel_lacks(guest, kernel):
    assert re.findall(r"^no +(.*)", uktrace("doctor", under=guest).output, re.M) == LACKS[kernel]
