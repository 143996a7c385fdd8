"""The rules as users meet them, through whole traced functions."""

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.engine.explain.walk import explain_at
from workbench.engine.links import Link, Rows, carried
from workbench.stepping import rule_for

ORDERS = """id,customer,price,status
1,7,2.5,paid
2,912,3,paid

3,8,4,paid
4,7,,paid
5,8,1,void
3,8,1,paid
6,7,90,paid
"""
CUSTOMERS = pd.DataFrame({"customer": [7, 8, 8, 9, 10], "region": list("nsewn")})


def joined(path, customers):
    orders = pd.read_csv(path).dropna(subset=["price"])
    orders = orders[orders.status != "void"].drop_duplicates("id", keep="first")
    cheap = orders.price < 50
    orders = orders[cheap].merge(customers, on="customer")
    orders["double"] = orders.apply(lambda row: row["price"] * 2, axis=1)
    return orders


@pytest.fixture
def trace(tmp_path):
    (path := tmp_path / "orders.csv").write_text(ORDERS)
    return wb.trace(joined, path, CUSTOMERS)


@pytest.mark.parametrize(
    ("row", "step", "reason"),
    [
        (1, "merge", "no customer 912 in customers"),
        (3, "dropna", "price is empty at row 3"),
        (4, "filter", "status = 'void'"),
        (5, "drop_duplicates", "an earlier row also has id = 3"),
        (6, "filter#2", "price = 90"),
    ],
)
def test_a_dropped_row_says_why(trace, row, step, reason):
    fate = trace.follow("orders", row)

    assert (fate.dropped_at, fate.reason, fate.exact) == (step, reason, True)


def test_a_merge_counts_its_rows_and_finds_the_repeated_key(trace):
    join, (finding,) = trace["merge"].join, trace.findings

    assert (join.left_only, join.right_only, join.repeated) == (1, 2, 1)
    assert (finding.step, finding.input, finding.rows.tolist()) == ("merge", 1, [1, 2])


def test_a_value_leads_to_its_line_and_its_keys_are_conditions(trace):
    why = trace.explain("double", 2)

    assert why.exact
    assert [(origin.column, origin.line) for origin in why.origins] == [("price", 5)]
    assert ("customers", "customer", 2) in {(o.step, o.column, o.row) for o in why.conditions}


def expects_gaps_and_no_bad_rows(customers):
    customers["side"] = customers.region.map({"n": "top"}).fillna("other")
    bad = customers[customers.customer < 0]
    assert bad.empty
    return customers


def test_code_that_expects_gaps_and_empty_tables_stays_quiet():
    assert wb.trace(expects_gaps_and_no_bad_rows, CUSTOMERS.copy()).findings == []


def test_a_filter_that_empties_the_result_is_blamed():
    (finding,) = wb.trace(lambda df: df[df.customer < 0].reset_index(), CUSTOMERS).findings

    assert finding.step == "filter"


def test_a_function_with_a_rule_is_one_exact_step():
    def later_half(frame):
        return pd.DataFrame(frame.to_dict("records")[3:])

    @rule_for(later_half)
    def later_half_links(operation):
        before, after = operation.operands[0].table, operation.table
        return [carried(before, after, Rows.take([3, 4])), Link(0, {-1: ()}, Rows.take([-1, -1]))]

    for function in (lambda df: later_half(df), lambda df: df.pipe(later_half)):
        why = wb.trace(function, CUSTOMERS).explain("region", 0)

        assert why.exact
        assert [origin.row for origin in why.origins] == [3]


def set_some(df, other):
    df = df.copy()
    df.loc[df.a % 2 == 0, "b"] = df.a[df.a % 2 == 0].values
    return df


MOVES = [
    lambda df, other: df[df.a % 3 > 0],
    lambda df, other: df.query("a % 5 > 0"),
    lambda df, other: df.iloc[::-1],
    lambda df, other: df.sort_values(["k", "a"]),
    lambda df, other: df.sort_index(),
    lambda df, other: df.dropna(subset="k"),
    lambda df, other: df.drop_duplicates("a", keep="last"),
    lambda df, other: df.nlargest(4, "a"),
    lambda df, other: df.reset_index(drop=True),
    lambda df, other: df.set_index(["k", "a"]).reset_index(),
    lambda df, other: df.set_index("k", drop=False).rename_axis(None),
    lambda df, other: df.rename(columns={"a": "b", "b": "a"}),
    lambda df, other: df.assign(b=np.where(df.a % 2 == 0, df.a, df.b)),
    lambda df, other: df.assign(b=df.b.where(df.k.notna(), df.a)),
    lambda df, other: df.drop(columns="b").merge(other[["k", "b"]], on="k"),
    lambda df, other: pd.concat([df, other.head(2)]),
    lambda df, other: pd.DataFrame({"k": df.k, "a": df.b.values, "b": df.a}),
    set_some,
]


def moved(df, other, moves):
    for move in moves:
        df = move(df, other)
    return df


@pytest.mark.parametrize("seed", range(40))
def test_each_number_is_traced_to_the_one_source_cell_that_holds_it(seed):
    random = np.random.default_rng(seed)
    numbers, tables = iter(random.permutation(100)), {}
    for name in ("df", "other"):
        height = random.choice([0, 5, 8], p=[0.1, 0.45, 0.45])
        keys = pd.Series(random.choice(np.array(["x", "y", None]), height), dtype="str")
        cells = {column: np.fromiter(numbers, int, height) for column in "ab"}
        table = pd.DataFrame({"k": keys.astype("category") if seed % 2 else keys, **cells})
        tables[name] = table.set_axis(random.integers(0, 6, height))
    moves = [MOVES[at] for at in random.integers(0, len(MOVES), 5)]

    trace = wb.trace(moved, **tables, moves=moves)

    pd.testing.assert_frame_equal(trace.result, moved(**tables, moves=moves))
    for column in "ab":
        for row, number in enumerate(trace.result[column].head(6)):
            why = explain_at(trace, None, trace.result.columns.get_loc(column), row)
            assert why.exact
            assert [origin.value for origin in why.origins] == [number]
