"""The silent mistakes of a merge, found from its keys alone."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.outcomes.findings import Finding
from workbench.engine.tables.cells import Mask, Positions
from workbench.engine.wording import count, shown
from workbench.io.secrets import mask
from workbench.stepping.operation import Operation
from workbench.stepping.rules.cell_by_cell import key_codes
from workbench.stepping.rules.merges import MERGES, Side, sides_of
from workbench.stepping.rules.tools.registry import finder

_ALMOST_UNIQUE = 0.1
"""The share of the right side's keys that may repeat, if it is to count as meant to be unique."""


class _Keys:
    """The keys of both sides, numbered alike."""

    def __init__(self, left: Side, right: Side) -> None:
        self.sides = left, right
        both = pd.concat([left.key_table, right.key_table], ignore_index=True)
        codes = key_codes(both)
        firsts = np.zeros(codes.max(initial=-1) + 1, np.intp)
        firsts[codes[::-1]] = np.arange(len(codes))[::-1]
        self.distinct = both.iloc[firsts]
        self.codes = np.split(codes, [len(left.key_table)])
        self.left, self.right = (np.bincount(part, minlength=len(firsts)) for part in self.codes)
        self.empty = self.distinct.isna().any(axis=1).to_numpy()

    def rows(self, side: int, keys: Mask) -> Positions:
        return np.flatnonzero(keys[self.codes[side]])

    def said(self, key: Any, side: int = 0) -> str:
        cells = (column.iloc[key] for _, column in self.distinct.items())
        return ", ".join(
            f"{k} {exactly(v)}" for k, v in zip(self.sides[side].names, cells, strict=True)
        )

    def finding(self, message: str, side: int, keys: Mask) -> Finding:
        own = self.sides[side]
        column = own.operand.table.columns[own.keys[0]] if own.keys[0] >= 0 else None
        return Finding(
            "warning", message, column, rows=self.rows(side, keys), input=own.operand.input
        )


@finder(*MERGES)
def merge_mistakes(operation: Operation) -> Iterator[Finding]:
    left, right, given = sides_of(operation)
    if not left.keys:
        return
    has_text = any(d.kind not in "iufbMm" for side in (left, right) for d in side.key_table.dtypes)
    kinds = {tuple(d.kind in "iuf" for d in side.key_table.dtypes) for side in (left, right)}
    unique = not right.key_table.duplicated().any()
    if unique and not has_text and len(kinds) == 1 and not right.key_table.isna().any(axis=None):
        return
    keys = _Keys(left, right)
    if not (given.get("validate") or given.get("how", "").endswith("anti")):
        yield from _repeats(keys)
    yield from _empty_keys(keys)
    yield from _near_misses(keys) if has_text else ()


def _repeats(keys: _Keys) -> Iterator[Finding]:
    repeating = (keys.right > 1) & ~keys.empty
    matched = repeating & (keys.left > 0)
    if not matched.any():
        return
    on_both = matched & (keys.left > 1)
    share = np.count_nonzero(repeating) / np.count_nonzero(keys.right)
    # A left side whose own keys repeat is not the "one" of a one-to-many join.
    is_many = ((keys.left > 1) & ~keys.empty).any()
    is_lone = np.count_nonzero(repeating) == 1 and share <= 0.25
    if share <= _ALMOST_UNIQUE or is_lone or (is_many and share < 0.5):
        key, copies = int(np.argmax(matched)), (keys.left * keys.right)[matched].sum()
        both = f", {np.count_nonzero(on_both):,} of them on both sides" * bool(on_both.any())
        yield keys.finding(
            f"The merge repeated {count(keys.left[matched].sum(), 'left row')}, into {copies:,}. "
            f"The right side is almost unique, but repeats {count(matched.sum(), 'matched key')}"
            f"{both}: {keys.said(key, 1)} is there {keys.right[key]:,} times. "
            "Drop its duplicates first, or say that they are meant with `validate=`.",
            1,
            matched,
        )
    elif on_both.any():
        key, made = int(np.argmax(keys.left * keys.right * on_both)), keys.left * keys.right
        yield keys.finding(
            f"The merge has {count(on_both.sum(), 'key')} repeated on both sides, which turned "
            f"{count(keys.left[on_both].sum(), 'left row')} into {made[on_both].sum():,}: "
            f"{keys.said(key)} is in {keys.left[key]:,} left and {keys.right[key]:,} right rows. "
            'Merge on more columns, or say that it is meant with `validate="many_to_many"`.',
            0,
            on_both,
        )


def _empty_keys(keys: _Keys) -> Iterator[Finding]:
    if (matched := keys.empty & (keys.left > 0) & (keys.right > 0)).any():
        yield keys.finding(
            f"Empty keys matched each other: {count(keys.left[matched].sum(), 'left row')} and "
            f"{count(keys.right[matched].sum(), 'right row')}, as with "
            f"{keys.said(int(np.argmax(matched)))}, made "
            f"{count((keys.left * keys.right)[matched].sum(), 'row')}. "
            "Drop the rows with an empty key from one side first.",
            0,
            matched,
        )


def _near_misses(keys: _Keys) -> Iterator[Finding]:
    counts = keys.left, keys.right
    if not (((keys.left == 0) | (keys.right == 0)) & ~keys.empty).any():
        return
    loose = key_codes(pd.DataFrame({at: loosely(cells) for at, cells in keys.distinct.items()}))
    for side, name in enumerate(("left", "right")):
        theirs = (counts[1 - side] > 0) & ~keys.empty
        missed = (counts[1 - side] == 0) & np.isin(loose, loose[theirs]) & ~keys.empty
        if missed.any():
            key = int(np.argmax(missed))
            twin = int(np.argmax(theirs & (loose == loose[key])))
            pairs = ((column.iloc[key], column.iloc[twin]) for _, column in keys.distinct.items())
            cause = next(difference(one, other) for one, other in pairs if one != other)
            yield keys.finding(
                f"{count(counts[side][missed].sum(), f'{name} row')} found no partner, and would "
                f"but for {cause}: {keys.said(key, side)} is not {keys.said(twin, 1 - side)}. "
                "Write the keys alike on both sides first.",
                side,
                missed,
            )
            return


def loosely(keys: pd.Series) -> pd.Series:
    """As text in which case, outer blanks and the type of a whole number make no difference."""
    text = keys.astype("str").str.strip().str.lower()
    return text.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True).reset_index(drop=True)


def difference(one: Any, other: Any) -> str:
    """Of two keys that are `loosely` the same."""
    if not (isinstance(one, str) and isinstance(other, str)):
        return "the type of the key"
    if one.strip() == other.strip():
        return "blanks"
    if one.lower() == other.lower():
        return "case"
    return "case and blanks" if one.strip().lower() == other.strip().lower() else "a final .0"


def exactly(value: Any) -> str:
    """As `shown`, but with a short text's blanks."""
    return mask(repr(str(value))) if isinstance(value, str) and len(value) < 80 else shown(value)
