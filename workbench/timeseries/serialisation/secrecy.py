"""Which texts among a component's parameters are secret, and the variables that stand for them.

`keys` lead to a text: the parameter's name, then any dict keys and list positions.
"""

import re
from typing import Any

from workbench.engine.params.parameters import is_builtin
from workbench.io.secrets import is_secret_name, mask
from workbench.timeseries.serialisation.variables import without_variables


def is_hidden(component: object, name: str) -> bool:
    field = getattr(component, "__pydantic_fields__", {}).get(name)
    return bool(field and not field.repr)


def is_secret(component: object, text: str, keys: tuple[Any, ...], is_template: bool) -> bool:
    literal = without_variables(text) if is_template else text
    if not literal.strip():
        return False
    # The keys of a built-in's dicts are columns and places, whatever they are called.
    names = keys[:1] if is_builtin(component) else keys
    if any(is_secret_name(str(name)) for name in names):
        return not is_template or literal == text
    if is_hidden(component, keys[0]) and not str(keys[0]).endswith("_url"):
        return not is_template or literal == text
    # A proxy is often given without its scheme.
    has_user = str(keys[0]).endswith("_url") and "@" in literal
    return has_user or mask(literal) != literal


def variable_name(component: object, keys: tuple[Any, ...]) -> str:
    if keys == ("api_key",) and (named := getattr(component, "api_key_env", None)):
        return str(named)
    owner = type(component).__name__.replace("Source", "")
    return re.sub(r"[^A-Z0-9]", "_", "_".join(map(str, (owner, *keys))).upper()).lstrip("_")
