"""Exports that are imported on first use, so that a script pays only for what it calls."""

import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any


def lazy_exports(package: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` of a package that imports under `if TYPE_CHECKING`."""
    module: Any = sys.modules[package]

    @cache
    def homes() -> dict[str, str]:
        import ast

        return {
            alias.name: node.module
            for node in ast.walk(ast.parse(module.__loader__.get_source(package)))
            if isinstance(node, ast.ImportFrom) and node.module
            for alias in node.names
        }

    def resolve(name: str) -> Any:
        if name not in module.__all__ and homes().get(name) != package:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        if (home := homes()[name]) == package:
            return import_module(f"{package}.{name}")
        value = vars(module)[name] = getattr(import_module(home), name)
        return value

    return resolve, lambda: [*module.__all__, *(n for n in homes() if homes()[n] == package)]
