"""One answer of a source, and its form as a Parquet file."""

import json
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

import pandas as pd
import pyarrow as pa

from workbench.engine.outcomes.findings import Finding
from workbench.engine.tables.adapter import editable
from workbench.io.secrets import holds_secret
from workbench.timeseries.scope import Span
from workbench.timeseries.sources.remarks import Remark

FORMAT = 2
"""Format 1 is the same without `remarks` and `retries`."""
_FOOTER_KEY = b"workbench.cache"


@dataclass(frozen=True, eq=False)
class Piece:
    frame: pd.DataFrame
    asked: Span
    covers: Sequence[Span]
    """The stretches that it may be served for."""
    fetched_at: datetime
    origin: str
    details: Mapping[str, str] = field(default_factory=dict)
    identity: str = ""
    remarks: Sequence[Remark] = ()
    """What the source warned of during the request that this is part of."""
    retries: int = 0
    """How many times its stretch had been asked for again, because of a hole in a column."""
    opens_request: bool = True
    """False for a later chunk, which lacks the values that were running at its start."""
    settled_until: pd.Timestamp | None = None
    """What the source said of this answer. It is not stored."""
    full_columns: frozenset[Hashable] = frozenset()
    """Those that its file says have no empty cell, which spares a pass over them."""


def shows_secret(frame: pd.DataFrame) -> bool:
    texts = (column for _, column in frame.items() if column.dtype.kind == "O")
    return any(holds_secret("\n".join(map(str, part))) for part in (frame, [frame.attrs], *texts))


def encode(piece: Piece) -> bytes:
    """A `ValueError` if the rows hold a key, or would not come back exactly as they are."""
    import pyarrow.parquet as pq

    frame = piece.frame
    if shows_secret(frame):
        raise ValueError("its rows hold a key")
    remarks = _encode_remarks(piece.remarks)
    index = pd.DatetimeIndex(frame.index)
    footer = {
        "format": FORMAT,
        "identity": piece.identity,
        "opens_request": piece.opens_request,
        "spans": [[edge.isoformat() for edge in span] for span in (piece.asked, *piece.covers)],
        "fetched_at": piece.fetched_at.isoformat(),
        "origin": piece.origin,
        "details": dict(piece.details),
        "remarks": remarks,
        "retries": piece.retries,
        "unit": index.unit,
        "freq": index.freqstr,
        "objects": [position for position, kind in enumerate(frame.dtypes) if kind == "object"],
    }
    try:
        table = pa.Table.from_pandas(frame, preserve_index=True)
        metadata = table.schema.metadata | {_FOOTER_KEY: json.dumps(footer)}
        sink = pa.BufferOutputStream()
        # LZ4 is as small as the default here, and reads twice as fast.
        options = {"use_dictionary": False, "compression": "lz4"}
        pq.write_table(table.replace_schema_metadata(metadata), sink, **options)
        content: bytes = sink.getvalue().to_pybytes()
        pd.testing.assert_frame_equal(decode(content).frame, frame, check_exact=True)
    except (pa.ArrowException, AssertionError, OverflowError, TypeError, ValueError):
        raise ValueError("Parquet cannot hold its columns exactly") from None
    return content


def decode(content: bytes) -> Piece:
    import pyarrow.parquet as pq

    table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
    footer = json.loads(table.schema.metadata[_FOOTER_KEY])
    frame = editable(table.to_pandas(use_threads=False))
    for position in footer["objects"]:
        values = table.column(position).to_pylist()
        frame.isetitem(position, pd.Series(values, frame.index, dtype=object))
    index = frame.index.tz_convert("UTC").as_unit(footer["unit"])
    frame.index = pd.DatetimeIndex(index, freq=footer["freq"])
    asked, *covers = ((pd.Timestamp(start), pd.Timestamp(end)) for start, end in footer["spans"])
    fetched_at = datetime.fromisoformat(footer["fetched_at"])
    facts = {name: footer[name] for name in ("origin", "details", "identity", "opens_request")}
    remarks = list(map(_decode_remark, footer.get("remarks", ())))
    full = (name for name, cells in zip(frame, table.columns, strict=False) if not cells.null_count)
    facts |= {"retries": footer.get("retries", 0), "full_columns": frozenset(full)}
    return Piece(frame, asked, covers, fetched_at, remarks=remarks, **facts)


def _encode_remarks(remarks: Sequence[Remark]) -> list[dict[str, Any]]:
    def plain(time: Any) -> list[str | None]:
        if not isinstance(time, datetime):
            raise TypeError
        return [time.isoformat(), str(time.tzinfo) if time.tzinfo else None]

    try:
        text = json.dumps([asdict(remark) for remark in remarks], default=plain, ensure_ascii=False)
        stored: list[dict[str, Any]] = json.loads(text)
        if not holds_secret(text) and list(map(_decode_remark, stored)) == list(remarks):
            return stored
    except (LookupError, TypeError, ValueError):
        pass
    raise ValueError("one of its findings holds a key, or a label that is neither text nor a time")


def _decode_remark(stored: dict[str, Any]) -> Remark:
    def label(plain: Any) -> Any:
        if not isinstance(plain, list):
            return plain
        return pd.Timestamp(plain[0]).tz_convert(plain[1]) if plain[1] else pd.Timestamp(plain[0])

    content = stored["content"] | {
        edge: label(stored["content"][edge]) for edge in ("start", "end")
    }
    start, end = map(label, stored["request"])
    return Remark(stored["via"], Finding(**content), (start, end))
