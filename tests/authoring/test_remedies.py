import numpy as np
import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.frames import Apply
from workbench.authoring.timeseries import TimeSeriesDraft
from workbench.authoring.timeseries.remedies import remedies

ZONE = "Europe/Warsaw"
YEAR = {"start": "2024-01-01", "end": "2024-12-31"}
LOCAL, COVERAGE = ts.TimezoneTransformer(), ts.CoverageValidator()


def prices(*, empty=(), absent=(), first="2024-01-01", freq="h", rows=120):
    index = pd.date_range(first, periods=rows, freq=freq, tz=ZONE)
    frame = pd.DataFrame({"price": np.arange(float(rows)), "load": 5.0}, index)
    frame.iloc[list(empty), 0] = np.nan
    return frame.drop(index[list(absent)])


def draft_of(frame, *transformers, check=COVERAGE, stage="validators"):
    sources = [ts.FrameSource(frame)]
    return TimeSeriesDraft.of(
        ts.DataPipeline(sources, transformers, timezone=ZONE, **{stage: [check]})
    )


def traced(draft):
    trace = wb.trace(draft.pipeline(), **YEAR)
    assert trace.ok
    return trace


def offered(draft, column=None):
    trace = traced(draft)
    return remedies(draft, next(f for f in trace.findings if f.column == column), trace)


def mended(draft, column=None, choice=0):
    """The transformers after a remedy, which must leave no finding about the column."""
    remedy = offered(draft, column)[choice]
    assert remedy.draft.find(remedy.item)[0] == "transformers"
    assert [f for f in traced(remedy.draft).findings if f.column == column] == []
    return remedy.draft.enabled("transformers")


def impute(limit, method="ffill", columns="price"):
    return ts.ImputeTransformer(columns, method, limit)


def test_a_short_gap_is_filled_from_the_last_value_or_the_day_before():
    draft = draft_of(prices(empty=[30, 50, 51]), LOCAL)

    assert [remedy.label for remedy in offered(draft, "price")] == [
        "Fill gaps of up to 2 hours in 'price' from the last value",
        "Fill gaps of up to 2 hours in 'price' from the day before",
    ]
    assert mended(draft, "price") == [LOCAL, impute("2h")]
    assert mended(draft, "price", 1) == [LOCAL, impute("2h", "previous_day")]


def test_a_gap_of_half_a_day_is_filled_from_the_day_before():
    assert mended(draft_of(prices(empty=range(30, 42))), "price") == [impute("12h", "previous_day")]


@pytest.mark.parametrize(
    ("draft", "column"),
    [
        (draft_of(prices(empty=range(30, 60))), "price"),
        (draft_of(prices(empty=range(30, 57)), impute("25h")), "price"),
        (draft_of(prices(empty=range(2, 14))), "price"),
        (draft_of(prices(empty=[0]), check=ts.CoverageValidator("price")), "price"),
        (
            draft_of(
                prices(empty=[50]),
                ts.LagTransformer("price", 3),
                check=ts.CoverageValidator(start="2024-01-01"),
            ),
            "price_h-3",
        ),
        (draft_of(prices(), check=ts.PlausibilityValidator({"price": [0, 9]})), "price"),
        (draft_of(prices(empty=[9], freq="2h"), check=ts.CoverageValidator(freq="1h")), "price"),
    ],
    ids=[
        "outage",
        "rest of an outage",
        "no day before",
        "late start",
        "start of a lag",
        "range",
        "step",
    ],
)
def test_what_no_step_can_soundly_mend_gets_no_remedy(draft, column):
    assert offered(draft, column) == []


@pytest.mark.parametrize(
    ("reader", "column"),
    [
        (ts.LagTransformer("price", 1, "1D"), "price_d-1"),
        (ts.DailyStatsTransformer("price"), "price_day_mean"),
        (ts.DailyProfileTransformer("price"), "price_h02"),
        (ts.LambdaTransformer(columns={"net": "load - price"}), "net"),
        (ts.ResampleTransformer("1D"), "price"),
        (ts.DSTNormalizeTransformer(), "price"),
    ],
)
def test_a_gap_is_filled_in_the_column_that_it_comes_from_before_that_is_read(reader, column):
    assert mended(draft_of(prices(empty=[50]), LOCAL, reader), column) == [
        LOCAL,
        impute("1h"),
        reader,
    ]


@pytest.mark.parametrize("column", ["price", "price_h-1"])
def test_absent_rows_are_made_before_they_are_filled(column):
    lag, resample = ts.LagTransformer("price"), ts.ResampleTransformer("1h")
    expected = [LOCAL, resample, impute("1h"), lag]

    assert mended(draft_of(prices(absent=[50]), LOCAL, lag), column) == expected
    assert mended(draft_of(prices(absent=[50]), LOCAL, resample, lag), column) == expected


def test_daily_values_are_filled_by_rows_and_never_moved_to_other_days():
    days = prices(absent=[9, 10], freq="D")

    assert mended(draft_of(days, LOCAL), "price") == [
        LOCAL,
        ts.ResampleTransformer("1D"),
        impute(2),
    ]
    assert offered(draft_of(days), "price") == []


def test_a_gap_that_a_step_made_is_filled_after_that_step():
    draft = draft_of(prices(), Apply(lambda df: df.mask(df == 50)))

    assert mended(draft, "price")[1:] == [impute("1h")]


def test_a_second_column_joins_the_impute_step_that_is_there():
    draft = draft_of(prices(absent=[50]), ts.ResampleTransformer(), impute("1h"))

    assert mended(draft, "load")[1:] == [impute("1h", columns=["price", "load"])]


def test_a_step_that_is_switched_off_keeps_its_place():
    lag = ts.LagTransformer("price")
    draft = draft_of(prices(empty=[50]), ts.ResampleTransformer(), LOCAL, lag)
    draft = draft.changed(draft.items["transformers"][0].id, enabled=False)

    assert mended(draft, "price") == [LOCAL, impute("1h"), lag]


def test_a_source_check_offers_its_remedy_once():
    draft = draft_of(prices(empty=[50]), stage="source_validators")

    remedy = offered(draft, "price")[0]

    assert traced(remedy.draft).result["price"].iloc[50] == 49
    assert offered(remedy.draft, "price") == []


def test_a_stray_value_is_resampled_onto_the_grid():
    frame = prices()
    frame.loc[frame.index[50] + pd.Timedelta("30min")] = 1.0

    assert mended(draft_of(frame, LOCAL), "price") == [LOCAL, ts.ResampleTransformer("1h")]


@pytest.mark.parametrize(("choice", "freq"), [(0, "1h"), (1, "15min")])
def test_a_coarser_column_is_resampled_either_way(choice, freq):
    frame = prices(freq="15min", empty=[row for row in range(120) if row % 4])

    assert mended(draft_of(frame), "price", choice) == [ts.ResampleTransformer(freq)]


def test_the_hour_that_a_day_lag_loses_in_spring_is_made_up():
    lag = ts.LagTransformer("price", 1, "1D")

    steps = mended(draft_of(prices(first="2024-03-29"), LOCAL, lag), "price_d-1")

    assert steps == [LOCAL, ts.DSTNormalizeTransformer(), lag]


def test_days_counted_in_utc_are_moved_to_the_markets_zone():
    assert mended(draft_of(prices(), check=ts.DSTStructureValidator())) == [LOCAL]


@pytest.mark.parametrize(
    ("choice", "step"), [(0, ts.ResampleTransformer()), (1, ts.DSTNormalizeTransformer())]
)
def test_an_autumn_day_of_24_rows_gets_an_empty_row_or_the_wall_clock(choice, step):
    frame = prices(first="2024-10-26", rows=73, absent=[27])

    draft = draft_of(frame, LOCAL, check=ts.DSTStructureValidator())

    assert mended(draft, choice=choice) == [LOCAL, step]


def test_a_finding_as_its_step_reported_it_gets_the_same_remedy():
    draft = draft_of(prices(empty=[50]))
    trace = traced(draft)

    (remedy,) = remedies(draft, trace[-1].reported_findings[0], trace)

    assert remedy.draft.enabled("transformers") == [impute("1h")]


def test_a_trace_of_an_earlier_draft_gives_none():
    trace = traced(draft_of(prices(empty=[50])))

    assert remedies(draft_of(prices(empty=[50]), LOCAL), trace.findings[0], trace) == []
