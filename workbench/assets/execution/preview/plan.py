"""A DAG as a plan that writes nothing: each asset's value goes to its readers in memory."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.assets.components.component import listed
from workbench.assets.components.config import Connection
from workbench.assets.destinations import Destination
from workbench.assets.errors import PartitionError
from workbench.assets.execution.job import Job, checked_frame
from workbench.assets.execution.preview.board import Board
from workbench.assets.execution.preview.rehearsal import Rehearsal
from workbench.assets.execution.preview.writing import write_actions
from workbench.assets.execution.results import Skip
from workbench.assets.execution.run import note_skip
from workbench.assets.execution.tracing.steps import shown
from workbench.assets.execution.windows import (
    fit_window,
    in_order,
    produces,
    read_window,
    window_for,
)
from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.params.working_copy import working_copy
from workbench.engine.plan import Display, Plan, Step, number_repeats
from workbench.engine.plan.captions import Argument, Capability, Caption

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset
    from workbench.assets.graph.dag import DAG


def make_plan(dag: "DAG", name: str, preview: bool, window: Any) -> Plan:
    if not preview:
        raise ValueError("Assets are written by `materialize` or `backfill`, not through a plan.")
    given, window, unready = read_window(in_order(dag), window), None, None
    board = Board(dag, given)
    try:
        window = fit_window(board.assets, given)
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
    rehearsal = Rehearsal(dag)
    return Plan(
        [step for asset in assets for step in _steps(own, asset, window, rehearsal)],
        name=name,
        form="assets",
        result=dag.name_of(final[0]) if len(final) == 1 else None,
        arguments=arguments,
        capabilities=frozenset({Capability.GRAPH, Capability.DETAILS, Capability.PARTITIONS}),
        unready=unready,
        actions=write_actions(board),
        partitions=board,
    )


def _steps(dag: "DAG", asset: "Asset", window: Any, rehearsal: Rehearsal) -> Iterator[Step]:
    runs, name = produces(asset), dag.name_of(asset)
    job = Job(asset, dag.upstreams(asset) if runs else {}, window_for(asset, window))
    group = asset.source.key if asset.source else "Assets"
    subplan = getattr(asset, "subplan", None)
    yield Step(
        name,
        "asset",
        partial(rehearsal.value, job, bool(dag.get_successors(asset.id))),
        inputs=tuple(map(dag.name_of, job.upstream_assets)),
        concurrent=True,
        retry=job.retry,
        links=partial(rehearsal.links, asset),
        caption=Caption(asset.key, group, partitions=tuple(job.keys) if job.window else ()),
        display=Display(
            shown,
            details=partial(_details, asset),
            subplan=subplan and partial(subplan, job.window),
        ),
    )
    titles = number_repeats(type(check).__name__ for check in asset.checks)
    for title, check in zip(titles, asset.checks, strict=True):
        marks, picture = getattr(check, "marks", None), getattr(check, "picture", None)
        yield Step(
            f"{name}: {title}",
            "check",
            partial(_verdict, check),
            inputs=(name,),
            caption=Caption(title.replace("Validator", "") or title, group, picture=picture),
            display=Display(marks=partial(_on_frame, marks) if marks else None),
        )


def _verdict(check: Any, value: Any) -> ValidationResult | None:
    if value is None:
        note_skip(Skip("There is no data to check."))
        return None
    verdict: ValidationResult = check.validate(checked_frame(value))
    return verdict


def _on_frame(marks: Callable[[pd.DataFrame], pd.DataFrame], value: Any) -> pd.DataFrame:
    return marks(checked_frame(value))


def _details(asset: "Asset") -> Mapping[str, Sequence[tuple[str, str]]]:
    fields = asset.schema.model_fields if asset.schema else {}
    config = asset.partitioning
    sections = {
        "Schema": [(name, _type_name(field.annotation)) for name, field in fields.items()],
        "Settings": asset.shown_settings(),
        "Location": [
            *([("dataset", asset.dataset)] if asset.dataset else []),
            ("table", asset.table),
            *([("partitioned", f"{config.describe()}, on {config.column}")] if config else []),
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


def _settings_of(asset: "Asset", name: str) -> list[tuple[str, str]]:
    try:
        found = asset.resolve(name)
    except ValueError as error:  # The environment lacks a field, which the run would say too.
        return [("error", str(error))]
    return [row for component in listed(found) for row in component.shown_settings()]


def _type_name(annotation: Any) -> str:
    return annotation.__name__ if type(annotation) is type else str(annotation)
