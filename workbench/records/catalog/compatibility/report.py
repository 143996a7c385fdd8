"""A schema's changes, and whether its version owns up to them."""

from dataclasses import dataclass, field
from typing import Any, Literal

from workbench.records.catalog.errors import CatalogError

Bump = Literal["major", "minor", "patch"]
_BUMPS: tuple[Bump, ...] = ("major", "minor", "patch")


@dataclass(frozen=True, repr=False)
class CompatReport:
    """How a schema differs from an earlier one, and whether its `new_version` says so.

    The changes are listed as `breaking` or `additive`.
    """

    breaking: list[str] = field(default_factory=list)
    additive: list[str] = field(default_factory=list)
    old_version: str | None = None
    """`None` before a first release, and for a bare JSON Schema."""
    new_version: str | None = None

    @property
    def compatible(self) -> bool:
        """Whether no change is breaking."""
        return not self.breaking

    @property
    def required_bump(self) -> Bump:
        """The part of the version that must go up."""
        return "major" if self.breaking else "minor" if self.additive else "patch"

    @property
    def bump(self) -> Bump | Literal["none", "lower"] | None:
        """The step that the versions take, if both are known."""
        if self.old_version is None or self.new_version is None:
            return None
        old, new = _precedence(self.old_version), _precedence(self.new_version)
        if new <= old:
            return "none" if new == old else "lower"
        return "major" if new[0] > old[0] else "minor" if new[1] > old[1] else "patch"

    @property
    def ok(self) -> bool:
        """Whether `push` would accept it."""
        match self.bump:
            case None:
                return self.compatible
            case "lower":
                return False
            case "none":
                return self.required_bump == "patch"
            case bump:
                return _BUMPS.index(bump) <= _BUMPS.index(self.required_bump)

    @property
    def required_version(self) -> str | None:
        """The lowest version that would be accepted."""
        if self.old_version is None or self.required_bump == "patch":
            return self.old_version
        major, minor = _precedence(self.old_version)[:2]
        return f"{major + 1}.0.0" if self.breaking else f"{major}.{minor + 1}.0"

    @property
    def verdict(self) -> str:
        """Whether a push is accepted, and if not, which version it needs."""
        if self.ok:
            return "accepted"
        remedy = f"Set the version to {self.required_version}."
        if self.bump == "lower":
            return f"refused: versions only go up. {remedy}"
        return f"refused: needs a {self.required_bump} bump" + (f". {remedy}" if self.bump else "")

    def __repr__(self) -> str:
        if self.bump:
            step = {"none": "same version", "lower": "lower version"}.get(self.bump, self.bump)
            parts = [f"{self.old_version} to {self.new_version}", step]
        else:
            first = self.new_version and not (self.breaking or self.additive)
            parts = [f"{self.new_version}", "first release"] if first else []
        changes = [f"  breaking: {change}" for change in self.breaking]
        changes += [f"  additive: {change}" for change in self.additive]
        return "\n".join([" · ".join([*parts, self.verdict]), *changes])


class IncompatibleSchemaError(CatalogError, ValueError):
    """A push was refused for its version. `report` holds the details."""

    def __init__(self, report: CompatReport) -> None:
        super().__init__(report)
        self.report = report


def _precedence(version: str) -> tuple[Any, ...]:
    """A sort key. A pre-release comes before its release, and build labels do not count."""
    core, _, pre_release = version.partition("+")[0].partition("-")
    labels = [(0, int(part)) if part.isdigit() else (1, part) for part in pre_release.split(".")]
    return (*map(int, core.split(".")), not pre_release, labels)
