"""What a stream may know of a thing from earlier frames. The recognizer asks for it, and keeps nothing itself."""

from collections.abc import Callable, Sequence

from edge_agent.runtime import Vectors


class Memory:
    """That of a picture that stands alone, which has nothing. The pipeline has its own kind."""

    def earlier(self, features: Vectors) -> Sequence[Vectors]:
        """Take note of a crop's features, and give those of the same thing's last few crops before it."""
        return ()

    def second_look(self, suspect: int, encode: Callable[[], Vectors]) -> Vectors:
        """Give the larger network's features of a thing that is suspected to have this label. `encode` runs it."""
        return encode()


NO_MEMORY = Memory()
