import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.record_drafts import code_of, run_cell, start, values
from workbench import records
from workbench.authoring.draft import Item
from workbench.authoring.forms import Form
from workbench.authoring.records import resume_records
from workbench.authoring.timeseries.draft import TimeSeriesDraft
from workbench.authoring.timeseries.resuming import read_module
from workbench.checks import AcceptedValues, KeysPresent, NotEmpty, RowCount, Rule, Unique

TYPED = [
    (Unique, {"columns": ["id"]}),
    (NotEmpty, {"columns": ["id", "fuel"]}),
    (AcceptedValues, {"column": "fuel", "values": ["gas", "7"]}),
    (RowCount, {"at_most": "9"}),
    (Rule, {"condition": "lambda df: df.fuel != ''", "name": "named"}),
    (Rule, {"condition": "id > 0"}),
    (KeysPresent, {"columns": ["fuel"], "among": "local.fuels"}),
]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_record_drafts_checks_are_previewed_written_and_reopened():
    draft = start([{"id": 1, "fuel": "gas"}, {"id": 2, "fuel": "oil"}], "checked.json").draft
    for position, (kind, typed) in enumerate(TYPED):
        draft = draft.inserted("checks", position, Item(Form(kind, {}).build(typed)))

    trace = wb.trace(draft.pipeline())
    pipeline = run_cell(code_of(draft))["pipeline"]

    steps = [trace[draft.steps()[item.id]] for item in draft.items["checks"]]
    assert [step.name for step in steps if not step.value] == ["AcceptedValues", "KeysPresent"]
    assert "stops at AcceptedValues" in draft.obstacles(trace)[0]
    assert list(records.resolve(pipeline).CHECKS) == draft.enabled("checks")
    assert values(resume_records(pipeline)) == values(draft)


def test_a_time_series_offers_those_that_need_no_other_table_and_reopens_them(tmp_path):
    checks = [Form(kind, {}).build(typed) for kind, typed in TYPED[:-1]]
    draft = TimeSeriesDraft.of(ts.DataPipeline([ts.CalendarSource("PL")], validators=checks))
    (stage,) = (each for each in draft.stages if each.name == "validators")
    assert {kind for kind, _ in TYPED} - set(stage.kinds()) == {KeysPresent}

    reopened = read_module(code_of(draft), tmp_path / "saved.py", True, {})

    assert reopened.enabled("validators") == checks
    with pytest.raises(ValueError, match="trust"):
        read_module(code_of(draft), tmp_path / "saved.py", False, {})
