"""Keeping glibc from hoarding freed memory. Loading a graph takes twice what running it does, and frames are large."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.system() == "Linux" and platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def trim() -> None:
    """Return freed heap memory to the system. Without glibc it does nothing."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def use_one_malloc_arena() -> None:
    """Make threads that start from now on share one malloc arena, or each would keep its own freed frames."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)
