"""What the user's own functions held when they failed: tables to keep, and secrets to mask."""

import os
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from traceback import walk_tb
from types import FrameType
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.engine.outcomes.findings import Finding
from workbench.engine.params.usercode import is_user_file
from workbench.engine.plan.captions import Caption, Overview
from workbench.engine.run.kept_values import Held
from workbench.engine.tables.adapter import is_table
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.engine.wording import count
from workbench.io.secret_names import kind_of, may_be_ordinary, names_secret
from workbench.journal.keeper import keep_table

_MOST_TABLES, _ITEMS_SEARCHED, _DEPTH_SEARCHED = 5, 200, 3
_QUOTED = re.compile(r"'([^'\n]+)'|\"([^\"\n]+)\"")


def secrets_around(error: BaseException | None) -> set[str]:
    """Values that their names give away, in the environment and in the code that failed."""
    found = set(_secrets_in(dict(os.environ), 1, are_variables=True))
    for frame in _own_frames(error):
        for names in (frame.f_locals, frame.f_globals):
            found.update(_secrets_in(dict(names), _DEPTH_SEARCHED, are_variables=True))
    return found


def _secrets_in(value: Any, depth: int, *, are_variables: bool = False) -> Iterator[str]:
    if not depth or type(value) not in (dict, list, tuple):
        return
    most = None if are_variables else _ITEMS_SEARCHED
    for name, item in islice(value.items() if type(value) is dict else enumerate(value), most):
        if not (isinstance(name, str) and isinstance(item, str)):
            yield from () if name == "__builtins__" else _secrets_in(item, depth - 1)
        elif kind_of(name) == "key" and not are_variables:
            continue  # In a row, it is a column.
        elif names_secret(name, item) and not (may_be_ordinary(name, item) or _is_path(item)):
            # A header's value starts with its scheme, as in `Bearer ...`.
            yield from (item, item.rpartition(" ")[2])


def _is_path(text: str) -> bool:
    """The shell's `PWD` has a password's name."""
    return os.path.isabs(text) and os.path.exists(text)  # noqa: PTH110, PTH117


def _own_frames(error: BaseException | None) -> list[FrameType]:
    """Deepest first."""
    frames: list[FrameType] = []
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        frames += [frame for frame, _ in walk_tb(error.__traceback__)]
        error = error.__cause__
    return [frame for frame in reversed(frames) if is_user_file(frame.f_code.co_filename)]


def add_variables(trace: Trace) -> None:
    """Put the tables of each failed function inside its step.

    Code that fetches for itself has no inputs, and what it fetched is nowhere else.
    """
    for step in list(trace.walk()):
        inner = step.report.inner_trace
        is_deepest = not (inner and any(each.error and not each.code for each in inner))
        if step.error and is_deepest and not (step.code or step.report.row_errors):
            _add_to(step, step.error, trace)


def _add_to(step: StepRecord, error: Exception, trace: Trace) -> None:
    frames = [frame for frame in _own_frames(error) if frame.f_locals is not frame.f_globals]
    variables = [pair for frame in frames for pair in frame.f_locals.items()]
    tables = {id(value): (name, value) for name, value in _tables(variables)}
    if step.report.inner_trace:  # Those of pandas are steps already.
        tables = {key: found for key, found in tables.items() if isinstance(found[1], list)}
    if not tables:
        return
    records, findings = [], []
    for name, value in islice(tables.values(), _MOST_TABLES):
        record = StepRecord(name, "source", caption=Caption(settings="As it was at the failure"))
        keep_table(record, Held(value), _frame_of_rows if isinstance(value, list) else None)
        records.append(record)
        findings.append(_suspects(name, record.table, value, str(error), variables))
    inner = step.report.inner_trace or step.nest(Trace(Overview(step.name), (), trace.budget))
    order = sorted(range(len(records)), key=lambda at: findings[at] is None)
    failed = StepRecord(frames[0].f_code.co_name, "transform", status="failed", error=error)
    failed.inputs = tuple(inner.append(records[at]) for at in order)
    failed.report.findings += filter(None, [findings[order[0]]])
    inner.append(failed)


def _tables(variables: list[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    for name, value in variables:
        # A reply's rows usually lie under one of its keys.
        inside = islice(value.items(), _ITEMS_SEARCHED) if type(value) is dict else ()
        for label, each in [(name, value), *((f"{name}[{key!r}]", item) for key, item in inside)]:
            has_rows = type(each) is list and each and isinstance(each[0], Mapping)
            # A lazy table is left alone, since reading it would run its query.
            if has_rows or (is_table(each) and _is_in_memory(each)):
                yield label, each


def _is_in_memory(table: Any) -> bool:
    is_polars = hasattr(table, "estimated_size")
    return is_polars or isinstance(table, pd.DataFrame | pd.Series | pa.Table)


def _frame_of_rows(rows: list[Any]) -> pd.DataFrame:
    fields = [dict(row) if isinstance(row, Mapping) else {"value": row} for row in rows]
    return pd.DataFrame(fields, dtype=object)


def _suspects(
    name: str, table: pd.DataFrame, value: Any, message: str, variables: list[tuple[str, Any]]
) -> Finding | None:
    """The row that a loop had reached, or else the cells whose text the error quotes."""
    if isinstance(value, list):
        held = {id(item): variable for variable, item in variables if isinstance(item, Mapping)}
        for at, row in enumerate(value[: len(table)]):
            if id(row) in held:
                said = f"`{held[id(row)]}` was row {at:,} of `{name}` when this failed."
                return Finding("error", said, rows=np.array([at]), input=0)
    quoted = {one or other for one, other in _QUOTED.findall(message)}
    for column, cells in table.items() if quoted else ():
        if pd.api.types.is_string_dtype(cells.dtype):
            rows = np.flatnonzero([isinstance(cell, str) and cell in quoted for cell in cells])
            if len(rows):
                said = (
                    f"The error quotes {cells.iloc[rows[0]]!r}, which {column!r} holds in "
                    f"{count(len(rows), 'row')} of `{name}`."
                )
                return Finding("error", said, column, rows=rows, input=0)
    return None
