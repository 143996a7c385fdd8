import os

import pytest
import typer

from workbench.cli.commands.lab import prepare


def test_tutorials_are_copied_but_never_over_an_edit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tour = tmp_path / "workbench-tutorials" / "tour.ipynb"

    prepare([])
    assert "A tour of Workbench" in tour.read_text("utf-8")
    tour.write_text("mine")
    prepare([])

    assert tour.read_text() == "mine"


@pytest.mark.parametrize(("user", "allowed"), [(0, ["--allow-root"]), (1000, [])])
def test_further_arguments_go_to_jupyterlab(tmp_path, monkeypatch, user, allowed):
    monkeypatch.setattr(os, "geteuid", lambda: user, raising=False)

    assert prepare(["--port", "9000", "--notebook-dir", str(tmp_path)]) == [
        "--port",
        "9000",
        *allowed,
        f"--ServerApp.root_dir={tmp_path}",
        "--LabApp.default_url=/lab/tree/workbench-tutorials/tour.ipynb",
    ]


def test_a_folder_that_cannot_hold_the_tutorials_is_explained(tmp_path, capsys):
    (tmp_path / "workbench-tutorials").touch()

    with pytest.raises(typer.Exit):
        prepare([f"--notebook-dir={tmp_path}"])

    assert "Cannot write the tutorials" in capsys.readouterr().err
