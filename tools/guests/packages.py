"""Debian's packages for any processor, through an apt state that is not the machine's."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

# What uktrace is built against, and what a guest needs to run its jobs and C++ programs.
SYSROOT = ["libc6-dev", "libbpf-dev", "libelf-dev", "libdw-dev", "libzstd-dev", "libcapstone-dev",
           "libiberty-dev", "libpcre2-dev", "libtraceevent-dev", "zlib1g-dev", "libncurses-dev",
           "libstdc++6", "busybox-static", "coreutils", "dash", "grep"]


@dataclass(frozen=True)
class Archive:
    """The machine's sources of packages, as seen by a system that has none installed."""

    architecture: str
    state: Path

    def apt(self, program: str, *arguments: str, folder: Path | None = None) -> str:
        state = self.state.resolve()
        settings = {
            "Dir::State": state, "Dir::State::status": state / "status",
            "Dir::Cache": state / "cache", "APT::Architecture": self.architecture,
            "APT::Architectures": self.architecture, "APT::Sandbox::User": "root",
            "Acquire::Languages": "none", "Debug::NoLocking": "true"}
        options = [f"-o{name}={value}" for name, value in settings.items()]
        result = subprocess.run([program, *options, *arguments], cwd=folder, capture_output=True,
                                text=True)
        if result.returncode:
            raise RuntimeError(f"{program} {' '.join(arguments)} failed for {self.architecture}:\n"
                               f"{result.stderr}")
        return result.stdout

    def update(self) -> None:
        for name in "lists/partial", "cache/archives/partial":
            (self.state / name).mkdir(parents=True, exist_ok=True)
        (self.state / "status").touch()
        self.apt("apt-get", "update", "-qq")

    def unpack(self, packages: list[str], tree: Path) -> None:
        """With all that they depend on. None of their scripts is run."""
        self.apt("apt-get", "install", "-qq", "--download-only", "--no-install-recommends",
                 *packages)
        for archive in sorted(self.state.glob("cache/archives/*.deb")):
            with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", archive],
                                  stdout=subprocess.PIPE) as files:
                subprocess.run(["tar", "-x", "--keep-directory-symlink", "--no-same-owner",
                                "--exclude=./usr/share/[dilm]*", "-C", tree], stdin=files.stdout,
                               check=True)
            archive.unlink()


def make_links_relative(tree: Path) -> None:
    for folder, folders, files in os.walk(tree):
        for path in (Path(folder, name) for name in folders + files):
            if path.is_symlink() and (target := path.readlink()).is_absolute():
                path.unlink()
                path.symlink_to(os.path.relpath(tree / target.relative_to("/"), folder))


def make_sysroot(architecture: str, folder: Path) -> Path:
    """Does nothing if the folder exists. Delete it to get the newest packages."""
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        archive, tree = Archive(architecture, Path(scratch, "apt")), Path(scratch, "tree")
        for name in "bin", "lib", "sbin":
            (tree / "usr" / name).mkdir(parents=True)
            (tree / name).symlink_to(f"usr/{name}")
        archive.update()
        archive.unpack(SYSROOT, tree)
        make_links_relative(tree)
        tree.rename(folder)
    return folder
