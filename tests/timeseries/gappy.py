"""Generated data with gaps, and random pipelines over it."""

import numpy as np
import pandas as pd

import workbench.timeseries as ts

CLOCK_CHANGES = [
    ("Europe/Warsaw", "2024-03-31"),
    ("Europe/Warsaw", "2024-10-27"),
    ("America/Havana", "2024-03-10"),
    ("America/Havana", "2024-11-03"),
]


def gappy_frame(rng, around, step):
    start = pd.Timestamp(around, tz="UTC") - pd.Timedelta(days=25)
    index = pd.date_range(start, start + pd.Timedelta(days=50), freq=step)
    size, hour = len(index), pd.Timedelta("1h") // pd.Timedelta(step)
    frame = pd.DataFrame(
        {
            "price": rng.normal(size=size).round(2),
            "load": rng.integers(100, size=size),
            "peak": rng.random(size) < 0.5,
            "area": rng.choice(["north", "south"], size),
        },
        index,
    )
    kept = np.ones(size, bool)
    for _ in range(6):
        first = size // 2 + rng.integers(-96, 96) * hour
        gap = slice(
            first, first + rng.choice([1, 3, 9, 30, 200], p=[0.3, 0.3, 0.2, 0.1, 0.1]) * hour
        )
        if rng.random() < 0.5:
            kept[gap] = False
        else:
            frame.iloc[gap, 0] = np.nan
    return frame[kept]


def random_case(seed):
    """A pipeline, the `history` that it needs, and the days around a clock change."""
    rng = np.random.default_rng(seed)

    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    zone, change = one_of(*CLOCK_CHANGES)
    step, history = one_of("1h", "30min"), "auto"
    sources = [ts.FrameSource(gappy_frame(rng, change, step))]
    if one_of(True, False):
        sources.append(ts.CalendarSource("PL", holidays=False, hour="number"))
    steps = [ts.TimezoneTransformer(daily_columns=one_of([], None))]
    if one_of(True, True, False):
        # The daily steps refuse coarse rows on a day whose midnight is skipped.
        step = one_of("1h", "1h", "15min", *(() if change == "2024-03-10" else ("2h", "1D")))
        steps.append(ts.ResampleTransformer(step))
        if step in ("1h", "15min") and one_of(True, False):
            steps.append(ts.DSTNormalizeTransformer(step))
    menu = [
        ts.ImputeTransformer("price", limit=one_of("2h", "30h", 2, 40)),
        ts.ImputeTransformer("price", one_of("ffill", "previous_day", "previous_week")),
        ts.LagTransformer(["price", "load", "peak"], one_of([1, 7], [-1, 2]), "1D"),
        ts.LagTransformer(["price", "area"], one_of([24], [-3, 49]), "1h"),
        ts.DailyStatsTransformer("price", freq=step),
        ts.DailyProfileTransformer("load", freq=step),
        ts.LambdaTransformer(columns={"price": "price - load"}),
    ]
    for position in rng.permutation(len(menu))[: rng.integers(1, 5)]:
        steps.append(menu[position])
        history = "1D" if position == 1 else history
    days = pd.date_range(pd.Timestamp(change) - pd.Timedelta(days=2), periods=5).strftime("%F")
    return ts.DataPipeline(sources, steps, timezone=zone), history, list(days)
