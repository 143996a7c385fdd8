import enum
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import workbench as wb
import workbench.timeseries as ts
from workbench import checks
from workbench.checks import AcceptedValues, KeysPresent, NotEmpty, RowCount, Rule, Unique, keys
from workbench.checks.tables import FrameTable
from workbench.records.runs import checking
from workbench.records.store.frames import table_to_frame

ORDERS = pd.DataFrame(
    {
        "id": [1, 2, 2, 4, None, None],
        "shop": ["a", "a", "b", " ", None, "a"],
        "amount": [5.0, -1.0, 2.0, np.nan, 1.0, 1.0],
        "tags": [["x"], ["x"], [], ["y"], ["z"], None],
        "day": [date(2024, 3, 1)] * 5 + [date(2024, 3, 2)],
    },
    index=[9, 9, 8, 7, 6, 5],
)
SHOPS = {"shops": FrameTable(pd.DataFrame({"name": ["a", "c"], "id": [2, 1]}))}.get


class Shop(enum.Enum):
    A = "a"


@pytest.mark.parametrize(
    ("check", "message", "rows"),
    [
        (Unique("id"), "2 rows with a repeated id: 2.0.", [1, 2]),
        (Unique(["id", "shop"]), None, None),
        (Unique("tags"), """2 rows with a repeated tags: "['x']".""", [0, 1]),
        (NotEmpty("shop"), "2 rows with an empty shop.", [3, 4]),
        (NotEmpty("amount"), "1 row with an empty amount.", [3]),
        (AcceptedValues("shop", {Shop.A}), "2 rows whose shop is not accepted: 'b', ' '.", [2, 3]),
        (AcceptedValues("day", "2024-03-01"), "1 row whose day is not accepted: 2024-03-02.", [5]),
        (AcceptedValues("id", [1, 2, 4]), None, None),
        (RowCount(6, 6), None, None),
        (RowCount(at_most=5), "The table has 6 rows, and may have at most 5.", None),
        (
            KeysPresent("shop", "shops", "name"),
            "2 rows whose shop is not in shops: 'b', ' '.",
            [2, 3],
        ),
        (
            KeysPresent(["id", "shop"], "shops", ["id", "name"]),
            "3 rows whose (id, shop) is not in shops: (1.0, 'a'), (2.0, 'b'), (4.0, ' ').",
            [0, 2, 3],
        ),
        (Rule("amount > 0"), "2 rows against the rule amount > 0: -1.0, empty.", [1, 3]),
        (Rule(lambda df: df.amount.convert_dtypes() > 0), "2 rows against the rule.", [1, 3]),
        (
            Rule("lambda df: df.amount.sum() > 9", "big"),
            "The table does not meet the rule big.",
            None,
        ),
        (Rule(lambda df: len(df) == 6), None, None),
    ],
)
def test_a_check_names_the_rows_at_fault(check, message, rows):
    found = check.judge(FrameTable(ORDERS), SHOPS).findings

    assert [(f.message, None if f.rows is None else f.rows.tolist()) for f in found] == (
        [(message, rows)] if message else []
    )


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        (Unique("ids", level="warning"), "no column 'ids'. Did you mean 'id'?"),
        (KeysPresent("shop", "shops"), "shops has no column 'shop'"),
        (KeysPresent("shop", "stores"), "Nothing is stored for stores"),
        (Rule(lambda df: None), "NoneType that is no mask"),
        (Rule(lambda df: df.amount), "Series that is no mask"),
        (Rule(lambda df: df.groupby("shop").amount.sum() > 0), "on another index"),
    ],
)
def test_a_check_that_could_not_look_does_not_pass(check, cause):
    assert cause in check.judge(FrameTable(ORDERS), SHOPS).errors[0]


def test_a_sorted_mask_is_matched_by_label():
    frame = pd.DataFrame({"n": [3, -1, 2]})

    (found,) = Rule(lambda df: df.n.sort_values() > 0).validate(frame).findings

    assert found.rows.tolist() == [1]


def test_no_rows_fail_only_a_count():
    each = [Unique("id"), NotEmpty("id"), Rule(lambda df: df["id"] > 0), Rule("id > 0"), RowCount()]

    assert [bool(check.validate(pd.DataFrame())) for check in each] == [True] * 4 + [False]


@pytest.mark.parametrize("seed", range(8))
def test_a_file_in_parts_gets_the_verdict_of_the_whole_frame(seed, tmp_path):
    draw = np.random.default_rng(seed)
    # -1 and -2 share a hash.
    columns = {"id": [-1, -2, *draw.integers(0, 10 ** (seed % 4 + 1), 38)]}
    columns["shop"] = draw.choice(np.array(["a", "c", "", None], object), 40)
    pq.write_table(table := pa.table(columns), tmp_path / "t.parquet", row_group_size=7)

    for check in (
        Unique("id"),
        Unique(["id", "shop"]),
        NotEmpty(["id", "shop"]),
        AcceptedValues("shop", "a"),
        KeysPresent("shop", "shops", "name"),
        Rule("id > 3"),
        Rule("id > id.mean()"),
        Rule(lambda df: df.id.is_unique),
        Rule(lambda df: df.id > 3, row_by_row=True),
    ):
        in_parts = check.judge(checking.OutputTable(tmp_path / "t.parquet"), SHOPS)
        assert in_parts.errors == check.judge(FrameTable(table_to_frame(table)), SHOPS).errors


def test_a_file_is_never_held_whole_past_the_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(checking, "MAX_WHOLE_BYTES", 100)
    monkeypatch.setattr(keys, "MAX_SUSPECTS", 10)
    pq.write_table(pa.table({"id": [*range(50)] * 2}), tmp_path / "t.parquet", row_group_size=10)
    table, sizes = checking.OutputTable(tmp_path / "t.parquet"), []

    assert "row_by_row=True" in Rule(lambda df: True).judge(table).errors[0]
    assert Rule(lambda df: not sizes.append(len(df)), row_by_row=True).judge(table)
    assert sizes == [10] * 10
    assert Unique("id").judge(table).errors[0].startswith("At least 10 rows with a repeated id")


def hourly(*validators, **options):
    hours = pd.date_range("2024-03-01", periods=72, freq="h", tz="UTC")
    frame = pd.DataFrame({"price": np.where(hours == "2024-03-02 05:00", -1.0, 1.0)}, hours)
    lag = ts.LagTransformer("price", [24])
    return ts.DataPipeline([ts.FrameSource(frame)], [lag], source_validators=validators, **options)


def test_in_a_time_series_a_finding_has_its_rows_under_history():
    t = wb.trace(hourly(Rule("price > 0")), start="2024-03-02", end="2024-03-02", history="auto")

    (found,) = t.findings
    assert t["Rule"].frame["price"].iloc[found.rows].tolist() == [-1]
    assert found.first_seen == "FrameSource"


def test_checks_round_trip_through_yaml_and_code_and_lambda_text_needs_trust(tmp_path):
    each = [Unique("price", level="warning"), AcceptedValues("price", [1, "a"]), RowCount(2, 3)]
    pipeline = ts.DataPipeline([ts.CalendarSource("PL")], validators=[*each, Rule("price > 0")])
    pipeline.save(tmp_path / "p.yaml")
    exec(wb.to_code(pipeline), made := {})
    assert ts.DataPipeline.load(tmp_path / "p.yaml") == pipeline == made["pipeline"]

    pipeline.add_validator(checks.Rule(lambda df: df.price > 0)).save(tmp_path / "p.yaml")
    with pytest.raises(ValueError, match="trust=True"):
        ts.DataPipeline.load(tmp_path / "p.yaml")
    loaded = ts.DataPipeline.load(tmp_path / "p.yaml", trust=True)
    assert not loaded.validators[-1].validate(pd.DataFrame({"price": [0]}))


@pytest.mark.parametrize(
    ("rule", "passes"),
    [
        (Rule(lambda df: df.eur.sum() > 0), False),
        (Rule(lambda df: df["eur"].count() > 0), False),
        (Rule(lambda df: len(df) > 0, columns="eur"), False),
        (Rule(lambda df: (df.eur > 0).all()), True),
        (Rule(lambda df: df.day.dt.year > 2000), True),
        (Rule("eur > 0"), True),
    ],
)
def test_a_rule_of_the_whole_table_can_refuse_a_table_without_rows_or_columns(rule, passes):
    assert rule.validate(pd.DataFrame()).is_valid == passes


def test_integers_are_accepted_as_text_also_beside_an_empty_cell():
    frame = pd.DataFrame({"stars": [1, 2, None, 2.5]})

    assert AcceptedValues("stars", ["1", "2"]).validate(frame).errors == [
        "1 row whose stars is not accepted: 2.5."
    ]
