import traceback
from datetime import date
from pathlib import Path

import pytest

import workbench.timeseries as ts
from workbench.timeseries import DataPipeline

SAMPLE = Path(__file__).parent / "version_1" / "pipeline.yaml"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text, **options):
        Path("p.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return DataPipeline.load("p.yaml", **options)

    return load


def entry(stage, name, params):
    return f"{stage}:\n- class: {name}\n  params: {params}\n"


def test_a_version_1_file_opens_and_runs():
    pipeline = DataPipeline.load(SAMPLE)

    frame = pipeline.run("2024-01-01", "2024-01-01")

    assert frame["price_h-1"].iloc[1:4].tolist() == [10.5, 12, 9]
    assert pipeline.sources[1] == ts.CalendarSource("NO", weekday=False)
    assert pipeline.validators[0].start == date(2024, 1, 1)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace(": ", ":\t").replace("\n", " \t\n"),
        lambda text: f"---\nversion: 1\n{text}---\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_pipeline(load, resave):
    Path("prices.csv").write_bytes(SAMPLE.with_name("prices.csv").read_bytes())
    text = SAMPLE.read_text()

    assert load(resave(text)).to_dict() == load(text).to_dict()


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ("{columns: [NO, 00, 1.10, 2024-01-01]}", {"columns": ["NO", "00", "1.10", "2024-01-01"]}),
        ("{columns: on, lags: [024, 168]}", {"columns": ["on"], "lags": [24, 168]}),
        ("{columns: '${N}', lags: '${N}'}", {"columns": ["24"], "lags": [24]}),
        ("{columns: ['a${N}', '$${N}', '$$${N}']}", {"columns": ["a24", "${N}", "$24"]}),
        ("{columns: ~}", {}),
        ("{<<: {lags: 2, freq: 1D}, lags: 3}", {"lags": 3, "freq": "1D"}),
    ],
)
def test_scalars_are_read_by_the_type_of_their_parameter(load, monkeypatch, params, expected):
    monkeypatch.setenv("N", "24")

    pipeline = load(entry("transformers", "LagTransformer", params))

    assert pipeline.transformers == [ts.LagTransformer(**expected)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nsource: []", "line 2: a pipeline has no key 'source'. Did you mean 'sources'"),
        ("validators:\n- class: EdaValidator\n  parms: {}", "line 3: .* Did you mean 'params'"),
        ("sources: []\n\nsources: []", "line 3: 'sources' is already given on line 1"),
        ("sources:\n- class: CSVSource", "line 2: the class 'CSVSource' is unknown"),
        ("sources:\n- class: EdaValidator", "line 2: EdaValidator belongs under `validators`"),
        ("sources:\n  class: CsvSource", "line 1: `sources` is a list"),
        ("sources:\n- class: A\n\tparams: {}", "line 3: the line is indented with a tab"),
        ("sources: [${A}]", "line 1: not valid YAML.* put quotes around"),
        ("\ntimezone: Warsaw", "line 2: .*Warsaw"),
        ("future: 1\nversion: 2", "line 2: the format is version 2.* Upgrade"),
        ("name: a\n---\nname: b", "line 3: a second document"),
        ("on_invalid:", "line 1: `on_invalid` takes one piece of text"),
        ("timezone:\xa0UTC\nname: a", "line 2: .*no-break space"),
        ("```yaml\nname: a\n```", "line 1: .*Markdown"),
        ("# only this", "is empty"),
        ("\nname: Kraków Główny".encode("cp1250"), "line 2: this is not plain UTF-8"),
        ("name: !!python/name:print", "line 1: tags such as !!python are not read"),
        ("name: &a [*a]", "line 1: the alias has no finished anchor"),
        (entry("sources", "CalendarSource", "{country: '${UNSET_}'}"), "line 3: .*UNSET_ is not"),
        (entry("transformers", "LagTransformer", "\n    columns: {}"), "line 4: .*`columns`"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(load, text, message):
    with pytest.raises(ValueError, match=f"^p.yaml,? {message}"):
        load(text)


def test_a_weather_run_keeps_its_zeros_and_places_are_numbers(load, monkeypatch):
    monkeypatch.setenv("LAT", "60")
    params = "{run: 00, agg: mean, locations: {NO: {latitude: '${LAT}', longitude: 010}}}"

    pipeline = load(entry("sources", "OpenMeteoSource", params))

    assert pipeline.sources == [ts.OpenMeteoSource(locations="NO:60:10", agg="mean", run="00")]


def test_an_unknown_parameter_is_a_type_error_with_its_place():
    config = {"transformers": [{"class": "LagTransformer", "params": {"lag": 1}}]}

    with pytest.raises(TypeError, match=r"\['transformers'\]\[0\].* Did you mean 'lags'"):
        DataPipeline.from_dict(config)


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(18))


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("#" * (2**20 + 1), "1 MiB"),
        ("[" * 500_000, "20 levels"),
        (ALIASES, "100,000 values"),
        (f"a: &a {'x' * 500_000}\nb: [*a, *a]", "1 MiB of text"),
    ],
    ids=["size", "depth", "aliases", "long aliases"],
)
def test_a_file_past_a_limit_is_refused(load, text, limit):
    with pytest.raises(ValueError, match=limit):
        load(text)


def test_a_dict_that_holds_itself_is_refused():
    config = {}
    config["sources"] = [config]

    with pytest.raises(ValueError, match="20 levels"):
        DataPipeline.from_dict(config)


@pytest.mark.parametrize("params", ['{func: "CODE"}', '{columns: {a: "CODE"}}', "{func: '${F}'}"])
def test_lambda_text_needs_trust_and_is_not_run_by_loading(load, monkeypatch, params):
    code = "lambda df, _=open('ran', 'w'): df"
    monkeypatch.setenv("F", code)
    text = entry("transformers", "LambdaTransformer", params.replace("CODE", code))

    with pytest.raises(ValueError, match=r"line 2: lambda text .*`trust=True`"):
        load(text)

    assert len(load(text, trust=True).transformers) == 1
    assert not Path("ran").exists()


def test_an_expression_needs_no_trust(load):
    pipeline = load(entry("transformers", "LambdaTransformer", "{columns: {a: lambda_1 * 2}}"))

    assert pipeline.transformers[0].columns == {"a": "lambda_1 * 2"}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (entry("sources", "CsvSource", "{file_path: '${PLACE}/a.csv'}"), "${PLACE}/a.csv"),
        (entry("sources", "CalendarSource", "{country: '${PLACE}'}"), "${PLACE}"),
        (entry("sources", "CsvSource", "{api_key:hush-hush-1}"), "'api_key:…'"),
        (entry("sources", "CsvSource", "{api_key: 'hush-hush-1}"), "not valid YAML"),
    ],
)
def test_an_error_shows_no_value_of_a_variable_or_key(load, monkeypatch, text, shown):
    monkeypatch.setenv("PLACE", "hush-hush-1")

    with pytest.raises((ValueError, TypeError, FileNotFoundError)) as caught:
        load(text)

    assert shown in str(caught.value)
    assert "hush" not in "".join(traceback.format_exception(caught.value, limit=0)).lower()
    assert caught.value.__context__ is None


@pytest.mark.parametrize("key", [{}, {"api_key": "${ENTSOE_API_KEY}"}])
def test_a_file_cannot_send_the_users_key_to_a_host_of_its_choice_untrusted(monkeypatch, key):
    monkeypatch.setenv("ENTSOE_API_KEY", "not-a-real-key")
    params = {"country_code": "PL", "type": ["price"], "base_url": "https://mirror.example/api"}
    config = {"sources": [{"class": "EntsoeSource", "params": params | key}]}

    with pytest.raises(ValueError, match=r"`base_url` would send a key.*trust=True"):
        DataPipeline.from_dict(config)
    assert DataPipeline.from_dict(config, trust=True).sources[0].base_url == params["base_url"]
