"""What a count, a test of the data or a row's place puts in a cell, and what stays quiet."""

import numpy as np
import pandas as pd
import pytest

import workbench as wb

HOUR = pd.Timedelta("1h")


@pytest.fixture
def prices():
    hours = pd.date_range("2024-01-01", periods=4, freq="h")
    return pd.DataFrame({"p": [3.0, 1, 2, 5], "q": [1, 2, 3, 4]}, index=hours)


def listed_in(cases):
    return lambda function: cases.append(function) or function


COUNTS, BRANCHES, EVERYDAY = [], [], []


@listed_in(COUNTS)
def share(df):
    dear = df[df.p > 2]
    df["x"] = len(dear) / len(df)
    return df


@listed_in(COUNTS)
def renumbered(df):
    dear = df[df.p > 2].reset_index(drop=True)
    return df.assign(x=df.q / dear.shape[0])


@listed_in(COUNTS)
def unpacked_and_rounded(df):
    dear = df[df.p > 2]
    rows, _ = dear.shape
    df.loc[:, "x"] = round(rows / 3, 2)
    return df


@pytest.mark.parametrize(
    "function",
    [
        lambda df: df.assign(x=np.full(4, len(df))),
        lambda df: df.assign(x=np.full((4,), fill_value=len(df) / 2)),
        lambda df: df.assign(x=np.repeat(len(df), 4)),
        lambda df: df.assign(x=[len(df)] * 4),
    ],
)
def test_a_count_that_fills_an_array_or_a_list_is_no_constant(function, prices):
    why = wb.trace(function, prices).explain("x", prices.index[0])

    assert (why.exact, {origin.row for origin in why.origins}) == (False, set(prices.index))


def test_a_count_that_only_gives_a_size_leaves_a_constant(prices):
    trace = wb.trace(lambda df: df.assign(x=np.full(len(df), 1), y=[0] * len(df)), prices)

    for column in "xy":
        why = trace.explain(column, prices.index[0])
        assert (why.exact, why.origins) == (True, [])


@pytest.mark.parametrize("function", COUNTS)
def test_a_count_in_a_cell_names_the_cells_that_chose_its_rows(function, prices):
    trace = wb.trace(function, prices)

    why = trace.explain("x", prices.index[0])

    assert why.exact
    assert "counting the rows of dear (2 rows)" in str(why)
    assert [cell.value for cell in why.conditions if cell.column == "p"] == [3.0, 5.0]
    assert [(leak.column, leak.reach) for leak in trace.lookahead()] == [("x", 3 * HOUR)]


def test_a_table_of_counts_is_no_source(prices):
    def summary(df):
        dear, rows = df[df.p > 2], []
        rows.append({"x": len(dear)})
        return pd.DataFrame(rows)

    trace = wb.trace(summary, prices)

    assert [step.name for step in trace if step.kind == "source"] == ["df"]
    assert not trace.explain("x", 0).exact


@listed_in(BRANCHES)
def either_step(df):
    if df.p.max() > 4:
        return df.assign(x=df.q * 2)
    return df.assign(x=df.q)


@listed_in(BRANCHES)
def after_an_early_return(df):
    df["x"] = df.q
    if df.p.max() > 9:
        return df * 2
    return df


@listed_in(BRANCHES)
def step_not_taken(df):
    df["x"] = df.q
    if df.p.max() > 9:
        df["x"] = df.q * 2
    return df


@listed_in(BRANCHES)
def either_table(df):
    one, other = df.assign(x=1), df.assign(x=2)
    return one if df.p.max() > 4 else other


def doubled(df):
    return df.assign(x=df.q * 2)


@listed_in(BRANCHES)
def helper_under_a_test(df):
    if df.p.max() > 4:
        df = doubled(df)
    return df


@listed_in(BRANCHES)
def rows_under_a_test(df):
    df["x"] = df.q
    if df.p.max() > 4:
        df = df.head(3)
    return df


@listed_in(BRANCHES)
def enough_rows(df):
    dear = df[df.p > 2]
    if len(dear) > 1:
        df["x"] = 1
    return df


@listed_in(BRANCHES)
def through_attrs(df):
    df.attrs["top"] = int(df.p.max())
    copy = df.copy()
    return copy.assign(x=copy.q / copy.attrs["top"])


@pytest.mark.parametrize("function", BRANCHES)
def test_the_cells_behind_a_choice_are_named_and_look_ahead_is_in_doubt(function, prices):
    trace = wb.trace(function, prices)

    why = trace.explain("x", prices.index[0])

    pd.testing.assert_frame_equal(trace.result, function(prices))
    assert ("p", 5.0) in [(cell.column, cell.value) for cell in why.conditions + why.origins]
    assert trace.lookahead().unprobed


@listed_in(EVERYDAY)
def sizes(df):
    rows = len(df)
    df["a"] = range(len(df))
    df["b"] = np.zeros(rows)
    df["c"] = [0] * rows
    df["d"] = np.arange(df.shape[0])
    df["e"] = df.shape[1]
    return df.iloc[: int(rows * 0.8)]


@listed_in(EVERYDAY)
def layout_is_tested(df):
    if df.empty or len(df) < 2:
        return df
    df = df[df.p > 1]
    if len(df) == 0:
        return df
    for column in df.columns:
        if pd.api.types.is_numeric_dtype(df[column]) and column in df:
            df[column] = df[column] * 2
    return df


@listed_in(EVERYDAY)
def sorted_by_time_and_numbered(df):
    df = df.sort_values("p").sort_index().reset_index()
    return df.assign(x=range(len(df)))


@listed_in(EVERYDAY)
def sorted_and_renumbered(df):
    return df.reset_index().sort_values("p").reset_index(drop=True).assign(x=1)


@listed_in(EVERYDAY)
def times_in_bins(df):
    df = df.reset_index(names="time")
    df["time"] = (df["time"] + HOUR / 2).dt.floor("2h")
    return df.groupby("time").sum()


@listed_in(EVERYDAY)
def running_total_over_a_gap(df):
    df["k"] = pd.array([1, None, 2, 3], dtype="Int64")
    df["x"] = df["k"].cumsum()
    df.index.name = "hour"
    return df


@listed_in(EVERYDAY)
def filled_by_the_next_statement(df):
    df["x"] = df.q.map({1: "one"})
    names = df.q.map({2: "two"})
    df["y"] = names.fillna("other")
    df["x"] = df["x"].fillna("other")
    return df


@listed_in(EVERYDAY)
def one_turn_finds_no_rows(df):
    parts = []
    for wanted in (1, 2, 9):
        parts.append(df[df.q == wanted])
    return pd.concat(parts)


@pytest.mark.parametrize("function", EVERYDAY)
def test_everyday_code_is_exact_and_quiet(function, prices):
    trace = wb.trace(function, prices)

    leaks = trace.lookahead()

    assert [step.name for step in trace.walk() if step.inputs and not step.links.exact] == []
    assert (list(leaks), leaks.unprobed, trace.findings) == ([], {}, [])


def test_no_rows_are_no_mistake_where_they_are_only_counted_or_tested(prices):
    def checked(df):
        negative = df[df.p < 0]
        df["negative"] = len(negative)
        if len(df[df.q < 0]):
            df = df.abs()
        return df

    assert wb.trace(checked, prices).findings == []


def test_a_map_is_reported_where_another_column_is_filled(prices):
    def named(df):
        df["x"] = df.q.map({1: "one"})
        return df.fillna({"p": 0})

    assert [finding.kind for finding in wb.trace(named, prices).findings] == ["unmatched"]


def test_a_row_number_after_a_sort_looks_ahead(prices):
    trace = wb.trace(lambda df: df.sort_values("p").assign(x=range(4)), prices)

    # Midnight comes to stand after 02:00.
    assert [(leak.column, leak.reach) for leak in trace.lookahead()] == [("x", 2 * HOUR)]


@pytest.mark.parametrize(
    ("weights", "leaks"),
    [(np.arange, ["x"]), (lambda n: [1, 2, 3, 4], ["x"]), (np.ones, []), (lambda n: [2] * n, [])],
)
def test_weights_that_go_by_place_look_ahead_after_a_sort(weights, leaks, prices):
    def weighted(df):
        df["before"] = df.q * weights(4)
        df = df.sort_values("p")
        df["x"] = df.q * weights(4) + 1
        return df

    assert [leak.column for leak in wb.trace(weighted, prices).lookahead()] == leaks


def test_moving_the_time_column_back_looks_ahead(prices):
    def moved(df):
        df = df.reset_index(names="time")
        df["time"] -= HOUR
        return df

    leaks = wb.trace(moved, prices).lookahead()

    assert [(leak.step, leak.reach) for leak in leaks if leak.column == "p"] == [("set time", HOUR)]


@pytest.mark.parametrize("function", [lambda df: df.describe(), lambda df: df.T])
def test_new_rows_with_exact_links_are_not_called_unmatched(function, prices):
    diff = wb.trace(function, prices).steps[-1].diff

    assert diff.highlights()[0] == ("grid", "reshaped or summarised into new rows")
