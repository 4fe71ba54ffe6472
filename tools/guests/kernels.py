"""The kernels that guests boot, and how they are fetched. None of them is installed."""

import lzma
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Architecture:
    debian_name: str
    emulator: tuple[str, ...]
    console: str
    root: Path  # the guest's file system: programs and libraries for this processor


X86_64 = Architecture("amd64", ("qemu-system-x86_64", "-cpu", "qemu64"), "ttyS0", Path("/"))

# What it takes to mount the root, in the order of loading. Some kernels have them built in.
MODULES = ["virtio_ring", "virtio", "virtio_pci_legacy_dev", "virtio_pci_modern_dev", "virtio_pci",
           "fuse", "virtiofs"]


@dataclass(frozen=True)
class Kernel:
    meta_package: str
    architecture: Architecture

    def package(self) -> str:
        """The package that the meta package stands for today."""
        name = f"{self.meta_package}:{self.architecture.debian_name}"
        listing = subprocess.run(["apt-cache", "depends", name], capture_output=True, text=True)
        found = re.search(r": (linux-image-\S+)", listing.stdout)
        if not found:
            raise RuntimeError(f"apt does not know {name}, which is in Debian 12")
        return found[1]

    def fetch(self, cache: Path) -> Path:
        """A folder with `vmlinuz` and `modules/`. Delete it to get the newest kernel."""
        folder = cache / self.meta_package
        if not folder.exists():
            cache.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                try:
                    tree = download(self.package(), Path(scratch))
                except RuntimeError:  # a mirror keeps only the newest kernels
                    subprocess.run(["apt-get", "update", "-qq"])
                    tree = download(self.package(), Path(scratch))
                keep_boot_files(tree, folder)
        return folder


KERNELS = {
    "6.1": Kernel("linux-image-cloud-amd64", X86_64),
    "6.12": Kernel("linux-image-6.12-cloud-amd64", X86_64),
}


def download(package: str, folder: Path) -> Path:
    result = subprocess.run(["apt-get", "download", package], cwd=folder, capture_output=True,
                            text=True)
    if result.returncode:
        raise RuntimeError(f"cannot download {package}:\n{result.stderr}")
    [archive] = folder.glob("*.deb")
    subprocess.run(["dpkg-deb", "--extract", archive, folder / "tree"], check=True)
    return folder / "tree"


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
