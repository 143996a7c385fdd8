"""Finding the columns that depend on rows later than their own."""

from workbench.engine.lookahead.results import Lookahead, Lookaheads
from workbench.engine.lookahead.search import lookahead

__all__ = ["Lookahead", "Lookaheads", "lookahead"]
