"""A workbook's sheet as columns of strings, to which the rules for text tables apply."""

import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, time, timedelta
from io import BytesIO
from itertools import chain, islice, pairwise, product
from types import NoneType
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.io.csv.sheet import Sheet, TextColumn
from workbench.io.text import Choice, TableError, check_expansion

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

MAX_BYTES = 512 << 20
"""Unpacked. Ten years of quarter-hours in 30 columns take about 420 MiB."""
MAX_CELLS = 20_000_000
"""From a sheet's first filled cell to its last. Each takes about 100 bytes while it is read."""

_EDGE_ROWS = 32
_BLOCK_ROWS = 16_384
_DRIFT_MICROSECONDS = 100_000
"""Times are fractions of a day, and a column that was filled by adding a step drifts."""


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise TableError(
            f"the workbook is larger than the limit of {MAX_BYTES >> 20:,} MiB, unpacked. "
            "Split it, or save the sheet as CSV."
        )


def as_rows_of_a_sheet(text: str) -> str:
    """A message of the rules for text, in a spreadsheet's words."""
    return re.sub(r"\bline(s?) (?=\d)", r"row\1 ", text)


def read_workbook(
    data: bytes,
    wanted: str | int | None,
    option: str,
    has_table: Callable[[list[list[str]]], bool],
) -> tuple[str, Sheet]:
    """The name and cells of the wanted sheet, or of the only one whose first rows hold a table."""
    from python_calamine import CalamineWorkbook

    with _as_table_errors():
        if data.startswith(b"PK"):
            unpacked = sum(member.file_size for member in zipfile.ZipFile(BytesIO(data)).infolist())
            check_size(unpacked)
            check_expansion(len(data), unpacked)
        with CalamineWorkbook.from_filelike(BytesIO(data)) as book:
            found = _choose(book, wanted, option, has_table)
            return found.name, _as_sheet(found)


@contextmanager
def _as_table_errors() -> Iterator[None]:
    from python_calamine import CalamineError, PasswordError

    try:
        yield
    except PasswordError:
        raise TableError("the workbook has a password. Save a copy without one.") from None
    except BaseException as error:
        # A panic in the library's Rust code is no `Exception`, and its class cannot be imported.
        is_panic = type(error).__name__ == "PanicException"
        if not (is_panic or isinstance(error, CalamineError | zipfile.BadZipFile | OSError)):
            raise
        if "limit exceeded" in str(error):
            raise _too_many_cells() from None
        raise TableError(
            f"it cannot be read as a workbook ({error}). Download it again, or save it as .xlsx."
        ) from None


def _too_many_cells() -> TableError:
    return TableError(
        f"a sheet spans more than the limit of {MAX_CELLS:,} cells. Delete any stray cell far "
        "from the table, or save the sheet as CSV."
    )


def _choose(
    book: "CalamineWorkbook",
    wanted: str | int | None,
    option: str,
    has_table: Callable[[list[list[str]]], bool],
) -> "CalamineSheet":
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    def load(name: str) -> "CalamineSheet":
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.height * sheet.width > MAX_CELLS:
            raise _too_many_cells()
        return sheet

    def choices(names: Sequence[str]) -> list[Choice]:
        return [Choice(f"Sheet {name}", {option: name}) for name in names[:20]]

    every = book.sheet_names
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    if wanted is not None:
        alike = [
            name for name in every if name.strip().casefold() == str(wanted).strip().casefold()
        ]
        found = every[wanted : wanted + 1] or alike if isinstance(wanted, int) else alike
        if not found:
            raise TableError(f"the workbook has no sheet {wanted!r}.", choices(names))
        return load(found[0])
    if len(names) == 1:
        return load(names[0])
    filled, tables, kept = [], [], None
    for name in names:
        sheet = load(name)
        head = sheet.to_python(nrows=2 * _EDGE_ROWS, empty_as_none=True)
        filled += [name] if head else []
        if has_table([list(map(_text, row)) for row in head]):
            tables.append(name)
            kept = sheet
    if kept and len(tables) == 1:
        return kept
    if len(tables or filled) > 1:
        raise TableError(
            "the workbook has several sheets to choose from.", choices(tables or filled)
        )
    if not filled:
        raise TableError("the workbook is empty.")
    return load(filled[0])


def _as_sheet(found: "CalamineSheet") -> Sheet:
    if not found.start:
        raise TableError(f"sheet {found.name!r} is empty.")
    (top, left), height, width = found.start, found.height, found.width
    # Row by row, since keeping a list for each makes the garbage collector run again and again.
    cells = list(chain.from_iterable(islice(found.iter_rows(empty_as_none=True), top, None)))
    # Titles and totals lie at the edges. Between them a column nearly always has one type.
    inner = range(_EDGE_ROWS, height - _EDGE_ROWS, _BLOCK_ROWS)
    edges = sorted({0, *inner, max(height - _EDGE_ROWS, 0), height})
    numbers = np.empty((width, height))
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    for (start, stop), n in product(pairwise(edges), range(width)):
        texts, numbers[n, start:stop] = _texts(cells[start * width + n : stop * width : width])
        chunks[n].append(texts)
    table = pa.table({str(n): _days_or_times(column) for n, column in enumerate(chunks)})
    return Sheet(table, np.arange(height) + top + 1, np.broadcast_to(width, height), left, numbers)


def _texts(cells: list[Any]) -> tuple[pa.Array, Any]:
    """The cells as text, and as numbers where they are stored as such."""
    with suppress(pa.ArrowInvalid, pa.ArrowTypeError):
        values = pa.array(cells, pa.float64())
        floats = values.to_numpy(zero_copy_only=False)
        has_flags = ((floats == 0) | (floats == 1)).any() and bool in set(map(type, cells))
        if not (has_flags or (abs(floats) >= 1e9).any()):  # Arrow would write an exponent.
            return values.cast(pa.string()), floats
    if {datetime} <= (kinds := set(map(type, cells))) <= {datetime, date, NoneType}:
        exact = [datetime.combine(cell, time()) if type(cell) is date else cell for cell in cells]
        stamps = pa.array(exact, pa.timestamp("us"))
        micros = stamps.drop_null().cast(pa.int64()).to_numpy()
        if not (micros % 1_000_000).any() and micros.min() >= 0:
            return stamps.cast(pa.timestamp("s")).cast(pa.string()), np.nan
    texts = pa.array([_text(cell) or None for cell in cells], pa.string())
    if not kinds & {float, int}:
        return texts, np.nan
    return texts, [cell if type(cell) in (float, int) else np.nan for cell in cells]


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e20:
        return str(int(cell))
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, time):
        cell = datetime.combine(date.min, cell) - datetime.min
    elif type(cell) is date:
        cell = datetime.combine(cell, time())
    if isinstance(cell, datetime):
        since = _undrifted(cell - datetime.min)
        # A time of 24:00 is stored as day 1.
        is_day_one = cell.date() in (date(1899, 12, 31), date(1900, 1, 1)) and not since.seconds
        return "24:00:00" if is_day_one else str(datetime.min + since)
    if isinstance(cell, timedelta):
        length = _undrifted(abs(cell))
        hours = length // timedelta(hours=1)
        return f"{'-' * (cell < timedelta())}{hours:02}:{str(length).split(':', 1)[1]}"
    return "" if cell is None else str(cell)


def _undrifted(length: timedelta) -> timedelta:
    whole = timedelta(length.days, length.seconds + round(length.microseconds / 1e6))
    return whole if abs(length - whole) < timedelta(microseconds=_DRIFT_MICROSECONDS) else length


def _days_or_times(chunks: list[pa.Array]) -> TextColumn:
    """Without the time of day, where every date in the column is a midnight."""

    def has(cells: Any, pattern: str) -> bool:
        return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())

    column = pa.chunked_array(chunks, pa.string())
    midnight, later = r"^(\d{4}-\d\d-\d\d) 00:00:00$", r"^\d{4}-\d\d-\d\d [0:]*[1-9]"
    head = column.slice(0, 4 * _EDGE_ROWS)
    if has(head, midnight) and not (has(head, later) or has(column, later)):
        return pc.replace_substring_regex(column, midnight, r"\1")
    return column
