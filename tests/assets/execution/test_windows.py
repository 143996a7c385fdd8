"""Readers of several partitions: a trailing window, a longer period, and a total."""

import random
from datetime import date, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from tests.assets.execution.market import PRICES, STORES, Shelf, reason, rows, statuses
from workbench.assets.partitions.mapping import PartitionMapping
from workbench.engine.plan import plan_of

DAILY = il.TimePartitionConfig(column="day", start=date(2023, 2, 1))
MONTHLY = il.TimePartitionConfig(column="month", granularity="month")
FEBRUARY = "2023-02-01..2023-02-28"


class Till:
    """The sales of each day, which is 1 unless it is set. `None` skips the day."""

    def __init__(self):
        self.days, self.calls = {}, []


def shop(store, till, *, days=3):
    def summed(upstream):
        return 0 if upstream.data is None else upstream.data["eur"].sum()

    @il.asset(partitioning=DAILY, version=1)
    def sales(context):
        till.calls.append(context.partition.key)
        if (eur := till.days.get(context.partition.key, 1)) is None:
            raise il.Skip
        return pd.DataFrame({"day": [context.partition_date], "eur": [int(eur)]})

    @il.asset(partitioning=DAILY, trailing={"sales": days}, version=1)
    def recent(context, sales: il.Upstream):
        return pd.DataFrame({"day": [context.partition_date], "eur": [summed(sales)]})

    @il.asset(partitioning=MONTHLY, version=1)
    def monthly(context, sales: il.Upstream):
        return pd.DataFrame({"month": [context.partition.value], "eur": [summed(sales)]})

    @il.asset(version=1)
    def total(sales: il.Upstream):
        return pd.DataFrame({"eur": [summed(sales)]})

    return il.DAG(*(each(destinations=[store]) for each in (sales, recent, monthly, total)))


def eur(dag, name, window=None):
    [asset] = [each for each in dag.operations if each.key == name]
    return [row["eur"] for row in rows(asset, window)]


@pytest.fixture
def till():
    return Till()


@pytest.mark.parametrize("name", [name for name in STORES if name != "own"])
def test_each_reader_gets_what_it_covers_after_it_is_written(folder, till, name):
    dag = shop(STORES[name](folder / "lake"), till)

    result = dag.backfill("2023-02-01..2023-02-05")

    assert result.completed == [*(f"2023-02-0{day}" for day in "12345"), "2023-02"]
    assert eur(dag, "recent", "2023-02-01..2023-02-05") == [1, 2, 3, 3, 3]
    assert eur(dag, "monthly", "2023-02") == eur(dag, "total") == [5]


def test_a_changed_day_makes_stale_just_what_reads_it(memory, till):
    dag = shop(memory, till)
    dag.backfill("2023-02..2023-03")
    till.days["2023-02-27"] = 11
    dag.operations[0].materialize("2023-02-27")

    around = "2023-02-26..2023-03-02"
    assert [statuses(dag, name, around) for name in ("recent", "monthly", "total")] == [
        "fsssf",
        "sf",
        "s",
    ]
    assert reason(dag, "recent", "2023-03-01") == "2023-02-27 of sales has changed since."

    redone = dag.backfill(around, stale=True)
    assert redone.completed == ["2023-02-27", "2023-02-28", "2023-02", "2023-03-01"]
    assert (eur(dag, "monthly", "2023-02"), eur(dag, "total")) == ([38], [69])
    assert statuses(shop(memory, till, days=2), "recent", "2023-02-26") == "s"


def test_a_month_so_far_grows_each_night_and_is_fresh_only_when_whole(memory, till):
    dag = shop(memory, till)

    for nights, key in enumerate(DAILY.parse_window(FEBRUARY), 1):
        assert dag.materialize(key)
        assert eur(dag, "monthly", "2023-02") == [nights]
        if nights == 26:
            assert reason(dag, "monthly", "2023-02") == (
                "It was made while part of sales (2023-02-27 and 1 more) was missing."
            )
    assert statuses(dag, "monthly", "2023-02") == "f"


@pytest.mark.parametrize("lost", ["2023-02-01", "2023-02-10", "2023-02-20"])
def test_a_sum_is_not_replaced_by_one_that_lacks_a_day_which_it_had(folder, till, lost):
    dag = shop(STORES["parquet"](folder), till)
    dag.backfill("2023-02-01..2023-02-20")
    next(folder.glob(f"**/sales/{lost}.parquet")).unlink()

    assert wb.trace(dag, window="2023-02-15")["total"].status == "skipped"
    result = dag.materialize("2023-02-15")

    assert {"monthly", "total"} <= set(result.withheld)
    assert eur(dag, "monthly", "2023-02") == eur(dag, "total") == [20]
    dag.materialize("2023-02-15", allow_incomplete=True)
    assert eur(dag, "total") == [19]


def test_a_total_with_a_hole_does_not_replace_a_whole_one_until_it_is_filled(memory, till):
    dag = shop(memory, till)
    dag.backfill("2023-02-01..2023-02-03")

    assert "2023-02-04" in dag.materialize("2023-02-05").withheld["total"][None]
    assert (eur(dag, "total"), statuses(dag, "total", "2023-02")) == ([3], "s")

    dag.backfill("2023-02-04", stale=True)
    assert (eur(dag, "total"), statuses(dag, "total", "2023-02")) == ([5], "f")


def test_a_destination_that_reads_whole_windows_does_not_hide_a_missing_day(till):
    class Whole(il.MemoryDestination):
        def read(self, context):
            return super().read(context)

    dag = shop(Whole(), till)
    dag.backfill("2023-02-03..2023-02-05")

    assert statuses(dag, "recent", "2023-02-03..2023-02-05") == "ssf"


def test_a_failed_day_cancels_just_what_reads_it(memory, till):
    till.days["2023-02-02"] = "n/a"

    result = shop(memory, till).backfill("2023-02-01..2023-02-05")

    assert result.failed == ["2023-02-02"]
    assert result.canceled == ["2023-02-03", "2023-02-04", "2023-02"]
    assert result.unpartitioned.canceled_ids


def test_a_preview_joins_new_and_stored_days_and_explains_by_both(memory, till):
    dag = shop(memory, till)
    dag.backfill(FEBRUARY)
    till.days["2023-02-10"] = 50

    trace = wb.trace(dag, window="2023-02-10")

    assert [trace[name].value["eur"][0] for name in ("recent", "monthly", "total")] == [52, 77, 77]
    origins = trace.explain("eur", 0, step="recent").origins
    assert {(each.partition, each.value) for each in origins if each.inside is None} == {
        ("2023-02-08", 1),
        ("2023-02-09", 1),
    }
    assert [each.value for each in origins if each.inside == "sales"] == [50]
    assert eur(dag, "total") == [28]


def test_a_fixture_keeps_the_stored_days_that_were_read(memory, till):
    dag = shop(memory, till)
    dag.backfill("2023-02-01..2023-02-06")
    wb.fixture(wb.trace(dag, window="2023-02-04"), "fixture")
    memory.clear()

    wb.check_fixture(dag, "fixture")
    till.days["2023-02-04"] = 2
    with pytest.raises(AssertionError, match="differs from the fixture"):
        wb.check_fixture(shop(memory, till, days=2), "fixture")


def test_a_month_can_be_previewed_and_run_whole_with_one_call_for_each_day(memory, till):
    dag = shop(memory, till)

    trace = wb.trace(dag, window="2023-02")
    assert len(till.calls) == len(set(till.calls)) == 28
    assert dag.materialize("2023-02")

    assert trace["recent"].value["eur"].tolist() == eur(dag, "recent", FEBRUARY)
    assert trace["monthly"].value["eur"].tolist() == eur(dag, "monthly", "2023-02") == [28]


def test_the_board_shows_a_month_under_each_of_its_days(memory, till):
    dag = shop(memory, till)
    dag.backfill(FEBRUARY)
    board = plan_of(dag).partitions

    row = board.rows(board.keys("2023-02-27", "2023-03-01"))["monthly"]

    assert (row.statuses, row.rows_stored) == (["fresh", "fresh", "missing"], 1)
    assert row.tally == {"fresh": 1, "missing": 1}
    assert board.cell("monthly", "2023-02-27").status == "fresh"


def test_one_upstream_fills_two_windows_and_a_reader_may_start_later(memory):
    later = il.TimePartitionConfig(column="day", start=date(2023, 2, 3))

    @il.asset(partitioning=DAILY)
    def model(context):
        return context.partition_date.day

    @il.asset(
        partitioning=later,
        relations={"before": il.Relation("asset", "model")},
        trailing={"before": il.Trailing(2, offset=1)},
    )
    def drift(context, model: il.Upstream, before):
        return [
            {"day": context.partition_date, "eur": (model.data, before.data, [*before.missing])}
        ]

    dag = il.DAG(model(destinations=[memory]), drift(destinations=[memory]))

    assert dag.backfill("2023-02-01..2023-02-04")
    assert eur(dag, "drift", "2023-02-03..2023-02-04") == [(3, [1, 2], []), (4, [2, 3], [])]
    assert wb.trace(dag, window="2023-02-04").result["eur"].tolist() == [(4, [2, 3], [])]


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin"])
@pytest.mark.parametrize(("day", "hours"), [("2024-03-31", 23), ("2024-10-27", 25)])
def test_a_local_day_sums_its_own_hours_when_clocks_change(memory, zone, day, hours):
    hourly = il.TimePartitionConfig(column="at", granularity="hour", timezone=zone)

    @il.asset(partitioning=hourly)
    def load(context):
        start, end = hourly.instants(context.partition)
        if start == end:
            raise il.Skip
        return [{"at": at} for at in pd.date_range(start, end, freq="h")[:-1]]

    @il.asset(partitioning=il.TimePartitionConfig(column="day", timezone="Europe/Berlin"))
    def energy(context, load: il.Upstream):
        return [{"day": context.partition_date, "eur": len(load.rows)}]

    dag = il.DAG(load(destinations=[memory]), energy(destinations=[memory]))

    assert wb.trace(dag, window=day).result["eur"].tolist() == [hours]
    assert dag.backfill(day)
    assert (eur(dag, "energy", day), statuses(dag, "energy", day)) == ([hours], "f")


UTC_DAYS = il.TimePartitionConfig(column="at")
HOURS = pd.date_range("2024-09-29", "2024-11-03", freq="h", tz="UTC", inclusive="left")


def meter(store, spell, zone, unit="day", upstream=UTC_DAYS, **settings):
    """Each hour's value is its number, and the reader lists those that it gets."""

    @il.asset(partitioning=upstream)
    def load(context):
        start, end = upstream.instants(context.partition)
        return [{"at": spell(at), "n": n} for n, at in enumerate(HOURS) if start <= at < end]

    @il.asset(
        partitioning=il.TimePartitionConfig(column="on", granularity=unit, timezone=zone),
        **settings,
    )
    def local(context, load: il.Upstream):
        return pd.DataFrame({"on": context.partition.value, "eur": pd.DataFrame(load.data)["n"]})

    return il.DAG(load(destinations=[store]), local(destinations=[store]))


def numbers_in(zone, *keys):
    days = HOURS.tz_convert(zone).strftime("%Y-%m-%d")
    return [n for n, day in enumerate(days) if day.startswith(keys)]


@pytest.mark.parametrize(
    ("name", "spell", "zone"),
    [
        ("parquet", lambda at: at, "Europe/Berlin"),
        ("duckdb", lambda at: at.tz_localize(None), "America/New_York"),
        ("memory", lambda at: at.tz_convert("Asia/Tokyo").isoformat(), "Asia/Kathmandu"),
        ("memory", lambda at: at.tz_localize(None).to_pydatetime(), "Europe/Berlin"),
    ],
)
def test_a_local_day_gets_just_its_own_rows_of_two_utc_days(folder, name, spell, zone):
    dag, day = meter(STORES[name](folder / "lake"), spell, zone), "2024-10-27"

    assert dag.backfill("2024-10-26..2024-10-28")
    trace, expected = wb.trace(dag, window=day), numbers_in(zone, day)

    assert eur(dag, "local", day) == trace.result["eur"].tolist() == expected
    assert statuses(dag, "local", day) == "f"
    for row in (0, len(expected) - 1):
        origins = trace.explain("n", row, step="local: load").origins
        assert {each.value for each in origins if each.column == "n"} <= {expected[row]}


def test_a_local_month_and_a_trailing_window_are_cut_too(memory):
    zone = "Europe/Berlin"
    month = meter(memory, lambda at: at, zone, "month")
    month.backfill("2024-10-01..2024-10-31")
    assert statuses(month, "local", "2024-10") == "s"  # Its first two hours are in September.

    month.backfill("2024-09-30", stale=True)
    assert eur(month, "local", "2024-10") == numbers_in(zone, "2024-10")
    recent = meter(memory, lambda at: at, zone, trailing={"load": 2})
    given = recent.operations[1].run("2024-10-28", recent)
    assert given["eur"].tolist() == numbers_in(zone, "2024-10-27", "2024-10-28")


@pytest.mark.parametrize(
    ("spell", "upstream_zone", "cause"),
    [
        (lambda at: at.date(), "UTC", "does not hold a time of day"),
        (lambda at: str(at.date()), "UTC", "does not hold a time of day"),
        (lambda at: at.normalize(), "UTC", "only the start of each day"),
        (lambda at: at.tz_convert("Europe/Berlin").tz_localize(None), "Europe/Berlin", "twice"),
    ],
)
def test_rows_that_cannot_be_placed_fail_their_reader(memory, spell, upstream_zone, cause):
    upstream = il.TimePartitionConfig(column="at", timezone=upstream_zone)
    dag = meter(memory, spell, "Atlantic/Cape_Verde", upstream=upstream)

    assert not dag.backfill("2024-10-26..2024-10-27")

    assert cause in reason(dag, "local", "2024-10-26")
    assert not wb.trace(dag, window="2024-10-26").ok


@pytest.mark.parametrize("given", [None, il.TimePartitionConfig(column="date")])
def test_a_wrapped_time_series_is_cut_by_its_times(memory, given):
    pipeline = ts.DataPipeline([ts.FrameSource(PRICES)], timezone="Asia/Tokyo")

    @il.asset(partitioning=il.TimePartitionConfig(column="day", timezone="Europe/London"))
    def first(context, prices: il.Upstream):
        return [{"day": context.partition_date, "eur": row["price"]} for row in prices.rows]

    prices = il.from_pipeline(pipeline, key="prices", partitioning=given, destinations=[memory])
    dag = il.DAG(prices, first(destinations=[memory]))
    dag.backfill("2024-01-02..2024-01-03")

    assert eur(dag, "first", "2024-01-02") == PRICES.loc["2024-01-02", "price"].tolist()


def test_a_total_over_your_own_destination_works_once_that_counts_its_rows(till):
    class Listing(Shelf):
        def partition_row_counts(self, context):
            own = (each for table, each in self.held if table == context.asset.table)
            return {each.key: 1 for each in own}

    first = shop(Listing(), till)
    first.backfill("2023-02-01..2023-02-03")
    restarted = shop(Listing(held=first.operations[0].default_destination.held), till)

    assert restarted.materialize("2023-02-04")
    assert eur(restarted, "total") == [4]


def test_a_total_of_a_list_needs_every_value(memory):
    @il.asset(partitioning=il.ListPartitionConfig(column="land", values=["pl", "de", "fr"]))
    def sales(context):
        return [{"land": context.partition.key}]

    @il.asset
    def total(sales: il.Upstream):
        return [{"eur": "".join(row["land"] for row in sales.rows)}]

    dag = il.DAG(sales(destinations=[memory]), total(destinations=[memory]))
    dag.backfill("de..fr")
    assert (eur(dag, "total"), statuses(dag, "total", "pl")) == (["defr"], "s")
    assert wb.trace(dag, window="pl").result["eur"].tolist() == ["pldefr"]

    dag.backfill("pl", missing_only=True)
    assert (eur(dag, "total"), statuses(dag, "total", "pl")) == (["pldefr"], "f")


def test_what_cannot_be_mapped_is_refused_before_anything_runs(till):
    def reader(sales: il.Upstream): ...

    with pytest.raises(il.errors.DAGError, match="cannot say which partitions"):
        shop(Shelf(), till)
    with pytest.raises(TypeError, match=r"upstreams, \['sales'\]"):
        il.asset(reader, trailing={"sale": 3})
    with pytest.raises(il.errors.PartitionError, match="from 1"):
        il.asset(reader, trailing={"sales": 0})
    with pytest.raises(il.errors.DAGError, match="both to be partitioned by time"):
        il.DAG(
            shop(il.MemoryDestination(), till).operations[0],
            il.asset(reader, trailing={"sales": 3}),
        )


def test_the_records_that_are_loaded_grow_in_step_with_the_days(till):
    loaded = []

    class Counting(il.MemoryDestination):
        def load_records(self, asset, keys):
            loaded.append(len(found := super().load_records(asset, keys)))
            return found

    def work(days):
        loaded.clear()
        dag, window = (
            shop(Counting(), till),
            il.TimePartitionWindow("2023-02-01", date(2023, 1, 31) + timedelta(days)),
        )
        assert dag.backfill(window)
        dag.status(window)
        return sum(loaded)

    assert work(120) < 4.2 * work(30)


CHANGES = {
    "UTC": "2024-02-29",
    "Europe/Berlin": "2024-03-31",
    "Europe/London": "2024-10-27",
    "America/New_York": "2024-11-03",
    "America/Sao_Paulo": "2017-10-15",  # Its midnight was skipped.
    "America/Havana": "2023-11-05",  # Its midnight came twice.
    "Australia/Lord_Howe": "2024-10-06",  # By half an hour.
    "Asia/Kathmandu": "2024-01-01",
    "Pacific/Apia": "2011-12-30",  # This day was skipped.
}
LENGTHS = {"hour": 13, "day": 10, "month": 7}


@pytest.mark.parametrize("seed", range(6))
def test_a_reader_needs_just_the_partitions_that_hold_its_instants(seed):
    """The oracle labels every quarter of an hour with each zone's wall clock."""
    rng = random.Random(seed)
    for _ in range(12):
        zones, units = rng.choices(list(CHANGES), k=2), rng.choices(list(LENGTHS), k=2)
        zones[1] = rng.choice(zones)
        centre = pd.Timestamp(CHANGES[rng.choice(zones)], tz="UTC")
        reach = pd.Timedelta(days=130 if "month" in units else 7)
        instants = pd.date_range(centre - reach, centre + reach, freq="15min")
        ours, theirs = (
            instants.tz_convert(ZoneInfo(zone))
            .tz_localize(None)
            .to_numpy()
            .astype(str)
            .astype(f"U{LENGTHS[unit]}")
            for zone, unit in zip(zones, units, strict=True)
        )
        reader, upstream = (
            il.TimePartitionConfig(column="at", granularity=unit, timezone=zone)
            for zone, unit in zip(zones, units, strict=True)
        )
        trailing = rng.choice([None, il.Trailing(rng.randint(1, 2), rng.randint(0, 1))])
        mapping, unit = PartitionMapping(reader, upstream, trailing), reader.granularity
        if mapping.is_direct:
            continue
        back = range(trailing.offset, trailing.offset + trailing.periods) if trailing else [0]
        middle = len(instants) // 2
        for key in dict.fromkeys(ours[middle - 60 : middle + 96].tolist()):
            inside = pd.Index(ours).isin([unit.format(unit.advance(key, -n)) for n in back])
            expected = sorted(set(theirs[inside]))

            assert mapping.keys(key) == expected, (mapping, key)
            is_finer = LENGTHS[units[1]] >= LENGTHS[units[0]]
            if is_finer:
                spills = pd.Index(theirs).isin(expected).sum() > inside.sum()
                assert bool(mapping.span_to_cut(reader.partition(key).window)) == spills


@pytest.mark.parametrize(("seed", "name"), list(enumerate(["memory"] * 4)))
def test_whatever_is_called_fresh_is_the_whole_sum_of_what_is_stored(folder, till, seed, name):
    rng, dag = random.Random(seed), shop(STORES[name](folder), till)
    days = [each.key for each in DAILY.parse_window("2023-02-01..2023-03-04")]
    sales, whole = dag.operations[0], f"{days[0]}..{days[-1]}"
    for _ in range(10):
        till.days[rng.choice(days)] = rng.choice([None, 2, 3, 4])
        first = rng.randrange(len(days))
        window = f"{days[first]}..{rng.choice(days[first : first + 12])}"
        match rng.choice(["one", "all", "stale", "missing"]):
            case "one":
                sales.materialize(days[first])
            case how:
                assert dag.backfill(window, missing_only=how == "missing", stale=how == "stale")
        stored = {str(row["day"]): row["eur"] for row in rows(sales, whole)}
        reads = {("recent", day): days[max(n - 2, 0) : n + 1] for n, day in enumerate(days)}
        reads |= {
            ("monthly", "2023-02"): days[:28],
            ("total", None): [d for d in days if d <= max(stored, default="")],
        }
        status = dag.status(whole)
        for (reader, key), needed in reads.items():
            if status[reader][key].status == "fresh":
                assert eur(dag, reader, key) == [sum(stored[day] for day in needed)]

    till.days = {day: eur for day, eur in till.days.items() if eur}
    assert dag.backfill(whole, stale=True)
    assert {statuses(dag, name, FEBRUARY).strip("f") for name in status} == {""}
    assert eur(dag, "total") == [sum(row["eur"] for row in rows(sales, whole))]
