"""Fewer passes of Python's cycle collector while rows stream."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_THRESHOLD = 50_000
"""New objects before a pass. At Python's default, every batch starts several and survives them,
which soon triggers passes over the whole heap: a seventh of a run's time."""

_adjusting = threading.Lock()


@contextmanager
def rare_collections() -> Iterator[None]:
    """Of runs that overlap, the one that raised the threshold puts it back."""
    with _adjusting:
        before = gc.get_threshold()
        if raised := 0 < before[0] < _THRESHOLD:
            gc.set_threshold(_THRESHOLD, *before[1:])
    try:
        yield
    finally:
        if raised:
            gc.set_threshold(*before)
