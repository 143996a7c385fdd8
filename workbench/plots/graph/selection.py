"""The part of a large graph that is drawn: one step's neighbourhood, with groups collapsed."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from workbench.engine.trace.step_graph import StepGraph
from workbench.engine.trace.step_record import StepRecord

Edge = tuple[str, str]


@dataclass(frozen=True)
class Selection:
    titles: dict[str, str]
    edges: list[Edge]
    members: dict[str, list[str]]
    """The steps inside each box that stands for a collapsed group."""


def select(
    graph: StepGraph, collapsed: Collection[str] = (), focus: tuple[str, str] | None = None
) -> Selection:
    """`focus` is a step and `upstream` or `downstream`."""
    edges = [(earlier, path) for path, inputs in graph.inputs.items() for earlier in inputs]
    kept = _reachable(edges, *focus) if focus else graph.steps
    groups = {path: _group(step) for path, step in graph.steps.items() if path in kept}
    edges = [edge for edge in edges if edge[0] in kept and edge[1] in kept]
    box_of = _boxes(groups, collapsed, dict.fromkeys(kept, 0))
    if _has_cycle(_between(box_of, edges)):
        # Two groups that feed each other cannot each be one box in a graph that flows one way.
        box_of = _boxes(groups, collapsed, _crossings(graph, groups))
    titles, members = {}, defaultdict(list)
    for path, box in box_of.items():
        titles[box] = graph.steps[path].label if box == path else groups[path]
        if box != path:
            members[box].append(path)
    return Selection(titles, _between(box_of, edges), dict(members))


def _group(step: StepRecord) -> str:
    return _group(step.parent) if step.parent else step.group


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


def _boxes(
    groups: dict[str, str], collapsed: Collection[str], part: dict[str, int]
) -> dict[str, str]:
    return {
        path: f"group {part[path]} {group}" if group in collapsed else path
        for path, group in groups.items()
    }


def _between(box_of: dict[str, str], edges: Iterable[Edge]) -> list[Edge]:
    return list(dict.fromkeys((box_of[a], box_of[b]) for a, b in edges if box_of[a] != box_of[b]))


def _crossings(graph: StepGraph, groups: dict[str, str]) -> dict[str, int]:
    """The most changes of group on any way to each step."""
    found: dict[str, int] = {}
    for path, group in groups.items():
        earlier = (name for name in graph.inputs[path] if name in found)
        found[path] = max((found[name] + (groups[name] != group) for name in earlier), default=0)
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
