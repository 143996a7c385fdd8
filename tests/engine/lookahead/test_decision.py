"""What a search against a decision says, takes as given and refuses, on generated data."""

import numpy as np
import pandas as pd
import pytest

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts

ZONE, NOON = "Europe/Warsaw", "D-1 12:00"
KNOWN = {"price": "D-1 13:00", "load_actual": "+1h", "*_forecast": "D-1 10:00"}
WINTER = {"start": "2024-01-08", "end": "2024-01-17"}
HOURS = pd.date_range("2024-01-01", "2024-01-21", freq="h", tz=ZONE, inclusive="left", name="time")
MARKET = pd.DataFrame(
    np.random.default_rng(0).normal(100, 20, (len(HOURS), 4)),
    HOURS,
    ["price", "load_actual", "load_forecast", "wind_forecast"],
)


def pipeline(*steps, source=None, **options):
    sources = [source or ts.FrameSource(MARKET, known=KNOWN)]
    return ts.DataPipeline(sources, [ts.TimezoneTransformer(), *steps], timezone=ZONE, **options)


def traced(*steps, **options):
    return wb.trace(pipeline(*steps, **options), **WINTER)


def late(found):
    return {item.column: item for item in found.surprises}


def x(code):
    return ts.LambdaTransformer(columns={"x": code})


def test_an_item_says_which_rows_by_how_long_and_the_remedy():
    found = traced(ts.LagTransformer("load_actual", [1, 2], "day")).lookahead(NOON, targets="price")

    item = late(found)["load_actual_d-1"]
    assert list(late(found)) == ["load_actual", "load_actual_d-1"]
    assert str(item) == (
        "load_actual_d-1 is known too late for the hours from 11:00; a lag of 2 days is safe. "
        "It needs load_actual, which comes up to 13 hours after the decision."
    )
    assert (item.step, item.inputs, len(item.rows)) == ("LagTransformer", ["load_actual"], 9 * 13)
    assert found.summary == (
        "Known too late for D-1 12:00 (Europe/Warsaw): 2 of 5 columns. Exempt as targets: 'price'."
    )


@pytest.mark.parametrize(
    ("code", "decision", "rows", "remedy"),
    [
        ("price", NOON, "every row", "a lag of 1 day is safe"),
        ("price.shift(1)", NOON, "the hours from 01:00", "a lag of 1 day is safe"),
        ("price.rolling(24).mean()", NOON, "every row", "lagging it by 1 day makes it safe"),
        (
            "load_forecast.shift(-2)",
            NOON,
            "the hours from 22:00",
            "lagging it by 1 day makes it safe",
        ),
        (
            "price.shift(23) + price.shift(24)",
            NOON,
            "the hours from 23:00",
            "lagging it by 1 day makes it safe",
        ),
        ("load_actual.shift(1)", "-15min", "every row", "a lag of 3 hours is safe"),
        ("price", "-13h", "the hours before 02:00", "a lag of 2 hours is safe"),
        (
            lambda df: df.load_forecast - df.load_forecast.mean(),
            NOON,
            "216 rows, first 8 Jan 2024 00:00",
            "it reads across the whole range, so use a trailing window and lag it",
        ),
        (
            lambda df: df.price.groupby(df.index.hour).transform("mean"),
            NOON,
            "every row",
            "it reads across the whole range, so use a trailing window and lag it",
        ),
        ("load_actual", "-22h", "every row", "a lag of 24 hours is safe"),
    ],
)
def test_the_words_fit_the_kind_of_leak(code, decision, rows, remedy):
    item = late(traced(x(code)).lookahead(decision))["x"]

    assert (item.which_rows, item.remedy) == (rows, remedy)


def test_a_lag_of_24_rows_leaks_only_in_the_25th_hour():
    hours = pd.date_range("2024-10-24", "2024-10-31", freq="h", tz=ZONE)

    t = wb.trace(lambda df: df.shift(24), pd.DataFrame({"price": 1.0}, hours))

    (item,) = t.lookahead(NOON, "D-1 13:00")
    assert item.which_rows == "1 row, first 27 Oct 2024 23:00"
    assert item.remedy == "a lag of 1 day on the clock, or 25 hours, is safe"


def test_a_lag_of_days_is_safe_for_a_lead_on_the_day_of_23_hours():
    days = pd.DataFrame({"load": 1.0}, pd.date_range("2024-03-26", periods=10, tz=ZONE))

    def found(lag):
        return wb.trace(lambda df: df.shift(lag), days).lookahead("-23h", "+1h")

    assert found(0)[0].remedy == "a lag of 3 days is safe"
    assert (len(found(2)), len(found(3))) == (1, 0)


def test_a_lag_is_not_called_safe_where_some_rows_read_further():
    load = MARKET[["load_actual"]].copy()
    load.iloc[80:110] = np.nan

    def found(lag):
        return wb.trace(lambda df: df.bfill().shift(lag), load).lookahead(NOON, "+1h")

    assert found(24)[0].remedy == "lagging it by 2 days makes it safe"
    assert (len(found(48)), len(found(72))) == (1, 0)


def cheap(df):
    return df[df.price < 130]


@pytest.mark.parametrize(
    ("leave_out", "feature", "is_late"),
    [
        (cheap, lambda df: df.price.shift(48), True),
        (cheap, lambda df: df.price.rolling(3).mean().shift(48), True),
        (cheap, lambda df: df.price.shift(freq="48h"), False),
        (cheap, lambda df: df.price.resample("D").mean().shift(1), False),
        (lambda df: df.assign(price=df.price.mask(df.price > 130)).dropna(), None, True),
        (lambda df: df.assign(band=df.price // 1).drop_duplicates("band"), None, True),
        (lambda df: df.assign(old=df.price.shift(25)).dropna(), None, False),
        (lambda df: df.assign(old=df.price.shift(25)).ffill().dropna(), None, False),
        (lambda df: pd.concat([df, df.tail()]).drop_duplicates(), None, False),
    ],
)
def test_a_lag_tells_of_the_values_that_left_rows_out(leave_out, feature, is_late):
    def features(df):
        left = leave_out(df)
        return (feature(left) if feature else left.load_forecast.shift(1)).to_frame("x")

    found = wb.trace(features, MARKET).lookahead(NOON, KNOWN)

    assert (bool(found), found.unprobed) == (is_late, {})


class Published(ts.FrameSource):
    def _known_(self):
        return {"*": "D-9 00:00", "price": "D-1 13:00", "absent": "+1h"}


@pytest.mark.parametrize(
    ("on_source", "given", "expected"),
    [
        (None, None, ["de_price"]),
        ({"price": "always", "*_actual": "+1h"}, None, ["de_load_actual"]),
        ("+1h", {"*_forecast": "always", "de_price": "always"}, ["de_load_actual"]),
        (None, {"*": "+1h", "*_forecast": "always"}, ["de_price", "de_load_actual"]),
    ],
)
def test_the_argument_comes_before_the_source_and_that_before_its_class(on_source, given, expected):
    trace = traced(source=Published(MARKET, prefix="de", known=on_source))

    assert list(late(trace.lookahead(NOON, given))) == expected


def test_a_column_without_a_time_is_known_when_its_own_interval_ends_and_is_listed():
    quarters = pd.date_range("2024-01-08", periods=960, freq="15min", tz=ZONE)
    frame = pd.DataFrame({"fine": 1.0, "hourly": 1.0, "daily": 1.0, "month": 1.0}, quarters)
    frame["hourly"] = frame["hourly"].where(quarters.minute == 0)
    source = ts.FrameSource(frame, periods={"daily": "1D", "month": "MS"})

    found = traced(source=source).lookahead("0min")

    assert {name: item.reach for name, item in late(found).items()} == {
        "fine": pd.Timedelta("15min"),
        "hourly": pd.Timedelta("1h"),
        "daily": pd.Timedelta("1D"),
        "month": pd.Timedelta("24D"),
    }
    assert "for want of `known`: 'fine', 'hourly', 'daily', 'month'." in found.summary


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"decision": "noon"}, "'noon' does not say when a forecast is made. Write 'D-1 12:00'"),
        ({"decision": "always"}, "does not say when a forecast is made"),
        ({"decision": NOON, "known": {"price": "13:00"}}, "Write 'D-1 13:00'"),
        ({"decision": NOON, "known": ["price"]}, "a dict of column names and times"),
        ({"decision": NOON, "known": {"prize": "+1h"}}, r"Did you mean 'price'.*'\*_forecast'"),
        ({"decision": NOON, "targets": ["prize"]}, "'prize' in `targets` matches no column"),
        ({"known": KNOWN}, "Give that as `decision`"),
    ],
)
def test_bad_arguments_are_refused_with_examples(arguments, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        traced().lookahead(**arguments)


def test_a_pattern_on_a_source_must_match_too():
    with pytest.raises(ValueError, match="'prize' in `known` of FrameSource matches no column"):
        traced(source=ts.FrameSource(MARKET, known={"prize": "+1h"})).lookahead(NOON)


def test_without_a_decision_the_summary_says_what_was_not_tested():
    found = traced(x("price.shift(-1)")).lookahead(targets="x")

    assert found == []
    assert "not whether its values are published in time" in found.summary
    assert "give a `decision`, such as 'D-1 12:00'" in repr(found)


def test_a_range_too_short_for_a_lag_does_not_pass():
    lagged = pipeline(ts.LagTransformer("load_actual", 1, "day"), ts.SelectTransformer("*_d-1"))
    day = {"start": "2024-01-08", "end": "2024-01-08"}

    short, padded = (wb.trace(lagged, **day, history=h).lookahead(NOON) for h in (None, "auto"))

    assert "reads no cell in this range" in short.unprobed["LagTransformer"]
    assert (list(late(padded)), padded.unprobed) == (["load_actual_d-1"], {})


def test_a_lone_row_does_not_say_when_its_interval_ends():
    trace = wb.trace(lambda df: df[["price"]] * 2, MARKET.iloc[:1])

    assert "one row" in str(trace.lookahead("0min").unprobed)
    assert trace.lookahead("0min", "D-1 13:00").unprobed == {}


def test_a_column_that_picks_the_rows_times_is_not_taken_for_a_calendar():
    def dearest(df):
        return df.loc[df.price.groupby(df.index.date).idxmax(), ["price"]]

    assert "price" in late(wb.trace(dearest, MARKET).lookahead(NOON, KNOWN))


def test_code_that_cannot_be_seen_into_is_listed_and_not_guessed_at():
    def by_hand(df):
        return df.assign(x=[0.0] * 48 + df.price.tolist()[:-48])

    found = wb.trace(by_hand, MARKET).lookahead(NOON, KNOWN)

    assert (list(late(found)), len(found.unprobed)) == (["price", "load_actual"], 1)


def from_text(df):
    df["time"] = pd.to_datetime(df["time"], utc=True).dt.tz_convert(ZONE)
    df["hour"] = df["time"].dt.hour
    return df.assign(x=df.load_actual.shift(24), y=df.price.shift(24))


def from_naive_utc(df):
    df = df.tz_localize("UTC").tz_convert(ZONE)
    return df.assign(x=df.load_actual.shift(24), y=df.price.shift(24))


def after_cleaning(df):
    df = df.dropna().sort_values("time").reset_index(drop=True)
    return df.assign(x=df.load_actual.shift(24), y=df.load_forecast.rolling(3).mean())


def stacked(df):
    df = df.assign(x=df.load_actual.shift(24), y=df.price.shift(24))
    return pd.concat([df.iloc[:240].dropna(), df.iloc[240:].dropna()])


@pytest.mark.parametrize(
    ("function", "table"),
    [
        (from_text, MARKET.reset_index().astype({"time": str})),
        (from_naive_utc, MARKET.tz_convert(None)),
        (after_cleaning, MARKET.assign(price=MARKET.price.shift(3)).reset_index()),
        (stacked, MARKET.tz_localize(None)),
    ],
)
def test_plain_code_is_judged_however_it_holds_its_times(function, table):
    found = wb.trace(function, table.copy()).lookahead(NOON, KNOWN, ["price", "load_actual"])

    assert [(item.column, item.which_rows) for item in found] == [("x", "the hours from 11:00")]
    assert (found.unprobed, found.terms.assumed) == ({}, [])


def test_a_table_of_days_made_by_a_pivot():
    def days(df):
        df = df.assign(day=df.index.date, hour=df.index.hour)
        return df.pivot(index="day", columns="hour", values="load_actual").shift(1)

    found = wb.trace(days, MARKET).lookahead(NOON, KNOWN)

    assert list(late(found)) == list(range(11, 24))


def test_a_bin_is_decided_before_its_first_row():
    def daily(df):
        return df.groupby(df.index.day)[["price"]].mean()

    assert wb.trace(daily, MARKET).lookahead("-12h", KNOWN)[0].reach == pd.Timedelta("1h")


def test_a_total_of_the_rows_that_the_price_chose_is_late():
    def dear_hours(df):
        dear = df[df.price > 100]
        return dear[["load_forecast"]].resample("D").mean()

    assert wb.trace(dear_hours, MARKET).lookahead(NOON, KNOWN)[0].inputs == ["price"]


def test_a_table_without_times_is_always_known_unless_it_is_said_not_to_be():
    def with_fees(df, fees):
        return df[["load_forecast"]].assign(fee=fees.fee.mean())

    trace = wb.trace(with_fees, MARKET, pd.DataFrame({"fee": [1.0, 2.0]}))

    assert "rows have no times: 'fee'" in trace.lookahead(NOON, KNOWN).summary
    assert trace.lookahead(NOON, KNOWN | {"fee": "+1h"}).unprobed


def test_a_leak_inside_a_source_makes_it_known_later():
    class Peeking(ts.DataSource):
        def fetch(self, start, end):
            return MARKET[["load_forecast"]].shift(-1)

    found = traced(source=Peeking()).lookahead(NOON, "D-1 10:00")

    assert [item.which_rows for item in found] == ["the hours from 23:00"]


def test_a_sum_of_many_columns_is_still_judged():
    wide = pd.DataFrame(1.0, HOURS, [f"unit_{n}" for n in range(30)])

    (item,) = wb.trace(lambda df: df.sum(axis=1).shift(24), wide).lookahead(NOON, "+1h")

    assert (item.which_rows, len(item.inputs)) == ("the hours from 11:00", 30)


def test_a_loaded_trace_and_an_asset_answer_alike(tmp_path):
    lagged = pipeline(ts.LagTransformer("load_actual", 1, "day"))
    wb.trace(lagged, **WINTER).save(tmp_path / "run.wb")
    asset = il.from_pipeline(lagged, key="features", history="1D")

    for trace in wb.load(tmp_path / "run.wb"), wb.trace(il.DAG(asset), window="2024-01-08"):
        found = trace.lookahead(NOON, targets=["price", "load_actual"])
        assert [item.which_rows for item in found] == ["the hours from 11:00"]


def test_the_validator_takes_the_same_arguments():
    check = ts.LookaheadValidator("load_actual", decision=NOON, known=KNOWN, targets="price")
    steps = ts.DailyStatsTransformer("load_forecast"), ts.LagTransformer("price", 1, "hour")
    guarded = pipeline(
        *steps, source=ts.FrameSource(MARKET), validators=[check], on_invalid="raise"
    )

    with pytest.raises(ts.DataValidationError) as raised:
        guarded.run(**WINTER)

    (error,) = raised.value.results["validators.LookaheadValidator"].errors
    assert error.startswith("price_h-1 is known too late for the hours from 01:00")
    with pytest.raises(ValueError, match=r"`decision`.*'D-1 12:00'"):
        ts.LookaheadValidator(decision="noon")


def test_the_247_lear_features_are_clean():
    steps = [
        ts.DailyProfileTransformer(["price", "load_forecast", "wind_forecast"]),
        ts.DailyRowTransformer(),
        ts.LagTransformer("price_h??", [1, 2, 3, 7], "day"),
        ts.LagTransformer("*_forecast_h??", [1, 7], "day"),
        ts.SelectTransformer(["*_h??*", "is_*day"]),
    ]
    lear = pipeline(*steps)
    lear.add_source(ts.CalendarSource("PL", holidays=False, weekday="onehot"))

    found = wb.trace(lear, **WINTER).lookahead(NOON, targets="price_h??")

    assert found.verdict == "Known too late for D-1 12:00 (Europe/Warsaw): none of 247 columns."
    assert found.terms.assumed == []


@pytest.mark.parametrize("decision", [None, NOON])
def test_a_trail_holds_only_the_columns_that_carry_the_leak(decision):
    overwritten = ts.LambdaTransformer(columns={"wind_forecast": "x * 2"})
    trace = traced(x("price.shift(-1)"), overwritten, ts.SelectTransformer("wind_forecast"))

    (item,) = trace.lookahead(decision)

    trail = [(step.name, step.columns[at]) for step, at in item.trail()]
    assert trail[:2] == [(s, "wind_forecast") for s in ("SelectTransformer", "LambdaTransformer#2")]
    assert trail[2:] == ([] if decision else [("LambdaTransformer", "x")])
