"""Exports that are imported on first use, so that a script pays only for what it calls."""

import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module


def lazy_exports(package: str) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` of a package that imports under `if TYPE_CHECKING`."""
    names = vars(sys.modules[package])

    @cache
    def homes() -> dict[str, str]:
        import ast

        return {
            alias.name: node.module
            for node in ast.walk(ast.parse(names["__loader__"].get_source(package)))
            if isinstance(node, ast.ImportFrom) and node.module
            for alias in node.names
        }

    def resolve(name: str) -> object:
        if name not in names["__all__"] and homes().get(name) != package:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        if (home := homes()[name]) == package:
            return import_module(f"{package}.{name}")
        value = names[name] = getattr(import_module(home), name)
        return value

    return resolve, lambda: [*names["__all__"], *(n for n in homes() if homes()[n] == package)]
