"""Generated frames for the steps that add columns, and the comparison with epftoolbox2."""

import warnings

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.peer import ask_peer, peer

CLOCK_CHANGES = [
    *(("Europe/Warsaw", day) for day in ("2024-03-31", "2024-10-27")),
    *(("America/New_York", day) for day in ("2024-03-10", "2024-11-03")),
    *(("America/Havana", day) for day in ("2024-03-10", "2024-11-03")),  # At midnight.
    *(("America/Santiago", day) for day in ("2024-04-06", "2024-09-08")),
    *(("Australia/Lord_Howe", day) for day in ("2024-04-07", "2024-10-06")),  # By half an hour.
    *((zone, "2024-03-31") for zone in ("Asia/Kolkata", "UTC", None)),
]
SEEDS = range(2 * len(CLOCK_CHANGES))


def counting(start, periods, freq="h", tz="Europe/Warsaw"):
    """A `price` that is the row's position."""
    index = pd.date_range(start, periods=periods, freq=freq, tz=tz)
    return pd.DataFrame({"price": np.arange(periods, dtype=float)}, index=index)


def generated_market(seed):
    """Ten days around a clock change with gaps and columns of every type, and their step."""
    random = np.random.default_rng(seed)
    zone, day = CLOCK_CHANGES[seed % len(CLOCK_CHANGES)]
    freq = ["1h", "15min"][seed // len(CLOCK_CHANGES)]
    start = pd.Timestamp(day, tz="UTC") - pd.Timedelta(hours=int(random.integers(72, 150)))
    index = pd.date_range(start, periods=960, freq="15min", name="time").tz_convert(zone)
    wall = index.tz_localize(None)
    kept = (wall == wall.floor(freq)) & (random.random(len(index)) > random.choice([0, 0.004, 0.1]))
    if random.random() < 0.3:
        kept[:300] &= wall.minute[:300] == 0
    index = index[kept].as_unit(["s", "ms", "us", "ns"][random.integers(4)])
    size = len(index)
    frame = pd.DataFrame(
        {
            "price": np.where(random.random(size) < 0.004, np.nan, random.normal(80, 40, size)),
            "load": random.integers(0, 9000, size),
            "hourly": np.where(index.minute == 0, random.normal(size=size), np.nan),
            "peak": random.random(size) < 0.5,
            "zone": random.choice(["PL", "DE", None], size),
            "small": random.random(size).astype("float32"),
            "count": pd.array(random.integers(0, 9, size), dtype="Int64"),
            "kind": pd.Categorical(random.choice(["a", "b"], size)),
            "issued": index - pd.Timedelta(hours=12),
        },
        index=index,
    )
    return frame, freq


def assert_same_as_peer(ours, frame, *args, **kwargs):
    """The same frame, with the input left as it was."""
    expected = ask_peer(
        lambda: getattr(peer, ours.__name__)(*args, **kwargs).transform(frame.copy())
    )
    before = frame.copy()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        result = ours(*args, **kwargs).transform(frame)
    # A mean's last digit depends on how it is summed.
    means = [name for name in result if str(name).endswith("_day_mean")]
    np.testing.assert_allclose(result[means], expected[means], rtol=0, atol=1e-11)
    expected[means] = result[means]
    assert_frame_equal(result, expected, check_exact=True, check_freq=False)
    assert_frame_equal(frame, before)


def assert_same_error_as_peer(ours, frame, **kwargs):
    expected = ask_peer(lambda: getattr(peer, ours.__name__)(**kwargs).transform(frame))
    kinds = (KeyError, NameError, TypeError, ValueError)
    kind = next(kind for kind in kinds if isinstance(expected, kind))
    with pytest.raises(kind, match=ours.__name__):
        ours(**kwargs).transform(frame)


def assert_shares_its_input(step, frame):
    result = step.transform(frame)
    assert np.shares_memory(result["price"].to_numpy(), frame["price"].to_numpy())
    before = frame.copy()
    result.iloc[0] = -1
    assert_frame_equal(frame, before)
