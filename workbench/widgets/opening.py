"""`wb.show` and `wb.build`: the view for whatever they are given."""

from contextlib import suppress
from os import PathLike
from typing import TYPE_CHECKING, Any, get_args

import pandas as pd

from workbench.authoring.draft import DraftError
from workbench.authoring.resuming import draft_of
from workbench.engine.plan import Plan, Plannable, plan_of
from workbench.engine.plan.lone_table import plan_of_frame
from workbench.engine.run.tracer import Tracer, blank_trace
from workbench.engine.snapshots import MEMORY_BUDGET
from workbench.engine.tables.adapter import is_table
from workbench.engine.trace.tree import Trace
from workbench.stepping import trace_of
from workbench.stepping.ways_in import trace as tracing
from workbench.stepping.ways_in.pipelines import PlainCode
from workbench.widgets.builder import Builder
from workbench.widgets.figure import FigureView
from workbench.widgets.following import BLANK
from workbench.widgets.panels import panels_for
from workbench.widgets.shown_run import NO_PLAN
from workbench.widgets.welcome import FormName
from workbench.widgets.workbench import Opening, Workbench

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def show(
    pipeline: "Plannable | Plan | Trace | pd.DataFrame | pd.Series | Figure | Any",
    *args: Any,
    step: str | None = None,
    panel: str = "data",
    reuse: Trace | None = None,
    pinned: Trace | None = None,
    memory_budget: int = MEMORY_BUDGET,
    **arguments: Any,
) -> Any:
    """The widget for a pipeline, a trace or a table, opened at `step` and `panel`.

    A table is one of pandas, Arrow, Polars or DuckDB, or a Series. If recorded cells made it, their
    steps are shown. A function, a `.py` file or a notebook is traced, as by `wb.trace`.
    With run arguments, such as `start` and `end`, the pipeline is traced before this returns.
    Without them, nothing is fetched until Preview is pressed.
    A plotly figure is shown by itself, with the page's one copy of plotly.js.
    """
    if hasattr(pipeline, "to_plotly_json"):
        return FigureView(pipeline)
    if is_table(pipeline):
        pipeline = trace_of(pipeline) or tracing.trace(plan_of_frame(pipeline))
    pipeline, arguments = tracing.with_arguments(pipeline, args, arguments)
    if isinstance(pipeline, PlainCode):
        pipeline = tracing.trace(pipeline, memory_budget=memory_budget)
    trace, options = None, arguments
    if isinstance(pipeline, Trace):
        # Plain code may write or call anything, so only its own cell runs it again.
        can_run = not (pipeline.pipeline is None or isinstance(pipeline.pipeline, PlainCode))
        if arguments and not can_run:
            raise TypeError(f"{NO_PLAN.unready} Leave out {', '.join(arguments)}.")
        options = ({} if isinstance(pipeline.pipeline, Plan) else pipeline.arguments) | arguments
        reuse, pipeline = pipeline, pipeline.pipeline if can_run else NO_PLAN
        trace = None if arguments else reuse
    plan = plan_of(pipeline, **({} if pipeline is NO_PLAN else options))
    # An option such as `cache` is no reason to fetch before there are dates.
    runs = arguments and (not plan.unready or any(a.name in arguments for a in plan.arguments))
    names = [
        served.name for served in panels_for(trace or blank_trace(plan), live=plan is not NO_PLAN)
    ]
    if panel not in names:
        raise ValueError(f"There is no panel {panel!r}. Choose from {names}.")
    if step is not None and not trace and not plan.open_ended:
        plan.step(step.partition(" / ")[0] if step not in plan.by_name else step)
    if runs:
        trace = reuse = Tracer(plan, reuse, memory_budget, keeps_print=True).record()
    if step is not None and trace:
        step = trace[step].path
    opening = Opening(pipeline, plan, trace, options, step, panel, reuse, memory_budget)
    draft = None
    with suppress(DraftError):
        draft = draft_of(pipeline)
    view = Builder(draft, opening) if draft else Workbench(opening)
    if pinned:
        view.pin(pinned)
    return view


def build(
    pipeline: Plannable | Trace | pd.DataFrame | str | PathLike[str] | None = None,
    *,
    form: FormName | None = None,
    **arguments: Any,
) -> Builder:
    """The widget with its forms open. Its `pipeline` is what it has built.

    Start from nothing, a data file, a URL, a frame, a YAML file, or a pipeline, which is never
    changed. `form` overrules what a file looks like. `arguments` are those of `show`.
    """
    if form not in (None, *get_args(FormName)):
        raise ValueError(f"`form` is one of {', '.join(get_args(FormName))}; not {form!r}.")
    is_data = isinstance(pipeline, str | PathLike | pd.DataFrame)
    if pipeline is None or is_data:
        view = Builder(None, Opening(BLANK, BLANK))
    else:
        draft_of(pipeline.pipeline if isinstance(pipeline, Trace) else pipeline)
        view = show(pipeline, **arguments)
    view.welcome.form, view.welcome.arguments = form, arguments
    view.edit()
    if is_data:
        view.begin(view.welcome.start(pipeline))
    elif pipeline is not None and form == "assets":
        view.change(view.welcome.completed(view.draft))
    view.wait()
    return view
