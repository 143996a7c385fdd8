"""A partition is fresh only while a new run would give the same."""

import random
import runpy
import shutil
import threading
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pytest

import workbench.assets as il
import workbench.timeseries as ts
from tests.assets.execution.market import (
    DAILY,
    DAYS,
    HOURS,
    PRICES,
    STORES,
    Pricing,
    Shelf,
    export,
    graph,
    reason,
    rows,
    statuses,
    wrap,
)
from tests.record_projects import ROWS
from tests.record_projects import project as project

D1, D2, D3, D4, D5 = (f"2024-01-0{day}" for day in "12345")


def built(store, **edits):
    export()
    dag = graph(store, **edits)
    assert dag.materialize(DAYS)
    return dag


def test_only_new_content_upstream_makes_readers_stale(store):
    dag = built(store)
    dag.materialize(D5)
    assert statuses(dag, "costs") == "ffff"

    graph(store, fee=5).materialize(D5)
    assert reason(graph(store, fee=5), "costs", D1) == "fees has changed since."

    dag.materialize(D5)
    assert statuses(dag, "costs") == "ffff"


def test_a_changed_row_stales_the_days_that_read_it(memory):
    dag = built(memory)
    export(PRICES.mask(PRICES == 30.5, -1))

    assert (statuses(dag, "prices"), statuses(dag, "costs")) == ("fssf", "fssf")
    assert reason(dag, "prices", D3) == "The rows that CsvSource has for it have changed."
    assert "2 stale: prices is stale." in repr(dag.status(DAYS))
    assert dag.backfill(DAYS, stale=True).completed == [D2, D3]
    assert statuses(dag, "costs") == "ffff"


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        pytest.param(PRICES, "ffff", id="saved again"),
        pytest.param(PRICES[48:], "ffff", id="aged out"),
        pytest.param(PRICES.assign(load=[7] * 119 + [None]), "ffff", id="floats by a later gap"),
        pytest.param(PRICES.drop(HOURS[80]), "fffs", id="a row removed"),
        pytest.param(PRICES.assign(wind=1), "ssss", id="a new column"),
    ],
)
def test_what_a_change_to_the_file_stales(memory, now, expected):
    dag = built(memory)
    export(now)

    assert statuses(dag, "prices") == expected


def test_a_file_that_is_gone_is_not_called_unchanged(memory):
    dag = built(memory)
    Path("prices.csv").unlink()

    assert reason(dag, "prices", D1).startswith("CsvSource cannot be read")


def test_prices_that_come_late_into_a_frame_are_picked_up(memory):
    frame = PRICES.assign(price=PRICES["price"][:24])
    prices = wrap(memory, [ts.FrameSource(frame)])
    dag = il.DAG(prices)
    dag.backfill(f"{D1}..{D2}")
    frame.loc[D2, "price"] = 3.0

    assert dag.backfill(f"{D1}..{D2}", stale=True).completed == [D2]
    assert {row["price"] for row in rows(prices, D2)} == {3}


def test_a_record_file_stales_its_asset_and_the_same_records_stale_no_reader(project):
    @il.asset
    def total(plants: il.Upstream):
        return [{"mw": plants.data["mw"].sum()}]

    store = [il.MemoryDestination()]
    plants = il.from_pipeline(project.load(), key="plants", destinations=store)
    dag = il.DAG(plants, total(destinations=store))
    dag.materialize()
    plants.materialize()
    assert statuses(dag, "total", None) == "f"

    project.serve([*ROWS, {"id": "d", "mw": 1}])
    assert reason(dag, "plants") == "An input file was modified since."


def test_a_day_that_was_not_over_is_stale(store):
    @il.asset(partitioning=DAILY)
    def visits(context):
        return [{"date": context.partition_date}]

    dag = il.DAG(visits(destinations=[store]))
    dag.backfill("2999-01-01")

    assert reason(dag, "visits", "2999-01-01") == "It was written before its day was over."


def test_a_service_that_is_behind_leaves_the_day_stale(memory):
    day = pd.Timestamp.now("UTC").floor("D") - pd.Timedelta(days=2)

    class Service(ts.DataSource):
        def fetch(self, start, end):
            return pd.read_pickle("served")

    served = PRICES[:24].set_axis(pd.date_range(day, periods=24, freq="h"))
    served.assign(price=served["price"][:10]).to_pickle("served")
    dag, key = il.DAG(wrap(memory, [Service()])), f"{day:%F}"
    dag.backfill(key)
    assert reason(dag, "prices", key) == "Service did not yet have all of its 'price'."

    served.to_pickle("served")
    dag.backfill(key, stale=True)
    assert statuses(dag, "prices", key) == "f"


@pytest.mark.parametrize(
    ("edit", "name", "cause"),
    [
        ({"rate": 3}, "costs", "settings"),
        ({"lag": 2}, "prices", "settings"),
        ({"power": 2}, "costs", "code"),
    ],
)
def test_an_edit_is_stale_until_it_is_run_or_undone(memory, edit, name, cause):
    dag, edited = built(memory), graph(memory, **edit)

    assert reason(edited, name, D2).startswith(f"Its {cause}")
    assert statuses(edited, "fees", DAYS) + statuses(dag, name) == "fffff"
    edited.backfill(DAYS, stale=True)
    assert statuses(edited, name) + statuses(dag, name) == "ffffssss"


SHOP = """
import workbench.assets as il

def taxed(n):
    return n * 1.23

class Login(il.Connection):
    host: str = "db"
    token: str = il.SecretField(default="first-token")

class Sale(il.Schema):
    eur: float

class Shop(il.Source):
    login: Login
    area: str = "north"

    def rounded(self, n):
        return round(n, 2)

    @il.asset(tags=["a"], schema=Sale)
    def sales(self):
        return [{"eur": self.rounded(taxed(3))}]

    @il.asset
    def staff(self):
        return [{"n": 4}]

dag = il.DAG(Shop(destinations=[il.ParquetDestination(base_path="lake")]))
"""


def defined(text, name):
    Path(name).write_text(text)
    return runpy.run_path(name)["dag"]


@pytest.mark.parametrize(
    ("old", "new", "unpinned", "pinned"),
    [
        ("    return n * 1.23", "    # VAT\n    return (\n n*1.23\n)", "f", "f"),
        ("first-token", "second-token", "f", "f"),
        ('tags=["a"]', 'tags=["b"], retry=il.RetryPolicy()', "f", "f"),
        ('"n": 4', '"n": 5', "f", "f"),
        ("1.23", "1.08", "s", "f"),
        ("round(n, 2)", "round(n)", "s", "f"),
        ("eur: float", "eur: str", "s", "f"),
        ("version=1", "version=2", "f", "s"),
        ('"north"', '"south"', "s", "s"),
        ('"db"', '"replica"', "s", "s"),
        ('tags=["a"]', "normalizer=il.Normalizer()", "s", "s"),
    ],
)
@pytest.mark.parametrize("pin", [False, True])
def test_which_edits_count(folder, pin, old, new, unpinned, pinned):
    text = SHOP.replace("asset(tags", "asset(version=1, tags") if pin else SHOP
    defined(text, "before.py").materialize()

    edited = defined(text.replace(old, new), "after.py")

    assert statuses(edited, "shop.sales", None) == (pinned if pin else unpinned)


def test_a_config_from_the_environment_counts_but_not_its_secret(memory, monkeypatch):
    @il.asset
    def priced(pricing: Pricing):
        return [{"rate": pricing.rate}]

    dag = il.DAG(priced(destinations=[memory]))
    dag.materialize()
    monkeypatch.setenv("PRICING_TOKEN", "rotated-token")
    assert statuses(dag, "priced", None) == "f"
    monkeypatch.setenv("PRICING_RATE", "9")
    assert statuses(dag, "priced", None) == "s"


def test_an_upstream_that_is_no_longer_read_stales_a_fan_in(memory):
    @il.source
    def ads(account: str = il.InputField(default="", discriminator=True)):
        return il.asset(lambda: [{"eur": 1}], key="spend")

    @il.asset(relations={"spends": il.Relation("asset", "*.spend", many=True)})
    def total(spends):
        return [{"n": len(spends)}]

    north, south = (ads(account=name, destinations=[memory]) for name in "ns")
    il.DAG(north, south, total(destinations=[memory])).materialize()

    assert (
        reason(il.DAG(north, total(destinations=[memory])), "total")
        == "It now reads other upstreams."
    )


def test_a_table_made_elsewhere_is_compared_too(folder):
    class Erp(il.Source):
        @il.reference(table="items")
        def items(self): ...

        @il.asset
        def counted(self, items: il.Upstream):
            return [{"n": len(items.rows)}]

    Path("lake/erp/items").mkdir(parents=True)
    PRICES.to_parquet("lake/erp/items/part.parquet")
    dag = il.DAG(Erp(destinations=[il.ParquetDestination(base_path="lake")]))
    dag.materialize()
    assert statuses(dag, "erp.counted", None) == "f"

    PRICES[:3].to_parquet("lake/erp/items/part.parquet")
    assert reason(dag, "erp.counted") == "erp.items has changed since."


def test_what_a_destination_holds_without_a_record_is_not_called_fresh(folder):
    class Counted(Shelf):
        def partition_row_counts(self, context):
            return {partition.key: len(held) for (_, partition), held in self.held.items()}

    first = Counted()
    wrap(first, [export()]).materialize(D1)
    dag = il.DAG(wrap(Counted(held=first.held), [export()]))

    assert "no record" in reason(dag, "prices", D1)
    assert dag.backfill(D1, missing_only=True).completed == []
    assert dag.backfill(D1, stale=True).completed == [D1]


def test_what_a_step_fits_on_one_partition_reaches_no_other(memory):
    class Centred(ts.Transformer):
        mean = None

        def transform(self, df):
            self.mean = df.mean() if self.mean is None else self.mean
            return df - self.mean

    prices = wrap(memory, [export()], Centred(), history="1min")
    prices.materialize(D2)

    assert prices.materialize(D3)["price"].abs().max() == 12
    assert statuses(il.DAG(prices), "prices") == "mffm"


def test_code_that_keeps_count_is_fresh_and_a_look_runs_none_of_it(memory):
    calls, seen = [], {}

    class Counting(ts.DataSource):
        def __init__(self):
            self.fetches = 0

        def fetch(self, start, end):
            self.fetches += 1
            return PRICES

        def column_periods(self):
            calls.append("periods")
            return {}

    class Checked(il.Config):
        def model_post_init(self, context):
            calls.append("config")

    @il.asset(partitioning=DAILY)
    def sized(context, prices: il.Upstream, checked: Checked):
        calls.append("data")
        seen[context.partition.key] = seen.get(context.partition.key, 0) + 1
        return [{"date": context.partition_date, "n": len(prices.rows)}]

    dag = il.DAG(wrap(memory, [Counting()]), sized(destinations=[memory]))
    dag.backfill(f"{D1}..{D2}")
    dag.backfill(f"{D2}..{D4}")
    calls.clear()

    assert statuses(dag, "prices") + statuses(dag, "sized") == "f" * 8
    assert calls == []


def test_an_edit_beside_a_background_run_is_not_taken_for_the_runs_own(memory):
    rate, running, edited = [1], threading.Event(), threading.Event()

    @il.asset
    def slow():
        made = [{"rate": rate[0]}]
        running.set()
        edited.wait(30)
        return made

    dag = il.DAG(slow(destinations=[memory]))
    (background := threading.Thread(target=dag.materialize)).start()
    running.wait(30)
    rate[0] = 2
    edited.set()
    background.join()

    assert statuses(dag, "slow", None) == "s"


def test_readers_are_not_run_again_if_their_upstream_comes_out_the_same(memory):
    built(memory)
    dag = graph(memory, fee=1)
    export(PRICES.mask(PRICES == 0.5, -1))

    result = dag.backfill(DAYS, stale=True)
    assert [len(run.completed_ids) for run in result.partitions.values()] == [2, 2, 0, 0]

    @il.asset(key="fees")
    def reworded():
        return [dict(fee=1, since=datetime(2020, 1, 1, tzinfo=UTC), note=None)]  # noqa: C408

    prices, _, costs = dag.operations
    dag = il.DAG(prices, reworded(destinations=[memory]), costs)
    result = dag.backfill(DAYS, stale=True)
    assert (len(result.unpartitioned.completed_ids), result.completed) == (1, [])
    assert statuses(dag, "costs") == "ffff"


@pytest.mark.parametrize("name", ["file", "csv", "parquet", "duckdb"])
def test_format_1_opens_whole_and_stays_fresh_through_a_nightly_run(folder, name):
    shutil.unpack_archive(Path(__file__).with_name("generated_graph_1.tar.gz"), folder)
    store = STORES[name](folder / name)
    dag, scratch = graph(store), built(il.MemoryDestination())
    prices, _, costs = dag.operations

    assert rows(costs, DAYS) == rows(scratch.operations[2], DAYS)
    assert statuses(dag, "prices") + statuses(dag, "costs") == "f" * 8
    for day in (D5, D4):
        prices.materialize(D3)
        assert dag.materialize(day)
        assert statuses(dag, "prices") + statuses(dag, "costs") == "f" * 8
    assert statuses(graph(store, rate=3), "costs") == "ssss"

    export(PRICES[30:])
    assert list(il.DAG(prices).materialize(DAYS).withheld["prices"]) == [D1, D2, D3]
    graph(store, fee=5).materialize(D5)
    assert statuses(graph(store, fee=5), "costs") == "ssss"


@pytest.mark.parametrize("name", ["file", "csv", "parquet", "duckdb"])
def test_format_2_opens_with_what_it_was_made_from(folder, name):
    shutil.unpack_archive(Path(__file__).with_name("generated_graph_2.tar.gz"), folder)
    dag = graph(STORES[name](folder / name))
    prices, _, costs = dag.operations

    assert [row["eur"] for row in rows(costs, DAYS)] == list(PRICES["price"][:96] * 2 + 1)
    record = costs.default_destination.load_records(costs, [D2])[D2]
    assert prices.default_destination.load_records(prices, [D2])[D2].holds(
        record.upstreams["prices"][D2]
    )
    export(PRICES.drop(HOURS[80]))
    assert list(il.DAG(prices).materialize(DAYS).withheld["prices"]) == [D4]


@pytest.mark.parametrize(
    ("seed", "name"), list(enumerate(["memory", "memory", "parquet", "own", "csv"]))
)
def test_redoing_what_is_stale_always_ends_as_a_build_from_scratch(folder, seed, name):
    rng, store, edits = random.Random(seed), STORES[name](folder / "lake"), {}
    days, frame, first, last = [D1, D2, D3, D4, D5], PRICES.copy(), 0, 60
    export(frame[:last])
    for step in range(1, 13):
        match rng.choice(["correct", "correct", "append", "age", "edit", "edit", "write", "redo"]):
            case "correct":
                frame.iloc[rng.randrange(first, last), 0] = rng.randrange(9)
            case "append":
                last = min(len(frame), last + rng.choice([5, 24, 40]))
            case "age":
                first = min(48, first + rng.choice([6, 24]))
            case "edit":
                edits[rng.choice(["rate", "fee", "lag", "power"])] = rng.choice([1, 2, 3])
            case "write":
                with_sums(store, **edits).materialize("..".join(sorted(rng.choices(days, k=2))))
            case "redo":
                with_sums(store, **edits).backfill(rng.choice(days), stale=True)
        export(frame[first:last])
        if step % 4:
            continue
        dag, scratch = with_sums(store, **edits), with_sums(il.MemoryDestination(), **edits)
        before = dag.operations[0].partition_row_counts()
        assert dag.backfill(f"{D1}..{D5}", stale=True)
        assert scratch.backfill(f"{D1}..{D5}")
        after = dag.operations[0].partition_row_counts()
        assert all(after[day] >= count for day, count in before.items())
        for number, day in enumerate(days):
            if 24 * number < last and (not first or 24 * number - 24 >= first):
                assert statuses(dag, "prices", day) + statuses(dag, "costs", day) == "ff"
                for ours, theirs in zip(
                    dag.operations[:3:2], scratch.operations[:3:2], strict=True
                ):
                    assert list(map(filled, rows(ours, day))) == list(
                        map(filled, rows(theirs, day))
                    )
        costs, recent, *totals = dag.operations[2:]
        spans = [(recent, day, days[max(n - 1, 0) : n + 1]) for n, day in enumerate(days)]
        for reader, key, read in spans + [(total, None, days) for total in totals]:
            span = f"{read[0]}..{read[-1]}"
            is_fresh = dag.status(f"{D1}..{D5}")[reader.key][key].status == "fresh"
            assert is_fresh == (set(statuses(dag, "costs", span)) == {"f"} and read[0] != key)
            if is_fresh:
                assert rows(reader, key)[0]["eur"] == sum(row["eur"] for row in rows(costs, span))


def with_sums(store, **edits):
    """The graph, with a sum of two days and one of all."""

    @il.asset(
        partitioning=il.TimePartitionConfig(column="date", allow_window=True), trailing={"costs": 2}
    )
    def recent(context, costs: il.Upstream):
        ages = [
            (day.value, [((day.value - row["date"]).days, row["eur"]) for row in costs.rows])
            for day in context.window
        ]
        return [
            {"date": day, "eur": sum(eur for age, eur in own if age in (0, 1))} for day, own in ages
        ]

    @il.asset
    def total(costs: il.Upstream):
        return [{"eur": sum(row["eur"] for row in costs.rows)}]

    readers = [recent] if isinstance(store, Shelf) else [recent, total]  # It cannot list its days.
    return il.DAG(*graph(store, **edits).operations, *(r(destinations=[store]) for r in readers))


def filled(row):
    """A table keeps the column of an earlier lag, empty."""
    return {name: cell for name, cell in row.items() if cell is not None}
