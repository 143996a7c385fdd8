"""The Chart panel: chosen columns before and after the selected step."""

from typing import Any

from workbench.engine.plan.captions import Capability
from workbench.plots.figures import NothingToPlotError
from workbench.plots.series_chart import MOST_COLUMNS, Chart
from workbench.widgets.panels.timed import TimedPanel, describe_window, window_of


class ChartPanel(TimedPanel):
    name = "chart"
    title = "Chart"
    needs = frozenset({Capability.TIME_INDEX})
    per_pipeline = True

    def ask_figure(
        self, step: str, columns: list[str], zoom: list[float] | None, size: list[int], names: bool
    ) -> dict[str, Any]:
        """With none of `columns` at this step, it charts those that the step touched."""
        traced = self.step(step)
        try:
            timed = self.timed_frame(traced)
            chart = Chart(timed, compares=timed.step is traced, pinned=self.run.comparison)
            available = {timed.names[n]: n for n in chart.numeric}
            chosen = [available[name] for name in columns if name in available] or chart.suggested()
            window = window_of(timed, zoom)
            figure = chart.spec(chosen, window, *size)
        except NothingToPlotError as reason:
            return {"nothing": str(reason)}
        return describe_window(timed, window) | {
            "figure": figure,
            "columns": [timed.names[n] for n in chosen],
            "available": list(available) if names else None,
            "most": MOST_COLUMNS,
            "note": self.whose_frame(traced),
        }
