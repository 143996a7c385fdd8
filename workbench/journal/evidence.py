"""The tables and rows that the user's own functions held when they failed."""

import dis
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, pairwise
from traceback import walk_tb
from types import FrameType
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.engine.outcomes.findings import Finding
from workbench.engine.params.nearby_secrets import failed_frames
from workbench.engine.plan.captions import Caption, Overview
from workbench.engine.run.kept_values import Held
from workbench.engine.tables.adapter import is_table
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.engine.wording import count
from workbench.io.secrets.names import kind_of
from workbench.journal.keeper import keep_table

_MOST_TABLES, _ITEMS_SEARCHED, _DEPTH_SEARCHED = 5, 200, 3
_QUOTED = re.compile(r"'([^'\n]+)'|\"([^\"\n]+)\"")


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
    deepest_first = reversed(list(failed_frames(error, handled=False)))
    frames = [frame for frame in deepest_first if frame.f_locals is not frame.f_globals]
    variables = [pair for frame in frames for pair in frame.f_locals.items()]
    tables = {id(value): (name, value) for name, value in _tables(variables, _DEPTH_SEARCHED)}
    # What a loop runs over, or a method is called on, often has no name.
    listed = {id(row) for _, value in tables.values() if type(value) is list for row in value}
    reached = [pair for frame in frames for pair in _loop_rows(frame)]
    tables = {id(row): (name, [row]) for name, row in reached if id(row) not in listed} | tables
    if frames and not tables:
        tables = {id(value): (name, value) for name, value in _operands(error, frames[0])}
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


def _tables(variables: Iterable[tuple[str, Any]], depth: int) -> Iterator[tuple[str, Any]]:
    for name, value in variables:
        if type(value) is dict and depth:  # A reply's rows usually lie under its keys.
            inside = islice(value.items(), _ITEMS_SEARCHED)
            yield from _tables(((f"{name}[{key!r}]", item) for key, item in inside), depth - 1)
        has_rows = type(value) is list and value and _is_row(value[0], name)
        # A lazy table is left alone, since reading it would run its query.
        if has_rows or (is_table(value) and _is_in_memory(value)):
            yield name, value


def _is_row(value: Any, name: str) -> bool:
    """Without field names, only the variable's own name can give a secret away."""
    return isinstance(value, Mapping) or (isinstance(value, list | tuple) and not kind_of(name))


def _loop_rows(frame: FrameType) -> Iterator[tuple[str, Any]]:
    for one, following in pairwise(dis.get_instructions(frame.f_code)):
        if one.opname == "FOR_ITER" and following.opname.startswith("STORE_"):
            name = following.argval[0] if type(following.argval) is tuple else following.argval
            if isinstance(row := frame.f_locals.get(name), Mapping):
                yield name, row


def _operands(error: Exception, caller: FrameType) -> Iterator[tuple[str, Any]]:
    """The tables that were given to the library's function that failed."""
    for (outer, _), (called, _) in pairwise(walk_tb(error.__traceback__)):
        for value in called.f_locals.values() if outer is caller else ():
            if isinstance(value, pd.DataFrame):
                yield f"given to {called.f_code.co_name}", value
                return


def _is_in_memory(table: Any) -> bool:
    is_polars = hasattr(table, "estimated_size")
    return is_polars or isinstance(table, pd.DataFrame | pd.Series | pa.Table)


def _frame_of_rows(rows: list[Any]) -> pd.DataFrame:
    return pd.DataFrame(list(map(_fields, rows)), dtype=object)


def _fields(row: Any) -> dict[Any, Any]:
    if isinstance(row, list | tuple):
        return dict(enumerate(row))
    return dict(row) if isinstance(row, Mapping) else {"value": row}


def _suspects(
    name: str, table: pd.DataFrame, value: Any, message: str, variables: list[tuple[str, Any]]
) -> Finding | None:
    """The row that a loop had reached, or else the cells whose text the error quotes."""
    if isinstance(value, list):
        held = {id(item): variable for variable, item in variables if _is_row(item, variable)}
        for at, row in enumerate(value[: len(table)]):
            if id(row) in held:
                said = f"`{held[id(row)]}` was row {at:,} of `{name}` when this failed."
                if held[id(row)] == name:
                    said = "The loop had reached this row when it failed."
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
