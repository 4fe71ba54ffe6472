"""Runs uktrace as an ordinary user."""

import os
import shutil
from pathlib import Path

from harness.commands import BUILD, run

RUNTIME = BUILD / "libuktrace.so"
USER, ANOTHER_USER = 65534, 65533
AS_USER = f"setpriv --reuid={USER} --regid={USER} --clear-groups"


def install(file, folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(file, folder)).resolve()


def install_set_uid(file, folder):
    program = install(file, folder)
    os.chown(program, ANOTHER_USER, ANOTHER_USER)
    program.chmod(0o4755)
    return program


def as_user(*arguments):
    return run(AS_USER, "bin/uktrace", *arguments)
