"""What a function reaches through the name of a user's class or module, as in `helpers.scaler`."""

import dis
import inspect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import takewhile
from types import CodeType
from typing import Any

from workbench.engine.params.code.syntax import nested_code
from workbench.engine.params.code.usercode import is_user_class, is_user_module

Attributes = tuple[str, ...]


def members_read(code: CodeType, name: str, value: Any) -> Iterator[tuple[Attributes, Any]]:
    """There are none if the code also uses the name bare, as in a call or `isinstance`."""
    paths = _paths(code).get(name, set()) if _is_namespace(value) else set()
    for path in () if () in paths else paths:
        member, depth = value, 0
        while depth < len(path) and _is_namespace(member):
            member, depth = inspect.getattr_static(member, path[depth], None), depth + 1
        yield path[:depth], member.__func__ if isinstance(member, staticmethod) else member


class StandIn:
    """A class or a module, with other values for some of its members."""

    def __init__(self, original: Any, members: Iterable[tuple[Attributes, Any]]) -> None:
        self.__original = original
        inner = defaultdict(list)
        for (name, *rest), member in members:
            if rest:
                inner[name].append((tuple(rest), member))
            else:
                setattr(self, name, member)
        for name, deeper in inner.items():
            setattr(self, name, StandIn(getattr(original, name), deeper))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__original, name)


def _is_namespace(value: Any) -> bool:
    return is_user_class(value) if isinstance(value, type) else is_user_module(value)


@lru_cache(4096)
def _paths(code: CodeType) -> dict[str, set[Attributes]]:
    """For each outer variable, the attributes that follow it wherever it is loaded."""
    found = defaultdict(set)
    for each in nested_code(code):
        steps = [step for step in dis.get_instructions(each) if step.opname != "EXTENDED_ARG"]
        for at, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
                following = takewhile(_loads_attribute, steps[at + 1 : at + 9])
                found[step.argval].add(tuple(later.argval for later in following))
    return dict(found)


def _loads_attribute(step: dis.Instruction) -> bool:
    return step.opname in ("LOAD_ATTR", "LOAD_METHOD")
