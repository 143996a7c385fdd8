import threading

import pytest

import workbench as wb
import workbench.assets as il
from tests.widgets.asking import RefusedError, ask

DAILY = il.TimePartitionConfig(column="day")


def chain(store, length=3, before=lambda name, context: None):
    """a0 → a1 → …"""

    def link(n):
        def rows(context, **upstreams):
            before(f"a{n}", context)
            return [{"day": context.partition_date}]

        body = (lambda context, up: rows(context)) if n else (lambda context: rows(context))
        relations = {"up": il.Relation("asset", f"a{n - 1}")} if n else {}
        made = il.asset(body, key=f"a{n}", relations=relations, partitioning=DAILY)
        return made(destinations=[store])

    return il.DAG(*map(link, range(length)))


def board(view, shown=None, typed=False):
    return ask(view, "partitions.board", shown=shown, typed=typed, search="", rows=40)


@pytest.mark.parametrize(
    ("scope", "written"),
    [("asset", ["a1"]), ("downstream", ["a1", "a2"]), ("all", ["a0", "a1", "a2"])],
)
def test_an_action_writes_the_assets_that_it_names(scope, written):
    calls = []
    dag = chain(il.MemoryDestination(), before=lambda name, _: calls.append(name))
    dag.materialize("2024-03-05")
    view, _ = wb.show(dag), calls.clear()
    selection = {"first": "2024-03-05", "last": "2024-03-05", "step": "a1", "scope": scope}

    said = ask(view, "describe", label="Materialize", selection=selection)["text"]
    ask(view, "act", label="Materialize", choice="Materialize", selection=selection)
    view.wait()

    assert said.startswith(f"Writes {', '.join(written)} for 2024-03-05. Replaces what is stored")
    assert calls == written


def test_filling_names_each_stretch_that_is_missing():
    dag = chain(il.MemoryDestination(), 1)
    dag.backfill("2024-03-03..2024-03-04")
    selection = {"first": "2024-03-01", "last": "2024-03-05"}

    said = ask(wb.show(dag), "describe", label="Fill missing", selection=selection)["text"]

    assert said == (
        "Writes a0 for 2024-03-01 to 2024-03-02, 2024-03-05 (3 partitions). Replaces nothing."
    )


def test_the_grid_opens_on_what_was_previewed_and_moves_to_what_is_written():
    dag = chain(il.MemoryDestination())
    view = wb.show(dag, window="2024-03-05")
    keys = board(view)["keys"]
    shown = [keys[0], keys[-1]]
    assert shown == ["2024-03-05", "2024-04-03"]

    dag.materialize("2024-03-20")
    assert board(view, shown)["keys"] == keys
    dag.materialize("2024-01-20")
    assert board(view, shown)["keys"][0] == "2024-01-20"
    assert board(view, shown, typed=True)["keys"] == keys


def test_a_cell_says_why_it_was_skipped_failed_or_never_reached(tmp_path):
    def before(name, context):
        context.logger.info(f"asked for {context.partition}")
        if context.partition.key == "2024-03-01":
            raise il.Skip("The market was closed.")
        float("12,50")

    dag = chain(il.ParquetDestination(base_path=str(tmp_path)), before=before)
    dag.backfill("2024-03-01..2024-03-02")
    view = wb.show(dag)

    assert board(view)["rows"][0]["runs"] == [["skipped", 1], ["failed", 1], ["missing", 28]]
    skipped = ask(view, "partitions.cell", step="a0", key="2024-03-01")
    assert skipped["reason"] == "The last run did not write it. The market was closed."
    failed = ask(view, "partitions.cell", step="a0", key="2024-03-02")
    assert failed["failure"]["lines"][-1]["code"] == 'float("12,50")'
    assert failed["log"] == [["info", "a0: asked for 2024-03-02"]]
    unreached = ask(view, "partitions.cell", step="a2", key="2024-03-02")
    assert unreached["reason"] == "Its upstream a0 failed."


def test_among_many_assets_the_failed_one_comes_first():
    dag = chain(il.MemoryDestination(), 50, lambda name, _: 1 / (name != "a47"))
    dag.materialize("2024-03-01")

    found = board(wb.show(dag))

    assert [row["step"] for row in found["rows"][:3]] == ["a47", "a0", "a1"]
    assert found["assetsWith"]["failed"] == 1


@pytest.mark.parametrize(("assets", "first"), [(1, "1924-03-01"), (50, "2014-03-01")])
def test_a_mistyped_year_is_refused_wherever_it_is_typed(assets, first):
    view = wb.show(chain(il.MemoryDestination(), assets))
    ends = {"first": first, "last": "2024-03-01"}

    with pytest.raises(RefusedError, match="Check the years"):
        board(view, list(ends.values()), typed=True)
    with pytest.raises(RefusedError, match="Check the years"):
        ask(view, "describe", label="Fill missing", selection=ends)
    with pytest.raises(RefusedError, match="Check the years"):
        ask(view, "partitions.arguments", **ends)


def test_a_new_view_of_the_same_store_shows_a_backfill_and_cancels_it(tmp_path):
    began, gate, results = threading.Event(), threading.Event(), []

    def dag(folder):
        store = il.ParquetDestination(base_path=str(tmp_path / folder))
        return chain(store, 1, lambda *_: (began.set(), gate.wait(30)))

    backfill = threading.Thread(
        target=lambda: results.append(dag("lake").backfill("2024-03-01..2024-03-09"))
    )
    backfill.start()
    assert began.wait(30)
    view, other = wb.show(dag("lake")), wb.show(dag("elsewhere"))

    assert view._writes["progress"]["message"] == "Writing 2024-03-01..2024-03-09: 0 of 9"
    assert other._writes is None
    with pytest.raises(RefusedError, match="under way"):
        ask(view, "describe", label="Materialize", selection={"first": "2024-03-01"})
    ask(view, "cancel")
    gate.set()
    backfill.join()
    assert len(results[0].canceled) == 9


def test_a_range_is_previewed_whole_with_a_step_for_each_partition():
    view = wb.show(chain(il.MemoryDestination(), 2))

    view.preview(**ask(view, "partitions.arguments", first="2024-03-01", last="2024-03-03"))

    assert [day.day for day in view.wait().result["day"]] == [1, 2, 3]
    assert [step.name for step in view.trace["a1 [2024-03-02]"].inputs] == ["a0 [2024-03-02]"]
    with pytest.raises(ValueError, match="over 5,000 calls"):
        wb.trace(chain(il.MemoryDestination(), 20), window="2024-01-01..2024-12-31")
