"""A value that goes through plain Python keeps the cells that it came from."""

import json
import statistics

import numpy as np
import pandas as pd
import pytest

import workbench as wb


@pytest.fixture
def frame():
    return pd.DataFrame({"k": list("xxy"), "a": [1.0, 2, 3], "b": [5.0, 7, 9], "c": [20.0, 40, 30]})


def smaller_mean(df):
    smaller = min(df.b.mean(), df.c.mean())
    return df.a - smaller


def whole_number_in_a_closure(df):
    total = int(df.b.sum() + df.c.sum())
    return df.a.map(lambda cell: cell - total)


def appended(df):
    columns = []
    for name in "bc":
        columns.append(df[name])
    return df.a - np.mean(columns)


@pytest.mark.parametrize(
    "function",
    [
        lambda df: df.a - np.mean([df.b.mean(), df.c.mean()]),
        lambda df: df.a - np.sum((df.b.values, df.c.values)),
        lambda df: df.a - statistics.mean([df.b.sum(), df.c.sum()]),
        lambda df: df.a - sum({"b": df.b.sum(), "c": df.c.sum()}.values()),
        lambda df: df.a - sum(total for total in [df.b.sum(), df.c.sum()]),
        lambda df: df.a - max([df.b.mean(), df.c.mean()]),
        lambda df: df.a.astype(str) + "%d of %d" % (df.b.sum(), df.c.sum()),  # noqa: UP031
        smaller_mean,
        whole_number_in_a_closure,
        appended,
    ],
)
def test_a_number_made_from_several_is_not_taken_for_a_constant(function, frame):
    trace = wb.trace(function, frame)

    why = trace.explain("a", 0)

    assert not why.exact
    assert {"b", "c"} <= {cell.column for cell in why.origins + why.conditions}


def test_a_number_that_wins_a_comparison_keeps_its_own_origins(frame):
    def centred(df):
        mean = df.b.mean()
        min(mean, df.c.mean())
        return (df.a - mean).rename("a")

    why = wb.trace(centred, frame).explain("a", 0)

    assert (why.exact, {cell.column for cell in why.origins}) == (True, {"a", "b"})


@pytest.mark.parametrize(
    "function",
    [
        lambda df: pd.DataFrame(dict(b=df.b, c=df.c)),  # noqa: C408
        lambda df: pd.concat({"first": df[["b"]], "second": df[["c"]]}.values(), axis=1),
        lambda df: pd.concat(list({"first": df[["b"]], "second": df[["c"]]}.values()), axis=1),
    ],
)
def test_tables_are_found_again_in_a_dict(function, frame):
    why = wb.trace(function, frame).explain("c", 1)

    assert why.exact
    assert [(cell.step, cell.column, cell.row) for cell in why.origins] == [("df", "c", 1)]


def test_a_loop_over_groups_may_unpack_their_keys(frame):
    def last_group(df):
        for (_key, _a), group in df.groupby(["k", "a"]):
            last = group[["b"]]
        return last

    why = wb.trace(last_group, frame).explain("b", 2)

    assert (why.exact, [cell.value for cell in why.origins]) == (True, [9.0])


def test_an_index_level_that_no_rule_made_is_explained_as_not_exact():
    pairs = [("x", 1), ("y", 2)]

    def nested(counts):
        return counts.reindex(pd.MultiIndex.from_tuples(pairs, names=["k", "n"])).reset_index()

    trace = wb.trace(nested, pd.Series([5, 6], pairs, name="count"))

    why = trace.explain("n", 1)

    assert (why.exact, [cell.row for cell in why.origins]) == (False, [("y", 2)])


def test_blank_lines_at_the_top_of_a_cell_count(tmp_path):
    cell = {"cell_type": "code", "source": "\n\nimport pandas as pd\ndf = pd.DataFrame([1])"}
    (path := tmp_path / "cells.ipynb").write_text(json.dumps({"cells": [cell]}))

    assert wb.trace(path)["df"].line == 4


def test_a_group_by_a_plain_list_reads_its_members_and_no_key(frame):
    trace = wb.trace(lambda df: df[["b"]].groupby(["p", "q", "p"]).sum().reset_index(), frame)

    total, key = trace.explain("b", 0), trace.explain("index", 0)

    assert (total.exact, [cell.value for cell in total.origins]) == (True, [5.0, 9.0])
    assert (key.exact, key.origins) == (True, [])
