"""Seeded market-like frames around clock changes, and a comparison with the peer."""

import numpy as np
import pandas as pd

from tests.peer import ask_peer, peer

WARSAW = "Europe/Warsaw"
CLOCK_CHANGES = [
    (WARSAW, "2024-03-31"),
    (WARSAW, "2024-10-27"),
    ("Europe/London", "2023-03-26"),
    ("Europe/London", "2023-10-29"),
    ("America/New_York", "2024-03-10"),
    ("America/New_York", "2024-11-03"),
    ("Australia/Sydney", "2024-04-07"),
    ("Australia/Sydney", "2024-10-06"),
]


def series(values, start="2024-01-01", freq="h", tz="UTC", **more):
    index = pd.date_range(start, periods=len(values), freq=freq, tz=tz, name="time")
    return pd.DataFrame({"x": values, **more}, index=index)


def same(values, expected):
    np.testing.assert_allclose(np.asarray(values, float), np.asarray(expected, float), strict=True)


def shares_memory(one, other):
    return np.shares_memory(one.to_numpy(), other.to_numpy())


def outages(rng, size, margin, count=4, longest=12):
    """A mask of short runs that keeps `margin` rows clear at either end."""
    mask = np.zeros(size, bool)
    for start in rng.integers(margin, size - margin - longest, count):
        mask[start : start + rng.integers(1, longest)] = True
    return mask


def market(seed, freq, days=3, margin=6, changes=CLOCK_CHANGES):
    """Floats, integers, booleans and text, with empty cells and absent rows."""
    rng = np.random.default_rng(seed)
    zone, change = changes[seed % len(changes)]
    start, end = (pd.Timestamp(change) + pd.Timedelta(days=n) for n in (-days, days))
    unit = str(rng.choice(["s", "ms", "us", "ns"]))
    index = pd.date_range(start, end, freq=freq, tz=zone, inclusive="left", name="time", unit=unit)
    size = len(index)
    frame = pd.DataFrame(
        {
            "price": rng.normal(80, 30, size),
            "note": rng.choice(["low", "mid", "high"], size),
            "load": rng.normal(15_000, 900, size),
            "units": rng.integers(0, 9, size),
            "peak": rng.random(size) < 0.5,
        },
        index=index,
    )
    for name in ("price", "note", "load"):
        frame[name] = frame[name].mask(outages(rng, size, margin))
    return frame[~outages(rng, size, margin, count=2, longest=4)]


def both(kind, frame, **settings):
    """Our result and the peer's. Ours must leave its input as it was."""
    before = frame.copy()
    ours = kind(**settings).transform(frame)
    pd.testing.assert_frame_equal(frame, before, check_freq=False)
    theirs = ask_peer(lambda: getattr(peer, kind.__name__)(**settings).transform(before))
    assert isinstance(theirs, pd.DataFrame), repr(theirs)
    return ours, theirs


def assert_equal(ours, theirs):
    ours, theirs = (frame.set_axis(frame.index.as_unit("ns")) for frame in (ours, theirs))
    # The peer turns text into an object column when some step leaves none of its values.
    theirs = theirs.astype({name: "str" for name in ours if ours[name].dtype == "str"})
    pd.testing.assert_frame_equal(ours, theirs, check_freq=False, rtol=1e-12)


def peer_error(kind, frame, settings):
    return ask_peer(lambda: getattr(peer, kind.__name__)(**settings).transform(frame))
