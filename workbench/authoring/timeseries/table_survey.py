"""Setting a time-series draft's source and zone by what its table shows."""

from dataclasses import replace
from typing import TYPE_CHECKING

from workbench.authoring.draft import Draft, Item
from workbench.io.text import TableError
from workbench.timeseries.silence import silenced
from workbench.timeseries.sources.tables import survey
from workbench.timeseries.sources.tables.file_source import FileSource
from workbench.timeseries.sources.tables.frame import FrameSource
from workbench.timeseries.sources.tables.parquet import ParquetSource
from workbench.timeseries.sources.tables.survey import Survey
from workbench.timeseries.transformers.timezone import TimezoneTransformer

if TYPE_CHECKING:
    from workbench.authoring.timeseries.draft import TimeSeriesDraft

TableSource = FileSource | ParquetSource | FrameSource


def surveyed(draft: "TimeSeriesDraft") -> "TimeSeriesDraft":
    """With what its table shows, if its one source can now read it."""
    sources = draft.enabled("sources")
    if len(sources) != 1 or not isinstance(sources[0], FileSource | ParquetSource):
        return replace(draft, zone="given", notes=()) if sources else draft
    found = look_at(sources[0])
    return informed(draft, found) if isinstance(found, Survey) else draft


def following_zone(draft: "TimeSeriesDraft", before: Draft) -> "TimeSeriesDraft":
    """In the zone that its one source has just been given, if it was in the source's old one."""
    old, new = (
        [getattr(source, "timezone", None) for source in each.enabled("sources")]
        for each in (before, draft)
    )
    was_in_step = old == [draft.enabled("pipeline")[0].timezone]
    if not (was_in_step and len(new) == 1 and new != old and new[0]):
        return draft
    note = f"The pipeline's time zone is now {new[0]} too. Settings can choose another."
    return replace(_in_zone(draft, new[0]), notes=[note])


def look_at(source: TableSource) -> Survey | Exception:
    try:
        with silenced():
            if isinstance(source, FileSource):
                return survey.survey_csv(source)
            if isinstance(source, ParquetSource):
                return survey.survey_parquet(source.path)
            return survey.survey_frame(source.df)
    except (OSError, TableError) as error:
        return error


def informed(draft: "TimeSeriesDraft", found: Survey) -> "TimeSeriesDraft":
    """Whatever the user has set already stays."""
    source = next(item for item in draft.items["sources"] if item.enabled)
    own_zone = source.value.timezone
    unset = {name: v for name, v in found.options.items() if not getattr(source.value, name)}
    draft = draft.changed(source.id, value=replace(source.value, **unset))
    if zone := draft.enabled("pipeline")[0].timezone or own_zone or found.zone.zone:
        draft = _in_zone(draft, zone)
    notes = [note for note in ("" if own_zone else found.zone.note, found.note) if note]
    return replace(draft, zone="proposed", notes=notes)


def _in_zone(draft: "TimeSeriesDraft", zone: str) -> "TimeSeriesDraft":
    settings = draft.items["pipeline"][0]
    draft = draft.changed(settings.id, value=replace(settings.value, timezone=zone))
    if any(isinstance(item.value, TimezoneTransformer) for item in draft.by_id().values()):
        return draft
    # Sources deliver UTC, in which later steps would count days that are not the file's.
    return draft.inserted("transformers", 0, Item(TimezoneTransformer()))
