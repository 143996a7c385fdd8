"""The rail while editing: a draft's items, among the steps that the plan adds itself."""

from collections.abc import Mapping
from typing import Any

from workbench.authoring.draft import Draft, DraftError, Item, Stage
from workbench.engine.plan import Plan
from workbench.engine.trace.tree import Trace


def groups(
    draft: Draft, steps: Mapping[str, str], plan: Plan, trace: Trace | None
) -> list[dict[str, Any]]:
    """`steps` names the items' steps in `plan`, which may be an earlier draft's."""
    remarks = draft.remarks(trace)
    listed = [_group(draft, stage, steps, remarks) for stage in draft.stages]
    home = {row["step"]: group for group in listed for row in group["rows"]}
    group = listed[0]
    for step in plan.steps:
        if step.name in steps.values():
            group = home.get(step.name, group)
            continue
        title = step.caption.group or f"{step.kind.title()}s"
        same = next((each for each in listed if each["title"] == title), None)
        if same is None:
            same = {"title": title, "rows": []}
            listed.insert(listed.index(group) + 1, same)
        group = same
        group["rows"].append({"step": step.name})
    return listed


def trouble(item: str | None, error: DraftError) -> dict[str, Any]:
    return {
        "item": item,
        "message": str(error)[:2000],
        "problems": {name: why[:2000] for name, why in error.problems.items()},
    }


def revision(value: object) -> str:
    """The history keeps each value alive, so an id is not given out again."""
    return str(id(value))


def _group(
    draft: Draft, stage: Stage, steps: Mapping[str, str], remarks: Mapping[str, Any]
) -> dict[str, Any]:
    items = draft.items.get(stage.name, ())
    full = stage.most is not None and len(items) >= stage.most
    return {
        "title": stage.title,
        "stage": stage.name,
        "noun": stage.noun,
        "canAdd": bool(stage.noun) and not full,
        "rows": [_row(draft, item, steps, remarks.get(item.id, ())) for item in items],
    }


def _row(draft: Draft, item: Item, steps: Mapping[str, str], remarks: Any) -> dict[str, Any]:
    return {
        "item": item.id,
        "revision": revision(item.value),
        "title": draft.title(item),
        "enabled": item.enabled,
        "step": steps.get(item.id) if item.enabled else None,
        "shownWith": draft.shown_with(item),
        "remarks": [list(remark) for remark in remarks],
    }
