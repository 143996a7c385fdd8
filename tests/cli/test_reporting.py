from pathlib import Path

import pytest

import workbench.timeseries as ts
from tests.cli.test_assets import FILE
from tests.cli.test_records import workbench
from tests.cli.test_timeseries import RUN, SOURCE, add
from tests.cli.test_timeseries import folder as folder
from tests.export.test_report import body
from tests.record_projects import ROWS
from tests.record_projects import project as project


@pytest.fixture
def fetches(monkeypatch):
    made, fetch = [], ts.CsvSource.fetch
    monkeypatch.setattr(ts.CsvSource, "fetch", lambda *given: made.append(1) or fetch(*given))
    return made


def test_one_fetch_gives_the_same_output_and_a_report(fetches):
    add("transformers", "LagTransformer", "{columns: price}")

    ran = workbench(f"{RUN} -o a.csv --history 1h --report r.html")

    assert (ran.exit_code, len(fetches)) == (0, 1)
    assert "LagTransformer" in body(Path("r.html"))
    workbench(f"{RUN} -o b.csv --history 1h")
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()


@pytest.mark.parametrize(("policy", "code"), [("raise", 1), ("warn", 0)])
def test_a_failed_check_is_reported_and_still_follows_on_invalid(policy, code):
    check = "validators:\n- {class: CoverageValidator, params: {columns: price}}\n"
    Path("p.yaml").write_text(f"on_invalid: {policy}\n{SOURCE}{check}")

    ran = workbench(f"{RUN} -o a.csv --report r.html")

    assert (ran.exit_code, Path("a.csv").exists()) == (code, not code)
    assert "The data failed its checks" in ran.stderr
    assert "22 hours missing" in body(Path("r.html"))


@pytest.mark.parametrize("name", ["in.csv", "a.csv", "mine.html"])
def test_a_report_over_another_file_is_refused_before_the_fetch(name, fetches):
    Path("mine.html").write_text("mine")

    ran = workbench(f"{RUN} -o a.csv --report {name}")

    assert (ran.exit_code, fetches, "Choose another" in ran.stderr) == (1, [], True)


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        (RUN, 0, "CsvSource"),
        ("run plants.py", 0, "Finished with 1 finding"),
        ("run shop.py:once", 0, "rates"),
        ("run shop.py:daily --window 2024-01-03", 1, "ZeroDivisionError"),
    ],
)
def test_a_preview_of_any_form_writes_only_the_report(project, line, code, said):
    project.serve([*ROWS, {"id": "d", "mw": "n/a"}])
    project.write()
    Path("shop.py").write_text(FILE)

    assert workbench(f"{line} --preview --report r.html").exit_code == code
    assert said in body(Path("r.html"))
    assert not {"lake", "output"} & {path.name for path in Path().iterdir()}


@pytest.mark.parametrize(
    "line",
    ["run plants.py --samples 3", f"{RUN} --preview", f"{RUN} --preview --report r -o a"],
)
def test_report_options_that_do_not_go_together_are_wrong_arguments(line):
    assert workbench(line).exit_code == 2
