"""The tabs of the workbench. Each is a class here, and `<name>-panel.js` under `static/panels/`."""

from workbench.engine.trace.tree import Trace
from workbench.widgets.panels.base import Panel
from workbench.widgets.panels.chart import ChartPanel
from workbench.widgets.panels.data import DataPanel
from workbench.widgets.panels.details import DetailsPanel
from workbench.widgets.panels.fetch import FetchPanel
from workbench.widgets.panels.fixtures import FixturesPanel
from workbench.widgets.panels.lineage import LineagePanel
from workbench.widgets.panels.log import LogPanel
from workbench.widgets.panels.lookahead import LookaheadPanel
from workbench.widgets.panels.partitions import PartitionsPanel
from workbench.widgets.panels.quality import QualityPanel
from workbench.widgets.panels.rows import RowsPanel

PANELS: list[type[Panel]] = [
    DataPanel,
    DetailsPanel,
    PartitionsPanel,
    FetchPanel,
    RowsPanel,
    ChartPanel,
    QualityPanel,
    LineagePanel,
    LookaheadPanel,
    FixturesPanel,
    LogPanel,
]

__all__ = ["PANELS", "Panel", "panels_for"]


def panels_for(trace: Trace, *, live: bool) -> list[type[Panel]]:
    """`live` says that the trace's pipeline is at hand."""
    capable = (panel for panel in PANELS if panel.needs <= trace.overview.capabilities)
    return [panel for panel in capable if live or not panel.needs_plan]
