"""-k on any kernel with BTF: system calls, page faults and interrupts."""

import re
from collections import Counter
from pathlib import Path

from harness.commands import run, uktrace


def paths_to(recording, name):
    paths = sum((task.paths for task in recording.tasks), Counter())
    return {path: count for path, count in paths.items() if path.endswith(f"/{name}")}


def test_system_call_lies_inside_the_library_call_that_made_it(trace):
    recording = trace("kernel_work.c:files", "-k")
    assert paths_to(recording, "sys_openat") == {
        "main/open/sys_openat": 1, "main/open_missing/open/sys_openat": 1}
    assert paths_to(recording, "sys_write") == {
        "main/write_some/write/sys_write": 7, "write_some/write/sys_write": 7}
    assert paths_to(recording, "sys_getppid") == {"in_thread/getppid/sys_getppid": 500}
    assert not recording.remaining[1:]


def test_counts_agree_with_strace(trace, build):
    program = build("kernel_work.c:files")
    run("strace -f -qq -o calls", program)
    lines = Path("calls").read_text().splitlines()
    # The loader's calls come before the runtime, which is itself one more library to load.
    first = next(i for i, line in enumerate(lines) if "/dev/null" in line)
    expected = Counter(re.findall(r"^\d+ +(\w+)\(", "\n".join(lines[first:]), re.MULTILINE))
    recording = trace(program, "-k")
    inside, everywhere = recording.counts, recording.read_with("--kernel-full").counts
    for name in "openat", "write", "getppid", "close", "wait4", "clone3", "clone", "mmap":
        assert inside[f"sys_{name}"] == expected[name] > 0, name
    for name in "exit", "exit_group", "madvise":
        assert everywhere[f"sys_{name}"] == expected[name] > 0, name


def test_paths_flags_and_errors_are_decoded(trace):
    replay = trace("kernel_work.c:files", "-k -a").replay
    assert 'sys_openat(AT_FDCWD, "/no/such/file", O_RDONLY|O_CLOEXEC' in replay
    assert "= -1 ENOENT" in replay


def test_a_path_that_is_cut_says_so(trace):
    assert re.search(r'sys_f?access\w*\(.*"a{252}\.\.\."',
                     trace("kernel_work.c:long_path", "-K 1 -a").replay)


def test_no_kernel_frame_falls_outside_its_user_frame(trace):
    trace("kernel_work.c:many_calls", "-k")
    stacks = uktrace("dump --flame-graph --sample-time=1ns -d trace-1.data").output
    callers = re.findall(r"^(\S+);sys_getppid \d+$", stacks, re.MULTILINE)
    assert callers == ["main;bare_call"]
    assert re.search(r" 100000 +sys_getppid", uktrace("report -d trace-1.data").output)


def test_page_faults_have_an_end(trace):
    assert paths_to(trace("kernel_work.c:faults", "-k"), "page_fault")[
        "main/touch/page_fault"] == 20


def test_interrupts_lie_inside_the_call_that_they_fall_on(trace):
    assert any(path.startswith("main/spin/") for path in
               paths_to(trace("kernel_work.c:busy", "-k -H clock_gettime"), "irq:local_timer"))


def test_calls_of_a_new_program_are_not_inside_the_exec(trace):
    recording = trace("kernel_work.c:replaced", "-k")
    assert paths_to(recording, "sys_execve") == {"main/execl/sys_execve": 1}
    assert paths_to(recording, "sys_openat") == {"main/open_missing/open/sys_openat": 1}


def test_without_privilege_it_is_refused(build):
    result = uktrace("record -k", build("nested.c"),
                     under="setpriv --bounding-set=-bpf,-perfmon,-sys_admin")
    assert result.status == 1 and "-k needs CAP_BPF" in result.notices
