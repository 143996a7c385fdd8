import numpy as np
import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.timeseries.cache.publisher import Publisher, hours, run, utc
from workbench.engine import context
from workbench.timeseries.cache import settling


@pytest.fixture
def set_clock(monkeypatch):
    return lambda text: monkeypatch.setattr(settling, "now", lambda: utc(text))


def trace(source):
    pipeline = ts.DataPipeline([source])
    return wb.trace(pipeline, start="2024-01-01", end="2024-01-04", cache=True)


def cache_of(source):
    return ts.DataPipeline([source])._plan_(preview=True, cache=True).steps[0].cache


def held(source):
    return [(span.start, span.end) for span in cache_of(source).spans()]


def test_only_the_rest_is_fetched_from_its_local_midnight():
    source = Publisher(hours())
    run(source, "2024-01-02", "2024-01-03 12:00", timezone="Europe/Warsaw")
    run(source, "2024-01-02", "2024-01-04", timezone="Europe/Warsaw")

    assert source.asked[1:] == [(utc("2024-01-02 23:00"), utc("2024-01-04 23:00"))]


def test_a_day_fetched_at_noon_comes_back_whole_tomorrow(set_clock):
    source = Publisher(hours().loc[:"2024-01-04 11:00"])
    set_clock("2024-01-04 12:00")
    assert len(run(source, "2024-01-04", "2024-01-04")) == 12

    source.table = hours()
    set_clock("2024-01-05 12:00")
    assert len(run(source, "2024-01-04", "2024-01-04")) == 24


def test_the_last_two_days_are_not_held(set_clock):
    set_clock("2024-01-05 12:00")
    run(source := Publisher(hours()))

    assert held(source) == [(utc("2024-01-01"), utc("2024-01-03"))]


def test_provisional_rows_are_returned_but_not_held():
    source = Publisher(hours())
    source.settled_until = "2024-01-02 06:00"
    result = run(source)

    assert (len(result), result.attrs) == (96, {})
    assert held(source) == [(utc("2024-01-01"), utc("2024-01-02 06:00"))]


def test_a_late_column_is_asked_for_until_it_arrives(set_clock):
    set_clock("2024-01-10")
    complete = hours().assign(load=1.5)
    source = Publisher(complete.assign(load=complete["load"][:48]))
    run(source)
    run(source)  # This answer has no `load` at all.
    source.table = complete

    assert run(source)["load"].count() == 96


@pytest.mark.parametrize("absent", [slice(0, 24), slice(30, 33), slice(90, 96), slice(25, 31, 2)])
def test_absent_rows_are_asked_for_again(absent):
    source = Publisher(hours().drop(hours().index[absent]))
    run(source)
    source.table = hours()

    pd.testing.assert_frame_equal(run(source), hours(days=4), check_freq=False)


def test_one_late_row_does_not_close_a_longer_hole():
    source = Publisher(hours().drop(hours().index[24:30]))
    run(source)
    source.table = hours().drop(hours().index[25:30])
    run(source)
    source.table = hours()

    assert len(run(source)) == 96


@pytest.mark.parametrize(("rows", "fetches"), [(1, 1), (2, 2)])
def test_one_row_stands_for_its_request_and_two_are_never_held(rows, fetches):
    source = Publisher(hours()[:rows])
    run(source)
    run(source)

    assert len(source.asked) == fetches


def test_a_change_of_resolution_is_no_hole():
    quarters = hours("2024-01-03", days=2).resample("15min").ffill()
    run(source := Publisher(pd.concat([hours(days=2), quarters])), end="2024-01-03")

    assert held(source) == [(utc("2024-01-01"), utc("2024-01-04"))]


def test_nightly_holes_cost_few_requests_and_no_more_files(tmp_path):
    source = Publisher(hours(days=30).between_time("06:00", "18:00"))
    counts = []
    for _ in range(3):
        source.asked.clear()
        assert len(run(source, end="2024-01-30")) == 30 * 13
        counts.append(len(list(tmp_path.rglob("*.parquet"))))

    assert len(source.asked) <= 8
    assert counts[1] == counts[2]


def test_what_is_held_is_shown_and_can_be_refreshed():
    source = Publisher(hours().replace(30.5, np.nan))
    trace(source)
    cache = cache_of(source)
    source.table = hours()
    assert [(span.rows, span.empty_cells) for span in cache.spans()] == [(96, 1)]

    cache.expire(utc("2024-01-02"), utc("2024-01-03"))

    assert run(source)["price"].count() == 96
    assert source.asked[1:] == [(utc("2024-01-02"), utc("2024-01-03"))]


class Chunked(Publisher):
    fails_at = None

    def fetch_chunks(self, start, end):
        for day in pd.date_range(start, end, inclusive="left"):
            if day == self.fails_at:
                raise KeyboardInterrupt
            yield day, day + pd.Timedelta(days=1), self.fetch(day, day + pd.Timedelta(days=1))
        context.report_provenance(context.Provenance("the publisher", {"unit": "EUR"}))


@pytest.mark.parametrize("today", ["2024-01-10", "2025-01-01"])
def test_an_interrupted_fetch_keeps_its_finished_chunks(set_clock, today):
    set_clock(today)
    source = Chunked(hours())
    source.fails_at = utc("2024-01-03")
    with pytest.raises(KeyboardInterrupt):
        run(source)
    source.fails_at, source.asked = None, []

    assert len(run(source)) == 96
    assert [start for start, _ in source.asked] == [utc("2024-01-03"), utc("2024-01-04")]


def test_a_subclass_that_overrides_fetch_is_not_bypassed():
    class Doubled(Chunked):
        def fetch(self, start, end):
            return super().fetch(start, end) * 2

        def get_cache_config(self):
            return {"factor": 2}

    run(source := Doubled(hours()))

    assert source.asked == [(utc("2024-01-01"), utc("2024-01-05"))]


def test_served_stretches_are_reported_with_their_origin_and_fetch_time(set_clock):
    set_clock("2024-06-01")
    run(source := Chunked(hours()))
    set_clock("2024-07-01")
    result = trace(source)
    report = result.steps[0].report

    assert [(request.cached, request.status) for request in report.requests] == [(True, None)]
    assert {(p.location, p.details["unit"], p.fetched_at) for p in report.provenance} == {
        ("the publisher", "EUR", utc("2024-06-01").to_pydatetime())
    }
    assert "cache" not in [argument.name for argument in result.overview.arguments]


CELL = """
FACTOR = {factor}
def scale(rows):
    return rows * FACTOR + {offset}
class Edited(Publisher):
    def fetch(self, start, end):
        return scale(super().fetch(start, end)) + {extra}
"""


@pytest.mark.parametrize("cache", [True, "held.parquet"])
@pytest.mark.parametrize("edit", [{}, {"factor": 3}, {"offset": 1}, {"extra": 1}])
def test_running_a_cell_again_fetches_only_if_it_was_edited(cache, edit):
    for settings in ({}, edit):
        names = {"Publisher": Publisher, "__name__": "__main__"}
        exec(CELL.format(**{"factor": 1, "offset": 0, "extra": 0} | settings), names)
        result = run(source := names["Edited"](hours()), cache=cache)

    assert (result["price"].iloc[0], len(source.asked)) == ((1.5, 1) if edit else (0.5, 0))


def test_an_async_source_is_cached():
    class Awaited(Publisher):
        async def fetch(self, start, end):
            return super().fetch(start, end)

    source = Awaited(hours())

    assert run(source).equals(run(source))
    assert len(source.asked) == 1


def test_a_source_without_a_config_writes_nothing(tmp_path):
    assert trace(ts.FrameSource(hours())).ok
    assert cache_of(ts.FrameSource(hours())) is None
    assert list(tmp_path.iterdir()) == []


def test_a_source_with_fixed_days_refuses_another_zone():
    source = Publisher(hours())
    source.index_timezone = "Etc/GMT-1"

    with pytest.raises(ValueError, match="timezone='Etc/GMT-1'"):
        ts.DataPipeline([source], timezone="Europe/Berlin")
