"""A value that takes a way which the recorder cannot follow is never taken for a constant."""

import asyncio
import collections
import contextlib
import functools
import io
import threading
import types

import duckdb
import numpy as np
import pandas as pd
import pytest

import workbench as wb

WAYS = []


def way(function):
    """Each gives a last row whose `x` depends on the column `b`."""
    WAYS.append(function)
    return function


@way
def query_that_names_a_variable(df):
    doubled = df * 2  # noqa: F841
    return duckdb.sql("select b as x from doubled").df()


@way
def registered_table(df):
    connection = duckdb.connect()
    connection.register("numbers", df)
    return connection.execute("select b as x from numbers").df()


@way
def thread(df):
    made = {}
    worker = threading.Thread(target=lambda: made.update(frame=df.assign(x=df.b)))
    worker.start()
    worker.join()
    return made["frame"]


@way
def generator_with_a_closure(df):
    def parts():
        yield df.assign(x=df.b)

    return pd.concat(parts())


@way
def context_manager(df):
    with contextlib.closing(io.StringIO(df.to_csv())) as text:
        return pd.read_csv(text).rename(columns={"b": "x"})


@way
def buffer(df):
    text = io.StringIO()
    df.to_csv(text)
    text.seek(0)
    return pd.read_csv(text).rename(columns={"b": "x"})


@way
def attribute(df):
    fitted = types.SimpleNamespace()
    fitted.largest = int(df.b.max())
    return df.assign(x=df.a / fitted.largest)


@way
def default_argument(df):
    largest = int(df.b.max())

    def scaled(column, by=largest):
        return column / by

    return df.assign(x=scaled(df.a))


@way
def closure_of_a_callback(df):
    largest = int(df.b.max())
    return df.assign(x=lambda d: d.a / largest)


@way
def closure_of_a_helper_of_a_mapped_function(df):
    table = dict(zip(df.a, df.b, strict=True))

    def look_up(key):
        return table[key]

    return df.assign(x=df.a.map(lambda key: look_up(key) + 1))


@way
def walrus(df):
    _ = [largest := int(df.b.max())]
    return df.assign(x=df.a / largest)


@way
def branch_not_taken(df):
    factor = 1
    if df.b.max() > 100:
        factor = 2
    return df.assign(x=df.a * factor)


@way
def appended_under_a_test(df):
    labels = []
    for row in df.itertuples():
        if row.b > 6:
            labels.append("high")
        else:
            labels.append("low")
    return df.assign(x=labels)


@way
def stored_under_a_test(df):
    df["x"] = 0
    for at in range(3):
        if df.b.iloc[at] > 6:
            df.loc[at, "x"] = 1
    return df


@way
def returned_under_a_test(df):
    def factor(column):
        if column.max() > 100:
            return 2
        return 1

    return df.assign(x=df.a * factor(df.b))


@way
def counted_until_a_break(df):
    turns = 1
    for cell in df.b:
        if cell > 8:
            break
        turns += 1
    return df.assign(x=df.a * turns)


@way
def counted_while_a_test_holds(df):
    turns = 0
    while df.b.iloc[turns] < 8:
        turns += 1
    return df.assign(x=df.a * turns)


def divided(column, *, by):
    return column / by


@way
def partial_function(df):
    return df.assign(x=functools.partial(divided, by=int(df.b.max()))(df.a))


@way
def spread_keywords(df):
    return df.assign(x=(lambda column, **more: column / more["by"])(df.a, by=int(df.b.max())))


@way
def function_from_a_factory(df):
    def scaler(by):
        return lambda cell: cell / by

    return df.assign(x=df.a.map(scaler(int(df.b.max()))))


@way
def dict_that_a_mapped_function_reads(df):
    fitted = {"largest": float(df.b.max())}
    return df.assign(x=df.a.map(lambda cell: cell / fitted["largest"]))


@way
def list_extended_by_a_column(df):
    cells = []
    cells.extend(df.b)
    return df.assign(x=cells)


@way
def matched_case(df):
    match int(df.b.max()):
        case 9:
            factor = 2
        case _:
            factor = 1
    return df.assign(x=df.a * factor)


@way
def count_of_chosen_rows(df):
    return df.assign(x=df.a / len(df[df.b > 6]))


@way
def array_divided_by_a_count(df):
    chosen = df[df.b > 6]
    return df.assign(x=np.arange(3) / len(chosen))


@way
def array_filled_in_a_loop(df):
    filled = np.zeros(3)
    for at in range(3):
        filled[at] = df.b.iloc[2 - at]
    return df.assign(x=filled)


@way
def array_filled_by_numpy(df):
    filled = np.zeros(3)
    np.copyto(filled[:], df.b.to_numpy())
    return df.assign(x=filled)


@way
def default_dict(df):
    columns = collections.defaultdict(list)
    for cell in df.b:
        columns["x"].append(cell)
    return pd.DataFrame(columns)


@way
def members_of_a_set(df):
    seen = set()
    for cell in df.b:
        seen.add(cell - 4)
    return df.assign(x=df.a.isin(seen))


@way
def second_clause_of_a_comprehension(df):
    return pd.DataFrame({"x": [cell for _ in range(1) for cell in df.b]})


@way
def iteration_that_was_not_recorded(df):
    largest = 1
    for turn in range(150):
        if turn == 149:
            largest = int(df.b.max())
    return df.assign(x=df.a / largest)


@pytest.fixture
def frame():
    return pd.DataFrame({"a": [1.0, 2, 3], "b": [5.0, 7, 9]})


@pytest.mark.parametrize("function", WAYS)
def test_an_answer_names_the_cells_or_is_not_exact(function, frame):
    trace = wb.trace(function, frame)

    why = trace.explain("x", 2)

    pd.testing.assert_frame_equal(trace.result, function(frame))
    assert [step.name for step in trace.walk() if step.kind == "source"] == ["df"]
    assert not why.exact or "b" in {cell.column for cell in why.origins + why.conditions}


def test_what_is_awaited_from_a_thread_is_no_source(frame):
    async def sorted_aside(df):
        return await asyncio.to_thread(lambda: df.sort_values("b"))

    trace = wb.trace(sorted_aside, frame)

    assert [step.name for step in trace if step.kind == "source"] == ["df"]
    assert not trace.explain("b", 2).exact


def test_a_lookup_that_only_fills_gaps_may_have_gaps_itself(frame):
    assert not wb.trace(lambda df: df.assign(b=df.b.fillna(df.a.map({1: 0}))), frame).findings


def test_a_check_of_the_data_leaves_the_steps_after_it_exact(frame):
    def checked(df):
        if df.b.isna().any():
            raise ValueError(np.append([], 1))
        return df.assign(x=np.sqrt(df.a) / len(df))

    why = wb.trace(checked, frame).explain("x", 2)

    assert (why.exact, [cell.value for cell in why.origins if cell.column]) == (True, [3.0])
