"""A call of numpy or scipy that has no rule is tried on the first part of its real input."""

import inspect
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.links import Link, Rows
from workbench.stepping.operation import Operand, Operation, table_of
from workbench.stepping.rules.tools.alignment import dimensions, is_labelled, renumbered, whole
from workbench.stepping.rules.tools.lanes import Lanes
from workbench.stepping.rules.tools.registry import NotCoveredError, rule
from workbench.stepping.rules.tools.repetition import repeat

_COMPUTING = (
    *(f"numpy.{name}" for name in ("fft", "linalg", "polynomial", "lib.stride_tricks")),
    *(f"scipy.{name}" for name in ("fft", "integrate", "interpolate", "linalg", "ndimage")),
    *(f"scipy.{name}" for name in ("signal", "spatial", "special", "stats")),
)
_WITH_FILES = ("load", "from", "genfrom", "save", "memmap")
_DRAWING = {"rng", "random_state", "seed"}
_CUTS = (0.23, 0.41, 0.58, 0.77, 0.93)
"""Uneven, so that a reach within each day or week is cut through by one of them."""


def _only_computes(function: Any) -> bool:
    module, name = (getattr(function, each, None) or "" for each in ("__module__", "__name__"))
    if not (module == "numpy" or module.startswith(_COMPUTING)) or name.startswith(_WITH_FILES):
        return False
    with suppress(TypeError, ValueError):
        if not _DRAWING.isdisjoint(inspect.signature(function).parameters):
            return False
    return not isinstance(function, type)


@rule("*")
def tried(operation: Operation) -> list[Link] | None:
    """Its rows stay unknown. A possible link says whether it was seen to read later ones."""
    if operation.subject or not operation.operands or not _only_computes(operation.function):
        return None
    after = operation.table
    height, every = len(after), range(after.shape[1])
    if not _agrees(operation, {}, height):
        return None
    along = [o for o in operation.operands if dimensions(o.value) and len(o.table) == height]
    along = along if dimensions(operation.result) else []
    longest = max(len(operand.table) for operand in operation.operands)
    if not along and dimensions(operation.result) and height > longest / 2:
        return None  # It is no summary, and which row lies at which is not known.
    so_far = Lanes(height).so_far() if along and _reads_no_later_row(operation, along) else None
    links = [Link(o.input, {}, Rows.same(height), exact=False, carries=True) for o in along[:1]]
    for operand in operation.operands:
        all_of = whole(operand, every, height)
        is_along = operand in along
        links.append(
            Link(operand.input, all_of.columns, None if is_along else all_of.rows, exact=False)
        )
        rows = so_far if so_far and is_along else all_of.rows
        links.append(Link(operand.input, all_of.columns, rows, "possible", exact=False))
    return links + [renumbered(after)] * (not is_labelled(operation.result))


def _reads_no_later_row(operation: Operation, along: list[Operand]) -> bool:
    height, outcomes = len(operation.table), []
    for cut in sorted({height - 1, *(int(height * share) for share in _CUTS)} - {0, -1}):
        heads = {operand: _head(operand.value, cut) for operand in along}
        # A filter may refuse an input that is shorter than itself.
        with suppress(ValueError, IndexError, TypeError, ArithmeticError):
            outcomes.append(_agrees(operation, heads, cut))
    if not outcomes:
        raise NotCoveredError
    return all(outcomes)


def _head(value: Any, rows: int) -> Any:
    return (value.iloc if is_labelled(value) else value)[:rows].copy()


def _agrees(operation: Operation, instead: dict[Operand, Any], rows: int) -> bool:
    """Whether the call, made again, gives the first rows of what it gave."""
    # numpy writes past copy-on-write where it is told to overwrite its input.
    copies = {o: o.value.copy() for o in operation.operands if is_labelled(o.value)}
    found = repeat(operation, copies | instead)
    again = table_of(found if operation.part is None else found[operation.part])
    recorded = operation.table.iloc[:rows]
    if again.shape != recorded.shape:
        return False
    one, other = again.to_numpy(), recorded.to_numpy()
    if {one.dtype.kind, other.dtype.kind} <= set("fc"):
        # Sums that are taken in another order, as by an FFT, differ in their last digits.
        scale = np.abs(other[np.isfinite(other)]).max(initial=0)
        return bool(np.allclose(one, other, 0, 1e-12 * scale, equal_nan=True))
    return bool(pd.DataFrame(one).equals(pd.DataFrame(other)))
