"""How a run's sources tell whoever stores its result what they gave."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd


class Answer(NamedTuple):
    """A time-series source's rows, and the range that it was asked for."""

    rows: pd.DataFrame
    start: pd.Timestamp
    end: pd.Timestamp


@dataclass
class Fetches:
    answers: dict[int, Answer] = field(default_factory=dict)
    """Each source's latest answer, by the source's `id`."""
    empty_shards: int = 0


_WATCHING: ContextVar[Fetches | None] = ContextVar("workbench_fetches", default=None)


@contextmanager
def watching_fetches() -> Iterator[Fetches]:
    """Collect what the sources give in the runs that start inside the block."""
    fetches = Fetches()
    reset = _WATCHING.set(fetches)
    try:
        yield fetches
    finally:
        _WATCHING.reset(reset)


def note_answer(source: object, rows: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp) -> None:
    if fetches := _WATCHING.get():
        fetches.answers[id(source)] = Answer(rows.copy(deep=False), start, end)


def note_empty_shards(number: int) -> None:
    if fetches := _WATCHING.get():
        fetches.empty_shards = number
