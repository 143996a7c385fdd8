"""`wb.show`: the view for whatever it is given."""

from typing import TYPE_CHECKING, Any

from workbench.engine.plan import Plan, Plannable, plan_of
from workbench.engine.recorder import Recorder
from workbench.engine.snapshots import MEMORY_BUDGET
from workbench.engine.trace import Trace
from workbench.widgets.figure import FigureView
from workbench.widgets.panels import panels_for
from workbench.widgets.workbench import Workbench

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def show(
    pipeline: "Plannable | Plan | Trace | Figure",
    *,
    step: str | None = None,
    panel: str = "data",
    reuse: Trace | None = None,
    pinned: Trace | None = None,
    memory_budget: int = MEMORY_BUDGET,
    **arguments: Any,
) -> Any:
    """The widget for a pipeline or a trace, opened at `step` and `panel`.

    With run arguments, such as `start` and `end`, the pipeline is traced before this returns.
    Without them, nothing is fetched until Preview is pressed.
    A plotly figure is shown by itself, with the page's one copy of plotly.js.
    """
    if hasattr(pipeline, "to_plotly_json"):
        return FigureView(pipeline)
    trace, options = None, arguments
    if isinstance(pipeline, Trace):
        options = ({} if isinstance(pipeline.pipeline, Plan) else pipeline.arguments) | arguments
        reuse, pipeline = pipeline, pipeline.pipeline
        trace = None if arguments else reuse
    plan = trace.plan if trace else plan_of(pipeline, **options)
    names = [served.name for served in panels_for(plan)]
    if panel not in names:
        raise ValueError(f"There is no panel {panel!r}. Choose from {names}.")
    if step is not None:
        plan.step(step)
    # An option such as `cache` is no reason to fetch before there are dates.
    if arguments and (not plan.unready or any(a.name in arguments for a in plan.arguments)):
        trace = reuse = Recorder(plan, reuse, memory_budget, keeps_print=True).record()
    view = Workbench(pipeline, options, plan, trace, step, panel, reuse, memory_budget)
    if pinned:
        view.pin(pinned)
    return view
