"""Reading a source: its shards side by side, or else `fetch_all`."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from functools import partial
from itertools import islice
from time import monotonic

from workbench.io.prefetch import Prefetch
from workbench.io.secrets import link_cleaner
from workbench.records.sources.base import EskerSource, Shard
from workbench.records.sources.fetched import Fetched

ROWS_AHEAD = 10_000
"""What a shard may hold while it waits for its turn."""
_STOP_SECONDS = 1.0
"""Shards that use our client stop at once. One that is blocked in its own code is left behind."""


def fetch_rows(
    source: EskerSource, empty_shards: list[Shard] | None = None
) -> Generator[Fetched, None, None]:
    """Every row, in an order that timing does not affect. Closing this stops all downloads.

    The shards that give no row are added to `empty_shards`.
    """
    name, workers = type(source).__name__, source.MAX_PARALLEL_SHARDS
    if not isinstance(workers, int) or workers < 1:
        raise ValueError(f"{name}.MAX_PARALLEL_SHARDS must be 1 or more, got {workers!r}.")
    shards = source.fetch_shards()
    checked = partial(_checked, source, [] if empty_shards is None else empty_shards)
    if shards is None:
        yield from _checked(source, [], source.fetch_all)
    elif workers == 1:
        for shard in shards:
            yield from checked(shard)
    else:
        yield from _side_by_side((partial(checked, shard) for shard in shards), workers)


def _checked(source: EskerSource, empty: list[Shard], shard: Shard) -> Iterator[Fetched]:
    name, own_url = type(source).__name__, str(getattr(source, "URL", ""))
    if not callable(shard):
        raise TypeError(
            f"{name}.fetch_shards gave a {type(shard).__name__} as a shard. "
            "Give functions, as in `lambda year=year: self.fetch_year(year)`."
        )
    rows = shard()
    if not isinstance(rows, Iterable):
        raise TypeError(f"{name} returned {type(rows).__name__}. Yield a `Fetched` for each row.")
    url, clean = None, None
    try:
        for row in rows:
            if not isinstance(row, Fetched):
                raise TypeError(
                    f"{name} yielded a {type(row).__name__}. "
                    "Wrap each row as `Fetched(raw, source_url, fetched_at)`."
                )
            if row.source_url is not url:
                url, clean = row.source_url, link_cleaner(row.source_url, own_url)
            yield Fetched(clean(row.raw), url, row.fetched_at) if clean else row
        if url is None:
            empty.append(shard)
    finally:
        if isinstance(rows, Generator):
            rows.close()


def _side_by_side(shards: Iterator[Shard], workers: int) -> Iterator[Fetched]:
    running: deque[Prefetch[Fetched]] = deque()
    try:
        while True:
            for shard in islice(shards, workers - len(running)):
                running.append(Prefetch(shard, ROWS_AHEAD))
            if not running:
                return
            while (rows := running[0].take()) is not None:
                yield from rows
            running.popleft()
    finally:
        for fetch in running:
            fetch.stop()
        deadline = monotonic() + _STOP_SECONDS
        for fetch in running:
            fetch.join(max(0, deadline - monotonic()))
