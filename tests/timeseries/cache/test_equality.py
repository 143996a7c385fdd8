from contextlib import chdir
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench.timeseries as ts
from tests.timeseries.cache.publisher import Publisher, hours, run, utc

FIRST = utc("2023-12-28")


def patchy():
    table = hours(FIRST.tz_localize(None), days=8)
    row = np.arange(len(table))
    table.insert(0, "late", table["price"].where(row >= 120))
    table["early"] = table["price"].where(row < 50)
    table["count"] = np.where(row == 100, np.nan, row)
    table["code"] = [f"{number:03}" for number in row]
    return table.drop(table.index[70:75])


class Inferring(Publisher):
    def fetch(self, start, end):
        rows = super().fetch(start, end)
        whole = "count" in rows and rows["count"].notna().all()
        return rows.astype({"count": "int64"}) if whole else rows


class Carrying(Publisher):
    """Reports the running day's and year's value at `start`, in chunks of two days."""

    cache_timezone = "Europe/Warsaw"

    def column_periods(self):
        return {"daily": "1D", "yearly": "YS"}

    def fetch(self, start, end):
        rows = super().fetch(start, end)
        local = rows.index.tz_convert(self.cache_timezone)
        opens_day = (local.hour == 0) | (rows.index == start)
        opens_year = (opens_day & (local.day_of_year == 1) & (local.hour == 0)) | (local == start)
        rows = rows.assign(
            daily=np.where(opens_day, local.day + 0.5, np.nan),
            yearly=np.where(opens_year, local.year + 0.5, np.nan),
        )
        return rows.dropna(axis=1, how="all")

    def fetch_chunks(self, start, end):
        whole = self.fetch(start, end)
        for first in reversed(pd.date_range(start, end, freq="2D", inclusive="left")):
            last = min(end, first + pd.Timedelta(days=2))
            rows = whole[(whole.index >= first) & (whole.index < last)]
            yield first, last, rows.dropna(axis=1, how="all")


SOURCES = {
    "partial columns": lambda: Inferring(patchy()),
    "values at start": lambda: Carrying(hours("2023-12-28", days=8)),
    "calendar": lambda: ts.CalendarSource("PL", holidays="name", hour="number"),
}
EDGE = st.integers(0, 192) | st.integers(1, 8).map(lambda day: day * 24 - 1)
RANGES = st.lists(st.sets(EDGE, min_size=2, max_size=2).map(sorted), min_size=2, max_size=5)


@pytest.mark.parametrize("kind", SOURCES)
@settings(max_examples=20)
@given(ranges=RANGES, zone=st.sampled_from([None, "Europe/Warsaw"]))
def test_any_sequence_of_cached_runs_equals_uncached_ones(kind, ranges, zone):
    source = SOURCES[kind]()
    with TemporaryDirectory() as folder, chdir(folder):
        for edges in [*ranges, ranges[0]]:
            start, end = (FIRST + pd.Timedelta(hours=edge) for edge in edges)
            pd.testing.assert_frame_equal(
                run(source, start, end, timezone=zone),
                run(source, start, end, False, timezone=zone),
                check_exact=True,
                check_freq=kind == "calendar",
            )


@pytest.mark.parametrize("start", ["2024-01-03 00:00", "2024-01-03 06:00"])
def test_a_run_that_starts_in_a_later_chunk_has_the_running_values(start):
    source = SOURCES["values at start"]()
    run(source, "2023-12-28", "2024-01-04")
    first = run(source, start, "2024-01-04")
    source.asked.clear()

    assert first.loc[utc(start), ["daily", "yearly"]].tolist() == [3.5, 2024.5]
    assert run(source, start, "2024-01-04").equals(first)
    assert source.asked == []


def test_a_range_that_had_to_be_fetched_whole_is_served_the_next_time():
    source = Publisher(patchy())
    run(source, "2023-12-28", "2024-01-04")
    assert "late" not in run(source, "2023-12-28", "2023-12-29")
    source.asked.clear()

    assert "late" not in run(source, "2023-12-28", "2023-12-29")
    assert source.asked == []


@pytest.mark.parametrize("cache", [True, "held.parquet"])
def test_history_is_served_from_the_cache(cache):
    source = Publisher(hours())
    pipeline = ts.DataPipeline([source], [ts.LagTransformer("price", 24)])
    expected = pipeline.run("2024-01-05", "2024-01-05", history="auto")
    pipeline.run("2024-01-05", "2024-01-05", cache, history="auto")
    source.asked.clear()

    result = pipeline.run("2024-01-05", "2024-01-05", cache, history="auto")

    pd.testing.assert_frame_equal(result, expected)
    assert source.asked == []
