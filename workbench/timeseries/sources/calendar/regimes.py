"""Stretches of days in which a power market worked under different rules."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import pandas as pd

from workbench.engine.params.component import one_or_many
from workbench.engine.tables.column_errors import suggest_column
from workbench.timeseries.time.dates import Side, resolve_bound

Span = tuple[str, str | None]
"""The first and the last day, in ISO form. `None` means that it has not ended."""


class Regime(NamedTuple):
    name: str
    start: str
    end: str | None
    countries: str
    description: str
    source: str
    """The body responsible for the change."""
    ex_ante: bool = True
    """Whether the dates were known beforehand, so that a forecast may use them."""
    default: bool = True


_SDAC = "AT BE BG CZ DE DK ES FI FR GR HU IT NL NO PL PT RO SE SK"
_COUPLING = "The participating power exchanges and grid operators"

# fmt: off
_REGIMES = (
    Regime("de_at_split", "2018-10-01", None, "DE AT",
           "Austria has its own price, apart from Germany and Luxembourg.",
           "Bundesnetzagentur and E-Control"),
    Regime("brexit_decoupling", "2021-01-01", None, "GB IE",
           "Great Britain trades outside the European day-ahead auction.",
           "The United Kingdom and the European Union"),
    Regime("core_fb", "2022-06-09", None, "AT BE HR CZ FR DE HU LU NL PL RO SK SI",
           "Cross-border capacity in the Core region is flow-based.", "The Core grid operators"),
    Regime("nordic_fb", "2024-10-30", None, "DK FI NO SE",
           "Capacity between Nordic zones is flow-based.", "The Nordic grid operators"),
    Regime("sdac_15min_mtu", "2025-10-01", None, _SDAC,
           "The European day-ahead auction prices quarter-hours.", _COUPLING),
    Regime("sem_30min_mtu", "2025-10-01", None, "IE",
           "The Irish day-ahead auction prices half-hours.", "SEMOpx"),
    Regime("cwe_market_coupling", "2010-11-09", None, "BE FR DE NL",
           "Central Western Europe clears its day-ahead markets together.", _COUPLING),
    Regime("nwe_price_coupling", "2014-02-05", None, "BE FR DE NL DK SE NO FI PL",
           "North-Western Europe shares one day-ahead price calculation.", _COUPLING),
    Regime("gb_nwe_coupling", "2014-02-05", "2020-12-31", "GB",
           "Great Britain takes part in the North-Western European auction.", _COUPLING),
    Regime("swe_market_coupling", "2014-05-14", None, "ES PT FR",
           "Iberia clears together with North-Western Europe.", _COUPLING),
    Regime("cwe_flow_based", "2015-05-21", None, "BE FR DE NL",
           "Cross-border capacity in Central Western Europe is flow-based.", _COUPLING),
    Regime("isem_start", "2018-10-01", None, "IE",
           "The island of Ireland trades under the I-SEM design.", "The SEM Committee"),
    Regime("baltic_sync", "2025-02-09", None, "EE LV LT",
           "The Baltic grids run in step with Continental Europe.", "Elering, AST and Litgrid",
           default=False),
    Regime("cz_sk_hu_coupling_2012", "2012-09-12", None, "CZ SK HU",
           "Hungary clears together with Czechia and Slovakia.", _COUPLING),
    Regime("cee_4m_coupling", "2014-11-20", "2021-06-17", "CZ SK HU RO",
           "Four markets clear together, apart from the western auction.", _COUPLING),
    Regime("gr_dam_launch", "2020-11-01", None, "GR",
           "Greece runs a day-ahead market of the European design.", "HEnEx"),
    Regime("it_gr_coupling", "2020-12-16", None, "GR IT",
           "Greece is in the European auction through its link to Italy.", _COUPLING),
    Regime("bg_dam_launch", "2016-01-20", "2021-05-11", "BG",
           "Bulgaria's day-ahead market clears by itself.", "IBEX",
           ex_ante=False, default=False),
    Regime("gr_bg_coupling", "2021-05-12", None, "BG GR",
           "Bulgaria is in the European auction through its border with Greece.", _COUPLING),
    Regime("interim_coupling_project", "2021-06-18", None, "PL CZ SK HU AT DE RO",
           "The Czech, Slovak, Hungarian and Romanian markets clear with the west.", _COUPLING),
    Regime("bg_ro_coupling", "2021-10-28", None, "BG RO",
           "The auction allocates the border between Bulgaria and Romania.", _COUPLING),
    Regime("se_bidding_zones", "2011-11-01", None, "SE",
           "Sweden has four bidding zones.", "Svenska kraftnät"),
    Regime("it_zone_calabria", "2021-01-01", None, "IT",
           "Calabria is a bidding zone of its own.", "Terna and ARERA"),
    Regime("hmmcp_4000", "2022-05-11", None, _SDAC,
           "The day-ahead price may rise to 4,000 EUR/MWh.", "The nominated market operators"),
    Regime("hmmcp_min600", "2026-05-29", None, _SDAC,
           "The day-ahead price may fall to -600 EUR/MWh.", "The nominated market operators"),
    Regime("iberian_exception", "2022-06-15", "2023-12-31", "ES PT",
           "The cost of gas in Iberian power bids is capped.",
           "The governments of Spain and Portugal", ex_ante=False, default=False),
    Regime("de_nuclear_phaseout", "2023-04-15", None, "DE",
           "Germany's last nuclear plants have closed.", "The German federal government"),
    Regime("be_nuclear_doel3_tihange2", "2023-02-01", None, "BE",
           "The reactors Doel 3 and Tihange 2 have both closed.", "The Belgian federal government"),
    Regime("arenh", "2011-07-01", "2025-12-31", "FR",
           "Suppliers may buy French nuclear output at a regulated price.",
           "Commission de régulation de l'énergie"),
    Regime("pl_capacity_market", "2021-01-01", None, "PL",
           "Polish plants are paid for capacity as well as for energy.", "PSE"),
    Regime("war_ukraine", "2022-02-24", None, f"{_SDAC} GB IE CH",
           "The time since Russia's full-scale invasion of Ukraine.", "Public record",
           ex_ante=False, default=False),
)
# fmt: on

CATALOGUE = {regime.name: regime for regime in _REGIMES}
_LISTED = ["name", "start", "end", "countries", "ex_ante", "default", "description", "source"]


def list_regimes(country: str | None = None) -> pd.DataFrame:
    """The regimes that `CalendarSource(regimes=...)` knows by name: all, or one country's."""
    rows = [
        regime._asdict() | {"countries": regime.countries.split()}
        for regime in _REGIMES
        if country is None or applies(regime.name, country.strip().upper())
    ]
    return pd.DataFrame(rows, columns=_LISTED)


def applies(name: str, country: str) -> bool:
    return country in CATALOGUE[name].countries.split()


def spans(regimes: bool | Iterable[str] | Mapping[str, Span], country: str) -> Mapping[str, Span]:
    """The regimes that a `regimes=` value selects, in column order."""
    if isinstance(regimes, Mapping):
        return regimes
    if isinstance(regimes, bool):
        usual = [r.name for r in _REGIMES if r.default and applies(r.name, country)]
        regimes = usual if regimes else []
    return {name: (CATALOGUE[name].start, CATALOGUE[name].end) for name in regimes}


def read_regimes(value: Any) -> bool | tuple[str, ...] | dict[str, Span]:
    """Check a `regimes=` value, and bring its several spellings to one."""
    if isinstance(value, bool):
        return value
    if not isinstance(value, Iterable) or not one_or_many(value) or value == {}:
        raise ValueError("should be True, False, names from list_regimes(), or a dict of dates")
    if isinstance(value, Mapping):
        return {name: _read_span(name, dates) for name, dates in value.items()}
    for name in one_or_many(value):
        if not isinstance(name, str) or name not in CATALOGUE:
            hint = suggest_column(str(name), CATALOGUE)
            raise ValueError(f"{name!r} is not a regime. {hint}list_regimes() shows them all")
    return one_or_many(value)


def _read_span(name: Any, dates: Any) -> Span:
    if not isinstance(name, str) or not re.fullmatch(r"\w+", name, re.ASCII):
        raise ValueError(f"the name {name!r} may hold only letters, digits and '_'")
    if isinstance(dates, Mapping):
        known = dates.keys() <= {"start", "end"}
        pair = (dates.get("start"), dates.get("end")) if known else ()
    else:
        pair = tuple(dates) if isinstance(dates, list | tuple) else (dates, None)
    if len(pair) != 2 or pair[0] is None:
        raise ValueError(f"{name!r} needs a start date, a (start, end) pair or a dict of the two")
    start = _read_day(pair[0], "start")
    end = None if pair[1] is None else _read_day(pair[1], "end")
    if end is not None and end < start:
        raise ValueError(f"{name!r} ends on {end}, before it starts on {start}. Swap the dates")
    return start, end


def _read_day(value: Any, side: Side) -> str:
    first, after = resolve_bound(value, side, None), resolve_bound(value, "end", None)
    if resolve_bound(value, "start", None) == after:  # An instant stands for its own date.
        return (value if isinstance(value, datetime) else pd.Timestamp(value)).date().isoformat()
    return (first if side == "start" else after - pd.Timedelta(days=1)).date().isoformat()
