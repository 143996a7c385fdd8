"""Input that is gone never takes the place of stored rows."""

from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from functools import partial
from multiprocessing import get_context

import pandas as pd
import pytest

import workbench.assets as il
import workbench.timeseries as ts
from tests.assets.execution.market import (
    DAILY,
    DAYS,
    PRICES,
    STORES,
    Shelf,
    export,
    reason,
    rows,
    statuses,
    wrap,
)
from workbench import records

D1, D2, D3, D4 = (f"2024-01-0{day}" for day in "1234")
MEAN = ts.ResampleTransformer("1D")


@pytest.mark.parametrize(
    ("name", "start"),
    [("memory", il.DAG.backfill), *((name, il.DAG.materialize) for name in STORES)],
)
def test_days_that_a_file_no_longer_has_stay_and_the_rest_is_written(folder, name, start):
    prices = wrap(STORES[name](folder), [export()])
    dag = il.DAG(prices)
    dag.materialize(f"{D2}..{D4}")
    export(PRICES[60:] + 1000)

    result = start(dag, DAYS)

    assert result.ok
    assert result.withheld == {
        "prices": {
            D1: "CsvSource gave no rows for it.",
            D2: "CsvSource gave no rows for it.",
            D3: "CsvSource has lost values of 'price', 'load' that it needs.",
        }
    }
    assert f"prices was not written for {D1}, {D2}." in repr(result)
    assert [row["price"] for row in rows(prices, DAYS)] == [
        *PRICES["price"][24:72],
        *PRICES["price"][72:96] + 1000,
    ]
    assert statuses(dag, "prices") == "mfsf"
    assert reason(dag, "prices", D1).startswith("The last run did not write it.")


def test_the_override_writes_what_there_is(memory):
    prices = wrap(memory, [export()])
    dag = il.DAG(prices)
    dag.backfill(DAYS)
    export(PRICES[60:])

    assert not dag.backfill(DAYS, allow_incomplete=True).withheld
    assert prices.partition_row_counts() == {D1: 0, D2: 0, D3: 12, D4: 24}
    assert statuses(dag, "prices") == "ffff"


@pytest.mark.parametrize(
    ("left", "steps"),
    [
        pytest.param(PRICES[24:], [ts.LagTransformer("price", [24])], id="lag history"),
        pytest.param(PRICES[30:], [MEAN], id="half of a mean"),
        pytest.param(PRICES[:30], [MEAN], id="a file cut short"),
        pytest.param(PRICES[["load"]], [], id="a column"),
        pytest.param(PRICES[["load"]], [ts.LagTransformer("price")], id="a column that is needed"),
        pytest.param(PRICES.mask(PRICES == 30.5), [], id="one cell"),
        pytest.param(PRICES[:0], [], id="all but the header"),
    ],
)
def test_a_complete_day_is_not_replaced_by_one_that_has_lost(memory, left, steps):
    prices = wrap(memory, [export()], *steps)
    prices.materialize(D2)
    before = rows(prices, D2)
    export(left)

    result = il.DAG(prices).materialize(D2)

    assert rows(prices, D2) == before
    assert list(result.withheld.get("prices", ())) == [D2] or (left.empty and result.failed_ids)


def test_a_calendar_is_no_sign_that_there_is_data(memory):
    prices = wrap(memory, [export(), ts.CalendarSource("PL")])
    prices.materialize(D1)
    export(PRICES[48:])

    assert il.DAG(prices).backfill(DAYS).completed == [D3, D4]
    assert [row["price"] for row in rows(prices, f"{D1}..{D2}")] == list(PRICES["price"][:24])


def test_one_source_of_two_ages_out(memory):
    wind = PRICES[["price"]].rename(columns={"price": "wind"})
    prices = wrap(memory, [export(), export(wind, "wind.csv")])
    dag = il.DAG(prices)
    dag.backfill(D1)
    export(wind[48:], "wind.csv")

    assert list(dag.backfill(DAYS).withheld["prices"]) == [D1]
    assert [row["wind"] for row in rows(prices, D1)] == list(wind["wind"][:24])
    export(wind, "wind.csv")
    assert statuses(dag, "prices") == "fsff"


@pytest.mark.parametrize(
    ("source", "steps"),
    [
        (partial(ts.CsvSource, "prices.csv", columns=["load"]), []),
        (partial(ts.CsvSource, "prices.csv"), [ts.LambdaTransformer(lambda d: d.where(d > 45))]),
    ],
)
def test_an_edit_that_gives_less_from_the_same_input_is_written(memory, source, steps):
    wrap(memory, [export()], ts.LagTransformer("price", [24])).materialize(D2)
    prices = wrap(memory, [source()], *steps, history="1h")

    assert prices.materialize(D2).count().tolist() == ([24, 24, 3, 0] if steps else [24] * 3)


def test_a_daily_value_feeds_the_hours_that_have_no_row_of_their_own(memory):
    hourly = il.TimePartitionConfig(column="hour", granularity="hour")
    source = ts.FrameSource(PRICES[::24], periods={"price": "1D", "load": "1D"})
    prices = wrap(memory, [source], ts.ResampleTransformer("1h"), partitioning=hourly)

    assert prices.materialize(f"{D2}T05")["price"].tolist() == [24.5]


def test_a_destination_that_forgot_its_records_is_judged_by_its_rows(folder):
    first = Shelf()
    wrap(first, [export()], MEAN).materialize(D2)
    prices = wrap(Shelf(held=first.held), [export(PRICES[30:])], MEAN)

    assert prices.materialize(D2) is None
    assert rows(prices, D2)[0]["price"] == 36


def test_a_worker_reports_what_it_withheld(folder):
    dag = il.DAG(wrap(il.ParquetDestination(base_path="lake"), [export(PRICES[24:])]))

    with ProcessPoolExecutor(1, get_context("spawn")) as workers:
        result = dag.backfill(f"{D1}..{D2}", workers)

    assert (result.skipped, list(result.withheld["prices"])) == ([D1], [D1])
    assert statuses(dag, "prices") == "mfmm"


@pytest.mark.parametrize(
    ("shards", "stored"),
    [([0, 0], 8), ([6, 0], 8), ([2, 1], 8), ([5, 2], 7)],
    ids=["no rows", "an empty shard", "most rows", "one record"],
)
def test_a_record_source_that_has_lost(memory, shards, stored):
    sizes = [6, 2]

    class Plants(records.EskerSource):
        def fetch_all(self):
            raise NotImplementedError

        def fetch_shards(self):
            return [partial(self.shard, *each) for each in enumerate(sizes)]

        def shard(self, number, size):
            for n in range(size):
                yield records.Fetched({"id": f"{number}-{n}"}, "generated:", datetime.now(UTC))

    @records.pipeline("x.plants@1.0.0", source=Plants, entity_type="plant", key="id")
    class Plant:
        id: str

        @classmethod
        def transform(cls, raw):
            return cls(**raw)

    plants = il.from_pipeline(Plant, key="plants", destinations=[memory])
    plants.materialize()
    sizes[:] = shards

    assert bool(il.DAG(plants).materialize().withheld) == (stored == 8)
    assert len(rows(plants)) == stored


def chain(store, given):
    @il.asset(partitioning=DAILY, enabled=False)
    def raw(context):
        return [{"date": each.value, "n": 1} for each in context.window]

    @il.asset(partitioning=DAILY)
    def clean(raw: il.Upstream):
        given.append(raw.data)
        return raw.rows

    @il.asset(partitioning=DAILY)
    def report(clean: il.Upstream):
        return clean.rows

    assets = [each(destinations=[store]) for each in (raw, clean, report)]
    return il.DAG(*assets), *assets


def test_a_missing_upstream_replaces_no_rows_and_gives_nothing_fresh(store):
    given = []
    dag, raw, clean, _ = chain(store, given)
    whole = raw(enabled=True, destinations=[il.MemoryDestination()])
    il.DAG(whole, clean).materialize(D1)

    assert dag.backfill(f"{D1}..{D2}").withheld == {"clean": {D1: "Its input raw is missing."}}
    assert given[1:] == [None, None]
    assert clean.partition_row_counts() == {D1: 1, D2: 0}
    assert reason(dag, "clean", D2) == "It was made while raw was missing."
    assert statuses(dag, "report", D2) == "s"

    dag.backfill(D1, allow_incomplete=True)
    assert (clean.partition_row_counts()[D1], statuses(dag, "clean", D1)) == (0, "s")
    raw(enabled=True).materialize(f"{D1}..{D2}")
    dag.backfill(f"{D1}..{D2}", stale=True)
    assert statuses(dag, "report") == "ffmm"


def test_what_was_made_without_its_input_erases_nothing_further_down(memory):
    dag, raw, clean, report = chain(memory, [])
    elsewhere = [il.MemoryDestination()]
    il.DAG(
        raw(enabled=True, destinations=elsewhere), clean(destinations=elsewhere), report
    ).backfill(D1)

    assert dag.materialize(D1).withheld == {"report": {D1: "Its input raw is missing."}}
    assert report.partition_row_counts() == {D1: 1}


def test_filling_a_missing_upstream_also_redoes_what_was_made_without_it(memory):
    dag, raw, clean, report = chain(memory, [])
    dag.backfill(D1)

    il.DAG(raw(enabled=True), clean, report).backfill(D1, missing_only=True)

    assert report.partition_row_counts() == {D1: 1}


def test_an_optional_upstream_may_be_missing_but_not_go_missing(folder):
    lake = [il.ParquetDestination(base_path="lake")]

    @il.asset
    def extra():
        return [{"n": 1}]

    @il.asset
    def total(extra: il.Upstream | None):
        return [{"n": len(extra.rows)}]

    source, reader = extra(destinations=lake), total(destinations=lake)
    dag = il.DAG(source(enabled=False), reader)
    dag.materialize()
    assert statuses(dag, "total", None) == "f"
    source.materialize()
    dag.materialize()
    (folder / "lake/extra/data.parquet").unlink()

    assert dag.materialize().withheld == {"total": {None: "Its input extra is missing."}}
    assert rows(reader) == [{"n": 1}]


def test_an_asset_with_all_its_inputs_still_empties_its_partition(memory):
    dag, raw, clean, _ = chain(memory, [])
    raw(enabled=True).materialize(D1)
    dag.materialize(D1)

    @il.asset(key="clean", partitioning=DAILY)
    def strict(raw: il.Upstream):
        return pd.DataFrame(raw.rows).query("n > 1")

    assert il.DAG(raw, strict(destinations=[memory])).materialize(D1).completed_ids
    assert clean.partition_row_counts() == {D1: 0}
