"""The five day-ahead markets of Lago, Marcjasz, De Schutter and Weron (2021)."""

import os
from collections.abc import Mapping
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import pandas as pd
from pydantic import BeforeValidator, Field

from workbench.engine import context
from workbench.engine.lookahead.timing import Known
from workbench.engine.params.component import component
from workbench.engine.wording import stretch
from workbench.timeseries.sources.base import KNOWN_HELP, BaseUrl, DataSource
from workbench.timeseries.sources.zenodo import checked_copy
from workbench.timeseries.time.dates import resolve_range

ZENODO = "https://zenodo.org"
RECORD = 4624805


class _Market(NamedTuple):
    columns: dict[str, str]
    """Each forecast's name, by a word of its header."""
    zone: str
    test_period: tuple[str, str]


_MARKETS = {
    "NP": _Market(
        {"load": "load_forecast", "wind": "wind_forecast"},
        "Etc/GMT-1",
        ("2016-12-27", "2018-12-24"),
    ),
    "PJM": _Market(
        {"system": "load_forecast", "zonal": "zonal_load_forecast"},
        "Etc/GMT+5",
        ("2016-12-27", "2018-12-24"),
    ),
    "FR": _Market(
        {"load": "load_forecast", "generation": "generation_forecast"},
        "Etc/GMT-1",
        ("2015-01-04", "2016-12-31"),
    ),
    "BE": _Market(
        {"load": "load_forecast_fr", "generation": "generation_forecast_fr"},
        "Etc/GMT-1",
        ("2015-01-04", "2016-12-31"),
    ),
    "DE": _Market(
        {"load": "load_forecast_amprion", "wind": "wind_solar_forecast"},
        "Etc/GMT-1",
        ("2016-01-04", "2017-12-31"),
    ),
}


@component
class EpftoolboxBenchmarkSource(DataSource):
    """Six years of hourly prices and two forecasts, downloaded from Zenodo once."""

    dataset: Annotated[
        Literal["NP", "PJM", "FR", "BE", "DE"],
        BeforeValidator(lambda name: name.strip().upper() if isinstance(name, str) else name),
    ] = Field(description="The market.")
    cache_dir: str | Path | None = Field(
        default=None, description="The folder for the download. Default: under `~/.cache`."
    )
    prefix: str = Field(default="", description="Names become `<prefix>_<name>`.")
    base_url: BaseUrl | None = Field(default=None, description=f"A server to use for {ZENODO}.")
    known: Known = Field(default=None, kw_only=True, description=KNOWN_HELP)

    @property
    def index_timezone(self) -> str:
        """The fixed offset at which every day has the file's 24 rows."""
        return _MARKETS[self.dataset].zone

    @property
    def test_period(self) -> tuple[str, str]:
        """The first and last day on which the paper compares forecasts."""
        return _MARKETS[self.dataset].test_period

    def _known_(self) -> Mapping[str, str]:
        # The paper takes both forecasts to be at hand when the bids are made.
        return {"price": "D-1 13:00", "*_forecast*": "D-1 10:00"}

    def fetch(self, start: pd.Timestamp, end: pd.Timestamp) -> pd.DataFrame:
        start, end = resolve_range(start, end, None)
        record = f"{self.base_url or ZENODO}/api/records/{RECORD}"
        path = self._folder / f"{self.dataset}.csv"
        frame = self._read(checked_copy(record, path), path)
        first, last = frame.index[0], frame.index[-1]
        details = {"local copy": str(path), "time zone": self.index_timezone}
        context.report_provenance(context.Provenance(record, details, span=(first, last)))
        rows = frame[(frame.index >= start) & (frame.index < end)]
        if rows.empty and context.current() is None:  # A pipeline says so itself.
            span = f"{stretch(first, last)} UTC"
            context.log(f"The {self.dataset} benchmark has rows only from {span}.", "warning")
        return rows.add_prefix(f"{self.prefix}_") if self.prefix else rows

    @property
    def _folder(self) -> Path:
        if self.cache_dir is not None:
            return Path(self.cache_dir).expanduser()
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        # Another server's files must never be taken for Zenodo's.
        server = sha256(self.base_url.encode()).hexdigest()[:12] if self.base_url else "zenodo"
        return folder / "workbench" / "benchmark" / server

    def _read(self, content: bytes, path: Path) -> pd.DataFrame:
        try:
            table = pd.read_csv(BytesIO(content), index_col=0)
            if table.empty or table.shape[1] != 3:
                raise ValueError("it should hold rows of a time, a price and two forecasts")
            names = {table.columns[0]: "price"}
            for word, name in _MARKETS[self.dataset].columns.items():
                found = [header for header in table.columns[1:] if word in header.lower()]
                if len(found) != 1 or found[0] in names:
                    raise ValueError(f"exactly one forecast should have {word!r} in its header")
                names[found[0]] = name
            stamps = pd.to_datetime(table.index, format="ISO8601")
            if stamps.tz or not (stamps.is_monotonic_increasing and stamps.is_unique):
                raise ValueError("its times should increase, and have no UTC offset")
            index = stamps.tz_localize(self.index_timezone).tz_convert("UTC").rename("datetime")
            return table[list(names)].rename(columns=names).astype("float64").set_axis(index)
        except ValueError as error:
            raise ValueError(
                f"{path} is not the {self.dataset} benchmark: {error}. "
                "Delete it and check `base_url`, or read it with CsvSource."
            ) from None
