"""Recording a notebook's cells as IPython runs them, and the steps behind a frame across cells."""

import ast
import builtins
import linecache
import sys
from dataclasses import dataclass, replace
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

from workbench.engine.plan.captions import Overview
from workbench.engine.run.tracer import copy_of, with_time_axis
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.stepping.graph.nodes import Recipe
from workbench.stepping.graph.recording import Recording
from workbench.stepping.graph.tracker import Derived, Tracked, Tracker
from workbench.stepping.recorder.activation import Activation
from workbench.stepping.recorder.arguments import nodes_of
from workbench.stepping.recorder.failures import record_failure
from workbench.stepping.recorder.hooks import Hooks
from workbench.stepping.syntax.programs import Program
from workbench.stepping.syntax.rewriter import Rewriter
from workbench.stepping.syntax.sites import SourceFile
from workbench.stepping.values import TABLES, kind_of
from workbench.stepping.ways_in.scripts import last_table

_BUILTIN = "<workbench>"
"""IPython compiles a cell itself, so its hooks need a name. No code can spell this one."""


class _Ended:
    """For a generator expression that outlives its cell: its loop is not recorded."""

    def __getattr__(self, _: str) -> None:
        return None


class _RunningCells:
    def __getattr__(self, _: str) -> _Ended:
        return _Ended()


@dataclass(frozen=True)
class _Place:
    order: int
    files: dict[str, str]
    stands_for: StepRecord | None = None
    """For a source that is a frame of an earlier cell."""


# They refer to nothing but what a live object descends from.
_TRACKER = Tracker()
_PLACES: WeakKeyDictionary[StepRecord, _Place] = WeakKeyDictionary()
_RUNNING = _RunningCells()
_OPEN: list["Cell"] = []
_NUMBERS = count()


class Cell:
    """One run of one cell. It keeps in `variables` what later cells must know of its variables."""

    def __init__(self, variables: dict[str, Any]) -> None:
        self.recording = Recording(Trace(Overview("cell", "code", open_ended=True)), _TRACKER)
        self.activation: Activation | None = None
        self.file, self._name = SourceFile("", ""), f"cell{next(_NUMBERS)}"
        self.variables = variables

    def rewritten(self, tree: ast.Module) -> ast.Module:
        rewriter = Rewriter(self.file, self._hooks)
        opening = [each for each in tree.body if getattr(each, "module", "") == "__future__"]
        after = tree.body.index(opening[-1]) + 1 if opening else 0
        if not (body := rewriter.module(tree.body[after:])):
            return tree
        program = Program(rewriter.sites, rewriter.statements)
        self.activation = Activation(self.recording, program, self.recording.root)
        self.activation.variables = self.variables
        hooks = Hooks(self.activation)
        vars(hooks)["opened"] = self._learn_text
        setattr(_RUNNING, self._name, hooks)
        _OPEN.append(self)
        setattr(builtins, _BUILTIN, _RUNNING)
        first = ast.Expr(ast.Call(ast.Attribute(self._hooks(), "opened", ast.Load()), [], []))
        tree.body[after:] = [ast.copy_location(first, body[0]), *body]
        return tree

    def _keep_for_later(self, now: Activation, namespace: dict[str, Any]) -> None:
        """What unrecorded code or an `if` made of tables must not pass for given later."""
        for name, nodes in now.unwatched.items():
            if (
                nodes
                and kind_of(value := namespace.get(name)) in TABLES
                and not _TRACKER.get(value)
            ):
                facts = {"name": name, "title": f"{name}, from code that was not recorded"}
                recipe, root = Recipe(None, unseen=nodes), self.recording.root
                self.recording.commit(self.recording.made(value, None, recipe, root, **facts).node)
        for name, nodes in now.decided.items():
            value = namespace.get(name)
            identity, known = self.variables.get(name, (None, None))
            is_followed = isinstance(known, Tracked) and identity == id(value)
            if kind_of(value) not in TABLES and not is_followed:
                self.variables[name] = id(value), Derived(nodes_of(known, Derived(nodes)))

    def _hooks(self) -> ast.expr:
        return ast.Attribute(ast.Name(_BUILTIN, ast.Load()), self._name, ast.Load())

    def _learn_text(self) -> None:
        self.file.name = sys._getframe(1).f_code.co_filename
        self.file.text = "".join(linecache.getlines(self.file.name))

    def finish(self, error: BaseException | None, namespace: dict[str, Any]) -> Trace:
        """Its own steps, in which a frame of an earlier cell is a source."""
        if self.activation:
            _OPEN.remove(self)
            if isinstance(error, Exception):
                record_failure(self.activation, error)
            self.activation.leave(None)
            self._keep_for_later(self.activation, namespace)
        vars(_RUNNING).pop(self._name, None)
        _TRACKER.keep_only(namespace.values())
        for name, (identity, _) in list(self.variables.items()):
            if name not in namespace or id(namespace[name]) != identity:
                del self.variables[name]
        trace = self.close()
        trace.cancelled = isinstance(error, KeyboardInterrupt)
        trace.result_step = None if error else last_table(trace)
        return with_time_axis(trace)

    def close(self) -> Trace:
        trace = self.recording.root.trace
        self.place_steps()
        self.recording.close()
        return trace

    def place_steps(self) -> None:
        trace, bridges = self.recording.root.trace, self.recording.bridges
        earlier = {bridge: node.record for node, bridge in bridges.items()}
        for step in trace:
            _PLACES.setdefault(step, _Place(next(_NUMBERS), trace.files, earlier.get(step)))


def trace_of(value: Any) -> Trace | None:
    """The steps that made a live frame, in any recorded cells; `None` if none of them did."""
    found = _TRACKER.get(value) if kind_of(value) in TABLES else None
    if not isinstance(found, Tracked):
        return None
    for running in _OPEN:  # It is asked from within a cell, which may just have made the frame.
        if running.activation and found.node.record is None:
            running.activation.flush(final=False)
            running.recording.commit(found.node)
        running.place_steps()
    if found.node.record is None or _outermost(found.node.record) not in _PLACES:
        return None
    name = found.node.variable or "DataFrame"
    if not found.watch.holds_for(value):
        cell = Cell({})
        found = cell.recording.changed(value, found, None, cell.recording.root)
        cell.recording.commit(found.node)
        cell.close()
    assert found.node.record
    trace, copies = Trace(Overview(name, "code", open_ended=True)), dict[StepRecord, StepRecord]()
    for step in _behind(found.node.record):
        if original := _PLACES[step].stands_for:
            copies[step] = copies[original]
        else:
            trace.files |= _PLACES[step].files
            _copy_into(trace, step, copies)
    trace.result_step = copies[found.node.record]
    return with_time_axis(trace)


def _outermost(step: StepRecord) -> StepRecord:
    while step.parent:
        step = step.parent
    return step


def _behind(last: StepRecord) -> list[StepRecord]:
    """The outermost steps that lead to it, in the order in which they ran."""
    found: set[StepRecord] = set()
    pending: list[StepRecord] = [last]
    while pending:
        step = _outermost(pending.pop())
        if step in _PLACES and step not in found:
            found.add(step)
            pending += filter(None, (*step.inputs, _PLACES[step].stands_for))
    return sorted(found, key=lambda step: _PLACES[step].order)


def _copy_into(trace: Trace, step: StepRecord, copies: dict[StepRecord, StepRecord]) -> None:
    """A record belongs to one trace, where its name is unique."""
    inputs = tuple(copies[given] for given in step.inputs)
    name = step.name.partition("#")[0]
    copy = replace(step, name=name, inputs=inputs, report=replace(step.report))
    if inner := step.report.inner_trace:
        copy.nest(copy_of(inner, inner.budget, copies))
    copies[step] = trace.append(copy)
