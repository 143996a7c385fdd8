"""The base class of records."""

from abc import ABCMeta
from typing import Any, ClassVar, cast

from pydantic import BaseModel, ConfigDict
from pydantic._internal._model_construction import ModelMetaclass

from workbench.records.define.identifiers import DOMAIN, SEMVER, fits

INJECTED_COLUMNS = ("esker_id", "esker_source_url", "esker_lineage_id")
CLASS_VARIABLES = ("DOMAIN_ID", "schema_version")


def is_being_unpickled(namespace: dict[str, Any]) -> bool:
    """cloudpickle makes a class with no body, and only then sets its attributes."""
    return namespace.keys() == {"__module__"}


class ModelType(ModelMetaclass):
    """Lets a model class stand for its pipeline in `trace` and `show`."""

    __pipeline__ = cast("Any", None)  # With an annotation, mypy would take it for a field.
    """The pipeline that it stands for, if any."""

    @property
    def _plan_(cls) -> Any:
        return cls._own_pipeline()._plan_

    def _own_pipeline(cls) -> Any:
        if cls.__pipeline__:
            return cls.__pipeline__
        raise TypeError(
            f"{cls.__name__} is the SCHEMA of no pipeline. Import or define its EskerPipeline."
        )

    def __new__(
        mcs, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any
    ) -> type:
        if is_being_unpickled(namespace):
            return ABCMeta.__new__(mcs, name, bases, namespace)
        return super().__new__(mcs, name, bases, namespace | {"__pipeline__": None}, **options)


class EskerModel(BaseModel, metaclass=ModelType):
    """A frozen pydantic model that declares `DOMAIN_ID` and `schema_version` as class variables."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    DOMAIN_ID: ClassVar[str]
    schema_version: ClassVar[str]

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        super().__pydantic_init_subclass__(**options)
        for name in (*cls.model_fields, *cls.model_computed_fields):
            if name in CLASS_VARIABLES:
                raise TypeError(
                    f"{cls.__name__}.{name} is declared as a field, so every row would store it. "
                    f"Write `{name}: ClassVar[str] = ...`."
                )
            if name in INJECTED_COLUMNS:
                raise TypeError(f"A run adds the column {name}. Rename {cls.__name__}.{name}.")
        # Inheriting another model's domain would put two shapes under one name.
        owner = next((base for base in cls.__mro__ if "DOMAIN_ID" in vars(base)), EskerModel)
        if owner is not cls and issubclass(owner, EskerModel):
            raise TypeError(f"{cls.__name__} must declare a DOMAIN_ID class variable")
        if not fits(DOMAIN, cls.DOMAIN_ID):
            raise TypeError(
                f"{cls.__name__}.DOMAIN_ID must be lowercase letters and digits in two or more "
                f"dotted parts, such as 'us.sec.companies', got {cls.DOMAIN_ID!r}"
            )
        if hasattr(cls, "schema_version") and not fits(SEMVER, cls.schema_version):
            raise TypeError(
                f"{cls.__name__}.schema_version must be like '1.0.0', got {cls.schema_version!r}"
            )

    @classmethod
    def declared_version(cls) -> str:
        """Its `schema_version`. Raises `ValueError` if it has none."""
        if not hasattr(cls, "schema_version"):
            raise ValueError(
                f'{cls.__name__} has no version. Add `schema_version: ClassVar[str] = "1.0.0"`.'
            )
        return cls.schema_version
