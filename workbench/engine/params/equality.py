"""Whether two values, or two components, are the same."""

from typing import Any

from workbench.engine.params.parameters import parameters
from workbench.engine.params.walk import Walk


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
    mine, theirs = (dict(sorted(parameters(each).items())) for each in (one, other))
    return same_value(type(one), type(other)) and same_value(mine, theirs)
