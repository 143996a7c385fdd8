"""The Chart panel: chosen columns before and after the selected step."""

from typing import Any

from workbench.plots.figures import NothingToPlotError
from workbench.plots.series_chart import MOST_COLUMNS, Chart
from workbench.widgets.panels.timed import TimedPanel, describe_window, window_of


class ChartPanel(TimedPanel):
    name = "chart"
    title = "Chart"
    needs = frozenset({"time_index"})

    def ask_figure(
        self, step: str, columns: list[str], zoom: list[float] | None, size: list[int], names: bool
    ) -> dict[str, Any]:
        """With none of `columns` at this step, it charts those that the step touched."""
        traced = self.trace[step]
        try:
            timeline = self.timeline(traced)
            chart = Chart(timeline, compares=timeline.step is traced)
            available = {timeline.names[n]: n for n in chart.numeric}
            chosen = [available[name] for name in columns if name in available] or chart.suggested()
            window = window_of(timeline, zoom)
            figure = chart.spec(chosen, window, *size)
        except NothingToPlotError as reason:
            return {"nothing": str(reason)}
        return describe_window(timeline, window) | {
            "figure": figure,
            "columns": [timeline.names[n] for n in chosen],
            "available": list(available) if names else None,
            "most": MOST_COLUMNS,
            "note": self.whose_frame(traced),
        }
