"""Opening a time series that was saved as YAML or as a module.

A module is read, not run: a call with plain arguments means what the same entry means in YAML.
Only the user's own functions and classes need running, and so need trust.
"""

import ast
import inspect
import linecache
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import workbench.timeseries as ts
from workbench import checks
from workbench.authoring.asset import TimeSeriesAsset, write_asset
from workbench.authoring.draft import Item, UnopenedFileError
from workbench.authoring.timeseries.draft import TimeSeriesDraft
from workbench.engine.outcomes.failure import Failure
from workbench.engine.params.code.syntax import imports_in
from workbench.engine.params.component import one_or_many
from workbench.export.code.script import Script
from workbench.io.files.paths import is_relative, seen_from
from workbench.timeseries.pipeline import STAGE_NAMES
from workbench.timeseries.sources.entsoe.source import KEY_VARIABLE
from workbench.timeseries.yaml import reader
from workbench.timeseries.yaml.document import Node
from workbench.timeseries.yaml.layout import WRITTEN, as_written
from workbench.timeseries.yaml.variables import Variables, escape, template_parts

_MAKERS: dict[str, Any] = {
    kind.__name__: kind for kind in (date, datetime, time, timedelta, float, int, range)
}
_CONVERSIONS = ("str", "int", "float", "Path", "SecretStr")
_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class _NotPlainError(Exception):
    """An expression has a value only once code has run."""


def read_yaml(file: Path, trust: bool, variables: Mapping[str, str]) -> TimeSeriesDraft:
    draft = _as_seen_here(reader.load(ts.DataPipeline, file, trust=trust, variables=variables))
    for item in draft.items["sources"]:
        # YAML spells out the variable that a source without a key reads anyway.
        key = as_written(item.value, "api_key", os.environ.get(KEY_VARIABLE))
        if key and key.template == f"${{{KEY_VARIABLE}}}" and type(item.value) is ts.EntsoeSource:
            draft = draft.changed(item.id, value=replace(item.value, api_key=None))
    return draft


def read_module(
    text: str, file: Path, trust: bool, variables: Mapping[str, str]
) -> TimeSeriesDraft:
    """Raises `ValueError` if it does more than the forms can hold."""
    loading = reader.Loading(str(Path.cwd()), trust, variables)
    return _Module(text, ast.parse(text, file.name), file, loading).draft()


def _as_seen_here(pipeline: ts.DataPipeline) -> TimeSeriesDraft:
    """With the paths that the file gave relative to itself, relative to the current folder."""
    draft = TimeSeriesDraft.of(pipeline)
    loaded = (getattr(item.value, WRITTEN, {}).values() for item in draft.by_id().values())
    relative = {
        os.path.normpath(Path(written.folder, template_parts(path)[0]))
        for parameters in loaded
        for written in parameters
        if written.folder
        for path in filter(is_relative, one_or_many(written.template))
    }
    return draft.with_paths(lambda path: seen_from(Path.cwd(), path) if path in relative else path)


@dataclass(frozen=True)
class _Module:
    text: str
    tree: ast.Module
    file: Path
    loading: reader.Loading

    def draft(self) -> TimeSeriesDraft:
        made: list[Any] = [node for node in self.tree.body if not _is_preamble(node)]
        match made:
            case [ast.Assign([ast.Name("pipeline")], ast.Call(args=[]) as call), *rest]:
                given = {str(word.arg): self._argument(word) for word in call.keywords}
            case _:
                raise self._declined(made[0])
        draft = _as_seen_here(ts.DataPipeline(**given))
        return draft.inserted("asset", 0, Item(self._asset(rest))) if rest else draft

    def _argument(self, word: ast.keyword) -> Any:
        if word.arg in STAGE_NAMES and isinstance(word.value, ast.List):
            return [self._component(call, word.arg) for call in word.value.elts]
        if word.arg and isinstance(word.value, ast.Constant):
            return word.value.value
        raise self._declined(word.value)

    def _component(self, call: ast.expr, stage: str) -> Any:
        with suppress(_NotPlainError):
            return reader.read_component(self._placed(self._entry(call), call), stage, self.loading)
        return self._run(ast.Expression(call), self._scope)

    def _placed(self, value: Any, at: ast.expr) -> Node:
        if isinstance(value, dict):
            value = {key: self._placed(item, at) for key, item in value.items()}
        elif isinstance(value, list):
            value = [self._placed(item, at) for item in value]
        return Node(value, f"{self.file}, line {at.lineno}")

    def _entry(self, call: ast.expr) -> dict[str, Any]:
        if not (isinstance(call, ast.Call) and (kind := self._kinds.get(ast.unparse(call.func)))):
            raise _NotPlainError
        named = {str(word.arg): self._plain(word.value) for word in call.keywords}
        bound = inspect.signature(kind).bind_partial(*map(self._plain, call.args))
        return {"class": kind.__name__, "params": bound.arguments | named}

    @cached_property
    def _kinds(self) -> dict[str, type]:
        """Our own components, by what the module calls them."""
        return {f"ts.{name}": getattr(ts, name) for name in ts.__all__} | {
            alias or name: getattr(checks, name)
            for module, name, alias in imports_in(self.tree.body)
            if module == checks.__name__ and name in checks.__all__
        }

    def _plain(self, node: ast.expr) -> Any:
        """As YAML would have it, with `${NAME}` for a look-up."""
        match node:
            case ast.Constant(str(text)):
                return escape(text)
            case ast.List(items) | ast.Tuple(items):
                return list(map(self._plain, items))
            case ast.Dict(keys, values):
                return dict(zip(map(_literal, keys), map(self._plain, values), strict=True))
            case ast.Subscript(ast.Attribute(ast.Name("os"), "environ"), ast.Constant(str(name))):
                return f"${{{name}}}"
            case ast.JoinedStr(parts):
                return "".join(map(self._plain, parts))
            case ast.FormattedValue(ast.Subscript() as look_up, -1, None):
                return self._plain(look_up)
            case ast.Call(ast.Name("Path"), [ast.Name("HERE"), *parts]):
                folder = escape(str(self.file.parent.resolve()))
                return seen_from(escape(str(Path.cwd())), Path(folder, *map(self._plain, parts)))
            case ast.Call(ast.Name(name), arguments, words) if name in _MAKERS:
                with suppress(_NotPlainError):
                    named = {str(word.arg): _literal(word.value) for word in words}
                    return _MAKERS[name](*map(_literal, arguments), **named)
        match node:
            case ast.Call(ast.Name(name), [inner], []) if name in _CONVERSIONS:
                return self._plain(inner)
        return _literal(node)

    def _asset(self, statements: list[Any]) -> TimeSeriesAsset:
        """It counts only if it would be written in the same way again."""

        def text(node: ast.expr) -> str:
            variables = Variables(self.loading.variables)
            return variables.expand(self._plain(node), self._placed("", node))

        with suppress(AttributeError, LookupError, TypeError, _NotPlainError):
            wrapping, dag = statements[0], statements[1]
            asset = TimeSeriesAsset.read(wrapping.value, text)
            write_asset(script := Script(self.file.parent), asset)
            written: Any = ast.parse(script.text).body[-2]
            is_same = ast.dump(written.value) == ast.dump(wrapping.value)
            is_same &= ast.unparse(dag) == f"dag = il.DAG({wrapping.targets[0].id})"
            if is_same and not statements[2:]:
                return asset
        raise self._declined(statements[0])

    @cached_property
    def _scope(self) -> dict[str, Any]:
        """What the imports and the definitions bind."""
        scope = {"__name__": "workbench_saved", "__file__": str(self.file.resolve())}
        preamble = ast.Module([node for node in self.tree.body if _is_preamble(node)], [])
        self._run(preamble, scope)
        return scope

    def _run(self, tree: Any, scope: dict[str, Any]) -> Any:
        if not self.loading.trust:
            raise UnopenedFileError(
                f"{self.file.name} has Python code of its own, which opening it would run. If you "
                "trust its author, open it with `trust=True`.",
                untrusted=self.file,
            )
        # Its functions are written out again from this text, even once the file is saved over.
        name = f"<{self.file.name} {sha256(self.text.encode()).hexdigest()[:8]}>"
        linecache.cache[name] = (len(self.text), None, self.text.splitlines(keepends=True), name)
        mode = "eval" if isinstance(tree, ast.Expression) else "exec"
        try:
            return eval(compile(tree, name, mode, dont_inherit=True), scope)
        except Exception as error:  # The user's code may raise anything.
            raise ValueError(f"Its code raised {Failure.of(error)}") from None

    def _declined(self, node: ast.stmt | ast.expr) -> ValueError:
        return ValueError(
            f"The forms would drop what was written by hand on line {node.lineno}. Import the "
            "module, and give its `pipeline` to `wb.build`."
        )


def _is_preamble(node: ast.stmt) -> bool:
    return isinstance(node, _DEFINITIONS) or ast.unparse(node) == "HERE = Path(__file__).parent"


def _literal(node: ast.expr | None) -> Any:
    try:
        return ast.literal_eval(node)  # type: ignore[arg-type]
    except ValueError:
        raise _NotPlainError from None
