"""A user's own function or expressions as a step."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import pandas as pd
from pydantic import Field, PlainValidator, WithJsonSchema

from workbench.engine import context
from workbench.engine.links import StatedLinks
from workbench.engine.params.code.lambda_text import (
    Code,
    as_function,
    check_lambda_text,
    is_function,
)
from workbench.engine.params.component import component
from workbench.engine.tables.copies import with_joined_names
from workbench.timeseries.time.reach import Direction, Reach
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.transformers.link_tools import Frames

if TYPE_CHECKING:
    from workbench.engine.expressions import Expression
    from workbench.engine.expressions.tree import Node


# pandas keeps each added column in a block of its own, and slows down past 100 blocks.
_ENTRIES_PER_BLOCK = 32


def _as_given(value: Any) -> Any:
    """`__post_init__` checks the types, since a wrong one must be a `TypeError`."""
    return dict(value) if isinstance(value, Mapping) else value


_TEXT, _UNSET = {"type": "string"}, {"type": "null"}
_Function = Annotated[
    Code | None, PlainValidator(_as_given), WithJsonSchema({"anyOf": [_TEXT, _UNSET]})
]
_Entries = Annotated[
    Mapping[str, Code] | None,
    PlainValidator(_as_given),
    WithJsonSchema({"anyOf": [{"type": "object", "additionalProperties": _TEXT}, _UNSET]}),
]


@component
class LambdaTransformer(Transformer):
    """Apply a function to the whole frame, or work out columns one after another.

    >>> frame = pd.DataFrame({"load": [9], "wind": [2]}, pd.to_datetime(["2024-01-01"], utc=True))
    >>> LambdaTransformer(columns={"rest": "load - wind"}).transform(frame)["rest"].tolist()
    [7]
    """

    func: _Function = Field(
        default=None,
        description="A function from frame to frame that keeps the rows: lambda df: df.round(2)",
    )
    columns: _Entries = Field(
        default=None,
        description="Each column to write, with an expression such as load - wind, or a lambda.",
    )

    def __post_init__(self) -> None:
        if (self.func is None) == (self.columns is None):
            raise ValueError("Give either `func`, for the whole frame, or `columns`, but not both.")
        if self.func is not None:
            _require_code(self.func, "`func`")
            if isinstance(self.func, str):
                check_lambda_text(self.func)
            return
        if not isinstance(self.columns, Mapping):
            raise TypeError("`columns` must be a dict, such as {'net': 'load - wind'}.")
        if not self.columns:
            raise ValueError("`columns` is empty. Add an entry, such as {'net': 'load - wind'}.")
        for name, code in self.columns.items():
            _require_code(code, f"The entry for {name!r}")
            try:
                if _as_expression(code) is None and isinstance(code, str):
                    check_lambda_text(code)
            except ValueError as error:
                raise ValueError(f"Column {name!r}: {error}") from None

    @property
    def holds_user_code(self) -> bool:
        if super().holds_user_code or self.columns is None:
            return True
        return any(map(is_function, self.columns.values()))

    @property
    def _varies_by_range(self) -> bool:
        """A window's running sum rounds by where it began, and a gap makes the text "1.0" of 1."""
        from workbench.engine.expressions.tree import Constant, Operation, walk

        return any(
            node.method == "rolling" or node.arguments.get("dtype") == Constant("str")
            for tree in self._trees().values()
            for node in walk(tree)
            if isinstance(node, Operation)
        )

    def transform(self, df: pd.DataFrame) -> pd.DataFrame:
        # Under copy-on-write, pandas' own ways of editing this leave `df` alone.
        frame = df.copy(deep=False)
        if self.func is not None:
            frame = as_function(self.func)(frame)
        gathered = df.shape[1]
        for name, code in (self.columns or {}).items():
            context.check_cancelled()
            frame = self._written(frame, name, code)
            if frame.shape[1] - gathered >= _ENTRIES_PER_BLOCK:
                parts = [frame.iloc[:, :gathered], frame.iloc[:, gathered:].copy()]
                frame, gathered = with_joined_names(pd.concat(parts, axis=1)), frame.shape[1]
        self._require_same_rows(frame, df.index)
        return frame

    def reach(self) -> Reach:
        from workbench.engine.expressions.distance import is_bounded
        from workbench.timeseries.transformers.lambdas.reach import reach_of

        if self.columns is None:
            return Reach.unbounded("`func` can read any row")
        trees = self._trees()
        for name in self.columns:
            if name not in trees:
                return Reach.unbounded(f"{name!r} is a function, which can read any row")
            if not is_bounded(trees[name]):
                return Reach.unbounded(f"the expression for {name!r} reads other rows, however far")
        return reach_of(trees)

    def needs_more(
        self, df: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp
    ) -> set[Direction]:
        from workbench.timeseries.transformers.lambdas.reach import sides_short_of_rows

        if not any(LambdaTransformer.reach(self).rows):
            return set()
        return sides_short_of_rows(self._trees(), df.index, start, end)

    def _trees(self) -> "dict[str, Node]":
        entries = ((name, _as_expression(code)) for name, code in (self.columns or {}).items())
        return {name: expression.tree for name, expression in entries if expression}

    def _links_(self, frames: Frames) -> StatedLinks | None:
        from workbench.timeseries.transformers.lambdas.links import ExpressionLinks, entry_links

        entries = {name: _as_expression(code) for name, code in (self.columns or {}).items()}
        formulas = {name: entry for name, entry in entries.items() if entry}
        if formulas != entries:
            return entry_links(frames, entries)
        return ExpressionLinks(frames, formulas) if formulas else None

    def _written(self, frame: pd.DataFrame, name: str, code: Code) -> pd.DataFrame:
        from workbench.engine.expressions import ExpressionError

        where = f"{type(self).__name__}, column {name!r}"
        if expression := _as_expression(code):
            try:
                return _with_column(frame, name, expression.evaluate(frame))
            except ExpressionError as error:
                raise type(error)(f"{where}: {error}") from None
        value = as_function(code)(frame)
        try:
            frame = _with_column(frame, name, value)
        except ValueError as error:
            raise ValueError(
                f"{where}: the result does not fit the frame's {len(frame):,} rows ({error}). "
                "Return one value, or a Series on the frame's index."
            ) from None
        labelled = isinstance(value, pd.Series | pd.DataFrame) and value.notna().any(axis=None)
        if labelled and len(frame) and frame[name].isna().all(axis=None):
            problem = (
                f"{where} is empty, since the result is on another index: it starts at "
                f"{value.index[0]!r}, and the frame at {frame.index[0]!r}. "
                "Return a Series on the frame's index, or `.to_numpy()` to go by position."
            )
            if _kind_of(value.index) != _kind_of(frame.index):
                raise ValueError(problem)
            context.warn(problem)  # Rightly empty, as after a shift longer than the range.
        return frame

    def _require_same_rows(self, result: Any, index: pd.Index) -> None:
        step = type(self).__name__
        if not isinstance(result, pd.DataFrame):
            raise ValueError(
                f"{step}: `func` returned a {type(result).__name__}, not a DataFrame. "
                "Return the whole frame, or use `columns=` to write one column."
            )
        if not result.index.equals(index):
            change = (
                "the timestamps, their order or their zone"
                if len(result) == len(index)
                else f"the number of rows from {len(index):,} to {len(result):,}"
            )
            raise ValueError(
                f"{step} must keep the index, but its function changed {change}. "
                "Blank unwanted values with `.where(...)`, or change the rows in a subclass of "
                "Transformer."
            )


def _kind_of(index: pd.Index) -> tuple[bool, bool]:
    return isinstance(index, pd.DatetimeIndex), getattr(index, "tz", None) is None


def _require_code(code: Any, what: str) -> None:
    if not (isinstance(code, str) or callable(code)):
        raise TypeError(f"{what} must be a function or text, not {type(code).__name__}.")


def _as_expression(code: Code) -> "Expression | None":
    from workbench.engine.expressions import Expression

    return None if is_function(code) else Expression(str(code))


def _with_column(frame: pd.DataFrame, name: str, value: Any) -> pd.DataFrame:
    if name in frame.columns or not len(frame):
        frame[name] = value
        return frame
    # Inserting would make pandas warn about a wide frame whose columns a trace has shared.
    added = frame.iloc[:, :0]
    added[name] = value
    return pd.concat([frame, added], axis=1)
