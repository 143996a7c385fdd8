import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.frames import JANUARY, hours, pipeline_of
from workbench.engine.wording import exact
from workbench.export.tables import ExportError
from workbench.widgets.grid import filters


@pytest.fixture(scope="module")
def view():
    frame = hours(
        n=[0, 1, 2, 3],
        price=[1500.5, np.nan, -2, 0.1],
        id=[2**53, 2**53 + 1, 0, 0],
        name=["Abc", None, "a.c", "b"],
        flag=[True, False, True, False],
        when=pd.to_datetime(["2024-01-01 23:30", "2024-01-02 00:00", None, "2023-01-01 00:00"]),
    )
    return wb.show(pipeline_of(frame=frame), **JANUARY)


def filtered(view, *asked):
    keys = ("test", "column", "value", "upper")
    query = {"step": "Join", "filters": [dict(zip(keys, each, strict=False)) for each in asked]}
    table = view.answer("data.open", {"query": query})["table"]
    return "".join(table["page"]["cells"][0]), table["filterProblems"]


@pytest.mark.parametrize(
    ("row_filter", "rows"),
    [
        (("is", "price", "1,500.5"), "0"),
        (("is", "id", "9007199254740993"), "1"),
        (("is", "flag", "True"), "02"),
        (("is not", "name", "b"), "012"),
        (("contains", "name", "A."), "2"),
        (("contains", "price", "1,500"), "0"),
        (("contains", "price", "1500"), "0"),
        (("contains", "id", "993"), "1"),
        (("contains", "when", "01 23:30"), "0"),
        (("contains", "time", "02:00 +00:00"), "2"),
        (("is", "time", "2024-01-01 01:00"), "1"),
        (("is", "when", "2024-01-01"), "0"),
        (("is between", "time", "2024-01-01 02:00", ""), "23"),
        (("is between", "price", "-2", "0.1"), "23"),
        (("is between", "price", "0", ""), "03"),
        (("is between", "when", "2024-01-01", "2024-01-01"), "0"),
        (("is empty", "price"), "1"),
        (("is not empty", "name"), "023"),
        (("expression", "", "price > 0 and not flag"), "3"),
    ],
)
def test_a_filter_keeps_the_rows_it_names(view, row_filter, rows):
    assert filtered(view, row_filter) == (rows, [None])


@pytest.mark.parametrize(
    ("row_filter", "cause"),
    [
        (("is", "price", "12,5"), "not a number"),
        (("is", "prize", "1"), "Did you mean 'price'"),
        (("expression", "", "price + 1"), "true or false"),
        (("expression", "", "price.to_csv('x')"), "to_csv"),
    ],
)
def test_a_filter_that_does_not_fit_is_set_aside_with_its_reason(view, row_filter, cause):
    rows, problems = filtered(view, ("is not empty", "price"), row_filter)

    assert (rows, problems[0]) == ("023", None)
    assert cause in problems[1]


def test_copying_more_than_a_clipboard_takes_is_refused_with_the_remedy():
    view = wb.show(pipeline_of(frame=hours().reindex(columns=range(7000))), **JANUARY)
    everything = {"query": {"step": "Join"}, "rows": [0, 72], "columns": [0, 7000]}

    with pytest.raises(ExportError, match="Copy code"):
        view.answer("data.copy", everything)


@pytest.mark.parametrize("zone", [None, "Europe/Warsaw", "America/St_Johns"])
def test_a_time_contains_just_what_the_grid_writes_of_it(zone, monkeypatch):
    monkeypatch.setattr(filters, "_VALUES_AT_ONCE", 7)
    steps = np.random.default_rng(0).choice([0, 1, 10**3, 10**9, 6 * 10**10, 36 * 10**11], 60)
    stamps = pd.Timestamp("2024-10-26 20:00", tz="UTC") + pd.to_timedelta(steps * np.arange(60))
    times = pd.Series([*stamps, pd.NaT]).dt.tz_convert(zone)
    written = [exact(time) or "" for time in times]

    for part in ["10-27 0", ":00 +", "00:00", "+01:00", "-02:30", ":0", ".0000", "t", "0 "]:
        found = filters.Filter("contains", "at", part).mask(times.to_frame(), ["at"])
        assert found.tolist() == [part in text for text in written], part
