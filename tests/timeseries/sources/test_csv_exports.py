"""Files as publishers hand them out. The expected values were read from the files themselves."""

import pytest

from tests.timeseries.sources.reading import EVER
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
        assert {stamp: frame.loc[stamp, column] for stamp in expected} == expected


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
