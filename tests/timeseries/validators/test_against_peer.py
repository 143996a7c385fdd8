"""Each validator beside epftoolbox2's, on generated frames with seeded faults."""

import numpy as np
import pandas as pd
import pytest

from tests.peer import ask_peer, needs_peer, peer
from workbench.timeseries.validators.coverage import CoverageValidator
from workbench.timeseries.validators.dst_structure import DSTStructureValidator
from workbench.timeseries.validators.eda import EdaValidator
from workbench.timeseries.validators.plausibility import PlausibilityValidator

pytestmark = [needs_peer, pytest.mark.parametrize("seed", range(60))]


class Dice:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, share):
        return self.rng.random() < share

    def holes(self, size):
        mask = np.zeros(size, bool)
        for start in self.rng.integers(size, size=self.rng.integers(4)):
            mask[start : start + self.rng.integers(1, 30)] = True
        return mask

    def index(self, duplicates):
        zone = self.pick("Europe/Warsaw", "Europe/Warsaw", "Europe/London", "UTC", "Asia/Kolkata")
        day = self.pick("2024-03-29", "2024-10-25")
        start = pd.Timestamp(f"{day} {self.pick('00:00', '05:00')}", tz=zone)
        freq, size = self.pick(("15min", 450), ("1h", 130), ("1h", 400), ("1D", 25), ("1h", 2))
        index = pd.date_range(start, periods=size, freq=freq)
        if freq == "1h" and self.chance(0.3):
            index = index.union(pd.date_range(index[-1], periods=self.pick(3, 300), freq="15min"))
        if size > 2:
            index = index[~self.holes(len(index)) | (index == start)]
        if duplicates and self.chance(0.25):
            index = index.append(index[self.rng.integers(len(index), size=14)]).sort_values()
        if self.chance(0.15):
            index = index[self.rng.permutation(len(index))]
        if self.chance(0.2):
            index = index.tz_convert(None)
        return index.as_unit(self.pick("s", "ms", "us", "ns"))

    def frame(self, duplicates=True):
        index = self.index(duplicates)
        size, rng = len(index), self.rng
        runs = rng.normal(80, 400, size).round(1).repeat(rng.integers(1, 40, size))[:size]
        columns = {
            "load_actual": np.where(self.holes(size), np.nan, rng.normal(500, 200, size)),
            "price": np.where(self.holes(size), np.nan, runs),
            "price_hourly": np.where(index.minute == 0, rng.normal(80, 2000, size), np.nan),
            "load_forecast": rng.integers(0, 50, size),
            "wind": pd.array(np.where(self.holes(size), None, runs // 1), dtype="Int64"),
            "blank": np.full(size, np.nan),
            "flag": rng.random(size) < 0.5,
            "note": pd.array(np.where(self.holes(size), None, "ok"), dtype="str"),
        }
        return pd.DataFrame(columns, index=index)


def assert_same(validator, frame, options, ours_only="\0"):
    before = frame.copy()
    result = validator(**options).validate(frame)
    expected = ask_peer(
        lambda: getattr(peer, validator.__name__)(**options).validate(before.copy())
    )

    assert not isinstance(expected, Exception)
    warnings = [text for text in result.warnings if ours_only not in text]
    assert (result.is_valid, len(result.errors), len(warnings), result.validator) == (
        expected.is_valid,
        len(expected.errors),
        len(expected.warnings),
        expected.validator,
    )
    assert result.info == expected.info
    pd.testing.assert_frame_equal(
        in_one_unit(result.stats), in_one_unit(expected.stats), rtol=1e-10
    )
    pd.testing.assert_frame_equal(frame, before)


def in_one_unit(stats):
    times = [name for name, dtype in stats.dtypes.items() if dtype.kind == "M"]
    return stats.assign(**{name: stats[name].dt.as_unit("ns") for name in times})


def test_coverage_equals_the_peers(seed):
    dice = Dice(seed)
    frame = dice.frame()
    start, end = (
        dice.pick(None, None, edge + pd.Timedelta(minutes=int(dice.rng.integers(-99, 99)) * 20))
        for edge in (frame.index.min(), frame.index.max())
    )
    # On a daily grid the peer counts both passes of a repeated hour as one stray value.
    repeats_an_hour = frame.index.unique().tz_localize(None).has_duplicates
    daily = None if repeats_an_hour else "1D"
    options = {
        "columns": dice.pick(None, None, ["price", "load_actual"], ["absent", "wind", "blank"]),
        "start": start,
        "end": end,
        "freq": dice.pick(None, None, None, "15min", "1h", daily),
        "min_coverage": dice.pick(1.0, 0.9, 0.0),
        "max_gap": dice.pick(None, "0h", "5h", "1D"),
    }

    assert_same(CoverageValidator, frame, options, ours_only="values come every")


def test_dst_structure_equals_the_peers(seed):
    dice = Dice(seed)
    options = {
        "tz": dice.pick(None, "Europe/Warsaw", "America/Santiago"),
        "freq": dice.pick(None, None, "15min", "1h"),
        "allow_partial_edges": dice.chance(0.7),
    }

    frame = dice.frame(duplicates=False)
    if dice.chance(0.3):
        # Too many to make up for absent rows, where we differ on purpose.
        frame = pd.concat([frame, frame.iloc[[len(frame) // 2] * 101]])

    assert_same(DSTStructureValidator, frame, options)


def test_plausibility_equals_the_peers(seed):
    dice = Dice(seed)
    own = {"wind": (None, 300), "p*": [-100, 100], "price": [0, 1], "[fbn]*": [1, None]}
    options = {
        "ranges": dice.pick(None, None, {}, own),
        "max_constant_run": dice.pick(24, 3, None),
        "constant_columns": dice.pick(None, ["wind", "*"], ["wind", "load*"], []),
    }

    assert_same(PlausibilityValidator, dice.frame(), options)


def test_eda_equals_the_peers(seed):
    dice = Dice(seed)
    columns = dice.pick(None, None, ["price", "absent", "load_forecast"], ["load_forecast"])

    frame = dice.frame()
    if frame["wind"].count() < 2:  # The peer's table would hold `pd.NA` where ours has NaN.
        frame = frame.drop(columns="wind")

    assert_same(EdaValidator, frame, {"columns": columns, "verbose": False})
