"""What the panels that plot against time share."""

from workbench.engine.plan import Plan
from workbench.engine.step_record import StepRecord
from workbench.engine.trace import Trace
from workbench.plots.figures import NothingToPlotError
from workbench.plots.timeline import Timeline, Window
from workbench.widgets.panels.base import Extras, Panel

_MILLISECOND = 10**6
_TIMELINES_KEPT = 3


class TimedPanel(Panel):
    def __init__(self, plan: Plan, trace: Trace | None, extras: Extras) -> None:
        super().__init__(plan, trace, extras)
        self._timelines: dict[str, Timeline] = {}

    def timeline(self, step: StepRecord) -> Timeline:
        shown = step.inspected
        if shown is None:
            raise NothingToPlotError(
                self.why_no_frame(step) or "The step failed, with no input to show."
            )
        timeline = self._timelines.pop(shown.name, None) or Timeline(shown)
        kept = [*self._timelines.items(), (shown.name, timeline)]
        self._timelines = dict(kept[-_TIMELINES_KEPT:])
        return timeline


def window_of(timeline: Timeline, zoom: list[float] | None) -> Window:
    """The browser's zoom, in milliseconds, kept inside the data and at least a few rows wide."""
    first, last = timeline.extent
    if zoom is None:
        return first, last
    start, end = (round(bound) * _MILLISECOND for bound in zoom)
    length = min(max(end - start, 4 * timeline.row_length), last - first)
    start = min(max((start + end - length) // 2, first), last - length)
    return start, start + length


def describe_window(timeline: Timeline, window: Window) -> dict[str, list[int]]:
    shown = {"window": window, "extent": timeline.extent}
    return {name: [bound // _MILLISECOND for bound in pair] for name, pair in shown.items()}
