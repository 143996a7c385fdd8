import json
import sys

import pytest

from tests.record_projects import project as project
from workbench.records.loading import load_pipelines


def test_a_file_named_like_another_module_does_not_replace_it(project):
    assert project.load("json.py").DOMAIN_ID == "test.plants"
    assert sys.modules["json"] is json


@pytest.mark.parametrize("target", ["top/pack", "top/pack/pipeline.py"])
def test_a_package_can_use_relative_imports(project, target):
    project.write("top/pack/pipeline.py", also="from ..units import SCALE\n")
    (project.folder / "top/units.py").write_text("SCALE = 1")
    for folder in ("top", "top/pack"):
        (project.folder / folder / "__init__.py").touch()

    assert list(load_pipelines(target)) == ["test.plants"]


def test_imported_pipelines_count_only_for_a_file_without_its_own(project):
    project.write()
    project.write("sites.py", ref="test.sites@1.0.0", name="Site", also="from plants import Plant")
    (project.folder / "both.py").write_text("from sites import Plant, Site")

    assert list(load_pipelines("sites.py")) == ["test.sites"]
    assert list(load_pipelines("both.py")) == ["test.plants", "test.sites"]
