"""Reading a generated year: generation XML over HTTP, and a clean CSV file.

Run as a module, this is the server. It prints its URL, and ends when its input is closed.
"""

import sys
from functools import cache

import numpy as np
import pandas as pd
import requests  # noqa: F401  Imports are not measured.

from tests.entsoe_platform import KEY, document, platform, requests_sent_to, series
from tests.peer import ask_peer, peer
from tests.servers import serve

START, END = pd.Timestamp("2023-12-31T23:00Z"), pd.Timestamp("2024-12-31T23:00Z")
STEP = pd.Timedelta(minutes=15)
PLANTS = {"A75": range(1, 18), "A69": (16, 18, 19)}


@cache
def generation(kind, start, end):
    steps = np.arange((start - START) // STEP, (end - START) // STEP)
    labels = (
        "<inBiddingZone_Domain.mRID>10Y1001A1001A82H</inBiddingZone_Domain.mRID>"
        "<MktPSRType><psrType>B{:02}</psrType></MktPSRType>"
    )
    return document(
        *(
            series(start, end, "PT15M", values.round(2).tolist(), labels.format(plant), "A03")
            for plant in PLANTS[kind]
            for values in [500 * plant * (1.1 + np.sin(steps / (9 + plant)))]
        )
    )


def entsoe_source(url):
    from workbench.timeseries.sources.entsoe import EntsoeSource

    return lambda: EntsoeSource("DE_LU", KEY, ["generation"], base_url=url).fetch(START, END)


def peer_entsoe_source(url):
    source_class = peer.EntsoeSource

    def fetch():
        with requests_sent_to(url):
            result = ask_peer(lambda: source_class("DE_LU", KEY, ["generation"]).fetch(START, END))
        if isinstance(result, Exception):
            raise SystemExit(f"the peer raised {result!r}")
        return result

    return fetch


def csv_source(path):
    from workbench.timeseries import CsvSource

    return lambda: CsvSource(path).fetch(START, END)


def pandas_csv(path):
    def read():
        frame = pd.read_csv(path, index_col="datetime")
        return frame.set_axis(pd.to_datetime(frame.index, utc=True, format="ISO8601"))

    return read


def assert_same_results(url, path):
    for ours, theirs, shape in (
        (entsoe_source(url)(), peer_entsoe_source(url)(), (35_136, 20)),
        (csv_source(path)(), pandas_csv(path)(), (35_136, 12)),
    ):
        assert ours.shape == shape
        ours.index, theirs.index = ours.index.as_unit("us"), theirs.index.as_unit("us")
        pd.testing.assert_frame_equal(ours, theirs, check_like=True, check_freq=False)


if __name__ == "__main__":
    route = platform(lambda query, start, end: generation(query["documentType"], start, end))
    with serve({"/api": route}) as server:
        print(server.url("/api"), flush=True)
        sys.stdin.read()
