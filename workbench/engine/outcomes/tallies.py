"""Shares that a step works out about its own value, for views to draw as bars."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Rate:
    label: str
    count: int
    total: int
    note: str = ""


@dataclass(frozen=True)
class Tally:
    title: str
    rates: Sequence[Rate]
    when_empty: str = ""
