"""The temporary folder that holds a trace's tables past its memory budget."""

import tempfile
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.io.staging import staging_folder

if TYPE_CHECKING:
    from workbench.engine.codec.parts import Parts


class SpillFolder:
    """It is made on first use, for its owner's eyes only, and goes with the last of its readers."""

    def __init__(self) -> None:
        self.path: Path | None = None
        self._parts: Parts | None = None

    def store(self, table: Any) -> Callable[[], Any] | None:
        """What reads it back; `None` if it would not come back as it is, or the disk is full."""
        from workbench.engine.codec.encoding import Encoder

        try:
            if not _comes_back(table):
                return None
            parts = self._parts = self._parts or self._opened()
            try:
                described = Encoder(arrays=parts).cell(table)
            finally:
                parts.flush()
        except Exception:  # Whatever the cause, a table that stays in memory is not lost.
            return None
        return partial(self._read, described)

    def _opened(self) -> "Parts":
        from workbench.engine.codec.parts import Parts

        closing = ExitStack()
        # What a killed process has left there is cleared on the way.
        folder = closing.enter_context(staging_folder(Path(tempfile.gettempdir()), mode=0o700))
        weakref.finalize(self, closing.close)
        self.path = folder
        return Parts(
            lambda number, content: (folder / f"{number}.parquet").write_bytes(content),
            lambda number: (folder / f"{number}.parquet").read_bytes(),
        )

    def _read(self, described: Any) -> Any:
        from workbench.engine.codec.decoding import Decoder

        assert self._parts
        try:
            return Decoder(self._parts).cell(described)
        except FileNotFoundError:
            raise FileNotFoundError(
                f"This table was past the memory budget, and its file in {self.path} has been "
                "deleted. Trace the pipeline again."
            ) from None


def _comes_back(table: Any) -> bool:
    """The codec keeps every cell, but not every way of naming a zone, a frequency or a type."""
    from workbench.engine.codec.decoding import Decoder
    from workbench.engine.codec.encoding import Encoder

    encoder = Encoder()
    empty = table.iloc[:0] if isinstance(table, pd.DataFrame | pd.Series) else table.slice(0, 0)
    described = encoder.cell(empty)
    outline = _outline(empty)
    # Parquet may put an Arrow dictionary's values in another order.
    is_alike = outline == _outline(Decoder(encoder.arrays).cell(described))
    return is_alike and not any("dictionary<" in str(part) for part in outline)


def _outline(table: Any) -> list[Any]:
    if not isinstance(table, pd.DataFrame | pd.Series):
        return [table.dtype if hasattr(table, "dtype") else table.schema]
    levels = [level for axis in table.axes for level in getattr(axis, "levels", [axis])]
    dtypes = [
        *(table.dtypes if table.ndim == 2 else [table.dtype]),
        *(each.dtype for each in levels),
    ]
    zones = [repr(dtype.tz) for dtype in dtypes if isinstance(dtype, pd.DatetimeTZDtype)]
    frequencies = [getattr(level, "freq", None) for level in levels]
    return [*dtypes, *zones, *frequencies, table.flags, not table.attrs]
