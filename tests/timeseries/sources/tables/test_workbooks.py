import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.timeseries.sources.reading import EVER, advice, hourly
from workbench import records
from workbench.io import workbook

HOURS = [datetime(2024, 1, 15, hour) for hour in range(3)]
TABLE = [["time", "load"], *([hour, 18.125 + n] for n, hour in enumerate(HOURS))]
EXPECTED = dict(zip(hourly("2024-01-15", 3), [18.125, 19.125, 20.125], strict=True))


def book(folder, name="book.xlsx", **sheets):
    made = openpyxl.Workbook()
    made.remove(made.active)
    for title, rows in sheets.items():
        sheet = made.create_sheet(title)
        for row in rows:
            sheet.append(row)
    made.save(folder / name)
    return folder / name


def test_each_format_gives_the_same_table(tmp_path):
    pd.DataFrame(TABLE[1:], columns=TABLE[0]).to_excel(tmp_path / "book.ods", index=False)
    old = Path(__file__).parents[3] / "io" / "generated_load.xls"
    for path in (book(tmp_path, Load=TABLE), tmp_path / "book.ods", old):
        assert ts.ExcelSource(path).fetch(*EVER)["load"].to_dict() == EXPECTED


LAYOUTS = {
    "titles and totals": [["Load"], [], *([None, *row] for row in TABLE), [None, "Total", 57.375]],
    "day and time": [
        ["Date", "Time", "load"],
        *([date(2024, 1, 15), t.time(), v] for t, v in TABLE[1:]),
    ],
    "away from the corner": [[], [], *([None, None, *row] for row in TABLE)],
    "drifted": [TABLE[0], *([t - timedelta(milliseconds=5), v] for t, v in TABLE[1:])],
    "a number typed as text": [*TABLE[:3], [HOURS[2], "20,1250"]],
    "days across": [["Hour ending", date(2024, 1, 15)], *([n + 1, 18.125 + n] for n in range(3))],
    "day in the title": [
        [date(2024, 1, 15)],
        ["Time", "load"],
        *([time(n), 18.125 + n] for n in range(3)),
    ],
}


@pytest.mark.parametrize("rows", LAYOUTS.values(), ids=LAYOUTS)
def test_a_sheet_follows_the_rules_for_text(tmp_path, rows):
    frame = ts.ExcelSource(book(tmp_path, Load=rows)).fetch(*EVER)
    assert frame.iloc[:, -1].to_dict() == EXPECTED


def test_stored_numbers_are_never_read_by_the_marks_of_text(tmp_path):
    rows = [["time", "a", "b", "id"], [HOURS[0], 18.125, "1.250,5", 123456789012345]]
    frame = ts.ExcelSource(book(tmp_path, Load=rows), decimal=",").fetch(*EVER)
    assert frame.to_dict("list") == {"a": [18.125], "b": [1250.5], "id": [123456789012345]}


def test_a_long_sheet_keeps_its_values_exactly(tmp_path):
    times = pd.date_range("2024-01-01", periods=200, freq="h")
    values = [None if n == 99 else n / 8 for n in range(200)]
    path = book(tmp_path, Load=[["time", "n"], *zip(times, values, strict=True)])
    expected = pd.Series(values, times.tz_localize("UTC"), float)
    assert ts.ExcelSource(path).fetch(*EVER)["n"].equals(expected)


def test_a_sheet_is_chosen_only_where_one_alone_has_times(tmp_path):
    notes = [["Source", "the exchange"], ["Made on", date(2024, 2, 1)]]
    assert len(ts.ExcelSource(book(tmp_path, Notes=notes, Load=TABLE)).fetch(*EVER)) == 3

    path = book(tmp_path, Notes=notes, North=TABLE, South=TABLE[:3])
    assert advice(ts.ExcelSource(path)) == [{"sheet": "North"}, {"sheet": "South"}]
    assert [len(ts.ExcelSource(path, sheet=s).fetch(*EVER)) for s in ("south", 1)] == [2, 3]
    assert {"sheet": "North"} in advice(ts.ExcelSource(path, sheet="East"))


def test_an_explanation_ends_at_a_file_sheet_and_cell_also_when_saved(tmp_path):
    book(tmp_path, "a.xlsx", Load=LAYOUTS["titles and totals"])
    across = [["Hour ending", date(2024, 1, 16), date(2024, 1, 17)], [1, 5, 7], [2, 6, 8]]
    book(tmp_path, "b.xlsx", Days=across)
    t = wb.trace(ts.DataPipeline([ts.ExcelSource(tmp_path)]), start="2024-01-15", end="2024-01-17")
    t.save(tmp_path / "t.trace")

    for each in (t, wb.load(tmp_path / "t.trace")):
        why = each.explain("load", "2024-01-15 01:00")
        assert "a.xlsx, sheet Load, cell C5" in str(why)
        (origin,) = each.explain("value", "2024-01-17 00:00").origins
        assert (Path(origin.url).name, origin.sheet, origin.cell) == ("b.xlsx", "Days", "C2")


def test_an_error_names_the_sheet_and_row(tmp_path):
    path = book(tmp_path, Load=[*TABLE, [datetime(2024, 1, 16), "off"]])
    with pytest.raises(ValueError, match="sheet 'Load', row 5: 'off'"):
        ts.ExcelSource(path).fetch(*EVER)


def test_oversized_and_damaged_workbooks_are_refused(tmp_path, monkeypatch):
    made = openpyxl.Workbook()
    made.active["A1"] = made.active["XFD1048576"] = 1
    made.save(path := tmp_path / "book.xlsx")
    with pytest.raises(ValueError, match="limit of 20,000,000 cells"):
        ts.ExcelSource(path).fetch(*EVER)

    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(2 << 20))
    monkeypatch.setattr(workbook, "MAX_BYTES", 1 << 20)
    with pytest.raises(ValueError, match="limit of 1 MiB"):
        ts.ExcelSource(path).fetch(*EVER)

    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ValueError, match="cannot be read as a workbook"):
        ts.ExcelSource(path).fetch(*EVER)
    with pytest.raises(ValueError, match="Read it with ExcelSource"):
        ts.CsvSource(path)


PLANTS = [
    ["Power plants"],
    [],
    [None, "id", "name", "mw", "opened"],
    [None, "007", "Mill", 10.5, date(1999, 12, 31)],
    [None, 8, "Ridge", 20, None],
    [None, "Total", None, 30.5],
]


def test_a_sheet_gives_records_as_its_csv_would(tmp_path):
    class Plants(records.BulkExcelSource):
        URL = book(tmp_path, Notes=[["Generated"]], Plants=PLANTS)

    assert [row.raw for row in Plants().fetch_all()] == [
        {"id": "007", "name": "Mill", "mw": "10.5", "opened": "1999-12-31"},
        {"id": "8", "name": "Ridge", "mw": "20", "opened": ""},
    ]


def test_a_records_explanation_ends_at_a_sheet_and_cell(tmp_path):
    class Plants(records.BulkExcelSource):
        URL = book(tmp_path, Old=PLANTS[:4] * 2, New=PLANTS)
        SHEET = "New"

    @records.pipeline("test.sheets@1.0.0", source=Plants, entity_type="plant", key="code")
    class Plant:
        code: str
        kw: float

        @classmethod
        def transform(cls, raw):
            return cls(code=raw["id"], kw=float(raw["mw"]) * 1000)

    (origin,) = wb.trace(Plant).explain("kw", 1).origins

    assert (origin.sheet, origin.cell, origin.value) == ("New", "D5", "20")
