"""The secrets that a run's code holds, which a message, a log or a kept table may repeat."""

import os
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from contextvars import ContextVar
from inspect import CO_OPTIMIZED
from itertools import islice
from traceback import walk_stack, walk_tb
from types import BuiltinFunctionType, FrameType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from workbench.engine.params.code.usercode import is_user_class, is_user_code, is_user_file
from workbench.io.context_variables import set_to
from workbench.io.secrets import mask, secrets_in
from workbench.io.secrets.names import kind_of, may_be_ordinary, names_secret

_ITEMS_OF_EACH, _MOST_ITEMS, _MOST_ITEMS_FOR_A_LINE, _DEEPEST = 200, 20_000, 200, 4
_PARTLESS = {bool, int, float, bytes, type(None), FunctionType, BuiltinFunctionType}
_OF_EVERY_MODULE = {"__builtins__", "__loader__", "__spec__"}
_COLLECTED: ContextVar[set[str] | None] = ContextVar("workbench_collected", default=None)


def secrets_around(error: BaseException | None) -> set[str]:
    """Values that their names or URLs give away, in the environment and the code that failed."""
    frames = failed_frames(error, handled=True)
    scopes = [scope for frame in frames for scope in (frame.f_locals, frame.f_globals)]
    return set(_search([*scopes, dict(os.environ)], _MOST_ITEMS))


def mask_said(message: str) -> str:
    """Also without the secrets of the code that is saying it, which are gone once it returns."""
    return mask(message, _search(_running_scopes(), _MOST_ITEMS_FOR_A_LINE))


def collecting(found: set[str]) -> AbstractContextManager[object]:
    """Gather the secrets of the recorded code that ends within, for a record that outlives it."""
    return set_to(_COLLECTED, found)


def collect(*namespaces: Mapping[str, Any]) -> None:
    """From these, and from the user's code that is running."""
    if (found := _COLLECTED.get()) is not None:
        found.update(_search([*namespaces, *_running_scopes()], _MOST_ITEMS_FOR_A_LINE))


def _running_scopes() -> list[Mapping[str, Any]]:
    frames = [f for f, _ in walk_stack(sys._getframe(1)) if is_user_file(f.f_code.co_filename)]
    return [*map(_variables, frames), *(frame.f_globals for frame in frames)]


def _variables(frame: FrameType) -> Mapping[str, Any]:
    held, code = frame.f_locals, frame.f_code
    # Before Python 3.13 the frame keeps this dict, and so keeps deleted tables alive. It is left
    # as it is if the code holds it too, or a debugger would write it back to the variables.
    is_ours = type(held) is dict and code.co_flags & CO_OPTIMIZED and sys.getrefcount(held) == 3
    if not is_ours or sys.gettrace() or sys.getprofile():
        return held
    names = (*code.co_varnames, *code.co_cellvars, *code.co_freevars)
    return {name: held.pop(name) for name in names if name in held}


def failed_frames(error: BaseException | None, *, handled: bool) -> Iterator[FrameType]:
    """The user's own, of an error and its causes; with `handled`, of all that a traceback shows."""
    waiting, seen = [error], set()
    while waiting:
        if (each := waiting.pop()) is not None and id(each) not in seen:
            seen.add(id(each))
            frames = (frame for frame, _ in walk_tb(each.__traceback__))
            yield from (frame for frame in frames if is_user_file(frame.f_code.co_filename))
            waiting += [each.__cause__, each.__context__ if handled else None]
            waiting += each.exceptions if isinstance(each, BaseExceptionGroup) else ()


def _search(scopes: list[Mapping[str, Any]], room: int) -> Iterator[str]:
    """Nearest first, so that a large table cannot use up the search."""
    distinct = {id(scope): scope for scope in scopes}.values()
    variables = [pair for scope in distinct for pair in list(scope.items())]
    waiting = deque(
        (name, value, 0, False)
        for name, value in variables
        if type(value) not in _PARTLESS and name not in _OF_EVERY_MODULE
    )
    seen = set()
    while waiting:
        name, value, depth, in_rows = waiting.popleft()
        if type(value) is tuple and len(value) == 2 and set(map(type, value)) == {str}:
            # A header with its value, or a user with a password.
            name, value = name if type(name) is str and kind_of(name) else value[0], value[1]
        if type(value) is str:
            # Within a variable, a `key` is a column.
            if type(name) is str and not (depth and kind_of(name) == "key"):
                yield from _by_name(name, value)
            if "://" in value and not in_rows:
                yield from _in_url(value)
        elif (
            type(value) not in _PARTLESS and depth < _DEEPEST and room > 0 and id(value) not in seen
        ):
            seen.add(id(value))
            parts = list(islice(_parts(value), _ITEMS_OF_EACH))
            room -= len(parts)
            waiting += [(*part, depth + 1, in_rows or type(value) is list) for part in parts]


def _parts(value: Any) -> Iterable[tuple[Any, Any]]:
    """Read without calling any of the user's code."""
    cls = type(value)
    if issubclass(cls, dict):
        return dict.items(value)
    if cls is list or cls is tuple:
        return enumerate(value)
    if cls is ModuleType or issubclass(cls, type):
        is_open = is_user_code(value)
    else:
        is_open = cls is SimpleNamespace or str(cls.__module__).startswith("requests.")
        is_open = is_open or is_user_class(cls)
    if not is_open:
        return ()
    try:
        held = object.__getattribute__(value, "__dict__")
    except AttributeError:
        return ()
    return (pair for pair in list(held.items()) if not str(pair[0]).startswith("__"))


def _by_name(name: str, text: str) -> Iterator[str]:
    if names_secret(name, text) and not (may_be_ordinary(name, text) or _is_path(text)):
        # A header's value starts with its scheme, as in `Bearer ...`.
        yield from (text, text.rpartition(" ")[2])


def _in_url(url: str) -> Iterator[str]:
    """A plain word after `key=`, or a user's name, may be data too."""
    for found in secrets_in(url):
        if f":{found}@" in url or not may_be_ordinary("token", found):
            yield found


def _is_path(text: str) -> bool:
    """The shell's `PWD` has a password's name."""
    return os.path.isabs(text) and os.path.exists(text)  # noqa: PTH110, PTH117
