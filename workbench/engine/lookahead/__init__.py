"""Finding the columns that read later rows, or values that are known too late."""

from workbench.engine.lookahead.check import lookahead, lookahead_at
from workbench.engine.lookahead.results import LateColumn, Lookahead, Lookaheads

__all__ = ["LateColumn", "Lookahead", "Lookaheads", "lookahead", "lookahead_at"]
