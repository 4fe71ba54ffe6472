"""A guest that sees the host's files, and can write to one folder of them. It has no network."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from guests.kernels import Kernel
from guests.packages import make_sysroot

HERE = Path(__file__).resolve().parent
LONGEST_START = 300  # seconds, on a loaded machine
FILE_SERVERS = ["/usr/libexec/virtiofsd", "/usr/lib/qemu/virtiofsd"]
MEMORY = "1G"
# Under emulation on a loaded host, timers fail their checks and grace periods take seconds.
BOOT_OPTIONS = ("loglevel=5 panic=-1 mitigations=off tsc=reliable no_timer_check "
                "rcupdate.rcu_expedited=1 rcupdate.rcu_cpu_stall_suppress=1 nowatchdog")


@dataclass
class Guest:
    jobs: Path

    @property
    def prefix(self) -> list[str]:
        """A command that runs the rest of its command line in the guest."""
        return [sys.executable, "-IS", str(HERE / "client.py"), str(self.jobs)]

    @property
    def log(self) -> str:
        """What the kernel, the emulator and the file servers have printed."""
        return (self.jobs / "log").read_text(errors="replace")


class Starter:
    """Starts the processes that make up a guest. They end with the stack."""

    def __init__(self, stack: contextlib.ExitStack, guest: Guest) -> None:
        self.stack = stack
        self.guest = guest
        self.log = stack.enter_context((guest.jobs / "log").open("ab"))
        # The path of a socket must be short.
        self.sockets = Path(stack.enter_context(tempfile.TemporaryDirectory()))

    def start(self, command: list[str], sign: Path, stdin: int = subprocess.DEVNULL) -> None:
        """Returns once the process has made the file `sign`."""
        process = self.stack.enter_context(subprocess.Popen(
            ["setpriv", "--pdeathsig=KILL", *command], stdin=stdin, stdout=self.log,
            stderr=self.log))
        self.stack.callback(process.kill)
        deadline = time.monotonic() + LONGEST_START
        while not sign.exists():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not get going:\n{self.guest.log}")
            time.sleep(0.02)

    def share(self, tag: str, folder: Path, cache: str) -> list[str]:
        """Serves a folder, and gives the emulator's options for it."""
        server = next(filter(os.path.exists, FILE_SERVERS), "virtiofsd")
        socket = self.sockets / tag
        self.start([server, f"--socket-path={socket}", "-o",
                    f"source={folder},cache={cache},sandbox=chroot,log_level=err"], socket)
        return ["-chardev", f"socket,id={tag},path={socket}",
                "-device", f"vhost-user-fs-pci,chardev={tag},tag={tag}"]


def clock_option() -> str:
    """The guest's cycle counter is the host's. Under load, it misjudges that rate tenfold."""
    rate = re.search(r"^cpu MHz\s*: ([\d.]+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"tsc_early_khz={float(rate[1]) * 1000:.0f}" if rate else ""


def pack_initramfs(root: Path, files: Path, shared: Path, jobs: Path) -> Path:
    tree, archive = jobs / "initramfs", jobs / "initramfs.cpio"
    shutil.copytree(files / "modules", tree / "modules")
    shutil.copy(root / "bin/busybox", tree)
    shutil.copy(HERE / "init", tree)
    (tree / "shared.path").write_text(f"{shared}\n")
    (tree / "usr.path").write_text(f"{root / 'usr'}\n")
    (tree / "jobs.path").write_text(f"{jobs}\n")
    names = "".join(f"{path.relative_to(tree)}\n" for path in sorted(tree.rglob("*")))
    subprocess.run(["cpio", "--quiet", "--create", "--format=newc", "-O", archive], cwd=tree,
                   input=names.encode(), check=True)
    return archive


@contextlib.contextmanager
def booted(kernel: Kernel, cache: Path, shared: Path) -> Iterator[Guest]:
    """The guest has `shared` under the same path. It is emulated, so that it runs anywhere."""
    files, shared, architecture = kernel.fetch(cache), shared.resolve(), kernel.architecture
    name = architecture.debian_name
    root = (make_sysroot(name, cache.resolve().with_name("sysroots") / name)
            if architecture.is_foreign else Path("/"))
    with contextlib.ExitStack() as stack:
        jobs = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="guest-", dir=shared)))
        guest = Guest(jobs)
        starter = Starter(stack, guest)
        os.mkfifo(jobs / "console")
        with open(jobs / "console", "r+b", buffering=0) as console:
            starter.start([
                *architecture.emulator, "-accel", "tcg,thread=single", "-smp", "2", "-m", MEMORY,
                "-object", f"memory-backend-memfd,id=memory,size={MEMORY},share=on",
                "-numa", "node,memdev=memory", "-nic", "none", "-nodefaults", "-display", "none",
                *starter.share("host", Path("/"), "always"),
                *starter.share("shared", shared, "auto"),
                "-serial", "stdio", "-no-reboot", "-kernel", str(files / "vmlinuz"),
                "-initrd", str(pack_initramfs(root, files, shared, jobs)),
                "-append", f"console={architecture.console} {BOOT_OPTIONS} {clock_option()}",
            ], jobs / "ready", console.fileno())
        yield guest
