"""The contract of a transformer."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, ClassVar

import pandas as pd

from workbench.engine.cell_origins import CellOrigins
from workbench.engine.links import StatedLinks
from workbench.engine.params.code.usercode import is_user_class
from workbench.engine.params.parameters import is_builtin
from workbench.timeseries.silence import silenced
from workbench.timeseries.time.reach import Direction, Reach
from workbench.timeseries.transformers.link_tools import Frames, agree


class Transformer(ABC):
    """A step from one frame to the next. Subclass it under `@component`, and define `transform`."""

    always_shown: ClassVar[tuple[str, ...]] = ()
    """The parameters that its repr shows even at their defaults."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # What a parent says of its cells is not true of another `transform`.
        for hook in ("_links_", "column_origins", "cell_origins"):
            nearest = next(c for c in cls.__mro__ if {"transform", hook} & vars(c).keys())
            if hook not in vars(nearest):
                setattr(cls, hook, getattr(Transformer, hook))

    @abstractmethod
    def transform(self, df: pd.DataFrame) -> pd.DataFrame:
        """The next frame."""

    def _links_(self, frames: Frames) -> StatedLinks | None:
        """How a built-in transformer says where its cells came from. Users have the two hooks."""
        return None

    def _links_of_call_(
        self, transform: Any, before: pd.DataFrame, after: pd.DataFrame
    ) -> StatedLinks | None:
        """The links of one of our `transform` methods, if it makes `after` from `before`."""
        owner = next(
            c for c in type(self).__mro__ if vars(c).get("transform") is transform.__func__
        )
        if is_user_class(owner) or (owner.__name__ == "LambdaTransformer" and self.holds_user_code):
            return None
        try:
            with silenced():
                ours = transform(before)
        except (ValueError, TypeError, KeyError):
            return None
        return (
            vars(owner)["_links_"](self, Frames.of(before, after)) if agree(ours, after) else None
        )

    def column_origins(
        self, columns: Sequence[Hashable]
    ) -> Mapping[Hashable, Sequence[Hashable] | None] | None:
        """For an input with these columns: the input columns behind each output column.

        `None` means unknown, for one column or for the whole step. A column made from the
        index alone has no origins.
        """
        return None

    def cell_origins(
        self, before: pd.DataFrame, after: pd.DataFrame, column: Hashable, row: int
    ) -> CellOrigins | None:
        """The cells of `before` behind one cell of `after`, which `transform` made from it.

        Rows are positions. `None` means unknown. Neither frame may be changed.
        """
        return None

    def reach(self) -> Reach | None:
        """How far from an output row its input may lie, for `history=`. `None` means unknown."""
        return None

    def needs_more(
        self, df: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp
    ) -> set[Direction]:
        """The directions in which input beyond `df` could change the rows from `start` to `end`.

        For a step that looks for the nearest value, which a gap can put past its `reach`.
        """
        return set()

    @property
    def holds_user_code(self) -> bool:
        """Such a step gets a deep copy in a trace, and is never reused."""
        return not is_builtin(self)
