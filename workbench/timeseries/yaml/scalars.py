"""Reading a value by its parameter's type, so that `NO` is Norway and `00` keeps its zeros."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime
from typing import Any, Literal, get_args, get_origin

import yaml

from workbench.engine.params.models import alternatives
from workbench.timeseries.yaml.document import Node

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NUMBER = re.compile(r"[+-]?(\d[\d_]*(\.[\d_]*)?|\.\d+)(e[+-]?\d+)?|[+-]?\.inf|\.nan", re.I)
_RESOLVER = yaml.resolver.Resolver()


def read(node: Node, annotation: Any, expand: Callable[[str, Node], str] | None = None) -> Any:
    """The node as plain values. `expand` replaces the variables in a text."""
    return _read(node, alternatives(annotation), expand)


def _read(node: Node, choices: list[Any], expand: Callable[[str, Node], str] | None) -> Any:
    value = node.value
    if isinstance(value, list):
        inner = _items(choices) or [Any]
        return [_read(item, inner, expand) for item in value]
    if isinstance(value, dict):
        pairs = [get_args(c) for c in choices if _is_mapping(c) and get_args(c)]
        inner = [choice for pair in pairs for choice in alternatives(pair[-1])] or [Any]
        return {key: _read(item, inner, expand) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    text = expand(value, node) if expand else value
    # One value may stand for a list of one.
    choices = choices + _items(choices)
    if text != value:
        is_text = str in choices or Any in choices or text in _literals(choices)
        return text if is_text else _typed(text.strip(), choices)
    if not node.bare:
        return text
    return None if _yaml_type(text) == "null" else _typed(text, choices)


def _typed(text: str, choices: list[Any]) -> Any:
    literals = _literals(choices)
    if text in literals:
        return text
    kinds = [*choices, *(type(value) for value in literals if not isinstance(value, str))]
    if Any in kinds:
        kinds = [bool, int, float, date, str]
    # Where text is allowed too, what YAML takes for text is written without quotes.
    seen = _yaml_type(text)
    if seen == "str" and str in kinds:
        return text
    with suppress(ValueError):
        if bool in kinds and text.lower() in _BOOLEANS:
            return _BOOLEANS[text.lower()]
        if (int in kinds or float in kinds) and _NUMBER.fullmatch(text):
            # Always decimal: YAML by itself would read 024 as 20.
            whole = text.lstrip("+-").replace("_", "").isdigit()
            return int(text) if whole else float(re.sub(r"\.(?=[inIN])", "", text))
        if (date in kinds or datetime in kinds) and seen == "timestamp":
            return yaml.safe_load(text)
    return text


def _yaml_type(text: str) -> str:
    tag = _RESOLVER.resolve(yaml.ScalarNode, text, (True, False))
    return str(tag).rpartition(":")[2]


def _literals(choices: list[Any]) -> list[Any]:
    return [value for c in choices if get_origin(c) is Literal for value in get_args(c)]


def _is_mapping(choice: Any) -> bool:
    origin = get_origin(choice)
    return isinstance(origin, type) and issubclass(origin, Mapping)


def _items(choices: list[Any]) -> list[Any]:
    collections = (c for c in choices if get_origin(c) is not Literal and not _is_mapping(c))
    return [
        item for c in collections for argument in get_args(c) for item in alternatives(argument)
    ]
