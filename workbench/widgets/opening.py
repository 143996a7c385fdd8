"""`wb.show` and `wb.build`: the view for whatever they are given."""

from collections.abc import Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, cast, get_args, overload

import pandas as pd

from workbench.authoring.draft import DraftError
from workbench.authoring.resuming import draft_of, form_of
from workbench.engine.plan import Plan, Plannable, plan_of
from workbench.engine.plan.lone_table import plan_of_frame
from workbench.engine.run.tracer import Tracer, blank_trace
from workbench.engine.snapshots import MEMORY_BUDGET
from workbench.engine.tables.adapter import is_table
from workbench.engine.trace.tree import Trace
from workbench.past_runs import PastRun, Runs
from workbench.stepping import trace_of
from workbench.stepping.ways_in import trace as tracing
from workbench.stepping.ways_in.pipelines import PlainCode, as_pipeline
from workbench.widgets.builder.live_preview import BLANK
from workbench.widgets.builder.view import Builder
from workbench.widgets.builder.welcome import FormName
from workbench.widgets.figure import FigureView
from workbench.widgets.notebook.subject import Given, Subject
from workbench.widgets.panels import panels_for
from workbench.widgets.past_runs import RunsView
from workbench.widgets.shown_run import NO_PLAN
from workbench.widgets.workbench import Opening, Workbench, view_of_runs

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class _Figure(Protocol):
    def to_plotly_json(self) -> Any: ...


@overload
def show(pipeline: _Figure) -> FigureView: ...
@overload
def show(pipeline: Runs | PastRun) -> RunsView: ...
@overload
def show(
    pipeline: object,
    *args: Any,
    step: str | None = None,
    panel: str = "data",
    reuse: Trace | None = None,
    pinned: Trace | None = None,
    memory_budget: int = MEMORY_BUDGET,
    **arguments: Any,
) -> Workbench: ...
def show(
    pipeline: "Plannable | Plan | Trace | pd.DataFrame | pd.Series | Figure | Any",
    *args: Any,
    step: str | None = None,
    panel: str = "data",
    reuse: Trace | None = None,
    pinned: Trace | None = None,
    memory_budget: int = MEMORY_BUDGET,
    **arguments: Any,
) -> Workbench | RunsView | FigureView:
    """The widget for a pipeline, a trace or a table, opened at `step` and `panel`.

    A table is one of pandas, Arrow, Polars or DuckDB, or a Series. If recorded cells made it, their
    steps are shown. A function, a `.py` file or a notebook is traced, as by `wb.trace`.
    With run arguments, such as `start` and `end`, the pipeline is traced before this returns.
    Without them, nothing is fetched until Preview is pressed. The view follows the variable that
    it was shown from, so Preview runs what the notebook then defines.
    A plotly figure is shown by itself, with the page's one copy of plotly.js.

    >>> pipeline = ts.DataPipeline([ts.FrameSource(wb.demo.market())], [ts.ResampleTransformer()])
    >>> view = show(pipeline, start="2024-03-01", end="2024-03-07")
    >>> len(view.trace.result)
    168
    """
    if hasattr(pipeline, "to_plotly_json"):
        return FigureView(pipeline)
    target, given, code = pipeline, arguments, None
    if isinstance(pipeline, Runs | PastRun):
        return view_of_runs(pipeline)
    if is_table(pipeline):
        pipeline = trace_of(pipeline) or tracing.trace(plan_of_frame(pipeline))
    pipeline, arguments = tracing.with_arguments(pipeline, args, arguments)
    if isinstance(pipeline, PlainCode):
        code, pipeline = pipeline, tracing.trace(pipeline, memory_budget=memory_budget)
    trace, options = None, arguments
    if isinstance(pipeline, Trace):
        # The trace of a function does not say where its arguments came from.
        can_run = code or not isinstance(pipeline.pipeline, PlainCode | None)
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
    subject = _code_subject(code, target, args, given) if code else _subject(target, pipeline, plan)
    opening = Opening(pipeline, plan, trace, options, step, panel, reuse, memory_budget, subject)
    draft = None
    with suppress(DraftError):
        draft = draft_of(pipeline)
    view = Builder(draft, opening) if draft else Workbench(opening)
    if pinned:
        view.pin(pinned)
    return view


def show_cell(trace: Trace) -> Workbench:
    """The widget under a `%%workbench` cell."""
    return Workbench(Opening(NO_PLAN, NO_PLAN, trace, subject=Subject.of_cell(NO_PLAN)))


def _code_subject(code: PlainCode, target: Any, args: Any, keywords: dict[str, Any]) -> Subject:
    if isinstance(target, str | PathLike):
        return Subject([Given(code)], script=Path(target).expanduser().absolute())

    def make(function: Any, /, *args: Any, **keywords: Any) -> Any:
        return as_pipeline(function, args, keywords) or _refuse(function)

    return Subject.of(target, make, args, keywords)


def _subject(target: Any, pipeline: Any, plan: Plan) -> Subject:
    """`pipeline` is what `target` has come down to."""
    if pipeline is NO_PLAN:
        return Subject.of(target, lambda now: now)
    if is_table(target):
        return Subject.of(target, lambda now: plan_of_frame(now) if is_table(now) else _refuse(now))
    form, renew = form_of(pipeline), plan.latest and not isinstance(pipeline, Plan)

    def make(now: Any) -> Any:
        now = now.pipeline if isinstance(now, Trace) else now
        if form_of(now) != form:
            _refuse(now)
        latest = plan_of(now).latest if renew else None
        return latest() if latest else now

    # A trace follows its pipeline's variable, if that has one.
    subjects = [Subject.of(each, make) for each in (pipeline, target)]
    return next((subject for subject in subjects if subject.name), subjects[0])


def _refuse(value: Any) -> NoReturn:
    raise TypeError(
        f"What this view was shown from is now of the type {type(value).__name__}. "
        "Run the view's cell again."
    )


def build(
    pipeline: Plannable
    | Trace
    | pd.DataFrame
    | str
    | PathLike[str]
    | Sequence[str | PathLike[str]]
    | None = None,
    *,
    form: FormName | None = None,
    trust: bool = False,
    **arguments: Any,
) -> Builder:
    """The widget with its forms open. Its `pipeline` is what it has built.

    Start from nothing, a data file, a URL, a frame, a saved `.py` or YAML file, or a pipeline,
    which is never changed. `form` overrules what a file looks like. A saved file's own code runs
    only with `trust`. `arguments` are those of `show`.

    >>> view = build(wb.demo.market_csv())
    >>> type(view.pipeline.sources[0]).__name__
    'CsvSource'
    """
    if form not in (None, *get_args(FormName)):
        raise ValueError(f"`form` is one of {', '.join(get_args(FormName))}; not {form!r}.")
    is_data = isinstance(pipeline, str | PathLike | pd.DataFrame | list | tuple)
    if pipeline is None or is_data:
        view = Builder(None, Opening(BLANK, BLANK))
    else:
        draft_of(pipeline.pipeline if isinstance(pipeline, Trace) else pipeline)
        view = cast(Builder, show(pipeline, **arguments))
    view.welcome.form, view.welcome.arguments = form, arguments
    view.edit()
    if is_data:
        view.welcome.open(pipeline, trust=trust)
    elif pipeline is not None and form == "assets":
        view.change(view.welcome.completed(view.draft))
    view.wait()
    return view
