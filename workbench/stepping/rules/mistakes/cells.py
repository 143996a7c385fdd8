"""Cells that an operation silently emptied or rounded, and results without a row."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.links import Link, Links
from workbench.engine.outcomes.findings import Finding, Kind
from workbench.engine.tables.cells import Mask, Positions
from workbench.engine.wording import count, moment
from workbench.stepping.operation import Operand, Operation
from workbench.stepping.rules.assignments import SETTERS, WHOLE_COLUMNS
from workbench.stepping.rules.cell_by_cell import OPERATORS
from workbench.stepping.rules.choosing_rows import CHOOSERS
from workbench.stepping.rules.merges import MERGES
from workbench.stepping.rules.mistakes.merges import difference, exactly, loosely
from workbench.stepping.rules.readers import is_reader
from workbench.stepping.rules.several_inputs import lookup_of
from workbench.stepping.rules.tools.alignment import dimensions, is_labelled, taken
from workbench.stepping.rules.tools.arguments import arguments, is_across, operands_in
from workbench.stepping.rules.tools.dispatch import links_of
from workbench.stepping.rules.tools.registry import finder, name_of


def _empty(cells: pd.Series) -> Mask:
    return np.asarray(pd.isna(cells.array))


def _finding(
    message: str, operation: Operation, column: int, rows: Positions, kind: Kind | None = None
) -> Finding:
    name = operation.table.columns[column] if is_labelled(operation.result) else None
    return Finding("warning", message, name, rows=rows, kind=kind)


def _value_links(operation: Operation, columns: Any) -> Iterator[tuple[Link, int, int]]:
    """Those by which a cell of these columns reads one input cell, with both columns."""
    links = Links(links_of(operation) or ())
    for column in columns:
        for link in links.of(column):
            is_single = link.rows and len(read := link.columns[column]) == 1 and read[0] >= 0
            if link.role == "value" and is_single and link.rows and not link.rows.gathers:
                yield link, column, read[0]


@finder(*OPERATORS, *SETTERS, *WHOLE_COLUMNS, "pandas.DataFrame", "pandas.Series", "pandas.concat")
def emptied_by_alignment(operation: Operation) -> Iterator[Finding]:
    after, name = operation.table, name_of(operation)
    if not is_labelled(operation.result):
        return
    labelled = [operand for operand in operation.operands if is_labelled(operand.value)]
    if name in (*SETTERS, *WHOLE_COLUMNS):
        labelled = [operand for operand in labelled if operand is not operation.subject]
    if name == "pandas.concat" and not is_across(arguments(operation)):
        return
    # Laying tables of different lengths side by side is meant to leave gaps.
    if name in ("pandas.concat", "pandas.DataFrame") and len({len(o.table) for o in labelled}) > 1:
        return
    askew = {o.input: o for o in labelled if not o.table.index.equals(after.index)}
    emptied: dict[int, tuple[Operand, Mask]] = {}
    for link, column, _ in _value_links(operation, range(after.shape[1])) if askew else ():
        assert link.rows is not None
        if (operand := askew.get(link.input)) is None or _is_part(operand, link, name):
            continue
        rows = link.rows.covered(np.flatnonzero(taken(link.rows) < 0))[0]
        if len(rows := rows[_empty(after.iloc[:, column])[rows]]):
            emptied.setdefault(column, (operand, np.zeros(len(after), bool)))[1][rows] = True
    if not emptied:
        return
    rows = np.flatnonzero(np.any([cells for _, cells in emptied.values()], axis=0))
    column, (operand, cells) = next(iter(emptied.items()))
    total = sum(int(cells.sum()) for _, cells in emptied.values())
    yield _finding(
        f"Index alignment left {count(total, 'cell')} empty: pandas pairs rows by their labels, "
        f"and one side has none for {moment(after.index[cells.argmax()])}. "
        "Give both sides the same index, or use `.to_numpy()` to pair them by position.",
        operation,
        column,
        rows,
        "unmatched",
    )


def _is_part(operand: Operand, link: Link, name: str) -> bool:
    """A column that is set from some of its own rows is meant to be empty in the others."""
    index = operand.table.index
    if name not in (*SETTERS, *WHOLE_COLUMNS) or link.rows is None:
        return False
    is_renumbered = isinstance(index, pd.RangeIndex) and index.start == 0 and index.step == 1
    used = len(link.rows.behind(np.arange(link.rows.height)))
    return used == len(index) and not (is_renumbered and len(index) > 1)


def _newly_empty(operation: Operation, column: int = 0) -> tuple[Positions, pd.Series]:
    """The rows that were not empty in this column before the operation, and what they held."""
    before, after = operation.operands[0].table, operation.table
    if before.shape != after.shape:
        return np.empty(0, np.intp), pd.Series()
    rows = np.flatnonzero(_empty(after.iloc[:, column]))
    cells = before.iloc[rows, column]
    return rows[~_empty(cells)], cells.dropna()


@finder("map")
def emptied_by_map(operation: Operation) -> Iterator[Finding]:
    lookup = lookup_of(operation)
    lookup = lookup.value if isinstance(lookup, Operand) else lookup
    if not isinstance(lookup, dict | pd.Series) or hasattr(lookup, "__missing__"):
        return
    rows, cells = _newly_empty(operation)
    if not len(rows):
        return
    known = (
        pd.Series(list(lookup), dtype=object)
        if isinstance(lookup, dict)
        else lookup.index.to_flat_index().to_series()
    )
    unknown = ~cells.isin(known).to_numpy()
    if not unknown.any():
        return
    example = cells[unknown].iloc[:1]
    twins = known[(loosely(known) == loosely(example).iloc[0]).to_numpy()].tolist()
    hint = "".join(
        f", which differs from {exactly(twin)} only in {difference(example.iloc[0], twin)}"
        for twin in twins[:1]
    )
    yield _finding(
        f"`map` emptied {count(unknown.sum(), 'cell')}, since it has no entry for "
        f"{count(cells[unknown].nunique(), 'value')}, such as {exactly(example.iloc[0])}{hint}. "
        "Add the entries, or use `replace`, which keeps the other values.",
        operation,
        0,
        rows[unknown],
        None if twins else "unmatched",
    )


@finder("pandas.to_numeric", "pandas.to_datetime", "pandas.to_timedelta", "apply")
def emptied_by_coercion(operation: Operation) -> Iterator[Finding]:
    if not operation.operands or arguments(operation).get("errors") != "coerce":
        return
    for column in range(operation.table.shape[1]):
        yield from _unread(operation, column)


def _unread(operation: Operation, column: int) -> Iterator[Finding]:
    rows, cells = _newly_empty(operation, column)
    # These texts mean "empty" already.
    lost = ~cells.astype("str").str.strip().str.lower().isin(["", "nan", "nat"]).to_numpy()
    if lost.any():
        yield _finding(
            f'`errors="coerce"` emptied {count(lost.sum(), "cell")} that could not be read, such '
            f"as {exactly(cells[lost].iloc[0])}. Clean those first, or replace them on purpose.",
            operation,
            column,
            rows[lost],
        )


@finder("*")
def lost_digits(operation: Operation) -> Iterator[Finding]:
    """A float holds whole numbers up to a limit, and a gap turns a column to floats."""
    if not dimensions(operation.result):
        return
    after = operation.table
    floats = {at: dtype for at, dtype in enumerate(after.dtypes) if dtype.kind == "f"}
    if is_reader(operation):
        yield from _read_as_floats(operation, list(floats))
        return
    limit = min(map(_largest_whole, set(floats.values())), default=0)
    if not floats or not any(_has_larger(operand, limit) for operand in operation.operands):
        return
    for link, column, old in _value_links(operation, list(floats)):
        whole, made = operation.operands[link.input].table.iloc[:, old], after.iloc[:, column]
        if whole.dtype.kind not in "iu":
            continue
        earlier = taken(link.rows)
        rows = np.flatnonzero((earlier >= 0) & (made.abs() >= limit).to_numpy(bool, na_value=False))
        whole, made = whole.iloc[earlier[rows]], made.iloc[rows]
        is_copy = whole.astype(made.dtype).to_numpy() == made.to_numpy()
        lost = is_copy & (whole.to_numpy(object) != made.to_numpy(float).astype(object))
        if is_copy.all() and lost.any():
            at = int(lost.argmax())
            yield _finding(
                f"{count(lost.sum(), 'whole number')} lost digits by turning into floats: "
                f"{whole.iloc[at]} became {made.iloc[at]:.0f}. "
                'Use `astype("Int64")` first, which can hold empty cells.',
                operation,
                column,
                rows[lost],
            )


def _largest_whole(dtype: Any) -> int:
    return 2 ** (int(np.finfo(getattr(dtype, "numpy_dtype", dtype)).nmant) + 1)


def _has_larger(operand: Operand, limit: int) -> bool:
    table = operand.table
    columns = (table.iloc[:, at] for at, dtype in enumerate(table.dtypes) if dtype.kind in "iu")
    return any(pd.notna(most := k.max()) and max(int(most), -int(k.min())) > limit for k in columns)


def _read_as_floats(operation: Operation, floats: list[int]) -> Iterator[Finding]:
    for column in floats:
        cells = operation.table.iloc[:, column]
        if cells.dtype != np.float64 or not 2**53 <= cells.max() < 2**64:
            continue
        if cells.hasnans and (cells.dropna() % 1 == 0).all():
            rows = np.flatnonzero(cells >= 2**53)
            yield _finding(
                f"Empty cells made a column of whole numbers be read as floats, which lose digits "
                f"in {count(len(rows), 'cell')}, such as {cells.iloc[rows[0]]:.0f}. "
                'Read it with `dtype="Int64"`, or as text.',
                operation,
                column,
                rows,
            )


@finder(*CHOOSERS, *MERGES)
def empty_result(operation: Operation) -> Iterator[Finding]:
    if not is_labelled(operation.result) or len(operation.result) or not operation.operands:
        return
    call, first = operation.call, operation.operands[0]
    is_merge = name_of(operation) in MERGES
    by_data = operands_in([call.args, dict(call.kwargs)]) or call.name in ("query", "dropna")
    # `head(0)`, `iloc[:0]` and `df[[]]` ask for no rows, and an empty input was reported before.
    by_label = operation.calls[0].name == "loc" and call.args not in (([],), (slice(None, 0),))
    if not (by_data or by_label) or not all(
        len(o.table) for o in operation.operands[: 1 + is_merge]
    ):
        return
    cause = "no key is on both sides" if is_merge else "none meets its condition"
    yield Finding(
        "warning",
        f"The result is empty: of {count(len(first.table), 'row')}, it kept none, since {cause}.",
        rows=np.arange(len(first.table)),
        input=first.input,
        kind="no_rows",
    )
