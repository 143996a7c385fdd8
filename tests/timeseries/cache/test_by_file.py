import json
from pathlib import Path

import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.timeseries.cache.publisher import Publisher, hours, run, utc
from workbench.timeseries.cache import settling


@pytest.mark.parametrize("path", ["held.csv", "held.parquet", "folder/"])
def test_text_types_and_step_names_survive(path):
    sources = [Publisher(hours().assign(code="007")), Publisher(hours()[::2].add_prefix("two_"))]
    pipeline, dates = ts.DataPipeline(sources), {"start": "2024-01-01", "end": "2024-01-04"}
    expected = pipeline.run(**dates)
    pipeline.run(**dates, cache=path)
    served = wb.trace(pipeline, **dates, cache=path)

    pd.testing.assert_frame_equal(served.result, expected)
    assert [len(source.asked) for source in sources] == [2, 2]
    assert [step.name for step in served.steps] == ["Publisher", "Publisher#2", "Join"]


def test_the_file_holds_the_latest_range():
    run(source := Publisher(hours()), cache="held.pq")
    result = run(source, end="2024-01-02", cache="held.pq")

    assert pd.read_parquet("held.pq").equals(result)
    assert json.loads(Path("held.pq.meta.json").read_text())["rows"] == 48


def test_naming_the_input_file_is_refused(tmp_path):
    hours().to_csv("in.csv", index_label="datetime")
    before = Path("in.csv").read_bytes()

    with pytest.raises(ValueError, match="did not write"):
        run(ts.CsvSource("in.csv"), cache="in.csv")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"in.csv": before}


@pytest.mark.parametrize("name", ["held.csv", "held.csv.meta.json"])
def test_a_file_replaced_by_the_user_is_left_alone(name):
    run(source := Publisher(hours()), cache="held.csv")
    Path(name).write_text("my notes")

    with pytest.warns(UserWarning, match="left as it is"):
        assert len(run(source, end="2024-01-02", cache="held.csv")) == 48
    assert Path(name).read_text() == "my notes"


def test_deleting_the_file_fetches_again():
    run(source := Publisher(hours()), cache="held.csv")
    Path("held.csv").unlink()
    run(source, cache="held.csv")

    assert (len(source.asked), Path("held.csv").exists()) == (2, True)


def test_an_edited_input_file_is_read_again():
    for factor in (1, 100):
        (hours() * factor).to_csv("in.csv", index_label="datetime")
        assert run(ts.CsvSource("in.csv"), cache="held.csv")["price"].iloc[0] == factor / 2


@pytest.mark.parametrize(
    ("first", "second", "settled_until", "fetches"),
    [
        ("2024-01-04 12:00", "2024-01-04 23:00", None, 1),
        ("2024-01-04 12:00", "2024-01-05 00:00", None, 2),
        ("2024-01-07 00:00", "2025-01-01 00:00", None, 1),
        ("2024-06-01 00:00", "2024-06-01 01:00", "2024-01-04", 2),
    ],
)
def test_an_unsettled_range_expires(monkeypatch, first, second, settled_until, fetches):
    source = Publisher(hours())
    source.settled_until = settled_until
    for moment in (first, second):
        monkeypatch.setattr(settling, "now", lambda moment=moment: utc(moment))
        run(source, cache="held.parquet")

    assert len(source.asked) == fetches


def test_variables_in_the_path_are_expanded(monkeypatch, tmp_path):
    monkeypatch.setenv("HELD_IN", str(tmp_path / "elsewhere"))
    run(Publisher(hours()), cache="${HELD_IN}/prices")
    assert len(list(tmp_path.glob("elsewhere/prices/data_*.parquet"))) == 1

    monkeypatch.delenv("HELD_IN")
    with pytest.raises(ValueError, match="HELD_IN, which is not set"):
        run(Publisher(hours()), cache="$HELD_IN/prices")


@pytest.mark.parametrize(("cache", "error"), [("False", ValueError), (1, TypeError)])
def test_a_cache_that_is_no_switch_or_path_is_refused(cache, error):
    with pytest.raises(error, match="True"):
        run(Publisher(hours()), cache=cache)


def test_a_csv_file_is_made_again_only_for_another_frame(monkeypatch):
    run(source := Publisher(hours()), cache="held.csv")
    first = Path("held.csv").read_bytes()
    with monkeypatch.context() as patched:
        patched.delattr(pd.core.generic.NDFrame, "to_csv")
        run(source, cache="held.csv")

    run(Publisher(hours() + 1), cache="held.csv", end="2024-01-02")
    assert Path("held.csv").read_bytes() != first
    run(source, cache="held.csv")
    assert Path("held.csv").read_bytes() == first
