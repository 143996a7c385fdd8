"""What a failed asset's result, events and log say of its error."""

import pytest

import workbench as wb
import workbench.assets as il

MADE_UP = "Zq81" + "xW4pLm07Tn"


def test_a_token_that_only_its_variable_gives_away_reaches_no_message(memory, caplog):
    @il.asset
    def orders():
        api_token = MADE_UP
        raise PermissionError(f"refused {api_token}")

    dag, events = il.DAG(orders(destinations=[memory])), []
    result = dag.materialize(on_event=events.append)

    said = [str(result), caplog.text, repr(wb.trace(dag)), *(str(e.metadata) for e in events)]
    assert "PermissionError: refused ***" in str(result)
    assert [text for text in said if MADE_UP in text] == []


@pytest.mark.parametrize("run", [il.DAG.materialize, wb.trace])
def test_an_error_that_cannot_be_printed_fails_only_its_asset(memory, run):
    class UnprintableError(Exception):
        def __str__(self):
            return self.missing

    @il.asset
    def orders():
        raise UnprintableError(404)

    assert "UnprintableError: (404,)" in str(run(il.DAG(orders(destinations=[memory]))))
