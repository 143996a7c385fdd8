"""Rows into columns and back, held to what changes with each cell."""

import numpy as np
import pandas as pd
import pytest

from tests.stepping.rules.operations import cells_read, hold_to_oracle, linked, operation_of
from workbench.stepping.rules import findings_of


def tables(rows=6):
    df = pd.DataFrame(
        {
            "k": ["y", None, "x", "y", "x", "y"],
            "c": pd.Categorical(["w", "u", "u", None, "w", "w"], ["u", "v", "w"]),
            "n": [1, 1, 1, 2, 2, 3],
            "a": [14, 11, 13, 12, 19, 16],
            "b": [21.5, 27.0, 23.0, np.nan, np.nan, 22.5],
            "t": pd.date_range("2024-01-30", periods=6),
        },
        pd.Index([7, 3, 7, 5, 3, 7], name="id"),
    ).iloc[:rows]
    long = df.set_index(["k", "n"])[["a", "b"]]
    names = pd.MultiIndex.from_tuples([("p", "x"), ("q", "y"), ("p", "y")])
    return {"df": df, "long": long, "wide": df[["n", "a", "b"]].set_axis(names, axis=1)}


COPIES = """
df.pivot(index='k', columns='n', values='a')
df.pivot(index=['n', 'c'], columns='k', values=['a', 'b'])
pd.pivot(df, index='a', columns=['k', 'n'])
df.pivot(columns='t', values='a')
long.unstack()
long.a.unstack('k', fill_value=0)
df.set_index(['k', 'c', 'n']).a.unstack([0, 2])
df.set_index('t')[['a', 'b']].unstack()
df.melt('k', ['b', 'a'])
pd.melt(df, id_vars=['k', 'c'], ignore_index=False)
long.stack()
wide.stack()
wide.stack(0)
wide.stack([1, 0])
long.T
df.a.T
long.values.T
"""
SUMS = """
df.pivot_table('a', 'k', 'c', 'sum')
df.pivot_table('a', 'k', 'c', 'sum', fill_value=0, observed=False)
df.pivot_table(['a', 'b'], 'k', 'n', margins=True)
df.pivot_table(['a', 'b'], ['k', 'c'], ['n'], ['sum', 'max'], margins=True, margins_name='total')
df.pivot_table('a', 'n', ['k', 'c'], 'sum', margins=True, dropna=False)
df.pivot_table(['a', 'b'], 'k', aggfunc={'a': ['sum', 'min'], 'b': 'max'})
df.pivot_table(index='k', columns='n', aggfunc='size')
pd.pivot_table(df, 'a', pd.Grouper(key='t', freq='MS'), df.a > 12)
df.pivot_table('a', df.t.dt.month, df.a > 12)
pd.crosstab(df.k, df.n)
pd.crosstab([df.k, df.c], df.n.values, margins=True)
pd.crosstab(df.k, df.n, df.a, aggfunc='sum', normalize='index')
pd.crosstab(df.k, df.n, df.a, aggfunc='sum', normalize='columns', margins=True)
pd.crosstab(df.k, df.n, df.a, aggfunc='sum', normalize=True, margins=True)
"""


@pytest.mark.parametrize("rows", [6, 0])
@pytest.mark.parametrize("code", COPIES.strip().splitlines())
def test_a_moved_cell_leads_to_the_cell_that_it_is(code, rows):
    hold_to_oracle(operation_of(code, **tables(rows)), copies=True)


@pytest.mark.parametrize("code", SUMS.strip().splitlines())
def test_a_sum_leads_to_all_that_changes_it(code):
    given = tables()
    given["df"] = given["df"].reset_index(drop=True)

    hold_to_oracle(operation_of(code, **given), copies=False, keys=True)


@pytest.mark.parametrize(
    ("column", "row", "members"), [(1, 1, {0, 5}), (0, 1, set()), (2, 0, {2}), (2, 2, {0, 2, 5})]
)
def test_a_cell_of_a_pivot_table_reads_the_rows_with_its_keys(column, row, members):
    links = linked("df.pivot_table('b', 'k', 'c', 'count', margins=True)", **tables())

    assert {at for *_, at in cells_read(links, column, row)} == members


@pytest.mark.parametrize("code", ["df.pivot_table('a', 'k', 'n')", "pd.crosstab(df.k, df.n)"])
def test_rows_with_an_empty_key_are_a_finding(code):
    (finding,) = findings_of(operation_of(code, **tables()))

    assert "left out 1 row whose k is empty" in finding.message
    assert finding.rows.tolist() == [1]
