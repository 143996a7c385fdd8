"""A function with its arguments, a script or a notebook, as something that can be traced."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.engine.plan import Plan, Plannable, Step
from workbench.engine.sharing import private_copy
from workbench.engine.trace import inner_trace
from workbench.stepping.calling import name_of_callable, record_call
from workbench.stepping.recording import Recording
from workbench.stepping.scripts import ENDINGS, record_file
from workbench.stepping.tracking import Tracker
from workbench.stepping.values import Kind, frozen, kind_of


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
    return PlainCode(name_of_callable(target), partial(_call_on_copies, target, args, kwargs))


@dataclass(frozen=True, eq=False)
class PlainCode:
    name: str
    record: Callable[[Recording], Any]

    def _plan_(self, preview: bool = True) -> Plan:
        step = Step(self.name, "transform", self._run)
        return Plan([step], self.name, "code", result=self.name, open_ended=True)

    def _run(self) -> Any:
        trace = inner_trace()
        assert trace is not None
        return self.record(Recording(trace, Tracker(), takes_messages=True))


def _call_on_copies(
    function: Any, args: Sequence[Any], kwargs: Mapping[str, Any], recording: Recording
) -> Any:
    copies: dict[int, Any] = {}
    function, args, kwargs = _copied((function, tuple(args), dict(kwargs)), copies)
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
    """A shallow copy would not do: `.array` writes through it, as does a list inside a cell."""
    if kind_of(value) is not Kind.PANDAS:
        return frozen(value)
    copy = value.copy()
    if isinstance(value, pd.Series):
        if value.dtype == object:
            copy.array[:] = private_copy(value.to_frame()).iloc[:, 0].array
        return copy
    for at, dtype in enumerate(value.dtypes):
        if pd.api.types.is_object_dtype(dtype):
            copy.isetitem(at, private_copy(value.iloc[:, [at]]).iloc[:, 0])
    return copy
