"""Look-ups of environment variables, which stand in for secrets."""

import os
from collections.abc import Sequence
from itertools import chain, count
from typing import TYPE_CHECKING

from workbench.export.code.layout import Brackets, Node, escaped, quote
from workbench.io.secrets import MIN_LENGTH, is_secret_name

if TYPE_CHECKING:
    from workbench.export.code.script import Script


def secret_lookup(script: "Script", usual: str, secret: str) -> Node:
    """From the variable that holds it now, if one does. Two secrets never share a variable."""
    holders = [
        name
        for name, value in sorted(os.environ.items())
        if value == secret
        and (
            name == usual or (len(value) >= MIN_LENGTH and (is_secret_name(name) or "://" in value))
        )
    ]
    numbered = (f"{usual}_{number}" for number in count(2))
    names = chain([] if usual in holders else holders, [usual], numbered)
    name = next(name for name in names if script.secrets.setdefault(name, secret) == secret)
    return lookup(script, ["", name, ""])


def lookup(script: "Script", parts: Sequence[str]) -> Node:
    """`parts` are literal texts, with the name of a variable between each two."""
    environ = f"{script.imported('os')}.environ"
    if len(parts) == 3 and not parts[0] + parts[2]:
        return Brackets(f"{environ}[", (("", quote(parts[1])),), "]", commas=False)
    pieces = (
        f"{{{environ}['{part}']}}" if position % 2 else _in_f_string(part)
        for position, part in enumerate(parts)
    )
    return f'f"{"".join(pieces)}"'


def _in_f_string(text: str) -> str:
    return escaped(text).replace("{", "{{").replace("}", "}}").replace('"', r"\x22")
