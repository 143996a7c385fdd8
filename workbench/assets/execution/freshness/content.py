"""Whether two writes hold the same data."""

import pickle
from collections.abc import Collection, Sequence
from datetime import date
from hashlib import sha256
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.assets.data.slices import Slice, shared_frame
from workbench.assets.data.tables import (
    array_of,
    arrays,
    as_frame,
    as_rows,
    dtype_name,
    is_numbered,
    is_table,
    plain,
)
from workbench.engine.params.keys import value_key


def content_digest(data: Any, volatile: Collection[str] = ()) -> str | None:
    """`None` if it cannot be known. The `volatile` columns differ on every fetch."""
    if not is_table(data):
        # A pickle names an object's class, where a key has its code.
        return _pickled((data, value_key(data, secrets=False).digest))
    if isinstance(data, list):
        return _pickled(data)
    table = plain(data)
    frame: Any = as_frame(table)
    types = isinstance(table, pa.Table) and str(table.schema.types)
    return _digest(len(frame), _columns(frame, volatile), slice(None), types)


def content_digests(slices: Sequence[Slice], volatile: Collection[str] = ()) -> list[str | None]:
    """What `content_digest` gives for each."""
    frame = shared_frame(slices)
    # Of other whole numbers, some partition's index may be a bare count of its rows.
    if frame is None or (frame.index.dtype.kind == "i" and not is_numbered(frame)):
        return [content_digest(each.data, volatile) for each in slices]
    columns = _columns(frame, volatile)
    return [_digest(each.rows, columns, each.at) for each in slices]


def _columns(frame: pd.DataFrame, volatile: Collection[str]) -> list[tuple[Any, str, Any]]:
    index = frame.index
    levels = [] if is_numbered(frame) else map(index.get_level_values, range(index.nlevels))
    named = [(level.name, array_of(level)) for level in levels]
    named += [(name, cells) for name, cells in arrays(frame) if name not in volatile]
    return [(name, dtype_name(cells.dtype), cells) for name, cells in named]


def _digest(rows: int, columns: list[Any], at: Any, types: Any = False) -> str | None:
    parts = [(name, dtype, _cells(cells[at])) for name, dtype, cells in columns]
    return _pickled((rows, parts, types))


def _cells(cells: Any) -> Any:
    dtype = cells.dtype
    if isinstance(dtype, pd.StringDtype) and dtype.storage == "pyarrow":
        return _texts(cells.__arrow_array__().combine_chunks())
    if dtype.kind not in "biufmM":
        values = cells.tolist()
        # A date is slow to pickle.
        return tuple(map(date.toordinal, values)) if set(map(type, values)) == {date} else values
    if isinstance(dtype, np.dtype):
        numbers = cells
    elif isinstance(dtype, pd.DatetimeTZDtype):
        numbers = cells.asi8
    elif isinstance(dtype, pd.ArrowDtype) and dtype.kind in "mM":
        numbers = cells.__arrow_array__().combine_chunks().to_numpy(zero_copy_only=False)
    else:
        numbers = pd.util.hash_array(cells)
    return sha256(np.ascontiguousarray(numbers).view("u1").data).digest()


def _texts(texts: pa.LargeStringArray) -> list[bytes]:
    """The nulls, the lengths and the letters, wherever in Arrow's buffers they lie."""
    nulls = np.packbits(texts.is_null().to_numpy(zero_copy_only=False))
    texts = texts.drop_null() if texts.null_count else texts
    if not len(texts):
        return [nulls.tobytes()]
    _, offsets, letters = texts.buffers()
    ends = np.frombuffer(offsets, np.int64)[texts.offset :][: len(texts) + 1]
    lengths = np.diff(ends).astype(np.uint32)
    parts = nulls.data, lengths.data, memoryview(letters or b"")[ends[0] : ends[-1]]
    return [sha256(part).digest() for part in parts]


def _pickled(value: Any) -> str | None:
    digest = sha256()
    pickler = pickle.Pickler(SimpleNamespace(write=digest.update), protocol=4)
    pickler.fast = True  # Without its memo, equal values give equal bytes.
    try:
        pickler.dump(value)
    except Exception:  # It holds itself, a lock, or whatever else its class will not pickle.
        return None
    return digest.hexdigest()[:32]


def same_values(stored: Any, new: Any, volatile: Collection[str] = ()) -> bool:
    """Compares past what a destination changes, such as the kind of table or a time's zone."""
    if not (is_table(stored) and is_table(new)):
        digest = content_digest(stored)
        return digest is not None and digest == content_digest(new)
    old_rows, new_rows = as_rows(stored), as_rows(new)
    try:
        return len(old_rows) == len(new_rows) and all(
            _filled(old, volatile) == _filled(row, volatile)
            for old, row in zip(old_rows, new_rows, strict=True)
        )
    except (TypeError, ValueError):  # Cells such as arrays have no plain equality.
        return False


def _filled(cell: Any, volatile: Collection[str] = ()) -> Any:
    """A table gives back an absent key as a null, and a UUID or a path as text."""
    if isinstance(cell, dict):
        named = ((name, _filled(value)) for name, value in cell.items() if name not in volatile)
        return {name: value for name, value in named if value is not None} or None
    if isinstance(cell, list | tuple):
        return [_filled(value) for value in cell]
    if isinstance(cell, UUID | PurePath):
        return str(cell)
    return None if pd.isna(cell) is True else cell
