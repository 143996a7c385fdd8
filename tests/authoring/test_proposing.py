from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.frames import JANUARY, Fixed, hours
from workbench.authoring.timeseries import TimeSeriesDraft
from workbench.authoring.timeseries.proposing import initial_values, source_columns

AUTUMN = {"start": "2024-10-25", "end": "2024-10-29"}
DAILY = [ts.DailyProfileTransformer, ts.DailyStatsTransformer]


def market(freq, *transformers, zone="Europe/Warsaw"):
    index = pd.date_range("2024-10-25", "2024-10-30", freq=freq, tz=zone, inclusive="left")
    frame = pd.DataFrame({"area": "PL", "price": np.arange(len(index)), "load": 5.0}, index)
    frame.loc[index[2], "load"] = np.nan
    return ts.DataPipeline([ts.FrameSource(frame)], transformers, timezone=zone)


def proposed(kind, pipeline):
    return initial_values(kind, TimeSeriesDraft.of(pipeline), wb.trace(pipeline, **AUTUMN))


@pytest.mark.parametrize("freq", ["15min", "1h", "1D"])
@pytest.mark.parametrize(
    "kind",
    [
        ts.LagTransformer,
        ts.ImputeTransformer,
        ts.ResampleTransformer,
        ts.DSTNormalizeTransformer,
        *DAILY,
    ],
)
def test_a_transformer_runs_at_the_first_try_and_the_second(kind, freq):
    pipeline = market(freq, ts.TimezoneTransformer())

    for _ in range(1 if kind is ts.DSTNormalizeTransformer else 2):
        pipeline.add_transformer(kind(**proposed(kind, pipeline)))
    trace = wb.trace(pipeline, **AUTUMN)

    assert trace.ok
    assert trace.result.iloc[:, -1].notna().any()


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (ts.LagTransformer, {"freq": "30min", "lags": (1,)}),
        (ts.ImputeTransformer, {"columns": ("load",), "limit": "3h"}),
        (ts.DSTNormalizeTransformer, {"freq": "30min", "tz": "Europe/Warsaw"}),
        (ts.DSTStructureValidator, {"tz": "Europe/Warsaw"}),
        (ts.DailyStatsTransformer, {"columns": ("price",), "freq": "30min"}),
        (ts.CalendarSource, {"country": "PL", "freq": "15min"}),
        (ts.OpenMeteoSource, {"latitude": 52.2297, "longitude": 21.0122}),
        (ts.CoverageValidator, {}),
    ],
)
def test_steps_follow_the_last_frame_and_sources_the_joined_one(kind, expected):
    assert proposed(kind, market("15min", ts.ResampleTransformer("30min"))) == expected


def test_a_zone_that_is_no_capitals_gives_no_country():
    assert proposed(ts.CalendarSource, market("1h", zone="Etc/GMT-1")) == {"freq": "1h"}


def test_the_first_rows_of_a_lag_are_no_gap_to_impute():
    pipeline = market("1h", ts.LagTransformer("price"))

    assert proposed(ts.ImputeTransformer, pipeline)["columns"] == ("load",)


@pytest.mark.parametrize(
    "kind", [ts.CalendarSource, ts.ImputeTransformer, ts.LagTransformer, *DAILY]
)
def test_without_data_nothing_is_proposed(kind):
    assert initial_values(kind, TimeSeriesDraft({}), None) == {}


@pytest.mark.parametrize(
    "options", [{"columns": "load", "prefix": "pl"}, {"datetime_column": "no"}]
)
def test_a_source_offers_all_its_own_headers_even_if_it_fails(tmp_path, options):
    frame = hours().rename_axis("time")
    frame.to_csv(tmp_path / "a.csv")
    frame.to_parquet(tmp_path / "a.parquet")
    sources = [ts.CsvSource(tmp_path / "a.csv"), ts.ParquetSource(tmp_path), ts.FrameSource(frame)]

    offered = [set(source_columns(replace(source, **options), None)) for source in sources]

    assert offered == [{"time", "price", "load"}] * 3


def test_the_headers_follow_the_file(tmp_path):
    path = tmp_path / "a.csv"
    hours().to_csv(path, index_label="time")
    source = ts.CsvSource(path)
    source_columns(source, None)

    path.write_text("Prices\nday;wind\n2024-01-01;1\n")
    assert source_columns(source, None) == ["day", "wind"]
    path.write_bytes(b"\xff")
    assert source_columns(source, None) == []


def test_another_source_offers_what_it_gave_without_a_new_fetch():
    source = Fixed(hours())
    trace = wb.trace(ts.DataPipeline([source]), **JANUARY)

    assert (source_columns(source, trace[0]), source.calls) == (["price", "load"], 1)
