"""The graph of values that recorded code made. Some of its nodes become steps."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.engine.context import Report
from workbench.engine.plan.captions import StepKind
from workbench.engine.snapshots import Snapshot
from workbench.engine.trace.step_record import StepRecord
from workbench.stepping.operation import Call, Operand, Operation
from workbench.stepping.syntax.sites import Site
from workbench.stepping.values import TABLES, Kind

if TYPE_CHECKING:
    from workbench.stepping.graph.scopes import Scope

_ORDER = count()


@dataclass(frozen=True, eq=False)
class Use:
    """Stands for an `Operand` until one is asked for, so that its table may leave memory."""

    node: "Node"


@dataclass(frozen=True, eq=False)
class Recipe:
    """An `Operation` without its result. `df.groupby("k")` has one, which later calls extend."""

    site: Site | None
    """That of its first call."""
    subject: Use | None = None
    calls: tuple[Call, ...] = ()
    uses: tuple[Use, ...] = ()
    """The operands other than the subject."""
    unseen: tuple["Node", ...] = ()
    """What it also read, by a way that no rule can follow, such as a dict made from a frame."""
    function: Callable[..., Any] | None = None
    part: int | None = None
    scope: Mapping[str, Any] = field(default_factory=dict)
    ruled: bool = True
    """Whether the calls are complete and of the kind that rules describe."""
    parts: tuple[Any, ...] = ()

    @property
    def operands(self) -> tuple[Use, ...]:
        return (self.subject, *self.uses) if self.subject else self.uses

    @property
    def nodes(self) -> tuple["Node", ...]:
        return (*(use.node for use in self.operands), *self.unseen)

    @property
    def name(self) -> str:
        return ".".join(call.name for call in self.calls)


@dataclass(eq=False)
class Node:
    """One value, as it was when it was made or changed."""

    snapshot: Snapshot
    kind: Kind
    site: Site | None
    recipe: Recipe | None = None
    step_kind: StepKind = "transform"
    name: str = ""
    """Where the step is not to be named after its operation."""
    title: str = ""
    variable: str = ""
    """The expression by which it was last seen."""
    scope: "Scope | None" = None
    fused: bool = False
    """It is part of another step, unless a variable holds it."""
    held: bool = False
    """It is a step of its own, if a step ever reads it."""
    constant: bool = False
    """The code made it from no table, so it is no input."""
    copy_of: StepRecord | None = None
    """The record that has the same table, row for row."""
    is_copy: bool = False
    """It has the cells of the one node that it reads."""
    dimensions: int = 0
    """For a table: 1 or 2."""
    overwritten: bool = False
    """Its snapshot was written to, and proves nothing any more."""
    chosen_by: tuple["Node", ...] = ()
    """What the `if` statements read that let it be made."""
    is_filled: bool = False
    """A later operation fills its gaps."""
    record: StepRecord | None = None
    run: object = None
    """Stands for the recording that has `record`."""
    seconds: float = 0.0
    report: Report | None = None
    order: int = field(default_factory=_ORDER.__next__)

    @property
    def is_table(self) -> bool:
        return self.kind in TABLES

    @property
    def reads(self) -> tuple["Node", ...]:
        return (*self.recipe.nodes, *self.chosen_by) if self.recipe else ()

    @property
    def table(self) -> pd.DataFrame:
        table = self.snapshot.table
        assert table is not None
        return table

    @property
    def operation(self) -> Operation | None:
        """`None` where no rule can apply. It is not kept, so that its tables may leave memory."""
        recipe = self.recipe
        if recipe is None or not recipe.ruled or not recipe.calls:
            return None
        if any(node.kind is Kind.FOREIGN for node in (self, *recipe.nodes)):
            return None
        return operation_of(recipe, self.snapshot.value)


def operation_of(recipe: Recipe, result: Any) -> Operation:
    operands = {use: Operand(at, use.node.snapshot.value) for at, use in enumerate(recipe.operands)}

    def filled(value: Any) -> Any:
        kind = type(value)
        if kind is Use:
            return operands[value]
        if kind is slice:
            return slice(*filled((value.start, value.stop, value.step)))
        if kind is dict and _may_hold_uses(value.values()):
            return {key: filled(item) for key, item in value.items()}
        if kind in (list, tuple) and _may_hold_uses(value):
            return kind(map(filled, value))
        return value

    calls = recipe.calls
    if recipe.uses:
        calls = tuple(Call(call.name, filled(call.args), filled(call.kwargs)) for call in calls)
    return Operation(
        filled(recipe.subject),
        calls,
        result,
        tuple(operands.values()),
        recipe.function,
        recipe.part,
        filled(recipe.scope),
        recipe.parts,
    )


def with_values(argument: Any) -> Any:
    """With the value of each `Use` in its place."""
    if type(argument) is Use:
        return argument.node.snapshot.value
    if type(argument) is slice:
        return slice(*with_values((argument.start, argument.stop, argument.step)))
    return (
        type(argument)(map(with_values, argument)) if type(argument) in (list, tuple) else argument
    )


def _may_hold_uses(items: Iterable[Any]) -> bool:
    return not {Use, slice, dict, list, tuple}.isdisjoint(map(type, items))
