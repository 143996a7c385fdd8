import pytest

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from tests.generated_code import assert_ruff_accepts, run_code
from workbench.export.code import CodeError


def calendar():
    return ts.DataPipeline([ts.CalendarSource("PL", holidays=False)], timezone="Europe/Warsaw")


def test_an_asset_made_of_a_pipeline_keeps_its_settings(tmp_path):
    monthly = il.TimePartitionConfig(column="month", granularity="month", start="2024-01-01")
    asset = il.from_pipeline(
        calendar(),
        key="class",
        partitioning=monthly,
        history="2D",
        time_column="at",
        destinations=[il.CSVDestination(base_path=tmp_path)],
        retry=il.RetryPolicy(max_attempts=5),
        checks=[ts.EdaValidator(verbose=False)],
        tags=["dates"],
        version=3,
    )(dataset="market")

    code = wb.to_code(asset)

    scope = run_code(code)
    [made] = scope["dag"].operations
    for name in ("key", "partitioning", "retry", "checks", "tags", "dataset", "version"):
        assert getattr(made, name) == getattr(asset, name)
    assert made._wrapped.added_columns == asset._wrapped.added_columns
    assert made.destinations[0].base_path == str(tmp_path)
    assert scope["pipeline"] == calendar()
    assert 'history="2D"' in code
    assert_ruff_accepts([code], tmp_path)


def test_a_dag_keeps_its_own_functions_and_the_store_that_they_share(tmp_path):
    scope = run_code("""
import workbench.assets as il

@il.asset(partitioning=il.TimePartitionConfig(column="date", timezone="Europe/Warsaw"))
def hours(context, days: il.Upstream):
    return [{"date": context.partition_date, "count": len(days.data)}]
""")
    store = il.MemoryDestination()
    wrapped = [il.from_pipeline(calendar(), key=k, destinations=[store]) for k in ("days", "more")]

    code = wb.to_code(il.DAG(scope["hours"](destinations=[store]), *wrapped))

    made = run_code(code)["dag"]
    made.materialize("2024-03-31")
    hours, days, more = made.operations
    assert hours.run(hours.partitioning.partition("2024-03-31"), made)[0]["count"] == 23
    assert hours.destinations[0] is days.destinations[0] is more.destinations[0]
    assert_ruff_accepts([code], tmp_path)


def test_a_dag_holds_record_pipelines_beside_time_series(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("workbench.records.define.registry._REGISTRY", {})
    cell = """from workbench import records


@records.pipeline("xx.{0}@1.0.0", url="{0}.json", entity_type="row", key="name")
class {1}:
    name: str

    @classmethod
    def transform(cls, raw):
        return cls(**raw)
"""
    assets = [il.from_pipeline(calendar(), key="days")]
    for key in ("plants", "lines"):
        (tmp_path / f"{key}.json").write_text(f'[{{"name": "{key}"}}]')
        model = run_code(cell.format(key, key.title()))[key.title()]
        assets.append(il.from_pipeline(model, key=key))

    code = wb.to_code(il.DAG(*assets))

    monkeypatch.setattr("workbench.records.define.registry._REGISTRY", {})
    made = run_code(code)["dag"].operations
    assert [asset.run()["name"].tolist() for asset in made[1:]] == [["plants"], ["lines"]]
    assert_ruff_accepts([code], tmp_path)


@pytest.mark.parametrize("zone", [None, "Europe/Warsaw"])
def test_a_record_pipeline_by_date_keeps_its_days_and_its_quarantine(zone, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "2024-01-02.json").write_text('[{"name": "a"}, {"name": null}]')
    model = run_code("""
from workbench import records

@records.pipeline("xx.days@1.0.0", url="{date}.json", entity_type="row", key="name")
class Day:
    name: str

    @classmethod
    def transform(cls, raw):
        return cls(**raw)
""")["Day"]
    days = zone and il.TimePartitionConfig(column="day", timezone=zone)
    asset = il.from_pipeline(model, key="days", partitioning=days, on_error="quarantine")

    code = wb.to_code(asset)

    monkeypatch.setattr("workbench.records.define.registry._REGISTRY", {})
    [made] = run_code(code)["dag"].operations
    assert made.partitioning == asset.partitioning
    assert made.run("2024-01-02")["name"].tolist() == ["a"]


def test_a_bound_upstream_stays_bound_and_is_only_read():
    scope = run_code("""
import workbench.assets as il

@il.asset
def one():
    return [{"n": 1}]

@il.asset
def reader(one: il.Upstream):
    return one.data
""")
    upstream = scope["one"](destinations=[il.MemoryDestination()], dataset="other")

    made = run_code(wb.to_code(scope["reader"](one=upstream)))["dag"]

    reader, one = made.operations
    assert reader.bound("one") is one
    assert (one.dataset, one.enabled) == ("other", False)


def test_a_destinations_credentials_are_looked_up():
    lake = il.ParquetDestination(base_path="s3://lake", storage_options={"secret": "hunter2-s3"})

    code = wb.to_code(il.from_pipeline(calendar(), key="days", destinations=[lake]))

    assert "hunter2" not in code
    assert 'os.environ["PARQUETDESTINATION_STORAGE_OPTIONS_SECRET"]' in code


def test_a_sources_assets_are_reported():
    @il.source
    class Shop:
        @il.asset
        def orders(self):
            return []

    with pytest.raises(CodeError, match=r"'shop\.orders': it belongs to the source"):
        wb.to_code(il.DAG(Shop))
