import json
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, date, datetime, timedelta
from multiprocessing import get_context

import pytest

import workbench as wb
import workbench.assets as il
from tests.servers import Reply, serve
from workbench import records
from workbench.journal.folder import runs_folder

DAYS = "2024-03-30..2024-03-31"


def pipeline_of(source):
    @records.pipeline("xx.sales@1.0.0", source=source, entity_type="sale", key="id")
    class Sale:
        id: int
        eur: float

        @classmethod
        def transform(cls, raw):
            return cls(id=raw["id"], eur=float(raw.pop("eur")))

    return Sale


def sales_at(url):
    settings = {"URL": url, "ITEMS": "data", "PAGING": "offset"}
    return pipeline_of(type("Sales", (records.BulkJsonSource,), settings))


@pytest.fixture
def api(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_RUNS", str(tmp_path / ".runs"))

    def route(request):
        amounts, at = (
            server.days.get(request.query.get("day"), []),
            int(request.query.get("offset", 0)),
        )
        if amounts[at:] == ["down"]:
            return Reply(status=404)
        rows = [{"id": n, "eur": eur} for n, eur in enumerate(amounts)]
        return json.dumps({"data": rows[at : at + 2], "total_count": len(rows)})

    with serve({"/": route}) as server:
        server.days = {"2024-03-30": ["1", "2", "3"], "2024-03-31": ["4", "5", "6"]}
        server.sales = sales_at(server.url("/?day={date}"))
        yield server


def stored(pipeline, folder, **settings):
    lake = il.ParquetDestination(base_path=str(folder))
    asset = il.from_pipeline(pipeline, key="sales", destinations=[lake], **settings)
    return asset, il.DAG(asset)


def test_each_day_is_loaded_by_itself_and_stays_fresh(api, tmp_path):
    sales, dag = stored(api.sales, tmp_path)

    assert dag.backfill(DAYS).ok
    assert sales.partition_row_counts() == {"2024-03-30": 3, "2024-03-31": 3}
    assert {state.status for state in dag.status(DAYS)["sales"].values()} == {"fresh"}
    assert sales.run("2024-03-31")[["date", "eur"]].to_numpy().tolist() == [
        [date(2024, 3, 31), eur] for eur in (4, 5, 6)
    ]


def test_an_explanation_goes_through_the_asset_to_the_page(api, tmp_path):
    trace = wb.trace(stored(api.sales, tmp_path)[1], window="2024-03-31")

    [origin] = trace.explain("eur", 2).origins
    assert (origin.url, origin.value) == (api.url("/?day=2024-03-31&offset=2"), "6")
    assert "the partition that the row was fetched for" in str(trace.explain("date", 2))


def test_a_bad_row_fails_its_day_in_a_run_and_in_a_preview(api, tmp_path):
    api.days["2024-03-31"][2] = "12,50"
    sales, dag = stored(api.sales, tmp_path)

    assert not dag.backfill(DAYS).ok
    assert sales.partition_row_counts() == {"2024-03-30": 3}
    assert "12,50" in str(wb.trace(dag, window="2024-03-31")["sales"].error)


def test_quarantined_rows_are_kept_as_they_arrived_until_their_day_is_replaced(api, tmp_path):
    api.days["2024-03-31"][2] = "12,50"
    sales, dag = stored(api.sales, tmp_path, on_error="quarantine")

    assert dag.backfill(DAYS).ok
    assert sales.rejected()[["partition", "row", "raw"]].to_numpy().tolist() == [
        ["2024-03-31", 2, {"id": 2, "eur": "12,50"}]
    ]
    assert sales.rejected("2024-03-30").empty
    assert len(wb.trace(dag, window="2024-03-31").result) == 2

    api.days["2024-03-31"][2] = "12.50"
    dag.backfill(DAYS)
    assert sales.rejected().empty
    assert not any((runs_folder() / "quarantine").glob("*.json"))


def test_quarantined_rows_stay_with_their_user(api, tmp_path, monkeypatch):
    api.days["2024-03-31"][2] = "private"
    sales, dag = stored(api.sales, tmp_path / "lake", on_error="quarantine")
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert dag.backfill(DAYS, executor=pool).ok

    assert sales.rejected()["raw"].tolist() == [{"id": 2, "eur": "private"}]
    assert (runs_folder() / "quarantine").stat().st_mode & 0o077 == 0
    files = (each for each in (tmp_path / "lake").rglob("*") if each.is_file())
    assert not any(b"private" in file.read_bytes() for file in files)
    monkeypatch.setenv("WORKBENCH_RUNS", str(tmp_path / "another user"))
    with pytest.raises(il.errors.DataNotFoundError, match="for 2024-03-31 are not in"):
        sales.rejected()


@pytest.mark.parametrize("amounts", [[], ["4", "5", "down"], ["a", "b", "c"]])
def test_a_day_that_comes_back_empty_broken_or_all_bad_keeps_its_rows(api, tmp_path, amounts):
    sales, dag = stored(api.sales, tmp_path, on_error="quarantine")
    dag.backfill(DAYS)
    api.days["2024-03-31"] = amounts

    dag.backfill(DAYS)

    assert sales.partition_row_counts() == {"2024-03-30": 3, "2024-03-31": 3}


def test_a_quiet_day_is_stored_and_asked_for_again_while_it_is_recent(api, tmp_path):
    sales, dag = stored(api.sales, tmp_path)
    recent = str(datetime.now(UTC).date() - timedelta(days=2))

    for day, status in [("2024-01-01", "fresh"), (recent, "stale")]:
        dag.materialize(day)
        assert dag.status(day)["sales"][day].status == status
    assert set(sales.partition_row_counts().values()) == {0}


def test_the_times_are_those_of_the_partitions_zone(api, tmp_path):
    url = api.url("/?from={start}&to={end}&last={last_date:%d/%m}&next={next_date}")
    berlin = il.TimePartitionConfig(column="day", timezone="Europe/Berlin")

    stored(sales_at(url), tmp_path, partitioning=berlin)[0].run("2024-03-31")

    assert api.requests[0].query == {
        "from": "2024-03-31T00:00:00+01:00",
        "to": "2024-04-01T00:00:00+02:00",
        "last": "31/03",
        "next": "2024-04-01",
    }


@pytest.mark.parametrize(("unit", "key"), [("month", "2024-03"), ("hour", "2024-03-30T23")])
def test_one_date_cannot_stand_for_a_month_or_an_hour(api, tmp_path, unit, key):
    config = il.TimePartitionConfig(column="at", granularity=unit)

    with pytest.raises(ValueError, match="is not one day"):
        stored(api.sales, tmp_path, partitioning=config)[0].run(key)


def test_a_file_for_each_day_makes_only_its_own_day_stale(tmp_path):
    for day in DAYS.split(".."):
        (tmp_path / f"{day}.json").write_text('{"data": [{"id": 1, "eur": 1}]}')
    _, dag = stored(sales_at(tmp_path / "{date}.json"), tmp_path / "lake")
    dag.backfill(DAYS)

    (tmp_path / "2024-03-31.json").write_text('{"data": [{"id": 1, "eur": 20}]}')

    assert [state.status for state in dag.status(DAYS)["sales"].values()] == ["fresh", "stale"]


def test_a_source_of_your_own_reads_its_dates_and_a_preview_reuses_no_other_days():
    class Own(records.EskerSource):
        DATED = True

        def fetch_all(self):
            yield records.Fetched({"id": self.dates.date.day, "eur": 1}, "own", self.dates.start)

    sales = pipeline_of(Own)
    first = wb.trace(sales, dates="2024-03-30")

    assert wb.trace(sales, dates=date(2024, 3, 31), reuse=first).result["id"].tolist() == [31]


def test_a_run_of_its_own_needs_dates(api, tmp_path):
    with pytest.raises(ValueError, match="Pass `dates="):
        records.run(api.sales, tmp_path)
    assert records.run(api.sales, tmp_path, dates="2024-03-30").record_count == 3
