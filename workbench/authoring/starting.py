"""From a file, a URL or a frame to a first draft."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from workbench.authoring.draft import DraftError, Start, UnopenedFileError
from workbench.authoring.resuming import SAVED_ENDINGS, reopened
from workbench.authoring.timeseries import TimeSeriesDraft
from workbench.authoring.timeseries.downloading import download
from workbench.authoring.timeseries.table_survey import TableSource, informed, look_at
from workbench.engine.wording import count
from workbench.io.files.file_list import Location, is_pattern, is_workbook, list_files, matching
from workbench.io.secrets import mask
from workbench.io.text import COMPRESSED_ENDINGS, TableError
from workbench.timeseries.pipeline import DataPipeline
from workbench.timeseries.sources.tables.csv import CsvSource, is_text_table
from workbench.timeseries.sources.tables.excel import ExcelSource
from workbench.timeseries.sources.tables.file_source import FileSource
from workbench.timeseries.sources.tables.frame import FrameSource
from workbench.timeseries.sources.tables.parquet import PARQUET_ENDINGS, ParquetSource
from workbench.timeseries.sources.tables.survey import Survey
from workbench.timeseries.sources.tables.time_columns import NoTimeAxisError

Form = Literal["timeseries", "records"]

PREVIEW_CELLS = 10_000_000
"""Every edit goes over the preview's rows again, so it starts with no more than this."""
_NARROWEST = 10
"""Steps add columns, so a narrower table is counted as this wide."""
_MOST_REPEATS = 0.2
"""With a larger share of repeated stamps, time is a field of the rows and not their axis."""


def start_from(
    location: Location | pd.DataFrame,
    form: Form | None = None,
    *,
    trust: bool = False,
    variables: Mapping[str, str] | None = None,
) -> Start:
    """Without a `form`, a table with a time axis is a time series, and anything else records."""
    if isinstance(location, pd.DataFrame):
        if form == "records":
            raise DraftError("A record pipeline reads a file or a URL. Save the frame as CSV.")
        source = FrameSource(location)
        return _start_series(source, "frame", look_at(source))
    if isinstance(location, str) and re.match(r"\s*https?://", location, re.IGNORECASE):
        url = location.strip()
        return _start_download(url) if form == "timeseries" else _start_records(url)
    if not isinstance(location, str | os.PathLike):
        return _start_files([_existing(each) for each in location], form)
    path = _existing(location)
    if path.suffix.lower() in SAVED_ENDINGS and not path.is_dir():
        draft = reopened(path.expanduser(), trust, variables or {})
        if isinstance(draft, TimeSeriesDraft):
            return Start(draft, _recent_days(), dates_guessed=True, file=path)
        return Start(draft, file=path)
    return _start_files([path], form)


def _existing(location: str | os.PathLike[str]) -> Path:
    """The file of exactly this name, or else the one meant by `~` or by a pasted, quoted path."""
    if os.path.exists(location):  # noqa: PTH110, since Path("") is the current folder
        # Sources would take a leading `~` for a home folder.
        return Path(location).absolute() if str(Path(location)).startswith("~") else Path(location)
    typed = str(location).strip().strip("\"'")
    if os.path.exists(os.path.expanduser(typed)):  # noqa: PTH110, PTH111
        return Path(typed)
    if is_pattern(pattern := Path(typed).expanduser()) and matching(pattern):
        return Path(typed)
    if not typed:
        raise DraftError("Give the path of a file, or a URL that starts with https://.")
    if "://" in typed:
        raise DraftError("Only URLs that start with http:// or https:// can be read.")
    raise DraftError(f"There is no file at {mask(typed)!r}. Paths start from {Path.cwd()}.")


def _start_download(url: str) -> Start:
    path = download(url)
    start = _start_files([path], "timeseries")
    note = f"The pipeline reads {path}, a copy in this folder, and not the URL."
    return replace(start, draft=replace(start.draft, notes=[note, *start.draft.notes]))


def _start_files(paths: list[Path], form: Form | None) -> Start:
    """Each of the `paths` is a file, a folder or a pattern."""
    is_one_file = len(paths) == 1 and paths[0].expanduser().is_file()
    source = None if form == "records" and is_one_file else _source_of(paths)
    may_be_records = is_one_file or (len(paths) == 1 and isinstance(source, FileSource))
    if form == "records" and not may_be_records:
        raise UnopenedFileError(
            "A record draft reads one file, or one folder or pattern of CSV files or workbooks."
        )
    if form == "records" or (source is None and is_one_file and form is None):
        return _start_records(str(paths[0]))
    if source is None:
        raise UnopenedFileError(
            f"{', '.join(map(str, paths)) or 'An empty list'} is not what a time series is read "
            "from: CSV files, workbooks or Parquet files. For JSON, start a record "
            "pipeline from one file."
        )
    found = look_at(source)
    if form is None and may_be_records and _is_records(source, found):
        return _start_records(str(paths[0]))
    return _start_series(source, _name_of(paths[0]), found)


def _source_of(paths: list[Path]) -> TableSource | None:
    """For the kind of table of which there are the most."""
    kinds: Counter[Any] = Counter()
    with suppress(FileNotFoundError):
        kinds = Counter(filter(None, map(_kind_of, list_files(paths, Path.is_file))))
    is_folder = len(paths) == 1 and paths[0].expanduser().is_dir()
    # The parts of a Parquet dataset need have no ending.
    kind: Any = max(kinds, key=kinds.__getitem__, default=ParquetSource if is_folder else None)
    if kind is None:
        return None
    try:
        return kind([str(path) for path in paths] if paths[1:] else str(paths[0]))
    except (OSError, ValueError) as error:
        raise UnopenedFileError(str(error)) from None


def _kind_of(file: Path) -> type | None:
    if file.suffix.lower() in PARQUET_ENDINGS:
        return ParquetSource
    return ExcelSource if is_workbook(file) else CsvSource if is_text_table(file) else None


def _name_of(path: Path) -> str:
    while is_pattern(path.expanduser()):
        path = path.parent
    unpacked = path.with_suffix("") if path.suffix.lower() in COMPRESSED_ENDINGS else path
    return unpacked.stem or unpacked.resolve().name


def _is_records(source: TableSource, found: Survey | Exception) -> bool:
    if isinstance(found, Survey):
        return found.repeats > max(1, _MOST_REPEATS * len(found.times))
    offered = found.choices if isinstance(found, TableError) else ()
    if isinstance(source, ExcelSource) and offered and offered[0].options.keys() == {"sheet"}:
        # If any sheet has times, only those that do are offered.
        return _is_records(source, look_at(replace(source, **offered[0].options)))  # type: ignore[arg-type]
    return isinstance(found, NoTimeAxisError)


def _start_series(source: TableSource, name: str, found: Survey | Exception) -> Start:
    draft = TimeSeriesDraft.of(DataPipeline([source], name=name))
    if not isinstance(found, Survey):
        note = "The source cannot read its table yet."
        draft = replace(draft, zone="to propose", notes=[note])
        return Start(draft, _recent_days(), dates_guessed=True)
    draft = informed(draft, found)
    arguments, range_notes = _days_covering(found)
    return Start(replace(draft, notes=[*draft.notes, *range_notes]), arguments)


def _days_covering(found: Survey) -> tuple[dict[str, Any], list[str]]:
    times = found.times[(found.times.year >= 1700) & (found.times.year <= 2200)].sort_values()
    notes = []
    if outside := len(found.times) - len(times):
        notes.append(f"The range leaves out {count(outside, 'row')} dated outside 1700 to 2200.")
    if times.empty:
        return _recent_days(), notes
    rows = max(1, PREVIEW_CELLS // max(found.width, _NARROWEST))
    first, start, end = times[0].date(), times[-rows:][0].date(), times[-1].date()
    if start > first:
        notes.append(f"The data begins on {first}. To keep edits quick, the preview is shorter.")
    return {"start": str(start), "end": str(end)}, notes


def _recent_days() -> dict[str, Any]:
    """A source with no rows in these offers its own range."""
    end = date.today() - timedelta(days=1)
    return {"start": str(end - timedelta(days=29)), "end": str(end)}


def _start_records(location: str) -> Start:
    from workbench.authoring.records import start_records

    return start_records(location)
