"""Each transformer's links on generated data, held against running it on other values."""

import numpy as np
import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.timeseries.gappy import CLOCK_CHANGES
from tests.timeseries.transformers.linked import SCOPE, rows_read, traced
from workbench.engine.explain import explain_at
from workbench.engine.expressions.vocabulary import METHODS, WINDOWS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FORMULAS = [
    "x.shift(-2) + x.diff(3) + x.pct_change(-1)",
    "x.shift(2, '1h') + x.shift(1, fill_value=0)",
    "x.rolling(4, 1, True).sum().shift(1)",
    "x.rolling('3h', closed='left').mean()",
    "x.expanding().mean()",
    "x.ewm(span=300).mean()",
    "x.cumsum()",
    "x - x.mean()",
    "x.ffill(limit=1)",
    "x.bfill(limit=2)",
    "x.interpolate()",
    "x.interpolate(limit=1).shift(1).ffill()",
    "x.fillna(x.shift(-3))",
    "x.shift(-1).where(index.dt.hour >= 12, x.shift(2))",
    "x.mask(x.shift(1).isna())",
]
STEPS = {
    "timezone": lambda step: ts.TimezoneTransformer("Asia/Tokyo"),
    "mean": lambda step: ts.ResampleTransformer("2h"),
    "sum by 45min": lambda step: ts.ResampleTransformer("45min", "sum"),
    "last": lambda step: ts.ResampleTransformer("3h", "last"),
    "unfilled": lambda step: ts.ResampleTransformer("30min", fill="none"),
    "ffill": lambda step: ts.ImputeTransformer("x", limit=2, flag=False),
    "by day": lambda step: ts.ImputeTransformer("x", "previous_day", flag=False, suffix="_f"),
    "dst": lambda step: ts.DSTNormalizeTransformer(step),
    "lag": lambda step: ts.LagTransformer("x", [1, -1], "1D"),
    "hours": lambda step: ts.LagTransformer("x", [3], "1h"),
    "profile": lambda step: ts.DailyProfileTransformer("x", step),
    "stats": lambda step: ts.DailyStatsTransformer("x", ["mean", "last"], step),
    "select": lambda step: ts.SelectTransformer("x*"),
    "rename": lambda step: ts.RenameTransformer({"x": "y"}),
    "rolling": lambda step: ts.RollingTransformer("x", "3h", ["mean", "max"]),
    "rolling day": lambda step: ts.RollingTransformer("x", "1D", "sum", 0.5, include_current=True),
    "daily row": lambda step: ts.DailyRowTransformer("02:00"),
    "carry": lambda step: ts.CarryForwardTransformer("x", "1h"),
    "entries": lambda step: ts.LambdaTransformer(
        columns={"x": "x.shift(1)", "a": "x.rolling(2).sum()", "b": "a.shift(-1) + 3 * x"}
    ),
} | {text: lambda _, text=text: ts.LambdaTransformer(columns={"y": text}) for text in FORMULAS}


def generated(seed):
    """Around a clock change, with empty cells, absent rows and, at times, a coarser stretch."""
    rng = np.random.default_rng(seed)
    (zone, change), step = CLOCK_CHANGES[seed % 4], ["1h", "30min"][seed // 2 % 2]
    start = pd.Timestamp(change) - pd.Timedelta("4h")
    index = pd.date_range(
        start, periods=int(pd.Timedelta("46h") / pd.Timedelta(step)), freq=step, tz=zone
    )
    values = rng.uniform(1, 2, len(index))
    late = np.arange(len(index)) > 0.65 * len(index) if seed < 2 else np.ones(len(index), bool)
    values[late & (rng.random(len(index)) < 0.15)] = np.nan
    if seed % 3 == 0:
        values[-15::2] = np.nan
    return pd.DataFrame({"x": values}, index)[~late | (rng.random(len(index)) < 0.95)], step


@pytest.mark.parametrize("name", STEPS)
def test_value_links_name_just_the_values_that_move_a_cell(name):
    # The transformers meet every clock change, and each formula one of them.
    for seed in [FORMULAS.index(name) % 4] if name in FORMULAS else range(4):
        before, step = generated(seed)
        transformer = STEPS[name](step)
        trace = traced(transformer, before)
        after = trace.result
        columns = [column for column in after if column != "is_dst_adjusted"][-3:]
        present = np.flatnonzero(before["x"].notna())
        moves = {}
        for source in present:
            other = before.copy()
            other.iloc[source] += 100
            with SCOPE.active():
                again = transformer.transform(other)[columns]
            moves[source] = ~np.isclose(again, after[columns], equal_nan=True)

        assert trace["step"].links.exact
        for row, at in np.argwhere(after[columns].notna()):
            named = rows_read(trace, columns[at], row) & moves.keys()
            assert named == {source for source in moves if moves[source][row, at]}, (seed, row, at)


@pytest.mark.parametrize("name", STEPS)
def test_only_cells_that_some_link_names_matter_by_being_empty(name):
    rng = np.random.default_rng(0)
    for seed in (0, 3):
        before, step = generated(seed)
        transformer = STEPS[name](step)
        trace = traced(transformer, before)
        column = [column for column in trace.result if column != "is_dst_adjusted"][-1]
        for row in rng.choice(max(len(trace.result) - 2, 1), 6):
            named = list(rows_read(trace, column, row, "value", "condition"))
            value = trace.result[column].iloc[row]
            if pd.isna(value):
                continue
            values = np.where(rng.random(len(before)) < 0.3, np.nan, rng.random(len(before)))
            values[named] = before["x"].iloc[named]
            with SCOPE.active():
                again = transformer.transform(before.assign(x=values))[column].iloc[row]
            assert again == pytest.approx(value), (seed, row)


@pytest.mark.parametrize("name", STEPS)
def test_a_frame_without_rows_has_links_for_its_columns(name):
    before, step = generated(0)
    origins = traced(STEPS[name](step), before[:0])["step"].column_origins

    assert None not in origins.values()


@pytest.mark.parametrize("name", [name for name in STEPS if name not in FORMULAS])
def test_a_first_question_gets_the_answer_that_all_the_saved_links_give(name, tmp_path):
    before, step = generated(3)
    whole = traced(STEPS[name](step), before)
    whole.save(tmp_path / "run.trace")
    loaded = wb.load(tmp_path / "run.trace")
    height, width = whole.result.shape
    empty = np.flatnonzero(whole.result.isna().any(axis=1))[:2]
    for column in {0, width - 1}:
        for row in {*range(0, height, 7), *empty.tolist()}:
            first = explain_at(traced(STEPS[name](step), before), None, column, row)
            saved = explain_at(loaded, None, column, row)

            assert repr(first) == repr(saved)
            assert repr(first.conditions) == repr(saved.conditions)


ALONG_ROWS = [f"x.{name}()" for name, method in METHODS.items() if not method.row_wise]
ALONG_ROWS += [f"x.{name}(3).mean()" for name in WINDOWS] + ["(x + 1) in x"]


@pytest.mark.parametrize("text", ALONG_ROWS)
def test_every_word_that_reads_other_rows_says_so(text):
    before = generated(3)[0]
    trace = traced(ts.LambdaTransformer(columns={"y": text}), before)
    roles = "value", "condition", "possible"

    assert any(rows_read(trace, "y", row, *roles) - {row} for row in range(len(before)))
    assert ts.LambdaTransformer(columns={"y": text}).reach() != ts.Reach()


@pytest.mark.parametrize("method", ["bfill", "interpolate"])
def test_a_fill_from_later_rows_shows_even_without_a_gap(method):
    trace = traced(ts.LambdaTransformer(columns={"y": f"x.{method}()"}), generated(0)[0][:9])

    assert rows_read(trace, "y", 4) == {4}
    assert rows_read(trace, "y", 4, "possible") == {5}


def test_a_long_chain_of_entries_that_each_read_the_last_twice_stays_small():
    shifts = {f"a{n + 1}": f"a{n} + a{n}.shift(1, fill_value=0)" for n in range(30)}
    windows = {f"b{n + 1}": f"b{n} + b{n}.rolling({n + 2}, 1).sum()" for n in range(30)}
    entries = {"a0": "x", "b0": "x"} | shifts | windows
    trace = traced(ts.LambdaTransformer(columns=entries), generated(0)[0])

    assert rows_read(trace, "a30", 35) == set(range(5, 36))
    assert not trace.explain("b30", trace.result.index[35]).exact
