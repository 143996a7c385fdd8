from datetime import UTC, timedelta, timezone
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench as wb
import workbench.timeseries as ts
from tests.generated_code import assert_ruff_accepts, run_code
from workbench.engine.params.component import declared
from workbench.export.code.pipelines import write_pipeline
from workbench.export.code.script import Script

EXAMPLES = 12
AWKWARD = [
    '"',
    "'",
    "\\",
    "\n",
    "\r",
    "\0",
    "\u2028",
    "\u202e",
    "😀",
    "價",
    "e\u0301",
    "☰",
    "\ud800",
]
AWKWARD += ["{", "${HOME}", "&key=1", "#", " ", "price", "day-ahead price in EUR per MWh "]


def pick(*values):
    return st.sampled_from(values)


text = st.lists(st.sampled_from(AWKWARD) | st.characters(), min_size=1, max_size=6).map("".join)
names = st.lists(text, min_size=1, max_size=4, unique=True)
flag = st.booleans()
zone = pick("Europe/Warsaw", "UTC", "America/Port-au-Prince")
tzinfo = pick(None, UTC, ZoneInfo("Europe/Warsaw"), timezone(timedelta(hours=-3.5), "NST"))
moment = st.dates() | st.datetimes(timezones=tzinfo) | pick("2024-01-01", "today_d-7")
moment |= pick(pd.Timestamp("2024-10-27 00:30", tz="UTC").tz_convert("Europe/Warsaw"))
freq = pick("1h", "15min", "30min")
number = st.floats() | pick(-0.0, 1e22, 1e-7)
url = pick("https://example.org/v1", "http://127.0.0.1:8000/" + "long/" * 20)
local = {
    "datetime_column": text,
    "columns": names,
    "prefix": text,
    "timezone": zone,
    "periods": st.dictionaries(text, freq),
    "repeated_hour": pick("first", "second"),
    "rename": st.dictionaries(text, text),
    "series_column": names,
    "stamps": pick("start", "end"),
    "force_timezone": pick(False),
    "always_24_hours": flag,
}
FRAME = pd.DataFrame({"price": [1.0]}, index=pd.to_datetime(["2024-01-01"], utc=True))
FILE = 'it\'s "a" {file}.csv'
path = pick(FILE, Path(FILE))

files = {
    **local,
    "datetime_format": text.map("%Y{}".format),
    "separator": pick(";", "\t", "|"),
    "encoding": pick("cp1252"),
    "header_line": st.integers(1),
    "skip_lines": st.lists(st.integers(1)),
    "decimal": pick(","),
    "thousands": pick("'", "", " "),
    "missing_values": names,
    "text_columns": names,
    "day_first": flag,
    "time_column": text,
    "first_hour": pick(0, 1),
    "hours_across": flag,
    "day": st.dates(),
    "overlap": pick("later"),
}

PARAMETERS = {
    ts.CsvSource: {"file_path": path | pick([FILE, Path(FILE)]), **files},
    ts.ExcelSource: {"file_path": pick("a.xlsx"), "sheet": text | st.integers(0), **files},
    ts.ParquetSource: {"path": path, "overlap": files["overlap"], **local},
    ts.FrameSource: {"df": st.just(FRAME), **local},
    ts.EpftoolboxBenchmarkSource: {
        "dataset": pick("NP", "DE"),
        "cache_dir": text | text.map(Path),
        "prefix": text,
        "base_url": url,
    },
    ts.CalendarSource: {
        "country": pick("DE"),
        "timezone": zone,
        **dict.fromkeys(("holidays", "weekday", "hour", "month"), pick("onehot", False)),
        **dict.fromkeys(("daylight", "bridge_days", "christmas_period", "dst_switch"), flag),
        "lat": st.floats(-90, 90),
        "lon": st.floats(-180, 180),
        "prefix": text,
        "freq": freq,
        "region": pick("BY"),
        "categories": pick(["public"]),
        "holiday_distance": st.integers(0, 5),
        "regimes": flag | st.dictionaries(text, pick(("2020-01-01", None)), min_size=1),
        "school_holidays": pick(False, "all"),
        "base_url": url,
    },
    ts.EntsoeSource: {
        "country_code": pick("PL"),
        "api_key": pick("a-generated-key", None),
        "type": pick("load", ["price", "transfer_capacity"]),
        "prefer_15min": flag,
        "currency": pick(None, "PLN"),
        "timeout": pick(30, 0.5),
        "neighbours": pick(None, ["CZ", "SK"]),
        "prefix": text,
        "base_url": url,
    },
    ts.OpenMeteoSource: {
        "latitude": st.floats(-90, 90) | st.none(),
        "longitude": st.floats(-180, 180) | st.none(),
        "locations": st.none() | st.dictionaries(text, pick({"lat": 52, "lon": -0.0})),
        "agg": pick(None, ["mean", "max"]),
        "keep_locations": flag,
        "columns": pick("rain", ["rain", "snowfall"]),
        "horizon": st.integers(1, 3),
        "model": pick("icon_seamless"),
        "temporal_resolution": pick("native"),
        "api": pick("previous_runs", "single_runs"),
        "run": pick("12"),
        "timezone": zone,
        "prefix": text,
        "strict": flag,
        "api_key": pick("a-generated-key", None),
        "proxy_url": pick("http://proxy.example:3128"),
        "base_url": url,
    },
    ts.DailyProfileTransformer: {"columns": names, "freq": freq},
    ts.DailyStatsTransformer: {"columns": names, "stats": pick("min", ["max"]), "freq": freq},
    ts.DailyRowTransformer: {"at": pick("00:00", "12:00", "9:30")},
    ts.SelectTransformer: {"columns": names, "drop": names},
    ts.RenameTransformer: {"columns": st.dictionaries(text, text, min_size=1)},
    ts.RollingTransformer: {
        "columns": names,
        "window": freq | pick("7D"),
        "stats": pick("sum", ["min", "std"]),
        "min_coverage": st.floats(0, 1),
        "include_current": flag,
    },
    ts.CarryForwardTransformer: {"columns": names, "limit": freq | pick("3D")},
    ts.DSTNormalizeTransformer: {"freq": freq, "tz": zone},
    ts.ImputeTransformer: {
        "columns": names,
        "method": pick("ffill", "previous_week"),
        "limit": st.integers(1) | freq,
        "flag": flag,
        "suffix": text,
    },
    ts.LagTransformer: {
        "columns": names,
        "lags": st.lists(st.integers(1, 99), min_size=1, unique=True) | pick(range(1, 40)),
        "freq": freq,
    },
    ts.LambdaTransformer: {
        "func": st.none() | text.map("lambda df: df.add_prefix({!r})".format),
        "columns": st.none() | st.dictionaries(text, pick("a - b", "lambda df: df['a']", np.log)),
    },
    ts.ResampleTransformer: {
        "freq": freq,
        "agg": pick("sum") | st.dictionaries(text, pick("mean", "last")),
        "fill": pick(None, "none") | st.dictionaries(text, pick("ffill", None)),
    },
    ts.TimezoneTransformer: {"target_tz": zone, "daily_columns": names, "daily_anchor": zone},
    ts.CoverageValidator: {
        "columns": names,
        "start": moment,
        "end": moment,
        "freq": freq,
        "min_coverage": st.floats(0, 1),
        "max_gap": freq,
    },
    ts.DSTStructureValidator: {"tz": zone, "freq": freq, "allow_partial_edges": flag},
    ts.EdaValidator: {"columns": names, "verbose": flag},
    ts.LookaheadValidator: {
        "allow": names,
        "decision": pick("D-1 12:00", "-15min"),
        "known": pick("+1h", {"*_forecast": "D-1 10:00"}),
        "targets": names,
    },
    ts.PlausibilityValidator: {
        "ranges": st.dictionaries(text, st.tuples(number | st.none(), number | st.none())),
        "max_constant_run": st.none() | st.integers(2),
        "constant_columns": names,
    },
}
published = pick("D-1 13:00", "+1h", "always")
for kind, strategies in PARAMETERS.items():
    if issubclass(kind, ts.DataSource):
        strategies["known"] = published | st.dictionaries(text, published)


@declared
class Holding(ts.Transformer):
    value: Any

    def transform(self, df):
        return df


def instances(kind):
    def made(given):
        try:
            return kind(**given)
        except ValueError:
            return None

    fields, optional = kind.__pydantic_fields__, dict(PARAMETERS[kind])
    first = {name for name in optional if fields[name].is_required()}
    first |= {"latitude", "longitude", "func"} & optional.keys()
    required = {name: optional.pop(name) for name in sorted(first)}
    return st.fixed_dictionaries(required, optional=optional).map(made).filter(bool)


def holding(component, **settings):
    stages = {ts.DataSource: "sources", ts.Transformer: "transformers", ts.Validator: "validators"}
    stage = next(name for base, name in stages.items() if isinstance(component, base))
    return ts.DataPipeline(**{stage: [component]}, **settings)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ENTSOE_API_KEY", "a-generated-key")
    monkeypatch.setenv("OPENMETEO_PROXY_URL", "http://proxy.example:3128")
    (tmp_path / FILE).touch()
    (tmp_path / "a.xlsx").touch()
    return tmp_path


def test_every_parameter_of_every_built_in_component_is_generated():
    built_in = [kind for kind in vars(ts).values() if hasattr(kind, "__pydantic_fields__")]

    assert {kind: set(given) for kind, given in PARAMETERS.items()} == {
        kind: set(kind.__pydantic_fields__) for kind in built_in
    }


def test_code_for_any_built_in_component_rebuilds_it_and_satisfies_ruff(here):
    texts = []
    for kind in PARAMETERS:

        @settings(max_examples=EXAMPLES, suppress_health_check=["filter_too_much", "too_slow"])
        @given(instances(kind), text, pick("warn", "raise"))
        def rebuilds(component, name, on_invalid):
            pipeline = holding(component, name=name, on_invalid=on_invalid)
            script = Script(names={"frame": FRAME})
            write_pipeline(script, pipeline)

            rebuilt = run_code(script.text, frame=FRAME)["pipeline"]

            assert rebuilt == pipeline
            assert component in (*rebuilt.sources, *rebuilt.transformers, *rebuilt.validators)
            if not isinstance(component, ts.FrameSource):
                texts.append(script.text)

        rebuilds()

    assert_ruff_accepts(texts, here)


def test_code_for_any_standard_value_rebuilds_it_and_satisfies_ruff(tmp_path):
    label = text.filter(lambda one: "key=" not in one)
    scalars = st.one_of(
        *(st.none(), flag, st.integers(), number, label, st.binary(max_size=9), moment),
        *(st.times(timezones=tzinfo), st.timedeltas(), st.decimals(), st.complex_numbers()),
        st.frozensets(st.integers()),
        st.sets(label),
        pick(range(3), range(9, 0, -2), np.float32(0.1), np.int64(3), np.arange(3), Path("a/b")),
        pick(pd.NaT, pd.Timedelta("1D 1ns"), pd.Timestamp("2024-01-01 00:00:00.000000001")),
    )
    values = st.recursive(
        scalars,
        lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(label, inner),
        max_leaves=8,
    )
    texts = []

    @settings(max_examples=EXAMPLES * 8)
    @given(values)
    def rebuilds(value):
        code = wb.to_code(holding(Holding(value)))
        assert run_code(code)["pipeline"].transformers == [Holding(value)]
        script = Script()
        script.assign("value", value)
        texts.append(script.text)

    rebuilds()

    assert_ruff_accepts(texts, tmp_path)
