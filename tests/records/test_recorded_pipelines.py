"""Real files, served over loopback."""

import csv
import gzip
import json
from datetime import UTC, date, datetime
from typing import Annotated, ClassVar
from urllib.request import urlopen

import pandas as pd
import pytest
from pydantic import BaseModel, Field, HttpUrl

from tests.records.generated import stored
from tests.servers import serve
from workbench import records


@pytest.fixture
def server(recorded_data):
    files = {f"/{path.name}": path.read_bytes() for path in (recorded_data / "records").iterdir()}
    files["/tickers.json"] = gzip.decompress(files["/sec_company_tickers.json.gz"])
    with serve(files) as running:
        yield running


def rows_by_batch_url(found):
    batches = pd.DataFrame(found.lineage.model_dump(mode="json")["batches"])
    joined = found.frame.merge(
        batches, left_on="esker_lineage_id", right_on="lineage_id", validate="m:1"
    )
    counted = joined.groupby("source_url").size().to_dict()
    assert counted == dict(zip(batches["source_url"], batches["record_count"], strict=True))
    return counted


def test_sec_tickers_keep_and_count_their_repeated_keys(server, tmp_path):
    url = server.url("/tickers.json")

    @records.pipeline(
        "us.sec.filers@1.0.0",
        url=url,
        entity_type="corp",
        key="cik",
        source_url="https://h.test/?CIK={cik}",
    )
    class Filer:
        cik: Annotated[str, Field(pattern=r"^[0-9]{10}$")]
        ticker: Annotated[str, Field(min_length=1, max_length=10)]

        @classmethod
        def transform(cls, raw):
            return cls(cik=f"{raw['cik_str']:010}", ticker=raw["ticker"])

    found = stored(Filer, tmp_path)

    assert rows_by_batch_url(found) == {url: 10_061}
    assert found.manifest.repeated_key_count == 10_061 - 7_872
    assert list(found.frame.iloc[0, 1:4]) == [
        "NVDA",
        "esker:us:corp:0001045810",
        "https://h.test/?CIK=0001045810",
    ]


def test_treasury_yields_come_as_one_batch_a_year(server, tmp_path):
    urls = [server.url(f"/treasury_par_yield_{year}.csv") for year in (2021, 2022)]

    class Years(records.EskerSource):
        SOURCE_ID: ClassVar[str] = "treasury"

        def fetch_all(self):
            now = datetime.now(UTC)
            for url in urls:
                with urlopen(url, timeout=records.config.http_timeout()) as reply:
                    lines = reply.read().decode().splitlines()
                yield from (records.Fetched(row, url, now) for row in csv.DictReader(lines))

    class Curve(records.EskerModel):
        DOMAIN_ID: ClassVar[str] = "us.treasury.curves"
        schema_version: ClassVar[str] = "2.0.0"
        day: date
        four_months: float | None = None

    @records.register
    class Curves(records.EskerPipeline):
        DOMAIN_ID = Curve.DOMAIN_ID
        PIPELINE_VERSION = "2.0.0"
        SOURCE, SCHEMA = Years, Curve
        _ENTITY_TYPE, _KEY = "curve", "day"

        def transform(self, raw):
            day = datetime.strptime(raw["Date"], "%m/%d/%Y").date()
            return Curve(day=day, four_months=raw.get("4 Mo") or None)

    found = stored("us.treasury.curves", tmp_path)

    assert rows_by_batch_url(found) == {urls[0]: 251, urls[1]: 249}
    assert (len(found.frame), found.frame["four_months"].count()) == (500, 50)
    assert found.frame["esker_id"][0] == "esker:us:curve:2021-12-31"


class Length(BaseModel):
    feet: float | None
    meters: float | None


class Payloads(BaseModel):
    composite_fairing: dict[str, Length]
    option_1: str
    option_2: str | None = None


class Stage(BaseModel):
    burn_time_sec: int | None
    engines: int
    fuel_amount_tons: float
    reusable: bool
    cores: int | None = None
    payloads: Payloads | None = None
    thrust: dict[str, int] | None = None
    thrust_sea_level: dict[str, int] | None = None
    thrust_vacuum: dict[str, int] | None = None


class Engines(BaseModel):
    engine_loss_max: int | None
    isp: dict[str, int]
    layout: str | None
    number: int
    propellant_1: str
    propellant_2: str
    thrust_sea_level: dict[str, int]
    thrust_to_weight: float | None
    thrust_vacuum: dict[str, int]
    type: str
    version: str


class Legs(BaseModel):
    material: str | None
    number: int


class Weight(BaseModel):
    id: str
    kg: int
    lb: int
    name: str


def test_nested_rockets_come_back_whole(server, tmp_path):
    @records.pipeline(
        "global.rockets@1.0.0",
        url=server.url("/spacex_rockets_v3.json"),
        entity_type="rocket",
        key="id",
    )
    class Rocket:
        id: int
        active: bool
        boosters: int
        company: str
        cost_per_launch: int
        country: str
        description: str
        diameter: Length
        engines: Engines
        first_flight: date
        first_stage: Stage
        flickr_images: list[HttpUrl]
        height: Length
        landing_legs: Legs
        mass: dict[str, int]
        payload_weights: list[Weight]
        rocket_id: str
        rocket_name: str
        rocket_type: str
        second_stage: Stage
        stages: int
        success_rate_pct: int
        wikipedia: HttpUrl

        @classmethod
        def transform(cls, raw):
            return cls(**raw)

    rows = stored(Rocket, tmp_path).frame.iloc[:, :-3].to_dict("records")

    original = json.loads(server.routes["/spacex_rockets_v3.json"])
    assert len(rows) == 4
    assert rows == [
        Rocket(**raw).model_dump(mode="json")
        | {"first_flight": date.fromisoformat(raw["first_flight"])}
        for raw in original
    ]
    assert [
        Rocket(**raw).model_dump(mode="json", exclude_unset=True) for raw in original
    ] == original
