"""A pipeline of any form, described as a graph of named steps."""

import inspect
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from typing import Any, Literal, Protocol

import pandas as pd

from workbench.engine.actions import Action, CaseBook
from workbench.engine.cell_origins import CellOrigins
from workbench.engine.cells import Positions
from workbench.engine.columns import list_names, suggest_column
from workbench.engine.held import SpanCache
from workbench.engine.partitions import PartitionBoard
from workbench.engine.tallies import Tally

StepKind = Literal["source", "join", "transform", "check", "asset"]
Picture = Literal["outages", "rows_per_day", "marked_series", "distributions"]

ColumnOrigins = Mapping[Hashable, Sequence[tuple[int, Hashable]] | None]
"""Output column to the (input's position, column) pairs that it is made from; `None` if unknown."""

RowLinks = Mapping[Hashable, Sequence[tuple[Hashable, Positions | None]]]
"""Output column to each input column that it reads, with the last row read for each output row.

-1 is no row, and `None` is each row's own time or bin.
"""


@dataclass(frozen=True, eq=False)
class Step:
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
    has_formulas: bool = False
    """It works out the user's own arithmetic, which may treat any value in its own way."""
    reuse_key: Callable[[], str] | None = None
    """A digest of all that decides the value apart from the inputs; `None` means never reuse."""
    configured_by: object = None
    """The object whose settings decide a source's value, where `function` takes more."""
    input_files: Callable[[], str] | None = None
    """A digest of the sizes and modification times of the files that the step reads."""
    concurrent: bool = False
    """Whether it may run beside other steps. The rest run one at a time, in order."""
    retry: Callable[[int, Exception], float | None] | None = None
    """Given the count of attempts made and the error: seconds to wait, or `None` to give up."""

    title: str = ""
    group: str = ""
    settings: str = ""
    timezone: str | None = None
    """The zone of a naive index in this step's frame, where that is not the plan's."""
    to_frame: Callable[[Any], pd.DataFrame] | None = None
    """How to show a value that is not a frame. An iterator arrives as a list."""
    to_row: Callable[[Any, int], Any] | None = None
    """One row of the value exactly as it is, where its frame would blur absent and null."""
    tallies: Callable[[Any], Sequence[Tally]] | None = None
    details: Callable[[], Mapping[str, Sequence[tuple[str, str]]]] | None = None
    """Titled lists of names and values, such as a schema or settings. Secrets are masked."""
    cache: SpanCache | None = None
    subplan: Callable[[], "Plan"] | None = None
    """The preview plan of the pipeline that this step wraps."""
    column_origins: Callable[[Sequence[Sequence[Hashable]]], ColumnOrigins | None] | None = None
    """Called with the column names of each input."""
    cell_origins: Callable[..., CellOrigins | None] | None = None
    """Called with the input frames, the output frame, a column and a row's position in it."""
    row_links: Callable[[pd.DataFrame, pd.DataFrame], RowLinks | None] | None = None
    """Called with the input and the output. Without an answer, look-ahead is found by probing."""
    picture: Picture | None = None
    """For a check: the kind of plot that shows its result."""
    marks: Callable[..., pd.DataFrame] | None = None
    """For a check, with the arguments of `function`: each stretch at fault, one per row."""

    @property
    def label(self) -> str:
        """What people call it."""
        return self.title or self.name

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.inputs, *self.columns_from, *self.after)))


@dataclass(frozen=True)
class Argument:
    """A run argument, described so that a view can offer a control for it."""

    name: str
    kind: Literal["date", "integer", "text"]
    value: Any = None
    suggested: Any = None
    """What a view fills in when there is no value."""
    pinned: Any = None
    """A JSON value that will mean on any later day what `value` means now, where they differ."""


@dataclass(frozen=True, eq=False)
class Plan:
    steps: Sequence[Step]
    name: str = "pipeline"
    form: str = ""
    """A label for people. Views decide what to show by `capabilities`, never by this."""
    result: str | None = None
    """The step whose value is the outcome of a run."""
    timezone: str | None = None
    span: tuple[pd.Timestamp, pd.Timestamp] | None = None
    """The time that the run covers, with the end excluded."""
    arguments: Sequence[Argument] = ()
    capabilities: frozenset[str] = frozenset()
    unready: str | None = None
    """Why this plan can be shown but not run, such as a missing argument."""
    volatile_columns: frozenset[str] = frozenset()
    """Those that differ on every fetch, which a view's stable summary leaves out."""
    actions: Sequence[Action] = ()
    partitions: PartitionBoard | None = None
    cases: CaseBook | None = None
    latest: Callable[[], Any] | None = None
    """The pipeline as it is now defined, where running its cell again replaces it."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "steps", _in_order(self.steps))

    @cached_property
    def by_name(self) -> Mapping[str, Step]:
        return {step.name: step for step in self.steps}

    def step(self, name: str) -> Step:
        if name not in self.by_name:
            raise UnknownStepError(
                f"There is no step {name!r}. {suggest_column(name, self.by_name)}"
                f"The steps are {list_names(list(self.by_name), limit=30)}."
            )
        return self.by_name[name]


class UnknownStepError(KeyError):
    def __str__(self) -> str:
        return str(self.args[0])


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


def number_repeats(names: Iterable[str]) -> list[str]:
    """`a, b, a` becomes `a, b, a#2`."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return numbered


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
