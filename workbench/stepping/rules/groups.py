"""Operations that gather rows into groups: `groupby`, `resample` and `value_counts`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.links import Deferred, Link, Rows, Sentence
from workbench.engine.links.paths import column_values
from workbench.engine.outcomes.findings import Finding
from workbench.engine.tables.cells import Positions
from workbench.stepping.operation import Call, Operation, UserFunction
from workbench.stepping.rules.along_rows import BETWEEN_TWO
from workbench.stepping.rules.columns import columns_by_name
from workbench.stepping.rules.group_functions import columns_read, rows_read
from workbench.stepping.rules.tools.alignment import (
    Columns,
    constant,
    is_labelled,
    kept,
    levels,
    only,
    renumbered,
    settings_of,
    whole,
)
from workbench.stepping.rules.tools.arguments import arguments, columns_named, operands_in, plain
from workbench.stepping.rules.tools.group_keys import (
    EMPTY_KEY,
    Chain,
    Groups,
    Key,
    empty_keys,
    index_columns,
    own_key,
    places_among,
    recognised,
    shared_codes,
)
from workbench.stepping.rules.tools.lanes import Lanes
from workbench.stepping.rules.tools.registry import NotCoveredError, finder, rule
from workbench.stepping.rules.tools.repetition import positions_in
from workbench.stepping.rules.tools.summaries import (
    AGGREGATING,
    WORDS,
    Summary,
    function_of,
    is_known,
    name_of_function,
    summaries_of,
    summary_links,
)
from workbench.stepping.rules.tools.verification import require, same_cells, verified

_Links = list[Link | Deferred]
_KEY = Sentence("the key of {rows}")
_BIN = Sentence("the bin of {rows}")


def _is_resampled(chain: Chain) -> bool:
    return chain.calls[0].name == "resample"


def _gathered(chain: Chain) -> tuple[Groups, list[Key]]:
    if _is_resampled(chain):
        return chain.bins(), [*chain.keys, chain.time_key()]
    return chain.groups, chain.keys


def _keyed(keys: Sequence[Key], places: Sequence[int | None], rows: Rows) -> list[Link]:
    """The groups go on as rows. Their keys chose the members, and are shown in these places."""
    links = [Link(0, {}, rows, carries=True, dropped=EMPTY_KEY)]
    for key, place in zip(keys, places, strict=True):
        links.append(key.link([None], rows, "condition"))
        says = _BIN if getattr(key.cells.dtype, "kind", "") == "M" else _KEY
        links += [] if place is None else [replace(key.link([place], rows), says=says)]
    return links


def _key_places(chain: Chain, labels: pd.Index) -> list[int | None] | None:
    """Where the output shows each key; `None` unless it has a row for each group."""
    after = chain.operation.table
    if len(after) != len(labels):
        return None
    wanted = index_columns(pd.DataFrame(index=labels))
    if chain.options.get("as_index", True) or _is_resampled(chain):
        same = after.index.nlevels == labels.nlevels and all(
            map(same_cells, wanted, index_columns(after))
        )
        return [*levels(after)] if same else None
    places: list[int | None] = []
    for name, cells in zip(labels.names, wanted, strict=True):
        at = len(places) - places.count(None)
        shown = at < after.shape[1] and same_cells(cells, column_values(after, at))
        flat = after.columns.get_level_values(0)
        places.append(
            at if shown and (name is None or name in (flat[at], after.columns[at])) else None
        )
    return places if any(place is not None for place in places) else None


def _aggregated(chain: Chain, call: Call) -> _Links:
    operation, after = chain.operation, chain.operation.table
    groups, keys = _gathered(chain)
    if (places := _key_places(chain, groups.labels)) is None:
        return _several_each(chain, call, groups, keys)
    links: _Links = [*_keyed(keys, places, groups.members)]
    links += [renumbered(after)] * (-1 not in places)
    made = [at for at in range(after.shape[1]) if at not in places]
    if name_of_function(function_of(call)) == "size":
        return links + _sizes(keys, made, groups.members)
    return links + summary_links(operation, _summaries(chain, call, made), groups.members)


def _sizes(keys: Sequence[Key], made: Sequence[int], rows: Rows) -> list[Link]:
    says = Sentence("the size of a group of {rows}")
    return [replace(key.link(made, rows), says=says) for key in keys]


def _summaries(chain: Chain, call: Call, made: list[int]) -> Iterator[tuple[int, Summary]]:
    names, function = chain.operation.table.columns[made], function_of(call)
    if call.name == "apply" and not chain.is_series:
        found = [Summary(columns_read(function, chain.before, chain.values), function)] * len(made)
    elif call.name in ("corr", "cov") and not chain.is_series:
        found = [Summary(tuple(chain.values), function)] * len(made)
    else:
        found = summaries_of(call, chain.before, chain.values, names, is_series=chain.is_series)
    return zip(made, found, strict=True)


def _several_each(chain: Chain, call: Call, groups: Groups, keys: list[Key]) -> _Links:
    """The output has any number of rows for a group, as after `quantile([...])` or `apply`."""
    operation, before, after = chain.operation, chain.before, chain.operation.table
    shown, own = index_columns(after), index_columns(before)
    is_keyed = chain.options.get("as_index", True) and len(shown) > len(keys)
    is_keyed &= call.name != "apply" or chain.options.get("group_keys", True)
    if is_keyed:
        labels = index_columns(pd.DataFrame(index=groups.labels))
        codes, shown = places_among(shown[: len(keys)], labels), shown[len(keys) :]
        if (codes < 0).any():
            raise NotCoveredError
    elif call.name != "apply":
        raise NotCoveredError
    keeps_labels = call.name == "apply" and len(shown) == len(own)
    rows = _rows_given_back(chain, shown) if keeps_labels else None
    if rows is not None and is_keyed and not np.array_equal(groups.codes[rows], codes):
        rows = None
    if not is_keyed:
        # Only labels tell the groups, and a function may have given any label to any row.
        if rows is None or not _are_same_rows(chain, rows, groups):
            raise NotCoveredError
        codes = groups.codes[rows]
    members, made = Rows.take(codes).then(groups.members), list(range(after.shape[1]))
    places = [*levels(after)[: len(keys)]] if is_keyed else [None] * len(keys)
    links: _Links = [*_keyed(keys, places, members)]
    rest = levels(after)[len(keys) * is_keyed :]
    if rows is not None:
        read: Columns = dict(zip(rest, zip(levels(before), strict=True), strict=True))
        passed = _passed_on(chain, rows)
        links[0] = Link(0, read | passed, Rows.take(rows), carries=True)
        if passed:
            judged = [*columns_read(function_of(call), before, chain.values), *levels(before)]
            links.append(Link(0, {None: judged}, members, "condition", is_known(call.args)))
        made = [at for at in made if at not in passed]
        return links + _by_function(chain, call, groups, Rows.take(rows), made)
    if keeps_labels and not before.index.is_unique:
        # It may have chosen rows, which cannot be told from their twins.
        links[0] = Link(0, {}, members, exact=False, carries=True)
    if call.name == "apply":
        source = [*columns_read(function_of(call), before, chain.values), *levels(before)]
        links.append(Link(0, dict.fromkeys(rest, source), members, exact=is_known(call.args)))
    else:
        links.append(constant(rest, len(after)))
    found = _summaries(chain, call, made)
    return links + summary_links(operation, found, groups.members, Rows.take(codes))


def _rows_given_back(chain: Chain, labels: list[Any]) -> Positions | None:
    """By their labels, and where those repeat, by the columns that kept their names."""
    before, after = chain.before, chain.operation.table
    own = index_columns(before)
    if not before.index.is_unique:
        earlier = chain.columns if chain.is_series else columns_by_name(before, after).tolist()
        pairs = [(new, old) for new, old in enumerate(earlier) if old >= 0]
        own += [column_values(before, old) for _, old in pairs]
        labels = labels + [column_values(after, new) for new, _ in pairs]
    return recognised(labels, own)


def _are_same_rows(chain: Chain, rows: Positions, groups: Groups) -> bool:
    """Whether they are all rows in their order, or else group after group."""
    if np.array_equal(rows, np.flatnonzero(groups.codes >= 0)) and len(groups.labels) != len(rows):
        return True
    in_turn = (np.diff(groups.codes[rows]) >= 0).all() and groups.codes[rows].min(initial=0) >= 0
    return (
        bool(in_turn)
        and len(np.unique(rows)) == len(rows)
        and not isinstance(chain.operation.table.index, pd.RangeIndex)
    )


def _passed_on(chain: Chain, rows: Positions) -> Columns:
    """The columns that a function gave back as it got them, in the rows that it chose."""
    before, after = chain.before, chain.operation.table
    earlier = [-1] if chain.is_series else columns_by_name(before, after).tolist()
    return {
        new: (old,)
        for new, old in enumerate(earlier)
        if old in chain.values
        and same_cells(column_values(before, old).take(rows), column_values(after, new))
    }


def _by_function(chain: Chain, call: Call, groups: Groups, own: Rows, made: list[int]) -> _Links:
    """Each output row is the row `own`, and holds what a function made for it from its group."""
    function, summaries = function_of(call), list(_summaries(chain, call, made))
    of_group = own.then(Rows.take(groups.codes))
    if isinstance(function, UserFunction):
        lanes = partial(Lanes, len(chain.before), groups)
        reads = rows_read(function, lanes, chain.before.index)
        if reads is not None:
            columns: Columns = {new: summary.read for new, summary in summaries}
            found = [each and own.then(each) for each in reads]
            exact = is_known([call.args, dict(call.kwargs)])
            along = [Link(0, columns, rows, exact=exact and bool(rows)) for rows in found]
            return [*along, *chain.conditions(made, own, *filter(None, found))]
    links = summary_links(chain.operation, summaries, groups.members, of_group)
    return links + chain.conditions(made, own, of_group.then(groups.members))


def _transformed(chain: Chain, call: Call) -> _Links:
    operation, before, after = chain.operation, chain.before, chain.operation.table
    function, (groups, keys) = function_of(call), _gathered(chain)
    if groups.reordered or not after.index.equals(before.index):
        raise NotCoveredError
    same, made = Rows.same(len(after)), list(range(after.shape[1]))
    links: _Links = [*kept(operation, chain.subject, {}), *chain.outside_groups(made)]
    members = Rows.take(groups.codes).then(groups.members)
    if function == "size":
        return links + _sizes(keys, made, members) + chain.conditions(made, same)
    if isinstance(function, str) and function not in WORDS:
        if function in ("cumcount", "ngroup"):
            return _numbered(chain, Call(function, ()))
        raise NotCoveredError
    links += [key.link(made, members, "condition") for key in keys[len(chain.keys) :]]
    return links + _by_function(chain, call, groups, same, made)


def _numbered(chain: Chain, call: Call) -> _Links:
    operation, height = chain.operation, len(chain.before)
    links: _Links = [*kept(operation, chain.subject, {}), *chain.outside_groups([0])]
    lanes, same = Lanes(height, chain.groups), Rows.same(height)
    rising = plain(chain.given(call)).get("ascending", True)
    if call.name == "cumcount":
        rows = lanes.so_far() if rising else lanes.windows(lanes.slots, height)
        says = Sentence("its place among {rows} of its group so far, counted from 0")
        links += chain.conditions([0], same)
    else:
        # The numbers go by the order of all keys, or by that in which they first appear.
        in_turn = rising and not chain.options.get("sort", True)
        others = Lanes(height).so_far() if in_turn else Rows.all(height, height)
        rows, says = same, Sentence("the number of the group of {values}")
        links += chain.conditions([0], others)
    return links + [replace(key.link([0], rows), says=says) for key in chain.keys]


def _copied(chain: Chain, rows: Rows) -> Columns:
    """The output's columns are the selected ones."""
    after = chain.operation.table
    among = chain.before.iloc[:, chain.columns]
    found = [0] if chain.is_series else columns_by_name(among, after).tolist()
    if -1 in found or rows.height != len(after):
        raise NotCoveredError
    return {new: (chain.columns[old],) for new, old in enumerate(found)}


def _chosen(chain: Chain, call: Call) -> _Links:
    operation, before, after = chain.operation, chain.before, chain.operation.table
    groups, own = chain.groups, levels(before)
    if call.name in ("head", "tail", "nth") and not call.kwargs.get("dropna"):
        picking = Call("nth", chain.calls[-1].args) if call.args is None else call
        rows = positions_in(chain.numbered_result(picking))
    elif call.name == "get_group":
        rows = positions_in(chain.numbered_result(call))
    else:
        rows = _recognised(chain)
    taking = Rows.take(rows)
    shown = levels(after)[-len(own) :]
    read = _copied(chain, taking) | dict(zip(shown, zip(own, strict=True), strict=True))
    reason = _REASONS.get(call.name, "{code} did not take it from its group, where {values}")
    links = [verified(Link(0, read, taking, carries=True, dropped=Sentence(reason)), operation)]
    links += [
        key.link([at], taking)
        for key, at in zip(chain.keys, levels(after)[: -len(own)], strict=False)
    ]
    members = taking.then(Rows.take(groups.codes)).then(groups.members)
    earlier_only = call.name == "head" and (plain(chain.given(call)).get("n", 5) >= 0)
    if earlier_only and not groups.reordered:
        members = taking.then(Lanes(len(before), groups).so_far())
    links += chain.conditions([None], taking if call.name == "get_group" else members)
    if call.name in ("filter", "nlargest", "nsmallest") or call.kwargs.get("dropna"):
        function = (call.args or [call.kwargs.get("func")])[0]
        judged = columns_read(function, before, chain.columns)
        exact = is_known([call.args, dict(call.kwargs)])
        links.append(Link(0, {None: judged}, members, "condition", exact))
    return [*links]


_REASONS = {
    "filter": "its group did not pass the filter: {values}",
    "get_group": "it is in another group: {values}",
    "sample": "it was not drawn",
}


def _recognised(chain: Chain) -> Positions:
    """By their labels and cells, for a choice that cannot be made again."""
    before, after = chain.before, chain.operation.table
    own, shown = index_columns(before), index_columns(after)[-before.index.nlevels :]
    if not before.index.is_unique:
        read = _copied(chain, Rows.same(len(after)))
        own += [column_values(before, old[0]) for old in read.values()]
        shown += [column_values(after, at) for at in range(after.shape[1])]
    codes, wanted = shared_codes(own, shown)
    rows = np.flatnonzero(np.isin(codes, wanted))
    if chain.calls[0].name == "filter" and np.array_equal(codes[rows], wanted):
        return rows
    if (found := recognised([wanted], [codes])) is None:
        raise NotCoveredError
    return found


def _upsampled(chain: Chain, call: Call) -> _Links:
    operation, before, after = chain.operation, chain.before, chain.operation.table
    clock, made = chain.time_key(), list(range(after.shape[1]))
    picking = Call("asfreq", ()) if call.name in ("asfreq", "interpolate") else call
    numbers = chain.numbered_result(chain.calls[0], picking)
    if not numbers.index.equals(after.index):
        raise NotCoveredError
    rows = Rows.take(positions_in(numbers))
    read = _copied(chain, rows)
    links: _Links = [constant(levels(after)[len(chain.keys) :], len(after))]
    if chain.grouped:
        labels = index_columns(pd.DataFrame(index=chain.groups.labels))
        codes = places_among(index_columns(after)[: len(chain.keys)], labels)
        members = Rows.take(codes).then(chain.groups.members)
        links += [
            key.link([at], members) for key, at in zip(chain.keys, levels(after), strict=False)
        ]
    links += [key.link([None], rows, "condition") for key in (*chain.keys, clock)]
    dropped = Sentence("its time is not on the new grid")
    if call.name != "interpolate":
        return [verified(Link(0, read, rows, carries=True, dropped=dropped), operation), *links]
    if chain.grouped or not isinstance(before.index, pd.DatetimeIndex):
        raise NotCoveredError
    method = (call.args or [call.kwargs.get("method", "linear")])[0]
    between = [
        Deferred([new], partial(_interpolated, chain, method, new, read[new][0])) for new in made
    ]
    return [Link(0, {}, rows, carries=True, dropped=dropped), *links, *between]


def _interpolated(chain: Chain, method: str, new: int, old: int) -> Iterator[Link]:
    before, after = chain.before, chain.operation.table
    says = Sentence("interpolated from {values}")
    if method not in BETWEEN_TWO:
        yield Link(0, {new: (old,)}, Rows.all(len(after), len(before)), says=says)
        return
    order = np.argsort(before.index, kind="stable")
    valid = np.flatnonzero(before.iloc[order, old].notna())
    times, slots = before.index[order[valid]], np.append(valid, -1)
    earlier = slots[times.searchsorted(after.index, "right") - 1]
    later = slots[times.searchsorted(after.index, "left")]
    rows, between = np.append(order, -1), (earlier != later) | (earlier < 0)
    yield Link(0, {new: (old,)}, only(Rows.take(rows[earlier]), ~between))
    for side in (earlier, later):
        yield Link(0, {new: (old,)}, only(Rows.take(rows[side]), between), says=says)
    gap = Rows.windows(earlier.clip(min=0), np.where(later < 0, len(order), later + 1), order)
    yield Link(0, {new: (old, -1)}, only(gap, between), "condition")
    yield Link(0, {new: (old,)}, Rows.take(rows[np.where(later < 0, -1, later + 1)]), "possible")


def _counted(chain: Chain, call: Call) -> _Links:
    """`value_counts` makes a group of each value."""
    before, after, given = chain.before, chain.operation.table, plain(chain.given(call))
    subset = given.get("subset")
    counted = chain.values if subset is None else columns_named(before, subset)
    keys = [*chain.keys, *(own_key(chain.subject, at) for at in counted)]
    as_index = chain.options.get("as_index", True)
    places = levels(after) if as_index else list(range(after.shape[1] - 1))
    if len(places) != len(keys):
        raise NotCoveredError
    cells, made = [key.cells for key in keys], [after.shape[1] - 1]
    if (bins := given.get("bins")) is not None:
        if chain.grouped:
            raise NotCoveredError
        cells = [pd.cut(pd.Series(cells[0]), bins, include_lowest=True).array]
    codes = places_among(cells, [column_values(after, at) for at in places])
    members, counts = (
        Rows.groups(codes, len(after)),
        np.bincount(codes + 1, minlength=len(after) + 1)[1:],
    )
    links = [*_keyed(keys, places, members), *[renumbered(after)] * (not as_index)]
    everything = Rows.all(len(after), len(before))
    if pd.api.types.is_integer(bins):
        links.append(keys[0].link([None], everything, "condition"))
    if not given.get("normalize"):
        require(np.array_equal(counts, after.iloc[:, -1]), "its counts")
        return [*links, *_sizes(keys, made, members)]
    among = everything
    if chain.grouped:
        labels = index_columns(pd.DataFrame(index=chain.groups.labels))
        shown = [column_values(after, at) for at in places[: len(chain.keys)]]
        among = Rows.take(places_among(shown, labels)).then(chain.groups.members)
    links += [key.link(made, among, "condition") for key in keys]
    among = among.then(Rows.take(np.where(codes < 0, -1, np.arange(len(codes)))))
    says = Sentence("the share of {own} among {rows}", facts={"own": counts})
    return [*links, *(replace(key.link(made, among), says=says) for key in keys)]


_OF_BOTH = {
    **dict.fromkeys((*WORDS, *AGGREGATING, "apply"), _aggregated),
    "transform": _transformed,
}
_OF_GROUPS: dict[str, Callable[[Chain, Call], _Links]] = {
    **_OF_BOTH,
    **dict.fromkeys(("cumcount", "ngroup"), _numbered),
    **dict.fromkeys(("head", "tail", "nth", "nlargest", "nsmallest", *_REASONS), _chosen),
    "value_counts": _counted,
}
_OF_BINS: dict[str, Callable[[Chain, Call], _Links]] = {
    **_OF_BOTH,
    **dict.fromkeys(("asfreq", "ffill", "bfill", "nearest", "interpolate"), _upsampled),
}


@rule("groupby.*", "resample.*", "value_counts")
def groups(operation: Operation) -> _Links | None:
    chain = Chain(operation)
    calls = chain.calls[_is_resampled(chain) :]
    table = _OF_BINS if _is_resampled(chain) else _OF_GROUPS
    if not calls or calls[0].name not in table or not is_labelled(operation.result):
        return None
    if len(calls) > 1 + (calls[0].name == "nth"):
        return None
    links = table[calls[0].name](chain, calls[0])
    if table[calls[0].name] in _OF_BOTH.values():
        given, after = operands_in([calls[0].args, dict(calls[0].kwargs)]), operation.table
        links += [whole(each, range(after.shape[1]), len(after)) for each in given]
    return links + settings_of(operation, links)


@finder("groupby.*")
def dropped_for_empty_keys(operation: Operation) -> Iterator[Finding]:
    chain = Chain(operation)
    if "dropna" not in arguments(operation) and chain.calls[0].name != "get_group":
        yield from empty_keys(chain.keys, "groupby")
