"""A cell's way back through a trace to its sources, and a row's way forward to the result."""

from workbench.engine.explain.explanation import Explanation, Hop, Origin
from workbench.engine.explain.fate import Fate, follow, follow_at
from workbench.engine.explain.locating import CellLookupError
from workbench.engine.explain.walk import explain, explain_at

__all__ = [
    "CellLookupError",
    "Explanation",
    "Fate",
    "Hop",
    "Origin",
    "explain",
    "explain_at",
    "follow",
    "follow_at",
]
