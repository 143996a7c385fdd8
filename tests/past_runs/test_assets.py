import logging
import os
import stat
import sys
import warnings
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from tests.past_runs.test_nights import all_text
from workbench.engine.run import kept_values
from workbench.journal import folder, recorder
from workbench.past_runs import NotKeptError

DAILY = il.TimePartitionConfig(column="day")
GOOD, BAD = "2024-03-01", "2024-03-02"


def shop(calls=None, comma=",", store=None, **settings):
    calls = [] if calls is None else calls

    @il.asset(partitioning=DAILY)
    def orders(context):
        calls.append("orders")
        amounts = ["1", "12,50" if context.partition.key != GOOD else "2", "3"]
        return pd.DataFrame({"day": context.partition_date, "amount": amounts})

    @il.asset(partitioning=DAILY, **settings)
    def revenue(orders: il.Upstream):
        calls.append("revenue")
        table = orders.data
        table["amount"] = table["amount"].str.replace(",", comma) + "0"
        table["amount"] = table["amount"].astype(float)
        return table[table["amount"] > 10]

    stores = [store or il.MemoryDestination()]
    return il.DAG(orders(destinations=stores), revenue(destinations=stores))


def test_a_failed_asset_keeps_its_input_as_it_was_before_the_code_changed_it(runs_folder):
    calls = []
    shop(calls).backfill(f"{GOOD}..{BAD}")

    (run,) = wb.runs()
    assert sorted(calls) == ["orders", "orders", "revenue", "revenue"]
    assert (run.ok, run.at(GOOD).ok, run.windows) == (False, True, [GOOD, BAD])
    failed = run.trace[f"revenue [{BAD}]"]
    assert failed.inputs[0].frame["amount"].tolist() == ["1", "12,50", "3"]
    assert "astype(float)" in failed.failure.lines[-1].code
    assert [step.name for step in run.at(BAD).trace] == ["orders", "revenue"]
    assert run.at(GOOD).trace["revenue"].outcome() == "2 rows"
    assert len(list(runs_folder.rglob("*.trace"))) == 1


def test_todays_code_runs_on_the_kept_input_and_makes_a_fixture_that_passes():
    store, calls = il.MemoryDestination(), []
    shop(store=store).materialize(BAD)
    run, fixed = wb.runs()[0], shop(calls, ".", store)

    replayed = run.replay(fixed)

    assert replayed.result["amount"].tolist() == [12.5, 30]
    assert calls == ["revenue"]
    assert fixed.status(BAD)["revenue"][BAD].status == "failed"
    assert replayed.compare(run.trace).first_difference == "revenue"
    run.save_fixture("fixture", fixed)
    wb.check_fixture(fixed.mini_dag(fixed.operations[1].id), "fixture")
    assert "orders" not in calls


def test_all_keeps_the_steps_inside_the_code_and_none_keeps_no_data(runs_folder):
    calls = []
    assert shop(calls).materialize(GOOD, record="all")
    whole = wb.runs()[0].trace

    assert calls == ["orders", "revenue"]
    assert whole.result["amount"].tolist() == [20, 30]
    assert any("> 10" in (step.code or "") for step in whole["revenue"].report.inner_trace)
    assert "orders" in {hop.path.partition(" / ")[0] for hop in whole.explain("amount", 1).hops}

    shop().materialize(BAD, record="none")
    assert not list(wb.runs()[0].folder.glob("*.trace"))
    assert "astype(float)" in wb.runs()[0].steps[1].traceback
    with pytest.raises(NotKeptError, match="kept no inputs"):
        wb.runs()[0].replay(shop())
    with pytest.raises(ValueError, match="`record` is"):
        shop().materialize(GOOD, record=True)


def test_code_that_fetches_for_itself_keeps_its_rows_and_none_of_its_secrets(
    runs_folder, monkeypatch
):
    monkeypatch.setenv("SHOP_PASSWORD", "from-the-environment")
    minted = "Zx81kQ" + "p0Lm45aa"

    @il.asset
    def orders():
        access_token = minted
        reply = {"data": [{"amount": "1", "by": access_token}, {"amount": "12,50"}]}
        logging.getLogger("shop").warning("Signed in with %s", os.environ["SHOP_PASSWORD"])
        warnings.warn(f"Odd {access_token}", stacklevel=1)
        for row in reply["data"]:
            row["amount"] = float(row["amount"])

    with pytest.warns(UserWarning, match="Odd"), pytest.raises(ValueError, match="12,50"):
        orders(destinations=[il.MemoryDestination()]).materialize()

    (run,) = wb.runs()
    assert run.trace["orders / reply['data']"].frame["amount"].tolist() == [1.0, "12,50"]
    assert [found.rows.tolist() for found in run.trace.findings] == [[1]]
    assert [text for _, text in run.steps[0].log] == ["Signed in with ***", "UserWarning: Odd ***"]
    assert minted not in all_text(runs_folder)
    assert "from-the-environment" not in all_text(runs_folder)
    with pytest.raises(NotKeptError, match="fetches its own data"):
        run.replay(orders())


def test_a_failed_check_keeps_the_table_that_it_refused_and_its_findings():
    class Small(ts.Validator):
        def validate(self, df):
            verdict = ts.ValidationResult()
            verdict.add_error("Too much.", column="amount")
            return verdict

    shop(checks=[Small()]).materialize(GOOD)

    (run,) = wb.runs()
    assert run.steps[1].findings == [("error", "Too much.", "amount")]
    assert run.trace["revenue"].frame["amount"].tolist() == [20, 30]
    assert "failed its checks" in run.trace["revenue: checks"].failure.message
    assert not run.replay(shop(checks=[Small()])).ok


def test_an_input_past_the_limit_is_cut_and_is_not_run_on(monkeypatch):
    monkeypatch.setattr(kept_values, "MAX_BYTES", 100)
    shop().materialize(BAD)

    (run,) = wb.runs()
    (kept,) = run.trace["revenue"].inputs
    assert kept.shape[0] < 3
    assert "It had 3 rows" in kept.report.messages[0].message
    with pytest.raises(NotKeptError, match="Only a part"):
        run.replay(shop())


def test_a_backfill_keeps_the_inputs_of_only_its_first_failures(monkeypatch, runs_folder):
    monkeypatch.setattr(recorder, "MOST_FAILURES_KEPT", 2)
    shop().backfill("2024-04-01..2024-04-04")

    assert len(list(runs_folder.rglob("*.trace"))) == 2
    assert sum(bool(step.traceback) for step in wb.runs()[0].steps) == 4


def test_a_run_that_cannot_be_recorded_succeeds_with_one_warning(runs_folder, caplog):
    runs_folder.write_text("a file")

    assert shop().materialize(GOOD, record="all")

    (said,) = caplog.messages
    assert "WORKBENCH_RUNS" in said


def test_looking_and_running_without_writing_leave_no_record():
    dag = shop()
    wb.trace(dag, window=GOOD)
    dag.operations[0].run(GOOD)

    assert len(wb.runs()) == 0


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_only_the_user_can_read_a_record_even_in_an_open_folder(runs_folder):
    runs_folder.mkdir(0o755)
    shop().materialize(BAD)

    assert stat.S_IMODE(wb.runs()[0].folder.stat().st_mode) == 0o700


def test_successes_push_out_no_failure_and_old_runs_go(monkeypatch, runs_folder):
    monkeypatch.setattr(folder, "MOST_RUNS", 2)
    dag = shop()
    dag.materialize(BAD)
    old = runs_folder / folder.folder_name(datetime.now(UTC) - timedelta(days=91))
    for each in (old, runs_folder / "mine"):
        each.mkdir()
    for _ in range(4):
        dag.materialize(GOOD)

    assert [run.ok for run in wb.runs()] == [True, True, False]
    assert (old.exists(), (runs_folder / "mine").exists()) == (False, True)


def test_past_the_limit_on_data_successes_lose_theirs_first(monkeypatch):
    dag = shop()
    dag.materialize(BAD)
    (kept,) = wb.runs()[0].folder.glob("*.trace")
    monkeypatch.setattr(folder, "MAX_DATA_BYTES", kept.stat().st_size)
    for _ in range(2):
        dag.materialize(GOOD, record="all")

    assert [bool(list(run.folder.glob("*.trace"))) for run in wb.runs()] == [True, False, True]
    assert wb.runs()[1].trace["revenue"].outcome() == "2 rows"


@pytest.mark.parametrize(("head", "said"), [('{"version": 2}', "Upgrade"), ("{", "damaged")])
def test_a_record_that_cannot_be_read_is_named_and_hides_no_other(head, said):
    for _ in range(2):
        shop().materialize(GOOD)
    (wb.runs()[0].folder / "run.jsonl").write_text(head)

    assert len(wb.runs()) == 1
    assert said in repr(wb.runs())


def test_a_run_is_listed_as_unfinished_until_it_ends():
    @il.asset
    def look():
        return [{"status": wb.runs()[0].status}]

    assert look(destinations=[il.MemoryDestination()]).materialize() == [{"status": "unfinished"}]
    assert wb.runs()[0].ok


def test_a_reader_of_a_trailing_window_keeps_it_whole_and_knows_what_was_missing():
    def graph(divisor):
        @il.asset(partitioning=DAILY)
        def sales(context):
            return pd.DataFrame({"day": [context.partition_date], "n": context.partition_date.day})

        @il.asset(partitioning=DAILY, trailing={"sales": 3})
        def mean(context, sales: il.Upstream):
            total = int(sales.data["n"].sum()) // divisor
            return [{"day": context.partition_date, "n": total, "lacks": len(sales.missing)}]

        stores = [il.MemoryDestination()]
        return il.DAG(sales(destinations=stores), mean(destinations=stores))

    graph(0).backfill("2024-03-02..2024-03-04", allow_incomplete=True)
    run, fixed = wb.runs()[0], graph(1)

    assert run.at("2024-03-04").trace["mean"].inputs[0].frame["n"].tolist() == [2, 3, 4]
    assert run.at("2024-03-03").replay(fixed).result[["n", "lacks"]].values.tolist() == [[5, 1]]
    assert "Test it" in run.at("2024-03-04").save_fixture("fixture", fixed)
    alone = fixed.mini_dag(fixed.operations[1].id)
    wb.check_fixture(alone, "fixture")
    with pytest.raises(AssertionError, match="expected 9, got 4"):
        wb.check_fixture((other := graph(2)).mini_dag(other.operations[1].id), "fixture")


def test_a_record_of_format_1_opens(monkeypatch):
    monkeypatch.setenv("WORKBENCH_RUNS", str(Path(__file__).with_name("generated-format-1")))

    (run,) = wb.runs()

    assert [(step.status, step.rows) for step in run.steps] == [("ok", 2), ("failed", None)]
    assert run.trace["orders"].frame["amount"].tolist() == ["9.90", "12,50"]
    assert "float(row" in run.trace["revenue"].failure.lines[-1].code


def test_todays_code_fails_on_what_a_destination_would_refuse():
    def graph(day):
        @il.asset
        def rates():
            return [{"rate": 2}]

        @il.asset(partitioning=DAILY)
        def priced(rates: il.Upstream):
            return [{"day": day, **rates.rows[0]}]

        stores = [il.MemoryDestination()]
        return il.DAG(rates(destinations=stores), priced(destinations=stores))

    graph(GOOD).materialize(BAD)

    assert [wb.runs()[0].replay(graph(day)).ok for day in (GOOD, BAD)] == [False, True]
