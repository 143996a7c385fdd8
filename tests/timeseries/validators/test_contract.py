"""What holds for every built-in validator."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

from tests.timeseries.validators.frames import series
from workbench.timeseries.validators.base import MARK_COLUMNS
from workbench.timeseries.validators.coverage import CoverageValidator
from workbench.timeseries.validators.dst_structure import DSTStructureValidator
from workbench.timeseries.validators.eda import EdaValidator
from workbench.timeseries.validators.plausibility import PlausibilityValidator

TIMED = [CoverageValidator(), DSTStructureValidator()]
ALL = [*TIMED, PlausibilityValidator(max_constant_run=1), EdaValidator(verbose=False)]
FAULTY = series(price=[9999, np.nan, 5, 5], load=[np.inf, 0, 1, 9])
ODD_FRAMES = {
    "one row": FAULTY[:1],
    "repeated names": FAULTY.set_axis(["price", "price"], axis=1),
    "numbered columns": FAULTY.set_axis([0, 1], axis=1),
    "two-level columns": FAULTY.set_axis(pd.MultiIndex.from_product([["a"], ["b", "c"]]), axis=1),
    "text index": FAULTY.set_axis(list("abcd")),
    "two-level index": FAULTY.set_axis(pd.MultiIndex.from_product([["a", "b"], [1, 2]])),
    "a blank stamp": FAULTY.set_axis(FAULTY.index[1:].insert(0, pd.NaT)),
    "only blank stamps": FAULTY.set_axis(pd.DatetimeIndex([pd.NaT] * 4)),
    "year 9999": FAULTY.set_axis(pd.date_range("9999-01-01", periods=4, unit="s")),
    "arrow": FAULTY.astype("float64[pyarrow]"),
    "other types": FAULTY.assign(
        price_a=[[1], {}, None, "x"], price_b=pd.Categorical(list("aabb")), price_c=FAULTY.index
    ),
}


@pytest.mark.parametrize("validator", ALL, ids=repr)
@pytest.mark.parametrize("frame", [pd.DataFrame(), FAULTY[:0], FAULTY[[]]])
def test_an_empty_frame_is_valid_with_one_warning(validator, frame):
    result = validator.validate(frame)

    assert (result.is_valid, result.warnings) == (True, ["There is no data to check."])
    assert validator.marks(frame).empty


@pytest.mark.parametrize("validator", ALL, ids=repr)
@pytest.mark.parametrize("name", ODD_FRAMES)
def test_an_odd_frame_gets_a_result_and_is_left_alone(validator, name):
    frame = ODD_FRAMES[name].copy()

    assert validator.validate(frame).validator == type(validator).__name__
    assert list(validator.marks(frame)) == MARK_COLUMNS
    pd.testing.assert_frame_equal(frame, ODD_FRAMES[name])


@pytest.mark.parametrize("validator", TIMED, ids=repr)
@pytest.mark.parametrize("name", ["text index", "only blank stamps", "year 9999"])
def test_an_index_without_usable_times_is_an_error(validator, name):
    assert len(validator.validate(ODD_FRAMES[name]).errors) == 1


def test_a_setting_changes_only_by_making_another_validator():
    strict = CoverageValidator("price", freq="1h")

    with pytest.raises(dataclasses.FrozenInstanceError):
        strict.min_coverage = 0.5
    assert dataclasses.replace(strict, min_coverage=0.5).validate(FAULTY).is_valid
    assert not strict.validate(FAULTY).is_valid
