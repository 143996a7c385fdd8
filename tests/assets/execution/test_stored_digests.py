"""Write records hold these digests. If one changes, every stored partition goes stale."""

from datetime import date

import pandas as pd
import pytest

import workbench.assets as il
import workbench.timeseries as ts
from workbench.assets.execution.freshness.content import content_digest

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
    assert record.recipe["settings"] == "3e4d9b3f2203d9da9dcf2c5967fe7686"
    assert record.content == "fc2d362b1626eb7c3d4c0bccd41a7760"
    assert record.sources[0]["digests"][0] == "c30f3d22a3f9"


@pytest.mark.parametrize("pieces", [[slice(1, 4)], [slice(1, 2), slice(2, 4)]])
def test_the_digest_of_texts_wherever_they_lie_in_memory(pieces):
    texts = pd.DataFrame({"zone": ["left out", "DE", None, "Ås"]})
    frame = pd.concat([texts[piece] for piece in pieces], ignore_index=True)

    assert content_digest(frame) == "33e3e73c0ac1d1ec72a1bf5e1c43370c"


def test_texts_that_differ_have_other_digests():
    columns = [["ab", "c"], ["a", "bc"], ["abc", ""], ["abc", None], [None, "abc"], [None, None]]
    frames = [pd.DataFrame({"text": column}, dtype="str") for column in columns]

    assert len(set(map(content_digest, frames))) == len(columns)
