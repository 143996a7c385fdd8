"""What the grid opens and says of plain code, and of a trace that cannot run again."""

import pandas as pd
import pytest

import workbench as wb
from tests.frames import JANUARY, Apply, generated_orders, pipeline_of
from tests.widgets.asking import ask
from workbench.engine.plan import Plan, Step
from workbench.timeseries import LagTransformer

ORDERS, CUSTOMERS = generated_orders()
PAID = ORDERS[ORDERS["status"] == "paid"]


def paid_of(orders):
    return orders[orders["status"] == "paid"]


def revenue(orders, customers):
    paid = paid_of(orders)
    for _ in range(2):
        paid = paid.assign(net=paid["amount"] * 0.8)
    sales = paid.merge(customers, on="customer")
    return sales.groupby("region")["net"].sum()


@pytest.fixture(scope="module")
def view():
    return wb.show(revenue, ORDERS, CUSTOMERS)


def column(view, name, step, row_set=None):
    query = {"step": step, "search": name, "rowSet": row_set}
    rows = ask(view, "data.open", query=query)["table"]["rows"]
    return ask(view, "data.page", query=query, rows=[0, rows], columns=[0, 1])["cells"][0]


def texts(values):
    return [str(value) for value in values]


def test_it_opens_at_the_finding_with_helpers_unfolded(view):
    assert (view.step, view._state["unfolded"]) == ("merge", ["paid_of"])


def test_the_source_is_that_of_the_functions_that_ran(view):
    ((_, title, lines),) = ask(view, "source", owner="")

    assert title == "test_rows_that_answer.py"
    assert [text.partition("(")[0] for _, text in lines if text.startswith("def")] == [
        "def paid_of",
        "def revenue",
    ]
    assert len(lines) == 8


def test_each_count_of_a_join_and_its_finding_open_their_rows(view):
    about = ask(view, "data.open", query={"step": "merge"})["about"]
    alone, unused, repeated = (each["rowSet"] for each in about["join"])
    known = PAID["customer"].isin(CUSTOMERS["customer"])

    assert column(view, "order", "merge", alone) == texts(PAID["order"][~known])
    assert column(view, "customer", "merge", unused) == texts(
        sorted({*CUSTOMERS["customer"]} - {*PAID["customer"]})
    )
    assert column(view, "order", "merge", repeated) == texts(
        PAID["order"][PAID["customer"] == 7].repeat(2)
    )
    assert set(column(view, "customer", "merge", about["findings"][0]["rowSet"])) == {"7"}


def test_a_merged_row_opens_both_sides_and_a_group_its_members(view):
    sales = PAID.merge(CUSTOMERS, on="customer")

    left, right = ask(view, "data.row", query={"step": "merge"}, row=5)["behind"]
    (members,) = ask(view, "data.row", query={"step": "groupby"}, row=0)["behind"]

    assert column(view, "order", "merge", left["rowSet"]) == texts([sales["order"][5]])
    assert column(view, "region", "merge", right["rowSet"]) == [sales["region"][5]]
    assert column(view, "order", "groupby", members["rowSet"]) == texts(
        sales["order"][sales["region"] == "East"]
    )


def test_a_row_that_a_helper_dropped_is_shown_as_the_helper_was_given_it(view):
    row = int((ORDERS["status"] == "open").argmax())

    fate = ask(view, "data.follow", query={"step": "orders"}, row=row)

    assert (fate["ending"], fate["step"]) == ("dropped", "paid_of / filter")
    assert "open" in fate["reason"]
    assert column(view, "order", fate["step"], fate["rowSet"]) == texts([row + 1])


def test_the_selected_row_follows_the_links_across_a_merge_that_renumbers(view):
    order = PAID["order"][PAID["customer"] < 61].iloc[40]
    anchor = {"query": {"step": "orders"}, "row": int(order) - 1}

    table = ask(view, "data.open", query={"step": "merge"}, anchor=anchor)["table"]

    assert table["found"]
    assert column(view, "order", "merge")[table["top"]] == str(order)


@pytest.mark.parametrize("unfolded", [[], ["paid_of"], ["paid_of", "for _"]])
def test_a_column_is_followed_through_helpers_and_loops_folded_or_not(view, unfolded):
    graph = ask(view, "lineage.graph", width=800, height=400, unfolded=unfolded)
    found = ask(view, "lineage.follow", column="net", step="groupby", unfolded=unfolded)

    assert len(graph["nodes"]) == 6 + len(unfolded) + ("for _" in unfolded)
    assert "comes from amount in orders" in found["upstream"]
    assert {tuple(edge[:2]) for edge in found["edges"]} <= {tuple(e[:2]) for e in graph["edges"]}


def test_a_loaded_trace_shows_the_same_but_offers_no_run(tmp_path):
    live = wb.trace(pipeline_of(LagTransformer("price"), Apply(lambda df: df["none"])), **JANUARY)
    before = wb.show(live)
    opened = [ask(before, "data.open", query={"step": step.path}) for step in live.walk()]
    live.save(tmp_path / "run.trace")

    view = wb.show(wb.load(tmp_path / "run.trace"))

    assert [ask(view, "data.open", query={"step": step.path}) for step in live.walk()] == opened
    assert (view._state["canRun"], view.trace.pipeline) == (False, None)
    with pytest.raises(TypeError, match="Leave out end"):
        wb.show(view.trace, end="2024-01-02")


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (lambda df: df.rename(columns={"a": "b"}), "Renamed a to b."),
        (lambda df: pd.DataFrame(df.to_dict("records")[::-1]), "matched by inference"),
        (lambda df: pd.DataFrame({"z": [sum(df["a"].tolist())]}), "could not be matched"),
    ],
)
def test_the_grid_says_how_rows_and_columns_were_matched(change, note):
    given = pd.DataFrame({"a": [1, 2, 3]})
    steps = [
        Step("given", "source", lambda: given),
        Step("change", "transform", change, ("given",)),
    ]

    table = ask(wb.show(wb.trace(Plan(steps))), "data.open", query={"step": "change"})["table"]

    assert note in table["note"]


def test_a_report_has_each_lines_effect_and_the_joins_counts(view, tmp_path):
    page = wb.report(view.trace, tmp_path / "report.html").read_text("utf-8")
    lines = page.partition("<main>")[2].partition("</main>")[0].split("<tr>")
    join = view.trace["merge"].join

    assert any(
        "return orders[" in line and f"−{len(ORDERS) - len(PAID)} rows" in line for line in lines
    )
    assert any("paid.assign" in line and "first of 2" in line for line in lines)
    assert any("paid.merge" in line and f">{join.left_only}<" in line for line in lines)
