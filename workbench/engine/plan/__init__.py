"""A pipeline of any form, described as a graph of named steps."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from typing import TYPE_CHECKING, Any, Protocol

import pandas as pd

from workbench.engine.outcomes.tallies import Tally
from workbench.engine.plan.actions import Action, CaseBook
from workbench.engine.plan.captions import Argument, Capability, Caption, Overview, StepKind
from workbench.engine.plan.partition_board import PartitionBoard
from workbench.engine.plan.span_cache import SpanCache
from workbench.engine.snapshots import Snapshot
from workbench.engine.tables.column_errors import list_names, suggest_column
from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.engine.context import Report
    from workbench.engine.links import StatedLinks
    from workbench.engine.trace.step_record import StepRecord


@dataclass(frozen=True)
class Display:
    """How to show more of a step than a table shows. Each is called when a view first asks."""

    to_frame: Callable[[Any], pd.DataFrame] | None = None
    """For a value that is not a table. An iterator arrives as a list."""
    to_row: Callable[[Any, int], Any] | None = None
    """One row of the value exactly as it is, where its frame would blur absent and null."""
    tallies: Callable[[Any], Sequence[Tally]] | None = None
    details: Callable[[], Mapping[str, Sequence[tuple[str, str]]]] | None = None
    """Titled lists of names and values, such as a schema or settings. Secrets are masked."""
    marks: Callable[..., pd.DataFrame] | None = None
    """For a check, given its inputs and `columns_from`: each stretch at fault, one per row."""
    subplan: Callable[[], "Plan"] | None = None
    """The preview plan of the pipeline that this step wraps."""


@dataclass(frozen=True)
class Part:
    """Of a source that reads only a part of its input, such as the first rows."""

    extent: Any
    """Which part. The step's `reuse_key` leaves it out."""
    cut_from: "Callable[[StepRecord], tuple[Any, Report] | None]"
    """Its value and report, if the record of another part holds them."""


@dataclass(frozen=True, eq=False)
class Step:
    """One call that a plan makes, with what it needs and how a trace describes it."""

    name: str
    kind: StepKind
    function: Callable[..., Any]
    """Sync or async. It is called with the values of `inputs`, in order."""
    inputs: tuple[str, ...] = ()
    columns_from: tuple[str, ...] = ()
    """Earlier steps whose column names follow the inputs as arguments; their data may be gone."""
    after: tuple[str, ...] = ()
    """Steps that must succeed first, although their values are not needed."""

    user_code: bool = True
    """In a trace, user code works on copies, and runs every time unless it is a source."""
    reuse_key: Callable[[], str] | None = None
    """A digest of all that decides the value apart from the inputs; `None` means never reuse."""
    part: Part | None = None
    configured_by: object = None
    """What holds a source's settings. An edit to a file that they name rules out reuse."""
    cache: SpanCache | None = None
    """What a source holds already, which a view can list and renew."""
    concurrent: bool = False
    """Whether it may run beside other steps. The rest run one at a time, in order."""
    retry: Callable[[int, Exception], float | None] | None = None
    """Given the count of attempts made and the error: seconds to wait, or `None` to give up."""

    links: "Callable[[StepRecord], StatedLinks | None] | None" = None
    """Where its cells came from, asked of its record on demand. With none, they are inferred."""
    caption: Caption = field(default_factory=Caption)
    display: Display = field(default_factory=Display)

    @property
    def label(self) -> str:
        """What people call it."""
        return self.caption.title or self.name

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.inputs, *self.columns_from, *self.after)))


@dataclass(frozen=True, eq=False)
class Plan:
    """How to run a pipeline. The fields that it shares with `Overview` mean what they do there."""

    steps: Sequence[Step]
    name: str = "pipeline"
    form: str = ""
    result: str | None = None
    """The step whose value is the outcome of a run."""
    timezone: str | None = None
    span: tuple[pd.Timestamp, pd.Timestamp] | None = None
    arguments: Sequence[Argument] = ()
    capabilities: frozenset[Capability] = frozenset()
    volatile_columns: frozenset[str] = frozenset()
    unready: str | None = None
    """Why this plan can be shown but not run, such as a missing argument."""
    open_ended: bool = False
    """Its one step appends the real steps to `inner_trace()` as it runs, and they are the trace."""
    always_recorded: bool = False
    """A check reads the records of the steps before it, so even a real run keeps them."""
    call: Snapshot | None = None
    actions: Sequence[Action] = ()
    partitions: PartitionBoard | None = None
    cases: CaseBook | None = None
    latest: Callable[[], Any] | None = None
    """The pipeline as it is now defined, where running its cell again replaces it."""

    @property
    def overview(self) -> Overview:
        return Overview(**{each.name: getattr(self, each.name) for each in fields(Overview)})

    def __post_init__(self) -> None:
        object.__setattr__(self, "steps", _in_order(self.steps))

    @cached_property
    def by_name(self) -> Mapping[str, Step]:
        return {step.name: step for step in self.steps}

    def step(self, name: str) -> Step:
        if name not in self.by_name:
            raise UnknownStepError(name, list(self.by_name))
        return self.by_name[name]


class UnknownStepError(WorkbenchError, KeyError):
    def __str__(self) -> str:
        name, known = self.args
        return (
            f"There is no step {name!r}. {suggest_column(name, known)}"
            f"The steps are {list_names(known, limit=30)}."
        )


class Plannable(Protocol):
    @property
    def _plan_(self) -> Callable[..., Plan]:
        """Takes `preview` and the run arguments, and describes a run, fetching nothing.

        The steps of a preview write nothing.
        """


def plan_of(pipeline: Plannable | Plan, **arguments: Any) -> Plan:
    """The preview plan of a pipeline of any form."""
    if isinstance(pipeline, Plan):
        if arguments:
            raise TypeError(f"A Plan has its arguments already; remove {', '.join(arguments)}.")
        return pipeline
    if not hasattr(type(pipeline), "_plan_"):
        pipeline = _adapted(pipeline)
    taken = [name for name in inspect.signature(pipeline._plan_).parameters if name != "preview"]
    open_ended = inspect.getfullargspec(pipeline._plan_).varkw
    if not open_ended and (unknown := [name for name in arguments if name not in taken]):
        raise TypeError(f"This pipeline takes {list_names(taken)}, not {list_names(unknown)}.")
    return pipeline._plan_(preview=True, **arguments)


def _adapted(foreign: object) -> Plannable:
    from importlib.metadata import entry_points

    packages = {cls.__module__.partition(".")[0] for cls in type(foreign).__mro__}
    for adapter in entry_points(group="workbench.adapters"):
        if adapter.name in packages and (pipeline := adapter.load()(foreign)):
            return pipeline
    raise TypeError(f"Expected a pipeline, such as a DataPipeline, not {type(foreign)}.")


def _in_order(steps: Sequence[Step]) -> tuple[Step, ...]:
    """Each step after those it needs, and otherwise as listed."""
    position = {step.name: index for index, step in enumerate(steps)}
    for index, step in enumerate(steps):
        if position[step.name] != index:
            raise ValueError(f"Two steps are named {step.name!r}. Rename one.")
        if unknown := [name for name in step.needs if name not in position]:
            raise ValueError(f"Step {step.name!r} needs {unknown}, which the plan does not have.")
    graph = TopologicalSorter({step.name: step.needs for step in steps})
    try:
        graph.prepare()
    except CycleError as error:
        raise ValueError(f"These steps form a cycle: {' → '.join(error.args[1])}.") from None
    ready: list[int] = []
    ordered = []
    while graph.is_active():
        for name in graph.get_ready():
            heappush(ready, position[name])
        ordered.append(steps[heappop(ready)])
        graph.done(ordered[-1].name)
    return tuple(ordered)
