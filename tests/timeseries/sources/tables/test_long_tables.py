import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
import workbench.timeseries as ts
from tests.timeseries.sources.reading import EVER, advice, csv_source, hourly, lines, read

LONG = pd.DataFrame(
    {"time": hourly("2024-02-01", 2) * 2, "zone": ["N", "N", "S", "S"], "mw": [1, 2, 3, 4]}
)
WIDE = {"N": [1, 2], "S": [3, 4]}


@pytest.mark.parametrize("options", [{}, {"series_column": "ZONE"}, {"columns": "mw"}])
def test_every_table_source_gives_a_column_for_each_series(tmp_path, options):
    LONG.to_parquet(tmp_path / "a.parquet")
    for source in (
        csv_source(tmp_path, LONG.to_csv(index=False), **options),
        ts.ParquetSource(tmp_path / "a.parquet", **options),
        ts.FrameSource(LONG, **options),
        ts.FrameSource(LONG.set_index(["time", "zone"]), **options),
    ):
        assert source.fetch(*EVER).to_dict("list") == WIDE


def test_labels_and_aliases_are_left_out_and_several_values_keep_their_names(tmp_path):
    table = LONG.assign(node_id=[7, 7, 9, 9], unit="MW")
    assert read(tmp_path, table.to_csv(index=False)).to_dict("list") == WIDE

    text = table.assign(capacity=[5, 5, 6, 6]).to_csv(index=False)
    assert list(read(tmp_path, text)) == ["mw_N", "capacity_N", "mw_S", "capacity_S"]
    assert list(read(tmp_path, text, columns=["mw_S", "mw_N"])) == ["mw_S", "mw_N"]
    assert read(tmp_path, text, columns="mw", rename={"N": "north"})["north"].tolist() == [1, 2]


def test_nothing_is_detected_where_two_columns_could_be_meant_or_are_needed(tmp_path):
    either = LONG.assign(state=["ok", "late", "late", "ok"]).to_csv(index=False)
    assert advice(csv_source(tmp_path, either)) == [
        {"series_column": "zone"},
        {"series_column": "state"},
    ]

    both = pd.concat([LONG.assign(fuel="gas"), LONG.assign(fuel="sun")]).to_csv(index=False)
    assert advice(csv_source(tmp_path, both)) == [{"series_column": ["zone", "fuel"]}]
    frame = read(tmp_path, both, series_column=["zone", "fuel"])
    assert list(frame) == ["N_gas", "S_gas", "N_sun", "S_sun"]


def test_a_repeated_row_or_hour_does_not_make_a_table_long(tmp_path):
    rows = ["2024-10-27 01:00,a,1", "2024-10-27 02:00,a,2", "2024-10-27 02:00,b,3"]
    text = lines("time,state,n", *rows, "2024-10-27 03:00,b,4")
    assert list(read(tmp_path, text, timezone="Europe/Oslo")) == ["state", "n"]
    assert {"timezone": "Europe/Berlin"} in advice(csv_source(tmp_path, text))


def test_a_long_identifier_survives_a_gap_that_spreading_makes(tmp_path):
    text = LONG.assign(mw=[2**60 + 1, 2**60 + 3, 2**60 + 5, 2**60 + 7])[:3].to_csv(index=False)
    assert read(tmp_path, text, series_column="zone")["S"].dropna().tolist() == [str(2**60 + 5)]


@given(
    day=st.sampled_from(["2024-03-31", "2024-10-27"]),
    by_series=st.booleans(),
    form=st.sampled_from(["clock", "ends", "numbers"]),
)
def test_series_round_trip_across_clock_changes(tmp_path_factory, day, by_series, form):
    end = pd.Timestamp(day) + pd.Timedelta(days=1)
    times = pd.date_range(day, end, freq="h", tz="Europe/Rome", inclusive="left")
    wall = times.tz_localize(None)
    header, written = {
        "clock": ("time", wall),
        "ends": ("hour ending", wall + pd.Timedelta("1h")),
        "numbers": ("date,hour", [f"{day},{n + 1}" for n in range(len(times))]),
    }[form]
    cells = [(n, zone) for n in range(len(times)) for zone in "AB"]
    cells.sort(key=lambda cell: cell[by_series])
    rows = (f"{written[n]},{zone},{n + 100 * (zone == 'B')}" for n, zone in cells)

    text = lines(f"{header},zone,n", *rows)
    frame = read(tmp_path_factory.getbasetemp(), text, timezone="Europe/Rome")

    assert list(frame.index) == list(times)
    assert frame["A"].tolist() == (frame["B"] - 100).tolist() == list(range(len(times)))


def test_an_explanation_ends_at_the_line_of_its_own_series(tmp_path):
    source = csv_source(tmp_path, LONG[:3].to_csv(index=False), prefix="load")
    t = wb.trace(ts.DataPipeline([source]), start="2024-02-01", end="2024-02-01")

    found = [
        t.explain(f"load_{zone}", row).origins[0].line for zone in "NS" for row in LONG["time"][:2]
    ]

    assert found == [2, 3, 4, None]


def test_a_lone_label_makes_no_long_table(tmp_path):
    text = lines("t,kind,n", "2024-01-04,,1", "2024-01-05,,2", "2024-01-05,Total,3")
    assert advice(csv_source(tmp_path, text)) == [{"skip_lines": [4]}]
