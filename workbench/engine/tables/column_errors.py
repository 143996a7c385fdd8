"""Errors about column names."""

from collections.abc import Hashable, Iterable, Sequence
from difflib import get_close_matches

import pandas as pd

from workbench.engine.wording import listed
from workbench.errors import WorkbenchError


class MissingColumnError(WorkbenchError, KeyError, ValueError):
    """A step named a column that its input lacks."""


def list_names(names: Sequence[Hashable], limit: int = 8) -> str:
    """`'a', 'b' and 3 more`, since a frame may have thousands of columns."""
    return listed(names, limit, repr)


def suggest_column(name: Hashable, available: Iterable[Hashable]) -> str:
    """A sentence that offers the nearest name, with a trailing space; or nothing."""
    by_folded = {str(column).casefold().strip(): column for column in available}
    near = get_close_matches(str(name).casefold().strip(), by_folded, n=1)
    return f"Did you mean {by_folded[near[0]]!r}? " if near else ""


def require_columns(
    frame: pd.DataFrame, names: Iterable[Hashable], *, step: str, remedy: str = ""
) -> None:
    if missing := [name for name in names if name not in frame.columns]:
        raise MissingColumnError(
            f"{step} needs {list_names(missing)}, but the frame it was given has "
            f"{list_names(list(frame.columns)) or 'no columns'}. "
            f"{suggest_column(missing[0], frame.columns)}"
            + (remedy or f"Correct the name, or move {step} after the step that adds it.")
        )
