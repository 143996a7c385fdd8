from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st
from pydantic import Field

import workbench.timeseries as ts
from workbench.timeseries import DataPipeline

AWKWARD = ["NO", "00", "1e3", "2024-01-01", "null", "~", "<<", "=", "${", "${HOME}", "$", "{A}"]
AWKWARD += ["'", '"', "\n", "\r\n", "\x85", "\u2028", "\t", " ", "#", ": ", "\\", "*", "ż", "1:30"]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=2), min_size=1, max_size=3).map(
    "".join
)
names = texts.filter(str.strip)
bounds = st.none() | st.floats(0, 1e300)


@ts.component
class MeterSource(ts.DataSource):
    label: str = ""
    extras: dict = Field(default_factory=dict)
    api_key: str = Field(default="", repr=False)

    def fetch(self, start, end):
        return None


def stages(pipeline):
    return pipeline.sources, pipeline.source_validators, pipeline.transformers, pipeline.validators


def params(pipeline, stage="sources", **options):
    return pipeline.to_dict(**options)[stage][0]["params"]


@pytest.fixture
def prices(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    Path("data/2024.csv").write_text("datetime,price\n2024-01-01 00:00,1\n")
    return "data/2024.csv"


@given(
    text=texts,
    columns=st.lists(names, min_size=1, max_size=3, unique=True),
    extras=st.dictionaries(texts, texts | bounds | st.booleans() | st.integers() | st.dates()),
    day=st.dates(pd.Timestamp("1990").date(), pd.Timestamp("2050").date()),
    form=st.sampled_from([lambda day: day, str, lambda day: pd.Timestamp(day).to_pydatetime()]),
    high=bounds,
)
@example("$${HOME}\n", ["NO", "00"], {"<<": "1e3"}, pd.Timestamp("2024").date(), str, 1e22)
def test_a_saved_pipeline_loads_as_an_equal_one(
    tmp_path_factory, text, columns, extras, day, form, high
):
    pipeline = DataPipeline(
        [ts.CalendarSource("NO", prefix=text), MeterSource(text, extras)],
        [ts.LagTransformer(columns, range(1, 3))],
        [ts.CoverageValidator(columns, form(day))],
        [ts.PlausibilityValidator({columns[0]: (0, high)})],
        name=text,
    )
    file = tmp_path_factory.getbasetemp() / "round_trip.yaml"

    pipeline.save(file)

    for loaded in (DataPipeline.load(file), DataPipeline.from_dict(pipeline.to_dict())):
        assert stages(loaded) == stages(pipeline)
        assert (loaded.name, loaded.to_dict()) == (text, pipeline.to_dict())
    assert yaml.safe_load(file.read_bytes()) == pipeline.to_dict()


def test_options_that_only_workbench_has_are_written_when_set(prices):
    plain, set_ = (DataPipeline([ts.CsvSource(prices, decimal=mark)]) for mark in (None, ","))

    assert params(plain).keys() == {"file_path", "columns", "prefix", "datetime_format"}
    assert params(set_) == params(plain) | {"decimal": ","}


def test_a_relative_path_follows_the_file_and_an_absolute_one_stays(prices, tmp_path):
    absolute = str(tmp_path / prices)
    DataPipeline([ts.CsvSource(prices), ts.CsvSource(absolute)]).save("a/b/p.yaml")

    DataPipeline.load("a/b/p.yaml").save("c/p.yaml")

    saved = yaml.safe_load(Path("c/p.yaml").read_text())["sources"]
    assert [one["params"]["file_path"] for one in saved] == ["../data/2024.csv", absolute]


def test_an_unchanged_variable_is_saved_as_its_name(prices, monkeypatch):
    monkeypatch.setenv("YEAR", "2024")
    given = {"file_path": "data/${YEAR}.csv", "prefix": "${YEAR}", "header_line": "${YEAR}"}
    pipeline = DataPipeline.from_dict({"sources": [{"class": "CsvSource", "params": given}]}, ".")

    saved = params(pipeline, include_secrets=True, base_dir="data")
    pipeline.sources[0] = replace(pipeline.sources[0], prefix="other")

    assert {name: saved[name] for name in given} == given | {"file_path": "${YEAR}.csv"}
    assert params(pipeline)["prefix"] == "other"


def test_secrets_are_saved_only_on_request_and_then_for_the_owner_alone(tmp_path):
    extras = {"Authorization": "Bearer hush", "feed": "https://me:hush@example.org", "unit": "MW"}
    pipeline = DataPipeline([MeterSource(extras=extras, api_key="hush")])

    pipeline.save(tmp_path / "p.yaml", include_secrets=True)

    assert params(pipeline)["api_key"] == "${METER_API_KEY}"
    assert list(params(pipeline)["extras"].values()) == [
        "${METER_EXTRAS_AUTHORIZATION}",
        "${METER_EXTRAS_FEED}",
        "MW",
    ]
    assert DataPipeline.load(tmp_path / "p.yaml").sources == pipeline.sources
    assert (tmp_path / "p.yaml").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("key", [None, "generated-key-4567\n"])
def test_a_key_is_saved_as_its_variable_even_after_loading_it(monkeypatch, key):
    monkeypatch.setenv("ENTSOE_API_KEY", "generated-key-4567\n")

    loaded = DataPipeline.from_dict(DataPipeline([ts.EntsoeSource("PL", key)]).to_dict())

    assert loaded.sources[0].api_key == "generated-key-4567"
    assert params(loaded, include_secrets=True)["api_key"] == "${ENTSOE_API_KEY}"


@pytest.mark.parametrize(
    ("given", "saved"),
    [
        ("http://127.0.0.1:9", "http://127.0.0.1:9"),
        ("http://me:pw@127.0.0.1:9", "${OPENMETEO_PROXY_URL}"),
        ("me:pw@127.0.0.1:9", "${OPENMETEO_PROXY_URL}"),
        ("http://me:${WORD}@127.0.0.1:9", "http://me:${WORD}@127.0.0.1:9"),
        ("http://me:pw@127.0.0.1:${WORD}", "${OPENMETEO_PROXY_URL}"),
    ],
)
def test_the_password_of_a_proxy_is_not_saved(monkeypatch, given, saved):
    monkeypatch.setenv("WORD", "9")
    arguments = {"latitude": 1, "longitude": 1, "proxy_url": given}

    loaded = DataPipeline.from_dict(
        {"sources": [{"class": "OpenMeteoSource", "params": arguments}]}
    )

    assert params(loaded)["proxy_url"] == saved


def test_an_ordinary_class_saves_its_public_attributes_and_says_how_to_load():
    class OldSource(ts.DataSource):
        api_key_env = "OLD_TOKEN"

        def __init__(self):
            self.api_key, self.lags, self._session = "hush", np.arange(2), object()

        def fetch(self, start, end):
            return None

    pipeline = DataPipeline([OldSource()])

    assert params(pipeline) == {"api_key": "${OLD_TOKEN}", "lags": [0, 1]}
    with pytest.raises(ValueError, match="@component"):
        DataPipeline.from_dict(pipeline.to_dict())


def test_each_lambda_on_a_line_is_saved_as_its_own_text():
    step = ts.LambdaTransformer(columns={"a": lambda df: np.log(df.x), "b": lambda df: abs(df.x)})

    assert params(DataPipeline(transformers=[step]), "transformers")["columns"] == {
        "a": "lambda df: np.log(df.x)",
        "b": "lambda df: abs(df.x)",
    }


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (ts.LambdaTransformer(lambda df: df[AWKWARD]), "uses AWKWARD"),
        (ts.LambdaTransformer(stages), "only a lambda"),
        (ts.LambdaTransformer(eval("lambda df: df")), "source cannot be found"),
        (MeterSource(extras={"a": {1}}), "`extras`: a set cannot be saved"),
        (ts.FrameSource(pd.DataFrame({"a": [1]}, pd.to_datetime(["2024"]))), "ParquetSource"),
    ],
)
def test_what_cannot_be_saved_leaves_the_old_file(tmp_path, step, message):
    (tmp_path / "p.yaml").write_text("old")

    with pytest.raises(TypeError, match=message):
        DataPipeline(transformers=[step]).save(tmp_path / "p.yaml")

    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
