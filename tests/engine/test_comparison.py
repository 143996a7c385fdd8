import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from workbench.engine.plan import Plan, Step

DAY = {"start": "2024-01-01", "end": "2024-01-01"}
HOURS = pd.date_range("2024-01-01", periods=24, freq="h", tz="UTC")
PRICES = pd.DataFrame({"price": [float(n) if n != 5 else None for n in range(24)]}, HOURS)


def traced(*transformers, frame=PRICES, checks=()):
    pipeline = ts.DataPipeline([ts.FrameSource(frame)], transformers, checks, timezone="UTC")
    return wb.trace(pipeline, **DAY)


def applying(function):
    return ts.LambdaTransformer(func=function)


def test_equal_runs_do_not_part():
    found = traced(ts.LagTransformer()).compare(traced(ts.LagTransformer()))

    assert list(found) == ["FrameSource", "Join", "LagTransformer"]
    assert (found.first_difference, repr(found)) == (None, "No step differs.")


def test_a_changed_parameter_parts_the_runs_at_its_step():
    found = traced(applying(lambda df: df.fillna(0))).compare(traced(applying(lambda df: df)))

    assert found["LambdaTransformer"].filled == {"price": 1}
    assert repr(found).splitlines() == [
        "The traces part at LambdaTransformer.",
        "  FrameSource        same",
        "  Join               same",
        "  LambdaTransformer  1 filled",
    ]


@pytest.mark.parametrize(
    ("frame", "said"),
    [
        (PRICES.tz_convert("Asia/Tokyo"), ""),
        (PRICES.iloc[1:], "−1 row"),
        (PRICES.assign(load=1), "+1 column"),
        (PRICES.astype("float32"), "1 retyped"),
    ],
)
def test_rows_columns_and_types_count_but_a_zone_does_not(frame, said):
    def of(value):
        return wb.trace(Plan([Step("a", "source", lambda: value)]))

    assert of(frame).compare(of(PRICES)).difference("a") == said


def test_a_removed_step_is_the_first_difference_where_it_stood():
    found = traced(ts.LagTransformer("price")).compare(
        traced(ts.ImputeTransformer("price"), ts.LagTransformer("price"))
    )

    assert (found.only_here, found.only_there) == ([], ["ImputeTransformer"])
    assert found.first_difference == "ImputeTransformer"
    with pytest.raises(KeyError, match="only there"):
        found["ImputeTransformer"]


def test_a_failure_on_one_side_is_a_difference():
    found = traced(applying(lambda df: df["nope"])).compare(traced(applying(lambda df: df)))

    assert found.difference("LambdaTransformer") == "ran there, failed here"
    assert "LambdaTransformer" not in found


def test_a_changed_verdict_on_the_same_frame_is_a_difference():
    strict, lax = (traced(checks=[ts.CoverageValidator(min_coverage=n)]) for n in (1, 0.5))

    assert strict.compare(lax).first_difference == "CoverageValidator"


def test_volatile_columns_are_no_difference():
    def of(at, n):
        step = Step("a", "source", lambda: pd.DataFrame({"at": [at], "n": [n], "id": "x"}))
        return wb.trace(Plan([step], volatile_columns=frozenset({"at"})))

    assert of(1, 1).compare(of(2, 1)).first_difference is None
    diff = of(1, 1).compare(of(2, 2))["a"]
    assert (diff.changed, diff.changed_columns.tolist()) == ({"n": 1}, [1])


def test_values_that_are_not_frames_are_compared_too():
    one, same, two = (wb.trace(Plan([Step("a", "source", lambda n=n: [n])])) for n in (1, 1, 2))

    assert (one.compare(same).differs("a"), one.compare(two).differs("a")) == (False, True)


def test_comparing_with_a_frame_says_what_to_pass():
    with pytest.raises(TypeError, match="takes another trace, not DataFrame"):
        traced().compare(PRICES)


def doubled(df):
    return df.assign(doubled=2 * df["price"])


def halved(df):
    return df.assign(halved=df["price"] / 2)


@pytest.mark.parametrize(
    "steps",
    [
        [applying(halved), applying(doubled)],
        [ts.LambdaTransformer(columns={"x": text}) for text in ("price / 2", "price * 2")],
    ],
)
def test_an_inserted_step_of_the_same_class_does_not_shift_the_pairing(steps):
    one, two = traced(steps[1]), traced(*steps)

    inserted, removed = two.compare(one), one.compare(two)

    assert (inserted.only_here, inserted.only_there) == (["LambdaTransformer"], [])
    assert inserted.partners[two["LambdaTransformer#2"]] is one["LambdaTransformer"]
    assert inserted["LambdaTransformer#2"].changed == {}
    assert removed.names[2:] == ["LambdaTransformer (there)", "LambdaTransformer"]
    assert removed.difference(removed.first_difference) == "only there"
