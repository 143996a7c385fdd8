"""The first rows of a source, and how to read it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import islice, tee
from typing import Any
from urllib.parse import urlsplit

from workbench import records
from workbench.authoring.records.items import RecordSource, typed_items
from workbench.authoring.records.names import unused
from workbench.authoring.records.previewing import run_code
from workbench.authoring.records.proposal.plain_csv import plain_rows
from workbench.authoring.records.writing import BASES, SOURCE_CLASS, reading_settings, write_source
from workbench.export.code.script import Script
from workbench.io.files.file_list import starts_like_workbook
from workbench.io.json.rows import NotRowsError
from workbench.io.secrets import link_cleaner, mask
from workbench.io.streams import decoded, unpacked
from workbench.io.text import TableError
from workbench.records.sources import fetch_rows
from workbench.records.sources.dates import for_dates, takes_dates, yesterday
from workbench.records.sources.paging.tally import MorePagesError

MOST_ROWS = 50_000
MOST_CHARACTERS = 8_000_000
"""Of the rows as text, which bounds the time that proposing takes for wide ones."""
_READ_SINGLY = 500
_MEASURED_EVERY = 17
"""Turning a row into text takes longer than reading it."""
_MOST_PAGED_ROWS, _MOST_PAGES = 1000, 10


@dataclass(frozen=True)
class Sample:
    source: RecordSource
    """With the format and the path to the rows, where these were found."""
    rows: Sequence[Any] = field(repr=False)
    whole: bool
    """The file has no further rows."""
    problem: str | None = None
    """What ended the reading early."""
    commas: bool = False
    """It is CSV with commas between its cells, where a point is the decimal mark."""
    has_pages: bool = False
    """The rows are only those of the first page."""


def take_sample(source: RecordSource, secrets: Mapping[str, str], *, detect: bool) -> Sample:
    """A source that cannot be read gives no rows, and says why. `detect` finds its layout."""
    # Pages that are only counted need not show in a reply, so such paging is never dropped.
    if detect and source.paging not in ("page", "offset"):
        source = replace(source, next=None, page_parameter=None, paging=None)
    try:
        fetcher = _fetcher(source, secrets)
        with closing(fetcher.chunks()) as chunks:
            file = _File(fetcher, tee(chunks, 1)[0])
            if detect:
                source = replace(source, format=file.format(source))
            sample = (
                _search(file, source) if detect and source.format == "json" else file.read(source)
            )
        if isinstance(fetcher, records.BulkCsvSource) and fetcher._of_each_file()[1:]:
            sample = _across_files(sample, fetcher)
    except (OSError, ValueError) as error:
        return Sample(source, [], whole=False, problem=mask(str(error), secrets.values()))
    if sample.has_pages:
        sample = _across_pages(sample, secrets)
    return sample if sample.rows else replace(sample, problem="The source has no rows.")


def _fetcher(source: RecordSource, secrets: Mapping[str, str]) -> Any:
    script = Script()
    write_source(script, source)
    written = run_code(script.text, SOURCE_CLASS, secrets)
    return for_dates(written, yesterday() if takes_dates(written) else None)()._replacing_nothing()


def _across_files(first: Sample, fetcher: Any) -> Sample:
    """A key, or a field's type, has to hold in the later files too."""
    if not first.whole:
        return first
    most = min(MOST_ROWS, MOST_CHARACTERS // max(1, len(str(first.rows[:1]))))
    rows: list[Any] = []
    try:
        with closing(fetch_rows(fetcher)) as fetched:
            rows.extend(row.raw for row in islice(fetched, most))
    except TableError as error:
        return replace(first, rows=rows, whole=False, problem=str(error))
    return replace(first, rows=rows, whole=len(rows) < most)


def _across_pages(first: Sample, secrets: Mapping[str, str]) -> Sample:
    """Reading on also tries the paging that was proposed."""
    rows, pages = list[Any](), set[str]()
    try:
        with closing(fetch_rows(_fetcher(first.source, secrets))) as fetched:
            for row in fetched:
                pages.add(row.source_url)
                if len(pages) > _MOST_PAGES or (len(pages) > 1 and len(rows) >= _MOST_PAGED_ROWS):
                    return replace(first, rows=rows)
                rows.append(row.raw)
    except (OSError, ValueError) as error:
        return replace(first, rows=rows or first.rows, problem=mask(str(error), secrets.values()))
    return replace(first, rows=rows, whole=True)


@dataclass(frozen=True)
class _File:
    fetcher: Any
    chunks: Iterator[bytes]
    """Each copy starts again from the first byte."""

    @property
    def url(self) -> str:
        return str(self.fetcher.URL)

    def head(self, encoding: str) -> str:
        with suppress(TableError):
            return b"".join(islice(unpacked(copy(self.chunks)), 2)).decode(encoding, "replace")
        return ""

    def format(self, source: RecordSource) -> Any:
        if (first := next(copy(self.chunks), b"")).startswith(b"PAR1\x15"):
            return "parquet"
        path = urlsplit(self.url).path if "://" in self.url else self.url
        if starts_like_workbook(first) and not path.lower().endswith(".zip"):
            return "workbook"
        name, head = path.lower().removesuffix(".gz"), self.head(source.encoding)
        if name.endswith((".jsonl", ".ndjson")):
            return "json lines"
        opens = head.lstrip("\ufeff \t\r\n").startswith(("[", "{"))
        is_json = name.endswith(".json") or (opens and not name.endswith((".csv", ".tsv")))
        return "json" if is_json else "csv"

    def read(self, source: RecordSource) -> Sample:
        base = getattr(records, BASES[source.format])
        request = {"URL": self.url, "BODY": self.fetcher.BODY}
        reader = type(SOURCE_CLASS, (base,), request | reading_settings(source))()
        next(copy(self.chunks), None)  # The reply's headers come with its first chunk.
        reader._reply_headers, clean = self.fetcher._reply_headers, link_cleaner(self.url)
        rows: list[Any] = []
        size, whole, problem = 0, False, None
        # Parquet is read once and to its end, so no copy keeps it in memory.
        chunks = self.chunks if source.format == "parquet" else copy(self.chunks)
        try:
            for row in reader.rows_of(chunks):
                if len(rows) == MOST_ROWS or size > MOST_CHARACTERS:
                    break
                if len(rows) == _READ_SINGLY and not clean and (plain := self._plain(source, rows)):
                    return plain
                if not len(rows) % _MEASURED_EVERY:
                    size += _MEASURED_EVERY * len(str(row.raw))
                rows.append(clean(row.raw) if clean else row.raw)
            else:
                whole = True
        except MorePagesError as error:
            found = {name.lower(): value for name, value in error.settings.items()}
            found["next"] = typed_items(found["next"]) if "next" in found else None
            return Sample(
                source if source.paging else replace(source, **found), rows, False, has_pages=True
            )
        except TableError as error:
            if not rows:
                raise
            problem = str(error)
        if whole and source.paging not in (None, "none") and "://" in self.url:
            return Sample(source, rows, False, has_pages=True)  # A reply need not show them.
        commas = source.format == "csv" and self._has_commas(source, rows)
        return Sample(source, rows, whole, problem, commas)

    def _plain(self, source: RecordSource, rows: list[Any]) -> Sample | None:
        if source.format != "csv":
            return None
        texts = decoded(unpacked(copy(self.chunks)), source.encoding)
        found = plain_rows(texts, rows, MOST_ROWS, MOST_CHARACTERS)
        return Sample(source, *found, commas=self._has_commas(source, rows)) if found else None

    def _has_commas(self, source: RecordSource, rows: list[Any]) -> bool:
        names = [re.escape(name) for name in (rows[0] if rows else ())][:2]
        return len(names) == 2 and bool(
            re.search('[" ]*,[" ]*'.join(names), self.head(source.encoding))
        )


def _search(file: _File, source: RecordSource) -> Sample:
    """The rows of JSON: where the form says, or else where the reader's error says they are."""
    try:
        sample = file.read(source)
        # The World Bank's replies are a pair: the numbers of the page, and then its rows.
        if list(map(type, sample.rows)) == [dict, list] and "page" in sample.rows[0]:
            sample = file.read(replace(source, items="1"))
        return _with_names(file, sample)
    except TableError as error:
        if source.items or source.name_as:
            return _search(file, replace(source, items=None, name_as=None))
        if not isinstance(error, NotRowsError):
            raise
        if error.items is None:
            return file.read(replace(source, format="json lines"))
        return _with_names(file, file.read(replace(source, items=typed_items(error.items))))


def _with_names(file: _File, sample: Sample) -> Sample:
    """An object's values lose their names, which matters unless they count or a field has them."""
    if sample.source.name_as:
        return sample
    keys = {key for row in sample.rows if isinstance(row, dict) for key in row}
    name_as = unused("key" if "id" in keys else "id", keys, "_")
    try:
        named = file.read(replace(sample.source, name_as=name_as))
    except TableError:
        return sample
    names = [row[name_as] for row in named.rows]
    counts = names == [str(number) for number in range(len(names))]
    repeated = any(all(str(row.get(key)) == row[name_as] for row in named.rows) for key in keys)
    return sample if counts or repeated or (named.problem and not sample.problem) else named
