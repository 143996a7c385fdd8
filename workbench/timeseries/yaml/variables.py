"""`${NAME}` in a parameter: its value on the way in, and its name in any error."""

import os
import re
from collections import ChainMap
from collections.abc import Mapping
from typing import Any

from workbench.engine.params.secrecy import Place
from workbench.errors import WorkbenchError
from workbench.io.secrets import MASK, is_secret_name, mask, register_secret
from workbench.timeseries.yaml.document import Node
from workbench.timeseries.yaml.layout import as_written

_REFERENCE = re.compile(r"(?<!\$)(\$++)\{([A-Za-z_][A-Za-z0-9_]*+)\}")


class UnsetVariableError(WorkbenchError, ValueError):
    """A file reads an environment variable that is not set."""

    variable: str


def escape(text: str) -> str:
    """Text that loads as itself: `$${NAME}` stands for a literal `${NAME}`."""
    return _REFERENCE.sub(r"\1\1{\2}", text)


def template_parts(template: str) -> list[str]:
    """Literal texts, with the name of a variable between each two."""
    parts = [""]
    pieces = iter(_REFERENCE.split(template))
    for text in pieces:
        pairs, is_variable = divmod(len(next(pieces, "")), 2)
        name = next(pieces, "")
        parts[-1] += text + "$" * pairs
        if is_variable:
            parts += [name, ""]
        elif name:
            parts[-1] += f"{{{name}}}"
    return parts


def is_from_variable(component: object, name: str) -> bool:
    """Whether a file gave this parameter with a `${NAME}` in it."""
    written = as_written(component, name, getattr(component, name))
    return bool(written and template_parts(str(written.template))[1:])


def needs_variable(text: str, place: Place, *, is_template: bool) -> bool:
    """Whether the text holds a secret. Of a template, only what it says by itself counts."""
    parts = template_parts(text) if is_template else [text]
    if len(parts) == 1:
        return place.reveals(parts[0])
    return place._replace(in_secret=False, name="").reveals(MASK.join(parts[::2]))


def variable_name(component: object, keys: tuple[Any, ...]) -> str:
    """The variable that stands for the secret to which `keys` lead."""
    if keys == ("api_key",) and (named := getattr(component, "api_key_env", None)):
        return str(named)
    owner = type(component).__name__.replace("Source", "")
    labels = (str(key) for key in keys if not Place().reveals(str(key)))
    return re.sub(r"[^A-Z0-9]", "_", "_".join((owner, *labels)).upper()).lstrip("_")


class Variables:
    """Expands one component's texts, and remembers how to undo that in a message."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self.environment = ChainMap(dict(given), os.environ)
        self.texts: dict[str, str] = {}

    def expand(self, text: str, node: Node) -> str:
        parts = template_parts(text)
        parts[1::2] = [self._value_of(name, node) for name in parts[1::2]]
        return "".join(parts)

    def _value_of(self, name: str, node: Node) -> str:
        if name not in self.environment:
            error = UnsetVariableError(
                f"{node.place}: the environment variable {name} is not set. Set it, or write "
                f"$${{{name}}} for the text itself."
            )
            error.variable = name
            raise error
        value = self.environment[name]
        if is_secret_name(name):
            register_secret(value)
        self.stands_for(value, f"${{{name}}}")
        return value

    def stands_for(self, value: str, text: str) -> None:
        for spelling in (value.strip(), repr(value.strip())[1:-1]):
            if spelling:
                self.texts.setdefault(spelling.lower(), text)

    def conceal(self, message: str, secrets: list[str]) -> str:
        if self.texts:
            values = sorted(self.texts, key=len, reverse=True)
            # A short value, such as 1, is part of many other words.
            forms = (
                re.escape(v) if len(v) > 5 else rf"(?<!\w){re.escape(v)}(?!\w)" for v in values
            )
            message = re.sub(
                "|".join(forms), lambda m: self.texts.get(m[0].lower(), "***"), message, flags=re.I
            )
        return mask(message, secrets)
