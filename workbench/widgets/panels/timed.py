"""What the panels that plot against time share."""

from workbench.engine.trace.step_record import StepRecord
from workbench.plots.figures import NothingToPlotError
from workbench.plots.timed_frame import TimedFrame, Window
from workbench.widgets.panels.base import Panel

_MILLISECOND = 10**6
_FRAMES_KEPT = 3


class TimedPanel(Panel):
    def timed_frame(self, step: StepRecord) -> TimedFrame:
        shown = step.inspected
        if shown is None:
            raise NothingToPlotError(
                self.why_no_frame(step) or "The step failed, with no input to show."
            )
        if reason := self.why_no_rows(step):
            raise NothingToPlotError(reason)
        kept = self.run.timed_frames
        known, latest = kept.pop(shown, None), [*kept.values()][-1:]
        timed = kept[shown] = known or TimedFrame(self.run.whole, shown, *latest)
        for oldest in list(kept)[:-_FRAMES_KEPT]:
            kept.pop(oldest, None)
        return timed


def window_of(timed: TimedFrame, zoom: list[float] | None) -> Window:
    """The browser's zoom, in milliseconds, kept inside the data and at least a few rows wide."""
    first, last = timed.extent
    if zoom is None:
        return first, last
    start, end = (round(bound) * _MILLISECOND for bound in zoom)
    length = min(max(end - start, 4 * timed.row_length), last - first)
    start = min(max((start + end - length) // 2, first), last - length)
    return start, start + length


def describe_window(timed: TimedFrame, window: Window) -> dict[str, list[int]]:
    shown = {"window": window, "extent": timed.extent}
    return {name: [bound // _MILLISECOND for bound in pair] for name, pair in shown.items()}
