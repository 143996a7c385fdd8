"""Whether a new schema can follow an old one, and the version bump that it needs."""

from workbench.records.catalog.compatibility.report import CompatReport, IncompatibleSchemaError
from workbench.records.catalog.compatibility.shapes import check, check_against

__all__ = ["CompatReport", "IncompatibleSchemaError", "check", "check_against"]
