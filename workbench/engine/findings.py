"""Something wrong with the data, found by a step that did not itself fail."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal

Level = Literal["error", "warning"]


@dataclass(frozen=True)
class Finding:
    """`start` and `end` are row labels, and `end` is excluded.

    `step` reported it, and `first_seen` is the earliest step that already held those values.
    A trace fills in both.
    """

    level: Level
    message: str
    column: Hashable | None = None
    start: Any = None
    end: Any = None
    first_seen: str | None = None
    step: str | None = None
