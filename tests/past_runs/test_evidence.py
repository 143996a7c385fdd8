"""What a record keeps of the user's variables, and what it must not."""

import logging
import os
import re
import runpy
import time
import weakref
from io import StringIO
from types import SimpleNamespace

import pandas as pd
import pytest
import requests

import workbench as wb
import workbench.assets as il
from tests.cli.test_records import workbench
from tests.past_runs.test_nights import all_text
from tests.records.generated import define
from workbench.engine.plan import plan_of
from workbench.engine.run.tracer import Tracer
from workbench.journal import folder
from workbench.stepping import as_pipeline


def minted():
    return "Zx81kQ" + "p0Lm45aa"


def run_of(function, **options):
    il.DAG(il.asset(function)(destinations=[il.MemoryDestination()])).materialize(**options)
    return wb.runs()[0]


def refuse():
    token = minted()
    raise ValueError(f"Refused {token}")


def in_an_earlier_error():
    try:
        refuse()
    except ValueError:
        raise RuntimeError("No reply.")  # noqa: B904


def in_a_group():
    try:
        refuse()
    except ValueError as error:
        errors = [error]
    raise ExceptionGroup("No reply.", errors)


def in_an_object():
    client = SimpleNamespace(api_key=minted())
    raise ValueError(f"Refused {client.api_key}")


def in_a_header():
    session = requests.Session()
    session.headers["Authorization"] = f"Bearer {minted()}"
    raise ValueError(f"Refused {minted()}")


def in_a_login():
    auth = ("me", minted())
    raise ValueError(f"Refused {auth[1]}")


def in_a_connection_string():
    _database = f"postgresql://me:{minted()}@localhost/shop"
    raise ValueError(f"Refused {minted()}")


def in_a_link_of_a_row():
    url = f"http://localhost/orders?api_key={minted()}"
    rows = [{"link": url}]
    raise ValueError(f"Refused {len(rows)}")


def in_the_log_of_a_success():
    token = minted()
    logging.getLogger("shop").warning("Refused %s once", token)
    return [{"id": 1}]


def in_the_assets_own_log(context):
    headers = {"Authorization": f"Bearer {minted()}"}
    context.logger.info(f"Refused {headers['Authorization'].split()[1]} once")
    return [{"id": 1}]


@pytest.mark.parametrize("level", ["failures", "all"])
@pytest.mark.parametrize(
    "function",
    [
        *(in_an_earlier_error, in_a_group, in_an_object, in_a_header, in_a_login),
        *(in_a_connection_string, in_a_link_of_a_row),
        *(in_the_log_of_a_success, in_the_assets_own_log),
    ],
)
def test_no_secret_is_kept(runs_folder, function, level):
    run_of(function, record=level)

    assert "Refused" in all_text(runs_folder)
    assert minted() not in all_text(runs_folder)


def test_a_password_of_a_file_that_is_no_module_is_masked_in_its_log(project, runs_folder):
    (file := project.folder / "shop.py").write_text(
        "import logging\nPASSWORD = 'open' + 'sesame'\n"
        "def orders():\n    logging.warning('Sent %s', PASSWORD)\n    return [{'id': 1}]\n"
    )

    assert run_of(runpy.run_path(file)["orders"]).steps[0].log == [("warning", "Sent ***")]


def logs_a_password():
    password = "".join(["open", "sesame"])
    logging.warning("Sent %s", password)
    for name, value in (settings := {"db_pass": "".join(["letme", "inside"])}).items():
        logging.warning("%s is %s", name, value)
        print(value, password)
    return [{"id": len(settings)}]


@pytest.mark.parametrize("level", ["failures", "all"])
def test_a_plain_word_in_a_local_variable_is_masked_in_the_log(level):
    log = run_of(logs_a_password, record=level).steps[0].log

    assert [text for _, text in log] == ["Sent ***", "db_pass is ***"]


def test_what_a_view_keeps_of_printed_text_is_masked():
    plan = plan_of(as_pipeline(logs_a_password, (), {}))

    assert Tracer(plan, keeps_print=True).record().log[-1].message == "*** ***"


def test_masking_a_line_keeps_no_deleted_table_alive_and_leaves_locals_whole():
    def orders():
        table = pd.DataFrame()
        gone = weakref.ref(table)
        logging.warning("Read it")
        del table
        assert gone() is None
        names = locals()
        logging.warning("Dropped it")
        return [{"id": int("gone" in names)}, {"id": names["gone"]() or 0}]

    assert run_of(orders).ok


SIGNING = """
import pandas as pd

token = "".join(["Zx81kQ", "p0Lm45aa"])
print(token)
orders = pd.DataFrame({"id": [1], "by": [token]})

def signed(orders):
    api_key = "".join(["Qw72hT", "r9Nn31bb"])
    return orders.assign(key=api_key)

def sign(orders):
    password = "".join(["open", "sesame"])
    orders["word"] = password

orders = signed(orders)
sign(orders)
"""


def test_a_script_that_succeeds_leaves_no_secret_in_its_tables(project, runs_folder):
    (project.folder / "script.py").write_text(SIGNING)

    assert workbench("run script.py --record all").exit_code == 0
    assert wb.runs()[0].trace.result.iloc[0].tolist() == [1, "***", "***", "***"]
    assert not re.search("kQp0|hTr9|opensesame", all_text(runs_folder))


def fetch():
    return [{"amount": "1"}, {"amount": "12,50"}]


def deep_in_a_reply():
    reply = {"data": {"items": fetch()}}
    return [{"amount": float(row["amount"])} for row in reply["data"]["items"]]


def in_a_loop_over_a_call():
    for row in fetch():
        yield {"amount": float(row["amount"])}


def in_rows_without_names():
    rows = [list(row.values()) for row in fetch()]
    return [{"amount": float(row[0])} for row in rows]


def in_a_chain_of_calls():
    return pd.read_csv(StringIO('amount\n1\n"12,50"')).astype(float)


def in_a_task_of_a_group():
    try:
        deep_in_a_reply()
    except ValueError as error:
        errors = [error]
    raise ExceptionGroup(str(errors[0]), errors)


@pytest.mark.parametrize(
    "function",
    [
        deep_in_a_reply,
        in_a_loop_over_a_call,
        in_rows_without_names,
        in_a_chain_of_calls,
        in_a_task_of_a_group,
    ],
)
def test_code_that_fetches_for_itself_shows_the_value_that_failed(function):
    (failed,) = (step for step in run_of(function).trace.walk() if step.report.findings)

    (found,) = failed.report.findings
    assert failed.inputs[0].frame.iloc[found.rows].to_numpy().tolist() == [["12,50"]]


def quarantining(key, bad):
    model = define([{"name": "a"}, {"name": [bad]}])
    stores = [il.MemoryDestination()]
    asset = il.from_pipeline(model, key=key, on_error="quarantine", destinations=stores)
    assert il.DAG(asset).materialize().ok
    return asset


@pytest.mark.parametrize(("days", "most_bytes"), [(91, 10**6), (1, 1)])
def test_quarantined_rows_are_pruned_by_age_and_size(runs_folder, monkeypatch, days, most_bytes):
    earlier = quarantining("earlier", "x")
    (mine := runs_folder / "quarantine" / "mine.json").touch()
    for file in mine.parent.iterdir():
        os.utime(file, (time.time() - days * 86400,) * 2)
    monkeypatch.setattr(folder, "MAX_DATA_BYTES", most_bytes)
    monkeypatch.setenv("SHOP_TOKEN", minted())

    assert quarantining("later", minted()).rejected()["raw"].tolist() == [{"name": ["***"]}]
    assert mine.exists()
    with pytest.raises(il.errors.DataNotFoundError, match="pruned"):
        earlier.rejected()
