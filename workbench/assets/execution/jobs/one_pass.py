"""One run of a wrapped pipeline for many partitions of a backfill, where no one could tell.

Each partition is still a job of its own, which is handed its rows and its sources' rows. One that
is near a gap or a change of step, or whose pass says or lacks anything, runs by itself.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.assets.data.tables import take
from workbench.assets.destinations.io_context import keyed_rows
from workbench.assets.execution.freshness.content import content_digest
from workbench.assets.execution.freshness.inputs import TimedAnswer, timed_answers
from workbench.assets.execution.reporter import Reporter
from workbench.assets.execution.results import Skip
from workbench.assets.execution.wrapped_pipeline import MADE_ALREADY, Timed
from workbench.assets.partitions import TimePartitionWindow
from workbench.engine import context
from workbench.engine.cancel import Cancelled
from workbench.engine.outcomes.source_rows import watching_fetches
from workbench.engine.params.parameters import is_builtin
from workbench.engine.run.real_run import KEPT_BY
from workbench.engine.run.tracer import Tracer
from workbench.io.context_variables import set_to
from workbench.io.floats import LARGEST_EXACT_FLOAT

if TYPE_CHECKING:
    from workbench.assets.execution.jobs.job import Job

_FEWEST, _MOST = 8, 100
"""Partitions in a pass. It costs two runs, and its rows stay in memory until they are written."""


class _Made(NamedTuple):
    table: pd.DataFrame
    answers: dict[int, TimedAnswer]


def share_passes(jobs: "Iterable[Job]") -> None:
    """Give a pass to each stretch of consecutive days or hours that may have one."""
    by_asset: dict[str, list[Any]] = defaultdict(list)
    for job in jobs:
        unit = getattr(job.window, "granularity", None)
        # An upstream may write the pipeline's files between one partition and the next.
        is_alone = isinstance(vars(type(job.asset)).get("_wrapped"), Timed) and not job.upstreams
        if is_alone and unit in ("hour", "day") and len(job.keys) == 1:
            by_asset[job.asset.id].append(job)
    for own in by_asset.values():
        first, wrapped = own[0].window, own[0].asset._wrapped
        if not _is_same_in_any_range(wrapped):
            continue
        unit = first.granularity
        stretches = defaultdict(list)
        for n, job in enumerate(own):
            left_out = unit.periods_between(first.start, job.window.start) - n
            stretches[n // _MOST, left_out].append(job)
        for run in (run for run in stretches.values() if len(run) >= _FEWEST):
            window = TimePartitionWindow(run[0].window.start, run[-1].window.end, unit)
            shared = OnePass(wrapped, window)
            for job in run:
                job.one_pass = shared


def _is_same_in_any_range(wrapped: Timed) -> bool:
    """A check judges a whole range, and a service is asked for no more than it was."""
    pipeline = wrapped.pipeline
    steps = pipeline, *pipeline.sources, *pipeline.transformers
    return (
        wrapped.arguments == {"history": "auto"}
        and not (pipeline.validators or pipeline.source_validators)
        and all(is_builtin(each) and not getattr(each, "holds_user_code", False) for each in steps)
        and not any(getattr(each, "_varies_by_range", False) for each in pipeline.transformers)
        and all(hasattr(each, "whole_table") or each.is_computed for each in pipeline.sources)
    )


class OnePass:
    def __init__(self, wrapped: Timed, window: TimePartitionWindow) -> None:
        self.wrapped, self.window = wrapped, window
        self._lock, self._made = Lock(), dict[str | None, _Made]()
        self._has_run = False

    @contextmanager
    def serving(self, reporter: Reporter, inputs: Any) -> Iterator[None]:
        """Within this, the pipeline's rows are those of the pass, if it has them."""
        is_served, window = False, reporter.window

        def rows() -> pd.DataFrame | None:
            nonlocal is_served
            with self._lock:
                if not self._has_run:
                    self._has_run, self._made = True, self._by_partition()
                made = self._made.pop(str(window), None)
            if made is None:
                return None
            inputs.note(made.answers, window)
            is_served = True
            return made.table

        with set_to(MADE_ALREADY, rows):
            try:
                yield
            except Exception as error:
                if is_served and not isinstance(error, Skip | Cancelled):
                    # The record of a failure holds the partition's own steps and inputs.
                    with suppress(Exception):
                        reporter.call(partial(self.wrapped.rows, window, context.warn), ())
                raise

    def _by_partition(self) -> dict[str | None, _Made]:
        config, whole = self.wrapped.partitioning, self._run(self.window)
        if whole is None:
            return {}
        positions = keyed_rows(config, whole.table[config.column]) or {}
        is_plain = _plain_rows(whole.table)
        first, last = config.instants(self.window)
        alike: dict[Hashable, dict[str | None, _Made]] = defaultdict(dict)
        for partition in self.window.partitions:
            start, end = config.instants(partition.window)  # type: ignore[arg-type]
            answers = {
                source: _narrowed(answer, start - first, last - end)
                for source, answer in whole.answers.items()
            }
            grids, own = tuple(map(_grid, answers.values())), positions.get(partition.key)
            if own is not None and is_plain[own].all() and all(grids):
                alike[grids][partition.key] = _Made(take(whole.table, own.tolist()), answers)
        # Where rows are sparse, a run widens its padding. One partition's own run shows that it
        # does not, but only for those whose rows lie as its own do.
        made = max(alike.values(), key=len, default={})
        key = next(reversed(made), None)
        alone = self._run(config.partition(key).window) if key else None
        return made if alone and _digest(alone) == _digest(made[key]) else {}

    def _run(self, window: TimePartitionWindow) -> _Made | None:
        """`None` if it fails or warns, which the partition concerned must then do itself."""
        step = context.current()
        try:
            with set_to(KEPT_BY, None), watching_fetches() as fetches:
                plan = self.wrapped.plan(window, preview=True)
                # Nothing reuses these steps, and a key would hash all of a source's table.
                steps = [replace(each, reuse_key=None) for each in plan.steps]
                token = step.token if step else None
                traced = Tracer(replace(plan, steps=steps)).record(cancel=token)
            if not traced.ok or traced.log or any(each.reported_findings for each in traced):
                return None
            return _Made(self.wrapped.shaped(traced.result, plan, window), timed_answers(fetches))
        except Exception:
            return None
        finally:
            context.check_cancelled()


def _plain_rows(table: pd.DataFrame) -> NDArray[np.bool_]:
    """Those without a gap, and without a value that another range may give another type.

    One odd value makes objects of a whole column, or floats of integers, which then do not wrap.
    """
    is_exact = table.select_dtypes("floating").abs() <= LARGEST_EXACT_FLOAT
    has_objects = any(dtype == "object" for dtype in table.dtypes)
    is_plain = table.notna().all(axis=1) & is_exact.all(axis=1)
    return np.asarray(is_plain, bool) & (not has_objects)


def _narrowed(answer: TimedAnswer, later: timedelta, earlier: timedelta) -> TimedAnswer:
    start, end = answer.start + later, answer.end - earlier
    return TimedAnswer(answer.rows.between(start, end), start, end)


def _grid(answer: TimedAnswer) -> tuple[int, int, int] | None:
    """The time before, between and after the rows, if they fill the range evenly with no hole."""
    times = answer.rows.times * 1000
    steps = np.diff(times)
    if not len(steps) or (steps != steps[0]).any() or not answer.rows.is_filled:
        return None
    offset, rest, step = times[0] - answer.start.value, answer.end.value - times[-1], steps[0]
    return (offset, step, rest) if offset < step and rest <= step else None


def _digest(made: _Made) -> list[Any]:
    answers = {
        source: (start, end, rows.summary([int(start.timestamp()), int(end.timestamp())]))
        for source, (rows, start, end) in made.answers.items()
    }
    return [content_digest(made.table), answers]
