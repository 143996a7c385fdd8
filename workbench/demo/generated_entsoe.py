"""The generated market, written as the ENTSO-E Transparency Platform writes its replies."""

from collections.abc import Mapping
from functools import cache

import pandas as pd

from workbench.demo.generated_market import market

_POLAND = "10YPL-AREA-----S"
_STEP = pd.Timedelta(minutes=15)
_SERIES = {
    ("A44", None): ("price", "<currency_Unit.name>EUR</currency_Unit.name>"),
    ("A65", "A16"): ("load_actual", ""),
    ("A65", "A01"): ("load_forecast", ""),
    ("A69", "A01"): ("wind_forecast", "<MktPSRType><psrType>B19</psrType></MktPSRType>"),
}
_NO_DATA = (
    "<Acknowledgement_MarketDocument><Reason><code>999</code>"
    "<text>No matching data found: the generated market is PL in 2024.</text>"
    "</Reason></Acknowledgement_MarketDocument>"
)


def entsoe_reply(query: Mapping[str, str]) -> str:
    """Raises `KeyError` or `ValueError` if the query lacks its document type or its range."""
    start, end = (
        pd.to_datetime(query[bound], format="%Y%m%d%H%M", utc=True)
        for bound in ("periodStart", "periodEnd")
    )
    series = _SERIES.get((query["documentType"], query.get("processType")))
    if not series or _POLAND not in query.values():
        return _NO_DATA
    column, labels = series
    values = _market_in_utc()[column]
    values = values[(values.index >= start) & (values.index < end)]
    if values.isna().all():
        return _NO_DATA
    root, tag = ("Publication", "price.amount") if column == "price" else ("GL", "quantity")
    points = "".join(
        f"<Point><position>{position}</position><{tag}>{value}</{tag}></Point>"
        for position, value in enumerate(values, 1)
        if pd.notna(value)
    )
    return (
        f"<{root}_MarketDocument><TimeSeries>{labels}<curveType>A01</curveType><Period>"
        f"<timeInterval><start>{values.index[0]:%Y-%m-%dT%H:%MZ}</start>"
        f"<end>{values.index[-1] + _STEP:%Y-%m-%dT%H:%MZ}</end></timeInterval>"
        f"<resolution>PT15M</resolution>{points}</Period></TimeSeries></{root}_MarketDocument>"
    )


@cache
def _market_in_utc() -> pd.DataFrame:
    return market().tz_convert("UTC")
