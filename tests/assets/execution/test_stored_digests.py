"""Write records hold these digests. If one changes, every stored partition goes stale."""

from datetime import date

import pandas as pd
import pytest

import workbench.assets as il
import workbench.timeseries as ts
from workbench.assets.execution.freshness.content import content_digest
from workbench.engine.params.component import declared
from workbench.engine.params.keys import value_key

RATE = 2.5


class Limits(il.Config):
    most: int = 3
    zones: tuple[str, ...] = ("DE", "FR")


class Row(il.Schema):
    day: date
    eur: float | None = None


def converted(price):
    return round(price * RATE, 2)


@il.asset(schema=Row, partitioning=il.TimePartitionConfig(column="day"))
def costs(context, limits: Limits):
    return [{"day": context.partition_date, "eur": converted(n)} for n in range(limits.most)]


def written(asset):
    store = il.MemoryDestination()
    asset = asset(destinations=[store])
    asset.materialize("2024-01-02")
    return store.load_records(asset, None)["2024-01-02"]


def test_the_digests_of_a_function():
    record = written(costs(limits=Limits()))

    assert record.recipe["code"] == "85a7fdb58b46363f495455297df51b29"
    assert record.recipe["settings"] == "d4a7936a5679d75801a4a447d02d660a"
    assert record.content == "fed509da387d9434518921261bf412b4"


def test_the_digests_of_a_wrapped_pipeline():
    hours = pd.date_range("2024-01-01", periods=48, freq="h", tz="UTC")
    source = ts.FrameSource(pd.DataFrame({"price": range(48)}, hours))
    pipeline = ts.DataPipeline([source], [ts.LagTransformer("price", [24])], timezone="UTC")

    record = written(il.from_pipeline(pipeline, key="prices"))

    assert record.recipe["code"] == "0ffbc1fdbc9cccebce9b7582065d6384"
    assert record.recipe["settings"] == "2e2ee537600e9a7c1c8e759acd42c3a9"
    assert record.content == "fc70ecbcf66817302c53e46797cd8f66"
    assert record.sources[0]["digests"][0] == "c30f3d22a3f9"


def in_a_release(monkeypatch, added):
    """A built-in step as one release has it, and a user's subclass of it."""

    class Shift(ts.Transformer):
        __module__ = ts.__name__
        __annotations__ = {"by": int} | dict.fromkeys(added, object)
        by = 1
        vars().update(added)

        def transform(self, df):
            return df

    monkeypatch.setattr(ts, "Shift", declared(Shift), raising=False)

    class Own(Shift):
        pass

    return Shift, Own


def test_a_parameter_that_a_release_adds_changes_no_digest_until_it_is_used(monkeypatch):
    def recipe(step):
        frame = pd.DataFrame({"price": 1}, pd.date_range("2024", periods=48, freq="h", tz="UTC"))
        pipeline = ts.DataPipeline([ts.FrameSource(frame)], [step], timezone="UTC")
        record = written(il.from_pipeline(pipeline, key="prices", history="1D"))
        return record.recipe, value_key(step, secrets=True).digest

    before = [recipe(step(by=2)) for step in in_a_release(monkeypatch, {})]
    steps = in_a_release(monkeypatch, {"fill": None, "skip": (), "round": round})

    assert [recipe(step(by=2)) for step in steps] == before
    for step, (stored, key) in zip(steps, before, strict=True):
        for other in step(by=2, fill=0), step(by=2, skip=("a",)), step(by=1):
            assert recipe(other)[0] != stored
            assert recipe(other)[1] != key


def test_columns_of_dates_that_differ_have_other_keys():
    one, other = date(2024, 1, 1), date(2024, 1, 2)
    columns = [[one, other], [other, one], [one, None], [one, one], [one.toordinal(), 0]]
    frames = [pd.DataFrame({"day": column * 5}, dtype=object) for column in columns * 2]

    assert len({value_key(frame, secrets=False).digest for frame in frames}) == len(columns)


@pytest.mark.parametrize("pieces", [[slice(1, 4)], [slice(1, 2), slice(2, 4)]])
def test_the_digest_of_texts_wherever_they_lie_in_memory(pieces):
    texts = pd.DataFrame({"zone": ["left out", "DE", None, "Ås"]})
    frame = pd.concat([texts[piece] for piece in pieces], ignore_index=True)

    assert content_digest(frame) == "33e3e73c0ac1d1ec72a1bf5e1c43370c"


def test_texts_that_differ_have_other_digests():
    columns = [["ab", "c"], ["a", "bc"], ["abc", ""], ["abc", None], [None, "abc"], [None, None]]
    frames = [pd.DataFrame({"text": column}, dtype="str") for column in columns]

    assert len(set(map(content_digest, frames))) == len(columns)
