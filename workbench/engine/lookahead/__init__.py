"""Finding the columns that depend on rows later than their own."""

from workbench.engine.lookahead.results import Lookahead, Lookaheads
from workbench.engine.lookahead.search import lookahead, lookahead_at

__all__ = ["Lookahead", "Lookaheads", "lookahead", "lookahead_at"]
