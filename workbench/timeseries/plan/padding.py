"""`history=`: how far a run's range is padded, and whether that proved to be enough."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field, replace
from datetime import timedelta
from itertools import accumulate
from typing import Any, Self

import pandas as pd

from workbench.engine.params.code.class_body import definer
from workbench.engine.params.parameters import is_builtin
from workbench.engine.tables.column_names import distinct_names
from workbench.engine.time.time_step import TimeStep
from workbench.timeseries.scope import Span
from workbench.timeseries.sources.base import DataSource
from workbench.timeseries.sources.tables.local import LocalSource
from workbench.timeseries.time.reach import CLOCK_CHANGE, Direction, Reach, as_length
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.transformers.daily.rows import DailyRowTransformer
from workbench.timeseries.transformers.dst_normalize import DSTNormalizeTransformer
from workbench.timeseries.transformers.lambdas.transformer import LambdaTransformer
from workbench.timeseries.transformers.resample.transformer import ResampleTransformer

History = str | timedelta

SHORTFALL = "workbench_shortfall"
"""The key in `attrs` that carries a frame's `Shortfall` to the trim, through reused steps too."""

HORIZON = pd.Timedelta(days=400)
"""How far a user's source is searched, since it does not say where its data ends."""

_HOUR = pd.Timedelta(hours=1)
_DAY = pd.Timedelta(days=1)
_GROWTH = 16


@dataclass(frozen=True)
class Shortfall:
    """The directions in which data past the padding could change a frame."""

    directions: frozenset[Direction] = frozenset()
    lacks_columns: bool = False
    is_remade: bool = False
    """It had a shortfall, and was replaced by a wider run's frame."""


@dataclass(frozen=True)
class Padding:
    reaches: Sequence[Reach]
    """One for each transformer."""
    searching: Sequence[bool]
    """Whether each looks for the nearest values, which a gap puts past any fixed reach."""
    least: Reach
    sparse: Reach
    """How far the rows that the steps count would stretch, if they were a day apart."""
    margin: Reach = field(default_factory=Reach)
    """What each searching step gets on top of its reach."""
    is_widest: bool = False

    @classmethod
    def of(cls, history: History, transformers: Sequence[Any]) -> Self:
        """A duration stands in for each reach that is unbounded or unknown."""
        given = _read_history(history)
        reaches, searching, slack, row_length, sparse = [], [], Reach(), _HOUR, Reach()
        names = distinct_names(type(transformer).__name__ for transformer in transformers)
        for name, transformer in zip(names, transformers, strict=True):
            reach = _reach_of(name, transformer, given)
            reaches.append(reach.timed(row_length) + slack)
            searching.append(_searches(transformer, reach))
            sparse += Reach(rows=reach.rows).timed(_DAY)
            row_length = _row_length_after(transformer) or row_length
            if isinstance(transformer, DSTNormalizeTransformer):
                slack = Reach(CLOCK_CHANGE, CLOCK_CHANGE)  # Later steps count wall-clock time.
        return cls(reaches, searching, given or Reach(), sparse)

    def spans(self, asked: Span) -> list[Span]:
        """The time in which each transformer's input must be right, and last the range itself."""
        reaches = [
            reach + self.margin if searches else reach
            for reach, searches in zip(self.reaches, self.searching, strict=True)
        ]
        totals = list(accumulate(reversed(reaches), initial=Reach()))
        return [(asked[0] - total.back, asked[1] + total.forward) for total in reversed(totals)]

    def fetched(self, asked: Span) -> Span:
        (start, end), least = self.spans(asked)[0], self.least + self.margin
        return min(start, asked[0] - least.back), max(end, asked[1] + least.forward)

    def widest_margin(self, asked: Span, sources: Sequence[DataSource]) -> Reach:
        """The margin past which no source has anything more to give."""
        spans = [source.whole_span() for source in sources if isinstance(source, LocalSource)]
        unsaid = any(not is_builtin(s) and not isinstance(s, LocalSource) for s in sources)
        least = HORIZON if unsaid else _DAY
        back = max([least, *(asked[0] - span[0] for span in spans if span)])
        forward = max([least, *(span[1] - asked[1] for span in spans if span)])
        # A lag carries values past the end of its source.
        carried = sum((reach.back + reach.forward for reach in self.reaches), _DAY)
        back, forward = max(back, self.sparse.back), max(forward, self.sparse.forward)
        return Reach((back + carried).ceil("D"), (forward + carried).ceil("D"))

    def widened(self, directions: frozenset[Direction], widest: Reach) -> Self:
        grown = {
            side: min(max(getattr(self.margin, side), _DAY) * _GROWTH, getattr(widest, side))
            for side in directions
        }
        margin = Reach(**{"back": self.margin.back, "forward": self.margin.forward} | grown)
        return replace(self, margin=margin, is_widest=margin == widest)


def shortfall_of(frame: pd.DataFrame) -> Shortfall:
    return Shortfall(*frame.attrs.get(SHORTFALL, ()))


def marked(frame: pd.DataFrame, shortfall: Shortfall) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    frame.attrs = {key: value for key, value in frame.attrs.items() if key != SHORTFALL}
    if shortfall != Shortfall():
        frame.attrs[SHORTFALL] = astuple(shortfall)  # Plain data, which can go to disk.
    return frame


def _searches(transformer: Any, reach: Reach) -> bool:
    declarer = definer(transformer, "needs_more")
    return any(reach.rows) if declarer is LambdaTransformer else declarer not in (Transformer, None)


def _row_length_after(transformer: Any) -> pd.Timedelta | None:
    """A first guess at the rows' step, which spares most runs a second, wider one."""
    if isinstance(transformer, ResampleTransformer):
        return pd.Timedelta(TimeStep.parse(transformer.freq).length)
    return _DAY if isinstance(transformer, DailyRowTransformer) else None


def _read_history(history: History) -> Reach | None:
    if isinstance(history, str) and history.strip().lower() == "auto":
        return None
    try:
        length = as_length(history)
    except ValueError as error:
        raise ValueError(f"`history` is 'auto' or a duration: {error}") from None
    return Reach(length, length)


def _reach_of(name: str, transformer: Any, given: Reach | None) -> Reach:
    declarer, worker = definer(transformer, "reach"), definer(transformer, "transform")
    # A subclass with arithmetic of its own may look further than its parent declares.
    trusted = declarer and worker and issubclass(declarer, worker)
    reach = transformer.reach() if trusted else None
    if reach is not None and not isinstance(reach, Reach):
        raise TypeError(f"{name}.reach returned {type(reach).__name__}. Return a Reach, or None.")
    if reach and not reach.unbounded_because:
        return reach
    if given:
        return given
    cause = (
        f"is unbounded, since {reach.unbounded_because}"
        if reach
        else "is unknown, since its class does not define `reach`"
    )
    raise ValueError(
        f"The reach in time of {name} {cause}. Change that, or say how much data it needs on "
        "each side of a row, as in history='7D'."
    )
