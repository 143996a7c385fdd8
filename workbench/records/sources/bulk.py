"""Sources that read JSON, CSV or Parquet files."""

from abc import abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from copy import copy
from datetime import UTC, datetime
from itertools import chain, count, repeat
from pathlib import Path
from typing import Any, ClassVar, Self, get_args
from urllib.parse import urlsplit

from workbench.engine import context
from workbench.io.csv.rows import ShortRows, csv_rows
from workbench.io.files.file_list import is_pattern, list_files
from workbench.io.http import Download
from workbench.io.http.payload import secrets_among
from workbench.io.json.rows import as_path, json_rows
from workbench.io.observers import RequestRecord, observer
from workbench.io.secrets import mask, mask_url, register_secret, secrets_in
from workbench.io.streams import decoded, file_chunks, local_path, unpacked
from workbench.io.text import Choice, TableError
from workbench.records.sources.base import EskerSource
from workbench.records.sources.dates import for_dates
from workbench.records.sources.download_cache import kept_download
from workbench.records.sources.fetched import Fetched
from workbench.records.sources.paging.pager import Pager, Paging
from workbench.records.sources.paging.request import PageRequest
from workbench.records.sources.paging.signs import Signs, header_link
from workbench.records.sources.paging.tally import Tally
from workbench.records.sources.parquet_rows import parquet_rows

_MAX_NOTES = 20


class _BulkSource(EskerSource):
    URL: ClassVar[str | Path]
    """A web address, a file URL or a path. The file may be gzip."""
    ENCODING: ClassVar[str] = "utf-8"
    """The encoding of the text."""
    KEEP_DOWNLOAD: ClassVar[bool] = False
    """Keep a copy in the cache, and download again only if the server says it has changed."""
    BODY: ClassVar[Any] = None
    """JSON to send by POST, for an API that takes its query that way."""

    _reply_headers: Mapping[str, str] = {}

    def fetch_all(self) -> Iterator[Fetched]:
        with closing(self.chunks()) as chunks:
            yield from self.rows_of(chunks)

    def chunks(self) -> Generator[bytes, None, None]:
        """The file's bytes as they arrive."""
        path = self._checked_path()
        return _read_file(path, path.absolute().as_uri()) if path else self._download()

    def _checked_path(self) -> Path | None:
        name = type(self).__name__
        if not getattr(self, "URL", None):
            raise TypeError(f"{name} must declare a URL class variable")
        if self.KEEP_DOWNLOAD and (self.BODY is not None or self._is_paged()):
            raise ValueError(f"{name} cannot keep pages or a POST's reply. Remove `KEEP_DOWNLOAD`.")
        for_dates(type(self), None)  # It refuses a source that still lacks its dates.
        for secret in secrets_among(self.BODY):
            register_secret(secret)
        return local_path(self.URL)

    def _is_paged(self) -> bool:
        return False

    def rows_of(self, chunks: Iterator[bytes]) -> Iterator[Fetched]:
        """The rows of a body that arrives in these chunks."""
        path = local_path(self.URL)
        url = path.absolute().as_uri() if path else mask_url(str(self.URL))
        fetched_at = datetime.now(UTC)
        try:
            yield from map(Fetched, self._rows(chunks, url), repeat(url), repeat(fetched_at))
            self._require_one_page()
        except TableError as error:
            # A copy has its type and attributes, but no chained error that is not masked.
            named = copy(error)
            if error.choices:
                named.reword(error.cause, filter(self._is_untried, error.choices))
        else:
            return
        named.args = (f"Cannot read {path or url}: {mask(str(named), secrets_in(str(self.URL)))}",)
        raise named

    def _require_one_page(self) -> None:
        if header_link(self._reply_headers):
            raise TableError(
                "it is one page of several, by its Link header. Only a BulkJsonSource follows "
                "pages: ask for JSON, or for all the rows at once, or write your own source."
            )

    def _is_untried(self, choice: Choice) -> bool:
        return any(getattr(self, name, value) != value for name, value in choice.options.items())

    @abstractmethod
    def _rows(self, chunks: Iterator[bytes], url: str) -> Iterable[Any]: ...

    def _text(self, chunks: Iterator[bytes]) -> Iterator[str]:
        return decoded(unpacked(chunks), self.ENCODING)

    def _download(self) -> Generator[bytes, None, None]:
        url, lines = str(self.URL), self._has_lines()
        if self.KEEP_DOWNLOAD:
            yield from kept_download(self, url, self._answered, lines=lines)
        else:
            with self.http_client().stream(url, lines=lines, json=self.BODY) as download:
                self._answered(download)
                yield from download.chunks

    def _answered(self, download: Download) -> None:
        vars(self)["_reply_headers"] = download.headers

    def _has_lines(self) -> bool:
        return False

    @classmethod
    def _default_id(cls) -> str:
        location = getattr(cls, "URL", None)
        if not location or not isinstance(location, str | Path):
            return super()._default_id()
        if path := local_path(location):
            return path.name
        parts = urlsplit(mask_url(str(location)))
        return f"{parts.hostname}{parts.path}".rstrip("/")


class BulkJsonSource(_BulkSource):
    """A row for each item of an array, each value of an object, or each line of JSON Lines.

    >>> class Orders(BulkJsonSource):
    ...     URL = "https://example.org/orders?day={date}"
    ...     ITEMS = "data"
    ...     PAGING = "link"
    """

    ITEMS: ClassVar[str | Sequence[str] | None] = None
    """Where the rows are, as in `"data.results"`. A tuple of keys allows dots in them."""
    LINES: ClassVar[bool] = False
    """Read JSON Lines even if there is one line, as a name in `.jsonl` or `.ndjson` also does."""
    NAME_AS: ClassVar[str | None] = None
    """Where the rows are an object's values: the key under which each row gets its own name."""
    PAGING: ClassVar[Paging | None] = None
    """How to reach further pages. Without it, a reply that shows any is an error."""
    NEXT: ClassVar[str | Sequence[str] | None] = None
    """Where the next link or cursor is, spelled as `ITEMS` is. By default, a usual place."""
    PAGE_PARAMETER: ClassVar[str | None] = None
    """The name under which the cursor, page or offset is sent. By default, that word."""
    CHECK_TOTAL: ClassVar[bool] = True
    """Fail if there are fewer rows or pages than the replies say there are."""

    def fetch_all(self) -> Iterator[Fetched]:
        if self._checked_path() or not (self.PAGING and self._is_paged()):
            yield from super().fetch_all()
            return
        yield from Pager(
            self.http_client(),
            PageRequest(str(self.URL).strip(), self.BODY),
            self._page,
            self.PAGING,
            None if self.NEXT is None else as_path(self.NEXT),
            self.PAGE_PARAMETER or self.PAGING,
            self.CHECK_TOTAL,
        ).rows()

    def _is_paged(self) -> bool:
        if self.PAGING not in (None, *get_args(Paging)):
            raise ValueError(
                f"{type(self).__name__}.PAGING must be one of {get_args(Paging)}, "
                f"got {self.PAGING!r}."
            )
        return self.PAGING not in (None, "none")

    def _require_one_page(self) -> None:
        """Its rows are read with a look at every sign of pages."""

    def _batches(self, chunks: Iterator[bytes], around: dict[str, Any]) -> Iterator[list[Any]]:
        text, lines = self._text(chunks), self._has_lines()
        return json_rows(text, self.ITEMS, lines=lines, name_as=self.NAME_AS, around=around)

    def _page(
        self, content: bytes, headers: Mapping[str, str], asked: Mapping[str, Any]
    ) -> tuple[list[Any], Signs]:
        around: dict[str, Any] = {}
        rows = list(chain.from_iterable(self._batches(iter([content]), around)))
        return rows, Signs(around, as_path(self.ITEMS), len(rows), rows[-1:], headers, asked)

    def _rows(self, chunks: Iterator[bytes], url: str) -> Iterable[Any]:
        return chain.from_iterable(self._only_page(chunks, url))

    def _only_page(self, chunks: Iterator[bytes], url: str) -> Iterator[list[Any]]:
        around: dict[str, Any] = {}
        rows, last = 0, list[Any]()
        for batch in self._batches(chunks, around):
            rows, last = rows + len(batch), batch[-1:] or last
            yield batch
        if self.PAGING == "none":
            return
        is_file = local_path(self.URL) is not None
        asked = {} if is_file else PageRequest(str(self.URL), self.BODY).parameters
        signs = Signs(around, as_path(self.ITEMS), rows, last, self._reply_headers, asked)
        tally = Tally(signs, self.CHECK_TOTAL)
        tally.add(signs)
        if not is_file:
            tally.require_no_more()
        elif sign := tally.shows_more(by_pointer=True):
            context.log(f"{url} seems to be one saved page of several: {sign}.", "warning")

    def _has_lines(self) -> bool:
        name = str(local_path(self.URL) or urlsplit(str(self.URL)).path)
        return self.LINES or name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson"))


class BulkCsvSource(_BulkSource):
    """A dict of raw strings for each row below the header, of one file or of many."""

    DELIMITER: ClassVar[str | None] = None
    """By default, whichever of tab, semicolon, bar and comma splits the first lines best."""
    HEADER_LINE: ClassVar[int | None] = None
    """Counted from 1. By default, the first line that is not a title."""
    SHORT_ROWS: ClassVar[ShortRows] = "error"
    """For a row with too few cells: `"keep"` it without their keys, or `"skip"` it."""
    KEEP_TOTALS: ClassVar[bool] = False
    """Take a row such as `Total` for a record."""

    def fetch_all(self) -> Iterator[Fetched]:
        for source in self._of_each_file():
            yield from _BulkSource.fetch_all(source)

    def chunks(self) -> Generator[bytes, None, None]:
        """The bytes of the first file, as they arrive."""
        return _BulkSource.chunks(self._of_each_file()[0])

    def _of_each_file(self) -> list[Self]:
        """`URL` may be a folder, a pattern, or a list of those, of paths and of addresses."""
        given = getattr(self, "URL", "")
        places: list[str | Path] = []
        for_dates(type(self), None)  # Or a placeholder beside a `*` would only match nothing.
        for place in given if isinstance(given, list | tuple) else [given]:
            path = local_path(place) if place else None
            is_many = path and (path.is_dir() or is_pattern(path))
            places += list_files(path, self._takes) if path and is_many else [place]
        if places in ([given], []):
            return [self]
        sources = {place: copy(self) for place in places}
        for place, source in sources.items():
            vars(source)["URL"] = place
        return list(sources.values())

    def _takes(self, path: Path) -> bool:
        return path.name.lower().removesuffix(".gz").endswith((".csv", ".tsv", ".txt"))

    def _rows(self, chunks: Iterator[bytes], url: str) -> Iterable[Any]:
        name = type(self).__name__
        if self.DELIMITER is not None and len(self.DELIMITER) != 1:
            raise ValueError(f"{name}.DELIMITER must be one character, got {self.DELIMITER!r}.")
        if self.HEADER_LINE is not None and self.HEADER_LINE < 1:
            raise ValueError(f"{name}.HEADER_LINE is counted from 1, got {self.HEADER_LINE}.")
        if self.SHORT_ROWS not in get_args(ShortRows):
            raise ValueError(
                f"{name}.SHORT_ROWS must be one of {get_args(ShortRows)}, got {self.SHORT_ROWS!r}."
            )
        return csv_rows(
            self._text(chunks),
            delimiter=self.DELIMITER,
            header_line=self.HEADER_LINE,
            short_rows=self.SHORT_ROWS,
            note=noting(url),
            keep_totals=self.KEEP_TOTALS,
        )


class BulkParquetSource(_BulkSource):
    """A dict for each row. Dates, times and decimals are text, as they would be in JSON."""

    def _rows(self, chunks: Iterator[bytes], url: str) -> Iterable[Any]:
        if path := local_path(self.URL):
            next(chunks, None)  # This lists the file in the preview, or says that it is missing.
        return parquet_rows(path or chunks)


def noting(url: str) -> Callable[[str], None]:
    """Logs the first lines that a reader leaves out."""
    noted = count(1)

    def note(message: str) -> None:
        if (number := next(noted)) <= _MAX_NOTES:
            more = " Further such lines are not listed." if number == _MAX_NOTES else ""
            context.log(f"{url}: {message}{more}", "warning")

    return note


def _read_file(path: Path, url: str) -> Generator[bytes, None, None]:
    """Reported like a request, so that the fetch preview lists it."""
    if not path.exists() or path.is_dir():
        raise FileNotFoundError(
            f"There is no file at {mask_url(str(path.absolute()))}. Correct the path or, for a "
            "web address, start it with https://."
        )
    run, started_at = observer(), datetime.now(UTC)
    size, whole = 0, False
    try:
        with path.open("rb") as file:
            for chunk in file_chunks(file):
                size += len(chunk)
                yield chunk
        whole = True
    finally:
        seconds = (datetime.now(UTC) - started_at).total_seconds()
        run.requested(RequestRecord(url, None, size, seconds, whole=whole, started_at=started_at))
