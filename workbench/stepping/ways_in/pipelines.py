"""A function with its arguments, a script or a notebook, as something that can be traced."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import chain, repeat
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.engine.params.secrecy import Place, concealed, named, register_all
from workbench.engine.plan import Plan, Plannable, Step
from workbench.engine.snapshots import Snapshot
from workbench.engine.tables.copies import private_copy
from workbench.engine.trace.tree import inner_trace
from workbench.stepping.graph.recording import Recording
from workbench.stepping.graph.tracker import Tracker
from workbench.stepping.recorder.arguments import MOST_ITEMS
from workbench.stepping.values import Kind, frozen, is_large, kind_of
from workbench.stepping.ways_in.functions import name_of_callable, record_call
from workbench.stepping.ways_in.scripts import ENDINGS, record_file

_DEEPEST = 4


def as_pipeline(target: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Plannable | None:
    """For a function, or the path of a `.py` or `.ipynb` file; `None` for anything else."""
    if isinstance(target, str | PathLike):
        path = Path(target).expanduser().absolute()
        if path.suffix not in ENDINGS:
            return None
        if args or kwargs:
            raise TypeError(f"{path.name} takes no arguments. To give some, trace a function.")
        if not path.is_file():
            raise FileNotFoundError(f"There is no file at {path}.")
        return PlainCode(path.name, partial(record_file, path=path))
    if not callable(target) or isinstance(target, type) or hasattr(type(target), "_plan_"):
        return None
    record = partial(_call_on_copies, target, args, kwargs)
    return PlainCode(name_of_callable(target), record, partial(_as_given, target, args, kwargs))


@dataclass(frozen=True, eq=False)
class PlainCode:
    name: str
    record: Callable[[Recording], Any]
    call: Callable[[], Snapshot | None] = lambda: None

    def _plan_(self, preview: bool = True) -> Plan:
        step = Step(self.name, "transform", self._run)
        return Plan([step], self.name, "code", result=self.name, open_ended=True, call=self.call())

    def _run(self) -> Any:
        trace = inner_trace()
        assert trace is not None
        return self.record(Recording(trace, Tracker(), takes_messages=True))


def _as_given(function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Snapshot:
    """The arguments as they now are, without secrets, for a fixture to replay."""
    names: list[str] = []
    with suppress(TypeError, ValueError):
        names = list(inspect.signature(function).parameters)
    places = map(named, chain(names, repeat("")))
    keywords = {key: _kept(value, named(key)) for key, value in kwargs.items()}
    return Snapshot((tuple(map(_kept, args, places)), keywords))


def _kept(value: Any, place: Place, depth: int = 0) -> Any:
    if type(value) in (list, tuple, dict, set) and depth < _DEEPEST:
        if len(value) > MOST_ITEMS:  # So many are data, not settings.
            return copy(value)
        items = {key: _kept(item, at, depth + 1) for key, item, at in place.entries(value)}
        return items if type(value) is dict else type(value)(items.values())
    if isinstance(value, str):
        register_all(place.secrets(value))
    may_be_secret = isinstance(value, str | bytes | int) and not isinstance(value, bool)
    return concealed(value, place) if may_be_secret else frozen(value)


def _call_on_copies(
    function: Any, args: Sequence[Any], kwargs: Mapping[str, Any], recording: Recording
) -> Any:
    copies: dict[int, Any] = {}
    function, args, kwargs = _copied((function, tuple(args), dict(kwargs)), copies)
    recording.keeper.lent = [frozen(copy) for copy in copies.values() if is_large(copy)]
    return record_call(recording, function, args, kwargs)


def _copied(value: Any, copies: dict[int, Any], depth: int = 0) -> Any:
    """With each table in it copied once. A list or dict that holds none stays the caller's own."""
    kind = type(value)
    if kind is partial:
        args, keywords = _copied((value.args, value.keywords), copies)
        return partial(value.func, *args, **keywords)
    if kind in (list, tuple, dict) and depth < 3:
        items = list(value.values() if kind is dict else value)
        copied = [_copied(item, copies, depth + 1) for item in items]
        if all(old is new for old, new in zip(items, copied, strict=True)):
            return value
        return dict(zip(value, copied, strict=True)) if kind is dict else kind(copied)
    if kind_of(value) not in (Kind.PANDAS, Kind.FOREIGN, Kind.ARRAY):
        return value
    if id(value) not in copies:
        copies[id(value)] = _own_copy(value)
    return copies[id(value)]


def _own_copy(value: Any) -> Any:
    """`.array` writes through a shallow copy, as does a list inside a cell.

    A large table shares the caller's memory all the same, and writes to its arrays are undone.
    """
    if kind_of(value) is not Kind.PANDAS:
        return frozen(value)
    copy = value.copy(deep=not is_large(value))
    if isinstance(value, pd.Series):
        if value.dtype == object:
            copy = private_copy(value.to_frame()).iloc[:, 0].rename(value.name)
        return copy
    for at, dtype in enumerate(value.dtypes):
        if pd.api.types.is_object_dtype(dtype):
            copy.isetitem(at, private_copy(value.iloc[:, [at]]).iloc[:, 0])
    return copy
