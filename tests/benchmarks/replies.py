"""A loopback server of generated ENTSO-E and Open-Meteo replies.

It prints its URL, and ends when its input is closed.
"""

import json
import sys
import zlib
from functools import cache, lru_cache
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd

from tests.entsoe_platform import document, platform, series
from tests.servers import serve
from workbench.timeseries.sources.open_meteo.runs import Reading

QUARTER_HOUR = pd.Timedelta(minutes=15)
PLANTS = {"A75": range(1, 18), "A69": (16, 18, 19)}
_PLANT_LABELS = (
    "<inBiddingZone_Domain.mRID>10YPL-AREA-----S</inBiddingZone_Domain.mRID>"
    "<MktPSRType><psrType>B{:02}</psrType></MktPSRType>"
)


def wave(steps, number):
    return (500 * number * (1.1 + np.sin(steps / (9 + number)))).round(2).tolist()


@lru_cache(64)
def generation(kind, start, end):
    steps = np.arange(start.value // QUARTER_HOUR.value, end.value // QUARTER_HOUR.value)
    return document(
        *(
            series(start, end, "PT15M", wave(steps, plant), _PLANT_LABELS.format(plant), "A03")
            for plant in PLANTS[kind]
        )
    )


@cache
def forecasts(target):
    """A value depends on its variable and hour alone: the peer chooses other model runs."""
    query = parse_qs(urlsplit(target).query)
    first, last = (np.datetime64(query[side][0]) for side in ("start_date", "end_date"))
    hours = np.arange(first, last + 1, dtype="M8[h]")
    hourly = {"time": hours.astype("M8[m]").astype(str).tolist()}
    for name in query["hourly"]:
        variable = name.partition("_previous_day")[0]
        # The peer leaves a sum on the end of its hour, so those are the same at every hour.
        times = hours.astype(int) * (not Reading.of(variable, "").ends_interval)
        phase = zlib.crc32(variable.encode())
        hourly[name] = (50 + 40 * np.sin((times + phase) / 4)).round(1).tolist()
    return json.dumps({"utc_offset_seconds": 0, "hourly": hourly})


if __name__ == "__main__":
    routes = {"/v1/forecast": lambda request: forecasts(request.target)}
    # A route for each library, so that neither uses up the other's requests per minute.
    for side in ("workbench", "peer"):
        routes[f"/{side}"] = platform(lambda query, *span: generation(query["documentType"], *span))
    with serve(routes) as server:
        print(server.url(""), flush=True)
        sys.stdin.read()
