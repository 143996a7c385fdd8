"""The graph of a pipeline's steps, as a figure."""

from collections.abc import Hashable
from textwrap import wrap
from typing import TYPE_CHECKING, Any

from workbench.engine.plan import Plan, Plannable, plan_of
from workbench.engine.run.tracer import blank_trace
from workbench.engine.trace.lineage import ColumnLineage, Lineage
from workbench.engine.trace.step_graph import StepGraph, paths_around, unfolded_at_first
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.plots import figures
from workbench.plots.figures import Spec, text
from workbench.plots.graph.batch_nodes import batch_nodes
from workbench.plots.graph.layout import NODE_HEIGHT, ROOM, GraphLayout, Point, lay_out, svg_path
from workbench.plots.graph.selection import Selection, select
from workbench.plots.graph.words import (
    Note,
    dependents_sentence,
    lit_edges,
    notes,
    origin_sentence,
)

if TYPE_CHECKING:
    import plotly.graph_objects as go

_SIDES = {"upstream": figures.BLUE, "downstream": figures.GREEN}
_WASHES = {"upstream": "rgba(47,129,214,0.14)", "downstream": "rgba(45,164,78,0.14)"}
_LARGEST = (1400, 1400)
_SMALLEST_LABELLED_SCALE = 0.55


def lineage(
    trace_or_pipeline: Trace | Plannable | Plan, column: Hashable = None, step: str | None = None
) -> "go.Figure":
    """Sources, steps and checks, with their status and shape. A pipeline is not run.

    With `column`, it lights up where that came from and what depends on it, as the column is at
    `step`, or at the last step that has it. `step` is outlined.
    """
    if isinstance(trace_or_pipeline, Trace):
        trace, has_run = trace_or_pipeline, True
    else:
        trace, has_run = blank_trace(plan_of(trace_or_pipeline)), False
    around = [] if step is None else paths_around(trace, trace[step])
    followed = Lineage(trace, {*around, *unfolded_at_first(trace)})
    if column is not None and not has_run:
        raise ValueError(
            "A pipeline's columns are known only once it has run. "
            "Pass `wb.trace(pipeline, ...)`, or leave out `column`."
        )
    found = None if column is None else followed.follow(column, step)
    return figures.as_figure(_spec(followed.graph, found, step, has_run=has_run))


def trace_layout(trace: Trace, part: Selection, room: Point = ROOM) -> GraphLayout:
    boxes, edges = batch_nodes(trace)
    titles = part.titles | {name: box.title for name, box in boxes.items()}
    return lay_out(titles, edges + part.edges, room)


def _spec(
    graph: StepGraph, found: ColumnLineage | None, chosen: str | None, *, has_run: bool
) -> Spec:
    trace = graph.trace
    layout = trace_layout(trace, select(graph))
    scale = min(1, _LARGEST[0] / layout.width, _LARGEST[1] / layout.height)
    width = max(round(layout.width * scale), 480)
    said = notes(found) if found else {}
    sentences = [origin_sentence(found, trace), dependents_sentence(found, trace)] if found else []
    caption = [text(line) for sentence in sentences for line in wrap(sentence, width // 7)]
    below = 16 * len(caption) + 8
    hidden = {"visible": False, "constrain": "domain"}
    words = {"xref": "paper", "yref": "paper", "x": 0, "y": 0, "yanchor": "top", "align": "left"}
    return {
        "data": _labels(graph, said, layout, scale, has_run=has_run),
        "layout": figures.layout(
            round(layout.height * scale) + 8 + below,
            width=width,
            margin={"l": 0, "r": 0, "t": 8, "b": below},
            xaxis=hidden | {"range": [0, width / scale]},
            yaxis=hidden | {"range": [layout.height, 0]},
            shapes=_shapes(layout, found, said, chosen),
            annotations=[words | {"text": "<br>".join(caption), "showarrow": False, "xshift": 16}]
            if caption
            else [],
        ),
    }


def _shapes(
    layout: GraphLayout, found: ColumnLineage | None, said: dict[str, Note], chosen: str | None
) -> list[Spec]:
    """One shape for each style, since plotly is slow with hundreds."""
    paths: dict[tuple[str, float, bool, str], list[str]] = {}
    lit, clear = lit_edges(found) if found else {}, "rgba(0,0,0,0)"
    plain = figures.FAINT_LINE if found else figures.GREY
    for edge, route in layout.edges.items():
        side, certain = lit.get(edge, (None, True))
        colour, (x, y) = _SIDES[side] if side else plain, route[-1]
        paths.setdefault((colour, 2 if side else 1, certain, clear), []).append(svg_path(route))
        head = f"M{x},{y}L{x - 7},{y - 3.5}L{x - 7},{y + 3.5}Z"
        paths.setdefault((colour, 1, True, colour), []).append(head)
    for name, (x, y) in layout.nodes.items():
        style = (plain, 3 if name == chosen else 1.0, True, clear)
        if note := said.get(name):
            wash = _WASHES[note.side] if note.acts else clear
            style = (_SIDES[note.side], style[1], note.certain, wash)
        right, bottom = x + layout.node_width, y + NODE_HEIGHT
        paths.setdefault(style, []).append(f"M{x},{y}L{right},{y}L{right},{bottom}L{x},{bottom}Z")
    return [
        {
            "type": "path",
            "path": "".join(parts),
            "layer": "below",
            "fillcolor": wash,
            "line": {"color": colour, "width": width, "dash": "solid" if certain else "dot"},
        }
        for (colour, width, certain, wash), parts in paths.items()
    ]


def _labels(
    graph: StepGraph, said: dict[str, Note], layout: GraphLayout, scale: float, *, has_run: bool
) -> list[Spec]:
    boxes = batch_nodes(graph.trace)[0]
    corners = [layout.nodes[name] for name in (*graph.steps, *boxes)]
    fits = int((layout.node_width - 30) / 6.8)
    marks, colours, titles, details, hovers = [], [], [], [], []
    for path, step in graph.steps.items():
        traced, note = step if has_run else None, said.get(path)
        mark, colour = _mark(traced)
        title = step.label
        outcome = traced.outcome(with_diff=False) if traced else "not run yet"
        brief = step.failure.type if step.failure else outcome
        marks.append(mark)
        colours.append(colour)
        titles.append(text(title, fits))
        details.append(text(note.short if note else brief, fits + 6))
        lines = [title, outcome, *([note.full] if note else [])]
        hovers.append("<br>".join(text(line, 160) for line in lines))
    for box in boxes.values():
        marks.append("")
        colours.append(figures.GREY)
        titles.append(text(box.title, fits))
        details.append(text(box.detail, fits + 6))
        hovers.append("<br>".join(text(line, 160) for line in box.hint.splitlines()))

    def written(name: str, words: list[str], at: Point, size: float, **font: Any) -> Spec:
        return {
            "type": "scatter",
            "name": name,
            "mode": "text",
            "x": [x + at[0] for x, _ in corners],
            "y": [y + at[1] for _, y in corners],
            "text": words,
            "textposition": "middle right",
            "textfont": {"size": max(size * scale, 6), **font},
            "hovertext": hovers,
            "hoverinfo": "text",
        }

    if scale < _SMALLEST_LABELLED_SCALE:
        return [written("status", marks, (7, NODE_HEIGHT / 2), 30, color=colours)]
    return [
        written("status", marks, (7, 13), 12, color=colours),
        written("step", titles, (22, 13), 12),
        written("detail", details, (7, 29), 10.5),
    ]


def _mark(step: StepRecord | None) -> tuple[str, str]:
    if step is None or step.status == "skipped":
        return "○" if step is None else "–", figures.GREY
    levels = {f.level for f in step.reported_findings} | {e.level for e in step.report.messages}
    if step.error or "error" in levels:
        return "✕", figures.RED
    return ("!", figures.ORANGE) if "warning" in levels else ("✓", figures.GREEN)
