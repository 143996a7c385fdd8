"""Seeing which raw fields a transform reads."""

from collections.abc import Callable
from typing import Any

EVERY_FIELD = object()


class WatchedRow(dict[Any, Any]):
    """A raw row that notes each key asked for, and `EVERY_FIELD` when it is read as a whole."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.asked: list[Any] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.copy(),)


def _noting(name: str, *, by_key: bool) -> Callable[..., Any]:
    def method(self: WatchedRow, *args: Any) -> Any:
        self.asked.append(args[0] if by_key and args else EVERY_FIELD)
        return getattr(dict, name)(self, *args)

    return method


for _name in ("__getitem__", "__contains__", "get", "pop", "setdefault"):
    setattr(WatchedRow, _name, _noting(_name, by_key=True))
for _name in ("__iter__", "__or__", "__ror__", "copy", "items", "values", "popitem"):
    setattr(WatchedRow, _name, _noting(_name, by_key=False))
