"""Taking over what version 0.2.0 cached for the built-in sources, under the names it gave them."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

from workbench.engine.params.parameters import is_builtin
from workbench.engine.time.clock import HOUR, Clock, to_wall
from workbench.timeseries.cache.piece import Piece
from workbench.timeseries.scope import RunScope
from workbench.timeseries.sources.base import DataSource
from workbench.timeseries.sources.calendar import CalendarSource
from workbench.timeseries.sources.calendar.public_holidays import LARGEST_REGIONS
from workbench.timeseries.sources.keys import declared_config
from workbench.timeseries.sources.open_meteo import OpenMeteoSource
from workbench.timeseries.sources.open_meteo.runs import MODELS, Reading

_SOURCES = ("EntsoeSource", "OpenMeteoSource", "CalendarSource")
"""Local tables are read again. So are users' sources, whose old names left out their variables."""


class ABCMeta(tuple[str, ...]):
    """How that version saw a class: by the name of its type, and the names of its bases."""


def released_folder(source: DataSource, scope: RunScope) -> str | None:
    """Under `.cache/sources`."""
    if not is_builtin(source) or (name := type(source).__name__) not in _SOURCES:
        return None
    if _answered_otherwise(source):
        return None
    bases = ABCMeta((name, "FollowsPipelineZone", "DataSource", "ABC", "object"))
    return _digest([[bases, {}], [declared_config(source, scope)], scope.timezone, "0.2.0"])[:32]


def released_identity(source: DataSource, scope: RunScope) -> str | None:
    """In a piece beside a cache file."""
    folder = released_folder(source, scope)
    return folder and _digest([folder, _digest([])])


def _answered_otherwise(source: DataSource) -> bool:
    """Then what that version kept is left where it is, and is not served."""
    if isinstance(source, CalendarSource):
        by_region = source.country in LARGEST_REGIONS and not source.region
        return by_region or bool(source.school_holidays)
    if not isinstance(source, OpenMeteoSource):
        return False
    readings = {Reading.of(variable, source.model) for variable in source.columns}
    if any(reading.ends_interval for reading in readings):
        return True
    if source.api == "single_runs":
        return False
    # It knew a model by the start of its name, and took radiation for any other variable.
    was_known = source.model.startswith(("icon_", "ecmwf_ifs", "gfs_", "jma_"))
    misread = was_known != (source.model in MODELS) or source.model == "icon_mix"
    return misread or any(reading.solar for reading in readings)


def lost_no_warning(source: DataSource, piece: Piece) -> bool:
    """That version stored none, so an answer that may have come with one is fetched again."""
    if not isinstance(source, CalendarSource):
        return True
    from holidays import country_holidays

    # It also gave ordinary days for the years whose holidays are not known.
    known, (start, end) = country_holidays(source.country), piece.asked
    if start.year < known.start_year or end.year > known.end_year:
        return False
    # And it kept to the hours of UTC where the local ones start at half past.
    stamps = Clock(piece.frame.index).instants
    if ((to_wall(stamps, source.market_timezone) - stamps) % HOUR).any():
        return False
    named_regimes = isinstance(source.regimes, tuple | list)
    return not (named_regimes or piece.frame.select_dtypes("number").isna().any(axis=None))


def _digest(value: Any) -> str:
    return hashlib.sha256("".join(f"{part}\0" for part in _parts(value)).encode()).hexdigest()


def _parts(value: Any) -> Iterator[str]:
    yield type(value).__name__
    if isinstance(value, Mapping | list | tuple):
        for member in value.items() if isinstance(value, Mapping) else value:
            yield from _parts(member)
        yield "end"
    else:
        yield repr(value)
