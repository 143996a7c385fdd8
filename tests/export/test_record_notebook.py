import subprocess
import sys

import nbformat
import pytest

from tests.record_projects import project as project
from workbench.export import record_notebook
from workbench.records.fixtures import FixtureFailure, run_fixtures


def write(project, path, **changes):
    pipeline = project.load(**changes)
    tested = record_notebook.Tested(run_fixtures(pipeline), pipeline.defining_file)
    record_notebook.write_notebook([tested], path)


def nbval(path, cwd):
    command = [sys.executable, "-m", "pytest", "--nbval", "-q", str(path)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def test_the_notebook_passes_in_a_moved_project_until_the_transform_breaks(project):
    project.case("home/plants_fixtures", "it's", {"id": "ż", "mw": "2"}, {"code": "ż", "mw": 2})
    path = project.folder / "home/tests/deep/cases.ipynb"
    write(project, path, file="home/plants.py", before="print(id(raw))")
    nbformat.validate(nbformat.read(path, 4))
    (project.folder / "home").rename(project.folder / "moved")

    passing = nbval("moved/tests/deep/cases.ipynb", project.folder)
    project.write("moved/plants.py", mw='float(raw["mw"]) * 1000')
    failing = nbval("deep/cases.ipynb", project.folder / "moved/tests")

    assert passing.returncode == 0, passing.stdout
    assert "3 passed" in passing.stdout
    assert failing.returncode == 1
    assert '+  "mw": 2000.0' in failing.stdout
    # The stored record is compared too.
    assert "mismatch 'stdout'" in failing.stdout


def test_only_an_unedited_notebook_of_ours_is_replaced(project):
    project.case("plants_fixtures", "first")
    path = project.folder / "cases.ipynb"
    write(project, path)
    nbformat.write(nbformat.read(path, 4), path)  # As Jupyter saves it.
    project.case("plants_fixtures", "second")
    write(project, path)
    assert "second" in path.read_text()

    for content in (path.read_text().replace("# Fixtures", "# My notes"), "{}", "mine"):
        path.write_text(content)
        with pytest.raises(FileExistsError, match="another name"):
            write(project, path)
        assert path.read_text() == content


def test_failing_cases_give_no_notebook(project):
    project.case("plants_fixtures", "x", expected={})

    with pytest.raises(FixtureFailure):
        write(project, project.folder / "cases.ipynb")

    assert not (project.folder / "cases.ipynb").exists()
