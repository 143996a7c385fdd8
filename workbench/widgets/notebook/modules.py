"""Whether a module of the user's still is what its file says, and running it again."""

import ast
import importlib.util
import linecache
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from workbench.engine.params.code.syntax import imports_in, nested_code
from workbench.engine.params.code.usercode import is_user_module
from workbench.widgets.notebook import cells
from workbench.widgets.notebook.patches import is_patched

_SHARED_BY_CHANCE = (type(None), int, float, str, bytes, tuple, frozenset, ModuleType)


@dataclass(eq=False)
class Loaded:
    """One import of a module."""

    module: ModuleType
    spec: Any

    @property
    def path(self) -> Path:
        return Path(self.spec.origin)

    @cached_property
    def source(self) -> bytes | None:
        """What ran; `None` if the file had been edited by the time that a view first asked."""
        source, imported = read(self.path), cells.imported_by(self.spec.name, self.spec)
        with suppress(OSError, SyntaxError, ValueError):
            # A time in the future is a file server's clock, and says nothing about an edit.
            if imported < self.path.stat().st_mtime <= time.time():
                return None
            # That time is of a cell's end, so an edit within the cell shows only in the code.
            written = set(nested_code(_compiled(source)))
            names = {code.co_qualname for code in written}
            ran = _functions(vars(self.module), self.spec.origin)
            # A reload leaves behind the functions that the file no longer has.
            if all(code in written for code in ran if code.co_qualname in names):
                return source
        return None

    def holds(self, value: Any) -> bool:
        return any(held is value for held in list(vars(self.module).values()))

    def is_edited(self) -> bool:
        return self.source is None or self.source != read(self.path)

    @cached_property
    def imports(self) -> frozenset[str]:
        """Each name that may be that of a module which it imports."""
        names: set[str] = set()
        with suppress(SyntaxError, ValueError, ImportError):
            tree = _compiled(self.source or read(self.path), ast.PyCF_ONLY_AST)
            for written, name, _ in imports_in(ast.walk(tree)):
                module = importlib.util.resolve_name(written, self.spec.parent)
                names.update([module, f"{module}.{name}"] if name else [module])
        return frozenset(names)


_loaded: dict[str, Loaded | None] = {}
"""`None` for a library's module."""


def read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def user_modules() -> dict[str, Loaded]:
    """Those that were imported from a source file, each after those that it imports."""
    found = {}
    for name, module in sys.modules.copy().items():
        if (known := _loaded.get(name, ...)) is None:
            continue
        if not isinstance(known, Loaded) or known.spec is not cells.spec_of(module):
            known = _loaded[name] = _first_seen(module)
        if known:
            found[name] = known
    return found


def with_imports(names: Iterable[str]) -> list[Loaded]:
    """The user's modules among these, and those that they import in turn."""
    everything, due, reached = user_modules(), list(names), set()
    while due:
        if (name := due.pop()) in everything and name not in reached:
            reached.add(name)
            due += everything[name].imports
    return [loaded for name, loaded in everything.items() if name in reached]


class Imports:
    """The user's modules that one view rests on."""

    def __init__(self) -> None:
        self.modules: list[Loaded] = []
        self.files_run: set[str] = set()
        """What a script imports is known only once it has run."""
        self.left_behind: Path | None = None
        """The file that the target was imported from, if that has been reloaded without it."""
        self._home: tuple[int, str, Loaded] | None = None

    def look(self, target: Any, names: set[str]) -> None:
        """`names` are the modules of the code in it. It may itself be a variable of another."""
        loaded = user_modules()
        if home := next((name for name, each in loaded.items() if each.holds(target)), None):
            self._home = id(target), home, loaded[home]
        self.left_behind = None
        if self._home and self._home[0] == id(target):
            _, name, then = self._home
            names = names | {name}
            self.left_behind = then.path if loaded.get(name, then) is not then else None
        ran = {name for name, each in loaded.items() if str(each.path) in self.files_run}
        self.modules = with_imports(names | ran)
        if "IPython.extensions.autoreload" in sys.modules:
            self.modules = [self._as_patched(each) for each in self.modules]

    def _as_patched(self, loaded: Loaded) -> Loaded:
        """`%autoreload` gives functions their new bodies without running the file again."""
        source = read(loaded.path)
        if loaded.source in (None, source):
            return loaded
        with suppress(SyntaxError, ValueError):
            others = [each.source or b"" for each in self.modules]
            if is_patched(loaded.module, loaded.source or b"", source, others):
                loaded = _loaded[loaded.spec.name] = Loaded(loaded.module, loaded.spec)
                loaded.source = source
        return loaded

    def edited(self) -> list[str]:
        return [loaded.path.name for loaded in self.modules if loaded.is_edited()]


def reload(modules: Iterable[Loaded], variables: dict[str, Any]) -> None:
    """Run the edited modules again, and those that import them. `variables` get the new values."""
    due: dict[str, Loaded] = {}
    for loaded in modules:
        if loaded.is_edited() or loaded.imports & due.keys():
            due[loaded.spec.name] = loaded
    # Each counts as edited until it has run, in case an earlier one raises.
    for loaded in due.values():
        loaded.source = None
    for name, loaded in due.items():
        held, source = vars(loaded.module), loaded.path.read_bytes()
        before = dict(held)
        held["__spec__"] = copy(loaded.spec)
        linecache.checkcache(str(loaded.path))
        try:
            # `importlib.reload` takes the cached bytecode after a quick edit that keeps the size.
            exec(_compiled(source, filename=str(loaded.path)), held)
        except BaseException:
            held.update(before)
            raise
        fresh = _loaded[name] = Loaded(loaded.module, held["__spec__"])
        fresh.source = source
        renewed = {
            id(old): held[key]
            for key, old in before.items()
            if key in held and key[:2] != "__" and not isinstance(old, _SHARED_BY_CHANCE)
        }
        variables.update({key: renewed[id(v)] for key, v in variables.items() if id(v) in renewed})


def _first_seen(module: Any) -> Loaded | None:
    spec = cells.spec_of(module)
    is_from_source = type(getattr(spec, "loader", None)) is SourceFileLoader
    return Loaded(module, spec) if is_from_source and is_user_module(module) else None


def _functions(held: dict[str, Any], file: str) -> Iterator[CodeType]:
    bodies = [held, *(vars(value) for value in held.values() if issubclass(type(value), type))]
    for member in (member for body in bodies for member in body.values()):
        function = member.__func__ if type(member) in (classmethod, staticmethod) else member
        if type(function) is FunctionType and function.__code__.co_filename == file:
            yield function.__code__


def _compiled(source: bytes, flags: int = 0, filename: str = "") -> Any:
    with warnings.catch_warnings(action="ignore"):
        return compile(source, filename, "exec", flags, dont_inherit=True)
