import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.frames import hours
from workbench.authoring import starting
from workbench.authoring.draft import DraftError
from workbench.authoring.starting import start_from
from workbench.authoring.timeseries import TimeSeriesDraft
from workbench.export.code import to_code

TWO_HOURS = "time,price\n2024-01-01 00:00,1\n2024-01-01 01:00,2\n"


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def as_records(monkeypatch):
    monkeypatch.setattr(starting, "_start_records", lambda location: ("records", location))


def written(text, name="prices.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def preview(start):
    return wb.trace(start.draft.pipeline(), **start.arguments)


def error_of(start):
    return str(preview(start).steps[0].error)


def local_file(zone, first, last, *, header="time", form="%Y-%m-%d %H:%M", freq="h"):
    """The instants, and a file that writes them on the zone's clock."""
    times = pd.date_range(first, last, freq=freq, tz=zone)
    rows = (f"{time.strftime(form)},{n}\n" for n, time in enumerate(times))
    return times, written(f"{header},price\n{''.join(rows)}")


@pytest.mark.parametrize(
    ("name", "zone", "rows", "instant", "value"),
    [
        ("exports/smard_prices_2022.csv.gz", "Europe/Berlin", 8760, "2022-10-30T01:00Z", 99.92),
        (
            "exports/entsoe_old_load_DE-LU_2022.csv.gz",
            "Europe/Berlin",
            35040,
            "2022-10-30T01:00Z",
            35406,
        ),
        (
            "exports/entsoe_old_generation_PT_2022.csv.gz",
            "Europe/Berlin",
            8760,
            "2022-10-30T01:00Z",
            938,
        ),
        (
            "exports/entsoe_new_prices_FI_2024.csv.gz",
            "Europe/Berlin",
            8784,
            "2024-10-27T01:00Z",
            -0.11,
        ),
        (
            "exports/energy-charts_exaa_DE-LU_2023.csv.gz",
            "Europe/Berlin",
            35040,
            "2023-10-29T01:00Z",
            39.91,
        ),
        ("benchmark/NP.csv.gz", None, 52416, "2013-01-01T01:00Z", 30.47),
        ("benchmark/DE.csv.gz", None, 52416, "2012-01-09T01:00Z", 33.43),
        ("records/treasury_par_yield_2021.csv", None, 251, "2021-12-30T00:00Z", 1.93),
    ],
)
def test_a_real_export_opens_whole_with_no_typing(recorded_data, name, zone, rows, instant, value):
    start = start_from(recorded_data / name)

    trace = preview(start)

    assert (trace.ok, trace.findings, trace.overview.timezone) == (True, [], zone)
    assert len(trace.result) == rows
    assert value in trace.result.loc[pd.Timestamp(instant)].tolist()
    assert trace.overview.name == Path(name).name.partition(".")[0]


@pytest.mark.parametrize("zone", ["Europe/London", "Europe/Berlin", "Europe/Helsinki"])
@pytest.mark.parametrize("days", [("2024-03-30", "2024-04-01"), ("2024-10-26", "2024-10-28")])
@pytest.mark.parametrize("freq", ["h", "15min"])
def test_one_clock_change_shows_a_european_zone(zone, days, freq):
    times, name = local_file(zone, *days, freq=freq)

    start = start_from(name)

    assert list(preview(start).result.index) == list(times)
    assert start.arguments == {"start": days[0], "end": days[1]}
    assert zone in start.draft.notes[0]


@pytest.mark.parametrize(
    ("zone", "proposed", "days"),
    [
        ("America/Chicago", "America/Chicago", ("2024-11-02", "2024-11-04")),
        ("Europe/Warsaw", "Etc/GMT-1", ("2024-01-01", "2024-01-03")),
        ("Asia/Kolkata", "Asia/Kolkata", ("2024-01-01", "2024-01-03")),
        ("UTC", None, ("2024-01-01", "2024-01-03")),
    ],
)
def test_offsets_show_whose_days_the_file_covers(zone, proposed, days):
    times, name = local_file(zone, *days, form="%Y-%m-%dT%H:%M%z")

    start = start_from(name)

    assert start.draft.pipeline().timezone == proposed
    assert start.arguments == {"start": days[0], "end": days[1]}
    assert list(preview(start).result.index) == list(times)


@pytest.mark.parametrize(
    ("label", "zone"),
    [("CET", "Europe/Berlin"), ("Europe/Oslo", "Europe/Oslo"), ("UTC-5", "Etc/GMT+5")],
)
def test_a_header_label_gives_the_zone(label, zone):
    times, name = local_file(zone, "2024-07-01", "2024-07-02", header=f"Time ({label})")

    assert list(preview(start_from(name)).result.index) == list(times)


def test_a_label_that_the_rows_contradict_is_left_to_the_user():
    _, name = local_file("Etc/GMT-1", "2024-03-30", "2024-04-01", header="Time (CET)")

    start = start_from(name)

    assert "Etc/GMT-1" in start.draft.notes[0]
    assert "timezone=" in error_of(start)


def test_clock_changes_that_several_zones_share_choose_none():
    _, name = local_file("America/Denver", "2024-11-02", "2024-11-04")

    start = start_from(name)

    assert start.draft.pipeline().timezone is None
    assert "America/New_York, America/Chicago, America/Denver" in start.draft.notes[0]
    assert "timezone=" in error_of(start)


def test_an_hour_that_is_missing_every_day_is_no_clock_change():
    frame = hours("2024-03-30", None)
    frame[frame.index.hour != 2].to_csv("prices.csv")

    start = start_from("prices.csv")

    assert start.draft.pipeline().timezone is None
    assert "read as UTC" in start.draft.notes[0]


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("day,price\n01/02/2024,1\n02/03/2024,2\n", "day_first"),
        ("time,prix é\n2024-01-01,1\n2024-01-02,2\n".encode("cp1252"), "encoding"),
        (TWO_HOURS.encode("utf-16"), "encoding"),
        (TWO_HOURS + "2024-01-01 02:00,off\n2024-01-01 03:00,4\n", "missing_values"),
        (TWO_HOURS + "2024-01-01 01:00,3\n", "skip_lines"),
        ("Date,price\n45292,1\n45293,2\n", "datetime_format"),
    ],
)
def test_a_file_that_needs_a_setting_opens_with_the_sources_error(text, option):
    assert f"`{option}=" in error_of(start_from(written(text)))


@pytest.mark.parametrize(
    ("name", "option"),
    [("omie_2020-03-29.txt", "encoding"), ("open-meteo_berlin_three_tables.csv", "header_line")],
)
def test_an_ambiguous_export_opens_with_the_sources_error(recorded_data, name, option):
    assert f"`{option}=" in error_of(start_from(recorded_data / "exports" / name))


@pytest.mark.parametrize(
    "text",
    [
        "name,city\nAda,Oslo\nBo,Riga\n",
        "name,hours,from\nAda,7,Oslo\nBo,8,Riga\n",
        "id,name,closed\n1,Ada,\n2,Bo,2024-01-01\n3,Cy,\n4,Di,\n",
        "day,hour,area\n" + "".join(f"2024-01-01,{h},{a}\n" for h in range(24) for a in "AB"),
        "name,ville\nZoé,Orléans\n".encode("cp1252"),
    ],
)
@pytest.mark.usefixtures("as_records")
def test_a_table_without_a_time_axis_is_records_unless_asked_otherwise(text):
    assert start_from(written(text)) == ("records", "prices.csv")
    assert preview(start_from("prices.csv", "timeseries")).steps[0].error


@pytest.mark.usefixtures("as_records")
def test_json_urls_and_whatever_is_asked_for_are_records():
    assert start_from(written("[]", "a.json")) == ("records", "a.json")
    assert start_from(" HTTPS://host.invalid/a.csv\n") == ("records", "HTTPS://host.invalid/a.csv")
    assert start_from(written(TWO_HOURS), "records") == ("records", "prices.csv")


@pytest.mark.parametrize(
    ("location", "form", "advice"),
    [
        ("ftp://me:hunter22@host.invalid/a.csv", None, "Only URLs that start with"),
        ("absent.csv", None, "no file at 'absent.csv'"),
        ("", None, "Give the path"),
        ("a.json", "timeseries", "not what a time series is read from"),
        ("compose.yml", None, "cannot be opened as a pipeline.*another program"),
        ("empty.yaml", None, "cannot be opened as a pipeline"),
        ("code.yaml", None, "lambda text is Python code"),
        (hours(), "records", "Save the frame"),
    ],
)
def test_what_cannot_be_opened_says_what_to_do(location, form, advice):
    written("[]", "a.json")
    written("", "empty.yaml")
    written("services: {}", "compose.yml")
    written(
        "transformers: [{class: LambdaTransformer, params: {func: 'lambda df: df'}}]", "code.yaml"
    )

    with pytest.raises(DraftError, match=advice) as raised:
        start_from(location, form)

    assert "hunter22" not in str(raised.value)


def test_a_variable_in_yaml_is_not_written_out_by_its_value(monkeypatch):
    monkeypatch.setenv("DESK", "hunter22")
    source = (
        f"{{class: CsvSource, params: {{file_path: {written(TWO_HOURS)}, prefix: '${{DESK}}'}}}}"
    )

    draft = start_from(written(f"sources: [{source}]", "pipeline.YAML")).draft
    draft.save(Path("saved.yaml"), None)

    for text in (Path("saved.yaml").read_text(), to_code(draft.pipeline())):
        assert "DESK" in text
        assert "hunter22" not in text


@pytest.mark.parametrize("ending", [".csv", ".CSV.gz", ".parquet", ""])
@pytest.mark.parametrize(
    "stem",
    [
        "*",
        "[ab]",
        "?",
        "${HOME}",
        "~",
        "~root",
        "a#b",
        "a%20b",
        'it\'s "a"',
        "a\nb",
        " a ",
        "x:y",
        "é\\",
    ],
)
def test_a_name_of_any_characters_opens_that_very_file(stem, ending):
    for name, price in (("a", 0), ("a b", 0), (stem, 7)):
        frame, path = hours(price=[price, price]), Path.cwd() / (name + ending)
        if not ending:
            path.mkdir()
            path /= "part.parquet"
        if "parquet" in path.suffix:
            path.write_bytes(frame.to_parquet())
        else:
            pack = gzip.compress if "gz" in ending else bytes
            path.write_bytes(pack(frame.to_csv().encode()))

    trace = preview(start_from(stem + ending))

    assert trace.result["price"].tolist() == [7, 7]
    assert trace.overview.name == stem


def test_a_pasted_path_may_have_quotes_and_a_home_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))

    assert len(preview(start_from(f' "~/{written(TWO_HOURS)}"\n')).result) == 2


OSLO = hours("2024-10-26", "Europe/Oslo")


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(
    ("frame", "zone"),
    [
        (OSLO, "Europe/Oslo"),
        (OSLO.reset_index(names="at"), "Europe/Oslo"),
        (OSLO.tz_localize(None), "Europe/Berlin"),
        (OSLO.tz_convert("UTC"), None),
        (OSLO.tz_convert("CET"), "CET"),
        (OSLO.reset_index(names="time").astype({"time": str}), "Europe/Berlin"),
        (
            OSLO.reset_index(drop=True).assign(end=OSLO.index.shift(), start=OSLO.index),
            "Europe/Oslo",
        ),
        (OSLO.reset_index(drop=True).assign(ts=OSLO.index.as_unit("s").asi8), None),
    ],
)
def test_a_frame_or_parquet_file_opens_on_its_time_axis(frame, zone, stored):
    frame.to_parquet("prices.parquet")

    trace = preview(start_from("prices.parquet" if stored else frame))

    assert (list(trace.result.index), trace.overview.timezone) == (list(OSLO.index), zone)


def test_a_frame_without_times_opens_with_the_sources_error():
    start = start_from(pd.DataFrame({"price": [1, 2]}))

    assert isinstance(start.draft, TimeSeriesDraft)
    assert "pandas.to_datetime" in error_of(start)


def test_a_folder_without_times_opens_with_the_sources_error():
    pd.DataFrame({"price": [1, 2]}).to_parquet("part.parquet")

    assert "pandas.to_datetime" in error_of(start_from(Path.cwd()))


def test_a_huge_table_is_previewed_from_its_last_days(monkeypatch):
    monkeypatch.setattr(starting, "PREVIEW_CELLS", 480)

    start = start_from(hours(price=np.arange(240.0)))

    assert start.arguments == {"start": "2024-01-09", "end": "2024-01-10"}
    assert "begins on 2024-01-01" in start.draft.notes[-1]


def test_a_stamp_that_stands_for_never_does_not_stretch_the_range():
    start = start_from(written(TWO_HOURS + "9999-12-31 00:00,3\n"))

    assert start.arguments == {"start": "2024-01-01", "end": "2024-01-01"}
    assert "1 row" in start.draft.notes[-1]
