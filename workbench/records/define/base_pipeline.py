"""What a record pipeline declares, which is all that its runs and previews need of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from workbench.records.define.model import EskerModel
from workbench.records.sources import EskerSource


class BasePipeline(ABC):
    """Every record pipeline derives from it through `EskerPipeline`."""

    DOMAIN_ID: ClassVar[str]
    """Names the dataset, as in `us.sec.companies`."""
    PIPELINE_VERSION: ClassVar[str]
    """The version of this code, for the manifest."""
    SOURCE: ClassVar[type[EskerSource]]
    """Yields the raw rows."""
    SCHEMA: ClassVar[type[EskerModel]]
    """The model of a record."""
    _ENTITY_TYPE: ClassVar[str]
    _KEY: ClassVar[str | tuple[str, ...]]
    _SOURCE_URL_TEMPLATE: ClassVar[str | None] = None
    ROW_GROUP_SIZE: ClassVar[int] = 10_000
    """The number of rows that are written to Parquet at a time."""
    CHECKS: ClassVar[Sequence[Any]] = ()
    """What the records as a whole must pass before they replace the output."""
    cadence: ClassVar[str | None] = None
    """How often it should run, for `is_due`."""
    defining_file: ClassVar[Path | None] = None
    """The file that defines the pipeline; `None` in a notebook."""
    is_unlisted: ClassVar[bool] = False
    """It stands apart from the registry, where another pipeline may have its domain."""
    run: Callable[..., Any]
    _plan_: Callable[..., Any]

    @abstractmethod
    def transform(self, raw: Any) -> EskerModel:
        """Turn one raw row into one record."""

    @classmethod
    def key_fields(cls) -> tuple[str, ...]:
        """The fields that identify a record."""
        return key_fields(cls._KEY)


def key_fields(key: Any) -> tuple[str, ...]:
    return tuple(key) if isinstance(key, tuple | list) and key else (key,)
