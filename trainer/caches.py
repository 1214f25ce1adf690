"""Where falcn caches, and a cache for the networks that are slow to make."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """Give the folder for falcn's caches: `FALCN_CACHE`, or else the user's cache folder."""
    return Path(os.environ.get("FALCN_CACHE") or platformdirs.user_cache_dir("falcn"))


def cached_network(name: str, recipe: bytes, build: Callable[[], bytes]) -> bytes:
    """Give the graph that `build` makes from this `recipe`, from the cache if it is there and intact."""
    path = cache_folder() / "networks" / name
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:32] == hashlib.sha256(recipe + (graph := stored[32:])).digest():
            return graph
    graph = build()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(hashlib.sha256(recipe + graph).digest() + graph)
    return graph
