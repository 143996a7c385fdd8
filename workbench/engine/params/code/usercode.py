"""Telling the user's own code from libraries'."""

import builtins
import os
import site
import sys
import sysconfig
import traceback
from dataclasses import is_dataclass
from enum import Enum
from functools import cache, lru_cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any


@cache
def _library_folders() -> tuple[Path, ...]:
    folders = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    return (*map(Path, folders), Path(__file__).parents[3])


@cache
def _installed_in(folder: Path) -> frozenset[str]:
    """The files that an installer has put there, as with `pip install --target`."""
    # Not by `glob`: the hook that notes what an asset lists would come back here for ever.
    names = os.listdir(folder) if os.access(folder, os.R_OK) and folder.is_dir() else ()  # noqa: PTH208
    files = (folder / name / "RECORD" for name in names if name.endswith(".dist-info"))
    records = (file.read_text("utf-8") for file in files if file.is_file())
    return frozenset(line.partition(",")[0] for text in records for line in text.splitlines())


@lru_cache(1024)
def is_user_file(filename: str) -> bool:
    # Compiled extensions report relative source paths, and frozen modules a bracketed name.
    if filename.endswith((".pyx", ".pxi", ".pxd")) or filename.startswith("<frozen "):
        return False
    path = Path(filename)
    if any(map(path.is_relative_to, _library_folders())):
        return False
    folders = filter(path.is_relative_to, map(Path, filter(None, sys.path)))
    return not any(path.relative_to(each).as_posix() in _installed_in(each) for each in folders)


def is_user_class(cls: type) -> bool:
    module = sys.modules.get(cls.__module__)
    if cls.__module__ == "abc":
        # `type(name, bases, body)` gives a subclass of an abstract class its metaclass's module.
        return getattr(module, cls.__name__, None) is not cls
    if module is None or module is builtins:
        # Made by `exec`, or in a module that was run without being imported.
        declares = hasattr(cls, "__pydantic_fields__") or is_dataclass(cls) or issubclass(cls, Enum)
        return declares or any(isinstance(member, FunctionType) for member in vars(cls).values())
    return is_user_module(module)


def is_user_module(module: object) -> bool:
    if not isinstance(module, ModuleType):
        return False
    held = vars(module)
    place = held.get("__file__") or next(iter(held.get("__path__", ())), None)
    return held.get("__name__") == "__main__" or bool(place and is_user_file(place))


def is_user_code(value: Any) -> bool:
    """Whether it is a function, a class or a module of theirs. It runs none of their code."""
    if type(value) is FunctionType:
        return is_user_file(value.__code__.co_filename)
    if issubclass(type(value), type):
        return is_user_class(value)
    return type(value) is ModuleType and is_user_module(value)


def user_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """The lines of the user's own code that an error passed through, deepest last."""
    # Chosen before their lines are looked up, which is slow where many rows fail.
    passed = traceback.walk_tb(error.__traceback__)
    users = (place for place in passed if is_user_file(place[0].f_code.co_filename))
    own = [frame for frame in traceback.StackSummary.extract(users) if frame.line]
    if not own and error.__cause__ is not None:
        return user_frames(error.__cause__)
    return own
