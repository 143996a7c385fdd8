"""Real replies, replayed."""

from contextlib import contextmanager

import pandas as pd
import pytest

from tests.entsoe_platform import KEY, platform, requests_sent_to
from tests.peer import ask_peer, needs_peer, peer
from tests.servers import Reply, serve
from workbench.timeseries.sources.entsoe import EntsoeApiError, EntsoeSource
from workbench.timeseries.sources.entsoe.documents import read_reply

PRICES = {"documentType": "A44"}
QUERIES = {
    "a44": PRICES,
    "a65_actual": {"documentType": "A65", "processType": "A16"},
    "a65_dayahead": {"documentType": "A65", "processType": "A01"},
    "a65_weekahead": {"documentType": "A65", "processType": "A31"},
    "a69": {"documentType": "A69", "processType": "A01"},
    "a75": {"documentType": "A75", "processType": "A16"},
    "a68": {"documentType": "A68", "processType": "A33", "in_Domain": "10YNL----------L"},
    "a61": {
        "documentType": "A61",
        "contract_MarketAgreement.Type": "A01",
        "in_Domain": "10YES-REE------0",
        "out_Domain": "10YFR-RTE------C",
    },
}
QUARTERS = {"type": ["price"], "prefer_15min": True}
LOAD, GENERATION = {"type": ["load"]}, {"type": ["generation"]}
# A file's name begins with the key. Then: area, options, first day, days, and for each column its
# count and some of its values.
CASES = {
    "a44_FR": ("FR", {"type": ["price"]}, "2023-05-07", 2, {
        "price": (48, {"2023-05-06T22:00": 106.78, "2023-05-08T21:00": 104.04})}),
    "a44_ES": ("ES", QUARTERS, "2025-09-29", 4, {
        "price": (48 * 4 + 192, {"2025-09-30T21:00": 101.5, "2025-09-30T21:45": 101.5,
                                 "2025-09-30T22:00": 105.1, "2025-10-01T00:45": 100})}),
    "a44_DK1": ("DK_1", QUARTERS, "2025-10-26", 1, {
        "price": (100, {"2025-10-26T00:00": 3.99, "2025-10-26T01:00": 2.89,
                        "2025-10-26T03:30": 0.26})}),
    "a44_PL": ("PL", {"type": ["price"]}, "2024-03-31", 1, {
        "price": (23, {"2024-03-31T01:00": 53.55, "2024-03-31T02:00": 53.55,
                       "2024-03-31T03:00": 56.71})}),
    "a44_DE-LU_2026": ("DE_LU", QUARTERS, "2026-10-14", 1, {
        "price": (96, {"2026-10-13T22:00": 129.44, "2026-10-14T17:45": 299})}),
    "a44_DE-LU_2024": ("DE_LU", {"type": ["price"]}, "2024-10-06", 2, {
        "price": (48, {"2024-10-05T22:00": 67.04, "2024-10-06T12:00": -0.01})}),
    "a44_NL": ("NL", {"type": ["price"]}, "2024-09-02", 1, {
        "price": (24, {"2024-09-01T22:00": 91.24, "2024-09-02T21:00": 104})}),
    "a65_actual": ("NL", LOAD, "2024-09-02", 7, {
        "load_actual": (672, {"2024-09-01T22:00": 12156.45, "2024-09-08T21:45": 11161.74})}),
    "a65_dayahead": ("NL", LOAD, "2024-09-02", 7, {
        "load_forecast": (672, {"2024-09-01T22:00": 11120.58, "2024-09-08T21:45": 10900.16})}),
    "a65_weekahead": ("CZ", LOAD, "2023-08-14", 7, {
        "load_forecast_daily_min": (7, {"2023-08-13T22:00": 4839, "2023-08-19T22:00": 4408}),
        "load_forecast_daily_max": (7, {"2023-08-13T22:00": 8053, "2023-08-19T22:00": 6624})}),
    "a69": ("NL", GENERATION, "2024-09-02", 1, {
        "generation_solar_forecast": (96, {"2024-09-02T21:45": 0}),
        "generation_wind_offshore_forecast": (96, {}),
        "generation_wind_onshore_forecast": (96, {"2024-09-02T09:30": 237})}),
    "a75_DE-LU": ("DE_LU", GENERATION, "2024-06-15", 1, {
        "generation_hydro_pumped_storage": (96, {"2024-06-14T22:00": 1090.31}),
        "generation_hydro_pumped_storage_consumption": (96, {"2024-06-14T22:00": 240.74}),
        "generation_wind_onshore": (96, {"2024-06-14T22:00": 15625.44}),
        "generation_other": (96, {"2024-06-15T21:45": 112.55})}),
    "a75_LU": ("LU", GENERATION, "2024-05-20", 7, {
        "generation_solar": (288, {}),
        "generation_biomass": (287, {"2024-05-24T03:30": 42, "2024-05-24T03:45": None,
                                     "2024-05-24T04:00": 45})}),
    "a61": ("FR", {"type": ["transfer_capacity"], "neighbours": ["ES"]}, "2026-03-19", 2, {
        "transfer_capacity_export_es": (41, {"2026-03-19T07:00": 3006,
                                             "2026-03-20T22:00": 3607})}),
    "a68": ("NL", {"type": ["installed_capacity"]}, "2024-01-01", 366, {
        "installed_capacity_solar": (1, {"2023-12-31T23:00": 27980}),
        "installed_capacity_fossil_gas": (1, {"2023-12-31T23:00": 18476})}),
}  # fmt: skip


@pytest.fixture
def recorded(recorded_data):
    return lambda name: next((recorded_data / "entsoe").glob(f"{name}*")).read_bytes()


@pytest.fixture
def replay(recorded):
    @contextmanager
    def replaying(name):
        wanted = next(query for prefix, query in QUERIES.items() if name.startswith(prefix))

        def answer(query, start, end):
            return recorded(name if wanted.items() <= query.items() else "ack_no_matching")

        with serve({"/api": platform(answer)}) as server:
            yield server.url("/api")

    return replaying


def fetch(name, source_class=EntsoeSource, **more):
    area, options, first, days, _ = CASES[name]
    bounds = pd.date_range(first, periods=days + 1, tz="Europe/Brussels").tz_convert("UTC")
    return source_class(area, KEY, **options | more).fetch(bounds[0], bounds[-1])


@pytest.mark.parametrize("name", CASES)
def test_a_recorded_reply_gives_its_published_values(replay, name):
    with replay(name) as url:
        frame = fetch(name, base_url=url)

    assert (str(frame.index.tz), frame.index.name) == ("UTC", None)
    assert set(map(str, frame.dtypes)) == {"float64"}
    for column, (count, values) in CASES[name][-1].items():
        assert frame[column].count() == count
        assert {time: frame[column].dropna().get(f"{time}Z") for time in values} == values


@pytest.mark.parametrize(("name", "shape"), [("a75_DE-LU", (96, 19)), ("a68", (1, 20))])
def test_every_series_becomes_a_full_column(replay, name, shape):
    with replay(name) as url:
        assert fetch(name, base_url=url).dropna().shape == shape


@pytest.mark.parametrize(
    ("name", "count", "values"),
    [
        ("a44_DE-LU_2026", 96, {"2026-10-13T22:00Z": 127.24, "2026-10-14T17:45Z": 290.64}),
        ("a44_DE-LU_2024", 192, {"2024-10-05T22:00Z": 98.1}),
    ],
)
def test_the_second_auction_is_read_but_never_used(recorded, replay, name, count, values):
    label = "classificationSequence_AttributeInstanceComponent.position"
    periods = read_reply(recorded(name), "Europe/Brussels")
    second = pd.concat(period.values for period in periods if period.labels[label] == "2")
    with replay(name) as url:
        prices = fetch(name, base_url=url, prefer_15min=True)["price"]

    assert len(second) == len(prices) == count
    assert all(second[time] == value != prices[time] for time, value in values.items())


def test_the_recorded_no_data_reply_gives_an_empty_frame(recorded):
    with serve({"/": recorded("ack_no_matching")}) as server:
        assert fetch("a44_FR", base_url=server.url()).shape == (0, 0)


@pytest.mark.parametrize("status", [200, 401])
def test_the_recorded_refusal_is_an_error_despite_having_the_same_code(recorded, status):
    with (
        serve({"/": Reply(recorded("ack_authentication"), status)}) as server,
        pytest.raises(EntsoeApiError, match=r"prices for FR .*Authentication failed\."),
    ):
        fetch("a44_FR", base_url=server.url())


@needs_peer
@pytest.mark.parametrize("name", CASES)
def test_the_frame_equals_the_peers(replay, name):
    with replay(name) as url, requests_sent_to(url):
        ours = fetch(name, base_url=url)
        theirs = ask_peer(lambda: fetch(name, peer.EntsoeSource))

    theirs.index = theirs.index.as_unit("us")
    pd.testing.assert_frame_equal(ours, theirs, check_like=True, check_freq=False)
