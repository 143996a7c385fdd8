"""A record pipeline's own source, with the imports and helpers that it needs."""

import ast
import builtins
import inspect
import linecache
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import resolve_name
from itertools import accumulate, starmap
from symtable import SymbolTable, symtable
from types import ModuleType
from typing import Any

from workbench.engine.params.code.syntax import definition_of, first_line, imports_in
from workbench.engine.params.secrecy import Place, named
from workbench.export.code.definitions import globals_in, module_imports, outermost_package
from workbench.export.code.imports import Import
from workbench.export.code.script import CodeError, Script, quote
from workbench.io.secrets import MASK, MIN_LENGTH, holds_secret, mask, secrets_in
from workbench.records import EskerModel, EskerPipeline, EskerSource, resolve
from workbench.stepping.syntax.secret_literals import named_values

_FILLING = {"add", "append", "extend", "insert", "pop", "remove", "setdefault", "sort", "update"}
_COMMENT = re.compile(r"(?:^|\s)# .*")


def write_record_pipeline(script: Script, pipeline: Any, name: str) -> None:
    """Binds `name`. What cannot be written is added to `script.problems`."""
    kind = pipeline if isinstance(pipeline, type) else type(pipeline)
    if not issubclass(kind, EskerPipeline | EskerModel):
        raise TypeError(f"Expected a pipeline, an asset or a DAG, not a {type(pipeline).__name__}.")
    pipeline = resolve(pipeline)
    own: Any = pipeline.SCHEMA if vars(pipeline).get("_DECORATED") else pipeline
    function = inspect.unwrap(getattr(pipeline.transform, "__func__", pipeline.transform))
    namespace: dict[str, Any] = getattr(function, "__globals__", {})
    text = defining_text(function)
    is_top_level = namespace.get(own.__name__) is own
    if not (is_top_level and text):
        script.problems.append(
            f"The code of {own.__name__} cannot be found. Define it at the top level of a cell or "
            "a module, and run that again."
        )
        return
    if definition_of(function.__code__) is None:
        script.problems.append(f"The file of {own.__name__} has changed. Import it again.")
        return
    _Copier(script, namespace).copy(own.__name__, text)
    if own.__name__ != name:
        script.add(f"{name} = {own.__name__}")


def defining_text(function: Any) -> str:
    """The whole module or cell that defines a function, or nothing if it is not known."""
    filename = getattr(getattr(function, "__code__", None), "co_filename", "")
    linecache.checkcache(filename)
    return "".join(linecache.getlines(filename))


@dataclass
class _Copier:
    script: Script
    namespace: Mapping[str, Any]
    done: set[str] = field(default_factory=set)

    def copy(self, name: str, text: str) -> None:
        """The statements of `text` that make `name`, in their order, after all that they use."""
        body = ast.parse(text).body
        made = {node: _made_by(node) for node in body}
        wanted, chosen = [name], set()
        for needed in wanted:
            if needed in self.done:
                continue
            self.done.add(needed)
            makers = [node for node in body if needed in made[node]]
            if imports := [
                one for one in starmap(Import, imports_in(makers)) if one.bound == needed
            ]:
                # The last decides what the name means, but `import a.b` and `import a.c` add up.
                for one in (one for one in imports if one[1:] == imports[-1][1:] == (None, None)):
                    self.script.need(*one)
                module, *names = imports[-1]
                self.script.need(resolve_name(module, self.namespace.get("__package__")), *names)
            elif not any(needed in _bound_by(node) for node in makers):
                self._from_elsewhere(needed, text)
            else:
                self._claim(needed)
                chosen.update(makers)
                wanted += sorted({used for node in makers for used in _used_by(node)})
        registering = {f"register_secret({done})" for done in self.done}
        for node in body:
            if isinstance(node, ast.ImportFrom) and node.module == "__future__":
                for alias in node.names:
                    self.script.need("__future__", alias.name)
            elif node in chosen or (
                isinstance(node, ast.Expr) and ast.unparse(node) in registering
            ):
                if node not in chosen:
                    self.script.need("workbench.io.secrets", "register_secret")
                self.script.add(self._text_of(node, text))

    def _claim(self, name: str) -> None:
        """Another pipeline in the same script may have a helper of this name."""
        value = self.namespace.get(name)
        # A source is looked up once, as its pipeline is defined, so a later one can reuse its name.
        is_source = isinstance(value, type) and issubclass(value, EskerSource)
        if self.script.bound.setdefault(name, value) is not value and not is_source:
            self.script.problems.append(f"The name {name} has two uses. Rename one.")

    def _from_elsewhere(self, name: str, text: str) -> None:
        """A name in `text` that another cell made."""
        if name == "__file__" or (name not in self.namespace and hasattr(builtins, name)):
            return
        value = self.namespace.get(name)
        home = getattr(value, "__module__", None) or ""
        is_foreign = getattr(sys.modules.get(home), "__dict__", None) is not self.namespace
        known_as = getattr(value, "__name__", None) or name
        if name not in self.namespace:
            self.script.problems.append(f"The pipeline uses {name}, which is not defined.")
        elif isinstance(value, ModuleType):
            for one in module_imports(name, value, text):
                self.script.need(*one)
        elif home and is_foreign and (package := outermost_package(home, known_as, value)):
            self.script.need(package, known_as, None if known_as == name else name)
        elif known_as == name and (cell := _cell_defining(name, value)):
            self.done.remove(name)
            self.copy(name, cell)
        else:
            try:
                line = self.script.render(f"{name} = ", value)
                self.script.add(self._text_of(ast.parse(line).body[0], line))
            except CodeError as error:
                self.script.problems.append(f"The pipeline uses {name}. {error}")

    def _text_of(self, statement: ast.stmt, text: str) -> str:
        """As it was typed, but with look-ups for secrets, and `__file__` as it was there."""
        lines = text.encode().splitlines(keepends=True)[: statement.end_lineno]
        starts, code = [0, *accumulate(map(len, lines))], bytearray().join(lines)
        changes: dict[Any, str] = dict(self._changes(statement))
        for node in sorted(changes, key=lambda n: (n.lineno, n.col_offset), reverse=True):
            start, end = starts[node.lineno - 1], starts[node.end_lineno - 1]
            code[start + node.col_offset : end + node.end_col_offset] = changes[node].encode()
        first = first_line(statement)
        while first > 1 and lines[first - 2].startswith(b"#"):
            first -= 1
        written = code[starts[first - 1] :].decode()
        pieces = (n.value for n in ast.walk(statement) if isinstance(n, ast.Constant))
        texts = [piece for piece in pieces if isinstance(piece, str)]
        secrets = [s for one in (*texts, *_COMMENT.findall(written)) for s in secrets_in(one)]
        if holds_secret(written, secrets):
            self.script.problems.append(
                f"A secret in the code is written as {MASK}. Read it from os.environ instead."
            )
            return mask(written, secrets)
        return written

    def _changes(self, statement: ast.stmt) -> Iterator[tuple[ast.expr, str]]:
        nodes = list(ast.walk(statement))
        # Before Python 3.12, the parts of an f-string do not know their places.
        unplaced = {part for n in nodes if isinstance(n, ast.JoinedStr) for part in ast.walk(n)}
        labels = {value: name for name, value in reversed(list(named_values(statement)))}
        for node in (node for node in nodes if node not in unplaced):
            match node:
                case ast.Name(id="__file__") if "__file__" in self.namespace:
                    yield node, quote(self.namespace["__file__"])
                case ast.Constant(value=str(text)) if _is_secret(labels.get(node, ""), text):
                    variable = re.sub(r"\W+", "_", labels.get(node) or "secret").upper()
                    yield node, f"{self.script.need('os')}.environ[{quote(variable)}]"


def _is_secret(label: str, text: str) -> bool:
    place = named(label) if len(text) >= MIN_LENGTH else Place()
    return place.reveals(text)


def _table(node: ast.stmt) -> SymbolTable:
    return symtable(ast.unparse(node), "", "exec")


def _bound_by(node: ast.stmt) -> set[str]:
    symbols = _table(node).get_symbols()
    return {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}


def _made_by(node: ast.stmt) -> set[str]:
    """What it binds, and what it fills in, as `TABLE["a"] = 1` and `TABLE.update(...)` do."""
    made = _bound_by(node)
    if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
        return made
    for part in ast.walk(node):
        match part:
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                made.add(re.split(r"\W", ast.unparse(part))[0])
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr=verb))):
                made |= {name} if verb in _FILLING else set()
    return made


def _used_by(node: ast.stmt) -> Iterator[str]:
    yield from globals_in(_table(node))
    for part in ast.walk(node):
        match part:
            case ast.AnnAssign(annotation=ast.Constant(value=str(text))):
                with suppress(SyntaxError):
                    yield from (n.id for n in ast.walk(ast.parse(text)) if isinstance(n, ast.Name))
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Name(id=same)) if name == same:
                yield name


def _cell_defining(name: str, value: Any) -> str:
    if inspect.isfunction(value):
        cells = [defining_text(inspect.unwrap(value))]
    elif inspect.isclass(value):
        # A class does not know its cell. Those have no time of modification, and come in order.
        entries: list[Any] = list(linecache.cache.items())
        cells = [
            "".join(e[2])
            for file, e in entries
            if len(e) == 4 and e[1] is None and not file.startswith("<draft")
        ]
    else:
        return ""
    definition = re.compile(rf"^(?:class|def|async def) {re.escape(name)}\b", re.MULTILINE)
    return next(filter(definition.search, reversed(cells)), "")
