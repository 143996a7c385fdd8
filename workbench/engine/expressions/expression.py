"""An expression, and how its names are found in a frame."""

import re
from collections.abc import Hashable, Iterable
from typing import Any

import pandas as pd

from workbench.engine.expressions.errors import ExpressionError, UnknownNameError
from workbench.engine.expressions.grammar import NAMED_NUMBERS, read
from workbench.engine.expressions.reads import Read, reads
from workbench.engine.expressions.tree import Name, Operation, evaluate, walk
from workbench.engine.tables.column_errors import list_names, suggest_column


class Expression:
    """A formula over a frame's columns. Making one checks the text, and runs none of it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tree = read(text)

    @property
    def names(self) -> tuple[str, ...]:
        """Every name that it reads, in order: columns, and perhaps the index or `inf`."""
        return tuple(dict.fromkeys(node.name for node in walk(self.tree) if isinstance(node, Name)))

    @property
    def row_wise(self) -> bool:
        """Whether each row's result depends on that row alone."""
        return all(node.row_wise for node in walk(self.tree) if isinstance(node, Operation))

    def columns(self, available: Iterable[Hashable]) -> list[Hashable]:
        """Those of the available columns that it reads."""
        labels = _by_name(available)
        return [labels[name] for name in self.names if name in labels]

    def evaluate(self, frame: pd.DataFrame) -> pd.Series:
        """A value for each row of the frame."""
        labels = _by_name(frame.columns.tolist())
        values = {name: self._look_up(name, frame, labels) for name in self.names}
        result = evaluate(self.tree, values, frame.index)
        if isinstance(result, pd.Series):
            return result.rename(None)
        return pd.Series([result]).repeat(len(frame)).set_axis(frame.index)

    def reads(self, frame: pd.DataFrame) -> list[tuple[Hashable, Read]]:
        """Each column that it reads, with each way in which the result's rows lead to it."""
        labels = _by_name(frame.columns.tolist())
        values = {name: self._look_up(name, frame, labels) for name in self.names}
        found = reads(self.tree, frame.index, lambda node: evaluate(node, values, frame.index))
        return [(labels[name], read) for name, read in found if name in labels]

    def _look_up(self, name: str, frame: pd.DataFrame, labels: dict[str, Hashable]) -> Any:
        if name in labels:
            if isinstance(column := frame[labels[name]], pd.DataFrame):
                raise ExpressionError(f"Several columns are called {name!r}. Rename all but one.")
            return column
        if name in frame.index.names:
            return frame.index.get_level_values(name).to_series(index=frame.index)
        if name == "index":
            return frame.index.to_series()
        if name in NAMED_NUMBERS:
            return NAMED_NUMBERS[name]
        raise UnknownNameError(f"There is no column {name!r}. {self._remedy(name, labels)}")

    def _remedy(self, name: str, labels: dict[str, Hashable]) -> str:
        # Unquoted, `price_d-1` reads as a column `price_d`, less one.
        longer = [label for label in labels if name in re.split(r"\W", label)]
        bare = re.sub(r"`[^`]*`|\s", "", self.text)
        if split := [label for label in longer if label.replace(" ", "") in bare]:
            return f"Put the whole name in backticks: `{max(split, key=len)}`."
        hint = suggest_column(name, labels.values())
        if longer and name.isidentifier():
            hint += f"A name such as `{longer[0]}` needs its backticks. "
        return f"{hint}The frame has {list_names(list(labels.values())) or 'no columns'}."

    def __repr__(self) -> str:
        return f"Expression({self.text!r})"


def _by_name(columns: Iterable[Hashable]) -> dict[str, Hashable]:
    return {str(column): column for column in columns}
