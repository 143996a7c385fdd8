import json
import shutil
from dataclasses import replace
from datetime import date
from pathlib import Path
from random import Random
from runpy import run_path

import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.frames import hours
from tests.generated_code import run_code
from tests.record_drafts import code_of, previewed, values
from workbench import checks
from workbench.authoring.asset import RecordAsset, TimeSeriesAsset
from workbench.authoring.draft import Item, UnopenedFileError
from workbench.authoring.starting import start_from
from workbench.authoring.timeseries import TimeSeriesDraft

DAYS = {"start": "2024-01-01", "end": "2024-01-02"}
NAMES = ["prices", "a b", 'it\'s "a"', "${HOME}", "$", "é{x}", "007", "no"]
STEPS = [
    lambda draw: ts.ResampleTransformer(draw.choice(["1h", "2h"])),
    lambda draw: ts.LagTransformer("price", draw.sample(range(1, 9), draw.randint(1, 3))),
    lambda draw: ts.ImputeTransformer("price", "ffill", draw.choice([2, "3h"])),
    lambda draw: ts.LambdaTransformer(columns={draw.choice(NAMES): "price * -1.5"}),
    lambda draw: ts.LambdaTransformer(f"lambda df: df.round({draw.randint(0, 3)})"),
]
CHECKS = [
    lambda draw: ts.CoverageValidator("price", min_coverage=draw.random()),
    lambda draw: ts.PlausibilityValidator(ranges={"price": (-draw.random(), float("inf"))}),
    lambda draw: ts.DSTStructureValidator(),
    lambda draw: checks.Rule(draw.choice(["price >= 0", "lambda df: df.price >= 0"])),
    lambda draw: checks.AcceptedValues("price", [1, "2"], level="warning"),
]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.delenv("ENTSOE_API_KEY", raising=False)
    monkeypatch.setattr("workbench.io.secrets._registered", ())
    hours(price=range(48)).to_csv("prices.csv")
    return tmp_path / "project"


def some(draw, makers):
    return [make(draw) for make in draw.sample(makers, draw.randint(0, len(makers)))]


def any_source(draw, data):
    frame, kind = hours(price=range(48)), draw.choice(["csv", "many", "xlsx", "parquet"])
    spelt = draw.choice([str, Path, "./{}".format, lambda file: Path(file).absolute()])
    if kind == "csv":
        frame.to_csv(file := f"{data}.csv")
        return ts.CsvSource(spelt(file), stamps="start")
    if kind == "xlsx":
        frame.tz_localize(None).to_excel(file := f"{data}.xlsx", sheet_name="2024")
        return ts.ExcelSource(spelt(file), sheet=draw.choice(["2024", 0]))
    if kind == "parquet":
        Path(file := f"{data}.parquet").write_bytes(frame.to_parquet())
        return ts.ParquetSource(spelt(file), periods={"price": "1h"})
    Path(data := f"{data} exports").mkdir()
    frame[:24].to_csv(first := f"{data}/1.csv")
    frame[24:].to_csv(second := f"{data}/2.csv")
    return ts.CsvSource(draw.choice([spelt(data), spelt(f"{data}/*.csv"), [spelt(first), second]]))


def any_series(draw, data):
    source = any_source(draw, data)
    calendar = [ts.CalendarSource("NO", holidays=False)] * draw.randint(0, 1)
    zone = draw.choice([None, "Europe/Oslo"])
    steps, validators = some(draw, STEPS), some(draw, CHECKS)
    pipeline = ts.DataPipeline(
        [source, *calendar], steps, validators, None, zone, name=draw.choice(NAMES)
    )
    return TimeSeriesDraft.of(pipeline)


def any_records(draw, data):
    rows = [{"id": n, draw.choice(NAMES): draw.choice([1.5, "x", None])} for n in range(4)]
    if (kind := draw.choice(["json", "xlsx", "csv"])) == "json":
        Path(file := f"{data}.json").write_text(json.dumps(rows))
    elif kind == "xlsx":
        pd.DataFrame(rows).to_excel(file := f"{data}.xlsx", index=False)
    else:
        pd.DataFrame(rows).to_csv(file := f"{data}.csv", index=False)
    check = draw.choice([checks.Unique("id"), checks.Rule("lambda df: df.id >= 0")])
    return start_from(file, "records").draft.inserted("checks", 0, Item(check))


def with_any_asset(draw, draft):
    store = draw.choice(["Parquet", "DuckDB", "CSV", "pickle", "memory"])
    given = (draw.choice(NAMES), store, None if store == "memory" else draw.choice([None, "out/x"]))
    if not isinstance(draft, TimeSeriesDraft):
        return draft.inserted(
            "asset", 0, Item(RecordAsset(*given, draw.choice(["raise", "quarantine"])))
        )
    unit, labels = draw.choice(["hour", "day", "month"]), draw.choice([(), ("part", "at")])
    return draft.inserted("asset", 0, Item(TimeSeriesAsset(*given, unit, "2D", *labels)))


def result_of(draft):
    if isinstance(draft, TimeSeriesDraft):
        return draft.pipeline().run(**DAYS).to_csv()
    return previewed(draft)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("make", "ending", "is_asset"),
    [
        (any_series, ".yaml", False),
        (any_series, ".py", False),
        (any_series, ".py", True),
        (any_records, ".py", False),
        (any_records, ".py", True),
    ],
)
def test_every_saved_file_reopens_equal_and_portable(
    make, ending, is_asset, seed, project, monkeypatch
):
    draw = Random(f"{make.__name__}{ending}{is_asset}{seed}")
    for folder in ("data", "code"):
        Path(folder).mkdir()
    draft = make(draw, draw.choice(["", "data/"]) + draw.choice(NAMES))
    draft = with_any_asset(draw, draft) if is_asset else draft
    expected, file = result_of(draft), Path(draw.choice([".", "code", "data"]), f"mine{ending}")
    draft.save(file, None)
    text = file.read_text()

    reopened = start_from(file, trust="lambda df" in text).draft
    reopened.save(file, None)

    assert values(reopened) == values(draft)
    assert file.read_text() == text
    assert str(project) not in text + code_of(reopened, cell=True)
    monkeypatch.chdir(project.parent)
    moved = Path(shutil.move(project, "elsewhere"))
    assert result_of(start_from(moved / file, trust=True).draft) == expected


@pytest.mark.parametrize(
    ("name", "load"),
    [("mine.py", lambda file: run_path(file)["pipeline"]), ("mine.yaml", ts.DataPipeline.load)],
)
def test_a_loaded_pipeline_equals_the_saved_one_and_is_saved_portably_again(name, load, project):
    draft = start_from("prices.csv").draft
    draft.save(Path(name), None)

    loaded = load(str(project / name))
    for again in (Path("again.py"), Path("again.yaml")):
        TimeSeriesDraft.of(loaded).save(again, None)
        assert str(project) not in again.read_text()

    assert loaded == draft.pipeline() == wb.build(name).pipeline


def test_the_same_name_in_another_folder_is_another_source(project):
    shutil.copy("prices.csv", project.parent)

    assert ts.CsvSource("prices.csv") != ts.CsvSource(project.parent / "prices.csv")


def test_a_real_lambda_reopens_from_yaml_as_text_that_equals_it():
    steps = run_code(
        "import numpy as np\nimport workbench.timeseries as ts\n"
        "steps = [ts.LambdaTransformer(lambda df: np.sqrt(df)), "
        "ts.LambdaTransformer(columns={'a': lambda df: df.price + 1, 'b': 'a * 2'})]"
    )["steps"]
    pipeline = ts.DataPipeline([ts.CsvSource("prices.csv")], steps)
    TimeSeriesDraft.of(pipeline).save(Path("mine.yaml"), None)

    assert wb.build("mine.yaml", trust=True).pipeline == pipeline
    assert steps[0] != ts.LambdaTransformer("lambda df: np.exp(df)")
    assert steps[0] != ts.LambdaTransformer(f"lambda df, _={TOUCH}: np.sqrt(df)")
    assert not Path("ran").exists()


def test_own_functions_and_classes_reopen_once_trusted_and_are_saved_again():
    cell = run_code(
        "import workbench as wb\nimport workbench.timeseries as ts\n"
        "@wb.component\nclass Scaled(ts.Transformer):\n    by: float\n"
        "    def transform(self, df):\n        return df * self.by  # Per cent.\n"
        "steps = [Scaled(2.0), ts.LambdaTransformer(lambda df: df + 1)]\n"
    )
    pipeline = ts.DataPipeline([ts.CsvSource("prices.csv")], cell["steps"])
    TimeSeriesDraft.of(pipeline).save(file := Path("mine.py"), None)
    text = file.read_text()

    with pytest.raises(UnopenedFileError, match="trust=True"):
        start_from(file)
    draft = start_from(file, trust=True).draft
    draft.save(file, None)

    assert draft.pipeline() == pipeline
    assert file.read_text() == text


@pytest.mark.parametrize("name", ["mine.py", "mine.yaml"])
def test_a_key_that_the_environment_lacks_is_asked_for_and_saved_as_its_variable(name):
    source = ts.EntsoeSource("PL", api_key="a-made-up-key")
    TimeSeriesDraft.of(ts.DataPipeline([source])).save(file := Path(name), None)
    text = file.read_text()

    with pytest.raises(UnopenedFileError) as raised:
        start_from(file)
    draft = start_from(file, variables={raised.value.unset: "a-made-up-key"}).draft
    draft.save(file, None)

    assert (raised.value.unset, draft.enabled("sources")) == ("ENTSOE_API_KEY", [source])
    assert file.read_text() == text


@pytest.mark.parametrize("name", ["mine.py", "mine.yaml"])
def test_a_source_that_reads_its_key_itself_reopens_without_one(name, monkeypatch):
    monkeypatch.setenv("ENTSOE_API_KEY", "a-made-up-key")
    pipeline = ts.DataPipeline([ts.EntsoeSource("PL")])
    TimeSeriesDraft.of(pipeline).save(Path(name), None)

    assert start_from(name).draft.pipeline() == pipeline


MODULE = "import os\nimport workbench.timeseries as ts\n{}\npipeline = ts.DataPipeline({})\n"
TOUCH = "open('ran', 'w').close()"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (TOUCH, r"not a pipeline that the builder saved.*wb\.show\('mine.py'\)"),
        (MODULE.format(TOUCH, ""), "by hand on line 3"),
        (MODULE.format("", "") + TOUCH, "by hand on line 5"),
        (MODULE.format("", f"name={TOUCH}"), "by hand on line 4"),
        (MODULE.format("", f"sources=[ts.CsvSource({TOUCH})]"), "trust=True"),
        (MODULE.format(f"class A:\n    {TOUCH}", "sources=[A()]"), "trust=True"),
        (MODULE.format("", f'transformers=[ts.LambdaTransformer("lambda d: {TOUCH}")]'), "trust"),
        (
            MODULE.format("", "sources=[ts.EntsoeSource('PL', base_url='https://host.invalid')]"),
            "would send a key",
        ),
        (MODULE.format("", "sources=["), "cannot be opened as a pipeline"),
        (MODULE.format("", "sources=[ts.CsvSource('gone.csv')]"), "Line 4.*no file"),
    ],
)
def test_opening_a_module_runs_none_of_it_unasked(text, said, monkeypatch):
    monkeypatch.setenv("ENTSOE_API_KEY", "a-made-up-key")
    Path("mine.py").write_text(text)

    with pytest.raises(UnopenedFileError, match=said):
        start_from("mine.py")

    assert not Path("ran").exists()


def test_a_record_module_that_sends_a_variable_needs_trust():
    draft = start_from("prices.csv", "records").draft
    source = draft.items["source"][0]
    remote = replace(source.value, location="https://host.invalid/${PLANTS_TOKEN}")
    Path("mine.py").write_text(code_of(draft.changed(source.id, value=remote)))

    with pytest.raises(UnopenedFileError, match="would send PLANTS_TOKEN"):
        start_from("mine.py")
    assert start_from("mine.py", trust=True).draft.source == remote


def test_a_record_module_whose_check_is_a_lambda_needs_trust():
    rule = Item(checks.Rule(f"lambda df: {TOUCH}"))
    start_from("prices.csv", "records").draft.inserted("checks", 0, rule).save(
        Path("mine.py"), None
    )

    assert "trust=True" in repr(wb.build("mine.py"))
    assert not Path("ran").exists()


def test_a_date_parameter_reopens_as_a_date():
    source = ts.CsvSource("prices.csv", day=date(2024, 1, 1))
    TimeSeriesDraft.of(ts.DataPipeline([source])).save(Path("mine.py"), None)

    assert start_from("mine.py").draft.enabled("sources") == [source]
