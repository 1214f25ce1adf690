"""Keeping glibc from hoarding freed memory. Loading a graph takes twice what running it does, and frames are large."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.system() == "Linux" and platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def trim() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def share_one_heap() -> None:
    """Otherwise each thread that is started from now on keeps its own spare frames."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)
