"""What a run's `cache=` argument means for its sources."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from workbench.engine.params.keys import value_key
from workbench.io.disk.cache_limit import size_limit
from workbench.timeseries.cache.asking import SourceCache
from workbench.timeseries.cache.by_file import FilePart
from workbench.timeseries.cache.by_source import SourceFolder
from workbench.timeseries.cache.eviction import ROOT
from workbench.timeseries.cache.file import CacheFile
from workbench.timeseries.scope import RunScope
from workbench.timeseries.sources.base import DataSource
from workbench.timeseries.sources.keys import cache_key, declared_config

_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})")


def choose_caches(
    cache: object, sources: Sequence[DataSource], scope: RunScope
) -> tuple[Sequence[SourceCache | None], CacheFile | None]:
    """Each source's cache, and the file for the joined frame. Nothing is written yet."""
    size_limit()  # A mistake in it is refused before anything is fetched.
    if cache is True:
        root = ROOT.absolute()
        return [
            None if declared_config(source, scope) is None else SourceFolder(source, scope, root)
            for source in sources
        ], None
    if not isinstance(cache, str | os.PathLike):
        raise TypeError(f"`cache` is True, False or a path, not {type(cache).__name__}.")
    text = os.fspath(cache).strip()
    if text.lower() in ("", "true", "false"):
        raise ValueError(f"`cache` is the text {text!r}. Give True or False unquoted, or a path.")
    path = Path(_VARIABLE.sub(_value_of, text)).expanduser().resolve()
    if path.is_dir() or text.endswith(("/", os.sep)) or not (path.suffix or path.exists()):
        run = [*(cache_key(source, scope).digest for source in sources), scope.start, scope.end]
        name = value_key(list(map(str, run)), secrets=True).digest[:16]
        file = CacheFile(path / f"data_{name}.parquet", in_folder=True)
    else:
        file = CacheFile(path)
    return [FilePart(source, scope, file, n) for n, source in enumerate(sources, start=1)], file


def _value_of(variable: re.Match[str]) -> str:
    name = variable[1] or variable[2]
    if not os.environ.get(name):
        raise ValueError(f"`cache` uses ${name}, which is not set. Set it, or write the path out.")
    return os.environ[name]
