"""Components and their parameters as calls, with secrets, paths and users' code taken care of."""

import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import partial
from itertools import chain, count
from pathlib import Path, PurePath
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any

import pandas as pd
from pydantic import BaseModel, SecretStr

from workbench.engine.params.code.usercode import is_user_class
from workbench.engine.params.parameters import is_builtin
from workbench.engine.params.secrecy import Place
from workbench.export.code.arguments import arguments_of, leading_parameter
from workbench.export.code.definitions import home_of, written_lambda
from workbench.export.code.layout import Brackets, escaped
from workbench.export.code.values import Call, CodeError, Raw, simpler
from workbench.io.files.paths import each_path, is_path_name, is_relative, seen_from
from workbench.io.secrets import MIN_LENGTH, is_secret_name
from workbench.timeseries.yaml import layout
from workbench.timeseries.yaml.document import MAX_DEPTH
from workbench.timeseries.yaml.variables import (
    needs_variable,
    template_parts,
    variable_name,
)

if TYPE_CHECKING:
    from workbench.export.code.script import Script

_HERE = object()


@dataclass(frozen=True)
class Parameter:
    """A value's owner, and its place among that owner's parameters."""

    script: "Script"
    owner: Any = None
    place: Place = field(default_factory=Place)
    depth: int = 0

    @property
    def keys(self) -> tuple[Any, ...]:
        return self.place.keys

    def written(self, value: Any) -> Any:
        """The value in terms that a script lays out, or a stand-in that the script reports."""
        try:
            return self._written(value)
        except CodeError as error:
            if name := self.script.name_of(value):
                return Raw(name)
            what = type(value).__name__
            if self.keys:
                what = f"`{self.keys[0]}` of {type(self.owner).__name__}"
            return self.script.unwritten(what, str(error))

    def path(self, path: str | PurePath) -> Any:
        """A relative one is found from the script's file, if it is to have one."""
        script, text = self.script, str(path)
        if script.base_dir is None or not is_relative(text) or self._is_secret(text):
            return self.written(path)
        return self._from_here(text, isinstance(path, str))

    def _from_here(self, path: str, as_text: bool, *more: Any) -> Call:
        script = self.script
        kind, here = script.imported("pathlib", "Path"), script.free_name("HERE", _HERE)
        if here not in script.bound:
            script.bound[here] = _HERE
            script.add(f"{here} = {kind}(__file__).parent")
        relative = seen_from(Path(script.base_dir or "").expanduser().resolve(), path)
        found = Call(kind, Raw(here), *([] if more and relative == "." else [relative]), *more)
        return Call("str", found) if as_text and not is_builtin(self.owner) else found

    def _entries(self, collection: Any) -> Iterator[tuple[Any, Any, "Parameter"]]:
        for key, item, place in self.place.entries(collection):
            inner = replace(self, place=place if self.keys else Place(), depth=self.depth + 1)
            yield key, item, inner

    def _written(self, value: Any) -> Any:
        script = self.script
        if self.depth > MAX_DEPTH:
            raise CodeError(
                f"it holds itself, or nests deeper than {MAX_DEPTH} levels. Flatten it."
            )
        if isinstance(value, Call | Raw | Brackets):
            return value
        if isinstance(value, Enum):
            kind = script.refer(type(value))
            named = value.name and value.name.isidentifier()
            return Raw(f"{kind}.{value.name}") if named else Call(kind, value.value)
        if (hidden := self._secret(value)) is not None:
            return hidden
        if type(value) is dict:
            return {self._label(k): at.written(v) for k, v, at in self._entries(value)}
        if type(value) in (list, tuple):
            return type(value)(at.written(item) for _, item, at in self._entries(value))
        if type(value) in (set, frozenset) and any(
            isinstance(item, tuple | frozenset) or self._secret(item) for item in value
        ):
            return Call(type(value).__name__, self.written(sorted(value, key=repr)))
        if (plain := simpler(value, script.imported)) is not None:
            return plain
        if isinstance(value, pd.DataFrame):
            raise CodeError(
                "a DataFrame cannot be written as code. Save it with `to_parquet`, and read it "
                "with ParquetSource."
            )
        return self._code(value) or self._instance(value)

    def _label(self, key: Any) -> Any:
        """A dict's key is a name, even among secrets, unless it is a secret by its own look."""
        is_name = isinstance(key, str) and not Place(of_columns=True).reveals(key)
        return key if is_name else self.written(key)

    def _code(self, value: Any) -> Any:
        script = self.script
        if isinstance(value, partial):
            by_name = {n: at.written(v) for n, v, at in self._entries(value.keywords)}
            given = self.written([value.func, *value.args])
            return Call(script.imported("functools", "partial"), *given, **by_name)
        if isinstance(value, MethodType):
            if owner := script.name_of(value.__self__):
                return Raw(f"{owner}.{value.__name__}")
            raise CodeError("a method cannot be written without its object. Use a function.")
        if isinstance(value, FunctionType) and value.__name__ == "<lambda>":
            node = script.name_of(value) or written_lambda(script, value)
            return Raw(node) if isinstance(node, str) else node
        if isinstance(value, FunctionType | type) or home_of(value):
            return Raw(script.refer(value))
        return None

    def _instance(self, value: Any) -> Any:
        kind = type(value)
        declared = dataclasses.is_dataclass(value) or isinstance(value, BaseModel)
        if not declared and self.keys and not is_user_class(kind):
            raise CodeError(
                f"a {kind.__name__} cannot be written as code. Give text, numbers, dates, lists "
                "or dicts instead."
            )
        if not declared and (name := self.script.name_of(value)):
            return Raw(name)
        arguments = arguments_of(value)
        function = self.script.refer(kind)
        given = self.arguments(value, arguments)
        leading = leading_parameter(kind)
        return Call(function, *([given.pop(leading)] if leading in given else []), **given)

    def arguments(self, owner: Any, values: Mapping[str, Any]) -> dict[str, Any]:
        """`values` as the arguments of a call that makes `owner`."""
        places = {name: self.place.parameter(type(owner), name) for name in values}
        return {
            name: Parameter(self.script, owner, places[name], self.depth + 1)._argument(value)
            for name, value in values.items()
        }

    def _argument(self, value: Any) -> Any:
        name = self.keys[0]
        loaded = layout.as_written(self.owner, name, getattr(self.owner, name, None))
        if loaded and loaded.folder:
            return self._loaded_path(loaded.template, loaded.folder, value)
        if loaded:
            return self._loaded(loaded.template, value)
        return self.written(each_path(value, self.path) if is_path_name(name) else value)

    def _loaded_path(self, template: Any, folder: str, value: Any) -> Any:
        """One that a YAML file gave relative to itself."""
        if isinstance(template, list):
            pairs = zip(template, value, strict=True)
            return [self._loaded_path(one, folder, found) for one, found in pairs]
        if not is_relative(template):
            return self._loaded(template, value)
        parts = template_parts(template)
        if self.script.base_dir is None:
            whole = [f"{folder}/{parts[0]}", *parts[1:]]
            return lookup(self.script, whole) if parts[1:] else self.written(value)
        if parts[1:]:
            return self._from_here(folder, True, lookup(self.script, parts))
        return self._from_here(value, True)

    def _loaded(self, template: Any, value: Any) -> Any:
        """What a YAML file took from `${NAME}` is looked up again."""
        if isinstance(value, list | tuple):
            listed = template if isinstance(template, list) else [template]
            if len(listed) == len(value):
                return type(value)(at._loaded(listed[n], v) for n, v, at in self._entries(value))
        elif isinstance(value, dict) and isinstance(template, dict):
            return {k: at._loaded(template.get(k), v) for k, v, at in self._entries(value)}
        elif isinstance(template, str) and (parts := template_parts(template))[1:]:
            if isinstance(value, str | PurePath) and needs_variable(
                template, self.place, is_template=True
            ):
                return self.written(value)
            text = lookup(self.script, parts)
            if isinstance(value, str):
                return text
            if type(value) in (int, float):
                return Call(type(value).__name__, text)
        return self.written(value)

    def _secret(self, value: Any) -> Any:
        """The look-up that stands for the value, if it is a secret."""
        if isinstance(value, SecretStr):
            text = value.get_secret_value()
        elif isinstance(value, str | bytes | PurePath):
            text = os.fsdecode(value)
            if not (self.place.hides(value) or self._is_secret(text)):
                return None
        elif type(value) is int and self.place.hides(value):
            text = str(value)
        else:
            return None
        script = self.script
        found = secret_lookup(script, variable_name(self.owner, self.keys), text)
        if isinstance(value, int):
            return Call("int", found)
        if isinstance(value, bytes):
            return Call(f"{script.imported('os')}.fsencode", found)
        if isinstance(value, PurePath):
            return Call(script.imported("pathlib", "Path"), found)
        return found if isinstance(value, str) else Call(script.refer(SecretStr), found)

    def _is_secret(self, text: str) -> bool:
        return bool(self.keys) and self.place.reveals(text)


def secret_lookup(script: "Script", usual: str, secret: str) -> Brackets | Raw:
    """From the variable that holds it now, if one does. Two secrets never share a variable."""
    holders = [
        name
        for name, value in sorted(os.environ.items())
        if value == secret
        and (
            name == usual or (len(value) >= MIN_LENGTH and (is_secret_name(name) or "://" in value))
        )
    ]
    numbered = (f"{usual}_{number}" for number in count(2))
    names = chain([] if usual in holders else holders, [usual], numbered)
    name = next(name for name in names if script.secrets.setdefault(name, secret) == secret)
    return lookup(script, ["", name, ""])


def lookup(script: "Script", parts: Sequence[str]) -> Brackets | Raw:
    """`parts` are literal texts, with the name of a variable between each two."""
    environ = f"{script.imported('os')}.environ"
    script.variables.update(dict.fromkeys(parts[1::2]))
    if len(parts) == 3 and not parts[0] + parts[2]:
        return script.subscript(environ, parts[1])
    pieces = (
        f"{{{environ}['{part}']}}" if position % 2 else _in_f_string(part)
        for position, part in enumerate(parts)
    )
    return Raw(f'f"{"".join(pieces)}"')


def _in_f_string(text: str) -> str:
    return escaped(text).replace("{", "{{").replace("}", "}}").replace('"', r"\x22")
