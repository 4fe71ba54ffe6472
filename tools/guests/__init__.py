"""Boots Debian's kernels under QEMU, and runs commands on them."""
