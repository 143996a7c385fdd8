"""Which fields of a raw row each field of a record is made from, by the function's source alone."""

import ast
import inspect
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import FunctionType
from typing import Any

from workbench.engine.params.code.syntax import Definition, definition_of
from workbench.engine.params.code.usercode import is_user_file
from workbench.stepping.syntax.rewriter import ADDING

EVERY = object()
"""Among the fields that are read: any of them may be."""

_LEAVING = ast.Return | ast.Break | ast.Continue
_DEEPEST = 6
"""Helpers within helpers that are read. Past that, a call may read all of its arguments."""


@dataclass(frozen=True)
class Reads:
    """The raw fields that make a value, and those that only choose how it is made."""

    values: frozenset[Hashable] = frozenset()
    conditions: frozenset[Hashable] = frozenset()
    text: str = ""
    """The expression, where there is just one."""

    def __or__(self, other: "Reads") -> "Reads":
        return Reads(self.values | other.values, self.conditions | other.conditions)

    @property
    def as_condition(self) -> "Reads":
        return Reads(conditions=self.values | self.conditions)


@dataclass(eq=False)
class Fields:
    """A dict or a record. Its fields are those in `named`, and then the raw row's, if `is_raw`."""

    named: dict[Hashable, Reads] = field(default_factory=dict)
    is_raw: bool = False
    rest: Reads = Reads()
    """What any of its fields may also rest on."""

    def __getitem__(self, key: Hashable) -> Reads:
        own = self.named.get(key, Reads(frozenset([key] if self.is_raw else [])))
        return own if self.rest == Reads() else own | self.rest


_Value = Reads | Fields


def field_flow(transform: Any, model: type) -> Fields:
    """For a function or method from a raw row to a `model`. It is never called."""
    raw = Fields(is_raw=True)
    made = _Flow(model, {}, 0).called(transform, [raw], {}, Reads())
    return made if isinstance(made, Fields) else Fields(rest=made or _flat(raw))


def _flat(*values: _Value) -> Reads:
    found = Reads()
    for value in values:
        if isinstance(value, Fields):
            every = Reads(frozenset([EVERY] if value.is_raw else []))
            value = _flat(every, value.rest, *value.named.values())
        found |= value
    return found


def _either(one: _Value, other: _Value) -> _Value:
    if one is other or not (isinstance(one, Fields) and isinstance(other, Fields)):
        return one if one is other else _flat(one, other)
    named = {key: one[key] | other[key] for key in {**one.named, **other.named}}
    return Fields(named, one.is_raw or other.is_raw, one.rest | other.rest)


def _state_of(function: Definition, own: Iterable[str]) -> set[str]:
    """What it or a function inside it changes, and has not made itself. `own` has its `self`."""
    found = set()
    for scope in (node for node in ast.walk(function) if isinstance(node, Definition)):
        nodes = list(ast.walk(scope))
        local = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        local |= {n.arg for n in nodes if isinstance(n, ast.arg)}.difference(own)
        for node in nodes:
            match node:
                case ast.Global(names) | ast.Nonlocal(names):
                    found.update(names)
                case (
                    ast.Subscript(changed, _, ast.Store())
                    | (ast.Attribute(_, _, ast.Store()) as changed)
                    | ast.Expr(ast.Call(ast.Attribute(changed, "append" | "add" | "update")))
                ):
                    text = ast.unparse(changed).partition("[")[0]
                    found.update([] if text.partition(".")[0] in local else [text])
    return found


class _Flow:
    """One pass over a function. What a branch assigns is added to what a variable held."""

    def __init__(self, model: type, objects: Mapping[str, Any], depth: int) -> None:
        self.model, self.objects, self.depth = model, objects, depth
        self.variables: dict[str, _Value] = {}
        self.guard, self.branches = Reads(), 0
        self.returned: _Value | None = None
        self.state: set[str] = set()
        """What is changed out of sight of this pass: by an earlier row, or an inner function."""
        self.lists: dict[str, set[str]] = {}
        """The variables that hold a list or a set, each with all the names that it goes by."""

    def called(
        self, callee: Any, args: Sequence[_Value], kwargs: Mapping[str, _Value], guard: Reads
    ) -> _Value | None:
        """What a function of the user's returns; `None` if its source cannot be followed."""
        function = getattr(callee, "__func__", callee)
        if not isinstance(function, FunctionType) or self.depth == _DEEPEST:
            return None
        node = is_user_file(function.__code__.co_filename) and definition_of(function.__code__)
        if not node or node.args.vararg or node.args.kwarg:
            return None
        names = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
        own = {names.pop(0): callee.__self__} if inspect.ismethod(callee) and names else {}
        outer = inspect.getclosurevars(function)
        inner = _Flow(self.model, {**outer.globals, **outer.nonlocals, **own}, self.depth + 1)
        inner.variables, inner.guard = dict(zip(names, args, strict=False)) | dict(kwargs), guard
        inner.branches = bool(self.branches)
        inner.state = self.state | _state_of(node, own)
        inner.run([ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body)
        return inner.returned or Reads()

    def run(self, statements: Iterable[ast.AST]) -> None:
        for statement in statements:
            self._statement(statement)

    def _statement(self, node: ast.AST) -> None:
        match node:
            case ast.Return(value) if value:
                made = self._guarded(self._value(value))
                self.returned = _either(self.returned, made) if self.returned else made
            case ast.Assign(targets, value):
                for target in targets:
                    self._assign(target, self._value(value))
                    self._note_list(target, value)
            case ast.Delete(targets):
                for target in targets:
                    self._assign(target, Reads())
            case ast.AnnAssign(target, _, value) if value:
                self._note_list(target, value)
                self._assign(target, self._value(value))
            case ast.AugAssign(target, _, value):
                self._assign(target, _flat(self._value(target), self._value(value)))
            case ast.If(test, body, other):
                self._branch(self._value(test), [*body, *other], _LEAVING)
            case ast.While(test, body, other):
                self._branch(self._value(test), [*body, *other] * 2)
            case ast.For(target, items, body, other):
                self._assign(target, _flat(self._value(items)))
                self._branch(self._value(items), [*body, *body, *other])
            case ast.Try(body, handlers, other, last):
                self._branch(Reads(), body)
                tried = [self._value(n) for each in body for n in ast.iter_child_nodes(each)]
                self._branch(_flat(*tried), [*(s for h in handlers for s in h.body), *other])
                self.run(last)
            case ast.Match(subject, cases):
                chosen = _flat(self._value(subject))
                for part in (part for case in cases for part in ast.walk(case.pattern)):
                    if name := getattr(part, "name", None) or getattr(part, "rest", None):
                        self._assign(ast.Name(name), chosen)
                self._branch(chosen, [each for case in cases for each in case.body])
            case ast.With(items, body):
                for item in items:
                    if item.optional_vars:
                        self._assign(item.optional_vars, _flat(self._value(item.context_expr)))
                self.run(body)
            case ast.FunctionDef(name):
                self.variables[name] = self._inside(node)
            case ast.Expr(ast.Call(ast.Attribute(owner), args, keywords) as call):
                # Such as `parts.append(...)` or `fields.update(...)`.
                self._value(call)
                given = _flat(*map(self._value, [*args, *(each.value for each in keywords)]))
                match call:
                    case ast.Call(ast.Attribute(_, "pop"), [ast.Constant(), *_]):
                        pass
                    case ast.Call(ast.Attribute(_, "pop" | "popitem" | "clear")):
                        given |= self.guard
                self._add_to(owner, given)
            case ast.Expr(value):
                self._value(value)

    def _note_list(self, target: ast.AST, value: ast.AST) -> None:
        match target, value:
            case ast.Name(name), ast.Name(other) if other in self.lists:
                self.lists[name] = self.lists[other]
                self.lists[name].add(name)
            case ast.Name(name), (
                ast.List() | ast.ListComp() | ast.Set() | ast.Call(ast.Name("list" | "set"))
            ):
                self.lists[name] = {name}

    def _branch(
        self, test: _Value, statements: Sequence[ast.AST], leaving: Any = ast.Return
    ) -> None:
        outer = self.guard
        self.guard, self.branches = outer | _flat(test).as_condition, self.branches + 1
        self.run(statements)
        self.branches -= 1
        # What follows an early return runs only because it was not taken.
        if not any(isinstance(n, leaving) for each in statements for n in ast.walk(each)):
            self.guard = outer

    def _guarded(self, value: _Value) -> _Value:
        if self.guard == Reads():
            return value
        if isinstance(value, Fields):
            return replace(value, rest=value.rest | self.guard)
        return value | self.guard

    def _assign(self, target: ast.AST, value: _Value) -> None:
        value = self._guarded(value)
        match target:
            case ast.Name(name):
                before = self.variables.get(name) if self.branches else None
                self.variables[name] = value if before is None else _either(before, value)
            case ast.Subscript(owner, ast.Constant(key)) | ast.Attribute(owner, key) if isinstance(
                fields := self._value(owner), Fields
            ):
                fields.named[key] = _flat(value, fields[key]) if self.branches else _flat(value)
            case ast.Subscript(owner, key):
                self._add_to(owner, _flat(value, self._value(key)))
            case ast.Attribute(owner):
                self._add_to(owner, _flat(value))
            case ast.Tuple(parts) | ast.List(parts):
                for part in parts:
                    self._assign(
                        part.value if isinstance(part, ast.Starred) else part, _flat(value)
                    )

    def _add_to(self, owner: ast.AST, more: Reads) -> None:
        while isinstance(owner, ast.Subscript | ast.Attribute):
            owner = owner.value
        if isinstance(owner, ast.Name):
            held = self.variables.get(owner.id, Reads())
            if isinstance(held, Fields):
                held.rest |= more | self.guard if more != Reads() else more
            else:
                for name in self.lists.get(owner.id, [owner.id]):
                    self.variables[name] = held | more | self.guard

    def _value(self, node: ast.AST) -> _Value:
        match node:
            case ast.Name() | ast.Attribute() if self.state and ast.unparse(node) in self.state:
                return Reads(frozenset([EVERY]))
            case ast.Name(name):
                return self.variables.get(name, Reads())
            case ast.Subscript(owner, ast.Constant(key)) | ast.Call(
                ast.Attribute(owner, "get" | "pop"), [ast.Constant(key), *_]
            ) if isinstance(fields := self._value(owner), Fields):
                if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "pop":
                    fields.named[key] = fields[key] | self.guard if self.branches else fields[key]
                return _flat(fields[key], *map(self._value, getattr(node, "args", [])))
            case ast.Compare(ast.Constant(key), [ast.In() | ast.NotIn()], [owner]) if isinstance(
                fields := self._value(owner), Fields
            ):
                return fields[key]
            case ast.IfExp(test, one, other):
                chosen = _either(self._value(one), self._value(other))
                condition = _flat(self._value(test)).as_condition
                if isinstance(chosen, Fields):
                    return replace(chosen, rest=chosen.rest | condition)
                return chosen | condition
            case ast.NamedExpr(target, value):
                self._assign(target, self._value(value))
                return self._value(target)
            case ast.Dict(keys, values):
                return self._fields(zip(keys, values, strict=True))
            case ast.BinOp(left, ast.BitOr(), right) if isinstance(self._value(left), Fields):
                return self._fields([(None, left), (None, right)])
            case ast.Call():
                return self._call(node)
        return self._inside(node)

    def _inside(self, node: ast.AST) -> Reads:
        parts = list(ast.iter_child_nodes(node))
        for loop in (part for part in parts if isinstance(part, ast.comprehension)):
            self._assign(loop.target, _flat(self._value(loop.iter)))
        return _flat(*map(self._value, parts))

    def _fields(self, pairs: Iterable[tuple[ast.AST | str | None, ast.AST]]) -> Fields:
        """A key of `None` spreads a dict."""
        made = Fields()
        for key, node in pairs:
            value = self._value(node)
            if isinstance(key, str | ast.Constant):
                name = key.value if isinstance(key, ast.Constant) else key
                made.named[name] = replace(_flat(value), text=ast.unparse(node))
            elif key is None and isinstance(value, Fields):
                earlier = {name: old | value[name] for name, old in made.named.items()}
                made.named = (earlier if value.is_raw else made.named) | value.named
                made.is_raw, made.rest = made.is_raw or value.is_raw, made.rest | value.rest
            else:
                made.rest |= _flat(value, *([self._value(key)] if key else []))
        return made

    def _call(self, node: ast.Call) -> _Value:
        callee, method = self._object(node.func), getattr(node.func, "attr", None)
        of_model = method in ("model_validate", "model_construct") and (
            getattr(callee, "__self__", None) is self.model
        )
        named = [(each.arg, each.value) for each in node.keywords]
        if callee is self.model or of_model or getattr(node.func, "id", None) == "dict":
            return self._fields([*((None, each) for each in node.args), *named])
        if isinstance(node.func, ast.Attribute) and method == "copy" and not node.args:
            return self._fields([(None, node.func.value)])
        self._fill_containers(node)
        if not any(isinstance(each, ast.Starred) for each in node.args) and all(dict(named)):
            args, kwargs = map(self._value, node.args), {n: self._value(v) for n, v in named if n}
            if (made := self.called(callee, list(args), kwargs, self.guard)) is not None:
                return made
        return self._inside(node)

    def _fill_containers(self, call: ast.Call) -> None:
        """A call may put its other arguments in a list that it is given, or in its own object."""
        filled = [each for each in call.args if getattr(each, "id", None) in self.lists]
        if isinstance(call.func, ast.Attribute) and call.func.attr in ADDING:
            filled.append(call.func.value)
        for container in filled:
            others = (each for each in call.args if each is not container)
            self._add_to(container, _flat(*map(self._value, others)))

    def _object(self, node: ast.AST) -> Any:
        """What a name or a dotted name stands for, where that takes no call of a property."""
        if isinstance(node, ast.Name):
            return None if node.id in self.variables else self.objects.get(node.id)
        if not isinstance(node, ast.Attribute) or (owner := self._object(node.value)) is None:
            return None
        found = inspect.getattr_static(owner, node.attr, None)
        is_plain = isinstance(found, FunctionType | classmethod | staticmethod | type)
        return getattr(owner, node.attr) if is_plain else None
