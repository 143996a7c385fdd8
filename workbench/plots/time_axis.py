"""Time on a plot: positions in UTC, and labels on the market's clock.

Plotly drops a time's offset, which would fold the repeated autumn hour onto itself.
"""

import numpy as np
import pandas as pd

from workbench.engine.time.clock import DAY, HOUR, MINUTE, Ints, localise, to_index
from workbench.engine.wording import date_text, moment, time_texts
from workbench.plots.figures import FAINT_LINE, Spec, text
from workbench.plots.timed_frame import Window

# A rule for `date_range`, its length, and its name.
_UNITS = [
    *((f"{n}s", n * 10**9, f"{n} s") for n in (1, 5, 15)),
    *((f"{n}min", n * MINUTE, f"{n} min") for n in (1, 5, 15, 30)),
    ("1h", HOUR, "hour"),
    *((f"{n}h", n * HOUR, f"{n} hours") for n in (3, 6, 12)),
    ("1D", DAY, "day"),
    ("2D", 2 * DAY, "2 days"),
    ("W-MON", 7 * DAY, "week"),
    ("SMS", 15 * DAY, "half month"),
    ("MS", 30 * DAY, "month"),
    ("2MS", 61 * DAY, "2 months"),
    ("QS", 91 * DAY, "quarter"),
    ("2QS", 183 * DAY, "half year"),
    ("YS", 365 * DAY, "year"),
    *((f"{n}YS", n * 365 * DAY, f"{n} years") for n in (2, 5, 20, 100)),
]
_PIXELS_PER_TICK = 85


def divide(window: Window, zone: str, most: float, shortest: int = 0) -> tuple[Ints, int, str]:
    """Calendar edges inside the window, at most about `most`; and their unit's length and name."""
    wanted = max((window[1] - window[0]) / max(most, 1), 0.9 * shortest)
    rule, length, name = next((unit for unit in _UNITS if unit[1] >= wanted), _UNITS[-1])
    start, end = to_index(np.array(window), zone)
    if length <= HOUR:
        # In elapsed time, so that both passes of a repeated hour are there.
        phase = -(start.tz_localize(None).value % length) % length
        return np.arange(window[0] + phase, window[1] + 1, length), length, name
    first, last = start.tz_localize(None).normalize(), end.tz_localize(None)
    # The edge after the last may lie past what nanoseconds can hold.
    wall = pd.date_range(first.as_unit("s"), last.as_unit("s"), freq=rule, unit="s").as_unit("ns")
    edges = localise(wall, zone)
    return edges.asi8[(edges.asi8 >= window[0]) & (edges.asi8 <= window[1])], length, name


def positions(instants: Ints | Window) -> list[str]:
    times = np.asarray(instants, np.int64)
    whole_minutes = not (times % MINUTE).any()
    return np.datetime_as_string(times.view("M8[ns]"), "m" if whole_minutes else "ms").tolist()


def labels(instants: Ints, zone: str | None) -> list[str]:
    return time_texts(pd.Series(to_index(instants, zone))).tolist() if len(instants) else []


def time_axis(window: Window, zone: str, width: int) -> Spec:
    ticks, length, _ = divide(window, zone, width / _PIXELS_PER_TICK)
    ticks = ticks[ticks < window[1]]
    texts, earlier = [], None
    for time in to_index(ticks, zone):
        fine, coarse = _tick_lines(time, length)
        texts.append(fine if coarse in (earlier, "") else f"{fine}<br>{coarse}")
        earlier = coarse
    return {
        "type": "date",
        "range": positions(window),
        "tickvals": positions(ticks),
        "ticktext": texts,
        "tickangle": 0,
        # Plotly cannot place the title under an axis whose only label it has hidden.
        "ticklabeloverflow": "hide past div" if len(ticks) > 1 else "allow",
        "ticks": "outside",
        "tickcolor": FAINT_LINE,
        "gridcolor": FAINT_LINE,
        "automargin": True,
        "title": {"text": text(zone), "font": {"size": 10}, "standoff": 2},
    }


def _tick_lines(time: pd.Timestamp, length: int) -> tuple[str, str]:
    if length < DAY:
        return moment(time).removeprefix(f"{date_text(time)} "), date_text(time)
    if length < 30 * DAY:
        return f"{time.day} {time:%b}", str(time.year)
    return (f"{time:%b}", str(time.year)) if length < 365 * DAY else (str(time.year), "")
