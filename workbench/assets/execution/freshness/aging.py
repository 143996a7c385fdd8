"""Whether rows that a partition was made from have left the files that its function reads."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from workbench.assets.data import as_frame, row_count
from workbench.assets.partitions import TimePartition
from workbench.engine.tables.column_errors import list_names
from workbench.io.streams import unpacked

_LARGEST_DATED = 2**27
_DATE = r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})"
_ROW_END = re.compile(r"[\n}]")
"""A JSON array may have all its objects on one line."""


class DatedRows(NamedTuple):
    """A file's rows, by the first date that each states."""

    own: int = 0
    """How many lie on a partition's days."""
    digest: int = 0
    """Of those."""
    earlier: int = 0


def dated_rows(path: str, stamp: tuple[int, int], partition: object) -> DatedRows:
    if not isinstance(partition, TimePartition) or stamp[0] > _LARGEST_DATED:
        return DatedRows()
    days = _days(Path(path).resolve(), stamp)
    start, end = map(pd.Timestamp, partition.bounds)
    first, last = days.index.searchsorted([start.floor("D"), end])
    rows, digests = days["size"].to_numpy(), days["sum"].to_numpy()
    return DatedRows(
        *map(int, (rows[first:last].sum(), digests[first:last].sum(), rows[:first].sum()))
    )


def lost_rows(before: Mapping[str, Any], now: Mapping[str, Any], *, all_else_same: bool) -> bool:
    """`before` and `now` hold each file's `rows`. Ask only if the result is not what is stored."""
    was, left = _total(before.values()), _total(now.values())
    # With its own days as they were, a result that differs must have read the earlier ones.
    reads_earlier = all_else_same and was.digest == left.digest
    return left.own < was.own or (reads_earlier and left.earlier < was.earlier)


def emptied(stored: Any, new: Any) -> str | None:
    """What became of a partition, if it looks as it would once rows without dates had gone."""
    if 2 * row_count(new) < row_count(stored):
        return "under half of its rows"
    before, after = _filled(stored), _filled(new)
    blank = [name for name, is_filled in after.items() if before.get(name) and not is_filled]
    return f"only nulls or zeros in {list_names(blank)}" if blank else None


def _filled(data: Any) -> dict[str, bool]:
    frame = as_frame(data)
    is_number = pd.api.types.is_any_real_numeric_dtype
    return {
        str(name): bool(cells.any() if is_number(cells) else cells.count())
        for name, cells in (() if frame is None else frame.items())
    }


def _total(files: Iterable[Mapping[str, Any]]) -> DatedRows:
    return DatedRows(
        *map(sum, zip(*(file.get("rows", DatedRows()) for file in files), strict=True))
    )


@lru_cache(256)
def _days(path: Path, _stamp: tuple[int, int]) -> pd.DataFrame:
    """The number of rows on each day, and the sum of their hashes."""
    rows = pd.Series(dtype="str")
    with suppress(OSError, ValueError):
        if path.suffix in (".parquet", ".pq"):
            text = pd.read_parquet(path).to_csv(header=False)
        else:
            text = b"".join(unpacked(iter([path.read_bytes()]))).decode("latin-1")
        rows = pd.Series(_ROW_END.split(text), dtype="str")
    codes, spelt = rows.str.extract(_DATE, expand=False).factorize()
    hashes = pd.util.hash_pandas_object(rows[codes >= 0], index=False) // 2**40
    return hashes.groupby(_dates(spelt).take(codes[codes >= 0])).agg(["size", "sum"])


def _dates(spelt: pd.Index) -> pd.DatetimeIndex:
    """Day or month first: whichever reads more of them, or else makes them lie closer together."""
    plain = spelt.str.replace(r"[/.]", "-", regex=True)
    orders = ("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y")
    readings = [pd.to_datetime(plain, format=order, errors="coerce") for order in orders]
    return min(readings, key=lambda days: (days.isna().sum(), days.max() - days.min()))
