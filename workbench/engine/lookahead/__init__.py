"""Finding the columns that read later rows, or values that are known too late."""

from typing import TYPE_CHECKING

from workbench.lazy_exports import lazy_exports

if TYPE_CHECKING:
    from workbench.engine.lookahead.check import lookahead, lookahead_at
    from workbench.engine.lookahead.results import LateColumn, Lookahead, Lookaheads
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = ["LateColumn", "Lookahead", "Lookaheads", "lookahead", "lookahead_at"]
