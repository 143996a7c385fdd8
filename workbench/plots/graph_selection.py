"""The part of a large graph that is drawn: one step's neighbourhood, with groups collapsed."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from workbench.engine.plan import Plan, Step

Edge = tuple[str, str]


@dataclass(frozen=True)
class Selection:
    titles: dict[str, str]
    edges: list[Edge]
    members: dict[str, list[str]]
    """The steps inside each box that stands for a collapsed group."""


def select(
    plan: Plan, collapsed: Collection[str] = (), focus: tuple[str, str] | None = None
) -> Selection:
    """`focus` is a step and `upstream` or `downstream`."""
    edges = [(name, step.name) for step in plan.steps for name in (*step.inputs, *step.after)]
    kept = _reachable(edges, *focus) if focus else plan.by_name
    steps = [step for step in plan.steps if step.name in kept]
    edges = [edge for edge in edges if edge[0] in kept and edge[1] in kept]
    box_of = _boxes(steps, collapsed, dict.fromkeys(kept, 0))
    if _has_cycle(_between(box_of, edges)):
        # Two groups that feed each other cannot each be one box in a graph that flows one way.
        box_of = _boxes(steps, collapsed, _crossings(steps))
    titles, members = {}, defaultdict(list)
    for step in steps:
        box = box_of[step.name]
        titles[box] = step.label if box == step.name else step.group
        if box != step.name:
            members[box].append(step.name)
    return Selection(titles, _between(box_of, edges), dict(members))


def _reachable(edges: Iterable[Edge], start: str, direction: str) -> set[str]:
    following = defaultdict(list)
    for edge in edges:
        here, there = edge if direction == "downstream" else edge[::-1]
        following[here].append(there)
    found, waiting = {start}, [start]
    while waiting:
        new = set(following[waiting.pop()]) - found
        found |= new
        waiting += new
    return found


def _boxes(steps: list[Step], collapsed: Collection[str], part: dict[str, int]) -> dict[str, str]:
    return {
        step.name: f"group {part[step.name]} {step.group}" if step.group in collapsed else step.name
        for step in steps
    }


def _between(box_of: dict[str, str], edges: Iterable[Edge]) -> list[Edge]:
    return list(dict.fromkeys((box_of[a], box_of[b]) for a, b in edges if box_of[a] != box_of[b]))


def _crossings(steps: list[Step]) -> dict[str, int]:
    """The most changes of group on any way to each step."""
    groups = {step.name: step.group for step in steps}
    found: dict[str, int] = {}
    for step in steps:
        earlier = (name for name in (*step.inputs, *step.after) if name in groups)
        found[step.name] = max((found[n] + (groups[n] != step.group) for n in earlier), default=0)
    return found


def _has_cycle(edges: Iterable[Edge]) -> bool:
    graph: TopologicalSorter[str] = TopologicalSorter()
    for earlier, later in edges:
        graph.add(later, earlier)
    try:
        graph.prepare()
    except CycleError:
        return True
    return False
