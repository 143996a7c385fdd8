"""Whether two values, or two components, are the same."""

from typing import Any

from workbench.engine.params.parameters import parameters
from workbench.engine.params.walk import Walk
from workbench.io.paths import each_path, in_full, is_path_name


def same_value(one: Any, other: Any) -> bool:
    """Unlike `==`, it has one answer for frames, and compares functions by what they do."""
    if one is other or type(one).__name__ != type(other).__name__:
        return one is other
    if type(one) is dict:
        # Entry by entry, since the two may share a large frame.
        pairs = map(same_value, one.values(), other.values())
        return same_value(list(one), list(other)) and all(pairs)
    return Walk("equality").digest(one) == Walk("equality").digest(other)


def same_component(one: object, other: object) -> bool:
    """A class that was defined again, as by running its cell twice, counts as the same class."""
    mine, theirs = map(_compared, (one, other))
    return same_value(type(one), type(other)) and same_value(mine, theirs)


def _compared(component: object) -> dict[str, Any]:
    """Two spellings of a path are equal, since a saved pipeline finds its files from its own."""
    return {
        name: each_path(value, in_full) if is_path_name(name) else value
        for name, value in sorted(parameters(component).items())
    }
