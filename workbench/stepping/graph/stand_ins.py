"""Keeping the readers and writers in recorded code from running, as a fixture's replay must."""

import re
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any, Protocol

from workbench.stepping.syntax.sites import Site
from workbench.stepping.values import TABLES, kind_of, package_of

WRITERS = re.compile(
    r"to_(csv|parquet|sql|excel|json|pickle|feather|hdf|orc|stata|xml|html|latex|markdown"
    r"|clipboard|iceberg)|write_\w+"
)
_TARGET = re.compile(r"path\w*|buf|file|excel_writer|workbook|con|connection|target|table_\w+")


class StandIns(Protocol):
    def read(self, site: Site, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """Called in place of a reader, such as `pandas.read_csv`."""

    def write(self, site: Site) -> None:
        """Called in place of a writer."""


STAND_INS: ContextVar[StandIns | None] = ContextVar("workbench_stand_ins", default=None)


def reader_name(callee: Any) -> str | None:
    """For a library's function that reads one table."""
    package, name = package_of(callee), getattr(callee, "__name__", "")
    is_reader = package in ("pandas", "polars", "pyarrow") and name.startswith("read_")
    return f"{package}.{name}" if is_reader else None


def stand_in(given: StandIns, site: Site, callee: Any) -> Callable[..., Any] | None:
    if name := reader_name(callee):
        return partial(given.read, site, name)
    if WRITERS.fullmatch(site.name) and kind_of(getattr(callee, "__self__", None)) in TABLES:
        return partial(_written, given, site, callee)
    return None


def _written(given: StandIns, site: Site, writer: Any, /, *args: Any, **kwargs: Any) -> Any:
    targets = [*args[:1], *(kwargs[name] for name in kwargs if _TARGET.fullmatch(name))]
    if site.name == "to_clipboard" or any(target is not None for target in targets):
        return given.write(site)
    return writer(*args, **kwargs)  # It returns the text.
