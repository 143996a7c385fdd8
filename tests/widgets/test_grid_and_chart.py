import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.frames import JANUARY, Apply, hours, pipeline_of
from tests.widgets.asking import ask


def kept(view, step, label, **anchor):
    """The label of the row that stays selected, if one does."""
    anchor |= {"query": {"step": view.trace.steps[0].path}, "row": 0, "label": label}
    table = ask(view, "data.open", query={"step": step}, anchor=anchor)["table"]
    return table["page"]["labels"][table["top"] - table["page"]["row"]] if table["found"] else None


@pytest.mark.parametrize(
    ("freq", "time", "row"),
    [
        ("h", "2024-10-27 02:15 +01:00", "2024-10-27 02:00 +01:00"),
        ("D", "2024-10-27 23:30 +01:00", "2024-10-27 00:00 +02:00"),
        ("MS", "2024-10-31 23:45 +01:00", "2024-10-01 00:00 +02:00"),
        ("h", "2024-07-31 23:45 +02:00", None),
        ("h", "2024-12-01 01:00 +01:00", None),
    ],
)
def test_a_time_is_kept_on_the_row_that_holds_it_and_on_no_other(freq, time, row):
    times = pd.date_range("2024-08-01", "2024-12-01", freq=freq, tz="Europe/Warsaw")
    view = wb.show(pd.DataFrame({"x": 1}, times))

    assert kept(view, view.step, time, clock={"zone": None}, earlier_run=True) == row


def test_a_time_whose_row_a_step_dropped_selects_no_neighbour():
    view = wb.show(pipeline_of(Apply(lambda df: df.drop(df.index[5]))), **JANUARY)

    assert kept(view, view.step, "2024-01-01 05:00 +00:00", clock={"zone": None}) is None


def test_a_label_is_found_again_in_a_run_that_has_moved_its_row():
    view = wb.show(pd.DataFrame({"x": 1}, ["new", "a", "b"]))

    found = [kept(view, view.step, label, earlier_run=True) for label in ("a", "gone")]

    assert found == ["a", None]


def lines(view):
    asked = {"step": view.step, "columns": [], "zoom": None, "size": [800, 400], "names": False}
    return {each["name"]: each for each in ask(view, "chart.figure", **asked)["figure"]["data"]}


def test_the_chart_draws_the_pinned_run_in_place_of_the_steps_input():
    def scaled(by):
        return pipeline_of(Apply(lambda df: df * by), frame=hours(x=[1.0, 0.0, 3.0]))

    view = wb.show(scaled(3), **JANUARY, pinned=wb.trace(scaled(2), **JANUARY))

    drawn = lines(view)

    assert (drawn["pinned run"]["y"], drawn["at this step"]["y"]) == ([2, 0, 6], [3, 0, 9])
    assert drawn["changed"]["y"] == [3, 9]
    assert "before" not in drawn


def test_the_charts_hover_has_every_digit_of_a_large_integer():
    view = wb.show(pipeline_of(frame=hours(x=[123_456_789_012, 2**53 + 1])), **JANUARY)

    drawn = lines(view)["at this step"]

    assert "%{y" not in drawn["hovertemplate"]
    assert [text.partition("<b>")[2] for text in drawn["text"]] == [
        "123,456,789,012</b>",
        "9,007,199,254,740,993</b>",
    ]


def test_a_join_knows_that_no_row_came_from_a_source_without_any():
    sources = [ts.FrameSource(hours(x=[1, 2])), ts.CalendarSource("PL")]

    for given, added in [(sources[:1], 0), (sources, 24)]:
        diff = wb.trace(ts.DataPipeline(given), start="2031-01-01", end="2031-01-01")["Join"].diff

        assert (diff.matched, diff.inferred, diff.rows_added) == (True, False, added)


def test_an_empty_frame_names_the_step_that_left_no_rows():
    view = wb.show(pipeline_of(Apply(lambda df: df.iloc[:0]), Apply(lambda df: df + 1)), **JANUARY)

    about = ask(view, "data.open", query={"step": view.step})["about"]

    assert about["whyNoRows"].startswith("No rows. ")
    assert about["whyNoRows"].endswith("left none.")
