"""The one family of errors that users see. Each message is one line that names the cause."""

import re
from collections.abc import Iterator

NO_THREAD = "can't start new thread"
"""Python's words when there is no memory for a thread's stack, or a limit on processes is reached."""
_NO_MEMORY = re.compile(rf"(?i)bad_alloc|(failed to|cannot) allocate|insufficient memory|out of memory|{NO_THREAD}")


class FalcnError(Exception):
    """The base of all errors whose cause the user can fix."""


class PictureError(FalcnError):
    """A file or an array is no usable picture."""


class ModelError(FalcnError):
    """A model file is missing, damaged or from a newer release."""


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error, the one that led to it, and so on."""
    while error:
        yield error
        error = error.__cause__ or error.__context__


def is_out_of_memory(error: BaseException) -> bool:
    """Whether an error, or one that led to it, is a failed allocation. Native libraries say so only in words."""
    return any(isinstance(cause, MemoryError) or _NO_MEMORY.search(str(cause)) for cause in _causes(error))


def is_interrupt(error: BaseException) -> bool:
    """Whether it is a Ctrl-C, or what a library made of one that came while it was being imported."""
    return any(isinstance(cause, KeyboardInterrupt) for cause in _causes(error))
