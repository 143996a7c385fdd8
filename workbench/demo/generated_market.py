"""A generated electricity market with planted faults. None of its figures is real."""

from pathlib import Path

import numpy as np
import pandas as pd

from workbench.io.staging import staged

ZONE = "Europe/Warsaw"
OUTAGE = ("2024-03-12 07:00", "2024-03-12 09:45")
FROZEN = ("2024-08-04 02:00", "2024-08-05 08:45")
SPIKE = ("2024-06-18 19:00", "2024-06-18 19:45")


def market() -> pd.DataFrame:
    """The quarter-hours of 2024 in Warsaw, through both clock changes.

    `load_actual` has a three-hour outage in March. `price` has a spike in June, and is frozen
    for 31 hours in August.
    """
    index = pd.date_range("2024", "2025", freq="15min", tz=ZONE, inclusive="left", name="datetime")
    # RandomState is the same in every numpy version, and the tutorials' outputs are tests.
    random = np.random.RandomState(2024)
    rows = np.arange(len(index))

    def drift(hours: int) -> np.ndarray:
        knots = np.arange(0, len(index) + 4 * hours, 4 * hours)
        return np.interp(rows, knots, random.standard_normal(len(knots)))

    hour = (index.hour + index.minute / 60).to_numpy()
    winter = np.cos(2 * np.pi * (index.day_of_year.to_numpy() - 15) / 366)
    peaks = np.exp(-(((hour - 10) / 3.5) ** 2)) + np.exp(-(((hour - 19) / 3) ** 2))
    weekend = index.day_of_week >= 5
    forecast = 16_000 + 1_800 * winter + 5_000 * peaks - 2_200 * weekend + 400 * drift(48)
    load = forecast + 250 * drift(3) + 60 * random.standard_normal(len(index))
    wind = 7_000 / (1 + np.exp(0.6 - 0.5 * winter - 1.3 * drift(30) - 0.3 * drift(5)))
    price = 95 + 0.011 * (load - wind - 15_500) + 9 * drift(24) + 4 * drift(1)
    frame = pd.DataFrame(
        {
            "price": price.round(2),
            "load_actual": load.round(),
            "load_forecast": forecast.round(),
            "wind_forecast": wind.round(),
        },
        index=index,
    )
    frame.loc[slice(*OUTAGE), "load_actual"] = np.nan
    frame.loc[slice(*FROZEN), "price"] = frame.loc[FROZEN[0], "price"]
    frame.loc[slice(*SPIKE), "price"] = 9_999.0
    return frame


def market_csv(path: str | Path = "generated-market.csv") -> str:
    """Write `market()` to a CSV file, unless that file exists already, and return its path."""
    if not Path(path).exists():
        with staged(Path(path)) as draft:
            market().to_csv(draft)
    return str(path)
