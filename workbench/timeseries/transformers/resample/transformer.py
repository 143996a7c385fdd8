"""Putting every column on one regular grid."""

from collections.abc import Hashable, Iterator, Mapping
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from workbench.engine import context
from workbench.engine.links import Deferred, Link, Rows, carried
from workbench.engine.params.component import component
from workbench.engine.tables.cells import as_floats, holds_numbers
from workbench.engine.tables.column_errors import list_names, require_columns
from workbench.engine.time.clock import DAY, HOUR
from workbench.engine.time.durations import checked_by
from workbench.engine.time.spacing import WINDOW
from workbench.engine.time.time_step import TimeStep
from workbench.timeseries.scope import current_scope
from workbench.timeseries.time.reach import CLOCK_CHANGE, Direction, Reach, sides_short_of
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.transformers.columns.values import assemble, take_rows
from workbench.timeseries.transformers.index_checks import require_datetime_index, sorted_clock
from workbench.timeseries.transformers.link_tools import Frames
from workbench.timeseries.transformers.resample.binning import Binning
from workbench.timeseries.transformers.resample.links import BinLinks
from workbench.timeseries.transformers.resample.pieces import Aggregate, Pieces

_NAME = "ResampleTransformer"
_NEED_NUMBERS = ("mean", "sum", "median")
_FEW_BINS = 3
"""One outage may empty this many, which in a short range are most."""


Frequency = Annotated[str, checked_by(TimeStep.parse)]
Fill = Annotated[
    Literal["ffill", "none"] | None,
    BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value),
]


@component
class ResampleTransformer(Transformer):
    """Put every column on one grid. A bin that its values do not cover fully stays empty.

    >>> halves = pd.date_range("2024-01-01", periods=4, freq="30min", tz="UTC")
    >>> frame = pd.DataFrame({"price": [10, 20, 30, 50]}, halves)
    >>> ResampleTransformer("1h").transform(frame)["price"].tolist()
    [15.0, 40.0]
    """

    always_shown = ("freq", "agg")

    freq: Frequency = Field(
        default="1h", description="The new step, such as 15min, 1h, 1D, W, MS or ME."
    )
    agg: Aggregate | dict[str, Aggregate] = Field(
        default="mean",
        description="How a bin's values are combined; or that by column, with a 'default' key.",
    )
    fill: Fill | dict[str, Fill] = Field(
        default="ffill",
        description="ffill repeats a coarse value over finer bins; none leaves them empty.",
    )

    def transform(self, df: pd.DataFrame) -> pd.DataFrame:
        require_datetime_index(df.index, step=_NAME)
        for setting in (self.agg, self.fill):
            if isinstance(setting, Mapping):
                require_columns(df, (name for name in setting if name != "default"), step=_NAME)
        if not len(df):
            return df.copy(deep=False)
        frame = df if df.index.is_monotonic_increasing else df.sort_index()
        columns = [column for _, column in frame.items()]
        rules = [self._rule(column) for column in columns]
        nan_spreads = {at for at, rule in enumerate(rules) if rule.spreads_nan}
        binning = Binning(sorted_clock(frame.index, step=_NAME), self.freq, columns, nan_spreads)
        result = self._apply(binning, columns, rules, frame.columns)
        if lost := _mostly_lost(binning, columns, result):
            context.warn(
                f"{_NAME}: most {self.freq} bins that hold values of {list_names(lost, 5)} stay "
                "empty, since the values do not cover them fully. If each holds until the next, "
                "give its source the longest that one may last, as in "
                f"periods={{{lost[0]!r}: '1h'}}. If there are gaps, fill them first."
            )
        return result

    def reach(self) -> Reach:
        step = TimeStep.parse(self.freq)
        whole = DAY if step.length > HOUR else HOUR
        is_anchored = step.rule.n == 1 if step.rule else whole % step.length == 0
        if not is_anchored:
            raise ValueError(
                f"{_NAME} counts bins of {self.freq!r} from the first day loaded, so no `history` "
                "makes two ranges agree. Use a `freq` that divides an hour, whole hours that "
                "divide a day, or one day, week, month, quarter or year."
            )
        # The day holds the neighbours from which a value's period is judged.
        length = self._longest_bin + pd.Timedelta(days=1)
        return Reach(length, length)

    def needs_more(
        self, df: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp
    ) -> set[Direction]:
        scope = current_scope()
        start, end = start - self._longest_bin, end + self._longest_bin
        sides = sides_short_of(df.index, start, end, before=1, after=1)
        for name, column in df.items():
            judged_from = 0 if scope and name in scope.periods else WINDOW
            stamps = df.index[pd.notna(column.array)]
            sides |= sides_short_of(stamps, start, end, before=judged_from + 1, after=judged_from)
        return sides

    @property
    def _longest_bin(self) -> pd.Timedelta:
        if not (step := TimeStep.parse(self.freq)).rule:
            return pd.Timedelta(step.length) + CLOCK_CHANGE
        # A weekend or a long month outlasts the nominal period.
        return pd.Timedelta(step.length + 3 * DAY).ceil("D")

    def _links_(self, frames: Frames) -> Iterator[Link | Deferred]:
        if not (len(frames.before) and len(frames.after)):
            yield carried(frames.before, frames.after, Rows.take([]))
            return
        bins = BinLinks(frames, self.freq)

        def of_column(position: int) -> Iterator[Link | Deferred]:
            rule = self._rule(column := frames.before.iloc[:, position])
            return bins.of(position, column, rule.how, fill=rule.fill)

        yield Link(0, {}, bins.rows, carries=True)
        for position in range(frames.after.shape[1]):
            yield Deferred([position], partial(of_column, position))

    def _apply(
        self, binning: Binning, columns: list[pd.Series], rules: list["_Rule"], names: pd.Index
    ) -> pd.DataFrame:
        numeric = [rule.numeric for rule in rules]
        others: dict[int, pd.Series] = {}
        for pattern in filter(binning.changes_nothing, binning.patterns):
            for at in pattern.positions:
                column = columns[at]
                others[at] = _as_float_column(column) if numeric[at] else _plain(column)
        computed = [at for at in range(len(columns)) if numeric[at] and at not in others]
        place = {at: row for row, at in enumerate(computed)}
        block = np.full((len(computed), len(binning.index)), np.nan)

        for pattern in binning.patterns:
            alike: dict[_Rule, list[int]] = {}
            for at in pattern.positions:
                if at not in others:
                    alike.setdefault(rules[at], []).append(at)
            for rule, positions in alike.items():
                pieces = binning.pieces(pattern, fill=rule.fill)
                for at in positions:
                    context.check_cancelled()
                    if rule.numeric:
                        values = as_floats(columns[at])
                        block[place[at]][pieces.bins] = pieces.aggregate(values, rule.how)
                    else:
                        others[at] = _resample_text(columns[at], pieces, rule.how, binning.index)
        return assemble(binning.index, names, block, others)

    def _rule(self, column: pd.Series) -> "_Rule":
        numeric = holds_numbers(column) or _is_blank(column)
        how = _setting(self.agg, column.name, "mean")
        if not numeric and how in _NEED_NUMBERS:
            if isinstance(self.agg, Mapping) and column.name in self.agg:
                raise ValueError(
                    f"{_NAME} cannot take the {how} of {column.name!r}, which holds "
                    f"{column.dtype} and not numbers. Use first, last, min or max for it."
                )
            how = "first"
        return _Rule(how, _setting(self.fill, column.name, "ffill") == "ffill", numeric)


class _Rule(NamedTuple):
    how: Aggregate
    fill: bool
    numeric: bool

    @property
    def spreads_nan(self) -> bool:
        return self.numeric and self.how in ("mean", "sum", "min", "max")


def _mostly_lost(binning: Binning, columns: list[pd.Series], result: pd.DataFrame) -> list[Any]:
    """The first and the last bin do not count, since a range may cut them short."""
    inner, lost = result.iloc[1:-1], []
    for at in np.flatnonzero(2 * inner.count().to_numpy() < len(inner)):
        has_values = binning.counts(pd.notna(columns[at].array))[1:-1] > 0
        is_empty = inner.iloc[:, at].isna().to_numpy()[has_values]
        if is_empty.sum() > max(_FEW_BINS, len(is_empty) / 2):
            lost.append(columns[at].name)
    return lost


def _setting(given: Any, name: Hashable, default: str) -> Any:
    return given.get(name, given.get("default", default)) if isinstance(given, Mapping) else given


def _is_blank(column: pd.Series) -> bool:
    return column.dtype.kind == "O" and column.isna().all()


def _as_float_column(column: pd.Series) -> pd.Series:
    if column.dtype == np.float64:
        return column
    return pd.Series(as_floats(column), column.index)


def _plain(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    return column.infer_objects()


def _resample_text(column: pd.Series, pieces: Pieces, how: Aggregate, index: pd.Index) -> pd.Series:
    """Each cell's rank is aggregated in its place: in time, or else among the sorted values."""
    own_rows = np.arange(len(column))
    ranks = own_rows if how in ("first", "last") else column.factorize(sort=True)[0]
    row_of_rank = np.empty(len(column) + 1, np.int64)
    row_of_rank[ranks] = own_rows
    rows = np.full(len(index), -1)
    rows[pieces.bins] = row_of_rank[pieces.aggregate(ranks.astype(float), how).astype(np.int64)]
    return take_rows(_plain(column), rows, index)
