"""Where the cells of each kind of step in a time-series plan came from."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from workbench.engine.links import Deferred, Link, Links, Rows, Sentence, StatedLinks, carried
from workbench.engine.links.hooks import HookLinks
from workbench.engine.links.inferred import inferred_links
from workbench.engine.tables.cells import Positions, compare_arrays
from workbench.engine.tables.labels import match_labels, match_rows
from workbench.engine.trace.step_record import StepRecord
from workbench.timeseries.plan.padding import shortfall_of
from workbench.timeseries.scope import RunScope
from workbench.timeseries.silence import silenced
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.transformers.link_tools import Frames

_PADDING = Sentence("it lies in the padding, outside the range that was asked for")
_WIDER_RUN = "comes from a second run on a wider range, since the padding ended in a gap"


def join_links(step: StepRecord) -> Iterator[Link | Deferred]:
    after = step.table
    for number in range(len(step.inputs)):
        given = step.linked(number).table
        if given.empty:
            yield Link(number, {}, Rows.take(np.full(len(after), -1)), carries=True)
            continue
        rows = match_rows(given.index, after.index)
        link = carried(given, after, None if rows is None else Rows.take(rows), input=number)
        yield link
        if rows is not None and (holes := np.flatnonzero(rows < 0)).size:
            yield Deferred(list(link.columns), partial(_without_a_row, step, link, holes))


def _without_a_row(step: StepRecord, link: Link, holes: Positions) -> Iterator[Link]:
    rows = Rows.take(np.full(holes.size, -1)).placed(holes, len(step.table))
    # Without its zone, a time is said as it stands: in UTC, like the source's own rows.
    times = step.table.index[holes].tz_localize(None)
    for column, read in link.columns.items():
        facts = {"name": str(step.columns[column]), "time": times}
        says = Sentence("empty: the source of {name} has no row at {time} UTC", facts=facts)
        yield Link(link.input, {column: read}, rows, says=says)


def unless_remade(links: Callable[[StepRecord], Any], step: StepRecord) -> Any:
    """A wider run's frame does not follow from this step's input, so its links are inferred."""
    return None if shortfall_of(step.table).is_remade else links(step)


def trim_links(step: StepRecord) -> Iterator[Link | Deferred]:
    before, after = step.linked(0).table, step.table
    rows = match_labels(before.index, after.index)
    link = replace(carried(before, after, Rows.take(rows)), dropped=_PADDING)
    if not shortfall_of(before).directions:
        yield link
        return
    yield replace(link, columns={})
    for new in range(after.shape[1]):
        old = link.columns.get(new, ())
        yield Deferred([new], partial(_after_a_wider_run, Frames(step), new, old, rows))


def _after_a_wider_run(frames: Frames, new: int, old: Any, rows: Positions) -> list[Link]:
    """The trace has the first run's steps, which can only stand in where the cell is the same."""
    same = np.flatnonzero((rows >= 0) & bool(old))
    if same.size:
        given, made = frames.before.iloc[rows[same], old[0]], frames.after.iloc[same, new]
        same = same[compare_arrays(given.array, made.array) == 0]
    others = np.setdiff1d(np.arange(rows.size), same, assume_unique=True)
    kept = frames.link({new: old}, same, Rows.take(rows[same]))
    remade = frames.link({new: old}, others, None, _WIDER_RUN)
    # What the first run's cell read ahead, the second's may have too.
    alike = frames.link({new: old}, others, Rows.take(rows[others]))
    return [kept, replace(remade, exact=False), replace(alike, role="possible", exact=False)]


def transformer_links(transformer: Any, scope: RunScope, step: StepRecord) -> StatedLinks | None:
    """A user's hooks win where they speak. Then come the class's own links, or its statements."""
    frames = Frames(step)
    if frames.before.shape == (0, 0) or shortfall_of(frames.before).lacks_columns:
        return [carried(frames.before, frames.after)]  # The transformer was passed over.
    if not isinstance(transformer, Transformer):
        return None
    own = _as_in_the_run(scope, partial(transformer._links_, frames))
    columns, cells = (
        None
        if getattr(type(transformer), name) is getattr(Transformer, name)
        else partial(_in_scope, scope, getattr(transformer, name))
        for name in ("column_origins", "cell_origins")
    )
    if columns is None and cells is None:
        return own
    return HookLinks(step, columns, cells, inferred_links(step) if own is None else Links(own))


def _in_scope(scope: RunScope, hook: Callable[..., Any], *arguments: Any) -> Any:
    with scope.active():
        return hook(*arguments)


def _as_in_the_run(scope: RunScope, make: Callable[[], StatedLinks | None]) -> Any:
    with scope.active(), silenced():  # The step gave its warnings when it ran.
        if (made := make()) is None:
            return None
        return [
            Deferred(each.columns, partial(_as_in_the_run, scope, each.make), each.at, each.role)
            if isinstance(each, Deferred)
            else each
            for each in made
        ]
