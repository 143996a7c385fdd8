"""Plain functions from a trace to a plotly figure."""

from workbench.plots.check_matrix import checks
from workbench.plots.check_pictures import check
from workbench.plots.coverage_map import coverage
from workbench.plots.graph.figure import lineage
from workbench.plots.series_chart import series

__all__ = ["check", "checks", "coverage", "lineage", "series"]
