"""The size limit of a cache folder, and keeping to it."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pydantic import ByteSize, TypeAdapter

DEFAULT_LIMIT = 5 * 10**9
"""Ten years of quarter-hours in 20 columns take about 50 MB."""
_VARIABLE = "WORKBENCH_CACHE_LIMIT"


@dataclass(frozen=True)
class CacheEntry:
    """What one source, run or download keeps on disk."""

    name: str
    size: int
    used_at: float
    remove: Callable[[], bool]
    """Deletes only files that are shown to be ours. False if it is in use, or any is left."""


def size_limit() -> int:
    """In bytes."""
    if not (text := os.environ.get(_VARIABLE, "").strip()):
        return DEFAULT_LIMIT
    try:
        return int(TypeAdapter(ByteSize).validate_python(text))
    except ValueError:
        raise ValueError(f"{_VARIABLE} is {text!r}. Set it to a size, such as 500MB.") from None


def evict(entries: Iterable[CacheEntry]) -> list[CacheEntry]:
    """Remove the entries that were used longest ago, until the rest fit. Returns those removed."""
    limit, removed = size_limit(), []
    # One that can never fit goes first, so that it does not take all the others with it.
    waiting = sorted(entries, key=lambda entry: (entry.size <= limit, entry.used_at))
    total = sum(entry.size for entry in waiting)
    for entry in waiting:
        if total > limit and entry.remove():
            total -= entry.size
            removed.append(entry)
    return removed
