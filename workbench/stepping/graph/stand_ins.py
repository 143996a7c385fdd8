"""Keeping the readers and writers in recorded code from running, as a fixture's replay must."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial, wraps
from io import BytesIO, StringIO
from typing import Any, Protocol

import pandas as pd

from workbench.engine.params.code.usercode import is_user_file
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
    classes = [*pd.DataFrame.__mro__, pd.Series]
    classes += [polars.DataFrame] if (polars := sys.modules.get("polars")) else []
    with ExitStack() as undo:
        undo.callback(STAND_INS.reset, STAND_INS.set(given))
        for cls in classes:
            for name in list(filter(WRITERS.fullmatch, vars(cls))):
                undo.callback(setattr, cls, name, writer := vars(cls)[name])
                setattr(cls, name, _stoppable(name, writer))
        yield


def _stoppable(name: str, writer: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(writer)
    def write(table: Any, /, *args: Any, **kwargs: Any) -> Any:
        is_replayed = STAND_INS.get() is not None and is_user_file(
            sys._getframe(1).f_code.co_filename
        )
        if is_replayed and _has_target(name, args, kwargs):
            return None
        return writer(table, *args, **kwargs)

    return write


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
