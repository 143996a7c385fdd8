import numpy as np
import pandas as pd
import pytest

import workbench as wb


@pytest.fixture
def orders():
    return pd.DataFrame(
        {
            "customer": [1, 2, 3, 1],
            "quantity": [1, np.nan, 2, 3],
            "price": [1.0, 2, np.nan, 4],
            "status": ["paid", "paid", "paid", "open"],
        }
    )


@pytest.fixture
def customers():
    return pd.DataFrame({"customer": [1, 2], "region": ["north", "south"]})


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
