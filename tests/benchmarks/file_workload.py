"""A generated year of quarter-hours, read from a file for each day and from a workbook."""

from pathlib import Path

import pandas as pd
from python_calamine import CalamineWorkbook

from tests.benchmarks.component_workload import END, START
from tests.benchmarks.reference import ZONE, library


def write_inputs(folder):
    """Beside `year.csv`: its first 365 days in `days/`, and `year.xlsx`, in UTC."""

    def write():
        year = pd.read_csv(Path(folder, "year.csv"), index_col="datetime")
        times = pd.to_datetime(year.index, utc=True)
        Path(folder, "days").mkdir()
        for day, rows in list(year.groupby(times.tz_convert(ZONE).date))[:365]:
            rows.to_csv(Path(folder, "days", f"{day}.csv"))
        year.set_axis(times.tz_localize(None)).to_excel(Path(folder, "year.xlsx"))

    return write


def source(kind, path):
    source = getattr(library("workbench"), kind)
    return lambda: source(path).fetch(START, END)


def pandas_loop(folder):
    def read():
        paths = sorted(Path(folder).iterdir())
        frame = pd.concat([pd.read_csv(path, index_col="datetime") for path in paths])
        return frame.set_axis(pd.to_datetime(frame.index, utc=True, format="ISO8601"))

    return read


def bare_workbook(path):
    def read():
        sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
        return sheet.to_python()

    return read
