import json
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.record_projects import HEADER, ROWS
from tests.record_projects import project as project
from workbench.io.secrets import register_secret
from workbench.records.define.registry import unregister
from workbench.records.fixtures import (
    FixtureFailure,
    accept_case,
    fixtures_folder,
    run_fixtures,
    save_case,
)
from workbench.records.fixtures.canonical import canonical, same
from workbench.records.loading import load_pipelines

FOLDER = "plants_fixtures"


def statuses(pipeline, **options):
    return {case.label: case.status for case in run_fixtures(pipeline, **options).cases}


def test_a_mismatch_shows_a_diff_from_expected_to_actual(project):
    project.case(FOLDER, "good")
    project.case(FOLDER, "wrong", expected={"mw": 2.5, "code": "a"})

    report = run_fixtures(project.load())

    assert str(report).splitlines() == [
        "test.plants@1.0.0",
        "  1 passed · 1 failed",
        "  mismatch: wrong",
        "    --- expected",
        "    +++ actual",
        "    @@ -1,4 +1,4 @@",
        "     {",
        '       "code": "a",',
        '    -  "mw": 2.5',
        '    +  "mw": 1.5',
        "     }",
    ]
    with pytest.raises(FixtureFailure, match="mismatch: wrong"):
        report.raise_for_failures()


def test_having_no_cases_is_not_a_pass(project):
    with pytest.raises(FixtureFailure, match="no fixtures"):
        run_fixtures(project.load()).raise_for_failures()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_typed_file_passes_whatever_its_layout(project, encoding):
    project.case(FOLDER, "x", raw=ROWS[1])
    text = '{"mw":20,\r\n"code":"b"}'
    (project.folder / FOLDER / "expected_x.json").write_text(text, encoding=encoding)

    assert statuses(project.load()) == {"x": "passed"}


def test_each_kind_of_failure_is_named_and_update_accepts_only_records(project):
    project.case(FOLDER, "differs", expected={"code": "z"})
    project.case(FOLDER, "new", expected=False)
    project.case(FOLDER, "orphan", raw=False)
    project.case(FOLDER, "raises", raw={"id": "a"})
    project.case(FOLDER, "no_key", raw={"id": "", "mw": "1"})
    project.case(FOLDER, "typo")
    (project.folder / FOLDER / "raw_typo.json").write_text("{'id': 1}")
    pipeline = project.load()
    lasting = {"orphan": "no raw row", "raises": "raised", "typo": "unreadable"}
    lasting["no_key"] = "not publishable"

    report = run_fixtures(pipeline)

    assert statuses(pipeline) == {"differs": "mismatch", "new": "no expected record", **lasting}
    assert [case.label for case in report.cases if case.can_accept] == ["differs", "new"]
    assert report["raises"].message.startswith("KeyError: 'mw'\nplants.py, line 17: return cls(")
    assert "raw_typo.json cannot be read as JSON" in report["typo"].message
    assert statuses(pipeline, update=True) == {"differs": "updated", "new": "updated", **lasting}
    assert statuses(pipeline) == {"differs": "passed", "new": "passed", **lasting}


def test_a_value_that_does_not_fit_its_column_fails(project):
    project.case(FOLDER, "x")

    [case] = run_fixtures(project.load(field="count: int = 2**70")).cases

    assert case.status == "not publishable"
    assert "count" in case.message


def test_both_layouts_run_even_with_one_label(project):
    project.case("fixtures", "x", expected={})
    project.case(FOLDER, "x")
    pipeline = project.load()

    assert statuses(pipeline) == {"x": "passed", "fixtures/x": "mismatch"}
    assert accept_case(pipeline, "fixtures/x").folder == project.folder / "fixtures"


def test_a_package_keeps_its_cases_from_a_module_beside_it(project):
    project.write("pack/pipeline.py", ref="test.main@1.0.0")
    (project.folder / "pack/__init__.py").touch()
    project.case("pack/fixtures", "main")

    extra = project.load("pack/extra.py")

    assert statuses(extra) == {}
    assert fixtures_folder(extra) == project.folder / "pack/extra_fixtures"
    assert statuses(load_pipelines("pack")["test.main"]) == {"main": "passed"}


def test_cases_that_an_unimported_module_could_own_are_not_run(project):
    project.write("other.py", ref="test.other@1.0.0")
    project.case("fixtures", "whose", expected={})
    pipeline = project.load()

    [case] = run_fixtures(pipeline, update=True).cases

    assert case.status == "unclaimed"
    assert "fixtures/test.plants/" in case.message
    assert (project.folder / "fixtures/expected_whose.json").read_text() == "{}"
    assert save_case(pipeline, ROWS[0]).folder == project.folder / "fixtures/test.plants"


def test_two_pipelines_in_one_module_keep_their_cases_apart(project):
    path = project.write(also=project.source("test.other@1.0.0", name="Other", mw="0"))
    other, plants = load_pipelines(path).values()

    save_case(plants, ROWS[0])
    save_case(other, ROWS[1])

    assert (statuses(plants), statuses(other)) == ({"a": "passed"}, {"b": "passed"})


def test_a_notebook_keeps_cases_in_its_folder_by_domain(project):
    cell = {"__name__": "a_notebook"}
    exec(HEADER + project.source(), cell)

    save_case(cell["Plant"], {"mw": "1", "id": "żółw"})

    saved = project.folder / "fixtures/test.plants/raw_żółw.json"
    assert saved.read_bytes() == '{\n  "id": "żółw",\n  "mw": "1"\n}\n'.encode()
    unregister("test.plants")
    assert statuses(project.load()) == {"żółw": "passed"}


def test_a_failing_row_fails_until_it_is_fixed_and_accepted(project):
    broken = project.load()
    case = save_case(broken, {"id": "a", "mw": "1,5"}, "comma")
    assert (case.status, case.can_accept) == ("raised", False)
    with pytest.raises(ValueError, match="gives no record to accept"):
        accept_case(broken, "comma")

    fixed = project.load(mw='float(raw["mw"].replace(",", "."))')
    assert statuses(fixed) == {"comma": "no expected record"}
    accept_case(fixed, "comma")

    assert statuses(fixed) == {"comma": "passed"}


def test_labels_stay_in_the_folder_and_never_replace_a_case(project):
    pipeline = project.load()
    labels = ["../../up", "up", "UP", "", "a\\b:c\0", "é" * 300]

    saved = [save_case(pipeline, ROWS[0], label).label for label in labels]

    assert saved == ["up", "up_2", "UP_3", "case", "a_b_c", "é" * 50]
    assert len(list((project.folder / FOLDER).glob("*.json"))) == 12
    with pytest.raises(LookupError, match="no case"):
        accept_case(pipeline, "../up")


def test_saving_leaves_the_row_alone_and_keeps_an_order_that_matters(project):
    raw = {"mw": "3", "id": "7"}

    case = save_case(project.load(mw="float(raw.pop(next(iter(raw))))"), raw)

    assert (case.status, json.loads(case.actual)["mw"]) == ("passed", 3)
    assert raw == {"mw": "3", "id": "7"}


def test_sets_and_bytes_have_one_written_form(project):
    fields = "tags: frozenset[str] = frozenset('hgfedcba')\n    blob: bytes = b'\\xff'"

    record = json.loads(save_case(project.load(field=fields), ROWS[0]).actual)

    assert (record["tags"], record["blob"]) == (list("abcdefgh"), "_w==")


def test_a_row_that_json_would_alter_is_refused(project):
    with pytest.raises(ValueError, match=r"raw\['day'\] is of type date"):
        save_case(project.load(), {**ROWS[0], "day": date(2024, 1, 1)})

    assert not (project.folder / FOLDER).exists()


def test_a_secret_reaches_no_case_file(project):
    register_secret("fixture-secret-1")

    case = save_case(project.load(), {"id": "fixture-secret-1", "mw": "1"})

    assert case.status == "passed"
    assert "secret" not in "".join(f.name + f.read_text() for f in case.folder.iterdir())


def test_data_stays_text_in_html(project):
    project.case(FOLDER, "a&b", raw={"id": "a<b>c</b> & d", "mw": "1"})

    html = run_fixtures(project.load())._repr_html_()

    assert "a&lt;b&gt;c&lt;/b&gt; &amp; d" in html
    assert "a&amp;b" in html


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("\ud800"),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=8,
    )
)
def test_canonical_json_round_trips(value):
    assert same(json.loads(canonical(value).encode()), value)


def test_true_is_not_one():
    assert not same({"a": [True]}, {"a": [1]})
