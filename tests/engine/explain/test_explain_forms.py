import json

import pandas as pd
import pytest

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from workbench import records


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def plants(tmp_path):
    rows = [
        {"id": "bad", "kw": "n/a", "units": 1, "site": {"since": "2001-12-31"}, "note": ""},
        {"id": "A1", "kw": "4000", "units": 2, "site": {"since": "1999-12-31"}, "note": "old"},
    ]
    (tmp_path / "plants.json").write_text(json.dumps(rows))

    @records.pipeline("test.explained@1.0.0", url="plants.json", entity_type="plant", key="code")
    class Plant:
        code: str
        mw: float
        year: int
        country: str

        @classmethod
        def transform(cls, raw):
            year = pd.Timestamp(raw["site"]["since"]).year
            mw = min(float(raw.pop("kw")) * raw["units"] / 1000, 5)
            return cls(code=raw["id"], mw=mw, year=year, country="PL")

    return Plant


@pytest.mark.parametrize(
    ("field", "raw"),
    [("mw", ["kw", "units"]), ("year", ["site"]), ("esker_id", ["id"]), ("country", [None])],
)
def test_a_field_leads_to_the_raw_fields_of_its_row(plants, field, raw):
    why = wb.trace(plants).explain(field, 1)

    assert [(o.step, o.column, o.row) for o in why.origins] == [("fetch", f, 1) for f in raw]
    assert why.origins[0].url.endswith("plants.json")
    assert (why.hops[0].exact, why.exact) == (True, False)


def test_an_injected_column_leads_exactly_to_the_batch_that_held_the_row():
    times = [pd.Timestamp(f"2024-01-0{day}", tz="UTC").to_pydatetime() for day in (1, 2)]

    class Pages(records.EskerSource):
        SOURCE_ID = "pages"

        def fetch_all(self):
            for page, time in enumerate(times):
                yield records.Fetched({"id": page}, f"https://example.org/{page}", time)

    @records.pipeline("test.paged@1.0.0", source=Pages, entity_type="row", key="id")
    class Row:
        id: int

        @classmethod
        def transform(cls, raw):
            return cls(id=raw["id"])

    why = wb.trace(Row).explain("esker_lineage_id", "1")

    assert [(o.row, o.url, o.fetched_at) for o in why.origins] == [
        (1, "https://example.org/1", times[1])
    ]
    assert why.exact


@pytest.fixture
def prices(tmp_path):
    hours = pd.date_range("2024-01-01", periods=96, freq="h", tz="UTC", name="datetime")
    pd.DataFrame({"price": range(96)}, index=hours).to_csv("prices.csv")
    pipeline = ts.DataPipeline(
        sources=[ts.CsvSource("prices.csv")],
        transformers=[ts.LagTransformer(["price"], [1], "day")],
        timezone="UTC",
    )
    return il.from_pipeline(pipeline, key="prices")


def test_a_wrapped_pipeline_is_followed_to_the_line_in_its_file(prices):
    t = wb.trace(il.DAG(prices), window="2024-01-03")

    why = t.explain("price_d-1", 5)

    assert [(o.step, o.line, o.value, o.inside) for o in why.origins] == [
        ("CsvSource", 31, 29, "prices")
    ]
    assert [hop.inside for hop in why.hops[:2]] == [None, "prices"]
    assert why.exact
    assert t.explain("time", 5).hops[0].sentence == "the row's time"


def test_wrapped_records_are_found_by_position_after_a_rejected_row(plants):
    why = wb.trace(il.DAG(il.from_pipeline(plants, key="plants"))).explain("code", 0)

    assert [(o.column, o.row, o.value) for o in why.origins] == [("id", 1, "A1")]


def test_a_plain_asset_leads_to_the_partitions_it_read_and_is_not_run_again(prices):
    calls = []

    @il.asset(partitioning=prices.partitioning)
    def peaks(prices: il.Upstream):
        calls.append(1)
        return prices.data.groupby("date", as_index=False)["price"].max()

    why = wb.trace(il.DAG(prices, peaks()), window="2024-01-02..2024-01-03").explain("price", 0)

    assert [(o.step, o.partition) for o in why.origins] == [
        ("prices", "2024-01-02"),
        ("prices", "2024-01-03"),
    ]
    assert (why.exact, calls) == (False, [1])
