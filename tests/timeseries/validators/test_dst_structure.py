from datetime import date

import pytest

from tests.timeseries.validators.frames import WARSAW, at, places, series
from workbench.timeseries.transformers.resample.transformer import ResampleTransformer
from workbench.timeseries.validators.dst_structure import DSTStructureValidator

YEAR = series("2024-01-01", a=[1.0] * 8784)


@pytest.mark.parametrize("freq", ["15min", "1h", "2h", "6h"])
def test_a_complete_year_passes(freq):
    result = DSTStructureValidator().validate(ResampleTransformer(freq).transform(YEAR))

    assert result.findings == []
    assert result.info["dst_days"] == [date(2024, 3, 31), date(2024, 10, 27)]


def test_a_lost_repeated_hour_is_placed_in_the_indexs_own_zone():
    frame = YEAR.tz_convert("UTC").drop(at("2024-10-27 01:00", "UTC"))

    result = DSTStructureValidator(WARSAW).validate(frame)

    assert result.errors == ["27 Oct 2024: 24 rows, 25 expected on a 25-hour day"]
    assert places(result) == [(None, at("2024-10-27"), at("2024-10-28"))]
    assert str(result.findings[0].start.tz) == "UTC"


def test_a_doubled_row_does_not_make_up_for_an_absent_one():
    frame = series(a=range(24)).iloc[[0, 0, *range(2, 24)]]

    result = DSTStructureValidator().validate(frame)

    assert result.errors == ["12 Mar 2024: its rows fill only 23 of 24 slots"]
    assert result.info["bad_days"] == [{"date": date(2024, 3, 12), "rows": 23, "expected": 24}]


def test_ten_days_are_named_and_marks_hold_them_all():
    frame = YEAR[YEAR.index.hour != 5][: 23 * 15]

    result, marks = DSTStructureValidator().validate(frame), DSTStructureValidator().marks(frame)

    assert (len(result.errors), len(result.warnings)) == (11, 2)
    assert result.errors[-1] == "3 more days with the wrong number of rows"
    assert marks["level"].tolist() == ["warning", *["error"] * 13, "warning"]
    assert marks.iloc[1, 1:].tolist() == [
        at("2024-01-02"),
        at("2024-01-03"),
        "error",
        "23 rows, 24 expected",
    ]


@pytest.mark.parametrize("options", [{"tz": "Warsaw"}, {"freq": "MS"}])
def test_a_bad_setting_is_refused_by_name(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        DSTStructureValidator(**options)
