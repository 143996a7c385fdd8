"""Settings as they may be shown, where only a name says that a value is secret."""

from collections.abc import Mapping
from typing import Any

from workbench.io.secrets import MASK, is_secret_name, mask

_DEEPEST = 8


def concealed(name: object, value: Any, depth: int = 0) -> Any:
    """Without the texts under a name such as `api_key` or `Authorization`, or a URL's secrets."""
    named = is_secret_name(str(name))
    if isinstance(value, str | bytes) and named and value:
        return MASK
    if isinstance(value, str):
        return mask(value)
    if not isinstance(value, Mapping) and type(value) not in (list, tuple):
        return value
    if depth == _DEEPEST:
        return MASK
    if isinstance(value, Mapping):
        return {k: concealed(name if named else k, v, depth + 1) for k, v in value.items()}
    return type(value)(concealed(name, item, depth + 1) for item in value)
