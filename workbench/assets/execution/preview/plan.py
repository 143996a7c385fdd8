"""A DAG as a plan that writes nothing: each asset's value goes to its readers in memory."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.assets.components.component import listed
from workbench.assets.components.config import Connection
from workbench.assets.destinations import Destination
from workbench.assets.errors import PartitionError
from workbench.assets.execution.jobs.checking import checked_frame
from workbench.assets.execution.jobs.job import Job
from workbench.assets.execution.preview.board import Board
from workbench.assets.execution.preview.gathering import Gathering, Joining, Piece
from workbench.assets.execution.preview.rehearsal import Call, Rehearsal
from workbench.assets.execution.preview.writing import write_actions
from workbench.assets.execution.tracing.steps import shown
from workbench.assets.execution.windows import (
    Windows,
    fit_window,
    in_order,
    produces,
    read_window,
)
from workbench.checks import Check
from workbench.engine.params.component import describe
from workbench.engine.params.help import readable_type
from workbench.engine.params.working_copy import working_copy
from workbench.engine.plan import Display, Plan, Step
from workbench.engine.plan.captions import Argument, Capability, Caption
from workbench.engine.tables.column_names import distinct_names
from workbench.engine.wording import count

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset
    from workbench.assets.graph.dag import DAG

_MOST_CALLS = 800
"""Of one asset in one preview, where each is a step. A month has up to 745 hours."""
_MOST_IN_ALL = 5000


def make_plan(dag: "DAG", name: str, preview: bool, window: Any) -> Plan:
    if not preview:
        raise ValueError("Assets are written by `materialize` or `backfill`, not through a plan.")
    given, window, unready = read_window(in_order(dag), window), None, None
    board = Board(dag, given)
    try:
        window = _few_enough(board.assets, fit_window(board.assets, given, one_run=False))
    except PartitionError as error:
        absent = "Choose a `window` to preview: a partition's key, or FIRST..LAST."
        unready = absent if given is None else str(error)
    arguments = []
    if board.config:
        suggested = board.suggested_window() if given is None else None
        pinned = None if given is None else str(given)
        arguments.append(Argument("window", "text", given, suggested, pinned))
    final = [asset for asset in board.assets if not dag.get_successors(asset.id)]
    own = working_copy(dag, shared=(Connection, Destination))
    assets = [own.operation_map[asset.id] for asset in board.assets]
    windows = Windows(assets, window)
    rehearsal = Rehearsal(dag, windows)
    return Plan(
        [step for asset in assets for step in _steps(own, asset, windows, rehearsal)],
        name=name,
        form="assets",
        result=dag.name_of(final[0]) if len(final) == 1 else None,
        arguments=arguments,
        capabilities=frozenset({Capability.GRAPH, Capability.DETAILS, Capability.PARTITIONS}),
        unready=unready,
        actions=write_actions(board),
        partitions=board,
    )


def _few_enough(assets: "Sequence[Asset]", window: Any) -> Any:
    windows, repeats = Windows(assets, window), 0
    for asset in assets:
        if (calls := len(windows.pieces(asset))) > _MOST_CALLS:
            raise PartitionError(
                f"{window} would call {asset.qualified_key!r} {calls:,} times, and a preview takes "
                f"{_MOST_CALLS} at most. Choose a shorter window, or set `allow_window=True`."
            )
        repeats += calls if calls > 1 else 0
        if repeats > _MOST_IN_ALL:
            raise PartitionError(
                f"{window} would take over {_MOST_IN_ALL:,} calls of its assets, which is too many "
                "to preview. Choose a shorter window, or preview fewer with `dag.mini_dag`."
            )
    return window


def _call_steps(
    dag: "DAG", asset: "Asset", piece: Piece, windows: Windows, rehearsal: Rehearsal
) -> Iterator[Step]:
    job = Job(asset, dag.upstreams(asset) if produces(asset) else {}, piece.window)
    wrapped = asset._wrapped
    group, fed_by = asset.source.key if asset.source else "Assets", {}
    for reading in job.readings:
        upstream = reading.upstream
        whole = Piece(dag.name_of(upstream), windows.of(upstream))
        feeding, is_idle = whole.name, asset.partitioning and piece.window is None
        is_same = reading.mapping.is_direct and (
            not upstream.partitioning or whole.window == piece.window
        )
        twin = f"{whole.name} [{piece.window}]"
        if reading.mapping.is_direct and twin in rehearsal.calls:
            feeding = twin
        elif not (is_same or is_idle or asset.is_view):
            gathering = Gathering(asset, piece, reading, whole, rehearsal.left)
            feeding = gathering.name
            yield from gathering.steps(group)
        fed_by[reading] = feeding
    call = rehearsal.calls[piece.name] = Call(piece.name, job, fed_by)
    title = asset.key if piece.name == dag.name_of(asset) else f"{asset.key} [{piece.window}]"
    yield Step(
        piece.name,
        "asset",
        partial(rehearsal.value, call, bool(dag.get_successors(asset.id))),
        inputs=call.inputs,
        after=tuple(fed_by.values()),
        concurrent=True,
        retry=job.retry,
        links=partial(rehearsal.links, asset),
        caption=Caption(title, group, partitions=tuple(map(str, job.window or ()))),
        display=Display(
            shown,
            details=partial(_details, asset),
            subplan=partial(wrapped.plan, job.window, preview=True) if wrapped else None,
        ),
    )


def _steps(dag: "DAG", asset: "Asset", windows: Windows, rehearsal: Rehearsal) -> Iterator[Step]:
    """An hourly asset in a day's preview has a step for each hour, and then one that joins them."""
    name, own = dag.name_of(asset), windows.pieces(asset) or [None]
    pieces = [Piece(f"{name} [{window}]" if len(own) > 1 else name, window) for window in own]
    group = asset.source.key if asset.source else "Assets"
    for piece in pieces:
        yield from _call_steps(dag, asset, piece, windows, rehearsal)
    if len(pieces) > 1:
        joining, window = Joining(asset, name, rehearsal.left), windows.of(asset)
        caption = Caption(asset.key, group, partitions=tuple(map(str, window or ())))
        yield joining.step(partial(joining.join, window, pieces), [p.name for p in pieces], caption)
    titles = distinct_names(type(check).__name__ for check in asset.checks)
    for piece, (title, check) in product(pieces, zip(titles, asset.checks, strict=True)):
        marks, picture = getattr(check, "marks", None), getattr(check, "picture", None)
        call = rehearsal.calls[piece.name]
        yield Step(
            f"{piece.name}: {title}",
            "check",
            partial(rehearsal.verdict, check, call),
            inputs=(piece.name, *call.looked_in_by(check)),
            caption=Caption(_title(check, title, asset), group, describe(check), picture=picture),
            display=Display(marks=partial(_on_frame, marks) if marks else None),
        )


def _title(check: Any, name: str, asset: "Asset") -> str:
    if isinstance(check, Check):
        return f"{asset.key}: {check.title}"
    return name.replace("Validator", "") or name


def _on_frame(marks: Callable[[pd.DataFrame], pd.DataFrame], value: Any, *_: Any) -> pd.DataFrame:
    return marks(checked_frame(value))


def _details(asset: "Asset") -> Mapping[str, Sequence[tuple[str, str]]]:
    fields = asset.schema.model_fields if asset.schema else {}
    config = asset.partitioning
    sections = {
        "Schema": [(name, str(readable_type(field.annotation))) for name, field in fields.items()],
        "Settings": asset.shown_settings(),
        "Location": [
            *([("dataset", asset.dataset)] if asset.dataset else []),
            ("table", asset.table),
            *([("partitioned", f"{config.describe()}, on {config.column}")] if config else []),
            *((f"reads of {name}", _trailing(asset, name)) for name in asset.trailing),
            *(
                (f"{destination.key}.{name}", value)
                for destination in asset.destinations
                for name, value in destination.shown_settings()
            ),
        ],
    }
    if asset.source:
        sections["Source"] = asset.source.shown_settings()
    for name, relation in asset.relations.items():
        if relation.kind in ("config", "connection"):
            sections[name] = _settings_of(asset, name)
    return {title: rows for title, rows in sections.items() if rows}


def _trailing(asset: "Asset", parameter: str) -> str:
    window = asset.trailing_window(parameter)
    unit = str(getattr(asset.partitioning, "granularity", ""))
    assert window
    end = f"{count(window.offset, unit)} before its own" if window.offset else "its own"
    return f"{count(window.periods, unit)}, up to {end}"


def _settings_of(asset: "Asset", name: str) -> list[tuple[str, str]]:
    try:
        found = asset.resolve(name)
    except ValueError as error:  # The environment lacks a field, which the run would say too.
        return [("error", str(error))]
    return [row for component in listed(found) for row in component.shown_settings()]
