"""Every exact answer about a random program, held to oracles that use no links.

`WORKBENCH_SEEDS=0:5000` runs more of them.
"""

import os
import random
import re
import warnings

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.stepping.random_programs import TURNS, program_for
from workbench.engine.explain.fate import follow_at
from workbench.engine.explain.walk import explain_at
from workbench.engine.links.paths import steps_behind
from workbench.stepping.graph import fused_links
from workbench.stepping.rules.tools import dispatch

SEEDS = range(*map(int, os.environ.get("WORKBENCH_SEEDS", f"0:{TURNS}").split(":")))


@pytest.fixture(autouse=True)
def no_rule_fails(monkeypatch):
    monkeypatch.setattr(dispatch, "STRICT", True)
    monkeypatch.setattr(fused_links, "_guarded", lambda ask: ask())
    with warnings.catch_warnings(action="ignore"):
        yield


@pytest.mark.parametrize("seed", SEEDS)
def test_exact_answers_hold(seed, tmp_path):
    program = program_for(seed)
    print(program.text[program.text.index("def program") :])
    function, draw = program.load(tmp_path), random.Random(seed)

    t = wb.trace(function, *program.sources)

    assert t.ok
    pd.testing.assert_frame_equal(t.result, function(*program.sources))
    assert all(finding.message for finding in t.findings)
    hold_rows_to_their_ids(t, draw)
    for step in t.steps:
        hold_diff_to_ids(step)
        hold_join_to_its_keys(step)
    if t.result.size:
        hold_cells_to_changes(t, function, program, draw)


def ids_of(step):
    if not step.shape or "rid" not in step.table.columns:
        return None
    return step.table["rid"].fillna(0).to_numpy("int64")


def hold_rows_to_their_ids(t, draw):
    ids = ids_of(t["orders"])
    steps = [step for step in steps_behind(t.result_step) if ids_of(step) is not None]
    for row in draw.sample(range(len(ids)), min(3, len(ids))):
        fate = follow_at(t, "orders", row)
        # A row that is only looked up is followed by its values, which reach further.
        if not fate.exact or ids_of(t.result_step) is None or is_looked_up(t):
            continue
        for step in steps:
            reached = fate.positions.get(t.path_of(step), [])
            assert reached == np.flatnonzero(ids_of(step) & ids[row]).tolist(), step.name
        assert (fate.dropped_at is None) == bool(fate.rows)
    if ids_of(t.result_step) is not None and len(t.result):
        row = draw.randrange(len(t.result))
        found = explain_at(t, None, t.result.columns.get_loc("rid"), row)
        if found.exact and all(link.exact for step in steps for link in step.links.carrying):
            assert sum({origin.value for origin in found.origins}) == ids_of(t.result_step)[row]


def is_looked_up(t):
    """A join of a table with its own columns carries rows without their ids."""
    joins = (step for step in t.steps if step.kind == "join")
    return any(t["orders"] in steps_behind(step.inputs[1]) for step in joins)


def hold_diff_to_ids(step):
    if step.baseline is None or ids_of(step) is None or ids_of(step.baseline) is None:
        return
    before, after, diff = ids_of(step.baseline), ids_of(step), step.diff
    if diff.inferred or not diff.alignment.compares_cells:
        return
    assert not {"rid"} & {*diff.changed, *diff.filled, *diff.emptied}
    if len(step.inputs) == 1 and before.all() and np.bitwise_or.reduce(before) == before.sum():
        assert diff.rows_removed == np.count_nonzero(~np.isin(before, after))
        assert diff.rows_added == len(after) - np.count_nonzero(np.isin(before, after))


def hold_join_to_its_keys(step):
    if step.join is None or not (on := re.search(r"merge\(.* on=(\[.*\]|.\w+.)", step.code)):
        return
    names = re.findall(r"\w+", on[1])
    left, right = (keys_of(side.table, names) for side in step.inputs)
    assert step.join.left_only == sum(key not in right for key in left)
    assert step.join.right_only == sum(key not in left for key in right)
    assert step.join.repeated == sum(right.count(key) > 1 for key in left)


def keys_of(table, names):
    keys = (table[name] if name in table else table.index.get_level_values(name) for name in names)
    return [
        tuple(None if pd.isna(cell) else cell for cell in row) for row in zip(*keys, strict=True)
    ]


def hold_cells_to_changes(t, function, program, draw):
    """A cell stays as it is, whatever happens to the source cells that its explanation omits.

    A change to a key may also bring a new row in. Then that key is in the new explanation.
    """
    sources, keys = program.sources, key_columns(t)
    every = [
        (name, column, row)
        for name, table in sources._asdict().items()
        for column in table.columns.drop("rid", errors="ignore")
        for row in range(len(table))
    ]
    # The columns that a statement made or set come up most.
    names = t.result.columns
    weights = [1 + 10 * (name[0] in "mvw" or f"df[{name!r}] =" in program.text) for name in names]
    for column in draw.choices(range(len(names)), weights, k=6):
        cell = column, draw.randrange(len(t.result))
        if (named := cells_named(t, cell, sources)) is not None:
            others = [each for each in every if each not in named and each[:2] not in keys]
            try:
                again = function(*changed(sources, others, draw))
            except (KeyError, NameError):  # It names a column that came of a lost value.
                continue
            assert len(again) == len(t.result)
            if again.columns.equals(t.result.columns):
                assert cell not in differing(t.result, again), cell
    in_keys = [each for each in every if each[:2] in keys and not program.goes_by_place]
    for key in draw.sample(in_keys, min(3, len(in_keys))):
        others = changed(sources, [key], draw)
        new = wb.trace(function, *others)
        if not (new.ok and same_labels(t.result, new.result)):
            continue
        for cell in differing(t.result, new.result)[:2]:
            named = cells_named(t, cell, sources), cells_named(new, cell, others)
            assert None in named or key in named[0] | named[1], (key, cell)


def same_labels(one, other):
    return (
        one.index.is_unique and one.index.equals(other.index) and one.columns.equals(other.columns)
    )


def key_columns(t):
    """The source columns behind any link that chooses, or that is not exact."""
    steps = steps_behind(t.result_step)
    choosing = {step: set() for step in steps}
    for step in reversed(steps):
        for link in () if step.is_source else step.links:
            for column, read in link.columns.items():
                if link.role != "value" or not link.exact or column in choosing[step]:
                    choosing[step.linked(link.input)].update(read)
        for level in [at for at in choosing[step] if at < 0 and not step.is_source]:
            for link in step.links.of(level):
                choosing[step.linked(link.input)].update(link.columns[level])
        for given in step.reads if step.links.inferred else ():
            choosing[given].update(range(-given.table.index.nlevels, given.shape[1]))
    sources = (step for step in steps if step.is_source)
    return {(step.name, step.columns[at]) for step in sources for at in choosing[step] if at >= 0}


def cells_named(t, cell, sources):
    """Its origins and conditions, each as source, column and position; `None` unless exact."""
    found = explain_at(t, None, *cell)
    if not found.exact:
        return None
    named = {(o.step, o.column, o.row, str(o.value)) for o in (*found.origins, *found.conditions)}
    return {
        (name, column, row)
        for name, table in sources._asdict().items()
        for column in table.columns
        for row, (label, value) in enumerate(table[column].items())
        if (name, column, label, str(value)) in named
    }


def changed(sources, cells, draw):
    tables = {name: table.copy() for name, table in sources._asdict().items()}
    for name, column, row in cells:
        table = tables[name]
        old = table[column].iloc[row]
        if column in "tu":
            new = old + pd.Timedelta(minutes=40)
        elif column in "kcg":
            options = {"k": ["x", "y", "yz"], "c": list("wtr"), "g": [0, 1, 2]}[column]
            new = draw.choice([each for each in options if each != old])
        else:
            new = draw.uniform(0, 60)
        table.iloc[row, table.columns.get_loc(column)] = new
    return type(sources)(**tables)


def differing(one, other):
    def is_same(old, new):
        if isinstance(old, float) and isinstance(new, float):
            # A rolling sum keeps the rounding errors of rows that have left its window.
            return np.isclose(old, new, equal_nan=True)
        return str(old) == str(new)

    old, new = one.to_numpy(object), other.to_numpy(object)
    return [(c, r) for r, c in np.ndindex(old.shape) if not is_same(old[r, c], new[r, c])]
