"""The checks of a record draft: which kinds it offers, and reading them back from its code."""

import ast
from collections.abc import Sequence
from typing import Any

from workbench import checks
from workbench.authoring.draft import Stage
from workbench.authoring.records.items import RecordField

_KINDS: dict[str, type] = {
    name: getattr(checks, name)
    for name in ("Unique", "NotEmpty", "AcceptedValues", "RowCount", "KeysPresent", "Rule")
}

CHECK_STAGE = Stage("checks", "Checks", "check", lambda: list(_KINDS.values()))


def first_values(kind: type, fields: Sequence[RecordField]) -> dict[str, Any]:
    return {"columns": [own.name for own in fields if own.key]} if kind is checks.Unique else {}


def read_checks(listed: Any) -> list[Any]:
    """From the syntax of `checks=[...]`, of which nothing is run."""
    return [
        _KINDS[call.func.id](
            *map(ast.literal_eval, call.args),
            **{keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords},
        )
        for call in listed.elts
    ]
