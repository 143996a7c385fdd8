"""The caches that 0.2.0 wrote of generated data go on being used."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import workbench.timeseries as ts
from tests.timeseries.cache.publisher import utc
from workbench.timeseries.cache.piece import Piece
from workbench.timeseries.cache.released import lost_no_warning, released_folder
from workbench.timeseries.cache.store import Store
from workbench.timeseries.scope import RunScope

HERE = Path(__file__).parent


@pytest.mark.parametrize("cache", [True, "held.csv", "folder/"])
def test_built_in_sources_are_served_without_a_fetch(cache, monkeypatch):
    shutil.copytree(HERE / "generated_by_0_2_0", ".", dirs_exist_ok=True)
    shutil.move("sources", ".cache/sources")
    (written,) = Path("folder").glob("*.parquet")
    expected, urls = pd.read_parquet(written), json.loads(Path("urls.json").read_text())
    sources = [
        ts.EntsoeSource("PL", "another key", ["load", "price"], base_url=urls["entsoe"]),
        ts.OpenMeteoSource(52, 21, columns="run", horizon=1, base_url=urls["weather"]),
        ts.CalendarSource("PL", daylight=True),
    ]
    for source in sources:
        for method in {"fetch", "fetch_chunks"} & vars(type(source)).keys():
            monkeypatch.setattr(type(source), method, None)
    pipeline = ts.DataPipeline(sources, timezone="Europe/Warsaw")

    for _ in range(2):
        result = pipeline.run("2024-01-10", "2024-01-11", cache)
        pd.testing.assert_frame_equal(result, expected, check_freq=False)


@pytest.mark.parametrize(
    ("settings", "served"),
    [
        ({"columns": "temperature_2m"}, True),
        ({"columns": "temperature_2m", "model": "gem_global"}, True),
        ({"columns": "temperature_2m", "model": "icon_mix", "api": "single_runs"}, True),
        ({}, False),
        ({"columns": "rain", "api": "single_runs"}, False),
        ({"columns": "apparent_temperature", "model": "ecmwf_ifs025"}, False),
        ({"columns": "temperature_2m", "model": "icon_mix"}, False),
        ({"columns": "temperature_2m", "model": "gfs_graphcast025"}, False),
    ],
    ids=str,
)
def test_weather_that_was_an_hour_off_or_looked_ahead_is_not_taken_over(settings, served):
    scope = RunScope("Europe/Warsaw", utc("2024-01-10"), utc("2024-01-11"))

    assert bool(released_folder(ts.OpenMeteoSource(52, 21, **settings), scope)) == served


def test_calendars_whose_answer_has_changed_are_not_taken_over():
    scope = RunScope(None, utc("2024-01-10"), utc("2024-01-11"))
    rows = pd.DataFrame({"hour": [0, 1]}, pd.date_range(scope.start, periods=2, freq="h"))
    piece = Piece(rows, scope.span, [scope.span], scope.end, "generated")

    assert released_folder(ts.CalendarSource("GB", region="SCT"), scope)
    assert not released_folder(ts.CalendarSource("GB"), scope)
    assert not released_folder(ts.CalendarSource("PL", school_holidays=True), scope)
    assert lost_no_warning(ts.CalendarSource("IN", "UTC"), piece)
    assert not lost_no_warning(ts.CalendarSource("IN", "Asia/Kolkata"), piece)


def test_the_generated_sample_of_format_2_opens():
    (piece,) = Store(HERE / "format_2").read().values()
    (remark,) = piece.remarks

    assert piece.frame["price"].tolist() == [0.5, 1.5, 2.5]
    assert (remark.via, remark.content.message) == ("finding", "Estimated.")
    assert remark.span[0] == utc("2024-01-01")
