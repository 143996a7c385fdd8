import json
import threading
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.frames import JANUARY, Apply, Fixed, hours, pipeline_of
from tests.widgets.asking import as_sent, ask
from workbench.timeseries import DataPipeline, LagTransformer


def opened(view, step=None, **query):
    reply = view.answer("data.open", {"query": {"step": step or view.step, **query}})
    return json.loads(json.dumps(reply, allow_nan=False))["table"]


def test_show_has_its_trace_on_return_and_a_summary_that_never_varies():
    views = [wb.show(pipeline_of(LagTransformer("price")), **JANUARY) for _ in range(2)]

    first, second = (view._repr_mimebundle_()[0] for view in views)

    assert views[0].trace.result.shape == (72, 3)
    assert "LagTransformer  72 × 3" in first["text/plain"]
    assert "2024-01-01 00:00 +00:00" in first["text/html"]
    assert all(first[kind] == second[kind] for kind in ("text/plain", "text/html"))


def test_no_diff_is_worked_out_before_the_first_paint():
    view = wb.show(pipeline_of(LagTransformer("price")), **JANUARY)
    view._repr_mimebundle_()

    assert not any("diff" in vars(step) for step in view.trace.steps)


def test_the_first_paint_and_its_changes_make_up_the_whole_opening():
    frame = hours(kept=[1.0, 2.0, 3.0], capped=[1.0, 5.0, 9.0])
    view = wb.show(pipeline_of(Apply(lambda df: df.clip(upper=4)), frame=frame), **JANUARY)

    changes = ask(view, "data.changes", query={"step": view.step})

    assert changes == {"changedColumns": [1], "changes": 2}
    assert as_sent(view._state["firstPaint"]["data"]["table"]) | changes == opened(view)


def test_the_static_view_keeps_data_as_text():
    markup = "a<b>c</b> & d"
    html = wb.show(pipeline_of(frame=hours(**{markup: [markup]})), **JANUARY).static_html()

    assert html.count("a&lt;b&gt;c&lt;/b&gt; &amp; d") == 2
    assert markup not in html


def test_a_trace_can_be_shown_and_previewed_on_other_dates():
    view = wb.show(wb.trace(pipeline_of(), **JANUARY))

    view.preview(end="2024-01-01")

    assert len(view.wait(20).result) == 24


def test_the_latest_of_several_previews_wins():
    release = threading.Event()
    stall = Apply(lambda df: df if len(df) == 24 or release.wait(20) else None)
    view = wb.show(pipeline_of(stall))

    view.preview(**JANUARY)
    view.preview(start="2024-01-01", end="2024-01-01")
    trace = view.wait(20)
    release.set()

    assert (len(trace.result), view.trace) == (24, trace)


def test_a_change_too_small_for_the_columns_format_shows_every_digit():
    view = wb.show(pipeline_of(Apply(lambda df: df + 1e-9), frame=hours(x=[1.5])), **JANUARY)

    assert opened(view)["page"]["cells"] == [[["1.500000001", "1.5", "changed"]]]


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([1234.5, np.nan, np.inf], ["1,234.5", None, "inf"]),
        ([100.25, 200.5, 1e-9], ["100.25", "200.50", "1e-09"]),
        ([2023, 2024, 2025], ["2023", "2024", "2025"]),
        (pd.array([2**53 + 1, None, 1], "Int64"), ["9007199254740993", None, "1"]),
        ([Decimal("0.10"), [1, None], {"a": "x"}], ["0.10", "[1, None]", '{"a": "x"}']),
        (["", "x" * 999, None], ["", "x" * 200 + "…", None]),
        (pd.Categorical(["b", None, "a"]), ["b", None, "a"]),
        (
            pd.to_datetime(["2024-01-01", None, "2025-01-01"]),
            ["2024-01-01 00:00", None, "2025-01-01 00:00"],
        ),
        (
            pd.array(["2024-01-01", None, "2025-01-01"], "date32[pyarrow]"),
            ["2024-01-01", None, "2025-01-01"],
        ),
        ([True, False, True], ["True", "False", "True"]),
    ],
)
def test_cells_of_any_type_are_shown_sorted_and_profiled(values, texts):
    view = wb.show(pipeline_of(frame=hours(x=values)), **JANUARY)

    profiles = view.answer("data.profiles", {"query": {"step": "Join"}, "columns": [0]})

    assert opened(view)["page"]["cells"] == [texts]
    assert profiles["0"]["empty"] == texts.count(None)
    descending = opened(view, sort="x", descending=True)["page"]["cells"][0]
    assert sorted(descending, key=str) == sorted(texts, key=str)
    assert descending[-1] is None or None not in texts


def stalled_view():
    """A view with a trace, whose next fetches wait for the event."""
    release = threading.Event()

    class Stalls(Fixed):
        def fetch(self, start, end):
            if self.calls:
                release.wait(20)
            return super().fetch(start, end)

    return wb.show(DataPipeline([Stalls(hours())]), **JANUARY), release


def test_cancelling_leaves_the_earlier_run_on_screen():
    view, release = stalled_view()
    earlier = view.trace

    view.preview(refetch=True)
    view.cancel()

    assert view.wait(20) is earlier
    release.set()


def test_a_preview_that_interrupts_a_refetch_still_fetches():
    view, release = stalled_view()

    view.preview(refetch=True)
    view.preview()
    release.set()

    assert view.wait(20)["Stalls"].status == "ok"
