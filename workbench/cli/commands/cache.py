"""`workbench cache`."""

from pathlib import Path
from time import gmtime, strftime
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.cli.printing import say, say_table

if TYPE_CHECKING:
    from workbench.io.disk.cache_limit import CacheEntry


def cache(
    folder: Annotated[
        Path | None,
        typer.Argument(help="A folder that was given as `cache=`.", exists=True, file_okay=False),
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Remove what is listed.")] = False,
) -> None:
    """Show what time-series sources have cached, and the downloads that record sources keep."""
    from workbench.io.disk.cache_limit import size_limit
    from workbench.records.config import cache_dir
    from workbench.records.sources.download_cache import kept_downloads
    from workbench.timeseries.cache.eviction import ROOT, entries

    try:
        limit = size_limit()
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    places = [(folder, entries(folder))] if folder else []
    stayed = False
    for place, found in places or [(ROOT, entries(ROOT)), (cache_dir(), kept_downloads())]:
        held = sorted(found, key=lambda entry: entry.used_at, reverse=True)
        total = _size(sum(entry.size for entry in held))
        say(f"{place}: {total} of at most {_size(limit)}")
        rows = [[entry.name, _size(entry.size), _state(entry, clear)] for entry in held]
        say_table(rows, 1)
        stayed |= any(row[-1] == _STAYED for row in rows)
    if stayed:
        raise typer.Exit(1)


_STAYED = "not removed: in use, or changed by someone else"


def _state(entry: "CacheEntry", clear: bool) -> str:
    if clear:
        return "removed" if entry.remove() else _STAYED
    return strftime("last used %Y-%m-%d %H:%M UTC", gmtime(entry.used_at))


def _size(size: int) -> str:
    from pydantic import ByteSize

    return ByteSize(size).human_readable(decimal=True, separator=" ")
