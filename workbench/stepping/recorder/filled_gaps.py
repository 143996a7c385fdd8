"""Finding the `map` whose gaps a later statement fills, so that they are no mistake."""

from collections.abc import Hashable
from typing import Any

from workbench.stepping.graph.nodes import Recipe, Use

_FURTHEST = 20
"""Operations between the two."""


def note_filled(filling: Recipe) -> None:
    if filling.name not in ("fillna", "combine_first") or not filling.subject:
        return
    call = filling.calls[0]
    value: Any = call.args[0] if call.args else call.kwargs.get("value")
    is_by_column = type(value) is dict and filling.subject.node.dimensions == 2
    for column in value if is_by_column else [None]:
        _follow(filling.subject, column, _FURTHEST)


def _follow(use: Any, column: Hashable, left: int) -> None:
    """A `column` of `None` stands for all of them."""
    if type(use) is not Use or not left or not (recipe := use.node.recipe) or not recipe.calls:
        return
    call = recipe.calls[0]
    key = call.args[0] if call.args and type(call.args[0]) is str else None
    if recipe.name == "map":
        use.node.is_filled = True
    elif recipe.name == "__getitem__" and key:
        _follow(recipe.subject, key, left - 1)
    elif recipe.name == "assign" or (recipe.name == "__setitem__" and key):
        written = {key: call.args[-1]} if call.args else call.kwargs
        for name, value in written.items():
            if column in (None, name):
                _follow(value, None, left - 1)
        if column not in written:
            _follow(recipe.subject, column, left - 1)
