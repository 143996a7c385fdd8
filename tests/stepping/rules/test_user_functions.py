from functools import partial

import numpy as np
import pandas as pd
import pytest

from tests.stepping.rules.operations import cells_read, linked
from workbench.engine.links import Rows, carried
from workbench.stepping import Operation, rule_for
from workbench.stepping.operation import Call, Operand
from workbench.stepping.rules import links_of
from workbench.stepping.rules.tools import dispatch
from workbench.stepping.syntax.field_reads import keys_read

FRAME = pd.DataFrame({"a": [1, 2], "b": [3, 4], "size": [5, 6]})
RATES = pd.Series({1: 0.5, 2: 0.25})
NAMES = {1: "one"}


def through_variables(row):
    same = row
    key = "a"
    price = same[key]
    return price + sum(row[other] for other in ("b", "c"))


def by_a_computed_key(row):
    key = "a"
    key += "b"
    return row[key]


def rate(cell):
    return RATES[cell]


def running_total():
    total = 0

    def add(cell):
        nonlocal total
        total += cell
        return total

    return add


def first_seen():
    seen = set()
    return lambda cell: cell in seen or seen.add(cell)


@pytest.mark.parametrize(
    ("function", "keys"),
    [
        (lambda row: row["a"] * row.b, {"a", "b"}),
        (lambda row: row.get("a", row["b"]), {"a", "b"}),
        (lambda row: row[["a", "b"]].max(), {"a", "b"}),
        (lambda row: 1, set()),
        (through_variables, {"a", "b", "c"}),
        (by_a_computed_key, None),
        (lambda row: max(row), None),
        (lambda row, key="a": row[key], None),
        (lambda row: locals()["row"], None),
        (len, None),
    ],
)
def test_keys_are_read_from_the_source(function, keys):
    assert keys_read(function) == keys


@pytest.mark.parametrize(
    ("function", "columns"),
    [
        (lambda row: row.b, {1}),
        (lambda row: row["size"] + row.name, {2, -1}),
        (lambda row: row.size, {0, 1, 2}),
        (lambda row: row.iloc[0], {0, 1, 2}),
    ],
)
def test_apply_by_row_reads_the_columns_that_its_function_names(function, columns):
    links = linked("df.apply(function, axis=1)", df=FRAME, function=function)

    assert links.exact
    assert cells_read(links, 0, 1) == {(0, column, 1) for column in columns}


@pytest.mark.parametrize(
    ("function", "exact"),
    [
        (lambda cell: np.sqrt(cell), True),
        (lambda cell: NAMES.get(cell), True),
        (NAMES.get, True),
        (str, True),
        (rate, False),
        (lambda cell: rate(cell), False),
        (lambda cell, rates=RATES: rates[cell], False),
        (partial(lambda rates, cell: rates[cell], RATES), False),
        (RATES.get, False),
        (running_total(), False),
        (first_seen(), False),
    ],
)
def test_a_function_that_reads_more_than_its_cell_is_not_exact(function, exact):
    links = linked("df.a.map(function)", df=FRAME, function=function)

    assert links.exact is exact
    assert links.carrying[0].exact


def test_linking_never_calls_the_function():
    calls = []

    def noted(row):
        calls.append(row.name)
        return row.a

    assert linked("df.apply(noted, axis=1)", df=FRAME, noted=noted).exact
    assert calls == [0, 1]


@pytest.mark.parametrize(("stated", "holds"), [([1], True), ([0], False), ([1, 1], False)])
def test_a_users_rule_is_held_to_the_result(stated, holds, monkeypatch):
    monkeypatch.setattr(dispatch, "STRICT", False)

    def last_row(frame):
        return frame.tail(1)

    @rule_for(last_row)
    def last_row_links(operation):
        return [carried(operation.operands[0].table, operation.table, Rows.take(stated))]

    given = Operand(0, FRAME)
    operation = Operation(None, (Call("last_row", (given,)),), last_row(FRAME), (given,), last_row)

    assert (links_of(operation) is not None) is holds
