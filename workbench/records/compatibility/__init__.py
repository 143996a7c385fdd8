"""Whether a new schema can follow an old one, and the version bump that it needs."""

from workbench.records.compatibility.checking import check, check_against
from workbench.records.compatibility.report import CompatReport, IncompatibleSchemaError

__all__ = ["CompatReport", "IncompatibleSchemaError", "check", "check_against"]
