"""The variables that a shown value was made from, which it need not hold: `make` in `make()`."""

import ast
from collections.abc import Iterator
from types import ModuleType

from workbench.engine.params.code.usercode import is_user_code
from workbench.engine.trace.tree import Trace
from workbench.widgets.notebook import cells, modules
from workbench.widgets.notebook.definitions import Part, Survey
from workbench.widgets.notebook.subject import Given, parsed


class Ingredients:
    def __init__(self, given: Given) -> None:
        self.given = given
        self.parts: dict[str, Part] = {}
        self.modules: dict[str, modules.Loaded] = {}
        """Those of the user's whose code it called, as they were then."""
        source = cells.assigned_by(given.root) if given.root else ""
        self._note(_assigned(given.root, source) or given.expression)

    def follow_cell(self) -> bool:
        """Whether the cell that has just run made the value anew."""
        root, source = self.given.root, cells.latest_source()
        if not (root and root in source and cells.Clock.is_running):
            return False
        expression = _assigned(root, source)
        # A cell may give it the same object again, or fail before it gets that far.
        if id(cells.variables().get(root)) == self._made and not (
            expression and cells.Clock.succeeded
        ):
            return False
        self._note(expression)
        return True

    def replaced(self, survey: Survey) -> list[str]:
        if id(cells.variables().get(self.given.root)) != self._made:
            return []
        now = modules.user_modules() if self.modules else {}
        files = [then.path.name for name, then in self.modules.items() if now.get(name) is not then]
        return files or [
            name for name, part in self.parts.items() if part.is_replaced(name, survey)
        ]

    def _note(self, expression: ast.expr | None) -> None:
        held, made = cells.variables(), self.given.now()
        self._made, self.parts = id(held.get(self.given.root)), {}
        self.modules, loaded = {}, modules.user_modules() if expression else {}
        for name in _names_evaluated(expression) if expression else ():
            value = held.get(name)
            if is_user_code(value):
                home = value.__name__ if type(value) is ModuleType else value.__module__
                self.modules |= {home: loaded[home]} if home in loaded else {}
            if name in held and name != self.given.root and type(value) is not ModuleType:
                # The variable may have moved on since the trace was made.
                is_traced = isinstance(made, Trace) and type(made.pipeline) is type(value)
                self.parts[name] = Part(
                    made.pipeline if is_traced else value, cells.assigned_in(name)
                )


def _assigned(name: str, source: str) -> ast.expr | None:
    """What the source's last plain assignment to this name gives it."""
    for statement in reversed(parsed(source).body):
        match statement:
            case ast.Assign([ast.Name(target)], value) | ast.AnnAssign(ast.Name(target), _, value):
                if target == name:
                    return value
    return None


def _names_evaluated(node: ast.AST) -> Iterator[str]:
    """A lambda reads its names when it is called, so it never has old values for them."""
    own = {
        each.id
        for each in ast.walk(node)
        if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
    }
    due = [node]
    for each in due:
        if isinstance(each, ast.Name) and each.id not in own:
            yield each.id
        elif not isinstance(each, ast.Lambda):
            due += ast.iter_child_nodes(each)
