"""Plain facts about a run and its steps, which a plan states and a trace keeps."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any, Literal

import pandas as pd

from workbench.engine.snapshots import Snapshot

StepKind = Literal["source", "join", "transform", "check", "asset", "output", "loop"]
Picture = Literal["outages", "rows_per_day", "marked_series", "distributions"]


class Capability(StrEnum):
    """What a run has to show. A panel appears where a run has all that it needs."""

    TIME_INDEX = auto()
    REQUESTS = auto()
    ROW_ERRORS = auto()
    BATCHES = auto()
    CASES = auto()
    GRAPH = auto()
    DETAILS = auto()
    PARTITIONS = auto()


@dataclass(frozen=True)
class Code:
    """A stretch of the user's source. Lines count from 1, and characters from 0.

    The `text` lies in `file`, from `line` and `character` to `end_line` and `end_character`.
    """

    text: str
    file: str
    line: int
    character: int
    end_line: int
    end_character: int


@dataclass(frozen=True)
class KnownTimes:
    """When a source's values are known, as texts such as `D-1 13:00` by pattern of columns."""

    given: Mapping[str, str] = field(default_factory=dict)
    """By the user, whose word counts first."""
    declared: Mapping[str, str] = field(default_factory=dict)
    """By the source's class."""
    periods: Mapping[str, str] = field(default_factory=dict)
    """How long one value lasts, where the spacing of the rows cannot tell."""
    prefix: str = ""
    """A pattern may leave this start of the names out."""
    timezone: str | None = None
    """The market's clock, for a run that has no zone."""


@dataclass(frozen=True)
class Caption:
    """How a step is presented, and how to read its table.

    Views show its `title`, its `group`, its `settings` as text, and its `code`. `known` says when a
    source's values are known, for look-ahead.
    """

    title: str = ""
    group: str = ""
    settings: str = ""
    code: Code | None = None
    variable: str = ""
    """The name to which that code's table was assigned."""
    timezone: str | None = None
    """The zone of a naive index in its table, where that is not the run's."""
    key: tuple[Hashable, ...] = ()
    """The columns that tell its rows apart, by which runs are compared."""
    partitions: tuple[str, ...] = ()
    """The keys of the partitions that its table holds."""
    picture: Picture | None = None
    """For a check: the kind of plot that shows its result."""
    known: KnownTimes | None = field(default=None, hash=False)


@dataclass(frozen=True)
class Argument:
    """A run argument, described so that a view can offer a control for it."""

    name: str
    kind: Literal["date", "integer", "text"]
    value: Any = None
    suggested: Any = None
    """What a view fills in when there is no value."""
    pinned: Any = None
    """A JSON value that will mean on any later day what `value` means now, where they differ."""


@dataclass(frozen=True)
class Overview:
    """What is known of a run as a whole."""

    name: str = "pipeline"
    form: str = ""
    """A label for people. Views decide what to show by `capabilities`, never by this."""
    timezone: str | None = None
    span: tuple[pd.Timestamp, pd.Timestamp] | None = None
    """The time that the run covers, with the end excluded."""
    arguments: Sequence[Argument] = ()
    capabilities: frozenset[Capability] = frozenset()
    volatile_columns: frozenset[str] = frozenset()
    """Those that differ on every fetch, which comparisons and stable summaries leave out."""
    open_ended: bool = False
    """Its steps were not known beforehand, as those of plain code are not."""
    call: Snapshot | None = field(default=None, compare=False, repr=False)
    """For a function: its arguments and keywords as they were given, with secrets masked."""
