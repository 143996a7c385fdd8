"""Explanations of random pipelines on generated data, held against the pipelines themselves."""

import numpy as np
import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.timeseries.gappy import random_case

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FORMULAS = {"move": "price.diff() + load.shift(2)", "level": "move.rolling(3, 1).mean()"}
COMPUTED = ("_imputed", "_day_min", "_day_max", "is_dst_adjusted", "hour")


def traced(seed, *, formulas):
    """The source's frame, a function that runs the pipeline on another one, and the trace."""
    pipeline, _, days = random_case(seed)
    source, *others = pipeline.sources
    steps = [s for s in pipeline.transformers if formulas or type(s) is not ts.LambdaTransformer]
    steps += [ts.LambdaTransformer(columns=FORMULAS)] if formulas else []
    span = {"start": pd.Timestamp(days[0]).date() - pd.Timedelta(days=7), "end": days[-1]}

    def on(frame):
        return ts.DataPipeline([ts.FrameSource(frame), *others], steps, timezone=pipeline.timezone)

    trace = wb.trace(on(source.df), **span)
    return source.df, lambda frame: on(frame).run(**span), trace, days[2]


def some_cells(result, change, rng, number):
    """Half lie in the small hours of the clock change, or were filled."""
    wall = result.index.tz_localize(None)
    awkward = (wall >= change) & (wall <= f"{change} 03:00")
    awkward |= result.get("price_imputed", 0) == 1
    names = [name for name in result if "load_" not in name or name.endswith(("00", "02", "-1"))]
    for n in range(number):
        rows = np.flatnonzero(awkward) if n % 2 and awkward.any() else len(result)
        yield str(rng.choice(names)), int(rng.choice(rows))


def scrambled(frame, rng):
    """Other values, and the same empty cells."""
    return frame.assign(
        price=frame["price"] + rng.normal(50, 100, len(frame)),
        load=frame["load"] + rng.integers(1, 1000, len(frame)),
        peak=~frame["peak"],
        area=frame["area"] + "-east",
    )


@pytest.mark.parametrize("seed", range(30))
def test_no_cell_outside_the_origins_changes_the_explained_one(seed):
    rng = np.random.default_rng(seed)
    frame, run, trace, change = traced(seed, formulas=True)
    result = trace.result

    for column, row in some_cells(result, change, rng, 6):
        explanation = trace.explain(column, result.index[row])
        other = scrambled(frame, rng)
        for origin in explanation.origins:
            if origin.step == "FrameSource":
                other.loc[origin.row, origin.column] = frame.loc[origin.row, origin.column]
        value, again = result[column].iloc[row], run(other)[column].iloc[row]

        assert explanation.exact
        # pandas' rolling sums carry rounding errors from rows that have left the window.
        assert pd.isna(again) if pd.isna(value) else again == pytest.approx(value), explanation
        if pd.isna(value) and not any(pd.isna(origin.value) for origin in explanation.origins):
            assert any("empty: " in hop.sentence for hop in explanation.hops), explanation


@pytest.mark.parametrize("seed", range(30))
def test_the_origins_reproduce_means_and_copies(seed):
    rng = np.random.default_rng(seed)
    frame, _, trace, change = traced(seed, formulas=False)
    result = trace.result
    result = result[[name for name in result if name.startswith(("price", "load", "area"))]]
    checked = 0

    for column, row in some_cells(result, change, rng, 20):
        if pd.isna(value := result[column].iloc[row]) or column.endswith(COMPUTED):
            continue
        explanation = trace.explain(column, result.index[row])
        values = [frame.loc[origin.row, origin.column] for origin in explanation.origins]
        if isinstance(value, str):
            assert values == [value], explanation
        elif "_day_mean" in column or any("weighted" in hop.sentence for hop in explanation.hops):
            # A value that fills or borders several slots counts more than once.
            assert min(values) - 1e-9 <= value <= max(values) + 1e-9, explanation
        else:
            assert np.mean(values) == pytest.approx(value), explanation
        checked += 1
    assert checked


def test_a_cell_from_trims_wider_run_is_not_called_exact():
    hours = pd.date_range("2024-01-01", periods=24 * 30, freq="h", tz="UTC")
    frame = pd.DataFrame({"price": np.arange(len(hours), dtype=float)}, hours)
    frame.loc["2024-01-05":"2024-01-20 05:00"] = np.nan
    pipeline = ts.DataPipeline([ts.FrameSource(frame)], [ts.ImputeTransformer("price")])
    trace = wb.trace(pipeline, start="2024-01-20", end="2024-01-20", history="1D")
    filled, real = (trace.explain("price", trace.result.index[row]) for row in (0, 12))

    assert (filled.exact, filled.origins) == (False, [])
    assert real.exact
    assert [origin.row for origin in real.origins] == [pd.Timestamp("2024-01-20 12:00", tz="UTC")]
