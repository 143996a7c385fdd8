"""The contract of a source, and the parameters that sources share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import copy
from typing import Annotated, Any, ClassVar, Self

import pandas as pd
from pydantic import AfterValidator, Field

from workbench.engine.lookahead.timing import Known, TimingError, by_pattern
from workbench.engine.plan.captions import KnownTimes
from workbench.io.secrets import secrets_in
from workbench.timeseries.scope import RunScope

KNOWN_HELP = "When values are known, for look-ahead: such as 'D-1 13:00', '+1h' or 'always'."


def _checked_url(url: str) -> str:
    url = url.strip()
    # It is shown, saved and used as a cache key.
    if secrets_in(url):
        raise ValueError("holds a key or password. Put a login in ~/.netrc instead")
    if not url.startswith(("http://", "https://")) or "?" in url:
        raise ValueError("should start with http:// or https://, and have no query")
    return url.rstrip("/")


BaseUrl = Annotated[str, AfterValidator(_checked_url)]
"""The address of a server that stands in for a public service."""


class DataSource(ABC):
    """The base of every source. Subclass it and write `fetch`.

    A source that is a `@component` takes `known=`: one time, or one for each pattern of columns.
    Any other class gets it by `with_known`.
    """

    always_shown: ClassVar[tuple[str, ...]] = ()
    """The parameters that its repr shows even at their defaults."""
    _shared_fields: ClassVar[Mapping[str, Any]] = {
        "known": (Known, Field(default=None, kw_only=True, description=KNOWN_HELP))
    }
    drops_empty_tail: ClassVar[bool] = False
    """Whether a run leaves out its last rows if they hold no value, with a cache or without."""
    is_computed: ClassVar[bool] = False
    """Whether it has rows for any time, as a calendar does, so that they show no data to exist."""

    @abstractmethod
    def fetch(self, start: pd.Timestamp, end: pd.Timestamp) -> pd.DataFrame | None:
        """The rows from `start` up to `end`, on a UTC index. Surplus rows are cut off later.

        A row's values must not depend on the range asked for.
        """

    def with_known(self, known: str | Mapping[str, str]) -> Self:
        """A copy that says when its values are known, as in `MySource().with_known("+1h")`."""
        times = by_pattern(known)
        if _given_times(self) is None:
            raise TimingError(
                f"{type(self).__name__} uses its attribute `known` for something else. Rename "
                "that, or give the times to `lookahead(known=)`."
            )
        timed = copy(self)
        object.__setattr__(timed, "known", known if isinstance(known, str) else times)
        return timed

    def get_cache_config(self) -> dict[str, Any] | None:
        """Every setting that affects the output, as JSON values; `None` if it is never cached."""
        return None

    def column_periods(self) -> Mapping[str, str]:
        """How long one value lasts, such as `"1D"` or `"YS"`, where the spacing cannot tell."""
        return {}

    def _known_(self) -> Mapping[str, str]:
        """When its values are published, by pattern of columns. The user's `known=` comes first.

        The narrowest pattern that matches counts, with or without the `prefix`, and a pattern
        may match nothing. `D-1 13:00 Europe/Brussels` reads both day and time in that zone.
        """
        return {}

    def _unkeyed_(self) -> tuple[str, ...]:
        return () if _given_times(self) is None else ("known",)

    def _required_details(self) -> Mapping[str, str]:
        """Facts of its provenance. A cached answer that says otherwise is not served."""
        return {}

    def _accounted_for(self, frame: pd.DataFrame) -> pd.DataFrame:
        """False for each cell that should have a value and has none. A cache asks for it again."""
        return frame.notna()

    def _expected_columns(self) -> list[str]:
        """Those that are a hole from end to end when an answer leaves them out."""
        return list(self.column_periods())

    def _review(self, frame: pd.DataFrame, span: tuple[Any, Any]) -> None:  # noqa: B027
        """Warn of what the answer for a whole range shows, however it was put together."""


def known_times(source: DataSource, scope: RunScope) -> KnownTimes:
    """What a trace keeps of when the source's values are known."""
    if not isinstance(source, DataSource):
        return KnownTimes()
    with scope.active():
        declared, periods = dict(source._known_()), dict(source.column_periods())
        prefix = getattr(source, "prefix", None)
        zones = (getattr(source, name, None) for name in ("index_timezone", "cache_timezone"))
        zone = next((each for each in zones if isinstance(each, str)), None)
    prefix = prefix if isinstance(prefix, str) else ""
    return KnownTimes(_given_times(source) or {}, declared, periods, prefix, zone)


def _given_times(source: DataSource) -> dict[str, str] | None:
    """`None` where a user's class has an attribute `known` that means something else."""
    try:
        return by_pattern(getattr(source, "known", None))
    except TimingError:
        return None


def without_empty_tail(frame: pd.DataFrame) -> pd.DataFrame:
    filled = frame.notna().any(axis=1).to_numpy().nonzero()[0]
    return frame.iloc[: filled[-1] + 1 if len(filled) else 0]
