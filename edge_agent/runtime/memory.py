"""Giving freed memory back. Loading a graph takes twice what running it does, and glibc would keep the difference."""

import ctypes
import sys


def trim() -> None:
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)
