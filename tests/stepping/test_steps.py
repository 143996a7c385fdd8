import copy
import functools

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench import stepping
from workbench.engine.links import Rows, carried
from workbench.io.secrets import register_secret
from workbench.stepping.graph import recording
from workbench.stepping.recorder import loops


def outline(trace):
    return [(trace.path_of(step), [given.name for given in step.inputs]) for step in trace.walk()]


def by_region(orders, customers):
    paid = orders[orders["status"] == "paid"].dropna(subset=["price"])
    paid["quantity"] = paid["quantity"].fillna(1)
    return (
        paid.merge(customers, on="customer")
        # A comment between two calls.
        .assign(net=lambda d: d.quantity * d.price, gross=lambda d: d.net * 2)
        .groupby("region")["gross"]
        .sum()
    )


def test_a_step_is_what_a_person_would_point_at(orders, customers):
    t = wb.trace(by_region, orders, customers=customers)

    assert outline(t) == [
        ("orders", []),
        ("customers", []),
        ("filter", ["orders"]),
        ("dropna", ["filter"]),
        ("set quantity", ["dropna"]),
        ("merge", ["set quantity", "customers"]),
        ("assign", ["merge"]),
        ("groupby", ["assign"]),
    ]
    assert t["merge"].kind == "join"
    pd.testing.assert_frame_equal(t.result, by_region(orders, customers).to_frame())


def test_each_step_has_its_own_stretch_of_the_source(orders, customers):
    t = wb.trace(by_region, orders, customers)

    first = by_region.__code__.co_firstlineno
    assert [(step.code, step.line - first) for step in t.steps[2:]] == [
        ('orders[orders["status"] == "paid"]', 1),
        ('.dropna(subset=["price"])', 1),
        ('paid["quantity"] = paid["quantity"].fillna(1)', 2),
        ('paid.merge(customers, on="customer")', 4),
        (".assign(net=lambda d: d.quantity * d.price, gross=lambda d: d.net * 2)", 6),
        ('.groupby("region")["gross"]\n        .sum()', 7),
    ]
    code = t["dropna"].caption.code
    line = t.files[__file__].split("\n")[code.line - 1]
    assert line[code.character : code.end_character] == code.text
    assert t["groupby"].label == 'groupby("region")["gross"].sum()'


def origins(explanation):
    return sorted((origin.step, origin.column, origin.row) for origin in explanation.origins)


def test_a_fused_step_keeps_exact_values_conditions_and_reasons(orders):
    def net(orders):
        paid = orders[(orders.status == "paid") & (orders["price"] > 1)]
        paid["net"] = paid["quantity"].fillna(1) * np.sqrt(paid.price.values)
        return paid

    t = wb.trace(net, orders)
    why = t.explain("net", 1)

    assert [step.name for step in t] == ["orders", "filter", "set net"]
    assert why.exact
    assert origins(why) == [("orders", "price", 1)]
    assert {"status", "price", "quantity"} == {origin.column for origin in why.conditions}
    assert t.follow("orders", 3).dropped_at == "filter"
    assert "'open'" in t.follow("orders", 3).reason


def test_a_fused_call_without_a_rule_makes_only_its_own_column_inexact(orders):
    def smooth(orders):
        orders["smooth"] = np.convolve(orders["price"], [1, 1], "same") + orders["quantity"]
        return orders

    t = wb.trace(smooth, orders)

    assert not t.explain("smooth", 0).exact
    assert t.explain("price", 0).exact


def test_a_fused_finding_keeps_its_rows(orders):
    def region(orders):
        orders["region"] = orders["customer"].map({1: "north", 2: "south"})
        return orders

    (finding,) = wb.trace(region, orders).findings

    assert (finding.step, list(finding.rows)) == ("set region", [2])


def test_a_value_that_went_through_plain_python_is_not_called_a_constant(orders, customers):
    def lookups(orders, customers):
        regions = dict(zip(customers["customer"], customers["region"], strict=True))
        orders["region"] = orders["customer"].map(regions)
        orders["doubled"] = [2 * price for price in orders["price"]]
        halves = []
        for row in orders.itertuples():
            halves.append(row.price / 2)
        orders["half"] = sorted(halves)[0]
        orders["known"] = orders["customer"].map(lambda n: n in customers["customer"].values)
        orders["flag"] = sorted([1, 2])[0]
        return orders

    t = wb.trace(lookups, orders, customers)

    assert [name for name in t.result if not t.explain(name, 0).exact] == [
        "region",
        "doubled",
        "half",
        "known",
    ]
    assert "customers" in {origin.step for origin in t.explain("region", 0).origins}


def test_a_number_is_a_step_only_if_a_later_step_reads_it(orders):
    def share(orders):
        largest, count = orders["price"].max(), len(orders)
        total = orders["price"].sum()
        print(largest, count)
        return orders.assign(share=orders["price"] / total)

    assert outline(wb.trace(share, orders)) == [
        ("orders", []),
        ("sum", ["orders"]),
        ("assign", ["orders", "sum"]),
    ]


def test_both_sides_of_a_join_with_itself_are_inputs(orders):
    step = wb.trace(lambda df: df.merge(df, on="customer"), orders)["merge"]

    assert [given.name for given in step.inputs] == ["df", "df"]
    assert step.join.repeated == 2


RATES = pd.DataFrame({"customer": [1], "rate": [0.5]})


def test_sources_are_named_as_the_code_names_them(orders, tmp_path):
    orders.to_csv(tmp_path / "orders.csv", index=False)

    def load(tables, folder):
        orders = pd.read_csv(folder / "orders.csv").dropna()
        extra = pd.DataFrame({"customer": [9]})
        result = pd.concat([orders, extra, tables["old"]]).merge(RATES, how="left")
        result.to_csv(folder / "out.csv")
        return result

    t = wb.trace(load, {"old": orders}, tmp_path)

    sources = [step.name for step in t if step.kind == "source"]
    assert sources == ["tables['old']", "orders", "extra", "RATES"]
    assert [(origin.step, origin.line) for origin in t.explain("price", 1).origins] == [
        ("orders", 5)
    ]
    assert (t.steps[-1].name, t.steps[-1].kind) == ("to_csv", "output")
    assert t.result_step is t["merge"]


def paid(df):
    return df[df["status"] == "paid"].merge(RATES)


def mark(df):
    df["marked"] = True


def logged(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args)

    return wrapper


def test_helpers_nest_and_read_the_records_outside_them(orders):
    @logged
    def main(orders):
        df = orders.pipe(paid)
        mark(df)
        return logged(paid)(df).head(max(1, 2))

    t = wb.trace(main, orders)

    assert outline(t) == [
        ("orders", []),
        ("RATES", []),
        ("paid / filter", ["orders"]),
        ("paid / merge", ["filter", "RATES"]),
        ("paid", ["orders", "RATES"]),
        ("mark / set marked", ["paid"]),
        ("mark", ["paid"]),
        ("paid#2 / filter", ["mark"]),
        ("paid#2 / merge", ["filter", "RATES"]),
        ("paid#2", ["mark", "RATES"]),
        ("head", ["paid#2"]),
    ]
    assert t.follow("orders", 3).dropped_at == "paid / filter"
    assert __file__ in t["paid"].report.inner_trace.files


def test_a_function_for_each_row_and_one_with_a_rule_are_single_steps(orders):
    def first(df):
        return df.dropna().head(1)

    @stepping.rule_for(first)
    def _(operation):
        return [carried(operation.operands[0].table, operation.table, Rows.take([0]))]

    t = wb.trace(lambda df: df.pipe(first).apply(lambda row: row.dropna(), axis=1), orders)

    assert [step.name for step in t.walk()] == ["df", "first", "apply"]
    assert t["first"].links.exact


def test_a_loop_folds_into_one_entry(orders):
    def fill(df):
        for column in ["quantity", "price"]:
            df[column] = df[column].fillna(0)
        return df

    t = wb.trace(fill, orders)

    assert outline(t) == [
        ("df", []),
        ("for column / set quantity", ["df"]),
        ("for column / set price", ["set quantity"]),
        ("for column", ["df"]),
    ]
    assert (t.result_step.kind, t.result_step.outcome()) == ("loop", "4 × 4, 2 filled")


def rebinding(df):
    for _ in range(1_000):
        df = df.assign(price=df["price"] + 1)
    return df.head(9)


def writing(df):
    n = 0
    while n < 1_000:
        df.loc[0, "price"] += 1
        n += 1
    return df.head(9)


def collecting(df):
    return pd.concat([df.head(1) for _ in range(1_000)], ignore_index=True).head(9)


def test_a_year_of_daily_files_is_recorded_whole(tmp_path):
    paths = [tmp_path / f"{day}.csv" for day in range(366)]
    for day, path in enumerate(paths):
        path.write_text(f"price\n{day}\n")

    def year(paths):
        return pd.concat([pd.read_csv(p).assign(file=p.name) for p in paths], ignore_index=True)

    why = wb.trace(year, paths).explain("price", 365)

    assert why.exact
    assert [(origin.url, origin.line) for origin in why.origins] == [(str(paths[365]), 2)]


@pytest.mark.parametrize("function", [rebinding, writing, collecting])
def test_past_the_limit_iterations_are_counted_and_nothing_is_exact(function, orders):
    t = wb.trace(function, orders)

    (loop,) = (step for step in t if step.kind == "loop")
    assert len(loop.report.inner_trace.steps) <= 201
    assert [event.message for event in t.log] == [
        "Of 1,000 iterations, 200 were recorded, and the rest only counted."
    ]
    assert [step.name for step in t.walk() if step.kind == "source"] == ["df"]
    assert len(t.steps) < 6
    pd.testing.assert_frame_equal(t.result, function(orders.copy()))
    if function is not collecting:
        assert not t.explain("price", 0).exact


def test_a_table_that_is_changed_late_in_an_idle_loop_is_noticed(orders):
    def late(df):
        for n in range(500):
            if n == 499:
                df.loc[0, "price"] = -1
        return df.head()

    assert not wb.trace(late, orders).explain("price", 0).exact


unseen = eval("lambda df: df.__setitem__('price', df['price'] * 2)")


def by_hidden_code(df):
    unseen(df)


def by_an_alias(df):
    eval("held[0].loc.__setitem__((0, 'price'), 9)", {"held": [df]})


def by_unpacking(df):
    df["price"], df["other"] = 7, 8


def by_its_array(df):
    df["price"].array[0] = 9


def by_its_values(df):
    values = df["price"].values
    values.flags.writeable = True
    values[...] = 9


def by_hidden_memory(df):
    eval("df['price'].array.__setitem__(0, 9)")


@pytest.mark.parametrize(
    "change",
    [by_hidden_code, by_an_alias, by_unpacking, by_its_array, by_its_values, by_hidden_memory],
)
def test_a_change_that_was_not_seen_gets_an_inferred_step(change, orders):
    def main(orders):
        df = orders.sort_values("customer")
        change(df)
        return df.head()

    t = wb.trace(main, orders)

    assert t.result.loc[0, "price"] != 1
    assert not t.explain("price", 0).exact
    assert any(step.name.endswith("changed") and step.links.inferred for step in t.walk())
    if change is not by_hidden_memory:
        assert t["sort_values"].frame.loc[0, "price"] == 1


def test_a_failed_statement_is_a_step_that_shows_its_inputs(orders, customers):
    def join(orders, customers):
        for _ in range(2):
            joined = orders.dropna().merge(customers, on="nothing")
        return joined

    def main(orders, customers):
        try:
            orders["nothing"]
        except KeyError:
            print("handled")
        return join(orders, customers)

    t = wb.trace(main, orders, customers)

    failed = [step for step in t.walk() if step.error]
    assert [t.path_of(step) for step in failed] == ["join / for _ / joined", "join / for _", "join"]
    assert [given.name for given in failed[0].inputs] == ["dropna", "customers"]
    assert failed[0].code == 'joined = orders.dropna().merge(customers, on="nothing")'
    assert (t.ok, t.result, type(failed[0].error)) == (False, None, KeyError)


def test_a_handled_error_fails_no_step(orders):
    def careful(df):
        try:
            return paid(df.drop(columns="status"))
        except KeyError:
            return df.head(1)

    t = wb.trace(careful, orders)

    assert t.ok
    assert [step.name for step in t.walk()] == ["df", "drop", "head"]


def test_polars_calls_are_steps_with_inferred_rows():
    pl = pytest.importorskip("polars")
    calls = []

    def main(df):
        kept = df.filter(pl.col("a") > 1)
        return kept.lazy().map_batches(lambda part: calls.append(1) or part).sort("a").collect()

    t = wb.trace(main, pl.DataFrame({"a": [3, 1, 2]}))

    assert outline(t) == [("df", []), ("filter", ["df"]), ("collect", ["filter"])]
    assert (t.follow("df", 0).rows, t.follow("df", 0).exact, calls) == ([1], False, [1])


def test_a_fit_is_a_step_and_a_split_gives_several(orders):
    preprocessing = pytest.importorskip("sklearn.preprocessing")
    from sklearn.model_selection import train_test_split

    def scale(df):
        train, test = train_test_split(df[["customer"]], shuffle=False)
        scaler = preprocessing.StandardScaler()
        scaler.fit(train)
        test["scaled"] = scaler.transform(test)
        return test

    assert outline(wb.trace(scale, orders))[2:] == [
        ("train", ["select"]),
        ("test", ["select"]),
        ("fit", ["train"]),
        ("set scaled", ["test", "fit"]),
    ]


def test_source_text_is_masked(orders):
    register_secret("hunter2" + "-stepping")

    t = wb.trace(lambda df: df.assign(é="hunter2-stepping").head(), orders)

    code = t["head"].caption.code
    line = t.files[__file__].split("\n")[code.line - 1]
    assert line[code.character : code.end_character] == code.text == ".head()"
    assert "hunter2" not in line + t["assign"].code + t["assign"].label


def test_a_secret_that_becomes_known_during_the_run_is_masked_in_earlier_steps(orders):
    def main(df):
        df = df.assign(key="hunter3-stepping")
        register_secret("hunter3-stepping")
        return df.head()

    t = wb.trace(main, orders)

    assert "hunter3-stepping" not in t.files[__file__] + t["assign"].code + t["assign"].label


def test_functions_that_are_given_to_assign_read_the_columns_before_them(orders):
    def scaled(df):
        times = {f"x{n}": lambda d, n=n: d["price"] * n for n in (2, 3)}
        return df.assign(**times, both=lambda d: d["x2"] + d["x3"] + d["customer"])

    why = wb.trace(scaled, orders).explain("both", 1)

    assert (why.exact, origins(why)) == (True, [("df", "customer", 1), ("df", "price", 1)])


def test_snapshots_share_the_columns_that_a_step_left_alone(orders):
    t = wb.trace(lambda df: df.assign(more=1).rename(columns=str.upper), orders)

    assert np.shares_memory(t["df"].table["price"].values, t.result["PRICE"].values)


def test_a_copy_by_a_library_is_inferred_from_its_argument(orders):
    assert outline(wb.trace(lambda df: copy.deepcopy(df), orders))[1] == ("deepcopy", ["df"])


def test_a_filling_from_a_dict_of_numbers_is_not_exact(orders):
    t = wb.trace(lambda df: df.fillna(df[["price"]].max().to_dict()), orders)

    assert not t.explain("price", 2).exact


def test_naming_an_axis_changes_no_cell(orders):
    def named(df):
        df.index.name = "order"
        return df.head()

    t = wb.trace(named, orders)

    assert t["df"].frame.index.name is None
    assert (t.result.index.name, t.explain("price", 0).exact) == ("order", True)


@pytest.mark.parametrize("ignore_index", [False, True])
def test_rows_that_are_kept_by_their_labels_are_those_that_were_made(
    ignore_index, orders, monkeypatch
):
    monkeypatch.setattr("workbench.stepping.values.LARGE_CELLS", 0)

    def priced(df):
        kept = df.dropna(subset="price", ignore_index=ignore_index).head(3)
        df["price"].array[:] = 0
        return kept

    t = wb.trace(priced, orders)

    expected = orders.dropna(subset="price", ignore_index=ignore_index)
    pd.testing.assert_frame_equal(t["dropna"].frame, expected)
    assert ("value" in vars(wb.trace(priced, orders)["dropna"].snapshot)) == ignore_index


def test_a_loop_that_writes_to_a_long_array_stops_being_recorded_early(monkeypatch):
    monkeypatch.setattr(loops, "MOST_IN_A_LOOP", loops.MOST_IN_A_LOOP._replace(cells=5_000))

    def fill(df):
        values = df["a"].to_numpy(copy=True)
        for at in range(150):
            values[at] = 1
        return df.assign(b=values)

    t = wb.trace(fill, pd.DataFrame({"a": np.zeros(200)}))

    assert len(list(t.walk())) < 20
    assert not t.explain("b", 149).exact


@pytest.mark.parametrize(
    ("items", "origin"),
    [
        (lambda df: pd.concat([row.tail(2) for _, row in df.iterrows()][1:2]), ("price", 1)),
        (lambda df: pd.concat([part.tail(1) for _, part in df.groupby("customer")]), ("price", 3)),
        (lambda df: pd.concat([cells.head(1) for _, cells in df.items()][2:3]), ("price", 0)),
    ],
)
def test_the_rows_groups_and_columns_of_a_loop_are_linked(items, origin, orders):
    t = wb.trace(items, orders)

    is_frame = "price" in t.result
    why = t.explain("price" if is_frame else t.result.columns[0], t.result.index[0])
    assert [step.kind for step in t] == ["source", "loop", "transform"]
    assert why.exact
    assert ("df", *origin) in origins(why)


def test_what_a_library_made_by_calling_a_helper_is_no_source(orders):
    t = wb.trace(lambda df: pd.concat(list(map(paid, [df, df])), ignore_index=True), orders)

    assert [step.name for step in t if step.kind == "source"] == ["df", "RATES"]
    assert not t.explain("price", 0).exact


def test_a_full_recording_enters_no_more_helpers_and_says_so_once(orders, monkeypatch):
    monkeypatch.setattr(recording, "MOST_IN_A_RUN", recording.MOST_IN_A_RUN._replace(steps=20))

    def twice(df, n):
        return twice(twice(df, n - 1), n - 1) if n else df.head(2)

    t = wb.trace(twice, orders, 8)

    assert (len(t.result), len(list(t.walk())) < 50) == (2, True)
    assert [event.message[:22] for event in t.log] == ["The recording is full."]


def test_a_function_in_a_chain_leaves_the_calls_before_it_their_steps(orders):
    def chain(df):
        return df.dropna().assign(net=lambda d: d.price * 2).loc[lambda d: d.net > 2]

    assert [step.name for step in wb.trace(chain, orders)] == ["df", "dropna", "assign", "filter"]


def test_a_row_that_only_chooses_others_is_not_called_unread(orders, customers):
    t = wb.trace(lambda df, known: df[df.customer.isin(known.customer)], orders, customers)

    assert t.follow("known", 0).reason == "it only helps to choose, at filter"


def test_a_column_less_its_mean_comes_from_that_column_alone():
    def centred(table):
        return table - table.mean()

    t = wb.trace(centred, pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 5.0]}))

    assert t[-1].column_origins == {"a": [("table", "a")], "b": [("table", "b")]}
