import importlib
import sys

import pytest

from workbench import records

DEFINITION = """
from __future__ import annotations
from datetime import date
from workbench.records import pipeline

@pipeline("xx.{domain}@1.0.0", url="rows.json", entity_type="row", key="name")
class {name}:
    name: str
    day: date | None = None

    @classmethod
    def transform(cls, raw: dict) -> {name}:
        return cls(name={expression})
"""


def code(domain="rows", name="Row", expression="raw['name']"):
    return DEFINITION.format(domain=domain, name=name, expression=expression)


def transformed(pipeline):
    return records.resolve(pipeline)().transform({"name": "a"}).name


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes an importable file."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        importlib.invalidate_caches()

    yield write
    for name in [name for name in sys.modules if name.startswith("made_")]:
        del sys.modules[name]


def test_running_a_cell_again_replaces_its_pipeline():
    notebook = {"__name__": "cells"}
    exec(code(), notebook)
    earlier = notebook["Row"]

    exec(code(expression="raw['name'].upper()"), notebook)

    assert list(records.registered()) == ["xx.rows"]
    assert [transformed(way) for way in ("xx.rows", notebook["Row"], earlier)] == ["A", "A", "a"]
    assert records.resolve("xx.rows").defining_file is None


def test_reloading_a_module_replaces_its_pipeline_even_if_renamed(write):
    write("made_rows.py", code())
    module = importlib.import_module("made_rows")
    write("made_rows.py", code(name="Renamed", expression="'new'"))

    importlib.reload(module)

    assert transformed("xx.rows") == "new"


def test_two_modules_cannot_claim_one_domain(write):
    write("made_first.py", code())
    write("made_second.py", code(expression="'second'"))
    importlib.import_module("made_first")

    with pytest.raises(ValueError, match=r"made_second.Row claims .*'xx.rows'.* made_first.Row"):
        importlib.import_module("made_second")

    assert transformed("xx.rows") == "a"
    records.unregister("xx.rows")
    importlib.import_module("made_second")
    assert transformed("xx.rows") == "second"


def test_two_classes_of_one_file_cannot_claim_one_domain(write):
    pasted = code(name="Pasted").replace("from __future__ import annotations", "")
    write("made_rows.py", code() + pasted)

    with pytest.raises(ValueError, match=r"made_rows\.Pasted claims"):
        importlib.import_module("made_rows")


def test_broken_entry_points_do_not_hide_the_others(write):
    write("made_broken.py", "1 / 0")
    write("made_exits.py", "raise SystemExit(3)")
    write("made_rows.py", code())
    write("made_package/__init__.py", "")
    write("made_package/pipeline.py", code(domain="packaged"))
    write("made-1.dist-info/METADATA", "Name: made\nVersion: 1\n")
    entries = "a = made_broken\nb = made_exits\nc = made_rows\nd = made_package\n"
    write("made-1.dist-info/entry_points.txt", f"[esker.pipelines]\n{entries}")

    assert transformed("xx.rows") == "a"
    failures = records.discover_pipelines()

    assert list(records.registered()) == ["xx.packaged", "xx.rows"]
    assert [(f.name, type(f.error)) for f in failures] == [
        ("a", ZeroDivisionError),
        ("b", SystemExit),
    ]
    with pytest.raises(records.UnknownDomainError, match=r"'xx.row'.*'xx.rows'.*made_broken"):
        records.resolve("xx.row")
