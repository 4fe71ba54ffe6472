"""The kernels that guests boot, and how they are fetched. None of them is installed."""

import lzma
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from guests.packages import Archive


@dataclass(frozen=True)
class Architecture:
    debian_name: str
    emulator: tuple[str, ...]
    console: str
    is_foreign: bool  # the guest has a sysroot's programs and libraries instead of the host's


X86_64 = Architecture("amd64", ("qemu-system-x86_64", "-cpu", "qemu64,+fsgsbase"), "ttyS0", False)
# With pointer authentication, by an algorithm that is quick to emulate, BTI and SVE.
AARCH64 = Architecture(
    "arm64", ("qemu-system-aarch64", "-M", "virt", "-cpu", "max,pauth-impdef=on,sve256=on,sme=off"),
    "ttyAMA0", True)

# What it takes to mount the root, in the order of loading. Some kernels have them built in.
MODULES = ["virtio_ring", "virtio", "virtio_pci_legacy_dev", "virtio_pci_modern_dev", "virtio_pci",
           "fuse", "virtiofs"]


@dataclass(frozen=True)
class Kernel:
    meta_package: str
    architecture: Architecture

    def download(self, folder: Path) -> Path:
        """Unpacks the package that the meta package stands for today."""
        archive = Archive(self.architecture.debian_name, folder / "apt")
        archive.update()
        listing = archive.apt("apt-cache", "depends", self.meta_package)
        found = re.search(r": (linux-image-\S+)", listing)
        if not found:
            raise RuntimeError(f"apt does not know {self.meta_package}, which is in Debian 12")
        archive.apt("apt-get", "download", found[1], folder=folder)
        [package] = folder.glob("*.deb")
        subprocess.run(["dpkg-deb", "--extract", package, folder / "tree"], check=True)
        return folder / "tree"

    def fetch(self, cache: Path) -> Path:
        """A folder with `vmlinuz` and `modules/`. Delete it to get the newest kernel."""
        folder = cache / self.meta_package
        if not folder.exists():
            cache.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                keep_boot_files(self.download(Path(scratch)), folder)
        return folder


KERNELS = {
    "6.1": Kernel("linux-image-cloud-amd64", X86_64),
    "6.12": Kernel("linux-image-6.12-cloud-amd64", X86_64),
}
AARCH64_KERNELS = {
    "6.1-arm64": Kernel("linux-image-cloud-arm64", AARCH64),
    "6.12-arm64": Kernel("linux-image-6.12-cloud-arm64", AARCH64),
}


def keep_boot_files(tree: Path, folder: Path) -> None:
    kept = tree.with_name("kept")
    (kept / "modules").mkdir(parents=True)
    [image] = tree.glob("boot/vmlinuz-*")
    shutil.copy(image, kept / "vmlinuz")
    for order, name in enumerate(MODULES):
        for module in tree.rglob(f"{name}.ko*"):
            data = module.read_bytes()
            (kept / f"modules/{order}-{name}.ko").write_bytes(
                lzma.decompress(data) if module.suffix == ".xz" else data)
    kept.rename(folder)
