import sys
from pathlib import Path

import pytest

import workbench as wb
from tests.generated_code import run_code
from tests.record_drafts import code_of, run_cell, start
from workbench import records
from workbench.export.code import CodeError, to_code

HELPERS = """\
import math
import re as regex
from workbench import records

UNUSED = 1
FACTORS = {"kW": 1}
FACTORS["MW"] = 1000

def kilowatts(text):
    number, unit = regex.split(" ", text)
    return float(number) * FACTORS[unit]

class Plants(records.BulkJsonSource):
    URL = "plants.json"
"""
MODEL = """
# One row for each plant.
@records.pipeline("pl.plants@1.0.0", source=Plants, entity_type="plant", key="code")
class Plant:
    code: str
    kw: float

    @classmethod
    def transform(cls, raw):
        return cls(code=raw["id"], kw=kilowatts(raw["power"]))  # Net.
"""
THREE_CLASSES = """
class Plant(records.EskerModel):
    DOMAIN_ID = "pl.plants"
    schema_version = "1.0.0"
    code: str
    kw: float

class PlantPipeline(records.EskerPipeline):
    DOMAIN_ID, PIPELINE_VERSION, SOURCE, SCHEMA = "pl.plants", "1.0.0", Plants, Plant
    _ENTITY_TYPE = "plant"
    _KEY = "code"

    def transform(self, raw):
        return Plant(code=raw["id"], kw=kilowatts(raw["power"]))
"""


@pytest.fixture(autouse=True)
def own_folder_and_registry(monkeypatch, tmp_path):
    monkeypatch.setattr("workbench.records.define.registry._REGISTRY", {})
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    Path("plants.json").write_text('[{"id": "a", "power": "2 MW"}]')
    yield
    sys.modules.pop("copied_plants", None)


def kilowatts_from(code):
    records.unregister("pl.plants")
    return wb.trace(run_cell(code)["pipeline"]).result["kw"].tolist()


@pytest.mark.parametrize("cells", [[HELPERS + MODEL], [HELPERS, MODEL], [HELPERS, THREE_CLASSES]])
def test_the_code_has_what_the_pipeline_uses_and_nothing_else(cells):
    namespace = run_cell("")
    for cell in cells:
        run_cell(cell, namespace)

    code = to_code(namespace["Plant"])

    assert kilowatts_from(code) == [2000]
    assert "UNUSED" not in code
    assert "math" not in code
    assert cells[-1].endswith(THREE_CLASSES) or MODEL in code


def test_the_builders_code_comes_back_as_it_is():
    draft = start([{"id": "a", "day": "2024-01-31"}]).draft

    assert to_code(draft.pipeline()) == code_of(draft)


def test_a_path_beside_the_module_is_still_found(monkeypatch, tmp_path_factory):
    beside = HELPERS.replace('"plants.json"', 'Path(__file__).parent / "plants.json"')
    Path("copied_plants.py").write_text(f"from pathlib import Path\n{beside}{MODEL}")
    code = to_code(records.load_pipelines("copied_plants.py")["pl.plants"])
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))

    assert kilowatts_from(code) == [2000]


def test_a_module_that_changed_since_it_was_loaded_is_reported():
    Path("copied_plants.py").write_text(HELPERS + MODEL)
    pipeline = records.load_pipelines("copied_plants.py")["pl.plants"]
    Path("copied_plants.py").write_text(HELPERS + MODEL.replace('"power"', '"output"'))

    with pytest.raises(CodeError, match="has changed"):
        to_code(pipeline)


def test_secrets_become_look_ups():
    settings = (
        '"https://example.org/?token=first-secret"\n    HEADERS = {"X-Api-Key": "2nd-secret"}'
    )

    code = to_code(run_cell(HELPERS.replace('"plants.json"', settings) + MODEL)["Plant"])

    assert "-secret" not in code
    assert 'HEADERS = {"X-Api-Key": os.environ["X_API_KEY"]}' in code


def test_a_value_that_cannot_be_written_is_reported():
    namespace = run_cell(HELPERS)
    run_cell(MODEL, namespace)
    namespace["kilowatts"] = iter([])

    with pytest.raises(CodeError):
        to_code(namespace["Plant"])


@pytest.mark.parametrize(
    "written",
    [
        'HEADERS = {}\n    HEADERS["X-Api-Key"] = "2nd-secret"',
        'USER, PASSWORD = "me", "2nd-secret"',
        'def __init__(self):\n        self.token = "2nd-secret"',
    ],
)
def test_a_secret_becomes_a_look_up_however_it_is_assigned(written):
    cell = HELPERS.replace('"plants.json"', f'"plants.json"\n    {written}')

    code = to_code(run_cell(cell + MODEL)["Plant"])

    assert "-secret" not in code
    assert "os.environ[" in code


SUBMODULES = "import wsgiref.headers\nimport wsgiref.util\n"
USES_BOTH = """
def kilowatts(text):
    return len(wsgiref.headers.Headers()) + len(wsgiref.util.guess_scheme({}))
"""


@pytest.mark.parametrize("cells", [[SUBMODULES + USES_BOTH], [SUBMODULES, USES_BOTH]])
def test_every_submodule_that_the_code_uses_is_imported(cells):
    scope = run_code(HELPERS)
    for cell in (*cells, MODEL):
        scope = run_code(cell, **scope)

    assert to_code(scope["Plant"]).startswith(SUBMODULES)


def test_two_pipelines_in_a_dag_can_both_use_the_decorator_by_its_own_name():
    model = MODEL.replace("@records.", "@")
    other = model.replace("class Plant", "class Unit").replace("pl.plants", "pl.units")
    scope = run_code(f"from workbench.records import pipeline\n{HELPERS}{model}{other}")
    assets = [wb.assets.from_pipeline(scope[name], key=name.lower()) for name in ("Plant", "Unit")]

    made = run_code(to_code(wb.assets.DAG(*assets)))["dag"]

    ids = [asset._wrapped.pipeline.DOMAIN_ID for asset in made.operations]
    assert ids == ["pl.plants", "pl.units"]
