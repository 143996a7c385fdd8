from io import BytesIO

import pandas as pd
import pytest

from tests.frames import hours
from workbench.export.tables import ExportError, clipboard_text, csv_bytes, parquet_bytes


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_text_never_reaches_a_spreadsheet_as_a_formula(dtype):
    cells = pd.Series(["=1+1", " @x", "-2+3", "-2.5", "zł"], dtype=dtype).array
    frame = pd.DataFrame({"+a": cells, "n": -1}, index=pd.Index(list("=bcde"), name="@i"))

    read = pd.read_csv(BytesIO(csv_bytes(frame)))

    assert read.to_dict("list") == {
        "'@i": ["'=", "b", "c", "d", "e"],
        "'+a": ["'=1+1", "' @x", "'-2+3", "-2.5", "zł"],
        "n": [-1] * 5,
    }
    assert frame.iloc[0, 0] == "=1+1"


def test_one_copied_cell_is_bare_and_several_have_their_labels():
    frame = hours(id=[2**53 + 1], note=["a\tb"], none=[None])

    assert clipboard_text(frame[["id"]]) == "9007199254740993"
    assert clipboard_text(frame[["none"]]) == ""
    assert clipboard_text(frame[["id", "note"]]).splitlines() == [
        "\tid\tnote",
        '2024-01-01 00:00:00+00:00\t9007199254740993\t"a\tb"',
    ]


def test_parquet_keeps_values_and_zone_and_numbers_repeated_names():
    frame = hours(tz="Europe/Warsaw", a=[2**53 + 1], b=["=1"]).set_axis([0, 0], axis=1)

    read = pd.read_parquet(BytesIO(parquet_bytes(frame)))

    pd.testing.assert_frame_equal(read, frame.set_axis(["0", "0#2"], axis=1), check_freq=False)


def test_a_column_that_parquet_cannot_hold_is_named():
    with pytest.raises(ExportError, match=r"column mixed.*Download CSV"):
        parquet_bytes(hours(mixed=[1, "a"]))


def test_nested_cells_are_written_as_json():
    frame = hours(parts=[[{"id": "leo", "kg": None}]])

    assert pd.read_csv(BytesIO(csv_bytes(frame)))["parts"][0] == '[{"id": "leo", "kg": null}]'
