"""scikit-learn, which is known here by its names alone and never imported."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.links import Link, Rows, Sentence
from workbench.engine.tables.cells import Positions
from workbench.stepping.operation import Operand, Operation, table_of
from workbench.stepping.rules.tools.alignment import (
    Columns,
    copies,
    is_labelled,
    kept,
    renumbered,
    whole,
)
from workbench.stepping.rules.tools.arguments import leaves
from workbench.stepping.rules.tools.registry import NotCoveredError, rule
from workbench.stepping.rules.tools.verification import verified
from workbench.stepping.values import Kind, kind_of, package_of

BY_ROW = (
    *("transform", "inverse_transform", "fit_transform", "predict", "fit_predict"),
    *("predict_proba", "predict_log_proba", "decision_function", "score_samples"),
)
_BY_COLUMN = (
    *("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "PowerTransformer"),
    *("QuantileTransformer", "Binarizer", "OrdinalEncoder", "LabelEncoder", "SimpleImputer"),
    "FunctionTransformer",
)
_LEARN_NOTHING = ("Binarizer", "FunctionTransformer", "Normalizer", "PolynomialFeatures")


def estimators_in(estimator: Any) -> Iterator[Any]:
    """It and those that it holds, as a `Pipeline` does."""
    seen, pending = set(), [estimator]
    while pending:
        if id(each := pending.pop()) not in seen:
            seen.add(id(each))
            yield each
            given = [value for name, value in vars(each).items() if not name.endswith("_")]
            pending += [leaf for leaf in leaves(given) if kind_of(leaf) is Kind.ESTIMATOR]


def is_plain_sklearn(estimator: Any) -> bool:
    """Whether it holds no code of the user's, and no function that might read other rows."""
    return all(
        package_of(type(each)) == "sklearn" and all(map(_is_plain, _functions_of(each)))
        for each in estimators_in(estimator)
    )


def _functions_of(estimator: Any) -> Iterator[Any]:
    given = [value for name, value in vars(estimator).items() if name[0] != "_" != name[-1]]
    return (leaf for leaf in leaves(given) if callable(leaf) or hasattr(type(leaf), "fit"))


def _is_plain(function: Any) -> bool:
    if isinstance(function, np.ufunc):
        return "(vectorized)" not in function.__name__
    is_dtype = isinstance(function, type) and package_of(function) in ("builtins", "numpy")
    return is_dtype or package_of(function) == "sklearn"


@rule("*")
def estimators(operation: Operation) -> list[Link] | None:
    subject, after, name = operation.subject, operation.table, operation.call.name
    if subject is None or kind_of(subject.value) is not Kind.ESTIMATOR:
        return None
    model, given = subject.value, operation.operands[1:]
    every, exact = range(after.shape[1]), is_plain_sklearn(model)
    # A new fit forgets the last.
    keeps_fit = not name.startswith("fit") or vars(model).get("warm_start")
    fitted = [subject] * bool(keeps_fit) + [*given] * name.startswith("fit")
    if name not in BY_ROW or not given or len(given[0].table) != len(after):
        read = dict.fromkeys([*fitted, *given])
        says = Sentence("fitted to {values}") if name.endswith("fit") else None
        links = [replace(whole(each, every, len(after)), exact=exact, says=says) for each in read]
        return [*links, renumbered(after)] if links else None
    data, kind = given[0], type(model).__name__
    width = data.table.shape[1]
    by_column = kind in _BY_COLUMN and width == len(every) and not vars(model).get("add_indicator")
    columns: Columns = copies(every) if by_column and exact else dict.fromkeys(every, range(width))
    says = Sentence("made by {model} from {values}", facts={"model": kind})
    own = Link(data.input, columns, Rows.same(len(after)), exact=exact, says=says)
    links = [*(replace(link, exact=exact) for link in kept(operation, data, {})), own]
    for each in [] if kind in _LEARN_NOTHING else fitted:
        link = replace(whole(each, every, len(after)), exact=exact)
        links.append(replace(link, columns=columns) if each is data else link)
    return links + [whole(each, every, len(after)) for each in given[1:] if each not in fitted]


@rule("sklearn.train_test_split")
def split(operation: Operation) -> list[Link] | None:
    """The rows are recognised, so that nothing is drawn again."""
    call, part, after = operation.call, operation.part, operation.table
    if part is None or not isinstance(given := (call.args or ())[part // 2], Operand):
        return None
    is_test, before = part % 2, given.table
    if call.kwargs.get("shuffle") is False:
        first = len(operation.parts[0]) * is_test
        rows = np.arange(first, first + len(after))
    else:
        rows = _recognised(call.args or (), operation.parts[is_test::2])
    link, *others = kept(operation, given, copies(range(before.shape[1])), Rows.take(rows))
    dropped = Sentence(f"it is not in the {'test' if is_test else 'training'} set")
    links = [replace(verified(link, operation), dropped=dropped), *others]
    if isinstance(classes := call.kwargs.get("stratify"), Operand):
        links.append(whole(classes, [None], len(after), "condition"))
    return links


def _recognised(inputs: Any, outputs: Any) -> Positions:
    """All tables are split alike, so the labels and cells of any may tell a row."""
    pairs = [(a.value, b) for a, b in zip(inputs, outputs, strict=True) if isinstance(a, Operand)]
    for before, after in pairs:
        if is_labelled(before) and before.index.is_unique:
            return np.asarray(before.index.get_indexer(after.index))
    before, after = (_hashes([pair[side] for pair in pairs]) for side in (0, 1))
    alone = np.flatnonzero(~before.duplicated(keep=False))
    found = before[alone].get_indexer(after)
    if (found < 0).any():
        raise NotCoveredError
    return alone[found]


def _hashes(values: list[Any]) -> pd.Index:
    hashed = pd.util.hash_pandas_object
    parts = {
        at: hashed(table_of(value), is_labelled(value)).array for at, value in enumerate(values)
    }
    return pd.Index(hashed(pd.DataFrame(parts), index=False))
