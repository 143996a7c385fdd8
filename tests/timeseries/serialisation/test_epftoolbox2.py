"""Files pass both ways between Workbench and the real epftoolbox2."""

from pathlib import Path

import pytest
import yaml

import workbench.timeseries as ts
from tests.peer import ask_peer, needs_peer, peer

pytestmark = needs_peer

PRICES = str(Path(__file__).parent / "version_1" / "prices.csv")
KEY = "generated-key-0123"
PLACES = {
    "NO": {"latitude": 60, "longitude": 11, "weight": 2},
    "b": {"latitude": 5, "longitude": 1, "weight": 1},
}
FILLED = ("datetime_column", "separator", "timezone", "lat", "lon")
CASES = [
    ("CsvSource", {"file_path": PRICES}),
    ("CsvSource", {"file_path": PRICES, "separator": ";", "timezone": "CET", "columns": ["price"]}),
    ("CalendarSource", {"country": "NO"}),
    ("CalendarSource", {"country": "DE", "hour": "onehot", "regimes": ["core_fb"], "region": "BY"}),
    ("CalendarSource", {"country": "PL", "regimes": {"a": ("2024-01-01", None)}}),
    ("EntsoeSource", {"country_code": "PL", "api_key": KEY, "type": ["price", "load"]}),
    (
        "EntsoeSource",
        {
            "country_code": "PL",
            "api_key": KEY,
            "type": ["transfer_capacity"],
            "neighbours": "CZ,SK",
        },
    ),
    ("OpenMeteoSource", {"latitude": 52.2, "longitude": 21.0}),
    ("OpenMeteoSource", {"locations": PLACES, "agg": ["mean"], "columns": ["rain"], "horizon": 2}),
    ("EpftoolboxBenchmarkSource", {"dataset": "NP"}),
    ("ResampleTransformer", {}),
    ("ResampleTransformer", {"freq": "15min", "agg": {"price": "sum"}, "fill": None}),
    ("TimezoneTransformer", {}),
    ("TimezoneTransformer", {"target_tz": "Europe/Oslo", "daily_anchor": "UTC+02:00"}),
    ("ImputeTransformer", {"columns": "price", "limit": 3}),
    ("DSTNormalizeTransformer", {}),
    ("DailyProfileTransformer", {"columns": "price"}),
    ("DailyStatsTransformer", {"columns": "price"}),
    ("LagTransformer", {"columns": ["00", "NO"], "lags": range(1, 4), "freq": "1D"}),
    ("LambdaTransformer", {"columns": {"a": "price * 2", "b": "lambda df: df['a']"}}),
    ("LambdaTransformer", {"func": "lambda df: df.round(2)"}),
    ("CoverageValidator", {"start": "2024-01-01", "min_coverage": 0.5, "max_gap": "2h"}),
    ("DSTStructureValidator", {}),
    ("PlausibilityValidator", {"ranges": {"price": (-500, None)}}),
    ("EdaValidator", {"verbose": False}),
]
each_case = pytest.mark.parametrize(("name", "arguments"), CASES, ids=[name for name, _ in CASES])


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("ENTSOE_API_KEY", KEY)


def stage_of(name):
    return next(f"{k.lower()}s" for k in ("Source", "Transformer", "Validator") if k in name)


def build(package, name, arguments):
    return package.DataPipeline(**{stage_of(name): [getattr(package, name)(**arguments)]})


def test_the_cases_cover_all_17_shared_classes():
    shared = {name for name in ts.__all__ if name.endswith(("Source", "Transformer", "Validator"))}
    shared = {name for name in shared if hasattr(peer, name)} - {
        "DataSource",
        "Transformer",
        "Validator",
    }

    assert shared == {name for name, _ in CASES}
    assert len(shared) == 17


@each_case
def test_epftoolbox2_reads_our_file_as_the_pipeline_it_would_build(tmp_path, name, arguments):
    ours, file = build(ts, name, arguments), tmp_path / "p.yaml"
    expected = ask_peer(lambda: build(peer, name, arguments).to_dict())

    ours.save(file)

    assert isinstance(expected, dict)
    assert ask_peer(lambda: peer.DataPipeline.load(file).to_dict()) == expected
    stage = stage_of(name)
    assert getattr(ts.DataPipeline.load(file, trust=True), stage) == getattr(ours, stage)
    assert KEY not in file.read_text()


@each_case
def test_a_file_from_epftoolbox2_loads_as_the_same_call_would(tmp_path, name, arguments):
    file = tmp_path / "p.yaml"
    assert not isinstance(ask_peer(lambda: build(peer, name, arguments).save(file)), Exception)

    loaded = ts.DataPipeline.load(file, trust=True)

    # epftoolbox2 writes out what we leave to be detected.
    written = yaml.safe_load(file.read_text())[stage_of(name)][0]["params"]
    filled = {key: written[key] for key in FILLED if key in written}
    assert getattr(loaded, stage_of(name)) == [getattr(ts, name)(**filled | arguments)]
