"""The cells behind a cell that a LambdaTransformer's expression wrote."""

from collections.abc import Hashable, Mapping
from functools import partial

import numpy as np
import pandas as pd

from workbench.engine.cell_origins import CellOrigins
from workbench.engine.expressions import Expression
from workbench.engine.wording import count
from workbench.timeseries.clock import Ints
from workbench.timeseries.transformers.origins import cells_at, kept, say_row, say_value, values_of

_MOST_SAID = 6


def expression_origins(
    entries: Mapping[str, Expression | None],
    before: pd.DataFrame,
    after: pd.DataFrame,
    column: str,
    row: int,
) -> CellOrigins | None:
    """`entries` are in order, with `None` for a function."""
    names = list(entries)
    wanted: dict[Hashable, Ints] = {column: np.array([row])}
    inputs: dict[Hashable, Ints] = {}
    said: list[str] = []
    empty: list[str] = []
    text = ""
    # An entry reads only earlier ones, so one pass backwards follows them all.
    for name, expression in reversed(list(entries.items())):
        if name not in wanted:
            continue
        if expression is None:
            return None
        earlier = names[: names.index(name)]
        operands = kept(("operands", name), partial(_operands, expression, earlier, before, after))
        text = text or " ".join(expression.text.split())
        for used, rows in expression.rows_read(operands, wanted[name]).items():
            found = wanted if used in earlier else inputs
            found[used] = np.union1d(found.get(used, rows), rows)
            if name == column:
                said += _say_cells(operands, used, rows, row)
                if (holes := rows[pd.isna(operands[used].array[rows])]).size:
                    empty.append(f"{used} is empty at {say_row(before, holes[0])}")

    more = f" and {len(said) - _MOST_SAID:,} more" if len(said) > _MOST_SAID else ""
    values = f", with {', '.join(said[:_MOST_SAID])}{more}" if said else ""
    sentence = text + values
    if pd.isna(values_of(after, column)[row]):
        lacking = f"{text} has no value here{values or ', where it reads no cell'}"
        sentence = f"empty: {f'{empty[0]}, and {text} reads it' if empty else lacking}"
    return CellOrigins(sentence, [cell for item in inputs.items() for cell in cells_at(*item)])


def _operands(
    expression: Expression, earlier: list[str], before: pd.DataFrame, after: pd.DataFrame
) -> pd.DataFrame:
    """The columns that an entry read, as they were then. Each entry is written only once."""
    read = expression.columns([*before.columns.tolist(), *earlier])
    columns = {name: (after if name in earlier else before)[name].array for name in read}
    return pd.DataFrame(columns, before.index, copy=False)


def _say_cells(frame: pd.DataFrame, column: Hashable, rows: Ints, own_row: int) -> list[str]:
    if rows.size > 2:
        first, last = say_row(frame, rows[0]), say_row(frame, rows[-1])
        return [f"{count(rows.size, 'row')} of {column} from {first} to {last}"]
    values = frame[column].array
    return [
        f"{column} = {say_value(values[row])}"
        + ("" if row == own_row else f" at {say_row(frame, row)}")
        for row in rows
    ]
