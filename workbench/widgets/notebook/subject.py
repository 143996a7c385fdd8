"""What a view was shown from: the arguments of `show`, and the variables that held them."""

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from workbench.engine.params.code.usercode import is_user_code
from workbench.widgets.notebook import cells

MISSING: Any = object()


@dataclass(eq=False)
class Given:
    """One value, and how the notebook wrote it: `pipeline`, `etl.dag` or `pipelines["pl"]`."""

    value: Any
    variable: ast.expr | None = None
    expression: ast.expr | None = None
    """What made it in the view's own cell, if no variable holds it."""

    @property
    def root(self) -> str:
        """The variable in which it is found."""
        return _root(self.variable) if self.variable else ""

    @property
    def name(self) -> str | None:
        return ast.unparse(self.variable) if self.variable else None

    def now(self) -> Any:
        """`MISSING` once its variable is gone."""
        return _value_of(self.variable) if self.variable else self.value


@dataclass(eq=False)
class Subject:
    given: Sequence[Given]
    """The first is what was shown, and the rest are a function's arguments."""
    make: Callable[..., Any] = field(default=lambda pipeline: pipeline)
    """From the values to what a view runs. It runs none of the user's code."""
    script: Path | None = None
    """The file, if it is one that was shown."""

    @classmethod
    def of(
        cls,
        target: Any,
        make: Callable[..., Any],
        args: Sequence[Any] = (),
        keywords: Mapping[str, Any] | None = None,
    ) -> "Subject":
        """`make` takes the target, then the arguments as they were given."""
        keywords, tree = keywords or {}, parsed(cells.latest_source())
        passing = _loop_variables(tree)

        def given(value: Any, *written: ast.expr | None) -> Given:
            held = (node for node in written if node and _value_of(node) is value)
            return Given(value, next((n for n in held if _root(n) not in passing), None))

        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and node.args]
        # The likeliest call first. A wrong one does no harm, since it names other values.
        calls.sort(key=lambda call: (not _is_show(call), _value_of(call.args[0]) is not target))
        bare = [node.value for node in tree.body[-1:] if isinstance(node, ast.Expr)]
        names = cells.names_of(target)
        found = [given(target, *(call.args[0] for call in calls), *bare, *map(ast.Name, names))]
        positional = dict(enumerate(calls[0].args[1:])) if calls else {}
        named = {each.arg: each.value for each in calls[0].keywords} if calls else {}
        found += [given(value, positional.get(at)) for at, value in enumerate(args)]
        found += [given(value, named.get(key)) for key, value in keywords.items()]
        shows = [call for call in calls if _is_show(call)]
        if len(shows) == 1:
            expressions = [*shows[0].args, *map(named.get, keywords)]
            for each, expression in zip(found, expressions, strict=False):
                each.expression = (
                    None if each.variable or isinstance(expression, ast.Name) else expression
                )
        keys, split = list(keywords), 1 + len(args)
        return cls(
            found, lambda *now: make(*now[:split], **dict(zip(keys, now[split:], strict=True)))
        )

    @classmethod
    def of_cell(cls, pipeline: Any) -> "Subject":
        """For a recorded cell, which is shown from the user's functions that it names."""
        names = {
            node.id: node
            for node in ast.walk(parsed(cells.latest_source()))
            if isinstance(node, ast.Name)
        }
        named = (Given(_value_of(node), node) for node in names.values())
        code = [each for each in named if is_user_code(each.value)]
        return cls([Given(pipeline), *code], lambda first, *_: first)

    @property
    def name(self) -> str | None:
        return self.given[0].name

    def latest(self) -> Any:
        """What to run, from the variables as they are now. Raises if they make nothing to run."""
        values = [each.now() for each in self.given]
        for each, value in zip(self.given, values, strict=True):
            if value is MISSING:
                raise LookupError(
                    f"`{each.name}` is gone. Define it, or run this view's cell again."
                )
        pipeline = self.make(*values)
        for each, value in zip(self.given, values, strict=True):
            each.value = value
        return pipeline

    def roots(self) -> set[str]:
        return {each.root for each in self.given if each.variable}

    def forget_reused_names(self) -> None:
        """A variable that the view's own cell goes on to use for something else is not followed."""
        for each in self.given:
            if each.now() is not each.value:
                each.variable = None


def _is_show(call: ast.Call) -> bool:
    return getattr(call.func, "attr", getattr(call.func, "id", "")) in ("show", "build")


def parsed(source: str) -> ast.Module:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


def _loop_variables(tree: ast.Module) -> set[str]:
    def names(node: ast.AST) -> Iterator[str]:
        return (each.id for each in ast.walk(node) if isinstance(each, ast.Name))

    loops = (node for node in ast.walk(tree) if isinstance(node, ast.For | ast.comprehension))
    return {name for loop in loops for name in names(loop.target)}


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _value_of(node: ast.expr) -> Any:
    """Without calling a property, or any other code of the user's."""
    match node:
        case ast.Name(name):
            return cells.variables().get(name, MISSING)
        case ast.Attribute(owner, name):
            return getattr(_value_of(owner), "__dict__", {}).get(name, MISSING)
        case ast.Subscript(owner, ast.Constant(key)):
            held = _value_of(owner)
            held = dict(enumerate(held)) if type(held) in (list, tuple) else held
            return held.get(key, MISSING) if type(held) is dict else MISSING
    return MISSING
