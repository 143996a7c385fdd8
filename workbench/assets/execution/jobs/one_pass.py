"""One run of a wrapped pipeline for many partitions of a backfill, where no one could tell.

Each partition is still a job of its own, which is handed its rows and its sources' rows. One that
is near a gap, or whose pass says or lacks anything, runs the pipeline by itself.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import groupby
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from workbench.assets.data.tables import take
from workbench.assets.destinations.io_context import keyed_rows
from workbench.assets.execution.freshness.content import content_digest
from workbench.assets.execution.results import Skip
from workbench.assets.execution.wrapped_pipeline import MADE_ALREADY, Timed
from workbench.assets.partitions import TimePartitionWindow
from workbench.engine import context
from workbench.engine.cancel import Cancelled
from workbench.engine.outcomes.source_rows import Answer, note_answer, watching_fetches
from workbench.engine.params.parameters import is_builtin
from workbench.engine.run.real_run import KEPT_BY
from workbench.engine.run.tracer import trace

if TYPE_CHECKING:
    from workbench.assets.execution.jobs.job import Job

_FEWEST, _MOST = 8, 100
"""Partitions in a pass. It costs two runs, and its rows stay in memory until they are written."""


class _Made(NamedTuple):
    table: pd.DataFrame
    answers: list[Answer]
    """Of each source."""


def share_passes(jobs: "Iterable[Job]") -> None:
    """Give a pass to each stretch of consecutive days or hours that may have one."""
    by_asset: dict[str, list[tuple[Any, Job]]] = defaultdict(list)
    for job in jobs:
        unit = getattr(job.window, "granularity", None)
        if "wrapped" in vars(type(job.asset)) and unit in ("hour", "day") and len(job.keys) == 1:
            by_asset[job.asset.id].append((job.window, job))
    for own in by_asset.values():
        first, wrapped = own[0][0], vars(type(own[0][1].asset))["wrapped"]
        if not (isinstance(wrapped, Timed) and _is_same_in_any_range(wrapped)):
            continue
        unit = first.granularity
        places = [
            (n // _MOST, unit.periods_between(first.start, window.start) - n, window, job)
            for n, (window, job) in enumerate(own)
        ]
        for _, group in groupby(places, lambda place: place[:2]):
            if len(run := list(group)) >= _FEWEST:
                shared = OnePass(
                    wrapped, TimePartitionWindow(run[0][2].start, run[-1][2].end, unit)
                )
                for *_, job in run:
                    job.one_pass = shared


def _is_same_in_any_range(wrapped: Timed) -> bool:
    """A check judges a whole range, and a service is asked for no more than it was."""
    pipeline = wrapped.pipeline
    steps = pipeline, *pipeline.sources, *pipeline.transformers
    return (
        wrapped.arguments == {"history": "auto"}
        and not (pipeline.validators or pipeline.source_validators)
        and all(is_builtin(each) and not getattr(each, "holds_user_code", False) for each in steps)
        and not any(getattr(each, "_rounds_by_range", False) for each in pipeline.transformers)
        and all(hasattr(each, "whole_table") or each.is_computed for each in pipeline.sources)
    )


class OnePass:
    def __init__(self, wrapped: Timed, window: TimePartitionWindow) -> None:
        self.wrapped, self.window = wrapped, window
        self._lock, self._made = Lock(), dict[str | None, _Made]()
        self._has_run = False

    @contextmanager
    def serving(self, key: str, witnessed: Callable[[Any], Callable[[], Any]]) -> Iterator[None]:
        """Within this, the pipeline's rows are those of the pass, if it has them."""
        is_served = False

        def rows() -> pd.DataFrame | None:
            nonlocal is_served
            with self._lock:
                if not self._has_run:
                    self._has_run, self._made = True, self._by_partition()
                made = self._made.pop(key, None)
            if made is None:
                return None
            for source, answer in zip(self.wrapped.pipeline.sources, made.answers, strict=True):
                note_answer(source, *answer)
            is_served = True
            return made.table

        reset = MADE_ALREADY.set(rows)
        try:
            yield
        except Exception as error:
            if is_served and not isinstance(error, Skip | Cancelled):
                # The record of a failure holds the partition's own steps and inputs.
                window = self.wrapped.partitioning.partition(key).window
                with suppress(Exception):
                    witnessed(partial(self.wrapped.rows, window, context.warn))()
            raise
        finally:
            MADE_ALREADY.reset(reset)

    def _by_partition(self) -> dict[str | None, _Made]:
        config, whole = self.wrapped.partitioning, self._run(self.window)
        if whole is None:
            return {}
        positions = keyed_rows(config, whole.table[config.column]) or {}
        is_filled = whole.table.notna().to_numpy().all(axis=1)
        (first, last), made = config.instants(self.window), dict[str | None, _Made]()
        for partition in self.window.partitions:
            start, end = config.instants(partition.window)  # type: ignore[arg-type]
            answers = [
                _unbroken(each.rows, each.start + (start - first), each.end - (last - end))
                for each in whole.answers
            ]
            own = positions.get(partition.key, ())
            if len(own) and is_filled[own].all() and all(answers):
                table = take(whole.table, list(own))
                made[partition.key] = _Made(table, list(filter(None, answers)))
        # A gap at the range's edge widens its padding, which no partition's record must take over.
        key = next(reversed(made), None)
        alone = self._run(config.partition(key).window) if key else None
        return made if alone and _digest(alone) == _digest(made[key]) else {}

    def _run(self, window: TimePartitionWindow) -> _Made | None:
        """`None` if it fails or warns, which the partition concerned must then do itself."""
        step, reset = context.current(), KEPT_BY.set(None)
        try:
            with watching_fetches() as fetches:
                plan = self.wrapped.plan(window, preview=True)
                traced = trace(plan, cancel=step.token if step else None)
            if not traced.ok or traced.log or any(each.reported_findings for each in traced):
                return None
            answers = [fetches.answers[id(source)] for source in self.wrapped.pipeline.sources]
            return _Made(self.wrapped.shaped(traced.result, plan, window), answers)
        except Exception:
            return None
        finally:
            KEPT_BY.reset(reset)
            context.check_cancelled()


def _unbroken(rows: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp) -> Answer | None:
    """The answer for this range, if it has evenly spaced rows from end to end and no hole."""
    first, last = rows.index.searchsorted([start, end])
    own = rows.iloc[first:last]
    times = own.index.as_unit("ns").asi8
    steps = np.diff(times)
    if not len(steps) or (steps != steps[0]).any() or own.isna().to_numpy().any():
        return None
    is_covered = times[0] - start.value < steps[0] and end.value - times[-1] <= steps[0]
    return Answer(own, start, end) if is_covered else None


def _digest(made: _Made) -> list[Any]:
    answers = [(content_digest(rows), start, end) for rows, start, end in made.answers]
    return [content_digest(made.table), answers]
