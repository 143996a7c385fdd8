import logging
import sys
import warnings

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.frames import JANUARY, Apply, Fixed, hours, pipeline_of
from workbench.timeseries import (
    CoverageValidator,
    DataPipeline,
    ImputeTransformer,
    LagTransformer,
    TimezoneTransformer,
    ValidationResult,
    Validator,
)


def shares(a, b):
    return np.shares_memory(a.to_numpy(), b.to_numpy())


def test_steps_are_named_after_their_classes_and_repeats_are_numbered():
    lags = [LagTransformer("price", 1), LagTransformer("price", 2)]
    pipeline = pipeline_of(*lags, validators=[CoverageValidator()])

    t = wb.trace(pipeline, **JANUARY)

    assert [(step.name, step.kind) for step in t.steps] == [
        ("FrameSource", "source"),
        ("Join", "join"),
        ("LagTransformer", "transform"),
        ("LagTransformer#2", "transform"),
        ("CoverageValidator", "check"),
    ]
    assert t["LagTransformer#2"].diff.added_columns == ["price_h-2"]
    assert t["LagTransformer#2"].column_origins["price_h-2"] == [("LagTransformer", "price")]
    pd.testing.assert_frame_equal(t.result, pipeline.run(**JANUARY))
    with pytest.raises(KeyError, match="Did you mean 'LagTransformer'"):
        t["LagTransform"]


def test_user_code_that_writes_into_its_input_changes_no_earlier_snapshot():
    def vandal(df):
        df["price"].array[0] = -1
        df["tags"].iloc[0].append("b")
        return df

    frame = hours(price=[1.0, 2.0], load=[5.0, 6.0], tags=[["a"], []])
    t = wb.trace(pipeline_of(Apply(vandal), frame=frame), **JANUARY)

    assert t["Join"].frame.iloc[0].tolist() == [1.0, 5.0, ["a"]]
    assert t["Apply"].diff.changed == {"price": 1, "tags": 1}
    assert shares(t["Join"].frame["load"], t["Apply"].frame["load"])


def test_a_users_validator_cannot_change_the_result():
    class Vandal(Validator):
        def validate(self, df):
            df["price"].array[0] = -1
            return ValidationResult()

    assert wb.trace(pipeline_of(validators=[Vandal()]), **JANUARY).result["price"].iloc[0] == 0


def test_editing_a_frame_afterwards_changes_no_snapshot():
    source = Fixed(hours())
    t = wb.trace(DataPipeline([source]), **JANUARY)

    source.answer["price"].array[0] = -1
    result = t.result
    result.iloc[1, 0] = -1

    assert t.result["price"].tolist()[:2] == [0, 1]


def test_built_in_steps_share_the_columns_they_leave_alone():
    steps = [TimezoneTransformer(), ImputeTransformer("load"), LagTransformer("load")]
    t = wb.trace(pipeline_of(*steps, timezone="Europe/Warsaw"), **JANUARY)

    assert shares(t["FrameSource"].frame["price"], t.result["price"])
    assert t["TimezoneTransformer"].diff.highlights() == []


def test_an_invalid_check_is_a_finding_that_names_where_the_gap_began():
    frame = hours(load=[1, 2, np.nan, np.nan, *range(20)])
    check = CoverageValidator(columns="load")
    pipeline = pipeline_of(
        LagTransformer("load"), frame=frame, validators=[check], on_invalid="raise"
    )

    t = wb.trace(pipeline, start="2024-01-01", end="2024-01-01")

    (finding,) = t.findings
    assert (t.ok, t["CoverageValidator"].status, pipeline.validation_results) == (True, "ok", {})
    assert (finding.level, finding.column, finding.first_seen) == ("error", "load", "FrameSource")
    assert (finding.start, finding.end) == (frame.index[2], frame.index[4])


def test_a_gap_that_a_step_made_is_first_seen_at_that_step():
    blank = Apply(lambda df: df.mask(df == 5))
    pipeline = pipeline_of(blank, LagTransformer("load"), validators=[CoverageValidator("price")])

    t = wb.trace(pipeline, start="2024-01-01", end="2024-01-03")

    assert [finding.first_seen for finding in t.findings] == ["Apply"]


@pytest.mark.filterwarnings("default")
def test_what_user_code_warns_and_logs_is_in_the_log_of_every_trace():
    def noisy(df):
        warnings.warn("careful", stacklevel=1)
        logging.getLogger("mine").warning("%d rows", len(df))
        return df

    hooks = (warnings.showwarning, logging.getLogRecordFactory(), sys.stdout)
    for _ in range(2):
        log = wb.trace(pipeline_of(Apply(noisy)), **JANUARY).log
        assert [(e.step, e.message) for e in log] == [
            ("Apply", "UserWarning: careful"),
            ("Apply", "72 rows"),
        ]
    assert hooks == (warnings.showwarning, logging.getLogRecordFactory(), sys.stdout)


def test_the_summaries_say_what_each_step_did_and_keep_data_as_text():
    def fail(df):
        raise ValueError("a<b>c</b> & d")

    t = wb.trace(pipeline_of(LagTransformer("price"), Apply(fail), name="<i>"), **JANUARY)

    assert repr(t).splitlines() == [
        "<i> (start=2024-01-01, end=2024-01-31): failed at Apply",
        "  ✓ FrameSource     72 × 2",
        "  ✓ Join            72 × 2",
        "  ✓ LagTransformer  72 × 3, +1 column, 1 empty",
        "  ✕ Apply           ValueError: a<b>c</b> & d",
    ]
    assert "a&lt;b&gt;c&lt;/b&gt; &amp; d" in t._repr_html_()
    assert "<i>" not in t._repr_html_()


def test_a_gap_is_followed_back_through_a_rename():
    rename = Apply(lambda df: df.rename(columns={"a": "b"}))
    frame = hours(a=[1, 2, np.nan, *range(21)])
    pipeline = pipeline_of(rename, frame=frame, validators=[CoverageValidator()])

    assert [found.first_seen for found in wb.trace(pipeline, **JANUARY).findings] == ["FrameSource"]
