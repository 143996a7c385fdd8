import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.frames import JANUARY, Apply, hours, pipeline_of
from workbench import plots
from workbench.plots.thinning import extremes
from workbench.timeseries import (
    DSTNormalizeTransformer,
    ImputeTransformer,
    LagTransformer,
    TimezoneTransformer,
)

nan = np.nan


def drawn(figure):
    return {trace.name: trace for trace in figure.data}


def test_gaps_stay_gaps_and_filled_values_are_marked():
    frame = hours(x=[1, 2, nan, nan, 5, 6, 7, 8])
    t = wb.trace(
        pipeline_of(ImputeTransformer("x", limit=1), frame=frame),
        start="2024-01-01",
        end="2024-01-01 08:00",
    )

    lines = drawn(plots.series(t, "x"))

    assert lines["before"].y == (1, 2, None, 5, 6, 7, 8)
    assert lines["at this step"].y == (1, 2, 2, None, 5, 6, 7, 8)
    assert (lines["filled"].x, lines["filled"].y) == (("2024-01-01T02:00",), (2,))
    assert "1 hour missing" in lines["gap"].text[0]


def test_a_long_series_keeps_its_spikes_and_gaps_and_regains_detail_on_zoom():
    values = np.random.default_rng(0).normal(size=87_672)
    values[[30_000, 30_001, 60_000]] = 99, -99, nan
    t = wb.trace(pipeline_of(frame=hours("2015-01-01", x=values)), start="2015", end="2024")

    whole = drawn(plots.series(t, "x"))["at this step"].y
    day = drawn(plots.series(t, "x", start="2015-01-02", end="2015-01-02"))["at this step"].y

    assert len(whole) < 2000
    assert {99, -99, None} <= set(whole)
    assert day == tuple(values[23:49])


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=200), st.integers(1, 20))
def test_thinning_keeps_each_pixels_extremes(numbers, width):
    values, times = np.array(numbers, float), np.arange(len(numbers))

    kept = extremes(times, values, (0, len(times)), width)

    pixels = times * width // len(times)
    assert len(kept) <= 2 * width + 2
    for pixel in set(pixels):
        every, few = values[pixels == pixel], values[kept][pixels[kept] == pixel]
        assert (few.min(), few.max()) == (every.min(), every.max())


def test_time_runs_forward_through_the_repeated_hour_with_labels_on_the_markets_clock():
    frame = hours("2024-10-27 00:00", tz="Europe/Warsaw", x=np.arange(6.0))
    t = wb.trace(
        pipeline_of(frame=frame, timezone="Europe/Warsaw"),
        start="2024-10-27",
        end="2024-10-27 05:00",
    )

    figure = plots.series(t, "x")

    line = drawn(figure)["at this step"]
    assert list(line.x) == sorted(set(line.x))
    assert line.text[2:4] == ("2024-10-27 02:00 +02:00", "2024-10-27 02:00 +01:00")
    ticks = dict(zip(figure.layout.xaxis.tickvals, figure.layout.xaxis.ticktext, strict=True))
    assert [ticks[x] for x in line.x[2:5]] == ["02:00 CEST", "02:00 CET", "03:00"]


@pytest.mark.parametrize("day", ["2024-03-31", "2024-10-27"])
def test_a_wall_clock_index_lines_up_with_the_step_before_it(day):
    frame = hours(day, tz="Europe/Warsaw", x=np.arange(8.0))
    steps = [TimezoneTransformer(), DSTNormalizeTransformer()]
    t = wb.trace(pipeline_of(*steps, frame=frame, timezone="Europe/Warsaw"), start=day, end=day)

    lines = drawn(plots.series(t, "x"))

    before, after = lines["before"], lines["at this step"]
    assert list(after.x) == sorted(after.x)
    assert (after.x[0], after.x[-1]) == (before.x[0], before.x[-1])


def test_by_default_a_new_column_is_shown_beside_the_one_it_came_from():
    t = wb.trace(pipeline_of(LagTransformer("load", 2)), **JANUARY)

    lines = drawn(plots.series(t))

    assert (lines["from load"].y[:2], lines["at this step"].y[:2]) == ((1000, 1001), (1000, 1001))
    assert lines["at this step"].x[0] == lines["from load"].x[2]


@pytest.mark.parametrize(
    ("column", "cause"), [("pric", "Did you mean 'price'"), ("name", "numbers")]
)
def test_a_column_that_cannot_be_charted_is_named(column, cause):
    t = wb.trace(pipeline_of(frame=hours(price=[1.0], name=["a"])), **JANUARY)

    with pytest.raises(ValueError, match=cause):
        plots.series(t, column)


def test_an_infinity_breaks_the_line_and_is_marked():
    t = wb.trace(pipeline_of(frame=hours(x=[1, 2, np.inf, 4, 5])), **JANUARY)

    lines = drawn(plots.series(t, "x"))

    assert lines["at this step"].y == (1, 2, None, 4, 5)
    assert lines["infinite"].text == ("2024-01-01 02:00 +00:00<br>inf",)


def test_changes_too_dense_for_rings_are_counted_along_the_top():
    frame = hours(price=np.arange(1.0, 721))
    doubled = Apply(lambda df: df.mask(df > 300, 2 * df))

    figure = plots.series(wb.trace(pipeline_of(doubled, frame=frame), **JANUARY))

    (marks,) = [trace for trace in figure.data if trace.name == "changed"]
    counts = [int(text.rpartition("<br>")[2].removesuffix(" changed")) for text in marks.text]
    assert (sum(counts), set(marks.y)) == (420, {1})
    assert pd.Timestamp(marks.customdata[0][0], unit="ms", tz="UTC") == frame.index[300]
