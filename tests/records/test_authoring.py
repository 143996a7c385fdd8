from datetime import date
from functools import cached_property
from typing import ClassVar

import pytest
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from tests.records.generated import define, named, source_of, stored
from tests.servers import serve
from workbench import records
from workbench.records import EskerModel, EskerPipeline, pipeline

GOOD = {"ref": "xx.parts@1.2.0", "url": "parts.json", "entity_type": "part", "key": "code"}


class Plain:
    code: str

    @classmethod
    def transform(cls, raw):
        return cls(code=raw["code"])


class Part(EskerModel):
    DOMAIN_ID: ClassVar[str] = "xx.parts"
    schema_version: ClassVar[str] = "1.2.0"
    code: str


def declare(without=None, **changes):
    body = {
        "DOMAIN_ID": "xx.parts",
        "PIPELINE_VERSION": "3.0.0",
        "SOURCE": source_of([{"code": "a"}]),
        "SCHEMA": Part,
        "_ENTITY_TYPE": "part",
        "_KEY": "code",
        "transform": lambda self, raw: Part(**raw),
        "__module__": __name__,
    } | changes
    body.pop(without, None)
    return type(EskerPipeline)("Parts", (EskerPipeline,), body)


def test_decorator_returns_a_frozen_model_and_registers_its_pipeline():
    model = pipeline(**GOOD, cadence="daily")(Plain)

    built = records.registered()["xx.parts"]
    assert (model.__name__, model.DOMAIN_ID, model.declared_version()) == (
        "Plain",
        "xx.parts",
        "1.2.0",
    )
    assert (built.__name__, built.PIPELINE_VERSION, built.cadence) == (
        "XxPartsPipeline",
        "1.2.0",
        "daily",
    )
    assert (built.SOURCE.__name__, built.SOURCE.SOURCE_ID) == ("XxPartsSource", "xx.parts")
    assert built.defining_file.name == "test_authoring.py"
    with pytest.raises(ValidationError, match="frozen"):
        model(code="a").code = "b"
    with pytest.raises(ValidationError, match="extra_forbidden"):
        model(code="a", other=1)


def test_optional_arguments_reach_the_request_and_the_manifest(tmp_path):
    with serve({"/parts": b'[{"code": "a"}]'}) as server:
        options = {"source_id": "depot", "pipeline_version": "4.0.0", "user_agent": "me/1"}
        result = records.run(
            pipeline(**GOOD | {"url": server.url("/parts")}, **options)(Plain), tmp_path
        )

    assert server.requests[0].headers["User-Agent"] == "me/1"
    assert (result.manifest.source_id, result.manifest.pipeline_version) == ("depot", "4.0.0")


def test_a_user_agent_reaches_a_source_class_too():
    class Parts(records.BulkJsonSource):
        URL = "parts.json"

    model = pipeline(**GOOD | {"url": None, "source": Parts}, user_agent="me/1")(Plain)

    assert records.resolve(model).SOURCE().http_client().headers["User-Agent"] == "me/1"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ref": "parts"}, "ref must be '<domain>@<semver>', got 'parts'"),
        ({"ref": "xx.parts@1.0"}, "ref must be"),
        ({"ref": "xx.my_parts@1.0.0"}, "ref must be"),
        ({"entity_type": "Part2"}, r"entity_type must match /\^\[a-z\]\+\$/, got 'Part2'"),
        ({"url": None}, "exactly one of `url=` or `source=`"),
        ({"source": records.BulkCsvSource}, "exactly one of"),
        ({"url": None, "source": "parts.json"}, "subclass of EskerSource"),
        ({"key": "serial"}, "key='serial' is not a field on Plain"),
        ({"key": ("code", "serial")}, "key='serial' is not a field"),
        ({"key": ()}, r"key=\(\) is not a field"),
    ],
)
def test_bad_arguments_are_refused_at_definition(change, message):
    with pytest.raises(TypeError, match=message):
        pipeline(**GOOD | change)(Plain)

    assert not records.registered()


@pytest.mark.parametrize(
    ("decorated", "message"),
    [
        (Part, "decorates plain classes; use the explicit three-class form"),
        (type("Bare", (), {"transform": Plain.transform}), "Bare must declare at least one field"),
        (type("Idle", (), {"__annotations__": {"code": str}}), "Idle must define `transform"),
        (type("Bound", (Plain,), {"transform": lambda self, raw: raw}), "as a classmethod"),
    ],
)
def test_bad_classes_are_refused(decorated, message):
    with pytest.raises(TypeError, match=message):
        pipeline(**GOOD)(decorated)


def test_decorated_class_keeps_defaults_validators_helpers_and_bases(tmp_path):
    class Dated:
        made: date = date(2020, 1, 1)

        def label(self):
            return self.made.isoformat()

    @pipeline(**GOOD | {"url": None}, source=source_of([{"code": " a ", "n": 2}]))
    class Bolt(Dated):
        model_config = ConfigDict(str_strip_whitespace=True)
        PER_BOX: ClassVar[int] = 10
        schema_version: str = "9.9.9"
        DOMAIN_ID: str = "other.domain"
        code: str
        pieces: int = Field(gt=0)
        tags: list[str] = Field(default_factory=list)

        @field_validator("code")
        @classmethod
        def shout(cls, code):
            return code.upper()

        @model_validator(mode="after")
        def whole_boxes(self):
            assert self.boxes * self.PER_BOX == self.pieces
            return self

        @cached_property
        def boxes(self):
            return self.pieces // self.PER_BOX

        def label(self):
            return f"{self.code} {super().label()}"

        @staticmethod
        def unpack(boxes):
            return boxes * Bolt.PER_BOX

        @classmethod
        def transform(cls, raw):
            return cls(code=raw["code"], pieces=cls.unpack(raw["n"]))

    found = stored(Bolt, tmp_path)

    assert found.frame.iloc[0, :-3].to_dict() == {
        "made": date(2020, 1, 1),
        "code": "A",
        "pieces": 20,
        "tags": [],
    }
    assert found.manifest.schema_version == "1.2.0"
    assert Bolt(code="b", pieces=10).label() == "B 2020-01-01"
    with pytest.raises(ValidationError):
        Bolt(code="b", pieces=7)


def test_quoted_annotations_may_name_local_classes(tmp_path):
    class Size(BaseModel):
        mm: int

    @pipeline(**GOOD | {"url": None}, source=source_of([{"code": "a", "size": {"mm": 3}}]))
    class Nut(Plain):
        size: "Size | None"

        @classmethod
        def transform(cls, raw):
            return cls(**raw)

    assert stored(Nut, tmp_path).frame["size"].tolist() == [{"mm": 3}]


@pytest.mark.parametrize(
    "name", ["DOMAIN_ID", "PIPELINE_VERSION", "SOURCE", "SCHEMA", "_ENTITY_TYPE", "_KEY"]
)
def test_each_required_class_variable_is_named_when_missing(name):
    with pytest.raises(TypeError, match=f"^Parts must declare a {name} class variable$"):
        declare(without=name)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DOMAIN_ID", "yy.parts"),
        ("PIPELINE_VERSION", "3"),
        ("SOURCE", source_of([])()),
        ("SCHEMA", Plain),
        ("_ENTITY_TYPE", "a b"),
        ("_KEY", "serial"),
        ("ROW_GROUP_SIZE", 0),
    ],
)
def test_a_wrong_class_variable_is_named(name, value):
    with pytest.raises(TypeError, match=f"Parts.{name} must"):
        declare(**{name: value})


def test_every_way_of_naming_a_pipeline_gives_the_same_run(tmp_path, monkeypatch):
    monkeypatch.setenv("ESKER_OUTPUT_DIR", str(tmp_path))
    parts = records.register(declare())

    results = [records.run(way) for way in (Part, parts, parts(), "xx.parts")]
    results += [parts().run(), parts.run()]

    assert {(r.path, repr(r)) for r in results} == {
        (tmp_path / "xx.parts.parquet", "<RunResult xx.parts@1.2.0: 1 record>")
    }


def test_an_instance_runs_with_its_own_state(tmp_path):
    instance = declare(transform=lambda self, raw: Part(code=self.prefix + raw["code"]))()
    instance.prefix = "x"

    assert records.read(instance.run(tmp_path).path).frame["code"].tolist() == ["xa"]


def test_a_model_needs_its_own_domain_or_one_from_a_plain_base():
    class Home:
        DOMAIN_ID: ClassVar[str] = "xx.homes"

    class House(Home, EskerModel):
        rooms: int

    with pytest.raises(TypeError, match="Spare must declare a DOMAIN_ID"):

        class Spare(Part):
            pass

    with pytest.raises(ValueError, match="House has no version"):
        House.declared_version()


@pytest.mark.parametrize(
    ("field", "message"),
    [("schema_version", r"schema_version: ClassVar\[str\]"), ("esker_id", "Rename Odd.esker_id")],
)
def test_reserved_names_cannot_be_fields(field, message):
    body = {"DOMAIN_ID": "xx.odd", "__annotations__": {field: str}, "__module__": __name__}

    with pytest.raises(TypeError, match=message):
        type(EskerModel)("Odd", (EskerModel,), body | {field: "1.0.0"})


@pytest.mark.parametrize(
    ("template", "name", "url"),
    [
        (
            "https://h.test/{name}?x=1",
            "a/b?c=d&e#f g",
            "https://h.test/a%2Fb%3Fc%3Dd%26e%23f%20g?x=1",
        ),
        ("https://h.test/{name}", "{day}", "https://h.test/%7Bday%7D"),
        ("https://h.test/{day.year}/{day:%m}/{name:0>3}", "7", "https://h.test/2024/03/007"),
        ("{name}#{day}", "https://h.test/a", "https://h.test/a#2024-03-01"),
        ("https://h.test/{note}", "a", "https://example.test/rows"),
        ("https://h.test/{name}?token=hunter22", "a", "https://h.test/a?token=***"),
    ],
)
def test_url_templates_keep_values_as_text(template, name, url, tmp_path):
    row = {"name": name, "day": "2024-03-01", "note": None}
    model = define([row], {"day": date, "note": str | None}, source_url=template)

    assert stored(model, tmp_path).frame["esker_source_url"].tolist() == [url]


def test_a_template_with_an_unknown_field_fails_before_the_fetch(tmp_path):
    rows = iter(named("a"))
    model = define(rows, {"id": int}, source_url="https://h.test/{serial}")

    with pytest.raises(KeyError) as caught:
        records.run(model, tmp_path)

    assert caught.value.args[0] == (
        "source_url template 'https://h.test/{serial}' references field 'serial' "
        "which is not on Thing (available: ['id', 'name'])"
    )
    assert list(rows) == named("a")
