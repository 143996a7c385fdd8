"""What every source has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import timedelta
from functools import cache, cached_property
from inspect import getattr_static
from typing import Any, ClassVar, Self

from workbench.engine import context
from workbench.io.http import Client, RateLimit, Retry
from workbench.io.http.client import USER_AGENT
from workbench.io.staging import CacheFolder
from workbench.records import config
from workbench.records.sources.fetched import Fetched
from workbench.records.sources.row_cache import Entry, cache_folder, fetch_key

Shard = Callable[[], Iterable[Fetched]]


class _DefaultId:
    """Worked out for each subclass, where a plain default would be inherited."""

    def __get__(self, instance: object, owner: "type[EskerSource]") -> Any:
        return owner._default_id()


class EskerSource(ABC):
    """Yields raw rows. Define `fetch_all`, and for more also `fetch` or `fetch_shards`."""

    SOURCE_ID: ClassVar[str] = _DefaultId()  # type: ignore[assignment]
    """Names the source in the manifest and the cache."""
    USER_AGENT: ClassVar[str] = USER_AGENT
    """Sent with every request."""
    HEADERS: ClassVar[Mapping[str, str]] = {}
    """More headers for every request."""
    RETRY: ClassVar[Retry] = Retry()
    """Which failed requests are tried again, and how often."""
    REQUESTS_PER_SECOND: ClassVar[float | None] = None
    """Over all shards: for requests through `http_client`, and for calls by `fetch_cached`."""
    MAX_PARALLEL_SHARDS: ClassVar[int] = 1
    """How many shards are fetched at once."""
    CACHE_MAX_AGE: ClassVar[timedelta | None] = None
    """After this long, `fetch_cached` fetches an id again."""
    TRUST_END: ClassVar[bool] = False
    """Take a download as whole even if neither the server nor the data marks its end."""
    DATED: ClassVar[bool | None] = None
    """It is read for the `Dates` in `self.dates`. By default, if its `URL` has `{date}`."""

    _unproven: list[str] | None = None
    """The downloads that passed without being shown whole. None where none may."""

    @abstractmethod
    def fetch_all(self) -> Iterator[Fetched]:
        """One envelope for each raw row."""

    def fetch_shards(self) -> Iterable[Shard] | None:
        """Independent parts to fetch in place of `fetch_all`. Their rows keep this order."""
        return None

    def fetch(self, id: str) -> Fetched:
        """One row, for `fetch_cached`."""
        raise NotImplementedError(
            f"{type(self).__name__} must define `fetch(self, id)` to fetch by id."
        )

    def fetch_cached(self, id: str) -> Fetched:
        """What `fetch(id)` gave before, or else what it gives now."""
        name = type(self).__name__
        if not isinstance(self.CACHE_MAX_AGE, timedelta | None):
            raise TypeError(f"{name}.CACHE_MAX_AGE must be a timedelta, as in timedelta(days=1).")
        entry = Entry(self.SOURCE_ID, id, self._fetch_key, self._row_folder)
        if cached := entry.read(self.CACHE_MAX_AGE):
            return cached
        if limit := _rate_limit(self.SOURCE_ID, self.REQUESTS_PER_SECOND, "fetch"):
            limit.wait()
        try:
            fetched = self.fetch(id)
        except StopIteration as error:
            # A caller's `map(self.fetch_cached, ids)` would take it for the end of the ids.
            raise RuntimeError(f"{name}.fetch raised StopIteration for {id!r}.") from error
        return entry.write(fetched, keep=not self._unproven)

    @cached_property
    def _fetch_key(self) -> str:
        # Taken once, since `fetch` may count its calls or keep a token on the source.
        return fetch_key(self)

    @cached_property
    def _row_folder(self) -> CacheFolder:
        if isinstance(getattr_static(self, "SOURCE_ID"), _DefaultId):
            # Two notebooks may each have a class of this name.
            raise TypeError(
                f"{type(self).__name__} must declare a SOURCE_ID class variable, to name its cache."
            )
        return CacheFolder(cache_folder(self.SOURCE_ID))

    def http_client(self) -> Client:
        """The shared client, with this source's headers, retries and rate limit."""
        return Client(
            {"User-Agent": self.USER_AGENT, **self.HEADERS},
            config.http_timeout(),
            self.RETRY,
            _rate_limit(self.SOURCE_ID, self.REQUESTS_PER_SECOND, "request"),
            trust_end=self.TRUST_END,
            on_unproven=None if self._unproven is None else self._note_unproven,
        )

    def _replacing_nothing(self) -> Self:
        """For a preview or a first run, which may use a download that cannot be shown whole."""
        vars(self)["_unproven"] = []  # A user's source may be a frozen dataclass.
        return self

    def _note_unproven(self, url: str) -> None:
        assert self._unproven is not None
        self._unproven.append(url)
        context.warn(
            f"{url} may lack its last rows, since nothing marks its end. It will not be cached, "
            f"nor replace stored output, unless {type(self).__name__} sets `TRUST_END = True` or "
            "its host is in the environment variable WORKBENCH_TRUST_END."
        )

    @classmethod
    def _default_id(cls) -> str:
        return cls.__name__


@cache
def _rate_limit(source_id: str, per_second: float | None, counted: str) -> RateLimit | None:
    """Calls to `fetch` are counted apart from requests, or one that makes a request pays twice."""
    return None if per_second is None else RateLimit(per_second)
