"""A user's folder of record pipelines, on a local file of generated rows."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from workbench.records.loading import load_pipelines

ROWS = [{"id": "a", "mw": "1.5"}, {"id": "b", "mw": "20"}, {"id": "c", "mw": "20"}]
HEADER = """\
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated
from pydantic import Field
from workbench.records import pipeline
"""
PIPELINE = """

@pipeline({ref!r}, url={url!r}, entity_type={entity_type!r}, key={key!r})
class {name}:
    code: str
    mw: float
    {field}

    @classmethod
    def transform(cls, raw):
        {before}
        return cls(code=raw["id"], mw={mw})
"""


@dataclass
class Project:
    folder: Path

    def serve(self, rows):
        (self.folder / "rows.json").write_text(json.dumps(rows))

    def source(self, ref="test.plants@1.0.0", **changes):
        defaults = {"name": "Plant", "field": "", "before": "", "mw": 'float(raw["mw"])'}
        defaults |= {"url": str(self.folder / "rows.json"), "entity_type": "plant", "key": "code"}
        return PIPELINE.format(ref=ref, **defaults | changes)

    def write(self, file="plants.py", *, also="", **changes):
        path = self.folder / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(HEADER + self.source(**changes) + also, encoding="utf-8")
        return path

    def load(self, file="plants.py", **changes):
        [pipeline] = load_pipelines(self.write(file, **changes)).values()
        return pipeline

    def case(self, folder, label, raw=ROWS[0], expected=None):
        """Files as a person would type them. `False` leaves one out."""
        folder = self.folder / folder
        folder.mkdir(parents=True, exist_ok=True)
        expected = {"code": "a", "mw": 1.5} if expected is None else expected
        for kind, value in (("raw", raw), ("expected", expected)):
            if value is not False:
                (folder / f"{kind}_{label}.json").write_text(json.dumps(value))


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for variable in ("ESKER_CATALOG", "ESKER_OUTPUT_DIR", "ESKER_CACHE_DIR"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("ESKER_CONSUMER_CACHE_DIR", str(tmp_path / "downloads"))
    monkeypatch.setattr("workbench.records.define.registry._REGISTRY", {})
    project = Project(tmp_path)
    project.serve(ROWS)
    yield project
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
