from datetime import date, timedelta
from math import nan
from unittest.mock import patch

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.timeseries.validators.frames import WARSAW, at, in_run, places, series
from workbench.timeseries.transformers.resample.transformer import ResampleTransformer
from workbench.timeseries.validators.coverage import CoverageValidator
from workbench.timeseries.validators.outages import Timeline

OUTAGES = series(load=[1, nan, 1, 1, 1, 1, 1, nan, nan, nan, 1, 1])


def counts(result):
    return result.stats[["freq", "expected", "missing"]].iloc[0].tolist()


def test_the_message_and_its_place_name_the_longest_outage():
    result = CoverageValidator(max_gap="2h").validate(OUTAGES)

    assert result.errors == [
        "load: 4 hours missing in 2 gaps, the longest 3 hours from 12 Mar 2024 07:00; "
        "coverage 66.6% is below 100%; a gap may last 2 hours at most"
    ]
    assert places(result) == [("load", at("2024-03-12 07:00"), at("2024-03-12 10:00"))]
    assert result.checked_columns == ("load",)


def test_an_outage_within_the_limits_only_warns():
    result = CoverageValidator(min_coverage=0.5, max_gap=timedelta(hours=3)).validate(OUTAGES)

    assert (result.is_valid, len(result.warnings)) == (True, 1)


def test_marks_list_every_outage():
    marks = CoverageValidator().marks(OUTAGES.assign(full=1))

    assert marks.to_numpy().tolist() == [
        ["load", at("2024-03-12 01:00"), at("2024-03-12 02:00"), "error", "1 hour missing"],
        ["load", at("2024-03-12 07:00"), at("2024-03-12 10:00"), "error", "3 hours missing"],
    ]


@given(st.lists(st.booleans(), max_size=60), st.sampled_from(["1h", "1D", "MS"]), st.booleans())
def test_marks_cover_exactly_the_missing_stamps(present, freq, rows_absent):
    full = series("2024-10-27", freq, a=[1 if held else nan for held in (True, *present, True)])

    marks = CoverageValidator(freq=freq).marks(full.dropna() if rows_absent else full)

    spans = list(zip(marks["start"], marks["end"], strict=True))
    assert [any(a <= stamp < b for a, b in spans) for stamp in full.index] == list(full.a.isna())


def test_a_named_source_column_is_measured_on_the_runs_range():
    frame = series("2024-01-01", price=[1.0] * 48)

    with in_run("2024-01-01", "2024-12-31"):
        named = CoverageValidator("price").validate(frame)
        unnamed = CoverageValidator().validate(frame)

    assert counts(named) == ["1h", 8784, 8736]
    assert places(named) == [("price", at("2024-01-03"), at("2025-01-01"))]
    assert unnamed.is_valid


def test_a_lag_may_be_empty_at_the_start_of_the_run():
    frame = series(price=[1.0] * 48, lag=[nan] * 24 + [1.0] * 24)

    with in_run("2024-03-12", "2024-03-13"):
        assert CoverageValidator(["price", "lag"]).validate(frame).findings == []


@pytest.mark.parametrize("zone", [WARSAW, None])
@pytest.mark.parametrize("day", ["2024-03-31", "2024-10-27"])
def test_a_normalised_day_is_complete_on_the_wall_clock(zone, day):
    frame = series(day, zone=None, price=[1.0] * 24)

    with in_run(day, day, zone):
        assert counts(CoverageValidator("price").validate(frame)) == ["1h", 24, 0]


def test_a_normalised_frame_that_starts_late_fails():
    frame = series("2024-03-12 01:00", zone=None, price=[1.0] * 23)

    with in_run("2024-03-12", "2024-03-12"):
        result = CoverageValidator("price").validate(frame)

    assert places(result) == [("price", at("2024-03-12", None), at("2024-03-12 01:00", None))]


@pytest.mark.parametrize("day", ["2024-03-31", date(2024, 3, 31)])
def test_dates_are_read_as_in_run(day):
    frame = series("2024-03-31", price=[1.0] * 23).tz_convert("UTC")
    validator = CoverageValidator(start=day, end=day)

    with in_run("2024-01-01", "2024-12-31"):
        assert counts(validator.validate(frame)) == ["1h", 23, 0]
    assert counts(validator.validate(frame)) == ["1h", 24, 2]


def test_a_step_coarser_than_the_rows_is_reported_unless_it_was_stated():
    frame = series(price=[1, nan] * 6)

    assert CoverageValidator().validate(frame).warnings == [
        "price: values come every 2h but rows every 1h; set `freq` to say which is right"
    ]
    assert CoverageValidator(freq="2h").validate(frame).findings == []
    assert not CoverageValidator(freq="1h").validate(frame)


def test_a_declared_period_is_the_step_until_the_column_is_resampled():
    daily = series(price=([1] + [nan] * 47) * 3)

    with in_run("2024-03-12", "2024-03-17", price="1D", other="B"):
        assert counts(CoverageValidator().validate(daily)) == ["1D", 5, 2]
        assert counts(CoverageValidator().validate(daily.ffill())) == ["1h", 144, 0]


@pytest.mark.parametrize("freq", ["1MS", "1ME", "3MS", "1YS"])
def test_months_are_steps(freq):
    frame = series("2023-01-01", freq, price=[1.0] * 12)

    assert counts(CoverageValidator().validate(frame)) == [freq, 12, 0]
    assert counts(CoverageValidator(freq=freq).validate(frame.drop(frame.index[3]))) == [
        freq,
        12,
        1,
    ]


def test_a_missing_month_is_named():
    result = CoverageValidator().validate(series("2024-01-01", "MS", a=[1, nan, 1, 1, 1]))

    assert result.errors == ["a: 1 month missing from 1 Feb 2024 00:00; coverage 80% is below 100%"]


@pytest.mark.parametrize(("freq", "rows"), [("1D", 366), ("MS", 12)])
def test_the_markets_days_and_months_are_complete_on_a_utc_index(freq, rows):
    frame = series("2024-01-01", freq, price=[1.0] * rows).tz_convert("UTC")

    with in_run("2024-01-01", "2024-12-31"):
        result = CoverageValidator("price").validate(frame)

    assert (result.findings, counts(result)[1]) == ([], rows)


@pytest.mark.parametrize("freq", ["2h", "6h"])
def test_bins_that_keep_to_the_wall_clock_are_complete(freq):
    frame = ResampleTransformer(freq).transform(series("2024-01-01", a=[1.0] * 8784))

    assert CoverageValidator().validate(frame).findings == []


def test_in_a_run_a_named_column_without_data_fails():
    with in_run("2024-03-12", "2024-03-12"):
        for frame in (pd.DataFrame(), series(price=[nan]), series(price=[nan, nan])):
            assert CoverageValidator("price").validate(frame).errors == ["price: no values"]
        assert CoverageValidator().validate(pd.DataFrame()).is_valid


def test_an_absent_column_gets_a_suggestion():
    result = CoverageValidator("lod").validate(OUTAGES)

    assert result.errors == ["No column 'lod'. Did you mean 'load'?"]


def test_faults_of_the_index_are_errors():
    frame = series(a=[1, 2, 3, 4], zone="UTC").iloc[[0, 1, 1, 3, 2, 0]]
    frame.index = frame.index[:-1].insert(5, pd.NaT)

    assert CoverageValidator().validate(frame).errors == [
        "1 row without a timestamp",
        "1 duplicate timestamp, the first at 12 Mar 2024 01:00 UTC",
        "1 row out of time order, the first at 12 Mar 2024 02:00 UTC",
    ]


def test_a_huge_grid_is_counted_without_being_built():
    result = CoverageValidator(freq="1us").validate(series(freq="100D", zone="UTC", a=[1, 2]))

    assert counts(result) == ["1us", 8_640_000_000_001, 8_639_999_999_999]


@pytest.mark.parametrize(
    "options",
    [{"min_coverage": 99}, {"freq": "-1h"}, {"max_gap": 3}, {"start": "01.02.2024"}, {"end": 2024}],
)
def test_a_bad_setting_is_refused_by_name(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        CoverageValidator(**options)


@given(
    st.lists(st.sampled_from([nan, 1, 1, 1]), min_size=2, max_size=30),
    st.sampled_from([None, "2024-03-11 22:00", "2024-03-12 03:20", "2024-03-14"]),
    st.sampled_from([None, "2024-03-11 23:00", "2024-03-12 09:10", "2024-03-14"]),
    st.sampled_from([None, "1h", "60min", "2h"]),
)
def test_measuring_by_rows_equals_measuring_by_stamps(values, start, end, freq):
    validator, frame = CoverageValidator(start=start, end=end, freq=freq), series(load=values)

    with patch.object(Timeline, "_rows_as_grid", return_value=None):
        expected = validator.validate(frame)
    result = validator.validate(frame)

    assert (result.errors, result.warnings) == (expected.errors, expected.warnings)
    pd.testing.assert_frame_equal(result.stats, expected.stats)


def test_a_first_value_in_the_repeated_hours_second_pass_is_counted():
    days = pd.date_range("2024-10-27 01:00", periods=4, freq="D", tz="UTC").tz_convert(WARSAW)
    later = days.append(pd.date_range("2025-03-31 02:00", periods=1, tz=WARSAW))
    frame = pd.DataFrame({"price": 1.0}, later)

    stats = CoverageValidator(freq="1D").validate(frame).stats.iloc[0]

    assert (stats["present"], stats["first_valid"]) == (5, days[0])
