import pandas as pd
import pytest

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from tests.generated_code import assert_ruff_accepts, run_code
from workbench import records
from workbench.authoring.asset import RecordAsset, TimeSeriesAsset, write_asset
from workbench.authoring.draft import DraftError
from workbench.engine.params.component import ParameterError
from workbench.export.code.pipelines import write_pipeline
from workbench.export.code.script import Script

HOURS = pd.date_range("2024-03-01", "2024-04-03", freq="h", tz="UTC")
FRAME = pd.DataFrame({"price": range(len(HOURS))}, index=HOURS, dtype=float)
LAG = ts.LagTransformer("price", 1, "1D")


def prices(*steps):
    return ts.DataPipeline(
        [ts.FrameSource(FRAME)], [ts.TimezoneTransformer(), *steps], timezone="Europe/Warsaw"
    )


def code_for(choice, **options):
    script = Script(**options)
    write_asset(script, choice)
    return script.text


def stored(dag, key=None):
    [asset] = dag.operations
    dag.materialize(key)
    window = key and asset.partitioning.partition(key)
    return pd.DataFrame(asset.default_destination.read(il.IOContext(asset, window)))


def files_in(folder):
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(path for path in found if not str(path).startswith("."))


@pytest.mark.parametrize(
    ("choice", "key", "rows"),
    [
        (TimeSeriesAsset("prices"), "2024-03-31", 23),
        (TimeSeriesAsset("prices", "CSV", "out/csv", "month", "3D"), "2024-03", 742),
        (TimeSeriesAsset("my 'prices'", "DuckDB", partition_by="hour"), "2024-03-30T05", 1),
        (TimeSeriesAsset("pipeline", "pickle", partition_by="year"), "2024", len(HOURS)),
        (TimeSeriesAsset("1", "memory", partition_label="day", time_label="at"), "2024-03-05", 24),
    ],
)
def test_the_code_and_the_built_dag_store_the_same(choice, key, rows, tmp_path, monkeypatch):
    def stored_in(name, make):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        dag = make()
        wb.trace(dag, window=key)
        assert list((tmp_path / name).iterdir()) == []
        return stored(dag, key)

    built = stored_in("built", lambda: choice.dag(prices(LAG)))
    coded = stored_in("coded", lambda: run_code(code_for(choice), pipeline=prices(LAG))["dag"])

    pd.testing.assert_frame_equal(built, coded)
    assert list(built)[:2] == [choice.partition_label, choice.time_label]
    assert len(built) == rows
    assert len(files_in(tmp_path / "built")) == len(files_in(tmp_path / "coded"))
    assert bool(files_in(tmp_path / "coded")) == (choice.destination != "memory")


def test_a_record_asset_holds_every_record(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("workbench.records.define.registry._REGISTRY", {})
    (tmp_path / "things.json").write_text('[{"name": "a"}, {"name": "b"}]')

    @records.pipeline("xx.things@1.0.0", url="things.json", entity_type="thing", key="name")
    class Thing:
        name: str

        @classmethod
        def transform(cls, raw):
            return cls(**raw)

    choice = RecordAsset("things", location="things")

    built = stored(RecordAsset("things").dag(Thing))
    coded = stored(run_code(code_for(choice), pipeline=Thing)["dag"])

    assert built["name"].tolist() == coded["name"].tolist() == ["a", "b"]


def test_a_saved_module_stores_beside_where_it_was_built(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = Script(tmp_path / "code")
    write_pipeline(script, ts.DataPipeline([ts.CalendarSource("PL", holidays=False)]))
    write_asset(script, TimeSeriesAsset("days", partition_by="month"))
    (tmp_path / "code").mkdir()
    monkeypatch.chdir(tmp_path / "code")

    stored(run_code(script.text, __file__=str(tmp_path / "code" / "days.py"))["dag"], "2024-02")

    assert (tmp_path / "lake" / "days" / "2024-02.parquet").exists()
    assert_ruff_accepts([script.text], tmp_path)


def test_a_password_in_the_location_is_looked_up():
    code = code_for(TimeSeriesAsset(location="sftp://me:hunter2@example.org/lake"))

    assert "hunter2" not in code
    assert "base_path=os.environ[" in code


@pytest.mark.parametrize(
    "given",
    [
        {"key": "a.b"},
        {"key": " "},
        {"history": "soon"},
        {"location": "s3://a", "destination": "CSV"},
    ],
)
def test_a_bad_choice_is_blamed_on_its_field(given):
    with pytest.raises(ParameterError) as caught:
        TimeSeriesAsset(**given)

    assert list(caught.value.problems) == list(given)[:1]


def test_a_step_of_unknown_reach_asks_for_a_history():
    pipeline = prices(ts.LambdaTransformer("lambda df: df.cumsum()"))

    with pytest.raises(DraftError) as caught:
        TimeSeriesAsset().dag(pipeline)

    assert list(caught.value.problems) == ["history"]
    assert TimeSeriesAsset(history="7D").dag(pipeline).operations
