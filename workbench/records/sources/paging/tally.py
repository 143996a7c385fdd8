"""Holding the pages that were read against what the replies say there are."""

import json
from collections.abc import Mapping
from typing import Any

from workbench.engine import context
from workbench.engine.wording import count
from workbench.io.json.rows import as_setting
from workbench.io.text import TableError
from workbench.records.sources.paging.signs import AT_LEAST, Member, Signs


class MorePagesError(TableError):
    """A reply shows further pages, which the source does not follow."""

    settings: Mapping[str, Any] = {}
    """The class variables that are likeliest to follow them."""


class Tally:
    def __init__(self, first: Signs, check_total: bool) -> None:
        self.rows, self.pages, self.last = 0, first.skipped_pages, first
        self.skipped, self.check_total = first.skipped_rows, check_total
        self.total: Member | None = None
        self.latest = self.growth = self.repeats = 0
        """The last total, how far that is above the one before, and the rows that came twice."""
        self.is_sure = first.total_counts_rows or bool(first.pointer and not first.denies_more)

    def add(self, signs: Signs) -> None:
        self.rows, self.pages, self.last = self.rows + signs.rows, self.pages + 1, signs
        total = signs.total if self.check_total and self.skipped is not None else None
        self.growth = 0
        if not total or (self.total and not signs.rows and not total.value):
            return  # A page past the end often has a total of 0.
        self.growth, self.latest = total.value - self.latest if self.total else 0, total.value
        # The least, since rows that were added meanwhile need not be on any page that we read.
        if not self.total or total.value < self.total.value:
            self.total = total

    @property
    def _short_by(self) -> int:
        read = self.rows - self.repeats + (self.skipped or 0)
        return self.total.value - read if self.total else 0

    @property
    def has_all(self) -> bool:
        """Whether the numbers say so. Some APIs link to a next page even then."""
        last = self.last
        if last.flag and last.flag.value:
            return False
        if last.pages and self.check_total:
            return bool(self.pages >= last.pages.value)
        if not self.total or self._short_by > 0:
            return False
        is_behind = self.rows + (self.skipped or 0) < self.latest
        if last.rows and (is_behind or self.total.word == AT_LEAST):
            return False
        # A `count`, and now and then a `total`, is only that of its own page.
        of_page = self.total.word in ("count", "total") and self.total.value <= last.rows
        return not last.rows or not (of_page and (self.total.word == "count" or last.is_full))

    def require_steady(self, page_size: int) -> None:
        """For numbered pages, where a row that goes moves another onto a page that was read."""
        last, rows = self.last, self.rows - self.repeats
        if (
            not (self.total and last.rows)
            or self.latest == last.rows
            or self.total.word == AT_LEAST
        ):
            return
        if self.growth < 0:
            cause = f"{self.total} fell by {-self.growth:,}, so a row may have been passed over"
        elif self.growth > page_size:
            cause = f"{self.total} rose by over a page, so rows may come twice"
        elif rows > self.latest:
            cause = f"{self.total} is {self.latest:,}, yet {count(rows, 'row')} have come"
        else:
            return
        raise TableError(
            f"{cause}. Try again, or follow a cursor. If that is no exact count of the rows, set "
            "`CHECK_TOTAL = False`."
        )

    def shows_more(self, *, by_pointer: bool) -> str | None:
        last = self.last
        if last.flag and last.flag.value:
            return f"{last.flag} says that there is more"
        if by_pointer and last.pointer and not (last.denies_more or self.has_all):
            return f"it has {last.pointer}"
        if last.pages and self.check_total and self.pages < last.pages.value and not last.is_last:
            return f"{last.pages} says that there are {last.pages.value:,} pages"
        if self.total and self._short_by > 0:
            said = f"{self.total} is {self.total.value:,}"
            if self.is_sure:
                return said
            context.log(
                f"The reply has {count(self.rows, 'row')}, and its {said}. If that counts rows, "
                "set `PAGING` on the source. If not, set `CHECK_TOTAL = False`.",
                "warning",
            )
        return None

    def require_no_more(self) -> None:
        """For a source that reads one reply."""
        if not (sign := self.shows_more(by_pointer=True)):
            return
        settings = {
            name: as_setting(value) if name == "NEXT" else value
            for name, value in self.last.proposal().items()
        }
        spelled = (
            f"`{name} = {json.dumps(value) if isinstance(value, str) else value}`"
            for name, value in settings.items()
        )
        error = MorePagesError(
            f"it is one page of several: it gave {count(self.rows, 'row')}, and {sign}. To read "
            f"them all, set {', '.join(spelled)} on a BulkJsonSource. To read only this one, set "
            '`PAGING = "none"`.'
        )
        error.settings = settings
        raise error
