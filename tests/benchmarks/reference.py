"""The reference pipeline and its generated input, for either library."""

import numpy as np
import pandas as pd

from tests.peer import ask_peer, peer

ZONE = "Europe/Warsaw"
PROFILED = ["price", "load_forecast", "wind_forecast"]
COLUMNS = [*PROFILED, "load_actual", "solar_forecast", *(f"generation_{n}" for n in range(7))]
CALENDAR = {
    "country": "PL",
    "weekday": "onehot",
    "daylight": True,
    "bridge_days": True,
    "freq": "15min",
}


def library(side):
    """The classes of `workbench` or of the `peer`, with what either imports on first use."""
    import astral.sun  # noqa: F401
    import filelock  # noqa: F401
    import holidays.countries  # noqa: F401
    import pyarrow.csv
    import pyarrow.pandas_compat
    import pyarrow.parquet  # noqa: F401

    if side == "peer":
        return peer
    import workbench.engine.expressions
    import workbench.timeseries.cache.choosing
    import workbench.timeseries.sources.tables.reader.reading
    from workbench.timeseries.known_components import known_components

    known_components()
    return workbench.timeseries


def answer_of(side, call):
    if side != "peer":
        return call()
    if isinstance(result := ask_peer(call), Exception):
        raise SystemExit(f"the peer raised {result!r}")
    return result


def write_input(path, start, end, seed=0):
    """Quarter-hours with UTC offsets; about 0.2% of the cells are missing, in runs of 1 to 15."""
    stop = pd.Timestamp(end) + pd.Timedelta(days=1)
    index = pd.date_range(start, stop, freq="15min", tz=ZONE, inclusive="left", name="datetime")
    random = np.random.default_rng(seed)
    daily = np.sin(2 * np.pi * np.arange(len(index)) / 96)[:, None]
    level = np.array([100, *[10_000] * (len(COLUMNS) - 1)])
    values = (level * (1 + 0.2 * daily + random.normal(0, 0.05, (len(index), len(level))))).round(2)
    for column in values.T:
        for first in random.integers(200, len(index) - 200, round(len(index) * 0.002 / 8)):
            column[first : first + random.integers(1, 16)] = np.nan
    pd.DataFrame(values, index=index, columns=COLUMNS).to_csv(path)


def reference_pipeline(ts, path, freq="15min", variant=None):
    """`ts` is `workbench.timeseries`, or the peer under the same names."""
    slots = [f"h{n:02}" for n in range(24)] if freq == "1h" else [f"s{n:02}" for n in range(96)]
    profile = {name: [f"{name}_{slot}" for slot in slots] for name in PROFILED}
    price_stats = [f"price_day_{stat}" for stat in ("min", "max", "mean", "last")]
    transformers = [
        ts.ResampleTransformer(freq),
        ts.TimezoneTransformer(),
        ts.ImputeTransformer(COLUMNS, method="previous_day", limit="2D"),
        ts.DSTNormalizeTransformer(freq),
        ts.DailyProfileTransformer(PROFILED, freq),
        ts.DailyStatsTransformer(PROFILED, freq=freq),
        ts.LagTransformer(profile["price"] + price_stats, [1, 2, 3, 7], "day"),
        ts.LagTransformer(profile["load_forecast"] + profile["wind_forecast"], [1, 7], "day"),
    ]
    if variant == "rolling":
        mean = {"price_mean": lambda df: df["price"].rolling("24h").mean()}
        transformers.insert(3, ts.LambdaTransformer(columns=mean))
    if variant == "whole-frame":
        # A Lambda must keep its rows, so `dropna` is the form that drops none here.
        steps = [
            lambda df: df.dropna(how="all"),
            lambda df: df.clip(0, 11_000),
            lambda df: df.round(1),
        ]
        transformers += [ts.LambdaTransformer(func=step) for step in steps]
    return ts.DataPipeline(
        sources=[
            ts.CsvSource(str(path)),
            ts.CalendarSource(**CALENDAR),
        ],
        source_validators=[
            ts.CoverageValidator(min_coverage=0.99),
            ts.DSTStructureValidator(tz=ZONE),
            ts.PlausibilityValidator(),
        ],
        transformers=transformers,
        validators=[
            ts.CoverageValidator(min_coverage=0.99),
            ts.PlausibilityValidator(ranges={"price*": [-600, 4000]}),
            ts.EdaValidator(verbose=False),
        ],
        timezone=ZONE,
    )


def assert_same_result(ours, theirs):
    """The peer drops the index's name in DSTNormalize; sums may differ in their last digits."""
    if isinstance(theirs, Exception):
        raise AssertionError(f"the peer raised {theirs!r}")
    assert not ours.empty
    ours, theirs = map(_in_nanoseconds, (ours, theirs))
    pd.testing.assert_frame_equal(ours, theirs, check_names=False, check_freq=False, rtol=1e-10)


def _in_nanoseconds(frame):
    if isinstance(frame.index, pd.DatetimeIndex):
        return frame.set_axis(frame.index.as_unit("ns"))
    times = [name for name, dtype in frame.dtypes.items() if dtype.kind == "M"]
    return frame.assign(**{name: frame[name].dt.as_unit("ns") for name in times})
