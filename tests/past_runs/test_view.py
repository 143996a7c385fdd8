import pytest

import workbench as wb
from tests.cli.test_records import workbench
from tests.past_runs.test_assets import BAD, GOOD, shop
from tests.widgets.asking import RefusedError, ask
from workbench.past_runs.listing import run_behind


def test_a_backfill_opens_at_its_first_failure_and_can_show_every_partition():
    shop().backfill(f"{GOOD}..{BAD}")
    view = wb.show(wb.runs())

    opened = ask(view, "open", id=wb.runs()[0].id)

    assert (opened["window"], opened["windows"]) == (BAD, [[GOOD, False], [BAD, True]])
    about = ask(view.workbench, "data.open", query={"step": view.workbench.step})["about"]
    assert "astype(float)" in about["error"]["lines"][-1]["code"]
    assert "'amount' holds in 1 row" in about["findings"][0]["message"]
    earlier = view.workbench
    ask(view, "open", id=opened["id"], window="")
    assert earlier.comm is None
    left_out = ask(view.workbench, "data.open", query={"step": f"revenue [{GOOD}]"})
    assert "was not kept" in left_out["about"]["note"]
    with pytest.raises(RefusedError, match="no DAG here has 'revenue'"):
        ask(view, "replay")


def test_runs_that_share_no_table_are_not_called_the_same():
    for _ in range(2):
        shop().materialize(GOOD)
    view = wb.show(wb.runs()[0])
    (other,) = ask(view, "open", id=wb.runs()[0].id)["others"]

    compared = ask(view, "compare", id=other["id"])

    assert (compared["marked"], view.workbench.pinned) == (False, None)
    assert compared["steps"][0][2].startswith("ok · 3 rows")


def test_a_cell_leads_to_the_run_that_wrote_or_failed_it_and_not_to_a_later_one():
    dag = shop()
    dag.backfill(f"{GOOD}..{BAD}")
    first = wb.runs()[0].id
    dag.backfill(GOOD)
    second = wb.runs()[0].id
    shop().backfill(GOOD)  # Into another destination.
    states = dag.status(f"{GOOD}..2024-03-03")["revenue"]

    found = [run_behind("revenue", key, state) for key, state in states.items()]

    assert [each and (each[0].id, each[0].ok) for each in found] == [
        (second, True),
        (first, False),
        None,
    ]


def test_a_script_that_exits_has_failed(project):
    (project.folder / "shop.py").write_text("import workbench.assets\nraise SystemExit(3)")
    workbench("run shop.py")

    assert "sys.exit(3)" in wb.runs()[0].summary
    assert wb.runs()[0].status == "failed"
