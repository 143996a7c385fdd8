import gc
import sqlite3
import threading
from collections import defaultdict, namedtuple
from datetime import UTC, datetime
from functools import cache, cached_property, partial
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
import requests
from pydantic import Field

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from tests.frames import JANUARY, Apply, hours, pipeline_of
from workbench import records
from workbench.engine.params.working_copy import working_copy
from workbench.records.preview.steps import fetch

FIRST_DAY = {"start": "2024-01-01", "end": "2024-01-01"}


class Scaler:
    mean = None

    def fit(self, frame):
        self.mean = frame.mean() if self.mean is None else self.mean
        return self

    def centre(self, frame):
        return frame - self.fit(frame).mean

    __call__ = centre


CELL = """
scaler, scalers, mean, state = Scaler(), {"price": Scaler()}, None, {}

def helper(df):
    return scaler.centre(df)

def once(df):
    global mean
    mean = df.mean() if mean is None else mean
    return df - mean

def in_a_dict(df):
    if "mean" not in state:
        state["mean"] = df.mean()
    return df - state["mean"]

def closed_over():
    own = Scaler()
    return lambda df: own.centre(df)

class Reading(ts.Transformer):
    def transform(self, df):
        return helper(df)

class Calling:
    def __call__(self, df):
        return helper(df)

class Naming(ts.Transformer):
    own = Scaler()
    def transform(self, df):
        return Naming.own.centre(df)

class Models:
    price = Scaler()

def local_class():
    class Local:
        price = Scaler()
    return lambda df: Local.price.centre(df)

helpers = ModuleType("helpers")
vars(helpers).update(__file__="helpers.py", own=Scaler(), Models=Models)
exec("def centre(df): return own.centre(df)", vars(helpers))

class Declaring(ts.Transformer):
    means = []
    def transform(self, df):
        self.means.append(df.mean())
        return df - self.means[0]

class Inheriting(Reading):
    def transform(self, df):
        return super().transform(df)

class ByProperty(ts.Transformer):
    @property
    def own(self):
        return scaler
    @cached_property
    def kept(self):
        return scalers["price"]
    def transform(self, df):
        return (self.own.centre(df) + self.kept.centre(df)) / 2

class ByType(ts.Transformer):
    own = Scaler()
    def transform(self, df):
        return type(self).own.centre(df)

@wb.component
class ByClassMethod(ts.Transformer):
    factor: int = 1
    _mean = None
    @classmethod
    def mean(cls, df):
        cls._mean = df.mean() if cls._mean is None else cls._mean
        return cls._mean
    def transform(self, df):
        assert isinstance(self, ByClassMethod)
        return df - self.factor * self.mean(df)

@cache
def scaler_of(column):
    return Scaler()
"""


@pytest.mark.parametrize(
    "step",
    [
        "Apply(Scaler())",
        "Lambda(Scaler())",
        "Lambda(Scaler().centre)",
        "Lambda(partial(Scaler.centre, Scaler()))",
        "Lambda(columns={'price': lambda df, own=Scaler(): own.centre(df['price'])})",
        "Lambda(lambda df: helper(df))",
        "Lambda(lambda df: scalers['price'].centre(df))",
        "Lambda(closed_over())",
        "Lambda(once)",
        "Lambda(in_a_dict)",
        "Lambda(Calling())",
        "Reading()",
        "Declaring()",
        "Naming()",
        "Inheriting()",
        "ByProperty()",
        "ByType()",
        "ByClassMethod()",
        "Lambda(lambda df: scaler_of('price').centre(df))",
        "Lambda(lambda df: Models.price.centre(df))",
        "Lambda(local_class())",
        "Lambda(lambda df: helpers.own.centre(df))",
        "Lambda(lambda df: helpers.centre(df))",
        "Lambda(lambda df: helpers.Models.price.centre(df))",
    ],
)
def test_a_previews_fit_reaches_no_later_run_or_preview(step):
    names = globals() | {"Lambda": ts.LambdaTransformer, "Apply": Apply, "partial": partial}
    names |= {"ModuleType": ModuleType, "cache": cache, "cached_property": cached_property}
    exec(CELL, names)
    pipeline = pipeline_of(eval(step, names))

    assert wb.trace(pipeline, **FIRST_DAY).result["price"].iloc[0] == -11.5
    assert wb.trace(pipeline, **JANUARY).result["price"].iloc[0] == -35.5
    assert pipeline.run(**JANUARY)["price"].iloc[0] == -35.5


def test_steps_that_share_an_object_share_its_copy_however_they_reach_it():
    class Remember(ts.Transformer):
        def transform(self, df):
            self.top = df["price"].max()
            return df

    first = Remember()
    later = [Apply(partial(lambda own, df: df + own.top, first)), Apply(lambda df: df + first.top)]

    assert wb.trace(pipeline_of(first, *later), **FIRST_DAY).result["price"].iloc[0] == 46
    assert vars(first) == {}


def test_a_copy_registers_no_class_of_its_own():
    registered = []

    class Registering(ts.Transformer):
        def __init_subclass__(cls):
            registered.append(cls)

    class Centring(Registering):
        own = Scaler()

        def transform(self, df):
            return type(self).own.centre(df)

    assert wb.trace(pipeline_of(Centring()), **FIRST_DAY).ok
    assert (registered, Centring.own.mean) == ([Centring], None)


def test_a_notebooks_own_list_is_still_appended_to():
    seen, scaler = [], Scaler()
    wb.trace(pipeline_of(Apply(lambda df: seen.append(len(df)) or scaler(df))), **FIRST_DAY)

    assert (seen, scaler.mean) == ([24], None)


@pytest.mark.parametrize("options", [{}, {"cache": True}, {"history": "1D"}])
def test_a_source_and_a_validator_count_nothing(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    class Counting(ts.DataSource, ts.Validator):
        calls = 0

        def get_cache_config(self):
            return {}

        def fetch(self, start, end):
            self.calls += 1
            return hours()

        def validate(self, df):
            self.calls += 1
            return ts.ValidationResult()

    both = Counting()
    assert wb.trace(ts.DataPipeline([both], validators=[both]), **FIRST_DAY, **options).ok
    assert both.calls == 0


def test_what_cannot_be_copied_is_shared_and_the_rest_is_copied_around_it():
    class Holder:
        __slots__ = ("__dict__", "rows")

    held = Holder()
    held.rows, held.me = defaultdict(list, a=[1]), held
    connection = sqlite3.connect(":memory:")
    shared = [connection, threading.Lock(), threading.Event(), requests.Session(), (n for n in "a")]
    held.pair = namedtuple("Pair", "shared weights")(shared, np.zeros(2))

    own = working_copy(held)
    own.rows["a"].append(2)
    own.pair.weights[0] = 1

    assert (held.rows, held.pair.weights[0], own.me) == ({"a": [1]}, 0, own)
    assert own.pair.shared is not shared
    assert list(map(id, own.pair.shared)) == list(map(id, shared))
    connection.close()


def test_settings_whose_getattr_raises_key_error_run_and_preview():
    class Settings:
        def __init__(self):
            self.values = {"rate": 2}

        def __getattr__(self, name):
            return self.values[name]

    class Scaling(ts.Transformer):
        def __init__(self):
            self.settings = Settings()

        def transform(self, df):
            return df * self.settings.rate

    pipeline = pipeline_of(Scaling())

    assert wb.trace(pipeline, **FIRST_DAY).result["price"].iloc[1] == 2
    assert pipeline.run(**FIRST_DAY)["price"].iloc[1] == 2


def test_a_copy_that_is_dropped_does_not_close_the_users_connection():
    class Closing:
        def __init__(self):
            self.connection = sqlite3.connect(":memory:")

        def __del__(self):
            self.connection.close()

    working_copy(held := Closing())
    gc.collect()

    assert held.connection.execute("select 1").fetchall() == [(1,)]


def test_a_frames_data_is_copied_only_when_it_is_written_to():
    frame = hours()
    own = working_copy(Apply(frame)).function
    assert np.shares_memory(own["price"].to_numpy(), frame["price"].to_numpy())

    own.iloc[0, 0] = -1

    pd.testing.assert_frame_equal(frame, hours())


def test_an_asset_its_source_and_its_config_keep_nothing():
    class Progress(il.Config):
        pages: list[int] = Field(default_factory=list)

    class Shop(il.Source):
        seen: list[int] = Field(default_factory=list)

        @il.asset
        def orders(self, progress: Progress):
            self.seen.append(1)
            progress.pages.append(1)
            return [{"seen": len(self.seen), "pages": len(progress.pages)}]

    shop, progress = Shop(), Progress()
    shop.orders.bind("progress", progress)

    for _ in range(2):
        assert wb.trace(il.DAG(shop)).result.to_dict("records") == [{"seen": 1, "pages": 1}]
    assert (shop.seen, progress.pages) == ([], [])


def test_a_record_source_that_skips_what_it_has_seen_still_gives_every_row():
    class Unseen(records.EskerSource):
        seen = set()  # noqa: RUF012

        def fetch_all(self):
            for id in {"a", "b"} - self.seen:
                self.seen.add(id)
                yield records.Fetched({"id": id}, "generated", datetime.now(UTC))

    assert [len(list(fetch(Unseen, None, strict=False))) for _ in range(2)] == [2, 2]


def test_a_record_sources_copy_shares_its_cached_rows(tmp_path, monkeypatch):
    monkeypatch.setenv("ESKER_CACHE_DIR", str(tmp_path))
    asked = []

    class ById(records.EskerSource):
        SOURCE_ID, HEADERS = "by.id", {"Accept": "text/csv"}

        def fetch(self, id):
            asked.append(id)
            return records.Fetched({"id": id}, "generated", datetime.now(UTC))

        def fetch_all(self):
            yield self.fetch_cached("a")

    assert list(working_copy(ById()).fetch_all()) == list(ById().fetch_all())
    assert asked == ["a"]
