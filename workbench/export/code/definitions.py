"""Classes and functions: imported where they can be, and otherwise copied from their source."""

import ast
import builtins
import symtable
import sys
from collections.abc import Iterator, Mapping
from functools import reduce
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from workbench.engine.params.code.class_body import functions_of
from workbench.export.code.imports import Import
from workbench.export.code.layout import Node
from workbench.export.code.source_text import definition_text, lambda_node, lambda_text
from workbench.export.code.values import CodeError

if TYPE_CHECKING:
    from workbench.export.code.script import Script

_ALIASES = {"workbench.timeseries": "ts", "workbench.assets": "il", "numpy": "np", "pandas": "pd"}
_MOVE = "Move it to a module that can be imported."
_ABSENT = object()


def reference(script: "Script", value: Any) -> str:
    """Raises `CodeError` with the reason and the remedy."""
    home = home_of(value)
    if home and home[0] in _ALIASES:
        return f"{script.imported(home[0], alias=_ALIASES[home[0]])}.{home[1]}"
    if home and home[0] == "builtins":
        return home[1]
    if name := script.name_of(value):
        return name
    if home:
        outer, dot, inner = home[1].partition(".")
        return script.imported(home[0], outer) + dot + inner
    return _define(script, value)


def written_lambda(script: "Script", function: FunctionType) -> Node:
    _require_no_closure(function, "the lambda")
    text = lambda_text(function)
    _provide(script, text, function.__globals__, "the lambda")
    return lambda_node(text)


def home_of(value: Any) -> tuple[str, str] | None:
    """The package that offers it, and its dotted name there."""
    # Before numpy 2.2 a ufunc names no module, but its type does.
    module = getattr(value, "__module__", type(value).__module__)
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
    if not isinstance(module, str) or not isinstance(name, str) or not _can_import(module):
        return None
    package = outermost_package(module, name, value)
    return (package, name) if package else None


def outermost_package(module: str, name: str, value: Any) -> str | None:
    """The shortest import of an object: `pydantic` for `pydantic.fields`."""
    parts = module.split(".")
    for package in (".".join(parts[: length + 1]) for length in range(len(parts))):
        found = reduce(lambda o, n: getattr(o, n, None), name.split("."), sys.modules.get(package))
        if found is value:
            return package
    return None


def _can_import(module: str) -> bool:
    """Being loaded is not enough: a file may have been run under a name that finds nothing."""
    package = module.partition(".")[0]
    if package in ("workbench", "builtins"):
        return True
    finders = sys.meta_path if package != "__main__" else []
    return any(finder.find_spec(package, None) for finder in finders)


def _define(script: "Script", value: Any) -> str:
    name = getattr(value, "__name__", type(value).__name__)
    if script.bound.get(name) is value:
        return name
    functions = functions_of(value)
    if not functions or not name.isidentifier():
        raise CodeError(f"the source of {name} cannot be found. {_MOVE}")
    for function in functions:
        _require_no_closure(function, name)
    text = definition_text(name, functions)
    _claim(script, name, value, name)
    script.bound[name] = value  # Before what it uses, which may be itself.
    try:
        _provide(script, text, {**functions[0].__globals__, name: value}, name)
    except CodeError:
        del script.bound[name]
        raise
    script.add(text)
    return name


def _require_no_closure(function: FunctionType, subject: str) -> None:
    if captured := [name for name in function.__code__.co_freevars if name != "__class__"]:
        raise CodeError(
            f"{subject} uses {', '.join(captured)} from the function around it. "
            "Write the values into it."
        )


def _provide(script: "Script", text: str, scope: Mapping[str, Any], subject: str) -> None:
    """Make each global name in the text mean what it means in `scope`."""
    lacking = []
    for name in sorted(set(globals_in(symtable.symtable(text, "", "exec")))):
        value = scope.get(name, _ABSENT)
        if value is _ABSENT and hasattr(builtins, name):
            continue
        in_notebook = name in script.names and script.names[name] is value
        if in_notebook or (name in script.bound and script.bound[name] is value):
            _claim(script, name, value, subject)
            script.bound.setdefault(name, value)
        elif imports := _imports_for(name, value, text):
            _claim(script, name, value, subject)
            for one in imports:
                script.need(*one)
        elif getattr(value, "__name__", None) == name and functions_of(value):
            _define(script, value)
        else:
            lacking.append(name)
    if lacking:
        raise CodeError(
            f"{subject} uses {', '.join(lacking)}, which the code would not have. "
            "Write the values into it, or move it to a module that can be imported."
        )


def _claim(script: "Script", name: str, value: Any, subject: str) -> None:
    if not script.can_bind(name, value) or name in ("pipeline", "dag"):
        raise CodeError(f"{subject} needs the name {name}, which has another use. Rename it.")


def globals_in(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced())
    for child in table.get_children():
        yield from globals_in(child)


def _imports_for(name: str, value: Any, text: str) -> list[Import]:
    if isinstance(value, ModuleType):
        return module_imports(name, value, text) if _can_import(value.__name__) else []
    home = home_of(value)
    return [Import(*home, None if home[1] == name else name)] if home and "." not in home[1] else []


def module_imports(name: str, value: ModuleType, text: str) -> list[Import]:
    """Those that make `name` this module, with the submodules that `text` reaches through it."""
    if (module := value.__name__) != name:
        package, _, last = module.rpartition(".")
        return [Import(package, last) if last == name else Import(module, None, name)]
    # Importing `scipy` alone need not load `scipy.signal`.
    dotted = {ast.unparse(n) for n in ast.walk(ast.parse(text)) if isinstance(n, ast.Attribute)}
    inner = [path for path in dotted if path.startswith(f"{name}.") and path in sys.modules]
    deepest = [path for path in inner if not any(p.startswith(f"{path}.") for p in inner)]
    return [Import(path) for path in deepest or [module]]
