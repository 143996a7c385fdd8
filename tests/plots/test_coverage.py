import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.frames import JANUARY, hours, pipeline_of
from workbench import plots
from workbench.plots.families import fold
from workbench.plots.timed_frame import TimedFrame
from workbench.timeseries import (
    DSTNormalizeTransformer,
    ImputeTransformer,
    LagTransformer,
    TimezoneTransformer,
)


def marked(figure):
    """The start of each bin that is not complete, and what the hover says of it."""
    heatmap = figure.data[0]
    return [heatmap.text[row][n] for row, n in np.argwhere(np.array(heatmap.z) > 0)]


@pytest.mark.parametrize("absent", [False, True])
def test_one_missing_hour_in_ten_years_shows_and_the_bins_follow_the_zoom(absent):
    frame = hours("2015-01-01", tz="Europe/Warsaw", x=np.ones(87_672))
    frame.loc["2019-10-27 07:00", "x"] = np.nan
    pipeline = pipeline_of(frame=frame.dropna() if absent else frame, timezone="Europe/Warsaw")
    t = wb.trace(pipeline, start="2015", end="2024")

    whole, day = plots.coverage(t), plots.coverage(t, start="2019-10-27", end="2019-10-27")

    assert marked(whole) == ["1 Oct 2019: 1 hour missing"]
    assert whole.layout.yaxis2.ticktext == ("99.99%",)
    assert marked(day) == ["27 Oct 2019 07:00: 1 hour missing"]
    assert len(day.data[0].z[0]) == 25


@pytest.mark.parametrize("end", ["2024-10-28", "2024-10-29"])
def test_gaps_found_quickly_or_kept_from_another_step_are_those_found_afresh(end):
    random = np.random.default_rng(0)
    shares = [0, 0.05, 0.3, 0.6, 0.95, 1] * 4
    columns = {f"c{n}": np.where(random.random(97) < p, np.nan, 1) for n, p in enumerate(shares)}
    columns["coarse"] = np.where(np.arange(97) % 3, np.nan, 1)
    frame = hours("2024-10-25", tz="Europe/Warsaw", **columns)
    steps = [TimezoneTransformer(), ImputeTransformer(["c1", "c2"]), LagTransformer("c3")]
    pipeline = pipeline_of(*steps, DSTNormalizeTransformer(), frame=frame, timezone="Europe/Warsaw")
    t, found = wb.trace(pipeline, start="2024-10-25", end=end), None
    assert t.ok

    for step in [*t.steps, *reversed(t.steps)]:
        found, afresh = TimedFrame(t, step, found), TimedFrame(t, step)
        afresh._is_grid = False
        for column in range(step.shape[1]):
            gaps, own = found.coverage(column)
            np.testing.assert_array_equal(gaps, afresh.coverage(column).gaps)
            assert own == afresh.coverage(column).coarser_step


def test_data_that_stops_before_the_runs_end_is_missing():
    figure = plots.coverage(wb.trace(pipeline_of(), start="2024-01-01", end="2024-01-04"))

    assert figure.layout.yaxis2.ticktext == ("75.00%", "75.00%")


def test_days_of_24_hours_on_a_wall_clock_are_complete():
    frame = hours(tz="Europe/Warsaw", x=np.ones(8784))
    steps = [TimezoneTransformer(), DSTNormalizeTransformer()]
    t = wb.trace(
        pipeline_of(*steps, frame=frame, timezone="Europe/Warsaw"), start="2024", end="2024"
    )

    assert marked(plots.coverage(t)) == []


def test_with_many_columns_families_fold_and_the_worst_come_first():
    columns = {f"price_h{n:02}": np.ones(744) for n in range(24)} | {"a": 1.0, "z": 1.0}
    frame = hours(**columns)
    frame.iloc[:186, 7] = np.nan
    frame.iloc[:372, -1] = np.nan

    layout = plots.coverage(wb.trace(pipeline_of(frame=frame), **JANUARY)).layout

    assert layout.yaxis.ticktext == ("z", "price_h00…23 (24)", "a")
    assert layout.yaxis2.ticktext == ("50.00%", "75.00%", "100%")


def test_names_fold_on_the_number_that_gathers_most():
    names = [f"p_s{slot}_d-{lag}" for slot in range(5) for lag in (1, 2, 7)]

    assert [family.label for family in fold([*names, "x1", "x2"])] == [
        *(f"p_s0…4_d-{lag} (5)" for lag in (1, 2, 7)),
        "x1",
        "x2",
    ]


def test_a_name_is_neither_markup_nor_tex():
    frame = hours(**{"a<b>c</b> & $d$": [1.0]})

    figure = plots.coverage(wb.trace(pipeline_of(frame=frame), **JANUARY))

    assert figure.layout.yaxis.ticktext == ("a&lt;b&gt;c&lt;/b&gt; &amp; &#36;d&#36;",)


def test_a_step_with_nothing_to_plot_says_so():
    t = wb.trace(pipeline_of(), start=pd.Timestamp("2030-01-01"), end="2030")

    with pytest.raises(ValueError, match="frame of Join is empty"):
        plots.coverage(t)


def test_a_feed_that_degrades_to_one_value_a_day_is_missing_not_coarser():
    frame = hours(x=np.ones(744))
    frame.loc[(frame.index.day > 10) & (frame.index.hour > 0), "x"] = np.nan

    layout = plots.coverage(wb.trace(pipeline_of(frame=frame), **JANUARY)).layout

    assert layout.yaxis2.ticktext == ("35.08%",)


def test_a_column_that_is_coarser_throughout_says_so():
    frame = hours(x=np.ones(744), daily=[1.0, *[np.nan] * 23] * 31)

    layout = plots.coverage(wb.trace(pipeline_of(frame=frame), **JANUARY)).layout

    assert layout.yaxis.ticktext == ("x", "daily, every 1 day")
    assert layout.yaxis2.ticktext == ("100%", "100%")


@pytest.mark.parametrize("freq", ["MS", "ME"])
def test_a_missing_month_is_that_month_and_no_other(freq):
    months = pd.date_range("2015", "2024-12-31", freq=freq, tz="Europe/Warsaw")
    frame = pd.DataFrame({"x": 1.0}, index=months.delete(88))
    t = wb.trace(pipeline_of(frame=frame, timezone="Europe/Warsaw"), start="2015", end="2024")

    assert marked(plots.coverage(t)) == ["1 May 2022: 31 days missing"]


@pytest.mark.parametrize("zone", ["Europe/Warsaw", "America/Denver"])
def test_an_empty_label_on_a_wall_clock_stays_empty(zone):
    steps = TimezoneTransformer(zone), DSTNormalizeTransformer()
    t = wb.trace(pipeline_of(*steps), **JANUARY)

    instants = TimedFrame(t, t.steps[-1]).instants_of([None, "2024-01-02"])

    assert instants.tolist() == [pd.NaT.value, pd.Timestamp("2024-01-02", tz=zone).value]
