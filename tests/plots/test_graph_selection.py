import pytest

from workbench.engine.plan import Plan, Step
from workbench.engine.plan.captions import Caption
from workbench.engine.run.tracer import blank_trace
from workbench.engine.trace.step_graph import StepGraph
from workbench.plots.graph.selection import select


def graph_of(**inputs):
    """Each step's group is its first letter."""
    steps = [
        Step(name, "asset", int, tuple(given), caption=Caption(group=name[0]))
        for name, given in inputs.items()
    ]
    return StepGraph(blank_trace(Plan(steps)))


GRAPH = graph_of(a1=[], a2=["a1"], b1=["a1"], b2=["a2", "b1"], c1=["b1"])


@pytest.mark.parametrize(
    ("focus", "kept"),
    [(("b1", "upstream"), ["a1", "b1"]), (("b1", "downstream"), ["b1", "b2", "c1"])],
)
def test_a_focus_keeps_one_side_of_a_step(focus, kept):
    assert list(select(GRAPH, focus=focus).titles) == kept


def test_collapsed_groups_become_one_box_with_their_edges():
    part = select(GRAPH, collapsed={"a", "b"})

    assert list(part.members.values()) == [["a1", "a2"], ["b1", "b2"]]
    assert [tuple(part.titles[end] for end in edge) for edge in part.edges] == [
        ("a", "b"),
        ("b", "c1"),
    ]


def test_groups_that_feed_each_other_are_split_so_that_no_edge_runs_backwards():
    part = select(graph_of(a1=[], b1=["a1"], a2=["b1"]), collapsed={"a", "b"})

    assert list(part.titles.values()) == ["a", "b", "a"]
