"""Files as publishers hand them out. The expected values were read from the files themselves."""

import pandas as pd
import pytest

from tests.timeseries.sources.reading import EVER, advice, hourly, utc
from workbench import records
from workbench.authoring.starting import start_from
from workbench.timeseries.sources.tables.csv import CsvSource

BERLIN = {"timezone": "Europe/Berlin"}
GERMAN_PRICE = "Deutschland/Luxemburg [€/MWh] Originalauflösungen"
EXPORTS = {
    "entsoe_old_load_DE-LU_2022.csv.gz": (
        BERLIN,
        35_040,
        {
            "Actual Total Load [MW] - BZN|DE-LU": {
                "2022-10-30 00:00": 36239,
                "2022-10-30 01:00": 35406,
                "2022-03-27 01:00": 41122,
            }
        },
    ),
    "entsoe_old_generation_PT_2022.csv.gz": (
        BERLIN,
        8_760,
        {
            "Fossil Gas  - Actual Aggregated [MW]": {
                "2022-10-30 00:00": 911,
                "2022-10-30 01:00": 938,
                "2022-03-27 01:00": 1021,
            }
        },
    ),
    "entsoe_new_prices_FI_2024.csv.gz": (
        BERLIN,
        8_784,
        {
            "Day-ahead Price (EUR/MWh)": {
                "2024-10-27 00:00": -0.05,
                "2024-10-27 01:00": -0.11,
                "2024-03-31 01:00": 42.10,
            }
        },
    ),
    "smard_prices_2022.csv.gz": (
        BERLIN,
        8_760,
        {
            GERMAN_PRICE: {"2022-10-30 00:00": 100.2, "2022-10-30 01:00": 99.92},
            "Frankreich [€/MWh] Originalauflösungen": {"2022-04-04 06:00": 2987.78},
        },
    ),
    "open-meteo_berlin_three_tables.csv": (
        {"header_line": 294},
        168,
        {"temperature_2m (°C)": {"2024-01-09 00:00": -8.8, "2024-01-15 23:00": -0.5}},
    ),
    "energy-charts_exaa_DE-LU_2023.csv.gz": (
        BERLIN,
        35_040,
        {
            "Day Ahead Auktion EXAA (DE-LU)": {
                "2023-10-29 00:00": 55.07,
                "2023-10-29 01:00": 39.91,
                "2023-03-26 01:00": 214.06,
            }
        },
    ),
    "pse_rce_2023-08-30.csv": (
        {"timezone": "Europe/Warsaw"},
        24,
        {"RCE": {"2023-08-29 22:00": 488.13, "2023-08-30 21:00": 504.05}},
    ),
    "ercot_native_load_2021.csv.gz": (
        {"timezone": "America/Chicago"},
        8_760,
        {"ERCOT": {"2021-01-01 06:00": 43719.85}, "COAST": {"2021-11-07 07:00": 9609.37}},
    ),
    "nyiso_pal.csv.gz": (
        {"timezone": "America/New_York"},
        290,
        {"CAPITL": {"2017-11-22 05:00": 1140.5}},
    ),
    "energinet_elspot.csv.gz": (
        {"timezone": "Europe/Copenhagen"},
        480,
        {"SpotPriceEUR": {"2024-02-29 23:00": 25.43}},
    ),
    "aemo_tas_202404.csv.gz": (
        {"timezone": "Etc/GMT-10", "stamps": "end"},
        8_640,
        {"RRP": {"2024-03-31 14:00": 70.12}},
    ),
    "omie_2020-03-29.txt": (
        {"timezone": "Europe/Madrid", "encoding": "latin-1", "hours_across": True},
        23,
        {
            "Precio marginal en el sistema español (EUR/MWh)": {
                "2020-03-28 23:00": 27.13,
                "2020-03-29 01:00": 18.84,
            },
            "Precio marginal en el sistema portugués (EUR/MWh)": {"2020-03-29 01:00": 22.78},
        },
    ),
}


# The Energy-Charts file has wrong offsets on 26 February and 29 September.
@pytest.mark.filterwarnings("ignore:.*energy-charts.* 12 timestamps")
@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_its_known_values(recorded_data, name):
    options, rows, values = EXPORTS[name]
    frame = CsvSource(recorded_data / "exports" / name, **options).fetch(*EVER)
    assert len(frame) == rows
    for column, expected in values.items():
        assert {stamp: frame.loc[utc(stamp)[0], column] for stamp in expected} == expected


@pytest.mark.parametrize(
    ("name", "left_out"),
    [
        ("smard_prices_2022.csv.gz", "timezone"),
        ("energy-charts_exaa_DE-LU_2023.csv.gz", "timezone"),
        ("open-meteo_berlin_three_tables.csv", "header_line"),
        ("omie_2020-03-29.txt", "encoding"),
        ("omie_2020-03-29.txt", "hours_across"),
    ],
)
def test_the_error_names_the_option_that_an_export_needs(recorded_data, name, left_out):
    options = {key: value for key, value in EXPORTS[name][0].items() if key != left_out}
    with pytest.raises(ValueError, match=rf"line \d.*`{left_out}="):
        CsvSource(recorded_data / "exports" / name, **options).fetch(*EVER)


@pytest.mark.parametrize(("header_line", "rows"), [(4, 288), (464, 7)])
def test_each_of_several_tables_can_be_chosen(recorded_data, header_line, rows):
    path = recorded_data / "exports" / "open-meteo_berlin_three_tables.csv"
    assert len(CsvSource(path, header_line=header_line).fetch(*EVER)) == rows


def test_placeholder_words_become_missing_numbers(recorded_data):
    path = recorded_data / "exports" / "entsoe_old_generation_PT_2022.csv.gz"
    numbers = CsvSource(path, **BERLIN).fetch(*EVER).select_dtypes("number")
    assert (numbers.shape[1], numbers.isna().sum().sum()) == (21, 87_600)


@pytest.mark.parametrize(
    ("name", "column"), [("DE", "Unnamed: 0"), ("FR", None), ("NP", None), ("PJM", None)]
)
def test_a_benchmark_file_gives_all_its_hours(recorded_data, name, column):
    source = CsvSource(recorded_data / "benchmark" / f"{name}.csv.gz", column, timezone="Etc/GMT-1")
    assert source.fetch(*EVER).select_dtypes("number").shape == (52_416, 3)


def test_ends_that_only_the_shape_shows_are_asked_about(recorded_data):
    path = recorded_data / "exports" / "aemo_tas_202404.csv.gz"
    assert advice(CsvSource(path, timezone="Etc/GMT-10"))[0] == {"stamps": "end"}
    frame = CsvSource(path, timezone="Etc/GMT-10", stamps="end").fetch(*EVER)
    assert frame.loc["2024-04-11 06", "RRP"].mean() == pytest.approx(135.615)


def test_a_benchmark_file_keeps_its_local_hours_in_summer(recorded_data):
    path = recorded_data / "benchmark" / "DE.csv.gz"
    assert advice(CsvSource(path, **BERLIN))[0] == {"always_24_hours": True}
    frame = CsvSource(path, always_24_hours=True, **BERLIN).fetch(*EVER)
    assert len(frame) == 52_416 - 6
    assert frame.iloc[:, 0][utc("2016-03-27 01:00", "2016-10-30 00:00")].tolist() == [6.1, 31.55]


def every(step, start, count):
    return list(pd.date_range(start, periods=count, freq=step, tz="UTC"))


FAULTS = {
    "hour_ending_stamps.csv": ("America/Chicago", hourly("2024-01-15 06:00", 3)),
    "interval_end.csv": ("UTC", every("15min", "2025-01-15 08:00", 8)),
    "end_stamp_spring.csv": ("America/Chicago", every("5min", "2026-03-08 07:45", 4)),
    "dst_suffix.csv": ("America/Chicago", hourly("2023-11-05 05:00", 4)),
    "utc_in_camel_case.csv": ("Europe/Copenhagen", hourly("2024-01-15 11:00", 2)),
    "stated_offset_ignored.csv": ("Europe/Amsterdam", hourly("2024-07-20 11:00", 2)),
    "no_break_hours.csv": ("Europe/Oslo", hourly("2024-01-14 23:00", 4)),
    "long_table.csv": ("America/New_York", hourly("2024-01-15 05:00", 2)),
    "iso_interval.csv": ("UTC", every("min", "2024-06-15 12:00", 2)),
    "split_date_columns.csv": ("UTC", every("30min", "2024-01-15", 3)),
    "day_in_title.csv": ("UTC", hourly("2024-01-15", 3)),
    "days_across.csv": ("UTC", hourly("2024-01-15", 3) + hourly("2024-01-16", 3)),
    "text_named_xls.xls": ("UTC", every("15min", "2024-01-15", 2)),
}


@pytest.fixture
def faults(recorded_data):
    """Small made-up files that were once misread or refused, kept beside the recorded ones."""
    if not (folder := recorded_data.resolve().parent / "faults" / "files").is_dir():
        pytest.skip("no reproduced faults beside the recorded data")
    return folder


@pytest.mark.parametrize("name", FAULTS)
def test_a_reproduced_fault_gives_its_right_times(faults, name):
    zone, times = FAULTS[name]
    day_first = False if name == "dst_suffix.csv" else None
    frame = CsvSource(faults / name, timezone=zone, day_first=day_first).fetch(*EVER)
    assert list(frame.index) == times


def test_the_reproduced_faults_of_names_and_values_are_gone(faults):
    def read(name):
        return CsvSource(faults / name, timezone="UTC").fetch(*EVER)

    class Plants(records.BulkCsvSource):
        URL = faults / "total_row_is_a_record.csv"

    assert read("long_id_rounded.csv")["meter"].iloc[0].endswith("123")
    assert list(read("stacked_header.csv")) == ["Yield [Wh]", "Feed-in [Wh]"]
    assert list(read("long_table.csv")) == ["NORTH", "WEST"]
    assert len(list(Plants().fetch_all())) == 2
    hint = advice(CsvSource(faults / "wrong_zone_hint.csv", timezone="America/Toronto"))
    assert {"timezone": "Etc/GMT+5"} in hint
    start = start_from(faults / "build_mst.csv")
    assert start.draft.pipeline().run(**start.arguments).index[0] == utc("2024-07-20 19:00")[0]
