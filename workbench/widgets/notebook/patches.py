"""Whether a module whose functions were patched in place is as good as one that ran again."""

import ast
import inspect
import warnings
from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import Any

from workbench.engine.params.code.syntax import code_steps, nested_code

_Function = ast.FunctionDef | ast.AsyncFunctionDef


def is_patched(module: ModuleType, old: bytes, new: bytes, importers: Iterable[bytes]) -> bool:
    """Only bodies changed, the module has the new ones, and no import used the old ones."""
    with warnings.catch_warnings(action="ignore"):
        outline = _outline(new)
        if ast.dump(outline) != ast.dump(_outline(old)):
            return False
        used = {
            node.id if isinstance(node, ast.Name) else node.attr
            for source in importers
            for node in ast.walk(_outline(source))
            if isinstance(node, ast.Name | ast.Attribute)
        }
        before, after = (_steps_by_name(source) for source in (old, new))
    defined = (node for node in ast.walk(outline) if isinstance(node, _Function | ast.ClassDef))
    if any(node.name in used and _runs_when_used(node) for node in defined):
        return False
    changed = (name for name, steps in after.items() if steps != before.get(name))
    return all(_live_steps(module, name) == after[name] for name in changed)


def _outline(source: bytes) -> ast.Module:
    """What runs on import."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, _Function):
            node.body = []
    return tree


def _runs_when_used(node: ast.stmt) -> bool:
    if isinstance(node, ast.ClassDef):
        methods = (each for each in node.body if isinstance(each, _Function))
        return any(each.name.startswith("__") or each.decorator_list for each in methods)
    return True


def _steps_by_name(source: bytes) -> dict[str, tuple[Any, ...]]:
    found = nested_code(compile(source, "", "exec", dont_inherit=True))
    functions = (code for code in found if code.co_flags & inspect.CO_OPTIMIZED)
    return {code.co_qualname: code_steps(code) for code in functions if "<" not in code.co_qualname}


def _live_steps(module: ModuleType, name: str) -> tuple[Any, ...] | None:
    found: Any = module
    for part in name.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    found = found.__func__ if type(found) in (classmethod, staticmethod) else found
    return code_steps(found.__code__) if type(found) is FunctionType else None
