"""Fixtures of plain code, and of pipelines whose own functions are stepped into."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import workbench as wb
from tests.export import format_1_forms
from tests.export.plans import chain, contents, mismatch
from tests.frames import JANUARY, hours
from workbench.export.fixtures import FixtureError
from workbench.timeseries import DataPipeline, DataSource, FrameSource, LambdaTransformer

ORDERS = pd.DataFrame({"customer": [1, 2, 2], "net": [10.0, 20.0, 30.0]})
RATES = pd.DataFrame({"rate": [2.0]})


@pytest.fixture(autouse=True)
def customers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("customers.csv").write_text("customer,region\n1,N\n2,S\n")


def totals(orders, least=0):
    customers = pd.read_csv("customers.csv", converters={"region": lambda text: text.lower()})
    both = orders[orders["net"] > least].merge(customers, on="customer")
    return both.groupby("region")["net"].sum()


def test_a_replay_gets_the_stored_arguments_and_reads_no_file():
    orders = ORDERS.copy()
    t = wb.trace(totals, orders, least=15)
    orders["net"] = 0.0
    Path("customers.csv").unlink()

    saved = wb.fixture(t, "f")

    assert (saved.steps, saved.remarks) == (("the arguments", "customers", "the result"), ())
    assert wb.check_fixture(totals, "f").headline.startswith("Same as the fixture.")


def test_the_statements_may_be_rewritten_but_the_result_may_not_change():
    def load():
        return pd.read_csv("customers.csv", converters={"region": lambda text: text.lower()})

    def rewritten(orders, factor=1):
        return load().merge(orders).groupby("region")["net"].sum() * factor

    wb.fixture(wb.trace(totals, ORDERS), "f")
    Path("customers.csv").unlink()
    doubled = partial(rewritten, factor=2)

    wb.check_fixture(rewritten, "f")
    error = mismatch(doubled, "f")

    assert [(cell.row, cell.expected, cell.actual) for cell in error.cells] == [
        ("n", 10, 20),
        ("s", 50, 100),
    ]
    assert wb.check_fixture(doubled, "f", update=True).changed == ("the result",)
    wb.check_fixture(doubled, "f")


def test_a_read_with_other_arguments_is_refused_even_if_the_code_catches_that():
    def other(orders):
        with suppress(Exception):
            pd.read_csv("customers.csv", nrows=1)
        return orders

    wb.fixture(wb.trace(totals, ORDERS), "f")

    assert "'nrows'" in str(mismatch(other, "f", update=True))


def test_code_that_writes_is_neither_saved_nor_replayed():
    def publish(orders):
        orders.to_csv("out.csv")
        return orders

    def as_text(orders):
        return orders.assign(size=len(orders.to_csv(index=False)))

    with pytest.raises(FixtureError, match=r"Line \d+ writes \(`orders.to_csv"):
        wb.fixture(wb.trace(publish, ORDERS), "f")
    Path("out.csv").write_text("the real output")
    wb.fixture(wb.trace(as_text, ORDERS), "f")
    wb.check_fixture(as_text, "f")
    with pytest.raises(FixtureError, match="a replay would put the fixture's data there"):
        wb.check_fixture(publish, "f")
    assert Path("out.csv").read_text() == "the real output"


def test_a_writer_is_stopped_on_a_thread_too():
    def publish(orders):
        with ThreadPoolExecutor() as pool:
            pool.submit(lambda: orders.to_csv("out.csv")).result()
        return orders

    wb.fixture(wb.trace(lambda orders: orders.copy(), ORDERS), "f")
    wb.check_fixture(publish, "f")

    assert not Path("out.csv").exists()


def test_a_table_that_is_not_stored_is_named_each_time():
    def convert(orders):
        return orders.merge(RATES, how="cross")

    saved = wb.fixture(wb.trace(convert, ORDERS), "f")

    assert saved.remarks == ("Not stored, so a replay really gets them: 'RATES'.",)
    assert wb.check_fixture(convert, "f").remarks == saved.remarks


def test_a_script_is_replayed_on_what_it_read():
    script = Path("clean.py")
    script.write_text(
        "import pandas as pd\nall = pd.read_csv('customers.csv')\nfew = all.head(1)\n"
    )
    wb.fixture(wb.trace(script), "f")
    Path("customers.csv").unlink()

    wb.check_fixture(script, "f")
    script.write_text(script.read_text().replace("head(1)", "head(2)"))

    assert "1 row added" in str(mismatch(script, "f"))
    with pytest.raises(FixtureError, match="another kind of pipeline"):
        wb.check_fixture(chain(), "f")


def test_a_secret_argument_is_not_stored_and_an_object_must_be_bound():
    def tagged(orders, api_key, log=None):
        return orders.head(2)

    for folder, key in (("a", "made-up-1"), ("b", "made-up-2")):
        wb.fixture(wb.trace(tagged, ORDERS, key), folder)

    assert contents(Path("a")) == contents(Path("b"))
    with pytest.raises(FixtureError, match=r"was given an object.*functools.partial"):
        wb.fixture(wb.trace(tagged, ORDERS, "", object()), "c")


def test_a_sources_settings_are_those_with_which_it_was_traced():
    class Scaled(DataSource):
        def __init__(self, factor):
            self.factor = factor

        def fetch(self, start, end):
            return hours() * self.factor

    pipeline = DataPipeline([source := Scaled(1)])
    t = wb.trace(pipeline, **JANUARY)
    source.factor = 2

    wb.fixture(t, "f")

    assert "settings changed: 'factor'" in str(mismatch(pipeline, "f"))


@pytest.mark.parametrize("form", format_1_forms.FORMS)
def test_a_fixture_from_before_functions_were_stepped_into_passes(form):
    folder = Path(__file__).parent / "generated-format-1-forms" / form

    assert wb.check_fixture(format_1_forms.FORMS[form](), folder).changed == ()


def test_a_lambda_may_be_rewritten_to_the_same_effect():
    def in_two_statements(df):
        df["n"] = 0.0
        return df.assign(n=df["n"].where(df["n"] > 0))

    def traced(function):
        return DataPipeline([FrameSource(hours())], [LambdaTransformer(function)])

    t = wb.trace(traced(format_1_forms.coerced), **JANUARY)
    wb.fixture(t, "f")

    assert t.findings
    assert wb.check_fixture(traced(in_two_statements), "f").changed == ()
