"""Building a record pipeline in forms."""

from workbench.authoring.records.draft import RecordDraft
from workbench.authoring.records.items import RecordField, RecordSettings, RecordSource
from workbench.authoring.records.resuming import resume_records
from workbench.authoring.records.starting import start_records

__all__ = [
    "RecordDraft",
    "RecordField",
    "RecordSettings",
    "RecordSource",
    "resume_records",
    "start_records",
]
