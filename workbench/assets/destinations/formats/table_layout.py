"""What a stored table's format has no place for: dtypes, zones, the index and column labels.

A layout is JSON, stored with each partition, so that a reader gets the table that was written.
The rows stay plain columns, which other tools read without it.
"""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel

from workbench.assets.data.arrow import UNFIT, as_arrow, span_texts, zone_name, zone_of
from workbench.assets.data.slices import Slice, shared_frame
from workbench.assets.data.tables import (
    arrays,
    as_frame,
    column_cells,
    column_names,
    concatenate,
    dtype_name,
    flat,
    index_columns,
    is_numbered,
    labels_of,
    plain,
)
from workbench.assets.destinations.formats.typed_text import tagged, untagged
from workbench.assets.errors import DestinationError, RepresentationError
from workbench.engine.tables.adapter import arrow_series, frame_of

Layout = dict[str, Any]
Stored = tuple[Any, Layout | None]
"""A partition's stored rows with their layout or, if there is none, what a reader gets."""

VERSION = 1
MAX_PACKED_BYTES = 2**24
"""A layout lies in a Parquet footer, which Arrow reads only up to 100 MB."""
_OF_EACH_ROW = ("row_labels", "zones")


def arrow_with_layout(data: Any, schema: type[BaseModel] | None) -> tuple[pa.Table, Layout]:
    table = plain(data)
    # Arrow's own types do not say everything of these, and a frame's layout does.
    if isinstance(table, pa.Table) and (
        table.schema.pandas_metadata or any(map(pa.types.is_dictionary, table.schema.types))
    ):
        table = frame_of(table)
    rows = as_arrow(table, schema)
    return rows, layout_of(table, rows.schema)


def each_with_layout(
    slices: list[Slice], schema: type[BaseModel] | None
) -> list[tuple[pa.Table, Layout]]:
    """For the partitions of one table. Where none can have a layout of its own, all share one."""
    whole = shared_frame(slices)
    if (
        whole is None
        or not is_numbered(whole)
        or not all(_has_one_type(c) for _, c in arrays(whole))
    ):
        return [arrow_with_layout(each.data, schema) for each in slices]
    rows, layout = arrow_with_layout(whole, schema)
    return [
        (rows[at] if isinstance(at := each.at, slice) else rows.take(at), layout)
        if each.rows
        else arrow_with_layout(each.data, schema)
        for each in slices
    ]


def _has_one_type(column: Any) -> bool:
    """Whether any of its cells would be stored as all are."""
    if column.dtype == "object":
        return set(map(type, column)) in ({date}, {str})
    return not isinstance(column.dtype, pd.CategoricalDtype)


def layout_of(table: Any, written: pa.Schema | None = None) -> Layout:
    """`table` is plain, and `written` its Arrow types if it is stored under such."""
    layout: Layout = {"version": VERSION}
    if written is not None:
        layout["arrow"] = _schema_text(written)
    if isinstance(table, pa.Table):
        return layout
    if isinstance(table, list):
        loose = {name: column_cells(table, name) for name in column_names(table)}
    else:
        columns = dict(arrays(flat(table)))
        notes = {name: _dtype_note(cells.dtype, name) for name, cells in columns.items()}
        loose = {name: columns[name].tolist() for name, note in notes.items() if note == "object"}
        dtypes = {str(name): note for name, note in notes.items()}
        layout |= {"dtypes": list(dtypes.items())} | _axes_note(table, list(dtypes))
    decimals = {field.name for field in written or () if pa.types.is_decimal(field.type)}
    # Whole numbers past 64 bits are stored as decimals.
    layout["whole"] = [
        str(name)
        for name, cells in loose.items()
        if str(name) in decimals and not any(isinstance(cell, Decimal) for cell in cells)
    ]
    zones = {str(name): _zones_note(cells) for name, cells in loose.items()}
    layout["zones"] = {name: note for name, note in zones.items() if note}
    return layout


def layout_from(text: str | bytes) -> Layout:
    return known(json.loads(text))


def known(layout: Layout) -> Layout:
    if layout["version"] > VERSION:
        raise DestinationError("The stored data is from a newer release. Upgrade Workbench.")
    return layout


def in_runs(stored: Iterable[Stored]) -> Iterator[tuple[list[Any], Any]]:
    """Partitions' rows, in runs that share a layout. Making a frame of each would be slow."""

    def form(partition: Stored) -> tuple[Layout | None, pa.Schema | None]:
        rows, layout = partition
        return layout, rows.schema if isinstance(rows, pa.Table) else None

    for (layout, _), alike in groupby(stored, form):
        parts = [rows for rows, _ in alike]
        if layout and not any(layout.get(part) for part in _OF_EACH_ROW):
            yield parts, layout
        else:
            yield from (([rows], layout) for rows in parts)


def restored(stored: Iterable[Stored]) -> Any:
    """The table that was written, from its partitions."""
    tables = []
    for parts, layout in in_runs(stored):
        if layout and isinstance(parts[0], pa.Table):
            tables.append(frame_from_arrow(pa.concat_tables(parts), layout))
        else:
            tables.append(_from_rows(concatenate(parts), layout) if layout else parts[0])
    return concatenate(tables)


def of_columns(layout: Layout) -> Layout:
    """The part of it that fits any rows of the table."""
    return {part: note for part, note in layout.items() if part not in _OF_EACH_ROW}


def frame_from_arrow(rows: pa.Table, layout: Layout) -> pd.DataFrame:
    """The frame that was written, with any columns that other partitions have added since."""
    written = _schema(layout["arrow"])
    left = dict(zip(rows.column_names, rows.columns, strict=True))
    # DuckDB keeps the letter case that a column first had.
    spelled = {name.lower(): name for name in left} | {name: name for name in left}
    names = [name if name in left else spelled.get(name.lower()) for name in written.names]
    if not (names and all(name in left for name in names)):
        return frame_of(rows)
    dtypes, columns = dict(layout.get("dtypes", ())), {}
    for field, name in zip(written, names, strict=True):
        column = _narrowed(left.pop(name), field.type)
        dtype = (
            dtypes.get(field.name) if column.type == field.type or not column.drop_null() else None
        )
        if field.name in layout.get("whole", ()) and column.type == field.type:
            numbers = [None if cell is None else int(cell) for cell in column.to_pylist()]
            columns[field.name] = pd.Series(numbers, dtype=object)
        elif dtype == "object" or _mixes_zones(layout, field.name):
            # pandas makes each distinct date once.
            cells = column.to_pandas() if column.type == pa.date32() else column.to_pylist()
            objects = _in_zones(cells, layout, field.name)
            columns[field.name] = pd.Series(objects, dtype=object)
        else:
            columns[field.name] = _typed(arrow_series(column), dtype)
    frame = _with_axes(columns, layout)
    # A schema gives an empty frame the columns that it lacks.
    added = {name: columns[name] for name in columns if "dtypes" in layout and name not in dtypes}
    for name, cells in (added | {n: arrow_series(column) for n, column in left.items()}).items():
        frame.insert(frame.shape[1], name, cells.set_axis(frame.index), allow_duplicates=True)
    return frame


def _from_rows(rows: list[dict[str, Any]], layout: Layout) -> Any:
    """The rows or the frame that was written."""
    for name in layout["zones"]:
        for row, cell in zip(rows, _in_zones(column_cells(rows, name), layout, name), strict=True):
            row[name] = cell
    if "dtypes" not in layout:
        return rows
    if not layout["dtypes"]:
        return as_frame(rows)
    columns = {
        name: _typed(pd.Series(column_cells(rows, name), dtype=object), dtype)
        for name, dtype in layout["dtypes"]
    }
    return _with_axes(columns, layout)


def _narrowed(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    """Under the type that it had before the table widened it, if every value is the same."""
    # A column without a type takes the table's, but not DuckDB's stand-in for none.
    if column.type != kind and (kind != pa.null() or column.type == pa.int32()):
        if column.null_count == len(column):
            return pa.chunked_array([pa.nulls(len(column), kind)])
        with suppress(*UNFIT):
            narrow = column.cast(kind)
            if narrow.cast(column.type).equals(column):
                return narrow
    return column


def _typed(column: pd.Series, note: Any) -> pd.Series:
    """Rows that someone has changed with SQL may no longer fit. They keep their values."""
    if note is None or note == dtype_name(column.dtype):
        return column
    with suppress(*UNFIT):
        dtype = _dtype(note)
        if isinstance(dtype, pd.CategoricalDtype):
            codes, filled = np.full(len(column), -1), column.notna().to_numpy()
            stored, values = dtype.categories, column[filled]
            if (texts := span_texts(stored)) and pd.api.types.is_string_dtype(values):
                stored = pd.Index(texts)
            codes[filled] = stored.get_indexer(values.astype(stored.dtype))
            typed = pd.Series(pd.Categorical.from_codes(codes, dtype=dtype))
        else:
            typed = column.astype(dtype)
        if typed.count() == column.count():
            return typed
    return column


def _dtype_note(dtype: Any, column: Any) -> Any:
    if isinstance(dtype, pd.CategoricalDtype):
        return {"categories": _labels_note(dtype.categories, column), "ordered": dtype.ordered}
    if isinstance(dtype, pd.ArrowDtype):
        return {"arrow": _schema_text(pa.schema({"": dtype.pyarrow_dtype}))}
    if isinstance(dtype, pd.DatetimeTZDtype):
        if not (zone := zone_name(dtype.tz)):
            raise RepresentationError(
                f"The zone of the column {column!r} has no name to be stored under. Convert it, "
                "as with `tz_convert('Europe/Berlin')`."
            )
        return f"datetime64[{dtype.unit}, {zone}]"
    name = dtype_name(dtype)
    return f"string[{dtype.storage}]" if name == "string" else name


def _dtype(note: Any) -> Any:
    if isinstance(note, str):
        return pd.api.types.pandas_dtype(note)
    if "arrow" in note:
        return pd.ArrowDtype(_schema(note["arrow"]).types[0])
    return pd.CategoricalDtype(_labels(note["categories"]), note["ordered"])


def _labels_note(labels: pd.Index, column: Any = None) -> list[Any]:
    levels = map(labels.get_level_values, range(labels.nlevels))
    return [
        {
            "values": [tagged(label, str(column or label)) for label in labels_of(level)],
            "dtype": _dtype_note(level.dtype, column),
            "name": tagged(level.name, str(level.name)),
        }
        for level in levels
    ]


def _labels(note: list[Any]) -> pd.Index:
    levels = [
        pd.Index(
            list(map(_label, level["values"])),
            dtype=_dtype(level["dtype"]),
            name=_label(level["name"]),
            tupleize_cols=False,
        )
        for level in note
    ]
    return _index(levels)


def _label(note: Any) -> Any:
    if isinstance(note, list):
        return tuple(map(_label, note))
    return untagged(note) if isinstance(note, dict) else note


def _index(levels: list[pd.Index]) -> pd.Index:
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)


def _axes_note(frame: pd.DataFrame, stored: list[str]) -> Layout:
    index, note = frame.index, {"columns": _labels_note(frame.columns)}
    if levels := len(index_columns(frame)):
        sources = stored[:levels]
    elif index.names != [None]:  # Each level repeats a column.
        sources = [str(name) for name in index.names]
    elif is_numbered(frame):
        return note
    else:
        labels = _packed(index.to_numpy("int64")) if len(index) else ""
        return note | {"row_labels": [labels, _dtype_note(index.dtype, "index")]}
    names = [tagged(name, str(name)) for name in index.names]
    return note | {
        "index": list(zip(sources, names, strict=True)),
        "freq": getattr(index, "freqstr", None),
    }


def _with_axes(columns: dict[str, pd.Series], layout: Layout) -> pd.DataFrame:
    if "columns" not in layout:
        return pd.DataFrame(columns, copy=False)
    labels = _labels(layout["columns"])
    # The levels of the index come first.
    own = [name for name, _ in layout["dtypes"]]
    kept = dict(enumerate(columns[name] for name in own[len(own) - len(labels) :]))
    frame = pd.DataFrame(kept, columns[own[0]].index if own else None, copy=False)
    frame.columns = labels
    if "index" in layout:
        levels = [
            pd.Index(columns[source]).rename(_label(name)) for source, name in layout["index"]
        ]
        frame.index = _index(levels)
        if layout["freq"] and isinstance(frame.index, pd.DatetimeIndex | pd.TimedeltaIndex):
            with suppress(ValueError):  # These are the rows of several partitions, with a gap.
                frame.index = type(frame.index)(frame.index, freq=layout["freq"])
    elif "row_labels" in layout:
        packed, dtype = layout["row_labels"]
        if len(numbers := _unpacked(packed)) == len(frame):
            frame.index = pd.Index(numbers).astype(_dtype(dtype))
    return frame


def _zones_note(cells: list[Any]) -> list[Any] | None:
    """The zones of a column of Python objects, and which one each cell has if they differ."""
    if not any(issubclass(kind, datetime) for kind in set(map(type, cells))):
        return None
    found = [cell.tzinfo if isinstance(cell, datetime) else None for cell in cells]
    # By identity, since dateutil's zones cannot be hashed.
    names = {key: zone_name(zone) for key, zone in {id(zone): zone for zone in found}.items()}
    zones = list(dict.fromkeys(filter(None, names.values())))
    if len(zones) < 2:
        return [zones, None] if zones else None
    numbers = {zone: number for number, zone in enumerate(zones)}
    return [zones, _packed([numbers.get(names[id(zone)] or "", -1) for zone in found])]


def _mixes_zones(layout: Layout, name: str) -> bool:
    return name in layout.get("zones", ()) and len(layout["zones"][name][0]) > 1


def _in_zones(cells: list[Any], layout: Layout, name: str) -> list[Any]:
    if name not in layout.get("zones", ()):
        return cells
    names, packed = layout["zones"][name]
    zones, numbers = list(map(zone_of, names)), _unpacked(packed) if packed else [0] * len(cells)
    if len(numbers) != len(cells):
        return cells
    return [
        cell.astimezone(zones[n]) if isinstance(cell, datetime) and cell.tzinfo and n >= 0 else cell
        for cell, n in zip(cells, numbers, strict=True)
    ]


def _packed(numbers: Sequence[int]) -> str:
    """As steps, which are small and alike in a filtered frame."""
    steps = np.diff(np.asarray(numbers, "int64"), prepend=0).astype("<i8")
    packed = zlib.compress(steps.tobytes(), 1)
    if len(packed) > MAX_PACKED_BYTES:
        raise RepresentationError(
            f"The unnamed index of these {len(numbers):,} rows is too large to store. Drop it with "
            "`reset_index(drop=True)`, or name it with `rename_axis` to store it as a column."
        )
    return b64encode(packed).decode()


def _unpacked(text: str) -> Any:
    return np.frombuffer(zlib.decompress(b64decode(text)) if text else b"", "<i8").cumsum()


def _schema_text(schema: pa.Schema) -> str:
    return b64encode(schema.remove_metadata().serialize().to_pybytes()).decode()


def _schema(text: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(b64decode(text)))
