"""Where numbered pages meet, rows can come twice: the list moves, or counts from 1."""

from collections.abc import Sequence
from typing import Any

from workbench.io.text import TableError


class Seam:
    """A page as it arrived, since a transform may change its rows."""

    def __init__(self, rows: Sequence[Any]) -> None:
        self.rows = list(map(repr, rows))
        fields = rows[0] if rows and all(isinstance(row, dict) for row in rows) else ()
        self.has_ids = any(name.strip("_").lower() in ("id", "uuid") for name in fields)
        self._dicts = [dict(row) for row in rows] if fields else []

    @property
    def _keys(self) -> set[tuple[str, ...]]:
        """Each field whose values tell the rows apart, with those values."""
        rows = self._dicts
        names = rows[0] if rows else ()
        columns = ((name, *(repr(row.get(name)) for row in rows)) for name in names)
        return {column for column in columns if 2 < len(column) == len(set(column))}

    def repeats_in(self, following: "Seam", added: int) -> int:
        """How many of its last rows begin the next page. Rows without ids may just be alike."""
        most = min(len(self.rows), len(following.rows))
        for size in range(most if self.has_ids else min(most, added), 0, -1):
            if self.rows[-size] == following.rows[0] and self.rows[-size:] == following.rows[:size]:
                return size
        return 0

    def is_page(self, one: "Seam", parameter: str) -> bool:
        """Whether the reply to a request without a number was page 1, and not page 0."""
        if self.rows == one.rows:
            return True
        if self.rows[0] in one.rows or self._keys & one._keys:
            raise TableError(
                "it is much like the first reply, so pages may count from 0 or from 1. Put the "
                f"first page's number in the request, as in `{parameter}=1`."
            )
        return False
