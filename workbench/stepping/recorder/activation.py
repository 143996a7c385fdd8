"""One call of one recorded function, script or cell: its statements, loops and helpers."""

import ast
import inspect
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from time import perf_counter
from types import CodeType
from typing import Any

from workbench.engine.params.code.syntax import nested_code
from workbench.engine.plan.captions import Caption
from workbench.engine.trace.step_record import StepRecord
from workbench.stepping.graph.nodes import Node, Recipe
from workbench.stepping.graph.recording import Recording
from workbench.stepping.graph.scopes import Scope
from workbench.stepping.graph.step_names import link_code, title_of
from workbench.stepping.graph.tracker import Derived, Tracked
from workbench.stepping.recorder.arguments import Callback, Seen, nodes_of, value_of
from workbench.stepping.recorder.estimator_stages import Stages, record_stages
from workbench.stepping.recorder.loops import MOST_IDLE, Loop
from workbench.stepping.recorder.observer import Given, Observer
from workbench.stepping.rules.tools.registry import users_rule
from workbench.stepping.syntax.programs import Program, function_in, program_of
from workbench.stepping.syntax.sites import Site
from workbench.stepping.values import TABLES, Kind, frozen, kind_of

DEEPEST = 24
"""Helpers inside one another. One below that is a single step."""
_REMEMBERED = 50
"""Among this many of its latest live tables, a loop or helper looks for its result."""


class Activation(Observer):
    def __init__(
        self,
        recording: Recording,
        program: Program,
        scope: Scope,
        caller: "Activation | None" = None,
    ) -> None:
        super().__init__(recording, scope)
        self.program, self.caller, self.own_scope = program, caller, scope
        self.code: CodeType | None = None
        self.original: Any = None
        """The function of which this runs a copy."""
        self.slots: dict[Site, Any] = {}
        """The values of the present statement's expressions, until an operation takes them."""
        self.loops: list[Loop] = []
        self.comprehensions: dict[Site, Loop] = {}
        self.helpers: list[Activation] = []
        self.made: list[Tracked] = []
        self.call: Site | None = None
        self.lent: Tracked | None = None
        """The table of which pandas gives this function a copy."""
        self.assigned: Given = []
        """For a function given to `assign`: the columns that come before its own."""
        self.callback: Callback | None = None
        self.enclosed: tuple[Node, ...] = ()
        """What the closure or partial that is called was made from."""
        self.outcome: Any = None
        self.is_over, self.depth = False, 0
        self.nests = caller is not None and scope is not caller.scope
        self.thread = threading.get_ident()
        self._began = recording.effort.operations

    def take(self, site: Site | None) -> Any:
        return self.slots.pop(site, None) if site else None

    def given(self, site: Site) -> Given:
        return [(keyword, each, self.take(each)) for keyword, each in site.arguments]

    def helper(
        self, site: Site, callee: Any, callback: Callback | None = None
    ) -> "Activation | None":
        """For the call of a function of the user's, unless it is to be one step."""
        recording, function = self.recording, function_in(callee)
        if function is None or self.depth >= DEEPEST or recording.is_full(self.scope):
            return None
        if recording.idle[function.__code__] >= MOST_IDLE or users_rule(callee):
            return None
        if (program := program_of(function)) is None:
            return None
        # Counted from here, so that a recursion which never returns a table ends too.
        recording.idle[function.__code__] += 1
        scope = self.scope
        # A decorator's wrapper and the function that it wraps are one helper.
        if not callback and getattr(self.original, "__wrapped__", None) is not function:
            record = StepRecord(function.__name__.strip("<>"), "transform")
            scope = scope.inner(record, site.file)
        helper = Activation(recording, program, scope, self)
        helper.original, helper.call, helper.callback = function, site, callback
        helper.depth, helper.enclosed = self.depth + 1, nodes_of(recording.tracker.get(callee))
        helper.called_under = self.choosing(site)
        self.helpers.append(helper)
        return helper

    def begin(self, site: Site, parameters: Sequence[Any]) -> None:
        self.thread, self.clock = threading.get_ident(), perf_counter()
        caller, tracker = self.caller, self.recording.tracker
        if caller is None:
            for name, value in zip(site.binds, parameters, strict=True):
                if found := tracker.get(value):
                    self.variables[name] = id(value), found
            return
        self._inherit(caller)
        strangers = (each for each in parameters if self._is_lent(each))
        if self.lent and self.call and (copy := next(strangers, None)) is not None:
            if self.assigned:
                recipe = caller.recipe(self.call, self.lent, "assign", self.assigned)
                self.recording.made(copy, self.call, recipe, self.scope, fused=True)
            else:
                tracker.track(copy, self.lent.node, frozen(copy))
        if self.callback:
            self.pending = caller.pending
        else:
            caller.flush(final=False)
        passed = [slot for slot in caller.slots.values() if type(slot) in (Tracked, Seen)]
        for name, value in zip(site.binds, parameters, strict=True):
            known = tracker.get(value) or next((s for s in passed if value_of(s) is value), None)
            if not known and any(value is each for each in self.original.__defaults__ or ()):
                known = next((k for at, k in caller.variables.values() if at == id(value)), None)
            if known:
                self.variables[name] = id(value), known.known if type(known) is Seen else known
        self._guess_parameters(dict(zip(site.binds, parameters, strict=True)), caller)

    def _guess_parameters(self, parameters: Mapping[str, Any], caller: "Activation") -> None:
        """Those of which nothing is known may have come through `*`, `**` or a partial."""
        arguments = self.call.arguments if self.call and not self.callback else ()
        slots = (caller.slots.get(each) for _, each in arguments)
        plain = (s for s in slots if type(s) is Seen or (type(s) is Tracked and not s.reference))
        lost = [s for s in plain if not any(value_of(s) is each for each in parameters.values())]
        unknown = [name for name in parameters if name not in self.variables]
        self.decide(unknown, (*nodes_of(*lost), *self.enclosed))
        self.decide(self.original.__code__.co_freevars, self.enclosed)

    def _inherit(self, caller: "Activation") -> None:
        """What is known of the variables that this function has from around it."""
        code = self.original.__code__
        names = {name for each in nested_code(code) for name in each.co_names}
        for name in names.union(code.co_freevars).difference(code.co_varnames, code.co_cellvars):
            owner = caller
            while owner.caller and name not in owner.variables and name not in owner.decided:
                owner = owner.caller
            if name in owner.variables:
                self.variables[name] = owner.variables[name]
            if name in owner.decided:
                self.decided[name] = owner.decided[name]

    def behind(self, names: Iterable[str]) -> tuple[Node, ...]:
        """What these variables hold, or were made from."""
        tracker, found = self.recording.tracker, list[Any]()
        outer = self.original.__globals__ if self.original else {}
        for name in names:
            known = self.variables[name][1] if name in self.variables else None
            live = known.live if type(known) is Tracked else None if known else outer.get(name)
            found += [tracker.get(live) or known, Derived(self.decided.get(name, ()))]
        return nodes_of(*found)

    def pass_over(self, code: str, scope: Mapping[str, Any]) -> None:
        """After code that ran unrecorded, as under `%time`."""
        names = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)]
        read = [name.id for name in names if isinstance(name.ctx, ast.Load)]
        stored = [name.id for name in names if isinstance(name.ctx, ast.Store)]
        tracked = (self.recording.tracker.get(scope.get(name)) for name in read)
        nodes = nodes_of(*tracked, Derived(self.behind(read)))
        self.unwatched |= dict.fromkeys(stored, nodes)
        self.decide(stored, nodes)

    def _is_lent(self, value: Any) -> bool:
        """`assign` gives one copy to each of its functions, and adds to it in between."""
        known = self.recording.tracker.get(value)
        return kind_of(value) in TABLES and (known is None or bool(self.assigned))

    def end_statement(self, site: Site) -> None:
        self.slots.clear()
        if site.guards:
            self.decide(site.binds, self.guarding(site).nodes)
        self.unwind(site.depth)
        self.flush(final=True)
        used, self.used = self.used, {}
        self._notice(used, site, [tracked.node for tracked in used if tracked.node.is_table])
        self.clock = perf_counter()

    def _notice(self, watched: Iterable[Tracked], site: Site, also: Sequence[Node] = ()) -> None:
        """Give a step to each of these tables that has changed without one."""
        for tracked in list(watched):
            live = tracked.live if tracked.node.kind is Kind.PANDAS else None
            is_latest = live is not None and self.recording.tracker.get(live) is tracked
            if is_latest and not tracked.watch.holds_for(live):
                self._commit(self.recording.changed(live, tracked, site, self.scope, also))

    def flush(self, *, final: bool) -> None:
        """Make steps of what the statement has made. Only at its end is it known what is kept."""
        for loop in self.comprehensions.values():
            if loop not in self.loops:
                self._close(loop)
        if self.callback:
            return
        tables = (each for each in self.pending if each.node.is_table and not each.node.record)
        self._commit(*(t for t in tables if not t.node.fused or (final and t.live is not None)))
        if final:
            for tracked in self.pending:
                tracked.node.held |= tracked.node.kind is Kind.ARRAY and tracked.live is not None
            self.pending.clear()

    def _commit(self, *tables: Tracked) -> None:
        if not tables:
            return
        self.recording.commit(*(tracked.node for tracked in tables))
        made = self.loops[-1].made if self.loops else self.made
        made[:] = [each for each in (*made[-_REMEMBERED:], *tables) if each.live is not None]

    def unwind(self, depth: int) -> None:
        """Leave the helpers that an exception has ended, and the loops deeper than this."""
        for helper in self.helpers:
            if not (helper.code and helper.code.co_flags & inspect.CO_COROUTINE):
                helper.leave(None)
        self.helpers = [helper for helper in self.helpers if not helper.is_over]
        while len(self.loops) > depth:
            loop = self.loops[-1]
            self.flush(final=True)
            if loop.is_cut and not loop.site.owner:
                self._notice(loop.made, loop.site)
            if not loop.site.owner:
                for test in loop.site.parts:  # Of a `while`, which decided how often it ran.
                    self.decide(loop.site.changes, self.behind(test.mentions))
            self.step_out()
            self._close(loop)

    def start_loop(self, site: Site) -> Loop:
        iterable = self.take(site.subject)
        # Its iterator must be let go of when the loop ends, not when we do.
        known = iterable.known if type(iterable) is Seen else iterable
        known = known if type(known) in (Tracked, Derived) else None
        if site.owner:
            if earlier := self.comprehensions.pop(site, None):
                self._close(earlier)
            self.flush(final=False)
            self.comprehensions[site] = loop = Loop(self.recording, site, known, self.scope)
        else:
            self.end_statement(site)
            loop = Loop(self.recording, site, known, self.scope)
            self._step_in(loop)
        return loop

    def _step_in(self, loop: Loop) -> None:
        loop.around, loop.outer = self.scope, self.pending
        self.loops.append(loop)
        self.scope, self.pending = loop.opened(), self.pending if self.callback else []

    def step_out(self) -> None:
        loop = self.loops.pop()
        self.scope, self.pending = loop.around, loop.outer

    def iterate(self, loop: Loop, values: Sequence[Any]) -> None:
        site, source = loop.site, loop.iterable
        if site.owner:
            self._step_in(loop)
        else:
            self.slots.clear()
            self.unwind(site.depth + 1)

        if type(source) is Tracked and len(getattr(source.watch.kept, "shape", ())) == 2:
            source = source if source.node.kind is Kind.ARRAY else None  # A frame gives its labels.
        for name, value in zip(site.binds, values, strict=True):
            slot = self.recording.tracker.get(value)
            if not slot and kind_of(value) in TABLES:
                recipe = loop.recipe_of_item(values)
                slot = self.recording.made(value, site, recipe, self.scope, name=name, title=name)
                self._commit(slot)
            self.bind(name, value, slot or self.derived(value, source))

    def cut(self, loop: Loop) -> tuple[Node, ...]:
        """What the loop may read from here on, to make what the recorder will not see made."""
        read = nodes_of(loop.iterable, Derived(self.behind(loop.site.mentions)), *loop.made[-1:])
        self.decide(loop.site.changes, read)
        if not loop.site.owner:
            self.unwatched |= dict.fromkeys(loop.site.mentions, read)
        return read

    def _close(self, loop: Loop) -> None:
        if loop.scope and loop.scope.is_open:
            last = next((each for each in reversed(loop.made) if self._is_latest(each)), None)
            siblings = [t for t in loop.made if last and t.node.site is last.node.site]
            if loop.site.owner or sum(map(self._is_latest, siblings)) > 1:
                last = None  # It has collected several tables, and none is its result.
            if (record := loop.close(last.node.record if last else None)) and last:
                self._commit(self._through(record, last))
            loop.made = []

    def _is_latest(self, tracked: Tracked) -> bool:
        return tracked.live is not None and self.recording.tracker.get(tracked.live) is tracked

    def _through(self, record: StepRecord, inner: Tracked) -> Tracked:
        """From here on the table is read from the helper or loop, not from the step inside."""
        if not record.snapshot or inner.live is None:
            return inner
        node = replace(inner.node, record=record, site=None, recipe=None, name=record.name)
        tracked = replace(inner, node=node)
        self.recording.tracker.remember(inner.live, tracked)
        return tracked

    def unfold(self, site: Site, subject: Tracked, given: Given, value: Any, stages: Stages) -> Any:
        """As `method`, for a pipeline's call, which holds a step for each of its stages."""
        record = StepRecord(
            site.name, "transform", caption=Caption(title_of(site.code), code=site.code)
        )
        around, self.scope = self.scope, self.scope.inner(record, site.file)
        try:
            given = record_stages(self, site, subject, given, stages)
            outcome = self.method(site, subject, given, value, {})
            if type(outcome) is not Tracked:
                self.scope.close()
                return outcome
            outcome.node.name, last = subject.live.steps[-1]
            outcome.node.title = f"{outcome.node.name}: {type(last).__name__}"
            self.scope.close(self.recording.commit(outcome.node))
            return self._through(record, outcome)
        finally:
            self.scope = around

    def leave(self, outcome: Any) -> None:
        """The function has returned this slot, or has raised."""
        if self.is_over:
            return
        self.slots.clear()
        self.unwind(0)
        self.flush(final=True)
        for helper in self.helpers:  # A task may go on after the function that started it.
            if self.caller and not self.caller.is_over:
                self.caller.helpers.append(helper)
            else:
                helper.leave(None)
        self.is_over, self.outcome, self.helpers = True, outcome, []
        recording, scope, made = self.recording, self.own_scope, self.made
        if self.caller:
            own = {*self.original.__code__.co_varnames, *self.original.__code__.co_cellvars}
            self.caller.variables |= {k: v for k, v in self.variables.items() if k not in own}
            self.tested, self.decided, self.called_under = {}, {}, ()
            self.variables, self.made, self.assigned = {}, [], []
        if self.original and recording.effort.operations > self._began:
            recording.idle[self.original.__code__] = 0
        if self.callback:
            self.callback.outcome = outcome
        if not (self.nests and self.caller and self.call and scope.record):
            return
        result = outcome if type(outcome) is Tracked else None
        if result and not (result.node.is_table or result.node.name or result.node.record):
            result.node.name = scope.record.name
        if outcome is None:  # It may have changed a table that it was given.
            result = next((each for each in reversed(made) if self._is_latest(each)), None)
        if result and scope.trace.steps and result.node.scope is scope:
            recording.commit(result.node)
        code = link_code(self.call, self.call, self.lent.node if self.lent else None)
        scope.record.caption = Caption(title_of(code), code=code, variable=self.call.variable)
        record = scope.close(result.node.record if result else None)
        recording.spend(steps=bool(record))
        if record and result:
            through = self._through(record, result)
            self.outcome = through if outcome is result else outcome
            if through is not result:
                through.node.site, through.node.recipe = self.call, Recipe(None)
                self.caller._commit(through)
