"""Why a cell holds its value: its way back through a trace, down to the sources."""

from workbench.engine.explain.explanation import Explanation, Hop, Origin
from workbench.engine.explain.locating import CellLookupError
from workbench.engine.explain.walk import explain, explain_at

__all__ = ["CellLookupError", "Explanation", "Hop", "Origin", "explain", "explain_at"]
