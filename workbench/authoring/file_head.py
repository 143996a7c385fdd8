"""A file's first lines, by which a person can answer a reader's question."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from workbench.io.files.file_list import is_workbook
from workbench.io.secrets import mask
from workbench.io.streams import unpacked
from workbench.io.text import TableError

Line = tuple[int | None, str]
"""Its number, which the name of a file or a sheet lacks, and its text."""

_LINES, _WIDTH, _BYTES = 30, 300, 1 << 16
_SHEETS, _ROWS_OF_EACH = 5, 3
_LARGEST_WORKBOOK = 20 << 20
"""A sheet is read whole, even for its first rows."""
_NO_SUCH_SHEET = 1 << 20


def first_lines(file: Path, encoding: str | None, sheet: str | int | None) -> list[Line]:
    """None of a file that is neither text nor a workbook."""
    with suppress(OSError, ValueError):
        lines = _of_workbook(file, sheet) if is_workbook(file) else _of_text(file, encoding)
        return [(number, mask(text)[:_WIDTH]) for number, text in lines]
    return []


def sheet_names(file: Path) -> list[str]:
    from workbench.io.workbook import read_workbook

    try:
        if is_workbook(file) and file.stat().st_size <= _LARGEST_WORKBOOK:
            read_workbook(file.read_bytes(), _NO_SUCH_SHEET, "sheet", bool)
    except TableError as error:  # It offers those that there are.
        return [str(choice.options["sheet"]) for choice in error.choices]
    except OSError:
        pass
    return []


def _of_text(file: Path, encoding: str | None) -> Iterator[Line]:
    with file.open("rb") as stream:
        head = next(unpacked(iter(partial(stream.read, _BYTES), b"")), b"")[:_BYTES]
    text = head.decode(encoding or "utf-8", "replace").replace("\0", "").lstrip("\ufeff")
    # As the readers count lines, which is not at every break that Unicode knows.
    yield None, file.name
    yield from enumerate(map(bytes.decode, text.encode().splitlines()[:_LINES]), 1)


def _of_workbook(file: Path, chosen: str | int | None) -> Iterator[Line]:
    from workbench.io.workbook import read_workbook

    names = sheet_names(file)
    is_chosen = chosen in names or (isinstance(chosen, int) and chosen < len(names))
    shown = [chosen] if is_chosen else names[:_SHEETS]
    for wanted in shown:
        name, sheet = read_workbook(file.read_bytes(), wanted, "sheet", bool)
        yield None, f"Sheet {name}"
        rows = sheet.cells.slice(0, _ROWS_OF_EACH if shown[1:] else _LINES).to_pylist()
        for number, row in zip(sheet.lines[: len(rows)].tolist(), rows, strict=True):
            yield number, " | ".join(cell or "" for cell in row.values())
