"""Functions that `apply` gives each column of a frame."""

import numpy as np
import pandas as pd
import pytest

from tests.stepping.rules.operations import cells_read, hold_to_oracle, linked, operation_of
from workbench.stepping.rules import findings_of

NUMBERS = pd.DataFrame({"a": [4.0, 1, 3], "b": [2.0, np.nan, 8]}, list("xyz"))
TEXTS = pd.DataFrame({"a": ["4 ", "1", "3"], "b": ["2", "-", None]}, list("xyz"))


@pytest.mark.parametrize(
    ("table", "function", "rows"),
    [
        (NUMBERS, lambda column: column * 2, [1]),
        (NUMBERS, lambda column: column / column.sum(), [0, 1, 2]),
        (NUMBERS, lambda column: column.fillna(column.rolling(2, min_periods=0).median()), [0, 1]),
        (TEXTS, lambda column: column.str.strip(), [1]),
        (TEXTS, lambda column: pd.to_numeric(column, errors="coerce"), [1]),
    ],
)
def test_one_expression_reads_these_rows_of_its_own_column(table, function, rows):
    links = hold_to_oracle(operation_of("df.apply(f)", df=table, f=function), copies=False)

    assert cells_read(links, 1, 1) == {(0, 1, row) for row in rows}


@pytest.mark.parametrize(
    "function",
    [
        lambda column: column / column["x"],
        lambda column: column / column.z,
        lambda column: column / NUMBERS.a,
        lambda column: column.sort_values().to_numpy(),
    ],
)
def test_a_function_that_reads_other_cells_has_no_rule(function):
    assert linked("df.apply(f)", df=NUMBERS, f=function) is None


def test_cells_that_a_parser_empties_in_any_column_are_a_finding():
    (finding,) = findings_of(operation_of("df.apply(pd.to_numeric, errors='coerce')", df=TEXTS))

    assert (finding.column, finding.rows.tolist()) == ("b", [1])
