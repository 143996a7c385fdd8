"""Day-ahead features, judged row by row against a search by brute force, on generated data."""

import re
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts

ZONE = "Europe/Warsaw"
HOUR, DAY = pd.Timedelta("1h"), pd.Timedelta("1D")
KNOWN = {"price": "D-1 13:00", "load": "+1h", "*_forecast": "D-1 10:00", "holiday": "always"}
SPRING, AUTUMN = ("2024-03-27", "2024-04-03"), ("2024-10-23", "2024-10-30")


def market(days, freq="h"):
    end = pd.Timestamp(days[1]) + DAY
    index = pd.date_range(days[0], end, freq=freq, tz=ZONE, inclusive="left", name="time")
    values = np.random.default_rng(0).normal(100, 20, (len(index), 4))
    frame = pd.DataFrame(values, index, ["price", "load", "load_forecast", "wind_forecast"])
    return frame.assign(holiday=(index.day % 3 == 0).astype(float))


def day_before(index, hour):
    wall = index.tz_localize(None).normalize() - DAY + hour * HOUR
    return wall.tz_localize(ZONE)


def oracle(make, frame, deadlines):
    """Each cell that changes when all that is unknown at its row's deadline is taken away.

    A blank alone can go unnoticed, by a maximum or a comparison, so extremes are tried too.
    """
    step = frame.index[1] - frame.index[0]
    published = {
        "price": day_before(frame.index, 13),
        "load": frame.index + step + HOUR,
        "load_forecast": day_before(frame.index, 10),
        "wind_forecast": day_before(frame.index, 10),
    }
    whole = make(frame)
    due, changed = deadlines(whole.index), np.zeros(whole.shape, bool)
    for deadline in due.unique():
        for blank in (np.nan, 1e6, -1e6):
            seen = {name: frame[name].mask(at > deadline, blank) for name, at in published.items()}
            rows = due == deadline
            again = make(frame.assign(**seen)).reindex_like(whole)[rows].to_numpy(float)
            changed[rows] |= ~np.isclose(again, whole[rows].to_numpy(float), equal_nan=True)
    return {name: list(whole.index[changed[:, at]]) for at, name in enumerate(whole)}


def at_noon(index):
    return day_before(index, 12)


def verdicts(trace, decision="D-1 12:00"):
    found = trace.lookahead(decision, KNOWN)
    assert (found.unprobed, found.terms.assumed) == ({}, [])
    return {name: [] for name in trace.result} | {item.column: list(item.rows) for item in found}


def by_day(column, how):
    return column.groupby(column.index.date).transform(how)


def days_ago(column, days):
    """A daily series, on the hours of a later day."""
    daily = column.resample("D").mean().shift(days)
    return daily.reindex(column.index, method="ffill")


LEAKY = {
    "the target itself": lambda df: df.price * 1,
    "last hour's price": lambda df: df.price.shift(1),
    "the price 23 hours ago": lambda df: df.price.shift(23),
    "the price's change": lambda df: df.price.diff(24),
    "a trailing mean": lambda df: df.price.rolling(24).mean(),
    "a trailing mean up to last hour": lambda df: df.price.shift(1).rolling(24).mean(),
    "a centred mean of yesterday": lambda df: df.price.rolling(5, center=True).mean().shift(25),
    "an expanding maximum": lambda df: df.price.expanding().max(),
    "the day's highest price": lambda df: by_day(df.price, "max"),
    "yesterday's load": lambda df: df.load.shift(24),
    "the load 36 hours ago": lambda df: df.load.shift(36),
    "yesterday's mean load": lambda df: days_ago(df.load, 1),
    "yesterday's forecast error": lambda df: (df.load - df.load_forecast).shift(24),
    "next hour's forecast": lambda df: df.load_forecast.shift(-1),
    "tomorrow's forecast": lambda df: df.wind_forecast.shift(-24),
    "a forecast over its overall mean": lambda df: df.load_forecast / df.load_forecast.mean(),
    "a forecast chosen by the price": lambda df: df.load_forecast.where(df.price > 100, 0),
    "a forecast chosen by the load": lambda df: np.where(df.load.shift(24) > 100, df.holiday, 2),
    "a flag for a dear hour": lambda df: df.price.shift(2) > 100,
}
CLEAN = {
    "the price 25 hours ago": lambda df: df.price.shift(25),
    "the price two days ago": lambda df: df.price.shift(48),
    "yesterday's mean price": lambda df: days_ago(df.price, 1),
    "yesterday's highest price": lambda df: by_day(df.price, "max").shift(25),
    "a lagged trailing mean": lambda df: df.price.shift(25).rolling(24).mean(),
    "a lagged spread": lambda df: df.price.rolling("48h").std().shift(25),
    "a lagged expanding mean": lambda df: df.price.shift(25).expanding().mean(),
    "a lagged change": lambda df: df.price.shift(25).diff(24),
    "the load two days ago": lambda df: df.load.shift(48),
    "the mean load two days ago": lambda df: days_ago(df.load, 2),
    "an old forecast error": lambda df: (df.load - df.load_forecast).shift(48),
    "the residual load": lambda df: df.load_forecast - df.wind_forecast,
    "the day's highest forecast": lambda df: by_day(df.load_forecast, "max"),
    "a share of the day's forecast": lambda df: df.wind_forecast / by_day(df.wind_forecast, "sum"),
    "the forecast's ramp": lambda df: df.load_forecast.diff(),
    "a forecast chosen by an old price": lambda df: df.wind_forecast.where(df.price.shift(48) > 99),
    "tomorrow's holiday": lambda df: df.holiday.shift(-24),
    "the hour": lambda df: df.index.hour,
}


def in_pandas(df):
    return df.assign(**LEAKY, **CLEAN)


@cache
def pandas_answers(days):
    frame = market(days)
    return verdicts(wb.trace(in_pandas, frame)), oracle(in_pandas, frame, at_noon)


@pytest.mark.parametrize("days", [SPRING, AUTUMN], ids=["23 hours", "25 hours"])
@pytest.mark.parametrize("name", LEAKY | CLEAN)
def test_plain_pandas_is_judged_as_by_brute_force(name, days):
    found, expected = pandas_answers(days)
    # A window is still empty on the first day, whatever is blanked.
    second_day = pd.Timestamp(days[0], tz=ZONE) + DAY
    ours, brute = ([row for row in each[name] if row >= second_day] for each in (found, expected))

    assert ours == brute
    assert bool(found[name]) == (name in LEAKY)


def steps_for(freq):
    return [
        ts.TimezoneTransformer(),
        ts.ResampleTransformer(freq),
        ts.DailyStatsTransformer(["price", "load", "load_forecast"], ["max", "mean"], freq),
        ts.RollingTransformer(["price", "wind_forecast"], "24h"),
        ts.LambdaTransformer(columns={"gated": "load_forecast.where(load.shift(30) > 100, 0)"}),
        ts.LagTransformer(["price", "load", "*_day_*"], [1, 2], "day"),
        ts.LagTransformer(["price", "load_forecast"], [1, -1], "hour"),
    ]


DAILY = [
    ts.TimezoneTransformer(),
    ts.DSTNormalizeTransformer(),
    ts.DailyProfileTransformer(["price", "load", "load_forecast"]),
    ts.DailyRowTransformer(),
    ts.LagTransformer("*_h*", [1, 2], "day"),
]


@pytest.mark.parametrize(
    ("days", "freq", "steps"),
    [
        (SPRING, "15min", steps_for("15min")),
        (AUTUMN, "15min", steps_for("1h")),
        (SPRING, "h", DAILY),
        (AUTUMN, "h", DAILY),
    ],
    ids=["quarter-hours", "resampled", "a row a day in spring", "a row a day in autumn"],
)
def test_built_in_steps_are_judged_as_by_brute_force(days, freq, steps):
    def pipeline(frame):
        return ts.DataPipeline([ts.FrameSource(frame)], steps, timezone=ZONE)

    def make(frame):
        with warnings.catch_warnings(action="ignore"):
            return pipeline(frame).run(*days)

    frame = market(days, freq)

    found = verdicts(wb.trace(pipeline(frame), start=days[0], end=days[1]))

    assert found == oracle(make, frame, at_noon)
    assert 5 < sum(map(bool, found.values())) < len(found) - 5


def test_a_lead_is_judged_as_by_brute_force():
    def make(df):
        lags = {f"load {lag}": df.load.shift(lag) for lag in (1, 2, 3)}
        return df.assign(**lags, early=df.price.shift(-12), next=df.price.shift(-1))

    frame = market(("2024-10-26", "2024-10-27"))

    found = verdicts(wb.trace(make, frame), "-15min")

    assert found == oracle(make, frame, lambda index: index - HOUR / 4)
    assert [name for name in found if found[name]] == ["load", "load 1", "load 2", "early"]


@pytest.mark.parametrize(
    ("zone", "start"),
    [
        ("Australia/Lord_Howe", "2024-10-03"),
        ("America/New_York", "2024-10-31"),
        ("Asia/Kolkata", "2024-03-05"),
    ],
)
def test_rows_and_remedies_hold_on_other_clocks(zone, start):
    """Each value is its own row's number, so a lagged cell shows which row it read."""
    index = pd.date_range(start, periods=7 * 48, freq="30min", tz=zone)
    frame = pd.DataFrame(dict.fromkeys(["price", "load"], np.arange(len(index))), index)
    eve = index.tz_localize(None).normalize() - DAY
    published = {"price": (eve + 13 * HOUR).tz_localize(zone), "load": index + 1.5 * HOUR}
    due = (eve + 12 * HOUR).tz_localize(zone)

    def late_rows(name, cells):
        held = cells.notna().to_numpy()
        return list(index[held][published[name][cells.dropna().astype(int)] > due[held]])

    trace = wb.trace(lambda df: df.tz_convert("UTC").shift(24), frame)
    found = trace.lookahead(f"D-1 12:00 {zone}", {"price": "D-1 13:00", "load": "+1h"})

    assert [item.column for item in found] == ["price", "load"]
    for item in found:
        name, column = item.column, frame[item.column]
        days, *hours = map(int, re.findall(r"\d+", item.remedy))
        rows = 2 * (hours[0] if hours else 24 * days)
        by_clock = ts.LagTransformer(name, days, "day").transform(frame).iloc[:, -1]
        assert list(item.rows) == late_rows(name, column.shift(24))
        assert late_rows(name, by_clock) == late_rows(name, column.shift(rows)) == []
