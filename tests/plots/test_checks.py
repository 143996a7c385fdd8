import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.frames import pipeline_of
from workbench import demo, plots
from workbench.plots.check_matrix import check_matrix


class Mine(ts.Validator):
    def validate(self, df):
        result = ts.ValidationResult(stats=df.mean().to_frame("a<b>"))
        result.add_warning("x<y>", column="wind_forecast")
        return result


@pytest.fixture(scope="module")
def trace():
    frame = demo.market().drop(pd.Timestamp("2024-05-05 12:00+02:00"))
    checks = [
        ts.CoverageValidator("load_actual"),
        ts.DSTStructureValidator("Europe/Warsaw"),
        ts.PlausibilityValidator(),
        ts.EdaValidator(verbose=False),
    ]
    pipeline = pipeline_of(frame=frame, validators=checks, timezone="Europe/Warsaw")
    return wb.trace(pipeline, start="2024", end="2024")


def said(figure, name):
    return [text for each in figure.data if each.name == name and each.text for text in each.text]


def test_every_outage_is_marked(trace):
    assert said(plots.check(trace, "CoverageValidator"), "error") == [
        "2024-03-12 07:00 +01:00<br>3 hours missing",
        "2024-05-05 12:00 +02:00<br>15 minutes missing",
    ]


def test_wrong_days_are_told_apart_from_clock_changes(trace):
    figure = plots.check(trace, "DSTStructureValidator")

    assert said(figure, "wrong count") == ["2024-05-05 00:00 +02:00<br>95 rows, of 96 expected"]
    assert [text[:10] for text in said(figure, "clock change, as expected")] == [
        "2024-03-31",
        "2024-10-27",
    ]


def test_the_spike_and_the_frozen_stretch_are_marked_on_the_series(trace):
    figure = plots.check(trace, "PlausibilityValidator")

    assert said(figure, "error") == ["2024-06-18 19:00 +02:00<br>above 4,000"]
    assert "for 31 hours" in said(figure, "warning")[0]
    assert [each.y for each in figure.data if each.name == "limit"] == [(4000, 4000)]


def test_a_spike_is_counted_off_scale_instead_of_flattening_the_distribution(trace):
    figure = plots.check(trace, "EdaValidator", "price")

    assert sum(figure.data[0].y) == len(trace.result) - 4
    assert "4 off scale" in figure.layout.annotations[0].text


def test_the_matrix_does_not_count_statistics_as_a_check(trace):
    _, rows = check_matrix(trace)

    assert {row.label: (row.states, row.verdict) for row in rows} == {
        "price": (("", "", "error", "described"), ""),
        "load_actual": (("error", "", "passed", "described"), ""),
        "load_forecast": (("", "", "passed", "described"), ""),
        "wind_forecast": (("", "", "", "described"), "unchecked"),
    }
    assert plots.checks(trace).data[0].text[-1] == "unchecked"


def test_a_users_validator_shows_its_messages_and_statistics_as_text():
    t = wb.trace(pipeline_of(frame=demo.market(), validators=[Mine()]), start="2024", end="2024")

    html = t["Mine"].value._repr_html_()

    assert all(part in html for part in ("Mine", "x&lt;y&gt;", "a&lt;b&gt;", "load_forecast"))
    assert [row.states for row in check_matrix(t)[1]] == [("unknown",)] * 3 + [("warning",)]
