"""What to ask for each type of data, and which column each series of the reply belongs to."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from workbench.timeseries.sources.entsoe.codes import EIC_CODES, PRODUCTION_TYPES
from workbench.timeseries.sources.entsoe.currencies import currency_of

DataType = Literal["price", "load", "generation", "transfer_capacity", "installed_capacity"]

DAILY_COLUMNS = {"A60": "load_forecast_daily_min", "A61": "load_forecast_daily_max"}


@dataclass(frozen=True, eq=False)
class Query:
    subject: str
    parameters: Mapping[str, str]
    name: str
    """Of its column. A series' plant type takes the place of `{}`."""
    grid: Literal["published", "price", "daily", "yearly"] = "published"
    currency: str | None = None

    def column(self, labels: Mapping[str, str]) -> str | None:
        """`None` for a series that is not wanted."""
        if self.grid == "daily":
            return DAILY_COLUMNS.get(labels.get("businessType", ""))
        if self.grid == "price":
            if self.currency and currency_of(labels) not in (self.currency, ""):
                return None
            # Sequence 2 is a separate auction (EXAA), and contract A07 an intraday one.
            sequence = labels.get("classificationSequence_AttributeInstanceComponent.position", "1")
            contract = labels.get("contract_MarketAgreement.type", "A01")
            return self.name if (sequence, contract) == ("1", "A01") else None
        code = labels.get("psrType", "unknown")
        plant = PRODUCTION_TYPES.get(code, code.lower())
        used = "outBiddingZone_Domain.mRID" in labels and "inBiddingZone_Domain.mRID" not in labels
        return self.name.format(f"{plant}_consumption" if used else plant)


def queries(
    kind: DataType, area: str, neighbours: Sequence[str], currency: str | None
) -> Iterator[Query]:
    code = EIC_CODES[area]

    def process(document: str, process: str, domain: str = "in_Domain") -> dict[str, str]:
        return {"documentType": document, "processType": process, domain: code}

    match kind:
        case "price":
            asked = {"documentType": "A44", "in_Domain": code, "out_Domain": code}
            # Intraday auctions would count towards the 100 series that a reply may hold.
            asked["contract_MarketAgreement.type"] = "A01"
            yield Query("prices", asked, "price", "price", currency)
        case "load":
            actual, day_ahead, week_ahead = (
                process("A65", each, "outBiddingZone_Domain") for each in ("A16", "A01", "A31")
            )
            yield Query("actual load", actual, "load_actual")
            yield Query("load forecast", day_ahead, "load_forecast")
            yield Query("week-ahead load forecast", week_ahead, "", "daily")
        case "generation":
            yield Query("generation", process("A75", "A16"), "generation_{}")
            yield Query("generation forecast", process("A69", "A01"), "generation_{}_forecast")
        case "installed_capacity":
            column = "installed_capacity_{}"
            yield Query("installed capacity", process("A68", "A33"), column, "yearly")
        case "transfer_capacity":
            for neighbour in neighbours:
                other = EIC_CODES[neighbour]
                for way, origin, target in (("export", code, other), ("import", other, code)):
                    asked = {
                        "documentType": "A61",
                        "contract_MarketAgreement.Type": "A01",
                        "out_Domain": origin,
                        "in_Domain": target,
                    }
                    name = f"transfer_capacity_{way}_{neighbour.lower()}"
                    yield Query(f"{way} capacity with {neighbour}", asked, name)


def deadlines(day_zone: str) -> dict[str, str]:
    """When each column must be published, with its article of Regulation (EU) No 543/2013."""
    # The auction's day is Brussels' everywhere, but a grid operator's is its own.
    clock = "Europe/Brussels" + f", days in {day_zone}" * (day_zone != "Europe/Brussels")
    return {
        "price": "D-1 13:00 Europe/Brussels",  # 12(2)(d): an hour after the gate closes, at noon.
        "load_actual": "+1h",  # 6(2)(a)
        "load_forecast": f"D-1 10:00 {clock}",  # 6(2)(b)
        "load_forecast_daily_*": f"D-3 10:00 {clock}",  # 6(2)(c): on Friday, for the next week.
        "generation_*": "+1h",  # 16(2)(b)
        "generation_*_forecast": f"D-1 18:00 {clock}",  # 14(2)(d)
        # No deadline is confirmed for these two, so they get cautious times. The annex's hour
        # before the gate closes is for offered capacity, and we ask for the forecast one.
        "transfer_capacity_*": f"D 00:00 {day_zone}",
        "installed_capacity_*": "+0h",
    }
