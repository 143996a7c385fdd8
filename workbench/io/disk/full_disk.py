"""Saying that a disk is full, in terms of what the user asked for."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workbench.errors import WorkbenchError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class DiskFullError(WorkbenchError, OSError):
    def __str__(self) -> str:
        return (
            f"There is no room to write {self.filename} ({self.strerror}). "
            "Free some space or choose another disk, then try again."
        )


@contextmanager
def room_for(target: Path) -> Iterator[None]:
    """The system's own error names a draft, or no file at all."""
    try:
        yield
    except OSError as error:
        if error.errno is None or error.errno not in _NO_ROOM:
            raise
        raise DiskFullError(error.errno, os.strerror(error.errno), str(target)) from None


def disk_full_in(message: str, target: str) -> DiskFullError | None:
    """For a library whose errors quote the system's words, and carry no number."""
    for number in _NO_ROOM:
        if os.strerror(number) in message:
            return DiskFullError(number, os.strerror(number), target)
    return None
