"""Reading an API's pages in turn, with one in memory at a time."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import repeat
from typing import Any, Literal

from workbench.engine.wording import count
from workbench.io.http import Client, HttpError
from workbench.io.secrets import mask, mask_url, secrets_in
from workbench.io.text import TableError
from workbench.records.sources.fetched import Fetched
from workbench.records.sources.paging.request import PageRequest
from workbench.records.sources.paging.seams import Seam
from workbench.records.sources.paging.signs import Path, Signs, header_link, is_blank
from workbench.records.sources.paging.tally import Tally

Paging = Literal["link", "header", "cursor", "page", "offset", "none"]

MAX_PAGES = 100_000
MAX_EMPTY_PAGES = 100
"""In a row. An API that filters after paging gives some."""

Read = Callable[[bytes, Mapping[str, str], Mapping[str, Any]], tuple[list[Any], Signs]]
"""From a reply's body and headers, and the request's parameters, to its rows and signs."""


@dataclass
class Pager:
    client: Client
    first: PageRequest
    read: Read
    paging: Paging
    next_at: Path | None
    parameter: str
    check_total: bool

    def __post_init__(self) -> None:
        self._request, self._number = self.first, 1
        self._asked: set[int] = set()
        self._given: dict[int, int] = {}
        """By a hash of its rows, the number of each page."""

    @property
    def _counts(self) -> bool:
        return self.paging in ("page", "offset")

    def rows(self) -> Iterator[Fetched]:
        try:
            yield from self._rows()
        except HttpError as error:
            if not error.url:
                problem = str(error)
            else:
                error.args = (f"Page {self._number:,}: {error}{self._why_no_key()}",)
                raise
        except TableError as error:
            problem = str(error)
        else:
            return
        # Raised out here, so that it has no chained error that is not masked.
        said = f"Cannot read page {self._number:,}, {mask_url(self._request.url)}: {problem}"
        raise TableError(mask(said, secrets_in(self.first.url)))

    def _why_no_key(self) -> str:
        if not self._request.is_foreign:
            return ""
        return " Your key and headers were not sent, since it has another scheme, host or port."

    def _rows(self) -> Iterator[Fetched]:
        tally: Tally | None = None
        empty, url, previous, unnumbered = 0, "", Seam(()), False
        while True:
            reply, fetched_at = self._request.send(self.client), datetime.now(UTC)
            rows, signs = self.read(reply.content, reply.headers, self._request.parameters)
            seam = Seam(rows if self._counts else ())
            if unnumbered and previous.is_page(seam, self.parameter):
                # We asked for page 1 in case the first was page 0, and it was not.
                self._request, unnumbered = self.first.with_value(self.parameter, 2), False
                continue
            tally = tally or Tally(signs, self.check_total)
            tally.add(signs)
            empty = 0 if rows else empty + 1
            self._refuse_a_loop(rows, empty)
            if self._counts:
                tally.repeats += (repeats := previous.repeats_in(seam, tally.growth))
                tally.require_steady(len(previous.rows))
                rows = rows[repeats:]
            following = self._following(tally, reply.location)
            if not following:
                self._require_all(tally)
            previous, unnumbered = seam, self.paging == "page" and self._page_number(signs) is None
            url = url or reply.url
            # A POST's pages share one address, as do those whose cursor is masked.
            alike = self._number > 1 and (reply.url == url or "***" in reply.url)
            place = f"{reply.url}#page={self._number}" if alike else reply.url
            yield from map(Fetched, rows, repeat(place), repeat(fetched_at))
            if not following:
                return
            self._request, self._number = following, self._number + 1

    def _refuse_a_loop(self, rows: list[Any], empty: int) -> None:
        earlier = self._given.setdefault(hash(repr(rows)), self._number) if rows else self._number
        if earlier != self._number:
            cause = "" if self.paging in ("link", "header") else " and `PAGE_PARAMETER`"
            raise TableError(
                f"it has the same rows as page {earlier:,}, so the pages run in a loop. "
                f"Check `PAGING`{cause} against the API's documentation."
            )
        if empty > MAX_EMPTY_PAGES or self._number > MAX_PAGES:
            many = f"{MAX_EMPTY_PAGES} empty pages in a row" if empty else f"{MAX_PAGES:,} pages"
            raise TableError(
                f"the pages do not end: the limit is {many}. Check `PAGING`, or ask for larger "
                "pages or fewer rows."
            )

    def _following(self, tally: Tally, base: str) -> PageRequest | None:
        signs = tally.last
        if signs.denies_more or (tally.has_all and not signs.rows):
            return None
        if self._counts:
            ended = not signs.rows or signs.is_last or tally.has_all
            return None if ended else self.first.with_value(self.parameter, self._position(tally))
        pointer = self._pointer(signs)
        if is_blank(pointer):
            return None
        if self.paging == "cursor":
            following = self.first.with_value(self.parameter, pointer)
        else:
            following = self.first.linked(pointer, base)
        self._asked.add(hash(repr(vars(self._request))))
        if hash(repr(vars(following))) not in self._asked:
            return following
        if following == self._request and (tally.has_all or not signs.rows):
            return None  # As Solr says that it is done.
        raise TableError(
            "it leads back to a page that was read already, so the pages run in a loop. Check "
            "`PAGING` and `NEXT` against the API's documentation."
        )

    def _pointer(self, signs: Signs) -> Any:
        if self.paging == "header":
            return header_link(signs.headers)
        if self.next_at is None:
            found = signs.link if self.paging == "link" else signs.cursor
            return found and found.value
        value = signs.value_at(self.next_at)
        if value and not isinstance(value, str if self.paging == "link" else str | int):
            raise TableError(
                f"{'.'.join(self.next_at)!r} is not a {self.paging}, but a "
                f"{type(value).__name__}. Correct `NEXT` or `PAGING`."
            )
        return value

    def _page_number(self, signs: Signs) -> int | None:
        asked = self._whole_number(self._request)
        return signs.page.value if asked is None and signs.page else asked

    def _position(self, tally: Tally) -> int:
        if self.paging == "offset":
            return (self._whole_number(self.first) or 0) + tally.rows
        # Unless the request or the reply says so, pages may count from 0 or from 1.
        return (self._page_number(tally.last) or 0) + 1

    def _whole_number(self, request: PageRequest) -> int | None:
        value = request.value_of(self.parameter)
        if value is not None and not str(value).isdecimal():
            raise TableError(f"{self.parameter!r} is not a number. Correct `PAGE_PARAMETER`.")
        return None if value is None else int(value)

    def _require_all(self, tally: Tally) -> None:
        if self._number > 1 and not tally.last.rows and (said := tally.last.complaint):
            raise TableError(f"it has no rows, but the error {said!r:.200}. Try again.")
        if sign := tally.shows_more(by_pointer=bool(tally.last.rows)):
            raise TableError(
                f"the pages end here, after {count(tally.rows, 'row')}, but {sign}. "
                "Try again, or check `PAGING` and `NEXT`. If the API's totals are only estimates, "
                "set `CHECK_TOTAL = False`."
            )
