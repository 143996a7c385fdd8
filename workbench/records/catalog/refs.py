"""The names of datasets and releases. Only checked names become paths."""

import re
from dataclasses import dataclass
from typing import Any, Self

from workbench.records.define.identifiers import DOMAIN, SEMVER, fits
from workbench.records.define.model import EskerModel
from workbench.records.define.registry import resolve

_OWNER = re.compile(r"(?=.{1,39}\Z)[a-z0-9]+(-[a-z0-9]+)*")
_REF = re.compile(
    rf"((?P<owner>[^/]*)/)?(?P<domain>{DOMAIN.pattern})"
    rf"(@(?P<version>{SEMVER.pattern}))?(#(?P<number>[0-9]{{1,9}}))?"
)


@dataclass(frozen=True)
class DatasetRef:
    """`[owner/]domain[@version][#release]`, as `owner`, `domain`, `version` and `number`."""

    domain: str
    owner: str | None = None
    version: str | None = None
    number: int | None = None

    def __post_init__(self) -> None:
        if self.owner is not None and not fits(_OWNER, self.owner):
            raise ValueError(
                f"An owner is 1 to 39 lowercase letters, digits and single inner hyphens, "
                f"not {self.owner!r}."
            )

    @classmethod
    def parse(cls, ref: Any) -> Self:
        """From text; a model or a pipeline stands for its domain."""
        if not isinstance(ref, str):
            is_model = isinstance(ref, type) and issubclass(ref, EskerModel)
            return cls((ref if is_model else resolve(ref)).DOMAIN_ID)
        if not (found := _REF.fullmatch(ref.strip())):
            raise ValueError(
                f"{ref!r} is not a ref. Write `[owner/]domain[@version][#release]`, "
                "as in 'us.sec.companies@1.0.0'."
            )
        number = int(found["number"]) if found["number"] else None
        return cls(found["domain"], found["owner"], found["version"], number)

    @property
    def dataset(self) -> str:
        """The owner and domain, without a version or release."""
        return f"{self.owner}/{self.domain}" if self.owner else self.domain

    def __str__(self) -> str:
        version = f"@{self.version}" if self.version else ""
        return self.dataset + version + ("" if self.number is None else f"#{self.number}")
