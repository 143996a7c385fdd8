import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.timeseries.sources.reading import EVER, advice, csv_source, hourly, lines, read, utc

HALF_HOURS = utc("2023-05-14 00:00", "2023-05-14 00:30")
HOURS = hourly("2023-05-14", 2)
SHAPES = {
    "year to minute": (
        "Year,Month,Day,Hour,Minute,n\n2023,5,14,0,0,1\n2023,5,14,0,30,2\n",
        HALF_HOURS,
    ),
    "short names": ("YY,MM,DD,hh,mm,n\n23,05,14,00,00,1\n23,05,14,00,30,2\n", HALF_HOURS),
    "under a preamble": (
        "Site,Height\nQuay,12\nJahr,Monat,Tag,Stunde,n\n,,,,MW\n2023,5,14,0,1\n2023,5,14,1,2\nTotal,,,,3\n",
        HOURS,
    ),
    "day of year": ("YEAR,DOY,HR,n\n2023,134,0,1\n2023,134,1,2\n", HOURS),
    "months": ("Year,Month,n\n2023,5,1\n2023,6,2\n", utc("2023-05-01", "2023-06-01")),
    "date, hour, minute": ("Date,Hour,Minute,n\n2023-05-14,0,0,1\n2023-05-14,0,30,2\n", HALF_HOURS),
    "hour and its part": (
        "Date,Hour Ending,Interval,n\n2023-05-14,1,1,1\n2023-05-14,1,2,2\n",
        HALF_HOURS,
    ),
    "day in the title": ("Solar for 14 May 2023\nHour,n\n1,1\n2,2\nTotal,3\n", HOURS),
    "day beside a label": (
        "Day,14.05.2023\nExported,15.05.2023\n\nTime,n\n00:00,1\n00:30,2\n",
        HALF_HOURS,
    ),
    "day written once": (
        "Date,Time,n\n2023-05-14,00:00,1\n,00:30,2\n,01:00,\n",
        [*HALF_HOURS, HOURS[1]],
    ),
    "gas day": (
        "Day,Time,n\n2023-05-13,23:30,1\n2023-05-13,00:00,2\n2023-05-13,00:30,\n",
        [*utc("2023-05-13 23:30"), *HALF_HOURS],
    ),
    "no-break spaces": (
        "Date\u00a0,Hours,n\n14-05-2023,00\u00a0-\u00a001,1\n14-05-2023,01\u202f-\u202f02,2\n",
        HOURS,
    ),
    "no-break space in a stamp": (
        "time,n\n5/14/2023\u00a012:00\u202fAM,1\n5/14/2023\u00a01:00\u202fAM,2\n",
        HOURS,
    ),
    "compact with a colon": ("Site: quay\ntime,n\n20230514:0000,1\n20230514:0030,2\n", HALF_HOURS),
}


@pytest.mark.parametrize(("text", "times"), SHAPES.values(), ids=SHAPES)
def test_times_are_found_however_they_are_laid_out(tmp_path, text, times):
    frame = read(tmp_path, text)
    assert (list(frame.index), list(frame), frame["n"].dropna().tolist()) == (times, ["n"], [1, 2])


def test_a_day_can_be_given_where_the_title_has_none_or_several(tmp_path):
    table = "Time,n\n00:00,1\n01:00,2\n"
    assert list(read(tmp_path, table, day="2023-05-14").index) == HOURS
    assert advice(csv_source(tmp_path, f"2023-05-14 against 2022-05-14\n{table}")) == [
        {"day": "2023-05-14"},
        {"day": "2022-05-14"},
    ]


def test_days_across_the_columns_keep_their_lengths_and_lines(tmp_path):
    rows = (f"{hour},{hour},{100 + hour if hour < 24 else ''},0" for hour in range(1, 25))
    text = lines("Hour,2024-03-30,2024-03-31,Total", *rows)
    source = csv_source(tmp_path, text, timezone="Europe/Prague")

    frame = source.fetch(*EVER)

    assert list(frame.index) == hourly("2024-03-29 23:00", 47)
    assert frame["value"].tolist() == [*range(1, 25), *range(101, 124)]
    t = wb.trace(ts.DataPipeline([source]), start="2024-03-30", end="2024-03-31")
    assert t.explain("value", "2024-03-31 01:00").origins[0].line == 4


def test_days_across_may_have_a_series_in_each_row(tmp_path):
    frame = read(tmp_path, "site,2024-01-01,2024-01-02\nQuay,1,2\nHill,3,4\n")
    assert frame.to_dict("list") == {"Quay": [1, 2], "Hill": [3, 4]}


def test_a_daily_total_beside_the_hours_names_no_series(tmp_path):
    rows = [["date", *range(1, 25), "Peak"], ["2024-01-01", *range(24), 23.5]]
    text = lines(*(",".join(map(str, row)) for row in rows))
    assert list(read(tmp_path, text, hours_across=True)) == ["value"]


@pytest.mark.parametrize(
    ("head", "names"),
    [
        (",Roof,Roof\n,Made,Sold\n,Meter,Meter\ntime,[kWh],[kWh]", ["Made [kWh]", "Sold [kWh]"]),
        (",Made,Sold\ntime,[kWh],[kW]", ["Made [kWh]", "Sold [kW]"]),
        ("time,Roof,Roof\n,Made,Sold", ["Roof Made", "Roof Sold"]),
        ("time,Made,Sold\n,kWh,kWh", ["Made", "Sold"]),
        ("Roof panels\ntime,kWh,kWh", ["kWh", "kWh.1"]),
    ],
)
def test_stacked_headers_keep_the_words_that_tell_columns_apart(tmp_path, head, names):
    assert list(read(tmp_path, lines(head, "2024-01-01,1,2"))) == names


def test_a_merged_heading_covers_the_columns_to_its_right(tmp_path):
    text = lines(",North,,South,", "time,price,load,price,load", "2024-01-01,1,2,3,4")
    assert list(read(tmp_path, text)) == ["North price", "North load", "South price", "South load"]


@pytest.mark.parametrize("blank", ["", "-", "n/a"])
def test_a_long_whole_number_beside_a_blank_keeps_every_digit(tmp_path, blank):
    text = lines("time,ean", "2024-01-01,871687120000000017", f"2024-01-02,{blank}")
    assert read(tmp_path, text)["ean"].dropna().tolist() == ["871687120000000017"]


def test_text_under_a_workbooks_ending_is_read_by_either_source(tmp_path):
    (path := tmp_path / "load.xls").write_text("Date\tHeure\tn\n2023-05-14\t00:00\t1\n")
    for kind in (ts.CsvSource, ts.ExcelSource):
        assert kind(path).fetch(*EVER)["n"].to_dict() == {HOURS[0]: 1}

    path.write_text("<html><table></table></html>")
    with pytest.raises(ValueError, match="HTML or XML page"):
        ts.ExcelSource(path).fetch(*EVER)


def test_tabs_that_line_columns_up_by_eye_do_not_shift_values_under_other_names(tmp_path):
    text = "day\t\tsmall hydro\twind\t\tsun\n2024-01-01\t\t1\t\t2\t3\n"
    assert advice(csv_source(tmp_path, text))[0] == {"separator": r"\t+"}
    assert read(tmp_path, text, separator=r"\t+")["wind"].tolist() == [2]


@pytest.mark.parametrize("kind", ["csv", "parquet", "frame"])
def test_rename_comes_after_columns_and_before_the_prefix(tmp_path, kind):
    frame = pd.DataFrame({"Prix [€/MWh]": [1.5, 2.5], "Other": [0, 0]}, HOURS)
    options = {"columns": "prix [€/mwh]", "rename": {"Prix [€/MWh]": "price"}, "prefix": "fr"}
    if kind == "frame":
        source = ts.FrameSource(frame, periods={"price": "1h"}, **options)
    else:
        getattr(frame, f"to_{kind}")(path := tmp_path / f"a.{kind}")
        source = (ts.CsvSource if kind == "csv" else ts.ParquetSource)(path, **options)

    assert source.fetch(*EVER).to_dict("list") == {"fr_price": [1.5, 2.5]}


@pytest.mark.parametrize(
    "stamps",
    [
        ["15 23:00", "15 00:00", "15 12:00", "16 05:00"],
        ["15 18:00", "15 06:00", "16 18:00", "16 06:00"],
    ],
)
def test_rows_that_are_only_out_of_order_keep_their_days(tmp_path, stamps):
    written = [f"2024-01-{stamp}" for stamp in stamps]
    frame = read(tmp_path, lines("time,n", *(f"{stamp},1" for stamp in written)))
    assert list(frame.index) == sorted(utc(*written))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", lines("t,n", "15JAN2024:00:00:00,1", "15JAN2024:01:00:00,2")),
        ("a.csv", lines("time,n", "2024年1月15日 00:00,1", "2024年1月15日 01:00,2")),
        ("prices_20240115.csv", lines("Hour;n", "1;1", "2;2")),
    ],
)
def test_a_format_or_a_day_that_fits_is_offered(tmp_path, name, text):
    (path := tmp_path / name).write_text(text, "utf-8")
    options = advice(ts.CsvSource(path))[0]
    assert list(ts.CsvSource(path, **options).fetch(*EVER).index) == hourly("2024-01-15", 2)
