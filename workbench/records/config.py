"""Settings of record pipelines. Each call reads the environment again."""

import math
import os
from pathlib import Path

from workbench.io.http import DEFAULT_TIMEOUT


def cache_dir() -> Path:
    """Where sources keep what they have fetched."""
    return _path("ESKER_CACHE_DIR", "cache")


def consumer_cache_dir() -> Path:
    """Where releases from a remote catalog are kept."""
    return _path("ESKER_CONSUMER_CACHE_DIR", "~/.esker/cache")


def output_dir() -> Path:
    """Where a run writes, unless it is given a folder."""
    return _path("ESKER_OUTPUT_DIR", "output")


def catalog() -> str:
    """The catalog's folder or fsspec URL."""
    location = _setting("ESKER_CATALOG", "./catalog")
    return str(Path(location).expanduser()) if location.startswith("~") else location


def http_timeout() -> float:
    """The seconds for which a request waits for the server."""
    text = _setting("ESKER_HTTP_TIMEOUT", str(DEFAULT_TIMEOUT))
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise ValueError(
            f"ESKER_HTTP_TIMEOUT is {text!r}. Set it to a number of seconds above 0, such as 60."
        )
    return seconds


def _setting(variable: str, default: str) -> str:
    return os.environ.get(variable, "").strip() or default


def _path(variable: str, default: str) -> Path:
    return Path(_setting(variable, default)).expanduser()
