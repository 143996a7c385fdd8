"""The settings, code and data that a pipeline holds, and those that have been replaced since."""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from inspect import unwrap
from itertools import count
from types import FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from workbench.assets.components.component import Component
from workbench.assets.graph.dag import DAG
from workbench.assets.graph.source import Source
from workbench.engine.params.code.class_body import functions_of
from workbench.engine.params.code.syntax import code_steps, global_names, nested_code
from workbench.engine.params.code.usercode import is_user_class, is_user_code
from workbench.engine.params.parameters import declared_fields, is_builtin, unkeyed
from workbench.engine.params.secrecy import Place
from workbench.engine.params.walk import Parts, Walk
from workbench.engine.plan import Plan
from workbench.engine.trace.tree import Trace
from workbench.stepping.values import SAMPLED_CELLS, Watch, frozen
from workbench.stepping.ways_in.pipelines import PlainCode
from workbench.timeseries.pipeline import DataPipeline
from workbench.widgets.notebook import cells

Definition = FunctionType | type

_MOST_ENTRIES = 1000
"""A longer collection is data, and is not read through after every cell."""
_COLLECTIONS = (list, tuple, dict, set, frozenset)
_versions = count()


@dataclass(frozen=True)
class _Large:
    value: Any
    watch: Watch | None
    version: int


class Survey(Walk):
    """A fingerprint that notes the user's code on its way, and does not read large data.

    Such data counts as the same while it is the object that the `earlier` survey saw, unwritten.
    """

    def __init__(self, *values: Any, earlier: "Survey | None" = None) -> None:
        super().__init__("fingerprint")
        self.definitions: dict[int, Definition] = {}
        self.modules: set[str] = set()
        self.large: dict[int, _Large] = {}
        self._known = earlier.large if earlier else {}
        try:
            self.digests = [self.digest(value) + self.environment() for value in values]
        except Exception:  # Too deep, or a user's object raised. That must fail no cell.
            self.digests = [b"%d" % id(value) for value in values]
        self._known = {}

    @property
    def size(self) -> int:
        return len(self._done)

    def reaches(self, value: Any) -> bool:
        return (id(value),) in self._done or id(value) in self.large

    def names_read(self) -> set[str]:
        """The variables that the code in it reads, or is defined under."""
        found = {each.__qualname__.partition(".")[0] for each in self.definitions.values()}
        functions = (each for each in self.definitions.values() if isinstance(each, FunctionType))
        return found.union(*(global_names(function.__code__) for function in functions))

    def digest(self, value: Any, place: Place | None = None) -> bytes:
        # A place only says what is secret, and this digest never leaves the process.
        return self._stamp(value) if _is_large(value) else super().digest(value)

    def _stamp(self, value: Any) -> bytes:
        if id(value) not in self.large:
            known = self._known.get(id(value))
            if known is None or (known.watch and not known.watch.holds_for(value)):
                is_table = isinstance(value, pd.DataFrame | pd.Series)
                watch = Watch(value, frozen(value)) if is_table else None
                known = _Large(value, watch, next(_versions))
            self.large[id(value)] = known
        sample: Any = len(value) if type(value) in _COLLECTIONS else None
        if isinstance(value, Trace):
            sample = self.digest(value.pipeline)
        elif isinstance(value, np.ndarray):
            sample = hash(value.flat[:: value.size // SAMPLED_CELLS].tobytes())
        return f"{self.large[id(value)].version} {sample}".encode()

    def _parts(self, value: Any, place: Place | None) -> Parts:
        self._note(value)
        if isinstance(value, DAG):
            # Its ids are new each time that its cell runs.
            for asset in value.operations:
                reads = map(value.operation_map.__getitem__, value.get_predecessors(asset.id))
                yield None, (asset, [value.name_of(each) for each in reads])
        elif isinstance(value, DataPipeline):
            yield None, (type(value), vars(value) | {"validation_results": None})
        else:
            yield from super()._parts(value, place)
            # What decides no value still decides what a view shows.
            yield from ((None, getattr(value, name, None)) for name in sorted(unkeyed(value)))
        if isinstance(value, Component):
            bound = {name: value.targets(name) for name in value.relations}
            inside = (
                value.assets if isinstance(value, Source) else vars(type(value)).get("_wrapped")
            )
            yield None, (bound, value.parent, inside)
        elif isinstance(value, type) and id(value) in self.definitions:
            for field in declared_fields(value).values():
                yield None, (field.metadata, getattr(field, "validation_alias", None))

    def _note(self, value: Any) -> None:
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif is_user_code(value):
            self.definitions[id(value)] = value
            self.modules.add(value.__module__)


traced: WeakKeyDictionary[Trace, Survey] = WeakKeyDictionary()
"""Each trace's pipeline as it was then, since it may be changed before the trace is shown."""


def note_traced(trace: Trace) -> None:
    if not isinstance(trace.pipeline, Plan | PlainCode):
        traced[trace] = Survey(trace.pipeline)


def replaced(survey: Survey) -> Iterator[Definition]:
    """The classes and functions in it whose names now stand for something that differs."""
    namesakes = Counter(map(_identity, survey.definitions.values()))
    for old in survey.definitions.values():
        name, _, inside = old.__qualname__.partition(".")
        new = _namespace(old).get(name, old)
        if new is old or not callable(new):
            continue
        if "<locals>" in inside:
            if isinstance(new, FunctionType) and not _still_makes(new, old):
                yield old
        elif not (survey.reaches(new) and namesakes[_identity(old)] == 1):
            # A decorator may have put a class or a wrapper under the name.
            inside_new = Survey(new, earlier=survey).definitions.values()
            heirs = [each for each in inside_new if _identity(each) == _identity(old)]
            if heirs and not any(_is_same(old, heir, survey) for heir in heirs):
                yield old


@dataclass(frozen=True)
class Part:
    """A component, a table or a lambda in a pipeline, which has a variable of its own."""

    value: Any
    cell: str | None
    """The one that assigned it."""

    def is_replaced(self, name: str, survey: Survey) -> bool:
        """Only by its own cell. Another is more likely to have used the name for something else."""
        new = cells.variables().get(name, self.value)
        is_alike = _is_part(new) or type(new) is type(self.value)
        if new is self.value or not is_alike or cells.assigned_in(name) != self.cell:
            return False
        return _differ(self.value, new, survey)


def parts_of(survey: Survey, earlier: dict[str, Part]) -> dict[str, Part]:
    """By variable. One that is still held stays listed when its variable moves on."""
    named = {
        name: Part(value, cells.assigned_in(name))
        for name, value in cells.public_variables().items()
        if survey.reaches(value) and _is_part(value)
    }
    return {name: part for name, part in earlier.items() if survey.reaches(part.value)} | named


def _is_part(value: Any) -> bool:
    if type(value) is FunctionType:
        return value.__name__ == "<lambda>"
    kind = type(value)
    return is_builtin(value) or is_user_class(kind) or kind in (partial, pd.DataFrame)


def _differ(old: Any, new: Any, survey: Survey) -> bool:
    return Survey(old, earlier=survey).digests != Survey(new, earlier=survey).digests


def _is_large(value: Any) -> bool:
    kind = type(value)
    if kind in _COLLECTIONS:
        return len(value) > _MOST_ENTRIES
    if issubclass(kind, pd.DataFrame | pd.Series | pd.Index | np.ndarray):
        return bool(value.size > SAMPLED_CELLS)
    return kind is Trace


def _identity(definition: Definition) -> tuple[str, int]:
    """A decorator's subclass goes by the name of the class that it was put on."""
    name = definition.__qualname__
    return name, sum(base.__qualname__ == name for base in getattr(definition, "__mro__", ()))


def _functions(definition: Definition) -> list[FunctionType]:
    return functions_of(definition if isinstance(definition, type) else unwrap(definition))


def _namespace(definition: Definition) -> dict[str, Any]:
    """A traced script is `__main__` too, but not the notebook."""
    if functions := _functions(definition):
        return functions[0].__globals__
    return getattr(sys.modules.get(definition.__module__), "__dict__", {})


def _still_makes(factory: FunctionType, old: Definition) -> bool:
    made = list(nested_code(factory.__code__))
    for code in (function.__code__ for function in _functions(old)):
        heirs = [each for each in made if each.co_qualname == code.co_qualname]
        if heirs and code not in heirs and code_steps(code) not in map(code_steps, heirs):
            return False
    return True


def _is_same(old: Definition, new: Definition, survey: Survey) -> bool:
    # One statement in a loop makes several, and its name is left with the last.
    pairs = zip(_functions(old), _functions(new), strict=False)
    if old is new or any(one.__code__ is other.__code__ for one, other in pairs):
        return True
    return not _differ(old, new, survey)
