"""What a reply says about further pages, in the spellings that APIs commonly use."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

# Each is matched against a name in lower case, with only its letters.
_HOLDER = re.compile(
    r"|(response|result|search|pagination)?meta(data)?|paging|pagination|pager|pages?|(page)?info"
    r"|links|hydraview|header|resultset|cursor|next(page)?|properties"
)
_NEXT = re.compile(r"(odata|hydra)?next(page|records|results)?(link|ur[li]|href)?")
_ADDRESS = re.compile(r"href|link|ur[li]")
_CURSOR = re.compile(
    r"x?next(page)?(cursor(mark)?|token|key|marker|offset|start)?|continuation(token)?"
    r"|(end)?cursor|(starting)?after|offset|x(ms)?continuation(token)?"
)
_MORE = re.compile(
    r"(has)?more(results|records|items|pages|data)?|hasnext(page)?|(is)?truncated"
    r"|exceededtransferlimit"
)
_LAST = re.compile(r"(is)?last(page)?")
_TOTAL = re.compile(
    r"x?total(record|result|item|row)?(count|s)|total(elements|entries|hits|size)|x(wp)?total"
    r"|numfound|numbermatched|nbhits|odatacount|hydratotalitems|totalatleast"
)
_VAGUE_TOTAL = re.compile(r"total|count")
_PAGES = re.compile(r"(x|xwp)?(total|nb|num|numberof)pages|pages(total)?|pagecount|lastpage")
_PAGE = re.compile(r"(current)?page(number|num|no|index)?")
_OFFSET = re.compile(r"(page|result)?offset|skip|start(at|index)?")
_SIZE = re.compile(r"(page)?(limit|size)|(results|items|hits)?perpage|maxresults|rows|top")
_LINK = re.compile(r"https?://|[/?]|[\w./-]+\?\S*=")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_HEADER_LINK = re.compile(r'<([^<>]*)>((?:[^<"]|"[^"]*")*)')
_REL_NEXT = re.compile(r';\s*rel\s*=\s*(?:"(?:[^"]*\s)?next(?:\s[^"]*)?"|next\s*(?:[;,]|$))', re.I)
_RANGE = re.compile(r"(?!bytes)[a-z]* ?\d+-\d+/(\d+)")
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_DEEPEST = 6
AT_LEAST = "totalatleast"
"""The word for a total at which the API stopped counting."""

Path = tuple[str, ...]


class Member(NamedTuple):
    path: Path
    word: str
    value: Any

    def __str__(self) -> str:
        return repr(".".join(self.path))


def _word(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())


def _number(value: Any) -> int | None:
    if isinstance(value, str) and value.isascii() and value.isdecimal() and len(value) < 19:
        return int(value)
    return value if type(value) is int else None


def is_blank(value: Any) -> bool:
    """Whether a link or a cursor says that there is no next page."""
    return not value or value in ("0", -1)


def header_link(headers: Mapping[str, str]) -> str | None:
    """The target of `rel="next"`, by RFC 8288."""
    links = _HEADER_LINK.findall(headers.get("Link", ""))
    return next((target for target, rest in links if _REL_NEXT.search(rest)), None)


def speaks_of_pages(headers: Mapping[str, str]) -> bool:
    signs = Signs({}, (), 0, (), headers, {})
    return bool(signs.pointer or signs.total or signs.pages)


def _members(value: Any, rows_at: Path, path: Path = ()) -> Iterator[Member]:
    """Those beside the rows, and in objects such as `meta`. Any other object is data."""
    for name, inner in value.items() if len(path) < _DEEPEST else ():
        at, word = (*path, name), _word(name)
        if at == rows_at:
            continue
        if word == "total" and isinstance(inner, dict):  # Elasticsearch's.
            yield Member(
                at, AT_LEAST if inner.get("relation") == "gte" else "totalhits", inner.get("value")
            )
        elif isinstance(inner, dict) and (at == rows_at[: len(at)] or _HOLDER.fullmatch(word)):
            yield from _members(inner, rows_at, at)
        elif isinstance(inner, list) and word in ("links", "link"):
            for link in (each for each in inner if isinstance(each, dict)):
                if link.get("rel", link.get("relation")) == "next":
                    yield Member((), "next", link.get("href", link.get("url")))
        elif _ADDRESS.fullmatch(word) and path and _NEXT.fullmatch(_word(path[-1])):
            yield Member(at, "next", inner)
        elif not isinstance(inner, dict | list):
            yield Member(at, word, inner)


@dataclass(frozen=True)
class Signs:
    around: Mapping[str, Any]
    """The reply without its rows."""
    rows_at: Path
    rows: int
    last_rows: Sequence[Any]
    """Its last row, if it has any."""
    headers: Mapping[str, str]
    asked: Mapping[str, Any]
    """The request's parameters."""

    @cached_property
    def _in_body(self) -> list[Member]:
        return list(_members(self.around, self.rows_at))

    @cached_property
    def _in_headers(self) -> list[Member]:
        named = self.headers.items()
        found = [Member((n,), _word(n), v) for n, v in named if n.lower().startswith("x-")]
        if part := _RANGE.fullmatch(self.headers.get("Content-Range", "")):  # PostgREST's.
            found.append(Member(("Content-Range",), "totalcount", part[1]))
        return found

    @cached_property
    def _in_request(self) -> list[Member]:
        return [Member((name,), _word(name), value) for name, value in self.asked.items()]

    def _counted(self, words: re.Pattern[str], *among: Sequence[Member]) -> Member | None:
        for members in among or (self._in_body, self._in_headers):
            for each in members:
                if words.fullmatch(each.word) and (number := _number(each.value)) is not None:
                    return each._replace(value=number)
        return None

    def value_at(self, path: Path) -> Any:
        """The last row is at position -1 of the rows."""
        last = (*self.rows_at, "-1")
        if path[: len(last)] == last:
            return value_at(list(self.last_rows), path[len(self.rows_at) :])
        in_header = (each.value for each in self._in_headers if each.path == path)
        return value_at(self.around, path) or next(in_header, None)

    @cached_property
    def link(self) -> Member | None:
        named = (each for each in self._in_body if _NEXT.fullmatch(each.word))
        return next((e for e in named if isinstance(e.value, str) and _LINK.match(e.value)), None)

    @cached_property
    def cursor(self) -> Member | None:
        echoes = {str(value) for value in self.asked.values()}
        for each in sorted(
            [*self._in_body, *self._in_headers], key=lambda each: "next" not in each.word
        ):
            if not _CURSOR.fullmatch(each.word) or is_blank(each.value) or each.value is True:
                continue
            text = str(each.value)
            if "next" in each.word:
                if not (each.word == "next" and _DATE.match(text)):
                    return each
            elif text not in echoes and (each.word != "offset" or re.search("[a-z]", text)):
                return each
        return None

    @cached_property
    def flag(self) -> Member | None:
        """Its value is whether there is more."""
        for each in self._in_body:
            if _MORE.fullmatch(each.word) and (said := str(each.value).lower()) in _TRUTHS:
                return each._replace(value=_TRUTHS[said])
            if _LAST.fullmatch(each.word) and isinstance(each.value, bool):
                return each._replace(value=not each.value)
        return None

    @property
    def denies_more(self) -> bool:
        # A reply that is not truncated may still be one page of many.
        return bool(self.flag and not self.flag.value and "truncated" not in self.flag.word)

    @property
    def is_last(self) -> bool:
        """Whether it says so, by a flag or by a `next` that is empty."""
        named = (each for each in self._in_body if each.word.startswith("next"))
        nexts = [e.value for e in named if _NEXT.fullmatch(e.word) or _CURSOR.fullmatch(e.word)]
        has_next = self.link or self.cursor or (self.flag and self.flag.value)
        return self.denies_more or (bool(nexts) and all(map(is_blank, nexts)) and not has_next)

    @property
    def complaint(self) -> Any:
        return self.around.get("error") or self.around.get("errors")

    @cached_property
    def total(self) -> Member | None:
        return self._counted(_TOTAL) or max(
            filter(None, (self._counted(_VAGUE_TOTAL, [each]) for each in self._in_body)),
            key=lambda each: (each.value, each.word),
            default=None,
        )

    @property
    def total_counts_rows(self) -> bool:
        """A bare `total` may be an invoice's, so something else must speak of pages."""
        if self.total and not _VAGUE_TOTAL.fullmatch(self.total.word):
            return True
        return not self.is_last and (self._is_numbered or self.is_full)

    @property
    def _is_numbered(self) -> bool:
        among = self._in_body, self._in_request
        return any(self._counted(words, *among) for words in (_PAGE, _OFFSET, _SIZE))

    @cached_property
    def pages(self) -> Member | None:
        found = self._counted(_PAGES)
        return None if found and found.word == "pages" and not self._is_numbered else found

    @cached_property
    def page(self) -> Member | None:
        return self._counted(_PAGE)

    @cached_property
    def size(self) -> int | None:
        found = self._counted(_SIZE, self._in_body, self._in_request)
        return found.value if found else None

    @property
    def is_full(self) -> bool:
        """Whether it has as many rows as a page holds, or else as pages tend to."""
        return self.rows >= self.size if self.size else self.rows >= 10 and self.rows % 5 == 0

    @property
    def skipped_pages(self) -> int:
        page = self._counted(_PAGE, self._in_request)
        return max(page.value - 1, 0) if page else 0

    @property
    def skipped_rows(self) -> int | None:
        """How many rows precede those that were asked for, if that can be known."""
        if offset := self._counted(_OFFSET, self._in_request):
            if offset.value == 1:  # Its rows count from 1.
                return 0
            # `start` is as often a year or a time.
            if offset.word != "start" or not self.total or offset.value < self.total.value:
                return int(offset.value)
            return 0
        if self.skipped_pages:
            return self.size and self.skipped_pages * self.size
        resumed = (e for e in self._in_request if e.word.endswith(("cursor", "pagetoken")))
        return None if any(each.value not in ("", "*", None) for each in resumed) else 0

    @property
    def pointer(self) -> str | None:
        """What leads to a next page, in words."""
        if header_link(self.headers):
            return "a next page in its Link header"
        if self.link:
            return f"a next link in {self.link}" if self.link.path else "a next link"
        return f"a next page in {self.cursor}" if self.cursor else None

    def proposal(self) -> dict[str, Any]:
        """The settings of a `BulkJsonSource` that are likeliest to read the other pages."""
        if header_link(self.headers):
            return {"PAGING": "header"}
        if self.link:
            return {"PAGING": "link"} | ({"NEXT": self.link.path} if self.link.path else {})
        if cursor := self.cursor:
            name = _cursor_parameter(cursor)
            return {"PAGING": "cursor", "NEXT": cursor.path, "PAGE_PARAMETER": name}
        if page := self._counted(_PAGE, self._in_request):
            return {"PAGING": "page", "PAGE_PARAMETER": page.path[-1]}
        if offset := self._counted(_OFFSET, self._in_request, self._in_body):
            return {"PAGING": "offset", "PAGE_PARAMETER": offset.path[-1]}
        if self.page or self.pages:
            named = self.page and "current" not in self.page.word and self.page.path[-1]
            return {"PAGING": "page", "PAGE_PARAMETER": named or "page"}
        if self.flag and self.flag.word == "exceededtransferlimit":  # ArcGIS's.
            return {"PAGING": "offset", "PAGE_PARAMETER": "resultOffset"}
        last_id = (*self.rows_at, "-1", "id")
        if self.flag and not self.total and isinstance(self.value_at(last_id), str):
            return {"PAGING": "cursor", "NEXT": last_id, "PAGE_PARAMETER": "starting_after"}
        return {"PAGING": "offset", "PAGE_PARAMETER": "offset"}


def _cursor_parameter(cursor: Member) -> str:
    """`nextPageToken` is sent back as `pageToken`, and `next_cursor` as `cursor`."""
    if cursor.word == "next":
        return "page" if type(cursor.value) is int else "cursor"
    if cursor.word == "endcursor":
        return "after"
    name = cursor.path[-1]
    if name.lower().startswith("x-next-"):
        return name.lower().removeprefix("x-next-").replace("-", "_")
    rest = name if cursor.word == "nexttoken" else re.sub(r"^[nN]ext[_-]?", "", name)
    return rest[:1].lower() + rest[1:] if name[:1].islower() else rest


def value_at(value: Any, path: Path) -> Any:
    for key in path:
        if isinstance(value, list) and re.fullmatch(r"-?\d+", key):
            value = value[int(key)] if -len(value) <= int(key) < len(value) else None
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value
