"""Whatever an error advises reads the file, or gets further."""

import re
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench.timeseries as ts
from tests.timeseries.sources.reading import EVER, csv_source, lines
from workbench import records
from workbench.io.text import TableError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def error_of(read, source):
    try:
        read(source)
    except TableError as error:
        return error
    return None


def follow(source, pick, read=lambda source: source.fetch(*EVER), changed=replace):
    """Try each choice at each step, and go on with one. Returns the error that offers none."""
    for _ in range(12):
        error = error_of(read, source)
        if not error:
            return None
        named = set(re.findall(r"`(\w+) ?=", str(error)))
        assert named == {name for choice in error.choices for name in choice.options}, error
        if not error.choices:
            return error
        for choice in error.choices:
            then = changed(source, **choice.options)
            assert any(getattr(then, name) != getattr(source, name) for name in choice.options)
            assert str(error_of(read, then)) != str(error)
        source = changed(source, **pick(error.choices).options)
    raise AssertionError(f"The advice goes round in a circle: {error}")


@st.composite
def exports(draw):
    """A table that is sound, written with some of the habits that need an option."""
    habits = draw(st.sets(st.sampled_from(HABITS), max_size=3))
    day = draw(st.sampled_from(["2024-02-01", "2024-03-31", "2024-10-27"]))
    times = pd.date_range(day, periods=draw(st.sampled_from([3, 24, 30])), freq="h", tz="CET")
    wall = times.tz_localize(None)
    if "24 rows a day" in habits:
        wall = pd.date_range(day, periods=len(times), freq="h")
    wall += pd.Timedelta(hours=int("ends" in habits))
    header, written = "time", wall.strftime("%d/%m/%Y %R" if "slashes" in habits else "%F %R")
    if "serial days" in habits:
        written = (wall - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
    elif "hour numbers" in habits:
        numbers = pd.Series(wall.date).groupby(wall.date).cumcount() + 1
        header, written = "date;hour", [f"{t:%F};{n}" for t, n in zip(wall, numbers, strict=True)]
    header += " (UTC)" * ("wrong header" in habits) + " (CET)" * ("loose header" in habits)
    labels = ["N;gas;", "S;gas;", "N;sun;"] if "long" in habits else [""]
    value = "1.500" if "doubtful mark" in habits else "1,5"
    rows = [f"{stamp};{label}{value}" for stamp in written for label in labels]
    rows += [f"{rows.pop().removesuffix(value)}off"] if "stray word" in habits else []
    rows[1:1] = [rows[0]] * ("repeated row" in habits) + [f"{rows[0]};7"] * ("long row" in habits)
    header += ";zone;fuel" * ("long" in habits) + ";prix é"
    text = lines(header, *rows, *["", "day;rain", "2024-01-01;3"] * ("two tables" in habits))
    return text.encode("cp1252" if "not UTF-8" in habits else "utf-8")


HABITS = [
    *("24 rows a day", "ends", "slashes", "serial days", "hour numbers", "wrong header"),
    *("loose header", "long", "doubtful mark", "stray word", "repeated row", "long row"),
    *("two tables", "not UTF-8"),
]
SETTINGS = [
    *({}, {"timezone": "Europe/Oslo"}, {"timezone": "Europe/Oslo"}, {"timezone": "UTC"}),
    *({"columns": "pri é"}, {"rename": {"pri é": "p"}}, {"datetime_column": "tim"}),
    *({"datetime_format": "%d.%m.%Y"}, {"header_line": 400}, {"hours_across": True}),
    *({"series_column": "zon"}, {"text_columns": "zon"}, {"time_column": "tim"}),
]


@settings(max_examples=120)
@given(exports(), st.sampled_from(SETTINGS), st.randoms())
def test_advice_about_a_time_series_gets_further(tmp_path_factory, text, options, random):
    follow(csv_source(tmp_path_factory.getbasetemp(), text, **options), random.choice)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"when": ["2024-01-01", "2024-01-02"], "n": [1, 2]}),
        pd.DataFrame({"n": range(2)}, pd.DatetimeIndex(["2024-10-27 02:00"] * 2)),
    ],
)
def test_advice_about_a_frame_reads_it(frame):
    source = ts.FrameSource(frame)
    assert error_of(lambda source: source.fetch(*EVER), source)
    assert follow(source, lambda choices: choices[0]) is None


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,ville\n1,Orléans\n".encode("cp1252"), {}),
        (b"id,name,mw\n1,Mill,2\n2,Bay,3\n3,Ridge\n", {}),
        (b"Plant,,Size\nland,name,mw\nPL,x,2\n", {}),
        (b"name\nSmith, Jo\nDoe, Al\n", {}),
        (b"id,mw\n1,2\n", {"HEADER_LINE": 9}),
        (b"Plants\nid,mw\n1,2\n", {"HEADER_LINE": 1}),
    ],
)
def test_advice_about_records_reads_them(tmp_path, text, options):
    def changed(source, **options):
        return type("Source", (source,), options)

    def read(source):
        return list(source().fetch_all())

    (path := tmp_path / "a.csv").write_bytes(text)
    source = changed(records.BulkCsvSource, URL=path, **options)

    assert error_of(read, source)
    assert follow(source, lambda choices: choices[0], read, changed) is None
