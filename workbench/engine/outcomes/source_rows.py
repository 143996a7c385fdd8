"""How a run's sources tell whoever stores its result what they gave."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from workbench.io.context_variables import set_to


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
    rejected: list[dict[str, Any]] = field(default_factory=list)
    """The rows that a record pipeline set aside, as JSON data."""


_WATCHING: ContextVar[Fetches | None] = ContextVar("workbench_fetches", default=None)
_QUARANTINE: ContextVar[list[dict[str, Any]] | None] = ContextVar(
    "workbench_quarantine", default=None
)


def watching_fetches() -> AbstractContextManager[Fetches]:
    """Collect what the sources give in the runs that start inside the block."""
    return set_to(_WATCHING, Fetches())


def note_answer(source: object, rows: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp) -> None:
    if fetches := _WATCHING.get():
        fetches.answers[id(source)] = Answer(rows.copy(deep=False), start, end)


def note_empty_shards(number: int) -> None:
    if fetches := _WATCHING.get():
        fetches.empty_shards = number


def has_empty_shards() -> bool:
    return bool((fetches := _WATCHING.get()) and fetches.empty_shards)


def quarantining() -> AbstractContextManager[list[dict[str, Any]]]:
    """A record pipeline that is planned and run in this block sets its bad rows aside here."""
    rejected: list[dict[str, Any]] = []
    if fetches := _WATCHING.get():
        fetches.rejected = rejected
    return set_to(_QUARANTINE, rejected)


def is_quarantining() -> bool:
    return _QUARANTINE.get() is not None


def note_rejected(rows: Iterable[dict[str, Any]]) -> None:
    if (rejected := _QUARANTINE.get()) is not None:
        rejected += rows
