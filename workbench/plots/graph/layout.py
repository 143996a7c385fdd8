"""Where the boxes and arrows of a directed acyclic graph go, in pixels, from left to right."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from fast_sugiyama import from_edges

Point = tuple[float, float]

NODE_HEIGHT = 40
ROOM = (800.0, 390.0)
"""The width and height that a workbench usually has for its graph."""

_NODE_WIDTHS = (164, 280)
_PITCH, _LANE, _GAP, _GUTTER, _MARGIN, _CORNER = 46, 8, 28, 18, 14, 6
_MOST_RANKS_IN_A_ROW = 40
_TALLEST_LOOSE_PART = 1200


@dataclass(frozen=True)
class GraphLayout:
    width: float
    height: float
    node_width: float
    nodes: dict[str, Point]
    """Each box's top left corner."""
    edges: dict[tuple[str, str], list[Point]]
    """Each arrow's route, which `svg_path` smooths."""


@dataclass(frozen=True)
class _Part:
    """A connected piece. A negative vertex is a long edge's lane through one rank."""

    ranks: list[dict[int, float]]
    """The vertices of each rank, with the heights of their middles."""
    routes: list[list[int]]
    folds: frozenset[int]
    """The ranks that may start a new row: their incoming edges can share one line."""
    gap: float


def lay_out(
    titles: Mapping[str, str], edges: Iterable[tuple[str, str]], room: Point = ROOM
) -> GraphLayout:
    """Long chains wrap like lines of text, wherever that shows them larger in `room`."""
    names = list(titles)
    number = {name: at for at, name in enumerate(names)}
    parts = _parts(len(names), tuple(sorted({(number[a], number[b]) for a, b in edges})))
    longest = max(map(len, titles.values()), default=0)
    node_width = min(max(_NODE_WIDTHS[0], 38 + 7.5 * longest), _NODE_WIDTHS[1])

    def scale(per_row: int) -> float:
        _, (width, height) = _pack(parts, per_row, node_width)
        return min(1, room[0] / width, room[1] / height)

    scales = {per_row: scale(per_row) for per_row in range(2, _MOST_RANKS_IN_A_ROW + 1)}
    best = max(scales.values())
    # A slight gain is not worth another fold, least of all where nothing can be read anyway.
    enough = best * (1 if best == 1 else 0.94 if best > 0.5 else 0.8)
    per_row = max(per_row for per_row, found in scales.items() if found >= enough)
    corners, size = _pack(parts, per_row, node_width)
    layout = GraphLayout(*size, node_width, dict.fromkeys(names, (0, 0)), {})
    for part, corner in zip(parts, corners, strict=True):
        _place(part, per_row, corner, names, layout)
    return layout


def svg_path(route: Sequence[Point]) -> str:
    """Slanting stretches become S-curves, and right angles are rounded."""

    def at(x: float, y: float) -> str:
        return f"{round(x, 1)},{round(y, 1)}"

    def near(corner: Point, other: Point) -> str:
        x, y = (c + max(-_CORNER, min(_CORNER, o - c)) for c, o in zip(corner, other, strict=True))
        return at(x, y)

    path = f"M{at(*route[0])}"
    for start, end, after in zip(route, route[1:], [*route[2:], route[-1]], strict=False):
        if start[0] != end[0] and start[1] != end[1]:
            middle = (start[0] + end[0]) / 2
            path += f"C{at(middle, start[1])} {at(middle, end[1])} {at(*end)}"
        elif after != end and end[0] in (start[0], after[0]):
            path += f"L{near(end, start)}Q{at(*end)} {near(end, after)}"
        else:
            path += f"L{at(*end)}"
    return path


@lru_cache(maxsize=8)
def _parts(nodes: int, edges: tuple[tuple[int, int], ...]) -> list[_Part]:
    # Given several parts at once, the library may give a lane the number of a real node.
    later: list[list[int]] = [[] for _ in range(nodes)]
    touching: list[list[int]] = [[] for _ in range(nodes)]
    for a, b in edges:
        later[a].append(b)
        touching[a].append(b)
        touching[b].append(a)
    parts, seen = [], set[int]()
    for first in range(nodes):
        if first in seen:
            continue
        members = [first]
        seen.add(first)
        for member in members:
            members += [node for node in touching[member] if node not in seen]
            seen.update(touching[member])
        members.sort()
        parts.append(_solve(members, [(a, b) for a in members for b in later[a]]))
    return parts


def _solve(members: list[int], edges: list[tuple[int, int]]) -> _Part:
    if not edges:
        return _Part([{members[0]: 0}], [], frozenset(), _GAP)
    # The library is repeatable only for integer names, and numbers its lanes on from their count.
    dense = {node: at for at, node in enumerate(members)}
    numbered = [(dense[a], dense[b]) for a, b in edges]
    [(positions, _, _, links)] = from_edges(numbered, vertex_spacing=_PITCH, dummy_vertices=True)

    def vertex(name: int | str) -> int:
        return members[int(name)] if int(name) < len(members) else -int(name)

    placed = {vertex(name): point for name, point in positions}
    return _part(placed, [(vertex(a), vertex(b)) for a, b in links or ()])


def _part(positions: Mapping[int, Point], links: list[tuple[int, int]]) -> _Part:
    """The library's ranks run down its y axis."""
    levels = sorted({level for _, level in positions.values()}, reverse=True)
    rank_of = {level: at for at, level in enumerate(levels)}
    members: list[list[tuple[float, int]]] = [[] for _ in levels]
    heights = _twins_in_order({vertex: y for vertex, (y, _) in positions.items()}, links)
    for vertex, y in heights.items():
        members[rank_of[positions[vertex][1]]].append((y, vertex))
    # The library keeps arrows straight at any cost in space, which leaves a large graph mostly air.
    tight = max(heights.values()) - min(heights.values()) > _TALLEST_LOOSE_PART
    ranks = [_spaced(sorted(found), tight) for found in members]
    heights = {vertex: y for rank in ranks for vertex, y in rank.items()}

    onward = {a: b for a, b in links if a < 0}
    routes = [[a, b] for a, b in links if a >= 0]
    for route in routes:
        while route[-1] < 0:
            route.append(onward[route[-1]])
    entering: list[list[tuple[int, int]]] = [[] for _ in levels]
    for a, b in links:
        entering[rank_of[positions[b][1]]].append((a, b))
    folds = frozenset(
        at
        for at, found in enumerate(entering)
        if any(len(set(ends)) == 1 for ends in zip(*found, strict=True))
    )
    # Steep arrows need a wider gap to be told apart.
    steepest = max(abs(heights[a] - heights[b]) for a, b in links)
    routes.sort(key=lambda route: (route[0], route[-1]))
    return _Part(ranks, routes, folds, min(max(_GAP, steepest // 6), 110))


def _twins_in_order(heights: dict[int, float], links: list[tuple[int, int]]) -> dict[int, float]:
    """Vertices with the same neighbours can swap places freely, so they go as they are listed."""
    neighbours: dict[int, set[tuple[int, bool]]] = {vertex: set() for vertex in heights}
    for a, b in links:
        neighbours[a].add((b, True))
        neighbours[b].add((a, False))
    twins: dict[frozenset[tuple[int, bool]], list[int]] = {}
    for vertex in sorted(heights):
        twins.setdefault(frozenset(neighbours[vertex]), []).append(vertex)
    return {
        vertex: y
        for group in twins.values()
        for vertex, y in zip(group, sorted(heights[twin] for twin in group), strict=True)
    }


def _spaced(members: list[tuple[float, int]], tight: bool) -> dict[int, float]:
    """One rank with room for each vertex: where the library put it, or packed around zero."""
    rank = {members[0][1]: 0 if tight else members[0][0]}
    for (_, above), (y, vertex) in pairwise(members):
        closest = rank[above] + sum(_LANE if v < 0 else _PITCH for v in (above, vertex)) / 2
        rank[vertex] = closest if tight else max(y, closest)
    middle = max(rank.values()) // 2 if tight else 0
    return {vertex: y - middle for vertex, y in rank.items()}


def _rows(part: _Part, per_row: int) -> list[tuple[range, float, float]]:
    """Each row's ranks, with the top and bottom of what they hold."""
    starts, fold = [0], 0
    for at in range(1, len(part.ranks)):
        fold = at if at in part.folds else fold
        if at - starts[-1] >= per_row and fold > starts[-1]:
            starts.append(fold)
    rows = []
    for start, stop in pairwise([*starts, len(part.ranks)]):
        heights = [y for rank in part.ranks[start:stop] for y in rank.values()]
        top, bottom = min(heights) - NODE_HEIGHT / 2, max(heights) + NODE_HEIGHT / 2
        rows.append((range(start, stop), top, bottom))
    return rows


def _pack(parts: list[_Part], per_row: int, node_width: float) -> tuple[list[Point], Point]:
    """Each part's top left corner, shelf by shelf, and the size of the whole."""
    sizes = []
    for part in parts:
        rows = _rows(part, per_row)
        width = max(len(ranks) for ranks, _, _ in rows) * (node_width + part.gap) - part.gap
        sizes.append((width, sum(bottom - top + _GUTTER for _, top, bottom in rows) - _GUTTER))
    limit = max([per_row * (node_width + _GAP) - _GAP, *(width for width, _ in sizes)])
    corners: list[Point] = []
    x = y = right = bottom = 0.0
    for width, height in sizes:
        if x + width > limit:
            x, y = 0, bottom + _GUTTER
        corners.append((x + _MARGIN + _CORNER, y + _CORNER))
        right, bottom = max(right, x + width), max(bottom, y + height)
        x += width + 2 * _MARGIN + _LANE
    return corners, (right + 2 * (_MARGIN + _CORNER), bottom + 2 * _CORNER)


def _place(part: _Part, per_row: int, corner: Point, names: list[str], into: GraphLayout) -> None:
    (left, y), width = corner, into.node_width
    entries: dict[int, Point] = {}
    gutters: dict[int, float] = {}
    """The height of the free strip under each vertex's row."""
    for ranks, top, bottom in _rows(part, per_row):
        for column, rank in enumerate(ranks):
            for vertex, middle in part.ranks[rank].items():
                entries[vertex] = (left + column * (width + part.gap), round(y + middle - top))
                gutters[vertex] = round(y + bottom - top + _GUTTER / 2)
        y += bottom - top + _GUTTER
    for vertex, (x, middle) in entries.items():
        if vertex >= 0:
            into.nodes[names[vertex]] = (x, middle - NODE_HEIGHT / 2)
    for route in part.routes:
        points: list[Point] = []
        for a, b in pairwise(route):
            start, end = (entries[a][0] + width, entries[a][1]), entries[b]
            points.append(start)
            if gutters[a] != gutters[b]:
                out, back = start[0] + _MARGIN, end[0] - _MARGIN
                points += [(out, start[1]), (out, gutters[a]), (back, gutters[a]), (back, end[1])]
            points.append(end)
        into.edges[names[route[0]], names[route[-1]]] = points
