from dataclasses import replace

import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from workbench.engine.lookahead.timing import (
    ALWAYS,
    HOUR,
    MINUTE,
    Offset,
    OnDay,
    parse_decision,
    parse_known,
)
from workbench.engine.params.keys import value_key
from workbench.engine.params.source_settings import settings_of
from workbench.export.code import to_code

DAYS = {"start": "2024-01-01", "end": "2024-01-02"}
TIMES = {"price": "D-1 13:00", "*": "+1h"}


def prices(start, end):
    return pd.DataFrame({"price": 1.0}, pd.date_range(start, end, freq="h"))


@wb.component
class Declared(ts.DataSource):
    level: float = 1.0

    def fetch(self, start, end):
        return prices(start, end) * self.level

    def _known_(self):
        return {"price": "D-1 13:00"}


class Ordinary(ts.DataSource):
    def __init__(self, known=None):
        self.known = known

    def fetch(self, start, end):
        return prices(start, end)


@pytest.fixture
def csv(tmp_path):
    prices("2024-01-01", "2024-01-03").to_csv(tmp_path / "prices.csv", index_label="time")
    return ts.CsvSource(str(tmp_path / "prices.csv"))


@pytest.mark.parametrize(
    ("text", "timing"),
    [
        ("D-1 13:00", OnDay(-1, 13 * HOUR)),
        (" d + 2  9:30 UTC", OnDay(2, 9 * HOUR + 30 * MINUTE, "UTC")),
        ("D 24:00", OnDay(0, 24 * HOUR)),
        ("+1h", Offset(HOUR)),
        ("-1 hour 30 minutes", Offset(-90 * MINUTE)),
        ("+1.5h", Offset(90 * MINUTE)),
        ("0min", Offset(0)),
        ("Always", ALWAYS),
    ],
)
def test_a_time_is_read(text, timing):
    assert parse_known(text) == timing


@pytest.mark.parametrize(
    "text", ["", "noon", "D-1", "D-1 24:01", "D-1 12:00 Mars", "15min", "+1M", "+999999d", 3]
)
def test_bad_text_gets_examples(text):
    with pytest.raises(ValueError, match=r"'D-1 12:00'.*'-15min'"):
        parse_decision(text)
    with pytest.raises(wb.WorkbenchError, match=r"`known`.*'D-1 13:00'.*'\+1h'.*'always'"):
        Declared(known={"price": text})


def test_every_built_in_source_takes_known():
    kinds = [getattr(ts, name) for name in ts.__all__ if name.endswith("Source")]

    assert [k for k in kinds if "known" not in getattr(k, "__pydantic_fields__", ())] == [
        ts.DataSource
    ]


def test_a_saved_trace_keeps_the_times(tmp_path):
    wb.trace(ts.DataPipeline([Declared(known="+2h")]), **DAYS).save(tmp_path / "run.wb")

    known = wb.load(tmp_path / "run.wb")[0].caption.known

    assert (known.given, known.declared) == ({"*": "+2h"}, {"price": "D-1 13:00"})


def test_known_changes_no_key_and_fetches_nothing_again(csv):
    for plain, timed in [
        (csv, replace(csv, known=TIMES)),
        (Declared(), Declared(known=TIMES)),
        (Ordinary(), Ordinary(TIMES)),
    ]:
        pipelines = ts.DataPipeline([plain]), ts.DataPipeline([timed])
        first = wb.trace(pipelines[0], **DAYS)
        second = wb.trace(pipelines[1], reuse=first, **DAYS)
        steps = [each._plan_(preview=True, **DAYS).steps[0] for each in pipelines]

        assert pipelines[0] != pipelines[1]
        assert (second[0].status, second[0].caption.known.given) == ("reused", TIMES)
        assert value_key(plain, secrets=True) == value_key(timed, secrets=True)
        assert settings_of(steps[0]) == settings_of(steps[1])


def test_an_attribute_known_that_means_something_else_is_left_alone():
    one, other = Ordinary({"a", "b"}), Ordinary({"a": "b"})

    assert wb.trace(ts.DataPipeline([other]), **DAYS)[0].caption.known.given == {}
    assert value_key(one, secrets=True) != value_key(other, secrets=True)


@pytest.mark.parametrize("known", ["always", TIMES])
def test_known_goes_through_yaml_and_code(csv, known, tmp_path):
    pipeline, names = ts.DataPipeline([replace(csv, known=known)]), {}
    pipeline.save(tmp_path / "pipeline.yaml")
    exec(to_code(pipeline), names)

    assert ts.DataPipeline.load(tmp_path / "pipeline.yaml") == pipeline == names["pipeline"]


def test_a_class_whose_constructor_lacks_known_is_given_it_in_a_copy():
    class Flat(ts.DataSource):
        def __init__(self, level):
            self.level = level

        def fetch(self, start, end):
            return prices(start, end) * self.level

    def late(source):
        return len(wb.trace(ts.DataPipeline([source]), **DAYS).lookahead("D-1 12:00"))

    plain = Flat(2)

    assert (late(plain.with_known("D-1 10:00")), late(plain)) == (0, 1)
    assert Declared().with_known(TIMES) == Declared(known=TIMES)
    with pytest.raises(wb.WorkbenchError, match="Write 'D-1 13:00'"):
        plain.with_known("D-1 10")
    with pytest.raises(wb.WorkbenchError, match="for something else"):
        Ordinary({"a", "b"}).with_known("+1h")
