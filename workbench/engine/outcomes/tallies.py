"""Shares that a step works out about its own value, for views to draw as bars."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Rate:
    """A `count` out of a `total`, with a `label` and perhaps a `note`."""

    label: str
    count: int
    total: int
    note: str = ""


@dataclass(frozen=True)
class Tally:
    """Some `rates` under a `title`. `when_empty` is what a view says if there are none."""

    title: str
    rates: Sequence[Rate]
    when_empty: str = ""
