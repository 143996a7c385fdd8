"""Whatever a trace holds, on top of the codec: its records' parts, any cell, and no secret."""

import json
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.engine.codec.decoding import Decoder
from workbench.engine.codec.encoding import Encoder
from workbench.engine.codec.parts import Parts
from workbench.engine.codec.scalars import UnstorableError, write_zone
from workbench.engine.context import Provenance
from workbench.engine.links import Link, Rows, Sentence
from workbench.engine.outcomes.events import Event
from workbench.engine.outcomes.failure import FailedLine, Failure
from workbench.engine.outcomes.findings import Finding
from workbench.engine.outcomes.row_errors import FieldProblem, RowError
from workbench.engine.outcomes.tallies import Rate, Tally
from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.params.secrecy import Place, concealed
from workbench.engine.plan.captions import Argument, Capability, Caption, Code, KnownTimes, Overview
from workbench.engine.tables.cells import address
from workbench.io.observers import RequestRecord
from workbench.io.secrets import holds_secret, mask

_LONGEST_TEXT = 10_000


@dataclass(frozen=True, repr=False)
class SavedText:
    """Stands in a loaded trace for an object that was not plain data."""

    type: str
    text: str

    def __repr__(self) -> str:
        return f"{self.text} ({self.type}, saved as text)"


_CLASSES: dict[str, Any] = {
    cls.__name__: cls
    for cls in (
        *(Argument, Caption, Code, Overview, Event, Failure, Finding, ValidationResult, SavedText),
        *(Link, Rows, Sentence, Provenance, RequestRecord, RowError, FieldProblem, Rate, Tally),
        KnownTimes,
    )
}
"""The only classes that loading makes. Each is stored field by field."""


class TraceEncoder(Encoder):
    """It refuses nothing. `losses` counts what will not come back as it is."""

    def __init__(self, arrays: Parts) -> None:
        super().__init__(arrays=arrays)
        self.losses = 0
        self._in_record = False
        self._open: set[int] = set()
        self._known: dict[Any, tuple[weakref.ref[Any], Any, int]] = {}
        self._masked = cache(mask)

    def record(self, value: Any) -> Any:
        """For what describes data. Its texts also lose the secrets that their form gives away."""
        with self._within(record=True):
            return self.cell(value)

    def cell(self, value: Any) -> Any:
        cls = type(value)
        if cls is str:
            return self._public(value)
        if cls is np.str_ and holds_secret(value):
            return self._public(str(value))
        if cls is bytes and not self._admits(value):
            value = self._public(value.decode(errors="replace")).encode()
        try:
            return super().cell(value)
        except UnstorableError:
            self.losses += 1
        if getattr(value, "tzinfo", None) is not None and hasattr(value, "astimezone"):
            return super().cell(value.astimezone(_named_zone(value.tzinfo)))
        return {"SavedText": {"type": cls.__name__, "text": _text_of(value)}}

    def _public(self, text: str) -> str:
        public = self._masked(text) if self._in_record or holds_secret(text) else text
        self.losses += public != text
        return public

    def _admits(self, content: bytes) -> bool:
        return not holds_secret(content.decode(errors="ignore"))

    @contextmanager
    def _within(self, *, record: bool) -> Iterator[None]:
        before, self._in_record = self._in_record, record
        try:
            yield
        finally:
            self._in_record = before

    def _compound(self, value: Any) -> Any:
        if id(value) in self._open:
            raise UnstorableError("a value that holds itself")
        self._open.add(id(value))
        try:
            return self._of_trace(value) or super()._compound(self._simpler(value))
        finally:
            self._open.remove(id(value))

    def _of_trace(self, value: Any) -> dict[str, Any] | None:
        cls = ValidationResult if isinstance(value, ValidationResult) else type(value)
        if _CLASSES.get(cls.__name__) is cls:
            held = ((each, getattr(value, each.name, each.default)) for each in fields(cls))
            with self._within(record=True):
                return {cls.__name__: {f.name: self.cell(v) for f, v in held if v is not f.default}}
        if cls is FailedLine:
            return {"FailedLine": self._each(value)}
        if cls is Capability:
            return {"Capability": value.value}
        if cls is range:
            return {"range": [value.start, value.stop, value.step]}
        if isinstance(value, pd.api.extensions.ExtensionArray):
            return {"array": self._array(pd.Series(value, dtype=value.dtype, copy=False))}
        if cls is np.ndarray and value.ndim == 1 and self._in_record:
            if value.dtype.kind in "biu":
                return {"numbers": self._once(value, lambda: self._numbers(value))}
            dtype = value.dtype if value.dtype.kind in "fmM" else object
            return {"ndarray": self._array(pd.Series(value, dtype=dtype, copy=False))}
        return None

    def _simpler(self, value: Any) -> Any:
        """A subclass's data as that of its base."""
        if type(value) is np.ndarray and value.dtype.kind in "SU":
            is_public = self._admits(repr(value.tolist()).encode())
            return value if is_public else value.astype(object)
        for base, make in _BASES:
            if isinstance(value, base) and type(value).__module__ not in ("builtins", "pandas"):
                self.losses += 1
                return make(value)
        return value

    def _table(self, table: pa.Table) -> list[Any]:
        self._require_public(table)
        return super()._table(table)

    def _arrow(self, table: pa.Table) -> list[Any]:
        self._require_public(table)
        return super()._arrow(table)

    def _require_public(self, table: pa.Table) -> None:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as stream:
            stream.write_table(table)
        if not self._admits(sink.getvalue().to_pybytes()):
            raise UnstorableError("a secret")

    def _frame(self, frame: pd.DataFrame) -> dict[str, Any]:
        self.losses += type(frame) is not pd.DataFrame
        with self._within(record=False):
            return super()._frame(frame)

    def _index(self, index: pd.Index, *, inline: bool = False) -> list[Any]:
        with self._within(record=False):
            stored = super()._index(index, inline=inline)
            return [*stored[:2], self._each(stored[2])] if stored[0] == "text" else stored

    def _array(self, holder: pd.Series | pd.Index) -> Any:
        values = holder.array
        memory = getattr(values, "_ndarray", getattr(values, "_pa_array", None))
        with self._within(record=False):
            if memory is None or isinstance(holder.dtype, pd.CategoricalDtype):
                return self._any_array(holder)
            return self._once(memory, lambda: self._any_array(holder), repr(holder.dtype))

    def _any_array(self, holder: pd.Series | pd.Index) -> list[Any]:
        dtype = holder.dtype
        try:
            return super()._array(holder)
        except UnstorableError:
            self.losses += 1
        if isinstance(dtype, pd.SparseDtype):
            dense = pd.Series(holder.array.to_dense(), dtype=dtype.subtype)
            return ["sparse", self.cell(dtype.fill_value), self._array(dense)]
        if isinstance(dtype, pd.DatetimeTZDtype):
            return super()._array(pd.Series(holder.array.tz_convert(_named_zone(dtype.tz))))
        return ["cells", "object", self._cells(holder.astype(object))]

    def _once(self, memory: Any, encode: Callable[[], Any], dtype: str = "") -> Any:
        """A column that steps share is not even read a second time."""
        owner = memory
        key: Any = id(memory), dtype
        if isinstance(memory, np.ndarray):
            while isinstance(owner.base, np.ndarray):
                owner = owner.base
            key = address(memory), dtype
        if key in self._known and self._known[key][0]() is owner:
            self.losses += self._known[key][2]
        else:
            before, stored = self.losses, encode()
            self._known[key] = weakref.ref(owner), stored, self.losses - before
        return self._known[key][1]


_BASES: list[tuple[Any, Callable[[Any], Any]]] = [
    (pd.DataFrame, pd.DataFrame),
    (pd.Series, pd.Series),
    (Mapping, dict),
    (list, list),
    (tuple, tuple),
]


def _text_of(value: Any) -> str:
    try:
        return mask(str(concealed(value, Place())))[:_LONGEST_TEXT]
    except Exception:  # Its class is the user's.
        return "…"


def _named_zone(zone: Any) -> Any:
    """For a zone of pytz or dateutil: the same by its name, or else UTC."""
    name = getattr(zone, "zone", None) or str(getattr(zone, "_filename", ""))
    try:
        named = ZoneInfo(name.rpartition("zoneinfo/")[2])
        write_zone(named)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo("UTC")
    return named


class TraceDecoder(Decoder):
    """Frames that were saved with a shared column share it again."""

    def __init__(self, arrays: Parts) -> None:
        super().__init__(arrays)
        self._shared: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()

    def _compound(self, tag: str, content: Any) -> Any:
        if cls := _CLASSES.get(tag):
            given = {name: self.cell(held) for name, held in content.items()}
            later = {
                f.name: given.pop(f.name) for f in fields(cls) if not f.init and f.name in given
            }
            made = cls(**given)
            vars(made).update(later)
            return made
        match tag:
            case "FailedLine":
                return FailedLine(*self.cell(content))
            case "Capability":
                return Capability(content)
            case "range":
                return range(*content)
            case "numbers":
                return self._once(content, self._numbers)
            case "array":
                return self._array(content).array
            case "ndarray":
                return self._array(content).to_numpy()
        return super()._compound(tag, content)

    def _frame(self, stored: Mapping[str, Any]) -> pd.DataFrame:
        # pandas copies before a write only where it has seen two frames made of one Series.
        columns = list(map(self._array, stored["columns"]))
        frame = super()._frame(stored)
        weakref.finalize(frame, columns.clear).atexit = False
        return frame

    def labels(self, stored: Mapping[str, Any]) -> pd.Index:
        """A frame's column names, without its cells."""
        return self._index(stored["labels"])

    def _index(self, stored: Any) -> pd.Index:
        if stored[0] == "levels":
            levels = list(map(self._index, stored[2]))
            if not all(level.is_unique for level in levels):  # Masking has made two alike.
                pairs = zip(levels, map(self._array, stored[3]), strict=True)
                arrays = [_recoded(level, codes.to_numpy()) for level, codes in pairs]
                codes, levels = [a.codes for a in arrays], [a.categories for a in arrays]
                return pd.MultiIndex(levels, codes, names=self.cell(stored[1]))
        return super()._index(stored)

    def _array(self, stored: Any) -> pd.Series:
        return self._once(stored, super()._array)

    def _values(self, stored: Any) -> Any:
        match stored:
            case ["sparse", fill, dense]:
                return pd.arrays.SparseArray(self._array(dense), fill_value=self.cell(fill))
            case ["category", categories, ordered, key]:
                return _recoded(self._index(categories), self._numbers(key), ordered)
        return super()._values(stored)

    def _once(self, stored: Any, decode: Callable[[Any], Any]) -> Any:
        key = json.dumps(stored)
        if (found := self._shared.get(key)) is None:
            found = self._shared[key] = decode(stored)
        return found


def _recoded(categories: pd.Index, codes: np.ndarray, ordered: bool = False) -> pd.Categorical:
    if not categories.is_unique:
        merged, categories = categories.factorize()
        codes = np.append(merged, -1)[codes]
    return pd.Categorical.from_codes(codes, dtype=pd.CategoricalDtype(categories, ordered))
