"""Each component that both libraries have, alone, on a generated year."""

from contextlib import chdir, nullcontext
from hashlib import md5
from pathlib import Path

import numpy as np
import pandas as pd
import requests  # noqa: F401  Imports are not measured.

from tests.benchmarks.laps import lap
from tests.benchmarks.reference import CALENDAR, COLUMNS, PROFILED, ZONE, answer_of, library
from tests.entsoe_platform import KEY, requests_sent_to

START, END = pd.Timestamp("2023-12-31T23:00Z"), pd.Timestamp("2024-12-31T23:00Z")
FILLED = {"method": "previous_day", "limit": "2D"}

# The frame that each is given, and its arguments.
STEPS = {
    "ResampleTransformer": ("utc", {"freq": "1h"}),
    "TimezoneTransformer": ("utc", {"target_tz": ZONE}),
    "ImputeTransformer": ("local", {"columns": COLUMNS, **FILLED}),
    "DSTNormalizeTransformer": ("local", {"freq": "15min"}),
    "DailyProfileTransformer": ("wall", {"columns": PROFILED, "freq": "15min"}),
    "DailyStatsTransformer": ("wall", {"columns": PROFILED, "freq": "15min"}),
    "LagTransformer": ("local", {"columns": PROFILED, "lags": [1, 2, 3, 7], "freq": "day"}),
    "LambdaTransformer": ("local", {"columns": {"residual": "load_forecast - wind_forecast"}}),
    "CoverageValidator": ("local", {"min_coverage": 0.99}),
    "DSTStructureValidator": ("utc", {"tz": ZONE}),
    "PlausibilityValidator": ("local", {}),
    "EdaValidator": ("local", {"verbose": False}),
}


def write_inputs(folder):
    """Beside `year.csv`: its join with the calendar on three clocks, and a benchmark market."""
    ts = library("workbench")
    sources = [ts.CsvSource(Path(folder, "year.csv")), ts.CalendarSource(**CALENDAR)]
    utc = pd.concat([source.fetch(START, END) for source in sources], axis=1)
    local = utc.tz_convert(ZONE)
    wall = ts.DSTNormalizeTransformer("15min").transform(local)
    for name, frame in {"utc": utc, "local": local, "wall": wall}.items():
        frame.to_pickle(Path(folder, f"{name}.pickle"))

    hours = pd.date_range("2019-01-01", "2024-12-31 23:00", freq="h")
    values = np.random.default_rng(0).normal([40, 2e4, 1e4], [10, 2e3, 2e3], (len(hours), 3))
    names = ["Price", "Load forecast", "Wind forecast"]
    content = pd.DataFrame(values.round(2), hours, names).to_csv().encode()
    Path(folder, "DE.csv").write_bytes(content)
    Path(folder, "DE.csv.md5").write_text(md5(content).hexdigest())


def step(side, name, folder):
    kind, (given, arguments) = getattr(library(side), name), STEPS[name]
    frame = pd.read_pickle(Path(folder, f"{given}.pickle"))

    def call(component):
        if name.endswith("Transformer"):
            return component.transform(frame)
        result = component.validate(frame)
        assert result.is_valid
        return result.stats

    return lambda: _made_and_called(side, lambda: kind(**arguments), call)


def source(side, name, folder, server):
    kind = getattr(library(side), name)
    address = f"{server}/v1/forecast" if name == "OpenMeteoSource" else f"{server}/{side}"
    arguments = {
        "CsvSource": {"file_path": str(Path(folder, "year.csv"))},
        "CalendarSource": CALENDAR,
        "EpftoolboxBenchmarkSource": {"dataset": "DE", "cache_dir": folder},
        "EntsoeSource": _entsoe_arguments(side, address),
        "OpenMeteoSource": {"latitude": 52.2, "longitude": 21.0, "timezone": "UTC", "horizon": 5},
    }[name]
    if name == "OpenMeteoSource" and side == "workbench":
        arguments["base_url"] = server

    def fetch():
        with _kept_to(side, address):
            return _made_and_called(
                side, lambda: kind(**arguments), lambda made: made.fetch(START, END)
            )

    return fetch


def cached_decade(side, folder, server):
    """The first call for a side fills its cache."""
    ts, address = library(side), f"{server}/{side}"
    home = Path(folder, side)
    home.mkdir(exist_ok=True)
    entsoe = answer_of(side, lambda: ts.EntsoeSource(**_entsoe_arguments(side, address)))
    pipeline = answer_of(side, lambda: ts.DataPipeline(sources=[entsoe], timezone=ZONE))

    def run():
        with chdir(home), _kept_to(side, address):
            frame = answer_of(side, lambda: pipeline.run("2015-01-01", "2024-12-31", cache=True))
        assert frame.shape == (350_688, 20)
        return frame

    return run


def pandas_csv(folder):
    def read():
        frame = pd.read_csv(Path(folder, "year.csv"), index_col="datetime")
        return frame.set_axis(pd.to_datetime(frame.index, utc=True, format="ISO8601"))

    return read


def irregular(side):
    """A year of five columns in which 2% of the minutes have no row."""
    rng = np.random.default_rng(0)
    index = pd.date_range(START, END, freq="min", inclusive="left").tz_convert(ZONE)
    frame = pd.DataFrame({name: rng.random(len(index)) for name in "abcde"}, index)
    frame = frame[rng.random(len(index)) > 0.02]
    step = library("workbench").ResampleTransformer("15min")

    def by_pandas():
        bins = frame.resample("15min")
        return bins.mean().where(bins.count() == 15)

    return by_pandas if side == "pandas" else lambda: step.transform(frame)


def _made_and_called(side, make, call):
    component = answer_of(side, make)
    lap("constructing")
    return answer_of(side, lambda: call(component))


def _entsoe_arguments(side, address):
    arguments = {"country_code": "PL", "api_key": KEY, "type": ["generation"]}
    return arguments | ({"base_url": address} if side == "workbench" else {})


def _kept_to(side, address):
    return requests_sent_to(address) if side == "peer" else nullcontext()
