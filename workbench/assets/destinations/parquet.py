"""One Parquet file for each partition, with its record in the footer.

pandas and DuckDB take a folder's columns from its first file, so all files of a table keep the
same columns: a write that widens them also widens the others. A note names one file known to have
the table's columns, which spares the usual write from opening every file.
"""

import json
import os
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import chain
from typing import Any, ClassVar

import pyarrow as pa
from pydantic import Field

from workbench.assets.data.arrow import cast, filled_types, widen
from workbench.assets.data.slices import Slice
from workbench.assets.data.tables import as_frame, concatenate
from workbench.assets.destinations.folders import (
    Draft,
    FolderDestination,
    TableFolder,
    not_ours,
    safe_name,
)
from workbench.assets.destinations.formats.table_layout import (
    Stored,
    each_with_layout,
    layout_from,
    restored,
)
from workbench.assets.destinations.io_context import IOContext
from workbench.assets.destinations.staging import Part, Swap
from workbench.assets.destinations.write_record import Records, WriteRecord, require_known_version
from workbench.assets.errors import DestinationError, RepresentationError, SchemaError
from workbench.io.secrets import MASK

_FOOTER_KEY = b"workbench"
_LAYOUT_KEY = b"workbench.layout"
_FOOTER_BYTES = 2**16
_NO_COLUMNS = pa.schema({"empty": pa.null()})
_PARALLEL_READS = 16
_IDLE_ROUNDS = 10
"""How often widening may change nothing. A lost race means that another writer changed a file."""
_SMALL_BYTES = 2**18
"""Up to here, handing work from thread to thread takes longer than the work."""


class ParquetDestination(FolderDestination):
    """A folder or an fsspec URL. Reads back DataFrames.

    >>> @il.asset
    ... def orders():
    ...     return [{"id": 1}]
    >>> stored = orders(destinations=ParquetDestination(base_path="lake"))
    >>> _ = stored.materialize()
    >>> pd.read_parquet("lake/orders/data.parquet")["id"].tolist()
    [1]
    """

    takes_urls: ClassVar[bool] = True

    storage_options: dict[str, Any] = Field(
        default_factory=dict,
        repr=False,
        description="For fsspec, such as S3's `key` and `secret`. They are never shown.",
    )

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        yield from super().__repr_args__()
        if self.storage_options:
            yield "storage_options", dict.fromkeys(self.storage_options, MASK)

    @property
    def shareable(self) -> bool:  # type: ignore[override]
        return "memory://" not in self.base_path

    def _table(self, asset: Any) -> "_Table":
        return _Table(self.base_path, asset, self.storage_options)

    @contextmanager
    def _staging(self, context: IOContext, parts: list[Part]) -> Iterator[Swap]:
        table, keys = self._table(context.asset), [part.key for part in parts]
        new = _with_layouts(context, [part.slice for part in parts])
        columns = table.columns_after(keys, new)[0]
        new = [cast(rows, columns) for rows in new]
        with table.drafting(keys) as draft:
            swaps = []
            for part, rows in zip(parts, new, strict=True):
                facts = {"key": part.key, "partitioning": table.partitioning}
                footer = json.dumps(facts | part.record.to_dict())
                swaps.append(draft(table.path(part.key), _encoded(rows, footer)))

            def swap() -> None:
                with table.lock():
                    latest, noted = table.columns_after(keys, new)
                    if not (settled := noted and latest == columns):
                        for rows in new:
                            cast(rows, latest)  # Another write may have come since the staging.
                        table.remove(table.note)
                    for key, swap_file in zip(keys, swaps, strict=True):
                        swap_file()
                        table.remove(table.failure_path(key))
                    # With no lock, another writer may have widened the table meanwhile.
                    if not (settled and (table.local or table.noted_columns() == columns)):
                        table.settle(draft)

            yield swap

    def _load(self, context: IOContext, key: str | None) -> Stored | None:
        table = self._table(context.asset)
        try:
            rows = table.read(table.path(key))
        except FileNotFoundError:
            # A table made elsewhere names its files as it likes.
            others = table.footers(table.files()) if key is None else {}
            if paths := [path for path, footer in others.items() if not _facts(footer)]:
                return concatenate(as_frame(table.read(path)) for path in paths), None
            return None
        facts = _facts(rows.schema)
        return None if facts and not table.holds(facts, key) else _beside_layout(rows)

    def _partition_as_read(self, context: IOContext, data: Any) -> Any:
        [rows] = _with_layouts(context, [Slice(data)])
        _encoded(rows.slice(0, 0))  # Raises for a type that Parquet lacks.
        return restored([_beside_layout(rows)])

    def _written(self, asset: Any, keys: Collection[str | None] | None) -> Records:
        table = self._table(asset)
        paths = set(table.files() if keys is None else map(table.path, keys))
        if keys is not None and len(paths) > 1 and not table.local:
            paths &= set(table.files())
        found = filter(None, map(_facts, table.footers(paths).values()))
        return {f["key"]: WriteRecord.from_dict(f) for f in found if table.holds(f, f["key"])}


class _Table(TableFolder):
    def __init__(self, base_path: str, asset: Any, options: dict[str, Any]) -> None:
        super().__init__(base_path, asset, options)
        self.note = f"{self.notes}/columns"
        config = asset.partitioning
        self.column = config and config.column
        timed = hasattr(config, "granularity")
        self.partitioning = (
            config and f"{config.column} {config.describe() if timed else 'by list'}"
        )

    def path(self, key: str | None) -> str:
        return f"{self.folder}/{'data' if key is None else safe_name(key)}.parquet"

    def files(self) -> list[str]:
        return [path for path in self.listing(self.folder) if path.endswith(".parquet")]

    def holds(self, facts: dict[str, Any], key: str | None) -> bool:
        return bool(facts["key"] == key and facts["partitioning"] == self.partitioning)

    def read(self, path: str) -> pa.Table:
        import pyarrow.parquet as pq

        # One request, so that a swap cannot come between the footer and the rows.
        content = self.content_of(path)
        file = pq.ParquetFile(pa.BufferReader(content), pre_buffer=False)
        return file.read(use_threads=len(content) > _SMALL_BYTES)

    def footer(self, path: str) -> pa.Schema | None:
        try:
            tail = self._tail(path)
            if (length := int.from_bytes(tail[-8:-4], "little") + 8) <= len(tail) or not tail:
                return _remembered_schema(tail[-length:])
            return _schema_in(path if self.local else pa.BufferReader(self.content_of(path)))
        except FileNotFoundError:
            return None

    def _tail(self, path: str) -> bytes:
        if self.local:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                file.seek(max(file.seek(0, os.SEEK_END) - _FOOTER_BYTES, 0))
                return file.read()
        # adlfs passes a negative start on to Azure as it is.
        start = -_FOOTER_BYTES if self.on_s3 else max(self.fs.size(path) - _FOOTER_BYTES, 0)
        return bytes(self.fs.cat_file(path, start=start))

    def footers(self, paths: Iterable[str]) -> dict[str, pa.Schema]:
        paths = sorted(paths)
        if self.local or len(paths) < 2:
            found = list(map(self.footer, paths))
        else:
            with ThreadPoolExecutor(_PARALLEL_READS) as pool:
                found = list(pool.map(self.footer, paths))
        return {p: footer for p, footer in zip(paths, found, strict=True) if footer is not None}

    def noted_columns(self) -> pa.Schema | None:
        with suppress(FileNotFoundError):
            footer = self.footer(f"{self.folder}/{self.content_of(self.note).decode()}")
            facts = footer is not None and _facts(footer)
            return footer if facts and self.holds(facts, facts["key"]) else None
        return None

    def columns_after(self, keys: list[str | None], new: list[pa.Table]) -> tuple[pa.Schema, bool]:
        """The table's columns after this write, and whether its files already have them."""
        replaced = self.footers(map(self.path, keys))
        for key in keys:
            footer = replaced.get(self.path(key))
            if footer is not None and _facts(footer).get("key", ...) != key:
                raise not_ours(self.path(key))
        noted = self.noted_columns() if self.column else None
        if noted is not None and all(rows.schema == noted for rows in new):
            return noted, True
        incoming = self._united({}, new)
        if noted is not None and noted != incoming and _facts(noted)["key"] in keys:
            noted = None
        if noted is not None:
            typed = {field.name for field in noted if field.type != pa.null()}
            with suppress(SchemaError):  # The files in its way may be the ones replaced.
                if _widest([noted, *(filled_types(rows, typed) for rows in new)]) == noted:
                    return noted, True
        kept = self._own(path for path in self.files() if path not in replaced)
        columns = self._united(kept, new)
        for path, footer in kept.items():
            if any(
                field.type not in (pa.null(), columns.field(field.name).type) for field in footer
            ):
                cast(self.read(path), columns)  # Raises before the swap if a value would change.
        if not len(columns):
            # DuckDB cannot open a file without columns.
            columns = _widest([*replaced.values()])
        if not len(columns):
            columns = pa.schema({self.column: pa.null()}) if self.column else _NO_COLUMNS
        return columns, False

    def _united(self, files: dict[str, pa.Schema], new: list[pa.Table]) -> pa.Schema:
        try:
            return _widest([*files.values(), *(rows.schema for rows in new)])
        except SchemaError:
            return _widest([filled_types(rows) for rows in chain(map(self.read, files), new)])

    def _own(self, paths: Iterable[str]) -> dict[str, pa.Schema]:
        own = {path: footer for path, footer in self.footers(paths).items() if _facts(footer)}
        for facts in map(_facts, own.values()):
            if not self.holds(facts, facts["key"]):
                raise DestinationError(
                    f"{self.folder} holds data under another partitioning "
                    f"({facts['partitioning'] or 'none'}), and readers would get both. Delete the "
                    "folder, or give the asset another key or dataset."
                )
        return own

    def settle(self, draft: Draft) -> None:
        """Give every file the same columns. Their values and records stay as they are."""
        before, idle = None, 0
        while self.column:
            own = self._own(self.files())
            columns = self._united(own, [])
            narrow = {path: footer for path, footer in own.items() if footer != columns}
            if not narrow:
                draft(self.note, next(iter(own)).rpartition("/")[2].encode())()
            if not narrow or not (self.local or self.on_s3):
                return
            before, idle = own, idle + 1 if own == before else 0
            if idle == _IDLE_ROUNDS:
                raise DestinationError(
                    f"The rows were written, but {next(iter(narrow))} cannot be given the table's "
                    "new columns: the store keeps refusing a conditional write (If-Match). Write "
                    "every partition in one window, which needs none."
                )
            for path, footer in narrow.items():
                self._widen_file(path, footer, columns, draft)

    def _widen_file(self, path: str, footer: pa.Schema, columns: pa.Schema, draft: Draft) -> None:
        etag = "" if self.local else self.fs.info(path)["ETag"]
        rows = self.read(path)
        if rows.schema != footer:
            return  # Another writer has changed it, and `columns` may undo what that one did.
        content = _encoded(cast(rows, widen(columns, filled_types(rows))))
        if self.local:
            draft(path, content)()
        else:
            self.put_unless_changed(path, content, etag)


def _schema_in(file: Any) -> pa.Schema:
    import pyarrow.parquet as pq

    try:
        return pq.ParquetFile(file).schema_arrow
    except pa.ArrowInvalid:
        return pa.schema([])


@lru_cache(32)
def _remembered_schema(footer: bytes) -> pa.Schema:
    """Each write of a table looks twice at the same file's footer."""
    return _schema_in(pa.BufferReader(footer))


def _with_layouts(context: IOContext, slices: list[Slice]) -> list[pa.Table]:
    return [
        rows.replace_schema_metadata(
            {**(rows.schema.metadata or {}), _LAYOUT_KEY: json.dumps(layout)}
        )
        for rows, layout in each_with_layout(slices, context.schema or context.asset.schema)
    ]


def _beside_layout(rows: pa.Table) -> Stored:
    text = (rows.schema.metadata or {}).get(_LAYOUT_KEY)
    if rows.schema == _NO_COLUMNS and not len(rows):
        rows = pa.table({})
    return (rows, layout_from(text)) if text else (as_frame(rows), None)


def _widest(schemas: list[pa.Schema]) -> pa.Schema:
    # Starting from the one with most columns keeps their order when a partition is empty.
    ordered = sorted(schemas, key=len, reverse=True)
    columns = pa.schema([])
    for schema in ordered:
        columns = columns if columns == schema else widen(columns, schema)
    return columns


def _facts(footer: pa.Schema) -> dict[str, Any]:
    """Empty for a file that we did not write."""
    facts = json.loads((footer.metadata or {}).get(_FOOTER_KEY, "{}"))
    if facts:
        require_known_version(facts)
    return facts


def _encoded(rows: pa.Table, footer: str | None = None) -> bytes:
    import pyarrow.parquet as pq

    if footer:
        rows = rows.replace_schema_metadata({**(rows.schema.metadata or {}), _FOOTER_KEY: footer})
    sink = pa.BufferOutputStream()
    try:
        pq.write_table(rows, sink)
    except pa.ArrowException as error:
        raise RepresentationError(
            f"Parquet cannot hold this table: {error}. Convert the column of that type, or use a "
            "FileDestination."
        ) from None
    return sink.getvalue().to_pybytes()
