"""`@pipeline`: a model, a source and a pipeline from one plain class."""

import inspect
import os
import sys
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any, dataclass_transform

from pydantic import BaseModel, Field

from workbench.engine.params.code.class_body import body_of, own_annotations
from workbench.records.define.base_pipeline import key_fields
from workbench.records.define.identifiers import DOMAIN, ENTITY_TYPE, SEMVER, fits
from workbench.records.define.model import CLASS_VARIABLES, EskerModel, ModelType
from workbench.records.define.registry import register
from workbench.records.pipelines import EskerPipeline, PipelineType
from workbench.records.sources import BulkJsonSource, EskerSource


@dataclass_transform(kw_only_default=True, field_specifiers=(Field,))
def pipeline(
    ref: str,
    *,
    entity_type: str,
    key: str | Sequence[str],
    url: str | os.PathLike[str] | None = None,
    source: type[EskerSource] | None = None,
    source_url: str | None = None,
    source_id: str | None = None,
    pipeline_version: str | None = None,
    cadence: str | None = None,
    user_agent: str | None = None,
    checks: Sequence[Any] = (),
) -> Callable[[type], Any]:
    """Register a class of fields and a `transform` classmethod, and return it as a model.

    `ref` is `<domain>@<semver>`. `key` names the field, or fields, that identify a record.
    `source_url` is a template for each record's own URL, such as `https://host/{cik}`.
    `checks`, such as `wb.checks.Unique("id")`, must pass before a run replaces the output.

    >>> from pathlib import Path
    >>> _ = Path("towns.json").write_text('[{"Name": "Hel"}]')
    >>> @pipeline("pl.towns@1.0.0", entity_type="town", key="name", url="towns.json")
    ... class Town:
    ...     name: str
    ...
    ...     @classmethod
    ...     def transform(cls, raw):
    ...         return cls(name=raw["Name"])
    >>> wb.records.read(wb.records.run(Town).path).frame["name"].tolist()
    ['Hel']
    """
    domain, _, version = str(ref).partition("@")
    if not (fits(DOMAIN, domain) and fits(SEMVER, version)):
        raise TypeError(f"@pipeline ref must be '<domain>@<semver>', got {ref!r}")
    if not fits(ENTITY_TYPE, entity_type):
        raise TypeError(f"@pipeline entity_type must match /^[a-z]+$/, got {entity_type!r}")
    if (url is None) == (source is None):
        raise TypeError("@pipeline requires exactly one of `url=` or `source=`")
    if not (source is None or (isinstance(source, type) and issubclass(source, EskerSource))):
        raise TypeError(f"@pipeline source must be a subclass of EskerSource, got {source!r}")
    stem = "".join(part.capitalize() for part in domain.split("."))

    def decorate(plain: type) -> type[EskerModel]:
        _check_class(plain)
        model = _make_model(plain, domain, version)
        _resolve_annotations(model, sys._getframe(1))
        for name in key_fields(key):
            if name not in model.model_fields:
                raise TypeError(f"@pipeline key={name!r} is not a field on {plain.__name__}")
        home = {"__module__": plain.__module__}
        named = {"SOURCE_ID": source_id, "USER_AGENT": user_agent}
        given = {name: value for name, value in named.items() if value}
        if url is not None:
            settings = {"URL": os.fspath(url), "SOURCE_ID": domain} | given
            fetcher = type(f"{stem}Source", (BulkJsonSource,), home | settings)
        elif source:
            fetcher = type(source.__name__, (source,), home | given) if given else source
        declarations = {
            "DOMAIN_ID": domain,
            "PIPELINE_VERSION": pipeline_version or version,
            "SOURCE": fetcher,
            "SCHEMA": model,
            "_ENTITY_TYPE": entity_type,
            "_KEY": key if isinstance(key, str) else tuple(key),
            "_SOURCE_URL_TEMPLATE": source_url,
            "_DECORATED": True,
            "cadence": cadence,
            "CHECKS": checks,
            "transform": staticmethod(model.transform),
        }
        built: Any = PipelineType(f"{stem}Pipeline", (EskerPipeline,), home | declarations)
        register(built)
        return model

    return decorate


def _check_class(plain: type) -> None:
    if not isinstance(plain, type) or issubclass(plain, BaseModel):
        raise TypeError(
            "@pipeline decorates plain classes; use the explicit three-class form when "
            "subclassing EskerModel directly."
        )
    annotated = {name for base in plain.__mro__ for name in own_annotations(base)}
    if not annotated.difference(CLASS_VARIABLES):
        raise TypeError(f"@pipeline class {plain.__name__} must declare at least one field")
    if not isinstance(inspect.getattr_static(plain, "transform", None), classmethod):
        raise TypeError(
            f"@pipeline class {plain.__name__} must define `transform(cls, raw) -> cls` "
            "as a classmethod"
        )


def _make_model(plain: type, domain: str, version: str) -> Any:
    namespace = body_of(plain)
    namespace |= {
        "__qualname__": plain.__qualname__,
        "__annotations__": {
            name: annotation
            for name, annotation in namespace["__annotations__"].items()
            if name not in CLASS_VARIABLES
        },
        "DOMAIN_ID": domain,
        "schema_version": version,
    }
    bases = (*(base for base in plain.__bases__ if base is not object), EskerModel)
    # Otherwise pydantic would look for quoted names among this function's variables.
    return ModelType(plain.__name__, bases, namespace, __pydantic_reset_parent_namespace__=False)


def _resolve_annotations(model: type[EskerModel], caller: FrameType) -> None:
    """Quoted annotations may name the caller's local variables. Later names wait for first use."""
    if not model.__pydantic_complete__:
        names = {**caller.f_globals, **caller.f_locals}
        model.model_rebuild(raise_errors=False, _types_namespace=names)
