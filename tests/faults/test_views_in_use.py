"""Views that are clicked quickly, cancelled, shared and thrown away."""

import gc
import random
import threading
import time
import weakref

import numpy as np
import pytest
from ipywidgets.widgets.widget import _instances

import workbench as wb
from tests.frames import JANUARY, Apply, Fixed, hours, pipeline_of
from tests.widgets.asking import RefusedError, ask
from workbench.timeseries import DataPipeline, LagTransformer, LambdaTransformer


def click_at_random(view, dice):
    run, step = view._state["run"], dice.choice(view.plan.steps).name
    dates = {"start": "2024-01-01", "end": f"2024-01-0{dice.randint(1, 3)}"}
    looking = {"step": step, "search": "", "fold": True, "zoom": None}
    chart = {"step": step, "columns": [], "zoom": None, "size": [800, 400], "names": True}
    method, params = dice.choice(
        [
            ("preview", {"arguments": dates, "refetch": dice.random() < 0.5}),
            ("cancel", {}),
            ("pin", {"pinned": dice.random() < 0.7, "comparing": dice.random() < 0.7}),
            ("lookahead.found", {"run": run}),
            ("badges", {"step": step, "run": run}),
            ("comparison", {"run": run}),
            ("data.open", {"query": {"step": step, "sort": "price"}, "run": run}),
            ("chart.figure", {**chart, "run": run}),
            ("quality.coverage", {"view": looking, "width": 800, "rows": 9, "run": run}),
            ("log.entries", {"run": run}),
        ]
    )
    try:
        ask(view, method, **params)
    except RefusedError as error:
        return str(error)
    return None


@pytest.mark.parametrize("seed", range(2))
def test_after_a_storm_of_clicks_on_two_views_each_shows_what_it_was_last_asked_for(seed):
    dice = random.Random(seed)
    pipeline = pipeline_of(Apply(lambda df: time.sleep(0.002) or df * 2), LagTransformer("price"))
    views = [wb.show(pipeline, **JANUARY) for _ in range(2)]

    refusals = {click_at_random(dice.choice(views), dice) for _ in range(120)}
    for days, view in enumerate(views, 1):
        view.preview(start="2024-01-01", end=f"2024-01-0{days}")

    assert refusals == {None}
    for days, view in enumerate(views, 1):
        assert view.wait(20).result["price"].tolist() == [2 * n for n in range(24 * days)]
        assert ask(view, "data.open", query={"step": view.step})["table"]["rows"] == 24 * days
        assert view._progress is None


def test_a_fetch_that_ends_after_cancel_reaches_neither_the_screen_nor_the_next_run():
    entered, release, ended = (threading.Event() for _ in range(3))

    class Stalls(Fixed):
        def fetch(self, start, end):
            if entered.is_set():
                return self.answer
            entered.set()
            release.wait(20)
            ended.set()
            return -self.answer

    view = wb.show(DataPipeline([Stalls(hours())]))
    view.preview(**JANUARY)
    assert entered.wait(20)
    ask(view, "cancel")
    cancelled = view.wait(20)
    release.set()
    assert ended.wait(20)
    view.preview(**JANUARY)

    assert (cancelled.cancelled, cancelled.result) == (True, None)
    assert view.wait(20).result["price"].tolist() == list(range(72))


def shown(pipeline):
    return wb.show(pipeline, **JANUARY)


def previewed_and_pinned(pipeline):
    view = wb.show(pipeline)
    view.preview(**JANUARY)
    view.pin(view.wait(20))
    view.preview(refetch=True)
    view.wait(20)
    ask(view, "lookahead.found")
    return view


def edited(pipeline):
    view = wb.build(pipeline, **JANUARY)
    view.change(view.draft)
    return view


def plain(pipeline):
    return wb.show(pipeline.run(**JANUARY))


@pytest.fixture
def no_collections_by_chance():
    """A kernel holds so many objects that it hardly ever looks for old cycles by itself."""
    gc.collect()
    gc.freeze()
    gc.disable()
    yield
    gc.enable()
    gc.unfreeze()


@pytest.mark.usefixtures("no_collections_by_chance")
def test_opening_and_closing_50_views_frees_their_data():
    before, frames = set(_instances), []
    for number in range(50):
        opening = (shown, previewed_and_pinned, edited, plain)[number % 4]
        view = opening(pipeline_of(LagTransformer("x"), frame=hours(x=np.zeros(700))))
        trace = view.wait(20)
        ask(view, "data.open", query={"step": view.step, "sort": "x"})
        frames.append(weakref.ref(trace.steps[-1].snapshot.value))
        view.close()

    # The variables here hold the last, and a thread that is just ending may hold the one before.
    assert [frame() is None for frame in frames[:-2]] == [True] * 48
    assert set(_instances) == before


def replaced_frames(view):
    """Previews three other ranges, with every diff worked out as the rail does."""
    frames = []
    for day in (2, 3, 4):
        assert all(step.diff for step in view.wait(20))
        frames.append(weakref.ref(view.trace["LagTransformer"].snapshot.value))
        view.preview(end=f"2024-01-0{day}")
    assert view.wait(20).ok
    return frames


def are_freed(frames):
    deadline = time.monotonic() + 20
    while any(frame() is not None for frame in frames) and time.monotonic() < deadline:
        time.sleep(0.01)
    return all(frame() is None for frame in frames)


@pytest.mark.usefixtures("no_collections_by_chance")
@pytest.mark.parametrize("opening", [wb.show, wb.build])
def test_a_replaced_run_is_freed_without_a_collection(opening):
    view = opening(pipeline_of(LagTransformer("x"), frame=hours(x=np.zeros(700))), **JANUARY)

    assert are_freed(replaced_frames(view))


@pytest.mark.usefixtures("no_collections_by_chance")
def test_a_large_replaced_run_with_steps_inside_is_collected(monkeypatch):
    monkeypatch.setattr("workbench.engine.snapshots._UNCOLLECTED_BYTES", 100)
    doubling = LambdaTransformer(lambda df: df.assign(y=df["x"] * 2))
    pipeline = pipeline_of(LagTransformer("x"), doubling, frame=hours(x=np.zeros(700)))
    view = wb.show(pipeline, **JANUARY)

    assert are_freed(replaced_frames(view))
    assert view.trace["LambdaTransformer"].report.inner_trace


def test_closing_a_view_in_mid_run_cancels_it_and_frees_its_data():
    entered, release, later = threading.Event(), threading.Event(), []
    stall = Apply(lambda df: entered.set() or (release.wait(20) and df))
    view = wb.show(pipeline_of(stall, Apply(lambda df: later.append(1) or df)))
    view.preview(**JANUARY)
    assert entered.wait(20)
    gone, finished = weakref.ref(view), view._activity.finished

    view.close()
    del view
    release.set()
    assert finished.wait(20)
    for thread in threading.enumerate():
        if thread.name == "workbench-view":
            thread.join(20)
    gc.collect()

    assert (gone(), later) == (None, [])
