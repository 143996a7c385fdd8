"""Groups, reductions and operations along the rows, held to what changes with each cell."""

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.stepping.rules.operations import cells_read, hold_to_oracle, linked, operation_of
from workbench.stepping.rules import findings_of

INDEXES = {
    "labels": pd.Index([7, 3, 9, 5, 1, 8], name="id"),
    "nested": pd.MultiIndex.from_arrays([list("ppqqpq"), [7, 3, 7, 5, 3, 1]], names=["part", "id"]),
}


def spread(cells):
    return cells.max() - cells.min()


def centred(cells):
    return cells - cells.mean()


def lagged_mean(cells):
    return cells.shift(1).rolling(2, min_periods=1).mean()


def weighted(group):
    return (group.a * group["b"]).sum()


def best_two(group):
    return group.nlargest(2, "a")


def is_large(group):
    return len(group) > 2


def tables(kind):
    hours = pd.Timestamp("2024-03-30 22:00", tz="UTC") + pd.to_timedelta([0, 1, 2, 7, 8, 12], "h")
    df = pd.DataFrame(
        {
            "k": ["y", None, "x", "y", "x", "y"],
            "a": [14, 11, 13, 12, 19, 16],
            "b": [21.5, 27.0, np.nan, np.nan, 24.5, 22.5],
            "c": pd.Categorical(["w", "u", "u", None, "w", "w"], ["u", "v", "w"]),
            "t": hours,
        },
        INDEXES.get(kind, INDEXES["labels"]),
    )
    df = df.iloc[:0] if kind == "empty" else df
    functions = spread, centred, lagged_mean, weighted, best_two, is_large
    return {function.__name__: function for function in functions} | {
        "df": df,
        "n": df[["a", "b"]],
        "kn": df[["k", "a", "b"]],
        "s": df["b"],
        "ts": df.set_index("t")[["a", "b"]],
        "tk": df.set_index("t")[["k", "a"]],
        "mixed": df.set_index("t")[["a", "b"]].iloc[::-1],
    }


ON_ANY_INDEX = """
kn.groupby('k').sum()
kn.groupby('k', dropna=False, sort=False).mean()
kn.groupby('k', as_index=False).max()
df.groupby('k').a.min()
df.groupby('k')['b'].first()
df.groupby('k')[['a', 'b']].last()
df.groupby('k').a.idxmax()
df.groupby('c', observed=False).a.sum()
df.groupby(['k', 'c'], observed=False).a.max()
df.groupby(['c', 'k'], observed=False, dropna=False, as_index=False).size()
df.groupby('k').size()
df.groupby('k').agg(total=('a', 'sum'), most=pd.NamedAgg('b', 'max'), rows=('b', 'size'))
df.groupby('k', as_index=False).agg({'a': ['sum', 'min'], 'b': 'count'})
df.groupby('k').agg({'a': spread, 'b': 'nunique'})
kn.groupby('k').agg(['std', spread])
df.groupby('k').a.agg(['sum', 'first'])
df.groupby('k').a.agg(low='min', all=np.sum)
kn.groupby('k').describe()
kn.groupby('k').quantile([0.25, 0.5])
kn.groupby('k').corr()
n.groupby(df.k).sum()
s.groupby([df.k.to_numpy(), df.a > 12]).sum()
n.groupby(level=0).sum()
s.groupby('id').median()
df.groupby(['id', 'k']).a.sum()
df.groupby(pd.Grouper(key='t', freq='6h')).a.sum()
df.groupby(['k', pd.Grouper(key='t', freq='6h')]).a.sum()
df.resample('3h', on='t').a.sum()
df.groupby('k').a.transform('sum')
kn.groupby('k').transform('max')
df.groupby('k').a.transform('size')
df.groupby('k').a.transform('cumsum')
df.groupby('k').a.transform(centred)
df.groupby('k').a.transform(lagged_mean)
df.groupby('k').apply(weighted)
df.groupby('k').a.apply(spread)
df.groupby('k').filter(is_large)
df.groupby('k').head(1)
df.groupby('k').a.tail(1)
df.groupby('k').nth(1)
df.groupby('k').nth[:2]
df.groupby('k').a.nlargest(2)
kn.groupby('k').shift()
df.groupby('k').a.diff(-1)
df.groupby('k').a.pct_change()
kn.groupby('k').cumsum()
df.groupby('k', dropna=False).a.cummax()
df.groupby('k').a.rank()
df.groupby('k').cumcount()
df.groupby('k').cumcount(ascending=False)
df.groupby('k').ngroup()
kn.groupby('k').ffill()
df.groupby('k').b.bfill()
df.k.value_counts()
df.c.value_counts(dropna=False, normalize=True)
df.value_counts(['k', 'c'])
df.groupby('k').c.value_counts()
df.groupby('k', as_index=False).c.value_counts(normalize=True)
s.sum()
s.max()
s.quantile([0.1, 0.9])
s.describe()
s.agg(['min', 'mean'])
s.corr(df.a)
df.k.nunique()
n.mean()
n.max(axis=None)
df.sum(numeric_only=True)
df.sum(axis=1, numeric_only=True)
n.max(axis='columns')
n.agg({'a': 'sum', 'b': 'min'})
n.agg(['sum', 'min'])
df.describe()
df.nunique()
n.corr()
np.sum(n.values, axis=0)
np.nanmean(n.values, 1)
np.mean(s)
n.values.sum()
n.values.sum(1)
n.shift(2)
s.shift(-1, fill_value=0)
n.shift(axis=1)
n.diff()
df.a.pct_change(2)
n.cumsum()
n.cumsum(axis=1)
s.cummin()
n.rank()
n.ffill()
s.ffill(limit=1)
s.ffill(limit_area='inside')
s.bfill()
n.interpolate()
n.rolling(2).sum()
df.a.rolling(4, center=True, min_periods=1).mean()
df.a.rolling(2, closed='left').max()
df.a.rolling(2, step=2).sum()
df.a.rolling(3).apply(spread)
n.rolling(2).agg(['sum', 'min'])
df.a.expanding().mean()
n.ewm(span=3).mean()
df.a.rolling(3, min_periods=2).corr(s)
np.cumsum(df.a)
np.cumsum(n.values, axis=0)
df.a.values.cumsum()
np.diff(df.a)
np.diff(n.values)
np.roll(df.a.values, -1)
"""
ON_LABELS = """
n.groupby(list("pqpqqr")).mean()
n.groupby(list("pqpqqr")).size()
n.groupby(list("pqpqqr")).transform("sum")
s.groupby([df.k, [1, 1, 2, 1, 2, None]]).cumsum()
kn.set_axis(["a", "bb", "c", "dd", "e", "fff"]).groupby(len).a.sum()
df.groupby('k').apply(best_two)
df.groupby('k', group_keys=False).apply(best_two)
df.groupby('k').a.apply(centred)
df.groupby('k', group_keys=False).a.apply(lagged_mean)
df.groupby('k').get_group('x')
df.groupby('k').sample(1, random_state=1)
n.groupby(df.k.sort_values().iloc[1:]).sum()
n.groupby({7: 'odd', 3: 'odd', 8: 'even'}).sum()
df.groupby('k').a.rolling(2).sum()
df.groupby('k', sort=False).rolling(2)['a'].sum()
kn.groupby('k', as_index=False).rolling(2).sum()
df.groupby('k').rolling('3h', on='t').a.sum()
df.groupby('k').a.expanding().sum()
df.groupby('k').a.ewm(span=2).mean()
df[['t', 'a']].rolling('2h', on='t').sum()
df.a.rolling(4, win_type='triang', center=True).sum()
df.a.rolling(pd.api.indexers.FixedForwardWindowIndexer(window_size=2)).sum()
df.a.value_counts(bins=2)
s.idxmin()
n.idxmax()
n.idxmax(axis=1)
n.apply(spread)
n.apply(centred)
n.apply(lagged_mean)
np.average(df.a, weights=df.a)
np.percentile(df.a, [10, 90])
df.index.max()
pd.qcut(df.a, 2, labels=False)
ts.resample('3h').sum()
ts.resample('4h', closed='right', label='right').agg({'a': 'max', 'b': 'mean'})
ts.a.resample('6h').ohlc()
ts.resample('6h').size()
ts.resample('6h').transform('mean')
mixed.resample('6h').first()
mixed.groupby(pd.Grouper(freq='6h')).last()
tk.groupby('k').resample('6h').sum()
tk.groupby('k').a.resample('2h').ffill()
ts.resample('90min').ffill()
ts.resample('90min').bfill(limit=1)
ts.resample('2h').asfreq()
ts.resample('90min').interpolate()
ts.shift(-1, freq='h')
ts.pct_change(freq='h')
ts.rolling('3h').mean()
ts.rolling('3h', center=True, closed='both').sum()
ts.interpolate('time')
ts.b.interpolate('quadratic')
ts.a.ewm(halflife='1h', times=ts.index).mean()
"""
CASES = [(code, kind) for code in ON_ANY_INDEX.strip().splitlines() for kind in ("nested", "empty")]
CASES += [(code, "labels") for code in ON_LABELS.strip().splitlines()]


@pytest.mark.parametrize(("code", "kind"), CASES)
def test_a_cell_leads_to_all_that_changes_it(code, kind):
    hold_to_oracle(operation_of(code, **tables(kind)), copies=False)


@pytest.mark.parametrize(
    ("code", "row", "values", "conditions"),
    [
        ("df.groupby('k').a.sum()", 1, [0, 3, 5], []),
        ("df.groupby('c', observed=False).a.sum()", 1, [], []),
        ("df.groupby('c', observed=False).a.sum()", 2, [0, 4, 5], []),
        ("df.groupby('k').a.max()", 1, [5], [0, 3, 5]),
        ("df.groupby('k').b.first()", 0, [4], [2, 4]),
        ("df.groupby('k').a.transform('min')", 0, [3], [0, 3, 5]),
        ("df.groupby('k').a.transform(lagged_mean)", 5, [0, 3], []),
        ("df.groupby('k').a.shift()", 5, [3], []),
        ("df.groupby('k').a.cumsum()", 3, [0, 3], []),
        ("df.groupby('k').a.rolling(2).sum()", 4, [3, 5], []),
        ("mixed.a.resample('6h').sum()", 1, [2, 3], []),
        ("df.a.rolling(3, center=True).sum()", 2, [1, 2, 3], []),
        ("ts.a.rolling('2h', closed='left').sum()", 2, [0, 1], []),
        ("s.ffill()", 3, [1], [1, 2, 3]),
        ("s.interpolate()", 2, [1, 4], [1, 2, 3, 4]),
        ("s.max()", 0, [1], [0, 1, 2, 3, 4, 5]),
    ],
)
def test_a_cell_reads_these_rows_and_no_others(code, row, values, conditions):
    links = linked(code, **tables("nested"))
    ((_, own),) = {(k.input, at) for k in links.of(0) if k.role == "value" for at in k.columns[0]}

    assert sorted(at for *_, at in cells_read(links, 0, row)) == values
    chose = cells_read(links, 0, row, "condition")
    assert sorted(at for _, column, at in chose if column == own) == conditions


@pytest.mark.parametrize("code", ["df.a.bfill()", "df.a.interpolate()"])
def test_filling_from_later_rows_is_possible_without_a_gap(code):
    assert cells_read(linked(code, **tables("labels")), 0, 2, "possible") == {(0, 0, 3)}


def test_rows_with_an_empty_key_are_a_finding():
    (finding,) = findings_of(operation_of("df.groupby(['k', 'c']).a.sum()", **tables("nested")))

    assert finding.message.startswith("groupby left out 2 rows whose k or c is empty.")
    assert (finding.input, finding.rows.tolist()) == (0, [1, 3])


@pytest.mark.parametrize("by", ["'a'", "'k', dropna=False", "'k', dropna=True"])
def test_a_group_by_that_loses_no_row_by_surprise_is_quiet(by):
    assert findings_of(operation_of(f"df.groupby({by}).b.sum()", **tables("labels"))) == []


@pytest.mark.parametrize(
    ("function", "row", "said"),
    [
        (lambda df: df.groupby("k")["a"].sum(), "y", "the sum of 3 rows of a"),
        (lambda df: df.groupby("c", observed=False)["a"].sum(), "v", "the sum of 0 rows of a"),
        (lambda df: df.groupby("k")["a"].max(), "y", "the largest of a among 3, at row 8"),
        (lambda df: df.groupby("k").size(), "x", "the size of a group of 2 rows"),
        (lambda df: df["k"].value_counts(normalize=True), "x", "the share of 2 among 5 rows"),
        (lambda df: df["a"].shift(-2), 7, "taken from a at row 9, 2 rows later"),
        (lambda df: df["a"].rolling(2).mean(), 9, "the mean of 2 rows of a, from row 3 to row 9"),
        (
            lambda df: df.groupby("k")["a"].cumsum(),
            3,
            "empty: a row with an empty key is in no group",
        ),
    ],
)
def test_a_cell_says_how_it_was_made(function, row, said):
    t = wb.trace(function, tables("labels")["df"])

    assert t.explain(t.result.columns[0], row).hops[0].sentence == said


def test_a_row_with_an_empty_key_is_followed_to_the_group_by():
    t = wb.trace(lambda df: df.groupby("k")["a"].sum(), tables("labels")["df"])

    assert (
        t.follow("df", 3).reason
        == "k is empty at row 3, and a row with an empty key is in no group"
    )
    assert t.follow("df", 9).rows == ["x"]
