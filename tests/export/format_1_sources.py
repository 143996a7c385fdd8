"""The pipeline from which Workbench 0.2.0 wrote `generated-format-1-settings`."""

import pandas as pd
from pydantic import Field

import workbench as wb
import workbench.timeseries as ts

SETTINGS = {
    "dsn": "host=db user=me password=made-up-1 dbname=prices",
    "odbc": "Server=db;PWD=made-up-2;Database=prices",
    "url": "https://me:made-up#3@feed.test/?$$app_token=made-up-4&pageToken=2&area=PL",
    "db_pass": "made-up-5",
    "password": "made-up-6",
    "page_token": "first",
    "key": "cik",
    "options": {"headers": {"Authorization": "made-up-7", "X-Key": "made-up-8"}, "a": [[{"b": 1}]]},
}


@wb.component
class Declared(ts.DataSource):
    dsn: str
    odbc: str
    url: str
    db_pass: str
    password: str
    page_token: str
    key: str
    options: dict
    pin: str = Field(default="made-up-9", repr=False)

    def fetch(self, start, end):
        return pd.DataFrame({"price": 1.5}, pd.date_range(start, end, freq="6h"))


class Ordinary(ts.DataSource):
    path = "/v1/loads"
    calls = 0

    def __init__(self, inner, passphrase):
        self._inner, self.passphrase = inner, passphrase

    def fetch(self, start, end):
        self.calls += 1
        return pd.DataFrame({"load": 2.5}, pd.date_range(start, end, freq="6h"))


def pipeline(**changes):
    sources = [Declared(**SETTINGS | changes), Ordinary(Declared(**SETTINGS), "made-up-10")]
    return ts.DataPipeline(sources, timezone="Europe/Warsaw")
