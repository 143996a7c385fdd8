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
    assert why.exact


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
    why = wb.trace(il.DAG(il.from_pipeline(plants, key="plants", on_error="quarantine"))).explain(
        "code", 0
    )

    assert [(o.column, o.row, o.value) for o in why.origins] == [("id", 1, "A1")]


def test_a_sum_is_followed_through_its_merge_and_a_wrapped_pipeline_to_lines_of_a_file(prices):
    calls = []

    @il.asset
    def tariffs():
        return pd.DataFrame({"hour": range(24), "band": ["night"] * 2 + ["day"] * 22})

    @il.asset(partitioning=prices.partitioning)
    def bands(prices: il.Upstream, tariffs: il.Upstream):
        calls.append(1)
        hours = prices.data.assign(hour=prices.data["time"].dt.hour)
        both = hours.merge(tariffs.data, on="hour")
        return both.groupby(["date", "band"], as_index=False)["price_d-1"].sum()

    t = wb.trace(il.DAG(prices, tariffs(), bands()), window="2024-01-03")
    why = t.explain("price_d-1", 1)

    assert [(o.step, o.line, o.value) for o in why.origins] == [
        ("CsvSource", 26, 24),
        ("CsvSource", 27, 25),
    ]
    assert {o.value for o in why.conditions if o.column == "band"} == {"night"}
    assert t["bands"].diff.grouped == (24, 2)
    assert t.follow("prices", 0).rows == [1]
    assert (why.exact, calls) == (True, [1])


def test_what_an_asset_makes_of_plain_rows_is_not_called_exact(prices):
    @il.asset(partitioning=prices.partitioning)
    def peaks(prices: il.Upstream):
        top = max(row["price"] for row in prices.rows)
        return pd.DataFrame(prices.rows).assign(top=top)

    t = wb.trace(il.DAG(prices, peaks()), window="2024-01-02..2024-01-03")
    copied, made = t.explain("price", 0), t.explain("top", 0)

    assert [(o.step, o.line) for o in copied.origins] == [("CsvSource", 26)]
    assert not copied.exact
    assert not made.exact


def record_of(transform, **fields):
    raw = {"id": "a", "kw": "4", "unit": "MW", "old": "7", "site": {"town": "Ulm"}, "n": 3}
    with open("rows.json", "w") as file:  # noqa: PTH123
        json.dump([raw], file)
    body = {"__annotations__": {"id": str, "n": int}, "transform": classmethod(transform), **fields}
    register = records.pipeline("test.flow@1.0.0", url="rows.json", entity_type="row", key="id")
    return wb.trace(register(type("Row", (), body))).explain("n", 0)


def kilowatts(row):
    return int(row["kw"]) * (1000 if row["unit"] == "MW" else 1)


def by_branch(cls, raw):
    if raw["unit"] == "MW":
        return cls(id=raw["id"], n=int(raw["kw"]))
    return cls(id=raw["id"], n=int(raw["old"]))


def by_dict(cls, raw):
    fields = {"id": raw["id"]}
    fields["n"] = len(raw["site"]["town"])
    return cls.model_validate(fields)


def by_loop(cls, raw):
    parts = []
    for text in (raw["kw"], raw["old"]):
        parts.append(int(text))
    return cls(id=raw["id"], n=sum(parts))


def by_edit(cls, raw):
    raw["n"] = int(raw["old"])
    return cls(id=raw["id"], n=raw["n"])


@pytest.mark.parametrize(
    ("transform", "values", "conditions"),
    [
        (lambda cls, raw: cls(id=raw["id"], n=kilowatts(raw)), ["kw"], ["unit"]),
        (lambda cls, raw: cls(id=raw["id"], n=raw.get("old")), ["old"], []),
        (by_branch, ["kw"], ["unit"]),
        (by_dict, ["site"], []),
        (by_loop, ["kw", "old"], []),
        (by_edit, ["old"], []),
    ],
)
def test_a_field_leads_to_what_its_expression_read(transform, values, conditions):
    why = record_of(transform)

    assert [origin.column for origin in why.origins] == values
    assert [origin.column for origin in why.conditions] == conditions
    assert why.exact


def test_a_field_whose_key_is_worked_out_is_not_exact():
    why = record_of(lambda cls, raw: cls(id=raw["id"], n=raw["OLD".lower()]))

    assert "old" in [origin.column for origin in why.origins]
    assert not why.exact


def test_a_rejected_row_is_followed_to_the_transform_with_its_reason(plants):
    fate = wb.trace(plants).follow("fetch", 0)

    assert (fate.dropped_at, fate.rows) == ("transform", [])
    assert "'n/a'" in fate.reason
