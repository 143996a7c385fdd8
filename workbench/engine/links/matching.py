"""Finding a table's rows and columns in another, where no links say where they are."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from workbench.engine.links.rows import Rows
from workbench.engine.tables.cells import Positions, compare_arrays, identical
from workbench.engine.tables.labels import match_labels, match_rows

Zones = tuple[str | None, str | None]
"""Those in which each table's index is read, if it is naive."""

_SAMPLED_ROWS = 16


def match_tables(
    before: pd.DataFrame,
    after: pd.DataFrame,
    key: Sequence[Hashable] = (),
    zones: Zones = (None, None),
) -> Rows | None:
    """By a declared key, else a meaningful index, else equal values; `None` if none will do."""
    if not len(before) or not len(after):
        return Rows.take(np.full(len(after), -1))
    meaningful = _meaningful(before.index, after.index)
    namesakes = (
        match_labels(before.columns, after.columns).tolist() if key or not meaningful else []
    )
    shared = [(old, new) for new, old in enumerate(namesakes) if old >= 0]
    keyed = [pair for pair in shared if key and after.columns[pair[1]] in key]
    if key and len(keyed) == len(key):
        found = _match_codes(_joined([_codes(before, after, *p) for p in keyed]), len(before))
    elif meaningful:
        moved = match_rows(before.index, after.index, zones)
        return Rows.same(len(after)) if moved is None else Rows.take(moved)
    elif len(before) == len(after) and shared and _alike(before, after, shared):
        return Rows.same(len(after))
    else:
        if not shared and len(before) == len(after):
            renamed = match_columns(before, after, np.arange(len(after))).tolist()
            shared = [(old, new) for new, old in enumerate(renamed) if old >= 0]
        codes = [_codes(before, after, *pair) for pair in shared]
        # With columns of their own on both sides, rows that share values may well be others.
        own_columns = len(shared) < min(before.shape[1], after.shape[1])
        if not codes or (own_columns and not pd.Index(_joined(codes)[: len(before)]).is_unique):
            return None
        if ((found := _match_values(codes, len(before))) < 0).all():
            return None
    same = len(before) == len(after) and (found == np.arange(len(after))).all()
    return Rows.same(len(after)) if same else Rows.take(found)


def match_columns(before: pd.DataFrame, after: pd.DataFrame, rows: Positions | None) -> Positions:
    """Each column's position in `before`: by its name, or as the renamed copy of one that went."""
    found = match_labels(before.columns, after.columns)
    gone = np.delete(np.arange(before.shape[1]), found[found >= 0])
    rows = np.arange(len(after)) if rows is None else rows
    if not len(gone) or (found >= 0).all() or not len(kept := np.flatnonzero(rows >= 0)):
        return found
    # A sample tells most columns apart, so that a thousand renames are not compared in pairs.
    sample = kept[:: len(kept) // _SAMPLED_ROWS + 1]
    alike = defaultdict(list)
    for old in gone.tolist():
        alike[str(list(before.iloc[:, old].array[rows[sample]]))].append(old)
    found = found.copy()
    for new in np.flatnonzero(found < 0).tolist():
        values = after.iloc[:, new].array
        candidates = alike[str(list(values[sample]))]
        for old in candidates:
            if not compare_arrays(before.iloc[:, old].array[rows[kept]], values[kept]).any():
                found[new] = old
                candidates.remove(old)
                break
    return found


def _alike(before: pd.DataFrame, after: pd.DataFrame, shared: list[tuple[int, int]]) -> bool:
    """Whether one table's columns are all in the other, row for row, as in two equal runs."""
    return len(shared) == min(before.shape[1], after.shape[1]) and all(
        identical(before.iloc[:, old], after.iloc[:, new]) for old, new in shared
    )


def _meaningful(before: pd.Index, after: pd.Index) -> bool:
    """Unnamed whole numbers may be a renumbering, even where a filter has since thinned them."""
    if isinstance(before, pd.DatetimeIndex) and isinstance(after, pd.DatetimeIndex):
        return True
    numbered = any(index.name is None and index.dtype.kind in "iu" for index in (before, after))
    return (
        not numbered and before.nlevels == after.nlevels and before.dtype.kind == after.dtype.kind
    )


def _codes(before: pd.DataFrame, after: pd.DataFrame, old: int, new: int) -> Positions:
    """A number for each cell of `before`'s column and then `after`'s, equal where they are."""
    columns = [before.iloc[:, old], after.iloc[:, new]]
    if columns[0].dtype != columns[1].dtype:
        columns = [column.astype(object) for column in columns]
    both = pd.concat(columns, ignore_index=True)
    try:
        return both.factorize()[0] + 1
    except (TypeError, NotImplementedError):  # Lists and dicts have no hash.
        return both.astype(object).map(repr).factorize()[0] + 1


def _joined(columns: Sequence[Positions]) -> Positions:
    codes = columns[0]
    for more in columns[1:]:
        if int(codes.max()) * int(more.max() + 1) >= 2**62:
            codes = pd.factorize(codes)[0]
        codes = codes * (more.max() + 1) + more
    return pd.factorize(codes)[0] if len(columns) > 1 else codes


def _match_codes(codes: Positions, height: int) -> Positions:
    return match_labels(pd.Index(codes[:height]), pd.Index(codes[height:]))


def _match_values(columns: Sequence[Positions], height: int) -> Positions:
    """Rows that are equal throughout; then the rest, by columns that tell all rows apart."""
    whole = _joined(columns)
    found = _match_codes(whole, height)
    # A further copy of a row, as a merge makes.
    first = np.full(whole.max() + 1, -1)
    first[whole[:height][::-1]] = np.arange(height)[::-1]
    found = np.where(found < 0, first[whole[height:]], found)
    left, unmatched = np.delete(np.arange(height), found[found >= 0]), np.flatnonzero(found < 0)
    if not len(left) or not len(unmatched):
        return found
    stable = [
        codes
        for codes in columns
        if 2 * np.isin(codes[height:][unmatched], codes[left]).sum()
        > min(len(left), len(unmatched))
    ]
    unique = (pd.Index(codes[:height]).is_unique for codes in stable)
    if stable:
        codes = next((c for c, alone in zip(stable, unique, strict=True) if alone), _joined(stable))
        if pd.Index(codes[:height]).is_unique and pd.Index(codes[height:]).is_unique:
            partners = _match_codes(codes, height)[unmatched]
            found[unmatched] = np.where(np.isin(partners, left), partners, -1)
    return found
