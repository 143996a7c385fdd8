import subprocess
import sys
from itertools import combinations, pairwise

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
import workbench.timeseries as ts
from workbench.engine.plan import Plan, Step
from workbench.plots.graph.figure import lineage
from workbench.plots.graph.layout import NODE_HEIGHT, ROOM, lay_out


@st.composite
def graphs(draw):
    size = draw(st.integers(1, 45))
    ends = st.tuples(st.integers(0, size - 1), st.sampled_from([1, 1, 1, 2, 3, 9]))
    edges = {(str(a), str(a + n)) for a, n in draw(st.lists(ends, max_size=70)) if a + n < size}
    if draw(st.booleans()):
        edges |= set(pairwise(map(str, range(size // 2))))
    return {str(n): str(n) for n in range(size)}, sorted(edges)


def assert_tidy(layout, names, edges):
    boxes = {
        n: (x, y, x + layout.node_width, y + NODE_HEIGHT) for n, (x, y) in layout.nodes.items()
    }

    def overlap(a, b):
        return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]

    assert list(boxes) == list(names)
    assert set(layout.edges) == set(edges)
    assert not any(overlap(a, b) for a, b in combinations(boxes.values(), 2))
    assert all(0 < b[0] < b[2] < layout.width for b in boxes.values())
    assert all(0 < b[1] < b[3] < layout.height for b in boxes.values())
    for (start, end), route in layout.edges.items():
        assert route[0] == (boxes[start][2], boxes[start][1] + NODE_HEIGHT / 2)
        assert route[-1] == (boxes[end][0], boxes[end][1] + NODE_HEIGHT / 2)
        for a, b in pairwise(route):
            swept = (*map(min, a, b), *map(max, a, b))
            assert not any(overlap(swept, box) for box in boxes.values())


@given(graphs(), st.sampled_from([ROOM, (400, 900)]))
def test_no_box_overlaps_another_and_no_arrow_crosses_a_box(graph, room):
    assert_tidy(lay_out(*graph, room), *graph)


def test_a_long_edge_in_one_of_several_parts_keeps_its_own_ends():
    names = {name: name for name in "0123457"}
    edges = [tuple(pair) for pair in ("04", "12", "15", "25", "35", "37", "57")]

    assert_tidy(lay_out(names, edges), names, edges)


def test_a_tall_graph_is_packed_and_stays_tidy():
    names = {str(n): str(n) for n in range(200)}
    edges = {(str(a), str(n)) for n in range(1, 200) for a in (n // 3, n * 7919 % 211 % n)}

    assert_tidy(lay_out(names, edges), names, edges)


def test_a_long_chain_wraps_to_fit_at_full_size():
    names = {str(n): f"Step {n}" for n in range(17)}

    layout = lay_out(names, pairwise(names))

    assert layout.width <= ROOM[0]
    assert layout.height <= ROOM[1]
    assert sorted(names, key=lambda name: layout.nodes[name][::-1]) == list(names)


def test_the_layout_is_the_same_in_every_process():
    code = (
        "from workbench.plots.graph.layout import lay_out;"
        "edges = {(f'n{a}', f'n{n}') for n in range(1, 60) for a in (n // 2, n * 37 % 61 % n)};"
        "print(lay_out({f'n{n}': '' for n in range(64)}, edges))"
    )
    printed = {
        subprocess.check_output([sys.executable, "-c", code], env={"PYTHONHASHSEED": seed})
        for seed in "12"
    }

    assert len(printed) == 1


def pipeline_of(*transformers, column="price"):
    hours = pd.date_range("2024-01-01", periods=3, freq="h", tz="UTC")
    frame = pd.DataFrame({column: [1.0, 2, 3], "load": 5.0}, hours)
    checks = [ts.CoverageValidator("load", min_coverage=0.1)]
    return ts.DataPipeline([ts.FrameSource(frame)], transformers, validators=checks)


def trace_of(*transformers, **options):
    return wb.trace(pipeline_of(*transformers, **options), start="2024-01-01", end="2024-01-01")


def written(figure):
    marks, titles, details = (part.text for part in figure.data)
    return {title: f"{m} {detail}" for m, title, detail in zip(marks, titles, details, strict=True)}


def caption(figure):
    return figure.layout.annotations[0].text.replace("<br>", " ")


def test_a_pipeline_is_drawn_without_running_it():
    figure = lineage(Plan([Step("read", "source", pytest.fail)]))

    assert written(figure) == {"read": "○ not run yet"}
    with pytest.raises(ValueError, match="only once it has run"):
        lineage(pipeline_of(), "price")


def test_each_step_shows_its_status_and_shape():
    assert written(lineage(trace_of(ts.LambdaTransformer(lambda df: 1 / 0)))) == {
        "FrameSource": "✓ 3 × 2",
        "Join": "✓ 3 × 2",
        "Lambda": "✕ ZeroDivisionError",
        "Coverage": "– not run",
    }


def test_a_followed_column_is_named_on_the_steps_and_in_the_caption():
    t = trace_of(ts.LagTransformer("price", lags=[1]))

    lagged, raw = lineage(t, "price_h-1"), lineage(t, "price", "Join")

    assert list(written(lagged).values())[:3] == [
        "✓ gives price",
        "✓ passes on price",
        "✓ makes price_h-1",
    ]
    assert "price_h-1 at Lag comes from price in FrameSource. Made by Lag." in caption(lagged)
    assert written(raw)["Lag"] == "✓ ↳ makes price_h-1"
    assert "It feeds price_h-1." in caption(raw)


def test_a_guess_is_worded_as_a_guess():
    t = trace_of(ts.LambdaTransformer(eval("lambda df: df.assign(net=df.load)")))

    figure = lineage(t, "net")

    assert written(figure)["Lambda"] == "✓ may depend on any input"
    assert written(figure)["FrameSource"] == "✓ may give price, load"
    assert "comes from" not in caption(figure)
    assert "It may feed net." in caption(lineage(t, "price"))


def test_a_column_name_stays_text():
    figure = lineage(trace_of(column="<b>$x$"), "<b>$x$")

    assert written(figure)["FrameSource"] == "✓ gives &lt;b&gt;&#36;x&#36;"
    assert "<b>" not in caption(figure) + "".join(figure.data[0].hovertext)
