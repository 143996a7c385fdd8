"""One run of recorded code: its nodes, and the steps that are made of them."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from workbench.engine import context
from workbench.engine.links import Link, Rows
from workbench.engine.outcomes.events import Event
from workbench.engine.plan.captions import Caption
from workbench.engine.trace.step_record import OnDemand, StepRecord
from workbench.engine.trace.tree import Trace
from workbench.stepping.graph.fused_links import Fusion
from workbench.stepping.graph.keeper import Keeper
from workbench.stepping.graph.nodes import Node, Recipe
from workbench.stepping.graph.scopes import Effort, Scope
from workbench.stepping.graph.stand_ins import STAND_INS
from workbench.stepping.graph.step_names import caption_of, name_of, title_of
from workbench.stepping.graph.tracker import Tracked, Tracker
from workbench.stepping.syntax.sites import Site, masked_lines
from workbench.stepping.values import Kind, cells_read, frozen, kind_of

MOST_IN_A_RUN = Effort(steps=2_000, operations=10_000, cells=500_000_000)
"""Past any of these, helpers are no longer entered, and loops are only counted."""

_SEPARATE_SIDES = ("pandas.concat",)


class Recording:
    def __init__(self, trace: Trace, tracker: Tracker, *, takes_messages: bool = False) -> None:
        self.root, self.tracker = Scope(trace, MOST_IN_A_RUN), tracker
        self.effort = Effort()
        self.idle: Counter[object] = Counter()
        """For each loop and function: how often in a row it has run without touching a table."""
        self.is_over = False
        self.token = object()
        self.raised: Any = None
        """Where the latest exception arose, in case nothing handles it."""
        self.step, self.stand_ins = context.current(), STAND_INS.get()
        self.bridges: dict[Node, StepRecord] = {}
        """The sources that stand for records of earlier cells."""
        self.handed_over: tuple[Node, ...] = ()
        """What other threads were given. A table that then turns up may be made of it."""
        self.on_close: list[Callable[[], None]] = []
        self.keeper = Keeper(trace.budget, tracker)
        self._takes_messages = takes_messages
        self._empty: dict[StepRecord, Fusion] = {}
        self._stacked: set[StepRecord] = set()
        """Each `concat` that has rows. It is no mistake that one turn of a loop gave it none."""
        self._testing: set[StepRecord] = set()
        """The steps with rows that count or test a table, which may well have none."""
        self._notes: dict[str, bool] = {}
        self._lock = threading.RLock()

    def spend(self, steps: int = 0, operations: int = 0, cells: int = 0) -> None:
        self.effort = self.effort.plus(Effort(steps, operations, cells))

    def is_full(self, scope: Scope) -> bool:
        if any(spent >= most for spent, most in zip(self.effort, self.root.limit, strict=True)):
            self.note(
                "The recording is full. From here on, helpers are not entered, "
                "and loops are only counted."
            )
        return any(spent >= most for spent, most in zip(self.effort, scope.limit, strict=True))

    def close(self) -> None:
        """Nodes may outlive the recording, and must not keep its other steps alive."""
        trace = self.root.trace
        if trace.steps:
            self.tell(trace.steps[-1])
        if self._empty and trace.steps:
            needed = _needed(trace, self._testing)
            needed_whole = _needed(trace, self._testing | self._stacked)
            while self._empty:
                record, fusion = self._empty.popitem()
                fusion.is_aside = record not in (needed_whole if _is_looped(record) else needed)
        self._stacked, self._testing = set(), set()
        self.keeper.close()
        _mask_again(trace, cache(masked_lines))
        self.is_over, self.raised, self.root.is_open = True, None, False
        self.root.trace = Trace(trace.overview, (), trace.budget)
        while self.on_close:
            self.on_close.pop()()

    def note(self, text: str) -> None:
        """A warning about the recording itself, which the next step shows."""
        self._notes.setdefault(text, False)

    def stumbled(self, error: Exception) -> None:
        logging.getLogger("workbench").debug("A hook failed.", exc_info=error)
        self.note(f"Some of this code could not be recorded ({type(error).__name__}).")

    def made(
        self, value: Any, site: Site | None, recipe: Recipe | None, scope: Scope, **facts: Any
    ) -> Tracked:
        """A node for the value as it is now, which the value stands for from here on."""
        kind, kept = kind_of(value), frozen(value)
        snapshot = self.keeper.snapshot(kept, recipe, is_source=facts.get("step_kind") == "source")
        node = Node(snapshot, kind, site, recipe, scope=scope, **facts)
        node.dimensions = len(kept.shape) if node.is_table else 0
        self.keeper.watch_over(node)
        if kind is Kind.ARRAY:
            self.keeper.expose(value)
        self.spend(operations=1, cells=cells_read(kept))
        return self.tracker.track(value, node, kept)

    def source(self, value: Any, name: str, site: Site | None = None) -> Tracked:
        return self.made(
            value, site, None, self.root, step_kind="source", name=name, title=name, held=True
        )

    def changed(
        self, value: Any, was: Tracked, site: Site | None, scope: Scope, also: Iterable[Node] = ()
    ) -> Tracked:
        """For a value that was changed where the recorder could not see how."""
        if was.watch.overwritten:
            was.node.overwritten = True
        name = f"{was.node.variable or name_of(was.node)} changed"
        read = tuple(dict.fromkeys((was.node, *also)))
        tracked = self.made(value, site, None, scope, name=name, title=name, held=True)
        tracked.node.recipe = Recipe(site, unseen=read, ruled=False)
        tracked.node.variable = was.node.variable
        if was.watch.only_renamed(value):
            was.node.held, tracked.node.is_copy = True, True
            tracked.node.recipe = Recipe(site, unseen=(was.node,), ruled=False)
        return tracked

    def commit(self, *nodes: Node) -> StepRecord:
        """Make their records, after those of the nodes that they read, and give the last one's."""
        with self._lock:
            for node in nodes:
                node.held = True
            wanted, pending = {}, list(nodes)
            while pending:
                if (each := pending.pop()).record is None and each not in wanted:
                    wanted[each] = parts = self._parts(each)
                    pending += parts[1]
            for each in sorted(wanted, key=lambda each: each.order):
                self._append(each, *wanted[each])
            return self._record_of(nodes[-1])

    def inputs_of(self, nodes: Iterable[Node]) -> tuple[StepRecord, ...]:
        """The records that these nodes are, or are fused from."""
        found = (leaf for n in nodes for leaf in ([n] if _stands(n) else self._parts(n)[1]))
        return tuple(dict.fromkeys(map(self.commit, found)))

    def _parts(self, root: Node) -> tuple[list[Node], list[Node]]:
        """The nodes that are fused into it, and those that are its inputs, the subject first."""
        fused: dict[Node, None] = {}
        inputs: dict[Node, None] = {}
        pending = list(reversed(root.reads))
        while pending:
            node = pending.pop()
            if node.constant or node in fused:
                continue
            if _stands(node) or (node in root.reads and root.step_kind in ("join", "output")):
                inputs[node] = None
            else:
                fused[node] = None
                pending += reversed(node.reads)
        return sorted(fused, key=lambda node: node.order), list(inputs)

    def _append(self, node: Node, fused: list[Node], read: list[Node]) -> None:
        positions, sides = {each: at for at, each in enumerate(read)}, []
        if node.recipe and (node.step_kind == "join" or node.recipe.name in _SEPARATE_SIDES):
            operands = [use.node for use in node.recipe.operands]
            if all(each in positions for each in operands):
                read = operands + [each for each in read if each not in operands]
                positions = {each: at for at, each in reversed(list(enumerate(read)))}
                sides = list(range(len(operands)))
        inputs = tuple(map(self._record_of, read))
        fusion = Fusion(node, fused, positions, sides)
        on_demand = OnDemand(links=fusion.links, findings=fusion.findings) if read else OnDemand()
        if node.copy_of:
            inputs, on_demand = (node.copy_of,), OnDemand(links=_same_cells)
        elif node.step_kind == "output" or node.is_copy:
            on_demand = OnDemand(links=_same_cells)
        record = StepRecord(
            name_of(node),
            node.step_kind if inputs else "source",
            node.snapshot,
            inputs,
            on_demand,
            caption_of(node, fused),
            seconds=sum(each.seconds for each in (node, *fused)),
        )
        record.report = node.report or record.report
        if record.shape and not record.shape[0]:
            self._empty[record] = fusion
        elif node.recipe and node.recipe.name == "pandas.concat":
            self._stacked.add(record)
        elif node.chosen_by or (node.recipe and node.recipe.name == "builtins.len"):
            self._testing.add(record)
        scope = (node.scope or self.root).nearest_open()
        self.add(record, scope if scope.is_open else self.root, node.site)
        node.record, node.run, node.scope = record, self.token, None

    def add(self, record: StepRecord, scope: Scope, site: Site | None) -> None:
        scope.add(record, site.file if site else None)
        self.spend(steps=1)
        self.tell(record)

    def tell(self, record: StepRecord) -> None:
        """Give it what has been said since the step before."""
        said = record.report.messages
        for text in [text for text, told in self._notes.items() if not told]:
            said.append(Event("message", record.name, text, "warning"))
            self._notes[text] = True
        if self._takes_messages and self.step and (record.inputs or record.report.provenance):
            said += [replace(event, step=record.name) for event in self.step.report.messages]
            self.step.report.messages.clear()

    def _record_of(self, node: Node) -> StepRecord:
        assert node.record
        if node.run is self.token:
            return node.record
        if node not in self.bridges:
            name = node.variable or node.record.name
            bridge = StepRecord(name, "source", node.snapshot, caption=Caption(title=name))
            self.bridges[node] = self.root.add(bridge, None)
        return self.bridges[node]


def _is_looped(step: StepRecord) -> bool:
    return step.parent is not None and (step.parent.kind == "loop" or _is_looped(step.parent))


def _needed(trace: Trace, tolerant: set[StepRecord]) -> set[StepRecord]:
    """The steps behind the result, or else the last step, and behind what was written."""
    needed = {trace.result_step or trace.steps[-1]}
    for step in reversed(list(trace.walk())):
        if step in needed or step.kind == "output":
            needed.update(s for s in step.reads if step not in tolerant or (s.shape and s.shape[0]))
    return needed


def _mask_again(trace: Trace, masked: Callable[[str], str]) -> None:
    """Code may have made a secret known after the first of its steps."""
    trace.files.update({name: masked(text) for name, text in trace.files.items()})
    for step in trace:
        caption, code = step.caption, step.caption.code
        if code and masked(code.text) != code.text:
            code = replace(code, text=masked(code.text))
            step.caption = replace(caption, title=title_of(code), code=code)
        if inner := step.report.inner_trace:
            _mask_again(inner, masked)


def _stands(node: Node) -> bool:
    return bool(node.record or node.held or node.step_kind != "transform")


def _same_cells(step: StepRecord) -> Sequence[Link] | None:
    table, given = step.table, step.inputs[0].table
    if table.shape != given.shape:
        return None
    columns: dict[int | None, tuple[int]] = {at: (at,) for at in range(table.shape[1])}
    return [Link(0, columns, Rows.same(len(table)), carries=True)]
