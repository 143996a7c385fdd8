"""Look-ahead, judged on pipelines over generated prices whose answer is known."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from tests.benchmarks.reference import reference_pipeline, write_input
from tests.peer import ask_peer, needs_peer, peer
from workbench.engine.cancel import Cancelled, CancelToken
from workbench.engine.context import StepContext

ZONE = "Europe/Warsaw"
WINTER = {"start": "2024-01-08", "end": "2024-01-17"}
SPRING = {"start": "2024-03-26", "end": "2024-04-04"}
AUTUMN = {"start": "2024-10-22", "end": "2024-10-31"}
LAMBDA = "LambdaTransformer"


@cache
def market():
    index = pd.date_range("2024-01-01", "2024-11-05", freq="h", tz=ZONE)
    values = np.random.default_rng(1).normal(100, 20, (len(index), 2))
    frame = pd.DataFrame(values, index, ["price", "load"])
    frame.loc["2024-01-10 05:00":"2024-01-10 10:00", "load"] = np.nan
    frame.loc["2024-10-25 05:00":"2024-10-25 10:00", "load"] = np.nan
    return frame


def pipeline(*steps, **options):
    steps = [ts.TimezoneTransformer(), *steps]
    return ts.DataPipeline([ts.FrameSource(market())], steps, timezone=ZONE, **options)


def search(*steps, dates=WINTER):
    return wb.trace(pipeline(*steps), **dates).lookahead()


def hours(found):
    return {(i.column, i.step): i.reach / pd.Timedelta("1h") for i in found}


def x(code):
    return ts.LambdaTransformer(columns={"x": code})


class Own(ts.Transformer):
    def __init__(self, function):
        self.function = function

    def transform(self, df):
        return self.function(df)


def day_max(df):
    return df.price.groupby(df.index.date).transform("max")


def only(*names):
    return Own(lambda df: df[list(names)])


STATS = ts.DailyStatsTransformer("price", "max")
LEAKY = {
    "next row": ([x(lambda df: df.price.shift(-1))], 1),
    "expression": ([x("price.shift(-3)")], 3),
    "centred window": ([x(lambda df: df.price.rolling(5, center=True).mean())], 2),
    "interpolation of a real gap": ([x(lambda df: df.load.interpolate())], 6),
    "interpolation with no gap": ([x(lambda df: df.price.interpolate())], 1),
    "backward fill": ([x(lambda df: df.price.bfill(limit=1))], 1),
    "scaled by the mean": ([x(lambda df: df.price / df.price.mean())], 239),
    "scaled by the minimum": ([x(lambda df: df.price / df.price.min())], 239),
    "own day's maximum": ([x(day_max)], 23),
    "threshold": ([x(lambda df: df.price.shift(-2) > 160)], 2),
    "text": ([x(lambda df: np.where(df.price.shift(-1) > 100, "high", "low"))], 1),
    "too short a lag": ([x("price.shift(-5)"), Own(lambda df: df.assign(x=df.x.shift(2)))], 3),
    "through a formula": ([x("price.shift(-1)"), x("x * 2")], 1),
    "through a resample": ([x("price.shift(-1)"), ts.ResampleTransformer("1D")], 1),
}
SOUND = {
    "no steps": [],
    "backward lags": [ts.LagTransformer("price", [1, 7], "day")],
    "backward shift": [x(lambda df: df.price.shift(1))],
    "trailing window": [x(lambda df: df.price.rolling("24h").std())],
    "expanding mean": [x(lambda df: df.price / df.price.expanding().mean())],
    "forward fill": [ts.LambdaTransformer(lambda df: df.ffill())],
    "imputation": [ts.ImputeTransformer("load", "previous_day")],
    "row-wise formula": [x("price - load")],
    "resample": [ts.ResampleTransformer("1D")],
    "own resample": [Own(lambda df: df.resample("6h").mean())],
    "dropped rows": [Own(lambda df: df.dropna())],
    "naive index": [Own(lambda df: df.tz_convert("Asia/Tokyo").tz_localize(None))],
    "yesterday's maximum": [STATS, ts.LagTransformer("*max", 1, "day"), only("price_day_max_d-1")],
    "the same by a shift": [STATS, x(lambda df: df.price_day_max.shift(25)), only("x")],
    "a lag shifted forward": [ts.LagTransformer("price", 24), x("`price_h-24`.shift(-2)")],
    "a leak dropped again": [x("price.shift(-1)"), only("price")],
}


@pytest.mark.parametrize(("steps", "reach"), LEAKY.values(), ids=LEAKY)
def test_a_leak_is_reported_with_its_step_and_reach(steps, reach):
    found = search(*steps)

    assert hours(found) == {("x", LAMBDA): reach}
    assert (found[0].declared, found.unprobed) == (False, {})


@pytest.mark.parametrize("steps", SOUND.values(), ids=SOUND)
def test_nothing_is_found_in_a_causal_pipeline_as_the_clocks_go_back(steps):
    assert search(*steps, dates=AUTUMN).verdict == "Undeclared look-ahead: none found."


def test_a_class_that_interpolates_finer_rows_leaks_in_every_column():
    found = search(only("price"), Own(lambda df: df.resample("30min").asfreq().interpolate()))

    assert hours(found) == {("price", "Own#2"): 0.5}


def test_declared_reach_is_listed_and_a_short_lag_only_shortens_it():
    found = search(
        STATS,
        ts.DailyProfileTransformer("price"),
        ts.LagTransformer("price_day_max", 3),
        ts.LagTransformer("load", -2),
        only("price_h00", "price_h05", "price_day_max_h-3", "load_h+2"),
    )

    assert hours(found) == {
        ("price_h05", "DailyProfileTransformer"): 5,
        ("price_day_max_h-3", "DailyStatsTransformer"): 20,
        ("load_h+2", "LagTransformer#2"): 2,
    }
    assert found.surprises == []


def test_the_made_up_spring_hour_is_declared_and_the_merged_autumn_one_is_silent():
    steps = [ts.DSTNormalizeTransformer(), x(lambda df: df.price * 2)]

    spring = search(*steps, dates=SPRING)

    assert hours(spring) == {(c, "DSTNormalizeTransformer"): 1 for c in ("price", "load", "x")}
    assert spring.surprises == search(*steps, dates=AUTUMN) == []


def test_code_that_cannot_be_seen_into_is_listed_and_earlier_leaks_survive_it():
    hidden = Own(eval("lambda df: df.assign(y=df.load * 2)"))

    found = search(x("price.shift(-1)"), hidden)

    assert hours(found) == {("x", LAMBDA): 1}
    assert list(found.unprobed) == ["Own"]
    assert found.verdict == "Undeclared look-ahead: 1 column; 1 step could not be examined."


def by_hand(df):
    values = df.price.tolist()
    return df.assign(x=[*values[1:], 0.0])


def test_a_step_that_cannot_be_seen_into_fails_the_validator_until_it_is_allowed():
    def checked(*allow):
        check = ts.LookaheadValidator(allow)
        return pipeline(Own(by_hand), validators=[check], on_invalid="raise").run(**WINTER)

    line = by_hand.__code__.co_firstlineno + 2
    with pytest.raises(ts.DataValidationError, match=f"line {line}, .* add 'Own' to `allow`"):
        checked()
    assert "x" in checked("Own")


def with_events():
    rng, frame = np.random.default_rng(1), market().copy()
    return frame.assign(
        units=rng.integers(0, 20, len(frame)),
        outage=(rng.random(len(frame)) < 0.01).astype(int),
        event=np.where(rng.random(len(frame)) < 0.02, 1.0, np.nan),
    )


@pytest.mark.parametrize(
    "code",
    [
        "outage.shift(-1) == 1",
        "event.isna().shift(-1)",
        "price.shift(-1).where(index.dt.hour >= 17 and index.dt.hour <= 19)",
        lambda df: df.outage.shift(-1) == 1,
        lambda df: df.units.replace(0, np.nan).interpolate(),
        lambda df: (df.outage == 1).groupby(df.index.date).transform("any"),
        lambda df: df.index.to_series().where(df.event.notna()).bfill() - df.index.to_series(),
        lambda df: df.price.shift(-1) + np.random.default_rng().normal(size=len(df)),
        lambda df: df.price[df.units.shift(-1) > 9].reindex(df.index),
        lambda df: df.price.resample("1D").mean().reindex(df.index, method="ffill"),
        lambda df: df.price.shift(freq="-2h").reindex(df.index),
        lambda df: df.index.hour.map(df.price.groupby(df.index.hour).mean()).to_numpy(),
        lambda df: np.roll(df.price.to_numpy(), -1),
    ],
)
def test_a_leak_is_found_whatever_the_values_are(code):
    leaky = ts.DataPipeline([ts.FrameSource(with_events())], [x(code)])

    found = wb.trace(leaky, **WINTER).lookahead()

    assert ([item.column for item in found.surprises], found.unprobed) == (["x"], {})


def features(table):
    table = table.assign(next=table["price"].shift(-1), last=table["price"].shift(1))
    table["time"] = pd.to_datetime(table["time"])
    return table.dropna()


@pytest.mark.parametrize("indexed", [False, True])
def test_plain_code_is_judged_by_times_that_it_reads_from_text(indexed):
    table = pd.DataFrame({"time": [f"2024-01-01 0{hour}:00" for hour in range(9)], "price": 1.0})

    t = wb.trace((lambda df: features(df).set_index("time")) if indexed else features, table)

    assert [(item.column, item.reach) for item in t.lookahead()] == [("next", pd.Timedelta("1h"))]


def test_a_leak_is_followed_across_assets_with_several_inputs():
    prices = il.from_pipeline(pipeline(x("price.shift(-2)")), key="prices", history="1D")

    @il.asset
    def fees():
        return pd.DataFrame({"fee": [3.0]})

    @il.asset(partitioning=prices.partitioning)
    def costs(fees: il.Upstream, prices: il.Upstream):
        both = prices.data.merge(fees.data, how="cross")
        return both.assign(cost=both["x"] + both["fee"]).drop(columns="x")

    found = wb.trace(il.DAG(fees(), prices, costs()), window="2024-01-08").lookahead()

    assert (hours(found), found.unprobed) == ({("cost", "prices"): 2}, {})


def test_a_step_that_keeps_what_it_fitted_is_left_as_it_was():
    class Scaler(ts.Transformer):
        def transform(self, df):
            self.mean = df.price.mean()
            return df.assign(price=df.price / self.mean)

    scaler = Scaler()

    assert hours(search(scaler)) == {("price", "Scaler"): 239}
    assert vars(scaler) == {}


def test_a_failed_trace_names_the_step_to_fix():
    with pytest.raises(ValueError, match="Fix LambdaTransformer"):
        search(x("absent"))


def test_it_reports_progress_and_stops_when_cancelled():
    trace, token, events = wb.trace(pipeline(STATS), **WINTER), CancelToken(), []

    def listen(event):
        events.append(event.fraction)
        if event.fraction:
            token.cancel()

    with StepContext("search", listen, token).active(), pytest.raises(Cancelled):
        trace.lookahead()

    assert events == [0, 0.25]


@pytest.mark.parametrize("library", [ts, pytest.param(peer, marks=needs_peer)], ids=["own", "peer"])
def test_the_reference_pipeline_has_declared_reach_only_and_none_in_its_lags(tmp_path, library):
    write_input(tmp_path / "input.csv", **SPRING)

    def look():
        built = reference_pipeline(library, tmp_path / "input.csv", "1h")
        return wb.trace(built, **SPRING).lookahead()

    found = ask_peer(look)

    assert (found.surprises, found.unprobed) == ([], {})
    assert hours(found)["price_day_max", "DailyStatsTransformer"] == 23
    assert [item for item in found if "_d-" in item.column] == []


@needs_peer
def test_a_leak_in_an_epftoolbox2_lambda_is_found(tmp_path):
    write_input(tmp_path / "input.csv", **WINTER)

    def look():
        steps = [peer.LambdaTransformer(lambda df: df.assign(x=df.price.shift(-4)))]
        built = peer.DataPipeline([peer.CsvSource(str(tmp_path / "input.csv"))], steps)
        return wb.trace(built, **WINTER).lookahead()

    assert hours(ask_peer(look)) == {("x", LAMBDA): 1}


@pytest.mark.parametrize("history", [None, "2D"])
def test_the_validator_fails_a_run_without_fetching_again(history):
    fetches = []

    class Counted(ts.DataSource):
        def fetch(self, start, end):
            fetches.append(start)
            return market().tz_convert("UTC")[start:end]

    class Ahead(Own):
        def reach(self):
            return ts.Reach(forward="1h")

    steps = [Ahead(lambda df: df.assign(x=df.price.shift(-1)))]
    leaky = ts.DataPipeline([Counted()], steps, [ts.LookaheadValidator()], on_invalid="raise")

    with pytest.raises(ts.DataValidationError, match="'x' reads 1 hour ahead, because of Ahead"):
        leaky.run(**WINTER, history=history)
    assert len(fetches) == 1


@pytest.mark.parametrize(("allow", "columns"), [([], ["x"]), (["x"], []), (["[w-z]*"], [])])
def test_the_validator_gives_a_finding_for_each_surprise_not_allowed(allow, columns):
    checked = pipeline(STATS, x("price.shift(-1)"), validators=[ts.LookaheadValidator(allow)])

    trace = wb.trace(checked, **WINTER)

    assert trace.ok
    assert [finding.column for finding in trace.findings] == columns


def test_the_validator_is_refused_among_the_source_validators():
    with pytest.raises(ValueError, match="Move it to `validators`"):
        pipeline(source_validators=[ts.LookaheadValidator()]).run(**WINTER)


def test_of_two_columns_of_times_the_rows_go_by_the_one_that_is_in_order():
    born = pd.to_datetime(["1990-01-01", "1970-01-01", "1980-01-01", "1960-01-01"])
    frame = pd.DataFrame({"born": born, "day": pd.date_range("2024-01-01", periods=4), "p": 1.0})

    trace = wb.trace(lambda df: df.assign(before=df.p.shift(1), after=df.p.shift(-1)), frame)

    assert [(item.column, item.reach.days) for item in trace.lookahead()] == [("after", 1)]


@pytest.mark.parametrize(("days", "leaks"), [(0, ["mean"]), (1, [])])
def test_a_daily_mean_spread_over_hours_leaks_only_on_its_own_day(days, leaks):
    frame = pd.DataFrame({"p": range(12)}, pd.date_range("2024-01-01", periods=12, freq="6h"))

    def spread(df):
        return df.assign(mean=df.p.resample("D").mean().shift(days).reindex(df.index, method="pad"))

    assert [item.column for item in wb.trace(spread, frame).lookahead()] == leaks
