"""A preview withholds what a run would, and gives readers the stored rows instead."""

import pytest

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from tests.assets.execution.market import DAILY, DAYS, PRICES, STORES, export, rows, wrap

D1, D2, D3, D4 = (f"2024-01-0{day}" for day in "1234")


class Service(ts.DataSource):
    """A user's source, of which a preview runs a copy."""

    def __init__(self, frame):
        self.frame = frame

    def fetch(self, start, end):
        return self.frame


@il.asset(partitioning=DAILY)
def doubled(prices: il.Upstream):
    return [{"date": row["date"], "price": 2 * row["price"]} for row in prices.rows]


def graph(store, source):
    return il.DAG(wrap(store, [source]), doubled(destinations=[store]))


def warnings_of(step):
    return " ".join(event.message for event in step.report.messages)


@pytest.mark.parametrize(
    ("name", "source"), [("memory", Service), ("parquet", export), ("own", export)]
)
def test_readers_get_the_stored_rows_of_withheld_days(folder, name, source):
    store = STORES[name](folder)
    graph(store, source(PRICES)).materialize(f"{D2}..{D4}")
    dag = graph(store, source(PRICES[60:] + 1000))

    trace = wb.trace(dag, window=DAYS)

    expected = [*PRICES["price"][24:72], *PRICES["price"][72:96] + 1000]
    assert trace["prices"].frame["price"].tolist() == expected
    assert trace["doubled"].frame["price"].tolist() == [2 * price for price in expected]
    said = warnings_of(trace["prices"])
    assert [day for day in (D1, D2, D3, D4) if f"would not write {day}" in said] == [D1, D2, D3]
    assert list(dag.materialize(DAYS).withheld["prices"]) == [D1, D2, D3]
    assert [row["price"] / 2 for row in rows(dag.operations[1], DAYS)] == expected


def test_a_stored_row_is_not_traced_to_the_file(memory):
    graph(memory, export()).materialize(DAYS)

    trace = wb.trace(graph(memory, export(PRICES[60:])), window=DAYS)

    stored, new = (trace.explain("price", row, step="prices") for row in (65, 80))
    assert not stored.origins
    assert "as it is stored" in str(stored)
    assert [origin.line for origin in new.origins] == [22]


def test_a_day_that_is_gone_is_skipped_and_its_readers_get_what_is_stored(memory):
    graph(memory, export()).materialize(DAYS)

    trace = wb.trace(graph(memory, export(PRICES[60:])), window=D1)

    assert trace["prices"].status == "skipped"
    assert "CsvSource gave no rows for it." in trace["prices"].report.skipped_because
    assert trace["doubled"].frame["price"].tolist() == (2 * PRICES["price"][:24]).tolist()


def test_a_reader_of_a_missing_upstream_is_skipped_if_it_has_stored_rows(memory):
    graph(memory, export()).materialize(D1)
    lost = wrap(il.MemoryDestination(), [export(PRICES[60:])])

    trace = wb.trace(il.DAG(lost, doubled(destinations=[memory])), window=D1)

    assert "Its input prices is missing." in trace["doubled"].report.skipped_because
