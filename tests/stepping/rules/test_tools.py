import numpy as np
import pandas as pd
import pytest

from workbench.engine.links import Deferred, Link, Links, Rows
from workbench.stepping import rules
from workbench.stepping.operation import Call, Operand, Operation, UserFunction
from workbench.stepping.rules.tools import dispatch, registry
from workbench.stepping.rules.tools.alignment import lined_up
from workbench.stepping.rules.tools.arguments import arguments
from workbench.stepping.rules.tools.registry import NotCoveredError
from workbench.stepping.rules.tools.repetition import ROW, numbered, repeat
from workbench.stepping.rules.tools.verification import MismatchError, verified

FRAME = pd.DataFrame({"a": [3, 1, 2], "b": ["x", None, "z"]}, index=[7, 7, 5])


def called(name, *args, result=None, **kwargs):
    subject = Operand(0, FRAME)
    return Operation(subject, (Call(name, args, kwargs),), result, (subject,))


def test_arguments_are_named_however_they_were_given():
    assert arguments(called("nlargest", 2, "a", keep="last")) == {
        "n": 2,
        "columns": "a",
        "keep": "last",
    }


def test_a_call_is_repeated_on_a_copy_even_if_it_was_in_place():
    operation = called("sort_values", "a", inplace=True)

    again = repeat(operation, {operation.subject: numbered(FRAME)})

    assert again[ROW].tolist() == [1, 2, 0]
    assert FRAME.to_dict("list")["a"] == [3, 1, 2]
    assert list(FRAME) == ["a", "b"]


@pytest.mark.parametrize(
    "operation",
    [
        called("to_csv"),
        called("sample", 1),
        called("apply", UserFunction(len)),
        called("agg", {"a": [lambda column: 1]}),
        called("agg", total=pd.NamedAgg("a", lambda column: 1)),
        called("map", print),
        called("map", np.vectorize(lambda cell: 1)),
        called("apply", np.random.permutation),
    ],
)
def test_writers_draws_and_users_functions_are_never_repeated(operation):
    with pytest.raises(NotCoveredError):
        repeat(operation)


def test_a_series_lines_up_by_label_and_an_array_by_position():
    series = Operand(1, pd.Series([10, 20], index=[9, 7]))

    (by_label,) = lined_up(series, FRAME.index, FRAME.columns)
    (by_position,) = lined_up(Operand(1, np.arange(3)), FRAME.index, FRAME.columns)

    assert by_label.rows.taken.tolist() == [1, 1, -1]
    assert by_position.rows.is_same


def test_a_link_to_the_wrong_rows_is_refused():
    operation = called("sort_values", "a", result=FRAME.sort_values("a"))
    right, wrong = (Link(0, {1: (1,)}, Rows.take(rows)) for rows in ([1, 2, 0], [2, 1, 0]))

    assert verified(right, operation) is right
    with pytest.raises(MismatchError, match="column 1"):
        verified(wrong, operation)


def test_a_rule_that_fails_leaves_nothing_called_exact(monkeypatch):
    monkeypatch.setattr(dispatch, "STRICT", False)
    monkeypatch.setitem(registry._RULES, "now", [lambda operation: 1 / 0])
    monkeypatch.setitem(
        registry._RULES, "later", [lambda operation: [Deferred([0], lambda: 1 / 0)]]
    )

    assert rules.links_of(called("now", result=FRAME)) is None
    assert not Links(rules.links_of(called("later", result=FRAME))).exact
