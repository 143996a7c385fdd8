import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.benchmarks.reference import reference_pipeline, write_input
from workbench.engine.links import Link, Rows
from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.plan import Plan, Step
from workbench.engine.tables.column_errors import MissingColumnError
from workbench.engine.trace.lineage import Lineage

LAG, LAMBDA = "LagTransformer", "LambdaTransformer"


def traced(*transformers, validators=(), **options):
    hours = pd.date_range("2024-01-01", periods=4, freq="h", tz="UTC")
    market = pd.DataFrame({"price": [1.0, 2, 3, 900], "load": [5.0, 6, 7, 8]}, hours)
    weather = pd.DataFrame({"wind": [1.0, 2]}, hours[::2])
    sources = [ts.FrameSource(market), ts.FrameSource(weather)]
    pipeline = ts.DataPipeline(sources, transformers, validators=validators)
    return wb.trace(pipeline, start="2024-01-01", end="2024-01-01", **options)


def told(reach):
    return {
        step: [f"{'' if use.certain else 'maybe '}{use.effect} {use.column}" for use in uses]
        for step, uses in reach.steps.items()
    }


def test_steps_that_made_or_changed_a_column_are_told_from_those_that_passed_it_on():
    t = traced(
        ts.LambdaTransformer(columns={"price": "price.clip(0, 10)"}),
        ts.TimezoneTransformer("Europe/Warsaw"),
        ts.LagTransformer("price", lags=[1]),
    )

    found = Lineage(t).follow("price_h-1")

    assert told(found.upstream) == {
        "FrameSource": ["source price"],
        "Join": ["passed price"],
        LAMBDA: ["changed price"],
        "TimezoneTransformer": ["passed price"],
        LAG: ["made price_h-1"],
    }
    assert ("FrameSource#2", "Join") not in found.upstream.edges


def test_a_join_passes_on_the_columns_of_a_sparser_source():
    found = Lineage(traced(ts.LambdaTransformer(columns={"net": "load - wind"}))).follow("net")

    assert found.upstream.uses("source") == [("FrameSource", "load"), ("FrameSource#2", "wind")]
    assert sorted(told(found.upstream)["Join"]) == ["passed load", "passed wind"]


def test_dependents_are_all_that_read_the_same_values_and_no_others():
    t = traced(
        ts.LagTransformer("price", lags=[1]),
        ts.LambdaTransformer(columns={"price": "price.clip(0, 10)"}),
        ts.LagTransformer("price", lags=[2]),
        ts.LagTransformer("load", lags=[1]),
        validators=[ts.CoverageValidator("load"), ts.CoverageValidator("price_h-2")],
    )

    clipped = Lineage(t).follow("price").downstream
    raw = Lineage(t).follow("price", "Join").downstream

    assert clipped.uses("made") == [(f"{LAG}#2", "price_h-2")]
    assert clipped.uses("checked") == [("CoverageValidator#2", "price_h-2")]
    assert raw.uses("made") == [(LAG, "price_h-1"), (f"{LAG}#2", "price_h-2")]
    assert raw.uses("changed") == [(LAMBDA, "price")]


def test_unseen_code_passes_on_what_it_left_alone_and_the_rest_may_depend_on_anything():
    t = traced(
        ts.LambdaTransformer(eval("lambda df: df.assign(price=df.price * 2, net=df.load)")),
        ts.LagTransformer("net", lags=[1]),
    )
    lineage = Lineage(t)

    load, lagged = lineage.follow("load"), lineage.follow("net_h-1")

    assert load.upstream.uses("source") == [("FrameSource", "load")]
    assert told(load.downstream)[LAMBDA] == [
        "maybe unknown price",
        "passed load",
        "maybe unknown net",
    ]
    assert load.downstream.uses("made", certain=False) == [(LAG, "net_h-1")]
    assert lagged.upstream.uses("source") == []
    assert told(lagged.upstream)["FrameSource#2"] == ["maybe source wind"]
    assert lagged.upstream.edges[LAMBDA, LAG] is True
    assert lagged.upstream.edges["Join", LAMBDA] is False


def test_rows_that_user_code_drops_make_every_column_uncertain():
    source = Step("read", "source", lambda: pd.DataFrame({"a": [1, 2], "b": [0, 1]}))
    t = wb.trace(Plan([source, Step("keep", "transform", lambda df: df[df.b > 0], ("read",))]))

    assert told(Lineage(t).follow("a").upstream) == {
        "read": ["maybe source a", "maybe source b"],
        "keep": ["unknown a"],
    }


def test_a_value_that_is_not_a_frame_and_a_silent_check_are_only_possible_links():
    plan = Plan(
        [
            Step("read", "source", lambda: pd.DataFrame({"a": [1]})),
            Step("look", "check", lambda df: ValidationResult(is_valid=False), ("read",)),
            Step("count", "transform", len, ("read",)),
            Step("wrap", "transform", lambda n: pd.DataFrame({"n": [n]}), ("count",)),
        ]
    )
    lineage = Lineage(wb.trace(plan))

    reach = lineage.follow("a").downstream

    assert lineage.columns == ["a", "n"]
    assert list(reach.steps) == ["look", "count", "wrap"]
    assert not any(reach.edges.values())
    assert lineage.follow("n").upstream.uses("source", certain=False) == [("read", "a")]


def test_steps_that_did_not_finish_are_not_said_to_be_independent():
    t = traced(ts.LagTransformer("absent", lags=[1]), validators=[ts.CoverageValidator()])

    found = Lineage(t).follow("price")

    assert (found.step, found.not_run) == ("Join", [LAG, "CoverageValidator"])


def test_a_column_that_is_not_there_is_refused_with_a_remedy():
    lineage = Lineage(traced(ts.LagTransformer("price", lags=[1])))

    with pytest.raises(MissingColumnError, match="Did you mean 'price'"):
        lineage.follow("prise")
    with pytest.raises(MissingColumnError, match=f"Join has no column .* choose '{LAG}'"):
        lineage.follow("price_h-1", "Join")


def test_a_chain_longer_than_the_recursion_limit_is_followed():
    def link(n):
        renamed = [Link(0, {0: (0,)}, Rows.same(1), carries=True)]
        return Step(
            str(n),
            "transform",
            lambda df: df.set_axis([n], axis=1),
            (str(n - 1),),
            user_code=False,
            links=lambda _: renamed,
        )

    source = Step("0", "source", lambda: pd.DataFrame([1]))
    lineage = Lineage(wb.trace(Plan([source, *map(link, range(1, 1100))])))

    assert lineage.follow(1099).upstream.uses("source") == [("0", 0)]
    assert len(lineage.follow(0).downstream.uses("made")) == 1099


def test_a_source_column_of_the_reference_pipeline_reaches_all_its_features(tmp_path):
    write_input(tmp_path / "input.csv", "2024-01-01", "2024-01-14")
    pipeline = reference_pipeline(ts, tmp_path / "input.csv")
    lineage = Lineage(wb.trace(pipeline, start="2024-01-01", end="2024-01-14"))

    made = lineage.follow("price", "CsvSource").downstream.uses("made")

    assert len(lineage.columns) == 1121
    # One imputation flag, then 96 slots and 4 daily statistics, each with 4 lags.
    assert len(made) == 1 + 100 * 5
    assert all(column.startswith("price_") for _, column in made)
