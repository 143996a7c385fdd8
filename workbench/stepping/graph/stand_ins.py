"""Keeping the readers and writers in recorded code from running, as a fixture's replay must."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from io import BytesIO, StringIO
from typing import Any, Protocol

import pandas as pd

from workbench.engine.params.code.usercode import is_user_file
from workbench.io.context_variables import set_to
from workbench.io.diversion import Call, diverting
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


@contextmanager
def standing_in(given: StandIns) -> Iterator[None]:
    """Writers are also stopped where nothing is recorded, as in a long loop or a callback."""
    writers = {
        (cls, name): partial(_skipped, name)
        for cls in (*pd.DataFrame.__mro__, pd.Series, *polars_frames())
        for name in filter(WRITERS.fullmatch, vars(cls))
    }
    with set_to(STAND_INS, given), diverting(writers):
        yield


def polars_frames() -> list[type]:
    """Imported if it is installed, since the replayed code may be the first to import it."""
    try:
        import polars
    except ImportError:
        return []
    return [polars.DataFrame, polars.LazyFrame]


def _skipped(name: str, writer: Call, table: Any, /, *args: Any, **kwargs: Any) -> Any:
    # The frame between is that of the diverted method.
    if is_user_file(sys._getframe(2).f_code.co_filename) and _has_target(name, args, kwargs):
        return None
    return writer(table, *args, **kwargs)


def _has_target(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Without one, a writer gives its text back."""
    targets = [*args[:1], *(kwargs[each] for each in kwargs if _TARGET.fullmatch(each))]
    outside = (not isinstance(target, StringIO | BytesIO | None) for target in targets)
    return name == "to_clipboard" or any(outside)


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
    if _has_target(site.name, args, kwargs):
        return given.write(site)
    return writer(*args, **kwargs)
