"""Plain pandas on generated orders, and code that is made of small calls."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd


def generate(folder, rows):
    count = int(rows)

    def write():
        random, people = np.random.default_rng(0), count // 10
        quantity, price = random.integers(1, 9, count).astype(float), random.uniform(1, 99, count)
        quantity[random.random(count) < 0.02] = np.nan
        price[random.random(count) < 0.01] = np.nan
        days = pd.to_timedelta(random.integers(0, 366, count), "D")
        orders = {
            "id": random.integers(0, 50 * count, count),
            "customer": random.integers(0, people + people // 100, count),
            "quantity": quantity,
            "price": price,
            "status": random.choice(["paid", "shipped", "cancelled"], count),
            "day": pd.Timestamp("2024-01-01") + days,
        }
        customers = {
            "customer": np.arange(people),
            "region": random.choice(["north", "east", "south", "west"], people),
            "rebate": random.choice([0, 0.05, 0.1], people),
        }
        pd.to_pickle([pd.DataFrame(orders), pd.DataFrame(customers)], Path(folder, "tables"))

    return write


def sales(orders, customers):
    df = orders.dropna(subset=["price"])
    df = df[df["status"] != "cancelled"]
    df["quantity"] = df["quantity"].fillna(1)
    df = df.drop_duplicates("id")
    df = df.merge(customers, on="customer")
    df["net"] = df["quantity"] * df["price"] * (1 - df["rebate"])
    df = df.sort_values("day").reset_index(drop=True)
    df["month"] = df["day"].dt.month
    return df.groupby(["region", "month"]).agg(net=("net", "sum"), orders=("id", "count"))


def _tables(folder):
    return pd.read_pickle(Path(folder, "tables"))


def plain(folder):
    tables = _tables(folder)
    return lambda: sales(*tables)


def recorded(folder):
    from workbench import trace

    tables = _tables(folder)
    return lambda: trace(sales, *tables).result


def tracepipe(folder):
    peer, tables = import_module("tracepipe"), _tables(folder)

    def run():
        peer.enable(mode="debug")
        peer.register(*tables)
        return sales(*tables)

    return run


def explain(folder, earlier):
    def ask(traced, number):
        assert traced.explain("net", traced.result.index[number]).exact

    return _asking(ask, folder, earlier)


def follow(folder, earlier):
    def ask(traced, number):
        kept = traced["drop_duplicates"].table.index
        fate = traced.follow("orders", kept[number])
        assert fate.exact
        assert fate.rows

    return _asking(ask, folder, earlier)


def _asking(ask, folder, earlier):
    from workbench import trace

    import_module("workbench.engine.explain")
    traced = trace(sales, *_tables(folder))
    if int(earlier):
        ask(traced, 0)
    return lambda: ask(traced, 1)


def small_calls(frame):
    for _ in range(50_000):
        frame = frame.head(5).copy()
    return frame


def python_loop(frame):
    total = 0
    for number in range(20_000_000):
        total += number
    return frame.assign(total=total)


def comprehension(frame):
    pairs = [(1, 2)] * 1_000
    return frame.assign(total=sum(sum([pair[0] for pair in pairs]) for _ in range(10_000)))


def recursion(frame):
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    return frame.assign(total=fibonacci(33))


def looping(name, how):
    from workbench import trace

    function, frame = globals()[name], pd.DataFrame({"a": range(5)})
    return lambda: trace(function, frame).result if how == "recorded" else function(frame)
