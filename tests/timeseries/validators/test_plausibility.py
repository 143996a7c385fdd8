from decimal import Decimal
from math import inf, nan

import numpy as np
import pytest

from tests.timeseries.validators.frames import at, places, series
from workbench.timeseries.validators.plausibility import PlausibilityValidator


def at_fault(frame, **options):
    return [found.column for found in PlausibilityValidator(**options).validate(frame).findings]


def test_the_message_and_its_place_name_the_worst_value():
    frame = series(price=[-700, 4000, nan, 5000, 99999, -600])

    result = PlausibilityValidator().validate(frame)

    assert result.errors == [
        "price: 3 values below -600 or above 4,000, the worst 99,999 at 12 Mar 2024 04:00"
    ]
    assert places(result) == [("price", at("2024-03-12 03:00"), at("2024-03-12 05:00"))]


def test_a_frozen_feed_is_a_warning():
    result = PlausibilityValidator().validate(series("2024-08-04", price=[1, 2] + [84.2] * 31))

    assert result.warnings == ["price: same value (84.2) for 31 hours from 4 Aug 2024 02:00"]
    assert places(result) == [("price", at("2024-08-04 02:00"), at("2024-08-05 09:00"))]
    assert result.is_valid


def test_a_run_at_the_limit_or_broken_by_a_gap_passes():
    assert at_fault(series(price=[5.0] * 24 + [nan] + [5.0] * 24)) == []


def test_marks_list_every_stretch_in_time_order():
    frame = series(price=[9999, 1, 1, 1, 9998, 9999, 2, 2, 2]).iloc[::-1]

    marks = PlausibilityValidator(max_constant_run=2).marks(frame)

    assert [(m.start.hour, m.end.hour, m.level, m.label) for m in marks.itertuples()] == [
        (0, 1, "error", "above 4,000"),
        (4, 6, "error", "above 4,000"),
        (1, 4, "warning", "same value (1) for 3 hours"),
        (6, 9, "warning", "same value (2) for 3 hours"),
    ]


def test_rows_without_times_are_named_by_label():
    frame = series(price=[1, 9999]).reset_index(drop=True)

    result = PlausibilityValidator().validate(frame)

    assert result.errors == ["price: 1 value above 4,000: 9,999 at row 1"]
    assert places(result) == [("price", 1, 2)]


def test_flags_and_per_day_columns_raise_no_alarm():
    flags = ["load_actual_imputed", "load_actual_imputed_d-1", "regime_nwe_price_coupling"]
    flags += ["load_forecast_std_24h"]
    per_day = ["price_h07", "price_s95_d-7", "price_day_mean", "de_price_h00", "price_max_7d"]
    columns = dict.fromkeys([*flags, "is_peak_load", *per_day], (0,) * 96)
    frame = series(**columns, load_actual=range(1, 97), residual_load=range(-96, 0))

    assert at_fault(frame) == []
    assert at_fault(frame, ranges={"load*": [1, None]}, constant_columns="price*") == []


def test_a_pattern_can_ask_for_a_flag_or_a_per_day_column():
    frame = series(load_imputed=[2] * 30, price_h07=5.0)

    found = at_fault(frame, ranges={"*_imputed": [0, 1]}, constant_columns=["price_h*", "*"])

    assert found == ["load_imputed", "price_h07"]


def test_an_hourly_lag_is_not_taken_for_a_per_day_column():
    assert at_fault(series(**{"price_h-24": [5.0] * 30})) == ["price_h-24"]


def test_prefixed_names_are_checked():
    frame = series(de_price=[99999], de_load_actual=[0], de_load=[0], cpu_loading=[0])

    assert at_fault(frame) == ["de_price", "de_load", "de_load_actual"]
    assert at_fault(series(de_load_actual=[7] * 25)) == ["de_load_actual"]


def test_an_infinity_fails_in_any_column_unless_ranges_are_off():
    frame = series(load=[5, inf], wind=[-inf, 1])

    assert PlausibilityValidator().validate(frame).errors == [
        "load: 1 value infinite: inf at 12 Mar 2024 01:00",
        "wind: 1 value infinite: -inf at 12 Mar 2024 00:00",
    ]
    assert at_fault(frame, ranges={}) == []


def test_a_pattern_that_claims_nothing_warns():
    result = PlausibilityValidator({"Price*": [0, 1]}).validate(series(price=[5]))

    assert result.warnings == ["The range for 'Price*' applies to no numeric column"]


def test_the_callers_ranges_are_copied():
    ranges = {"price": [0, 10]}
    validator = PlausibilityValidator(ranges)
    ranges["price"][1] = 1

    assert validator.validate(series(price=[5])).is_valid


@pytest.mark.parametrize("bounds", [5, [1], [2, 1], [nan, 1], ["low", 1]])
def test_a_malformed_range_is_refused(bounds):
    with pytest.raises(ValueError, match="range"):
        PlausibilityValidator({"price": bounds})


@pytest.mark.parametrize("limit", [0, 2.0, True])
def test_the_run_limit_is_a_positive_integer(limit):
    with pytest.raises(ValueError, match="max_constant_run"):
        PlausibilityValidator(max_constant_run=limit)


@pytest.mark.parametrize("stray", [99999, Decimal("99999.5")])
def test_numbers_in_an_object_column_are_checked(stray):
    frame = series(price=[0, 0, 0])
    frame["price"] = np.array([type(stray)(50), None, stray], object)

    assert at_fault(frame) == ["price"]
