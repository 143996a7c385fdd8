"""One operation from a line of code, and an oracle for its links that knows nothing of rules."""

import ast
import copy
import warnings
from types import FunctionType, ModuleType

import numpy as np
import pandas as pd

from workbench.engine.links import Links
from workbench.stepping.operation import Call, Operand, Operation, UserFunction, table_of
from workbench.stepping.rules import links_of
from workbench.stepping.rules.tools.arguments import plain

FOLLOWED = (pd.DataFrame, pd.Series, pd.Index, np.ndarray, np.number)
ACCESSORS = ("loc", "iloc", "at", "iat", "str", "dt", "cat")
BETWEEN = ("GroupBy", "Groupby", "Resampler", "Rolling", "Expanding", "Window", "Selector")
OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Gt: "gt", ast.BitAnd: "and"}


def operation_of(code, **names):
    """The outermost call, operator or assignment of the code."""
    names = {"pd": pd, "np": np, **names}
    operands = []

    def evaluated(node):
        return eval(compile(ast.Expression(node), "<case>", "eval"), names)

    def held(value):
        if isinstance(value, FOLLOWED):
            operands.append(Operand(len(operands), value))
            return operands[-1]
        if type(value) is dict:
            return {key: held(item) for key, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(map(held, value))
        is_users = isinstance(value, FunctionType) and value.__module__ != pd.to_numeric.__module__
        return UserFunction(value) if is_users else value

    owner, name, args, keywords = _parts(ast.parse(code).body[0])
    earlier = []
    while _is_between(owner, evaluated):
        owner, *link = _parts(ast.Expr(owner))
        earlier.insert(0, link)
    subject, function = held(evaluated(owner)), None
    if isinstance(subject, ModuleType):
        function, name = getattr(subject, name), f"{subject.__name__}.{name}"
    calls = tuple(
        Call(
            name,
            None if args is None else tuple(held(evaluated(node)) for node in args),
            {each.arg: held(evaluated(each.value)) for each in keywords},
        )
        for name, args, keywords in [*earlier, (name, args, keywords)]
    )
    scope = {key: held(value) for key, value in names.items() if f"@{key}" in code}
    subject = None if function else subject
    made = Operation(subject, calls, None, tuple(operands), function, None, scope)
    return Operation(**vars(made) | {"result": run(made)})


def _is_between(node, evaluated):
    """Whether it is an accessor, a group-by or a window, which the next call goes on from."""
    if isinstance(node, ast.Attribute) and node.attr in ACCESSORS:
        return True
    made = type(evaluated(node)).__name__
    return not isinstance(node, ast.Name) and made.endswith(BETWEEN)


def _parts(statement):
    def text(name):
        return ast.parse(repr(name), mode="eval").body

    match statement:
        case ast.Assign([ast.Subscript(owner, key)], value):
            return owner, "__setitem__", [key, value], []
        case ast.Assign([ast.Attribute(owner, name)], value):
            return owner, "__setattr__", [text(name), value], []
        case ast.Delete([ast.Subscript(owner, key)]):
            return owner, "__delitem__", [key], []
        case ast.Expr(ast.Subscript(owner, key)):
            return owner, "__getitem__", [key], []
        case ast.Expr(ast.Call(ast.Attribute(owner, name), args, keywords)):
            return owner, name, args, keywords
        case ast.Expr(ast.Attribute(owner, name)):
            return owner, name, None, []
        case ast.Expr(ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right])):
            return left, f"__{OPERATORS[type(sign)]}__", [right], []
    raise ValueError(ast.unparse(statement))


def _with_functions(argument):
    if type(argument) is dict:
        return {key: _with_functions(item) for key, item in argument.items()}
    if type(argument) in (list, tuple):
        return type(argument)(map(_with_functions, argument))
    return argument.function if isinstance(argument, UserFunction) else argument


def run(operation, changed=None):
    values = {operand: copy.deepcopy(operand.value) for operand in operation.operands}
    values |= changed or {}
    found = subject = values.get(operation.subject)
    with warnings.catch_warnings(action="ignore"):
        for call in operation.calls:
            found = operation.function or getattr(found, call.name)
            if call.args is not None:
                args, kwargs = _with_functions(plain([call.args, dict(call.kwargs)], values))
                scope = {"local_dict": plain(operation.scope, values)} if operation.scope else {}
                found = found(*args, **kwargs, **scope)
    return subject if found is None else found


def linked(code, **names):
    stated = links_of(operation_of(code, **names))
    return None if stated is None else Links(stated)


def cells_read(links, column, row, *roles):
    """Each as its input, column and row."""
    return {
        (link.input, old, int(at))
        for link in links.of(column)
        if link.role in (roles or ["value"])
        for old in link.columns[column]
        for at in link.rows.behind(np.array([row]))
    }


def with_another_value(value, column, row):
    table = table_of(value).copy()
    cells = table.iloc[:, column]
    old = cells.iloc[row]
    if isinstance(cells.dtype, pd.CategoricalDtype):
        new = next(other for other in cells.cat.categories if other != old)
    elif cells.dtype.kind == "b":
        new = old is pd.NA or not old
    elif cells.dtype.kind in "iuf":
        new = 7777 if pd.isna(old) else old + 1000
    elif cells.dtype.kind == "M":
        new = old + pd.Timedelta(days=400, hours=5)
    else:
        new = "Other one"
    table.iloc[row, column] = new
    if isinstance(value, pd.Index):
        many = isinstance(value, pd.MultiIndex)
        return pd.MultiIndex.from_frame(table) if many else pd.Index(table.iloc[:, 0])
    if isinstance(value, pd.Series):
        return table.iloc[:, 0].rename(value.name)
    return table if isinstance(value, pd.DataFrame) else table.to_numpy().reshape(value.shape)[()]


def equal(one, other):
    if pd.isna(one) is True or pd.isna(other) is True:
        return pd.isna(one) is True and pd.isna(other) is True
    return bool(np.all(one == other))


def cell(table, column, row):
    return (table.iloc[:, column] if column >= 0 else table.index.get_level_values(~column)).array[
        row
    ]


def moved_by(operation, operand, column, row):
    """The output cells that change with one input cell; `None` if rows or columns change."""
    try:
        changed = {operand: with_another_value(operand.value, column, row)}
        other = table_of(run(operation, changed))
    except (KeyError, IndexError, ValueError, TypeError):
        return None
    after = operation.table
    if not (other.index.equals(after.index) and other.columns.equals(after.columns)):
        return None
    old, new = after.to_numpy(object), other.to_numpy(object)
    return {(c, r) for r, c in np.ndindex(after.shape) if not equal(old[r, c], new[r, c])}


def hold_to_oracle(operation, *, copies, tight=False, changes=True, keys=False):
    """No cell changes with a cell that it is not linked to.

    With `copies`, a cell equals the one cell that makes it. With `tight`, it changes with each.
    Without `changes`, which are slow, no cell is changed.
    With `keys`, a condition of any column is a key, which may move its row to another cell.
    """
    stated, after = links_of(operation), operation.table
    assert stated is not None
    links = Links(stated)
    assert links.exact
    inputs = [link.input for link in links.carrying]
    assert len(inputs) == len(set(inputs))
    assert all(link.rows.height == len(after) for link in links)
    values, reads = {}, {}
    for row, column in np.ndindex(after.shape):
        own = [link for link in links.of(column) if link.role == "value"]
        assert any(len(link.rows.covered(np.array([row]))[0]) for link in own), (column, row)
        values[column, row] = cells_read(links, column, row)
        reads[column, row] = cells_read(links, column, row, "value", "condition", "possible")
        for input, old, at in values[column, row] if copies else ():
            assert equal(cell(operation.operands[input].table, old, at), cell(after, column, row))
    for row, level in np.ndindex(len(after), after.index.nlevels) if copies else ():
        for input, old, at in cells_read(links, ~level, row):
            assert equal(cell(operation.operands[input].table, old, at), cell(after, ~level, row))

    # A key decides which rows are there at all, so cells cannot be compared place by place.
    chosen = [None, *range(after.shape[1] * keys)]
    choosing = (
        (link, at) for at in chosen for link in links.of(at) if at is None or link.role != "value"
    )
    keys = {(link.input, old) for link, at in choosing for old in link.columns[at]}
    for operand in operation.operands if changes else ():
        for row, column in np.ndindex(operand.table.shape):
            if (operand.input, column) in keys:
                continue
            if (moved := moved_by(operation, operand, column, row)) is not None:
                source = operand.input, column, row
                assert moved <= {place for place, found in reads.items() if source in found}, source
                made = {place for place, found in values.items() if source in found}
                assert not tight or made <= moved, source
    return links
