"""What the sources of a wrapped pipeline gave, compared with what they gave before."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from math import floor
from typing import Any, NamedTuple

import pandas as pd

from workbench.assets.data import as_frame, row_count
from workbench.assets.destinations import WriteRecord
from workbench.assets.execution.freshness.blocks import TimedRows, block_edges, columns_with_values
from workbench.assets.execution.freshness.content import same_values
from workbench.assets.execution.wrapped_pipeline import Dated, Timed, Wrapped, plain_settings
from workbench.engine.outcomes.source_rows import Fetches
from workbench.engine.params.input_files import fingerprint_files
from workbench.engine.params.keys import value_key
from workbench.engine.params.parameters import is_builtin
from workbench.engine.tables.column_errors import list_names
from workbench.engine.tables.column_names import distinct_names
from workbench.engine.wording import count
from workbench.io.secrets import mask

_PUBLISHING_TIME = timedelta(days=7)
"""How long after a period a service may still add its last values."""


class TimedAnswer(NamedTuple):
    """A source's rows, and the range that it was asked for."""

    rows: TimedRows
    start: pd.Timestamp
    end: pd.Timestamp


def timed_answers(fetches: Fetches) -> dict[int, TimedAnswer]:
    """By the source's `id`."""
    answers = fetches.answers.items()
    return {key: TimedAnswer(TimedRows(rows), start, end) for key, (rows, start, end) in answers}


def inputs_of(asset: Any) -> "Inputs | None":
    kind = {Timed: TimedInputs, Dated: DatedInputs, Wrapped: Inputs}.get(type(asset._wrapped))
    return kind(asset._wrapped) if kind else None


class Inputs:
    """A record pipeline's source. An instance serves one run, or one look at the status."""

    def __init__(self, wrapped: Any) -> None:
        self.wrapped, self.fetches = wrapped, Fetches()

    def files(self, key: str | None) -> str:
        """A digest of the files that the partition with this key is read from."""
        steps = self.wrapped.plan(
            key and self.wrapped.partitioning.partition(key), preview=True
        ).steps
        held = (step.configured_by for step in steps)
        return " ".join(fingerprint_files(each) for each in held if each is not None)

    def changed(self, record: WriteRecord, key: str | None) -> str | None:
        return "An input file was modified since." if record.files != self.files(key) else None

    def take(self, fetches: Fetches, window: Any) -> bool:
        """Note what a run fetched, and say whether that is known of every source."""
        self.fetches = fetches
        return False

    def summaries(self, partition: Any) -> Sequence[Mapping[str, Any]]:
        rejected = {"rejected": len(self.fetches.rejected)} if self.fetches.rejected else {}
        return [{"empty_shards": self.fetches.empty_shards, **rejected}]

    def unfinished(self, partition: Any, data: Any) -> str | None:
        return None

    def absent(self, partition: Any, data: Any) -> str | None:
        """Why there is nothing to make the partition from."""
        return None if row_count(data) else "Its source gave no rows."

    def lost(self, partition: Any, data: Any, before: WriteRecord, same_recipe: bool) -> str | None:
        """What the stored partition was made from that the sources no longer give."""
        rows, was_empty = row_count(data), before.sources[0].get("empty_shards", 0)
        if rows < before.rows and self.fetches.empty_shards > was_empty:
            return "A shard of its source has become empty."
        return self._collapsed(rows, before.rows)

    def lost_unrecorded(self, partition: Any, data: Any, stored: Any) -> str | None:
        """The same, where only the stored data is there to go by."""
        return self._collapsed(row_count(data), row_count(stored))

    def _collapsed(self, rows: int, before: int) -> str | None:
        # A list of what exists loses a record now and then. Losing most is a fault or aging out.
        if 2 * rows < before:
            return f"Its source gave {count(rows, 'row')}, under half of the {before:,} stored."
        return None


class DatedInputs(Inputs):
    """A record pipeline's source, which is asked for each partition by itself."""

    def absent(self, partition: Any, data: Any) -> str | None:
        """A whole reply without rows is a quiet day. It still replaces no rows."""
        return None

    def unfinished(self, partition: Any, data: Any) -> str | None:
        start, end = self.wrapped.partitioning.instants(partition)
        if start < end and not row_count(data) and datetime.now(UTC) < end + _PUBLISHING_TIME:
            return "Its source had no rows for it yet."
        return None


class TimedInputs(Inputs):
    """A time-series pipeline's sources, but for those, such as a calendar, that never run out."""

    def __init__(self, wrapped: Timed) -> None:
        super().__init__(wrapped)
        every = wrapped.pipeline.sources
        named = dict(zip(distinct_names(type(s).__name__ for s in every), every, strict=True))
        self.sources = {n: s for n, s in named.items() if not getattr(s, "is_computed", False)}
        self.given: dict[str, TimedRows] = {}
        self.padding: dict[str, tuple[float, float]] = {}
        self.tables: dict[str, TimedRows | str] = {}

    def files(self, key: str | None) -> str:
        return self._files

    @cached_property
    def _files(self) -> str:
        return " ".join(fingerprint_files(s) for s in self.sources.values() if not is_builtin(s))

    def changed(self, record: WriteRecord, key: str | None) -> str | None:
        for earlier in record.sources:
            name = earlier["name"]
            if name in self.sources and (read := _reader(self.sources[name])):
                table = self._table(name, read)
                if isinstance(table, str):
                    return table
                if table.differs_from(earlier):
                    return f"The rows that {name} has for it have changed."
        return super().changed(record, key)

    def _table(self, name: str, read: Callable[[], pd.DataFrame]) -> TimedRows | str:
        if name not in self.tables:
            try:
                self.tables[name] = TimedRows(read())
            except (OSError, ValueError, LookupError) as error:
                self.tables[name] = mask(f"{name} cannot be read: {error}")
        return self.tables[name]

    def take(self, fetches: Fetches, window: Any) -> bool:
        self.note(timed_answers(fetches), window)
        return len(self.given) == len(self.sources)

    def note(self, answers: Mapping[int, TimedAnswer], window: Any) -> None:
        start, end = self._bounds(window)
        for name, source in self.sources.items():
            if answer := answers.get(id(source)):
                self.given[name] = answer.rows
                self.padding[name] = start - answer.start.timestamp(), answer.end.timestamp() - end

    def _bounds(self, partition: Any) -> tuple[int, int]:
        start, end = self.wrapped.partitioning.instants(partition)
        return int(start.timestamp()), int(end.timestamp())

    def _span(self, name: str, partition: Any) -> tuple[int, int]:
        """The partition with the history that its steps read."""
        (start, end), (back, forward) = self._bounds(partition), self.padding[name]
        return start - floor(back), end + floor(forward)

    @cached_property
    def _keys(self) -> dict[str, str]:
        return {
            name: value_key(plain_settings(source), secrets=False).digest[:16]
            for name, source in self.sources.items()
        }

    def summaries(self, partition: Any) -> Sequence[Mapping[str, Any]]:
        return [
            {"name": name, "settings": self._keys[name]}
            | {**rows.summary(block_edges(first, *self._bounds(partition), last))}
            for name, rows in self.given.items()
            for first, last in [self._span(name, partition)]
        ]

    def unfinished(self, partition: Any, data: Any) -> str | None:
        start, end = self._bounds(partition)
        recent = datetime.now(UTC).timestamp() < end + _PUBLISHING_TIME.total_seconds()
        for name, rows in self.given.items():
            # A file is compared again at every look, which a service cannot be.
            if _reader(self.sources[name]) or start == end:
                continue
            if not self._covers(name, start, end):
                return f"{name} had no rows for it."
            lasting = self._periods(name)
            if recent and (short := [n for n in rows.ending_before(end) if n not in lasting]):
                return f"{name} did not yet have all of its {list_names(short)}."
        return None

    def _periods(self, name: str) -> Mapping[str, str]:
        periods: Mapping[str, str] = getattr(self.sources[name], "column_periods", dict)()
        return periods

    def _covers(self, name: str, start: int, end: int) -> bool:
        rows = self.given[name]
        lasts = self._periods(name) and rows.count(0, start)
        return bool(rows.count(start, end) or lasts or rows.reaches_into(start, end))

    def absent(self, partition: Any, data: Any) -> str | None:
        start, end = self._bounds(partition)
        if not self.given or start == end:  # The hour that clocks skip is rightly empty.
            return None
        frame = as_frame(data)
        for name, rows in self.given.items():
            if rows.count(start, end):
                return None
            # A monthly value, or a filled gap, has no row of its own in the partition.
            if self._covers(name, start, end) and _has_values(frame, rows.columns):
                return None
        return f"{' and '.join(self.given)} gave no rows for it."

    def lost(self, partition: Any, data: Any, before: WriteRecord, same_recipe: bool) -> str | None:
        present = {column for rows in self.given.values() for column in rows.columns}
        silent = any(not rows.columns for rows in self.given.values())
        for earlier in (each for each in before.sources if "cells" in each):
            lost = [
                column
                for name, rows in self.given.items()
                for column in rows.lost_columns(earlier, *self._span(name, partition))
            ]
            # A column goes by the user's choice only if its source was changed or removed.
            if silent or same_recipe or earlier["settings"] in self._keys.values():
                lost += [name for name in columns_with_values(earlier) if name not in present]
            if lost:
                return f"{earlier['name']} has lost values of {list_names(lost)} that it needs."
        return None

    def lost_unrecorded(self, partition: Any, data: Any, stored: Any) -> str | None:
        old, new = as_frame(stored), as_frame(data)
        if old is None or new is None or same_values(old, new):
            return None
        start, end = self._bounds(partition)
        for name, rows in self.given.items():
            if not self._covers(name, start, end) or rows.starts_after(
                self._span(name, partition)[0]
            ):
                return f"{name} does not go back as far as it needs."
        counts = new.count()
        fewer = [str(n) for n, had in old.count().items() if n in counts and counts[n] < had]
        return f"It would have fewer values of {list_names(fewer)}." if fewer else None


def _has_values(frame: pd.DataFrame | None, names: list[str]) -> bool:
    """In these columns or, if a step has renamed them all, in any."""
    if frame is None:
        return False
    named = frame.columns.astype(str).isin(names)
    return bool((frame.loc[:, named] if named.any() else frame).count().any())


def _reader(source: object) -> Callable[[], pd.DataFrame] | None:
    """How to get all of a source's rows without the network or any of the user's code."""
    return getattr(source, "whole_table", None) if is_builtin(source) else None
