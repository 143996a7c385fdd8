import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.timeseries.cache.publisher import Publisher, hours, run, utc
from workbench.engine.plan import plan_of

DATES = {"start": "2024-01-01", "end": "2024-01-04"}


def refetched(source, cache, corrected=None):
    view = wb.show(ts.DataPipeline([source]), **DATES, cache=cache)
    view.wait(30)
    source.table = corrected
    view.preview(refetch=True)
    return view.wait(30)


@pytest.mark.parametrize("cache", [True, "held.parquet"])
@pytest.mark.parametrize("opening", [wb.show, wb.build])
def test_a_refetch_asks_the_source_and_later_runs_get_its_answer(cache, opening):
    view = opening(ts.DataPipeline([source := Publisher(hours())]), **DATES, cache=cache)
    source.table["price"] *= 2
    view.preview(refetch=True)

    assert view.wait(30).result["price"].iloc[0] == 1
    assert (run(source, cache=cache)["price"].iloc[0], len(source.asked)) == (1, 2)


def test_rows_that_a_refetch_found_withdrawn_do_not_come_back():
    source = Publisher(hours())
    refetched(source, True, corrected=hours().drop(hours().index[24:48]))

    assert len(run(source)) == 72


@pytest.mark.parametrize("cache", [True, "held.parquet"])
def test_a_refetch_that_fails_loses_nothing(cache):
    source = Publisher(hours())

    assert not refetched(source, cache).ok
    assert len(run(source, cache=cache)) == 96


@pytest.mark.parametrize("cache", [True, "held.parquet"])
def test_a_refetch_that_gets_no_rows_loses_nothing(cache):
    source = Publisher(hours())

    assert refetched(source, cache, corrected=hours().iloc[:0]).result.empty
    assert len(run(source, cache=cache)) == 96


def test_an_expired_stretch_is_not_served_from_an_earlier_trace():
    pipeline = ts.DataPipeline([source := Publisher(hours())])
    earlier = wb.trace(pipeline, **DATES, cache=True)
    source.table = hours() * 2
    plan_of(earlier.pipeline, **earlier.arguments).steps[0].cache.expire(
        utc("2024-01-01"), utc("2024-01-02")
    )

    prices = wb.trace(pipeline, **DATES, cache=True, reuse=earlier).result["price"]

    assert prices.iloc[[0, 24]].tolist() == [1, 24.5]
