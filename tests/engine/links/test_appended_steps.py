"""Diffs, origins and fates of a form that appends its steps, against hidden row ids."""

import pandas as pd
import pytest

import workbench as wb
from tests.ledger_form import Ledger, by_month, by_region, generated_sales, joined

SEEDS = range(4)


def ids_in(total):
    return set() if pd.isna(total) else {bit for bit in range(40) if int(total) >> bit & 1}


def id_of(cell):
    return cell.row + 20 * (cell.step == "web")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("script", [joined, by_region, by_month])
def test_each_amount_leads_to_the_very_rows_that_make_it(script, seed):
    frames = generated_sales(seed)
    t = wb.trace(Ledger(script, frames))
    orders = pd.concat([frames["shop"], frames["web"]])

    for column in t.result.columns.intersection(["amount", "Jan", "Feb"]):
        for row, total in t.result[column].items():
            why = t.explain(column, row)
            chose = {
                (cell.column, cell.value) for cell in why.conditions if cell.step == "customers"
            }

            assert why.exact
            assert {id_of(cell) for cell in why.origins} == ids_in(total)
            assert {cell.column for cell in why.origins} <= {"amount"}
            assert {value for name, value in chose if name == "customer"} == set(
                orders["customer"].iloc[sorted(ids_in(total))]
            )


@pytest.mark.parametrize("seed", SEEDS)
def test_each_row_is_followed_to_its_sum_or_to_the_step_that_dropped_it(seed):
    frames = generated_sales(seed)
    t = wb.trace(Ledger(by_region, frames))

    for row, order in frames["shop"].iterrows():
        fate = t.follow("shop", row)
        holders = [label for label, total in t.result["amount"].items() if row in ids_in(total)]
        expected = (None, "")
        if not order["rank"] % 5:
            expected = "filter", f"rank = {order['rank']}"
        elif not order["customer"]:
            expected = "merge", "customer = 0"

        assert (fate.rows, fate.dropped_at, fate.reason, fate.exact) == (holders, *expected, True)


def test_no_step_that_only_moves_rows_changes_a_cell():
    frames = generated_sales()
    t = wb.trace(Ledger(by_region, frames))
    orders = pd.concat([frames["shop"], frames["web"]])
    lost = int(((orders["rank"] % 5 > 0) & (orders["customer"] == 0)).sum())

    assert lost > 1
    assert {step.name: repr(step.diff) for step in t if step.inputs} == {
        "concat": "Diff(+20 rows)",
        "filter": "Diff(−8 rows)",
        "sort": "Diff(reordered)",
        "merge": f"Diff(+1 column, −{lost} rows)",
        "total": f"Diff({32 - lost} rows into 4 groups, −3 columns)",
    }
    assert (t["merge"].join.left_only, t["merge"].join.repeated) == (lost, 0)


def test_a_failure_keeps_the_steps_that_were_appended_before_it():
    def script(shop, **_):
        return shop.sort("rank").sort("absent")

    t = wb.trace(Ledger(script, generated_sales()))

    assert [step.status for step in t] == ["ok"] * 4 + ["failed"]
    assert (t.ok, t.result, type(t[-1].error)) == (False, None, KeyError)
    assert t["sort"].frame["rank"].is_monotonic_increasing
