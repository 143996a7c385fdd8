"""An asset's checks: the other assets that they look in, and their verdicts on its data."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from workbench.assets.components.relation import Relation
from workbench.assets.data import as_frame
from workbench.assets.destinations import IOContext
from workbench.assets.errors import AssetError
from workbench.checks import Check, KeysPresent, Unique
from workbench.checks.tables import FrameTable
from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.tables.copies import private_copy


def relations_to_look_in(checks: Any, relations: Mapping[str, Relation]) -> dict[str, str]:
    """For each asset that a check names: the relation that reads it, or would."""
    found = {}
    for among in (check.among for check in checks if isinstance(check, KeysPresent)):
        own = (n for n, r in relations.items() if r.kind == "asset" and r.keys == (among,))
        single = (name for name in own if not relations[name].many)
        found[among] = next(single, "keys_of_" + re.sub(r"\W", "_", among))
    return found


def judge(
    check: Any,
    value: Any,
    where: IOContext,
    others: Mapping[str, Any],
    unwritten: Collection[str | None] = (),
) -> ValidationResult:
    if not isinstance(check, Check):
        verdict: ValidationResult = check.validate(private_copy(checked_frame(value)))
        return verdict

    def other(name: str) -> FrameTable | None:
        return None if others.get(name) is None else FrameTable(_frame(others[name]))

    frame, partitions = private_copy(_frame(value)), where.partitions
    if len(partitions) == 1 or not (check.needs_every_row or isinstance(check, Unique)):
        return check.judge(FrameTable(frame), other)
    # One by one, so that a run of a window has the verdict that a backfill of it has.
    verdict = ValidationResult(validator=type(check).__name__, checked_columns=check.examined)
    for key, rows in where.positions(frame, [each.key for each in partitions]).items():
        if key not in unwritten:
            part = check.judge(FrameTable(frame.iloc[rows]), other)
            verdict.include(part, np.array(rows, np.intp), f"{key}: ")
    return verdict


def checked_frame(value: Any) -> pd.DataFrame:
    frame = _frame(value)
    # Validators read time from the index, where a stored table keeps it in a column.
    timed = [name for name in frame.columns if pd.api.types.is_datetime64_any_dtype(frame[name])]
    timed = [name for name in timed if "date32" not in str(frame[name].dtype)]
    keeps_index = isinstance(frame.index, pd.DatetimeIndex) or len(timed) != 1
    return frame if keeps_index else frame.set_index(pd.DatetimeIndex(frame[timed[0]]))


def _frame(value: Any) -> pd.DataFrame:
    if (frame := as_frame(value)) is None:
        raise AssetError(f"Checks need a table, but the data is a {type(value).__name__}.")
    return frame
