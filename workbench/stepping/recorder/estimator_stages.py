"""The stages of a scikit-learn `Pipeline`, as steps inside its call."""

import copy
from typing import Any

from workbench.stepping.graph.nodes import Recipe, Use
from workbench.stepping.graph.tracker import Tracked
from workbench.stepping.operation import Call
from workbench.stepping.recorder.arguments import value_of
from workbench.stepping.recorder.observer import Given, Observer
from workbench.stepping.rules.estimators import BY_ROW, estimators_in, is_plain_sklearn
from workbench.stepping.rules.tools.repetition import quietly
from workbench.stepping.syntax.sites import Site
from workbench.stepping.values import Kind, kind_of

MOST_CELLS = 5_000_000
"""A sparse matrix between two stages is shown as a table up to this size."""

_REPEATABLE = tuple(
    f"sklearn.{name}"
    for name in (
        *("preprocessing._data", "preprocessing._discretization", "preprocessing._encoders"),
        *("preprocessing._function_transformer", "preprocessing._polynomial", "impute._base"),
        *("compose._column_transformer", "decomposition._pca", "feature_selection", "pipeline"),
    )
)
"""Their `transform` draws nothing, and gives what `fit_transform` gave."""

Stages = list[tuple[str, Any, Any]]
"""The name of each stage before the last, its estimator, and the table that it gave."""


def stages_of(name: str, subject: Any, given: Given) -> Stages:
    """None, unless it is a call of a pipeline whose tables can be had without a user's code.

    A pipeline does not keep them, so scikit-learn's own transformers are applied again, on copies.
    """
    pipeline: Any = subject.live if type(subject) is Tracked else None
    if (type(pipeline).__module__, type(pipeline).__name__) != ("sklearn.pipeline", "Pipeline"):
        return []
    if name not in (*BY_ROW, "fit", "score") or name == "inverse_transform" or not given:
        return []
    early = [
        (label, stage) for label, stage in pipeline.steps[:-1] if stage not in (None, "passthrough")
    ]
    if (
        given[0][0]
        or type(given[0][2]) is not Tracked
        or any(key not in ("", "y") for key, *_ in given)
    ):
        return []
    if not all(_is_repeatable(stage) for _, stage in early):
        return []
    found, table = [], value_of(given[0][2])
    for label, stage in early:
        with quietly():
            table = copy.deepcopy(stage).transform(table.copy())
        is_small = hasattr(table, "toarray") and table.shape[0] * table.shape[1] <= MOST_CELLS
        shown = table.toarray() if is_small else table
        if kind_of(shown) not in (Kind.PANDAS, Kind.ARRAY):
            return []
        found.append((label, stage, shown))
    return found


def _is_repeatable(stage: Any) -> bool:
    return (
        kind_of(stage) is Kind.ESTIMATOR
        and is_plain_sklearn(stage)
        and all(
            type(each).__module__.startswith(_REPEATABLE)
            # A stage that writes to its input has left nothing to repeat it on.
            and vars(each).get("copy", True)
            and not vars(each).get("verbose")
            for each in estimators_in(stage)
        )
    )


def record_stages(
    now: Observer, site: Site, subject: Tracked, given: Given, stages: Stages
) -> Given:
    """Make a step of each, and give the arguments that the last stage got."""
    recording, (keyword, place, table), others = now.recording, given[0], given[1:]
    fits = site.name.startswith("fit")
    for label, stage, made in stages:
        picking = Recipe(site, Use(subject.node), (Call("__getitem__", (label,)),))
        part = recording.made(copy.copy(stage), site, picking, now.scope, constant=fits)
        arguments = [(keyword, place, table), *(others if fits and _is_taught(stage) else ())]
        recipe = now.recipe(site, part, "fit_transform" if fits else "transform", arguments)
        facts = {"name": label, "title": f"{label}: {type(stage).__name__}", "held": True}
        table = recording.made(made, site, recipe, now.scope, **facts)
        recording.commit(table.node)
    return [(keyword, place, table), *others]


def _is_taught(stage: Any) -> bool:
    """Of these stages, only those that select features look at the target."""
    return any("feature_selection" in type(each).__module__ for each in estimators_in(stage))
