"""Every operation's links, held to what changes when one input cell is changed."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.stepping.rules.operations import cells_read, hold_to_oracle, linked, operation_of
from workbench.engine.links import Links, index_level
from workbench.stepping.rules import links_of
from workbench.stepping.rules.tools.verification import MismatchError

INDEXES = {
    "labels": pd.Index([7, 3, 9, 5], name="id"),
    "repeated": pd.Index([7, 3, 7, 5], name="id"),
    "nested": pd.MultiIndex.from_arrays([list("ppqq"), [7, 3, 7, 5]], names=["part", "id"]),
}


def tables(kind):
    df = pd.DataFrame(
        {
            "k": ["x", None, "y", "x"],
            "a": [14, 11, 13, 12],
            "b": [21.5, np.nan, 24.5, 22.5],
            "c": pd.Categorical(["u", "v", "u", None]),
        },
        INDEXES.get(kind, INDEXES["labels"]),
    )
    right = pd.DataFrame({"k": ["y", "x", None, "z", "x"], "b": [31.0, 32, 33, 34, 35]})
    df = df.iloc[:0] if kind == "empty" else df
    times = pd.date_range("2024-03-30 22:00", periods=4, freq="6h", tz="UTC")
    return {
        "df": df,
        "n": df[["a", "b"]],
        "s": df["b"],
        "m": df["a"] > 12,
        "right": right,
        "other": pd.DataFrame(
            {"b": [41.0, 42, np.nan], "z": [51, 52, 53]}, pd.Index([3, 8, 7], name="id")
        ),
        "ts": pd.DataFrame({"v": [1.5, 2.5, 3.5, 4.5]}, times),
        "twins": df.set_axis(["k", "a", "a", "c"], axis=1),
        "wide": df[["a", "b"]].set_axis(
            pd.MultiIndex.from_tuples([("p", "x"), ("q", "x")]), axis=1
        ),
        "limit": df["a"].astype(float).sum() / 4,
    }


COPIES_ON_ANY_INDEX = """
df['a']
df[['b', 'a', 'b']]
twins['a']
twins[['c', 'a']]
twins.drop(columns='k')
twins.select_dtypes('float')
wide['q']
wide[('p', 'x')]
wide.sort_values(('p', 'x'), ignore_index=True)
df.drop('a', axis=1)
del df['a']
df.pop('b')
df.filter(['b', 'k'])
df.filter(like='a')
df.rename(columns={'a': 'b', 'b': 'a'})
df.columns = list('wxyz')
df.add_prefix('x_')
df.copy()
s.to_frame('z')
df.set_index('k')
df.set_index(['c', df.a], append=True, drop=False)
df.reset_index()
df.reset_index(drop=True)
df.reset_index(level='id')
s.reset_index(name='z')
df.index
df.index.get_level_values('id')
df.index.to_frame()
df.index = df['a']
df.set_axis(df.a.values)
n.values
s.to_numpy()
s.tolist()
s.values.reshape(-1, 1)
n.values[:, 1]
n.values[m.values]
df.index[m]
df.dropna(axis=1)
df.sort_index(axis=1)
df.reindex(columns=['b', 'new'])
df[m]
s[m]
df[m.values]
df[m.astype('boolean').where(s.notna())]
df.loc[m, ['b', 'k']]
df.loc[m, 'b']
df.loc[:, 'a':'b']
df.iloc[::-2, [2, 0]]
df[1:3]
df.head(3)
df.tail(-1)
df.sample(frac=1, random_state=1)
df.sample(frac=2, replace=True, random_state=1, ignore_index=True)
df.dropna()
df.dropna(subset='b', inplace=True)
df.dropna(thresh=4, ignore_index=True)
s.dropna()
df.drop_duplicates('k')
df.drop_duplicates(['k'], keep='last', ignore_index=True)
df.k.drop_duplicates(keep=False)
df.k.unique()
df.sort_values('a')
df.sort_values(['c', 'id'], ascending=False, ignore_index=True)
s.sort_values()
df.sort_index(ascending=False)
df.nlargest(2, 'a')
s.nsmallest(2)
df.query('a > @limit and k == "x"')
df.query('a > a.mean()')
df.drop(df.index[:1])
df['new'] = s
df['a'] = s.values
df['new'] = 5
df['new'] = limit
df.a = s
df[['x', 'y']] = n
df[['a', 'y']] = n.values
df.assign(a=s, z=df.k, y=1)
df.insert(1, 'z', s)
df.loc[m, 'b'] = 0
df.loc[m, 'b'] = df.a[m].values
df.loc[m, ['b', 'a']] = limit // 1
df.loc[:, 'b'] = df.a
s[m] = df.a
s.values[m.values] = limit
n[n > 13] = 0
n[n > 13]
s.where(m, df.a)
s.mask(m)
n.where(n > 13, df.a, axis=0)
n.where(m, 0)
np.where(m, df.a, s)
np.where(m, 'yes', df.k)
np.select([m, s > 22], [df.a, s], default=-1)
s.case_when([(m, df.a)])
s.fillna(0)
s.fillna(limit)
s.fillna(df.a)
df.fillna({'b': df.a, 'k': 'none'})
n.fillna(n.max())
df.merge(right, on='k')
df.merge(right, on='k', how='left')
df.merge(right, on='k', how='right', sort=True)
pd.merge(df, right, how='outer', on=['k'], suffixes=('', '_r'))
df.merge(right)
df.merge(right, how='cross')
df.merge(right, on='k', how='left_anti')
df.merge(df, on='c')
df.merge(right.rename(columns={'k': 'key'}), left_on='k', right_on='key', how='outer')
df.merge(right.set_index('k'), left_on='k', right_index=True, how='outer')
right.set_index('k').merge(df, left_index=True, right_on='k', how='outer')
df.merge(other, on='id', how='outer')
df.join(other, how='outer', rsuffix='_r')
df.join(other.z)
df.merge(other.reset_index(names='key'), left_on='id', right_on='key', how='outer')
df.merge(other.reset_index(), on='id', how='outer')
df.join(right.set_index('k'), on='k', rsuffix='_r')
pd.concat([df, right], ignore_index=True)
pd.concat([df, df.head(2)])
pd.concat({'one': s, 'two': df.a})
pd.concat([df, s], axis=1)
np.column_stack([s, df.a])
np.concatenate([s.values, df.a.values])
df.k.map(right.drop_duplicates('k').set_index('k').b)
pd.DataFrame({'x': s, 'y': df.a.values, 'z': 1})
pd.DataFrame(n.values, index=df.index, columns=['x', 'y'])
pd.DataFrame(index=df.index)
pd.Series(s.values, index=df.index)
pd.Series(0, index=df.index)
pd.Series({'most': limit, 'none': 0})
pd.DataFrame([{'most': limit, 'none': 0}])
pd.Index(df.a)
np.array(n)
"""
COPIES = """
pd.merge_ordered(df.dropna(), right.dropna(), on="k")
pd.merge_ordered(n, right, how="left")
df.loc[[9, 7]]
df.loc[df.index[1:]]
df.loc[3:9, 'a']
df.loc[3]
df.iloc[2]
df.at[9, 'b']
df.iat[1, 1]
s.iloc[-1]
s[3]
df.take([2, 2, 0])
df.drop(index=3, columns='a')
df.reindex([9, 1, 7])
df.reindex(other.index)
df[m.sort_values()]
df.iloc[m.sort_values()]
s.values[m.sort_values()]
df.sort_values('a', key=lambda column: -column, ignore_index=True)
df['new'] = other.b
df.loc[m, 'new'] = df.a
df.loc[m, 'b'] = other.b
df.loc[[9, 7], ['a', 'b']] = np.array([[1, 2], [3, 4]])
df.loc[3, 'b'] = limit
df.at[9, 'new'] = limit
df.iloc[1:3, 2] = other.z.values[:2]
n.loc[100] = [1, limit]
n.loc[100] = n.max()
pd.DataFrame().assign(x=s)
df.combine_first(other)
s.combine_first(other.b)
df.update(other)
s.update(other.b)
df.update(other.b, overwrite=False)
pd.concat([df, other], axis=1)
pd.concat([df, other.z])
pd.DataFrame({'x': s, 'y': other.z})
pd.DataFrame([n.iloc[0], n.iloc[2]])
ts.tz_convert('Europe/Warsaw')
ts.loc['2024-03-31']
ts.between_time('03:00', '11:00')
ts.asfreq('3h')
ts.asfreq('3h', method='ffill')
ts.index.to_series()
pd.merge_asof(ts, ts.shift(1, '2h'), left_index=True, right_index=True)
pd.merge_asof(df.sort_values('a'), df.assign(a=df.a + 1).sort_values('a'), on='a', by='k')
"""
COPIES_ON_NESTED = """
df.loc['q']
df.loc['p', 3]
df.loc['p', 'a']
df.loc[('q', 7), 'a']
df.loc[pd.IndexSlice[:, 7], :]
df.xs(7, level='id')
df.swaplevel()
df.droplevel('part')
df.reset_index(level=0, drop=True)
df.loc['p', 'b'] = 1
"""
COMPUTED_ON_ANY_INDEX = """
df.a + s
n * 2
n - n.min()
n.sub(df.a, axis=0)
n + n.values
s - limit
df.a > s
m & (s > 22)
df.a.add(other.z, fill_value=0)
np.log(s)
np.maximum(df.a, s)
np.add(df.a.values, limit)
s.clip(df.a, 23)
s.between(df.a, 23)
df.astype({'a': float})
n.round()
df.isna()
df.k.isin(['x'])
df.k.isin(right.k)
df.k.map({'x': 1})
df.k.replace('x', 'z')
df.k.str.upper()
df.k.str[0]
df.k.str.cat(df.c, na_rep='-')
df.k.str.get_dummies()
df.c.cat.codes
df.duplicated('k')
df.duplicated('k', keep='last')
pd.cut(df.a, [0, 12, 2000])
pd.to_numeric(df.k, errors='coerce')
pd.get_dummies(df, dummy_na=True)
pd.get_dummies(df, columns=['c', 'k'])
df.eval('a * b + @limit')
df.eval('z = a - a.mean()\\na = z + b')
df.a.apply(lambda cell: cell + 1)
n.map(lambda cell: cell + 1)
df.merge(right, on='k', how='outer', indicator=True)
"""
COMPUTED = """
n + other
df.a * other.z
pd.cut(df.a, 2, labels=False)
df.apply(lambda row: row['a'] + 1, axis=1)
ts.index.hour
n.apply(pd.to_numeric)
s.transform(np.sqrt)
np.where(m, df.a, 'none')
ts.index.to_series().dt.day
ts.index + pd.Timedelta('1h')
pd.to_datetime(pd.DataFrame({'year': df.a + 2000, 'month': 1, 'day': df.a}))
df.assign(k=[[1, 2], [], [3], [4, 5]]).explode('k')
"""


def cases(anywhere, on_labels, on_nested=""):
    found = [(code, kind) for code in anywhere.strip().splitlines() for kind in (*INDEXES, "empty")]
    found += [(code, "labels") for code in on_labels.strip().splitlines()]
    return found + [(code, "nested") for code in on_nested.strip().splitlines()]


@pytest.mark.parametrize(("code", "kind"), cases(COPIES_ON_ANY_INDEX, COPIES, COPIES_ON_NESTED))
def test_a_copied_cell_leads_to_the_cell_that_it_is(code, kind):
    changes = kind == "repeated" or code not in COPIES_ON_ANY_INDEX.splitlines()

    hold_to_oracle(operation_of(code, **tables(kind)), copies=True, changes=changes)


@pytest.mark.parametrize(("code", "kind"), cases(COMPUTED_ON_ANY_INDEX, COMPUTED))
def test_a_computed_cell_leads_to_all_that_changes_it(code, kind):
    hold_to_oracle(operation_of(code, **tables(kind)), copies=False)


@pytest.mark.parametrize(
    "code",
    [
        "np.where(m, df.a, df.a * 2.0)",
        "df.a.where(m, df.a * 2)",
        "df.loc[m, 'a'] = df.a * 2",
        "s.fillna(df.a)",
        "s.combine_first(df.a)",
        "df.a + df.a",
        "n.apply(lambda row: row.a + 1, axis=1)",
        "df.eval('a * 2')",
    ],
)
def test_a_cell_is_linked_to_no_value_that_leaves_it_unchanged(code):
    function = lambda row: row.a + 1  # noqa: E731 (its source must be in a file)
    code = code.replace("lambda row: row.a + 1", "function")

    hold_to_oracle(
        operation_of(code, **tables("labels"), function=function), copies=False, tight=True
    )


@pytest.mark.parametrize(
    ("code", "column", "row", "conditions"),
    [
        ("df[m]", None, 1, {(1, 0, 2)}),
        ("df.loc[m, 'b'] = 0", 2, 1, {(1, 0, 1)}),
        ("s.where(m)", 0, 0, {(1, 0, 0)}),
        ("s.fillna(0)", 0, 1, {(0, 0, 1)}),
        ("df.sort_values('a')", None, 0, {(0, 1, 1)}),
        ("df.dropna(subset='b')", None, 1, {(0, 2, 2)}),
        ("df.drop_duplicates('k')", None, 2, {(0, 0, 2)}),
        ("df.drop_duplicates('k', keep='last')", None, 1, {(0, 0, 2), (0, 0, 3)}),
        ("df.nlargest(1, 'a')", None, 0, {(0, 1, row) for row in range(4)}),
        ("df.query('`a` > 12 & k == \"b\" | a > 13')", None, 0, {(0, 1, 0), (0, 0, 0)}),
        ("df.merge(right, on='k')", None, 1, {(0, 0, 0), (1, 0, 4)}),
    ],
)
def test_conditions_are_the_cells_that_chose(code, column, row, conditions):
    links = linked(code, **tables("repeated"))

    assert cells_read(links, column, row, "condition") == conditions


@pytest.mark.parametrize(
    "code",
    [
        "df.reset_index(drop=True)",
        "df.sort_values('a', ignore_index=True)",
        "df.merge(right, on='k')",
        "pd.concat([df, df], ignore_index=True)",
        "s.values",
    ],
)
def test_a_renumbered_index_is_linked_to_nothing(code):
    assert cells_read(linked(code, **tables("labels")), index_level(), 1) == set()


def test_a_merge_carries_its_left_and_then_its_right_side():
    left, right = linked("df.merge(right, on='k', how='left')", **tables("repeated")).carrying

    assert (left.input, left.rows.taken.tolist()) == (0, [0, 0, 1, 2, 3, 3])
    assert (right.input, right.rows.taken.tolist()) == (1, [1, 4, 2, 0, 1, 4])


def test_a_sample_is_linked_without_a_draw():
    generator = np.random.default_rng(1)
    operation = operation_of("df.sample(3, random_state=rng)", **tables("repeated"), rng=generator)
    state = generator.bit_generator.state

    (link,) = Links(links_of(operation)).carrying

    assert tables("repeated")["df"].a.iloc[link.rows.taken].tolist() == operation.result.a.tolist()
    assert generator.bit_generator.state == state


def test_a_sample_of_rows_that_look_alike_is_not_guessed():
    assert linked("df.sample(1)", df=pd.DataFrame({"a": [1, 1]}, index=[0, 0])) is None


def test_a_method_that_a_subclass_replaces_has_no_rule():
    class Backwards(pd.DataFrame):
        def head(self, n=5):
            return self.tail(n)

    assert linked("df.head(1)", df=Backwards({"a": [1, 2]})) is None


def test_links_that_do_not_fit_the_recorded_output_are_refused():
    operation = operation_of("df.merge(right, on='k')", **tables("labels"))

    with pytest.raises(MismatchError):
        links_of(replace(operation, result=operation.result[::-1]))
