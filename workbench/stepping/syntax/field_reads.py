"""Which fields of a row or record a user's function reads, by its source alone."""

import ast
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from types import FunctionType
from typing import Any

from workbench.engine.params.code.syntax import Definition, definition_of, syntax_of

KeyOf = Callable[[str], Hashable | None]
"""The key that an attribute stands for; `None` for one that may read any, such as `values`."""


def keys_read(function: Any, position: int = 0, *, key_of: KeyOf = str) -> set[Hashable] | None:
    """The keys of the parameter at this position that it reads; `None` if it may read any.

    It knows `row["a"]`, `row.a`, `row.get("a")` and `row[["a", "b"]]`, also where the row or the
    key is held in a local variable. The function is never called.
    """
    if not isinstance(function, FunctionType):
        return None
    uses = syntax_of(function.__code__, function.__globals__).globals
    node = definition_of(function.__code__)
    if node is None or {"locals", "vars", "eval", "exec"} & set(uses):
        return None
    parameters = [*node.args.posonlyargs, *node.args.args]
    if position >= len(parameters):
        return None
    return FieldReads(node, parameters[position].arg, key_of).within(node)


class FieldReads:
    """The uses of one parameter in a function, under its own name and any other."""

    def __init__(self, function: Definition, parameter: str, key_of: KeyOf) -> None:
        self._key_of = key_of
        self._parents = {
            child: node for node in ast.walk(function) for child in ast.iter_child_nodes(node)
        }
        self._bindings: dict[str, list[ast.AST]] = defaultdict(list)
        for node in self._parents:
            if isinstance(node, ast.arg):
                self._bindings[node.arg].append(node)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self._bindings[node.id].append(node)
        self._names = {parameter}
        while more := {name for node in self._parents if (name := self._alias(node))} - self._names:
            self._names |= more

    def within(self, part: ast.AST) -> set[Hashable] | None:
        found: set[Hashable] = set()
        for node in ast.walk(part):
            if self._is_row(node):
                if (keys := self._keys_at(node)) is None:
                    return None
                found |= keys
        return found

    def _is_row(self, node: ast.AST) -> bool:
        return (
            isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in self._names
        )

    def _alias(self, node: ast.AST) -> str | None:
        match node:
            case ast.Assign([ast.Name(name)], value) if self._is_row(value):
                return name
        return None

    def _keys_at(self, row: ast.AST) -> set[Hashable] | None:
        use = self._parents[row]
        match use, self._parents.get(use):
            case ast.Attribute(attr="get"), ast.Call(called, [key, *_]) if called is use:
                return self._constants(key)
            case ast.Attribute(attr=name), _:
                return None if (named := self._key_of(name)) is None else {named}
            case ast.Subscript(value, ast.List(keys)), _ if value is row:
                return _union(map(self._constants, keys))
            case ast.Subscript(value, key), _ if value is row:
                return self._constants(key)
        return set() if self._alias(use) else None

    def _constants(self, node: ast.AST, seen: tuple[str, ...] = ()) -> set[Hashable] | None:
        """All that the expression can be, where the function's own text settles that."""
        match node:
            case ast.Constant(value):
                return {value}
            case ast.IfExp(_, one, other):
                return _union(self._constants(each, seen) for each in (one, other))
            case ast.Name(name) if name not in seen and self._bindings.get(name):
                return _union(self._bound(at, (*seen, name)) for at in self._bindings[name])
        return None

    def _bound(self, target: ast.AST, seen: tuple[str, ...]) -> set[Hashable] | None:
        match self._parents[target]:
            case ast.Assign(_, value):
                return self._constants(value, seen)
            case ast.For(_, ast.List(items) | ast.Tuple(items)) | ast.comprehension(
                _, ast.List(items) | ast.Tuple(items)
            ):
                return _union(self._constants(item, seen) for item in items)
        return None


def _union(parts: Iterable[set[Hashable] | None]) -> set[Hashable] | None:
    found: set[Hashable] = set()
    for part in parts:
        if part is None:
            return None
        found |= part
    return found
