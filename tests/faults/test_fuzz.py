"""Seeded fuzzing: each parser gives the right result or its own error, whatever the input.

WORKBENCH_FUZZ_ROUNDS multiplies the number of inputs, for a longer search.
"""

import csv
import io
import json
import os
import re
import warnings
from collections import OrderedDict
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

import workbench as wb
from tests.entsoe_platform import document, series
from workbench.assets import TimePartition, TimePartitionConfig
from workbench.assets.errors import PartitionError
from workbench.engine.expressions import Expression, ExpressionError
from workbench.engine.plan import Plan, Step
from workbench.engine.time.durations import format_step, parse_duration
from workbench.export.fixtures.outcomes import FixtureError, FixtureMismatchError
from workbench.io.csv.numbers import ValueReader
from workbench.io.csv.rows import csv_rows
from workbench.io.json.rows import json_rows
from workbench.io.text import TableError
from workbench.records.sources.parquet_rows import parquet_rows
from workbench.timeseries import CsvSource, DataPipeline
from workbench.timeseries.sources.entsoe.documents import EntsoeApiError, read_reply
from workbench.timeseries.sources.open_meteo.service import _table
from workbench.timeseries.sources.tables.clock.stamps import parse_stamps
from workbench.timeseries.time.dates import resolve_bound
from workbench.timeseries.yaml.document import from_yaml

ROUNDS = int(os.environ.get("WORKBENCH_FUZZ_ROUNDS", "1"))
ODD_TEXT = [
    *"\0\t\n\r \"'`\\,;|:.-+_/#&*!<>[]{}()%=eETZ019é٣²\u00a0\u2028\ufeff",
    *("\r\n", "00", "24", "99", "9" * 25, "1e999", "nan", "inf", "null", "0000", "9999", "-1"),
]
ODD_VALUES = [None, True, 0, -1, 1.5, 10**30, float("inf"), "", "x", "S999999999", [], [[]], {}]


def attempts(count):
    return (Random(seed) for seed in range(count * ROUNDS))


def mutated(random, text):
    """With up to three pieces replaced, removed or copied from elsewhere in it."""
    for _ in range(random.randint(1, 3)):
        start, source = (random.randint(0, len(text)) for _ in range(2))
        piece = random.choice([*random.choices(ODD_TEXT, k=3), "", text[source : source + 9]])
        text = text[:start] + piece + text[start + random.choice([0, 0, 1, 1, 2, 9]) :]
    return text


def mutated_tree(random, tree):
    """A copy with one value replaced by an odd one, or by another of its own, or removed."""
    tree = json.loads(json.dumps(tree))
    places, waiting = [], [tree]
    while waiting:
        holder = waiting.pop()
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            if isinstance(holder[key], dict | list):
                waiting.append(holder[key])
    (holder, key), (other, other_key) = random.choices(places, k=2)
    if random.random() < 0.15:
        del holder[key]
    elif isinstance(holder[key], str) and random.random() < 0.3:
        holder[key] = mutated(random, holder[key])
    else:
        holder[key] = random.choice(
            [random.choice(ODD_VALUES), json.loads(json.dumps(other[other_key]))]
        )
    return tree


def in_pieces(random, text):
    size = random.choice([1, 3, 16, 1000])
    return (text[start : start + size] for start in range(0, len(text), size))


class Outcomes:
    """Lets only our own error through, and insists that some inputs are read and some refused."""

    def __init__(self):
        self.read = self.refused = 0

    def of(self, parse, given, error=ValueError, saying=""):
        try:
            result = parse(given)
        except Exception as raised:
            if not (isinstance(raised, error) and re.search(saying, str(raised))):
                raised.add_note(f"The input was {given!r}")
                raise
            self.refused += 1
            return None
        self.read += 1
        return result


@pytest.fixture
def outcomes():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield (outcomes := Outcomes())
    assert outcomes.read
    assert outcomes.refused


def test_json_rows_are_those_of_the_standard_library(outcomes):
    rows = [{"a": 1, "b": [{"a": -2.5e3}, None]}, {"a": 'é"{\\', "b": {"a": True}}, {"a": []}]
    for random in attempts(3000):
        kind = random.choice(["array", "object", "lines"])
        clean = {
            "array": json.dumps(rows, indent=random.choice([None, 1])),
            "object": json.dumps({"data": rows, "page": 1}),
            "lines": "\n".join(map(json.dumps, rows)),
        }[kind]
        text = mutated(random, clean)
        items = {"array": "", "object": "data", "lines": None}[kind]

        def read(text, random=random, items=items):
            batches = json_rows(in_pieces(random, text), items, lines=items is None)
            return [row for batch in batches for row in batch]

        result = outcomes.of(read, text, TableError)

        values, rest = [], text.lstrip(" \t\r\n")
        try:
            while rest:
                value, end = json.JSONDecoder().raw_decode(rest)
                values.append(value)
                rest = rest[end:].lstrip(" \t\r\n")
        except ValueError:
            assert result is None, text
            continue
        if kind == "lines":
            assert json.dumps(result) == json.dumps(values), text
        elif len(values) == 1 and text.count('"data"') < 2:
            held = values[0].get("data") if items and isinstance(values[0], dict) else values[0]
            if isinstance(held, list):
                assert json.dumps(result) == json.dumps(held), text


def test_record_csv_loses_no_row_without_a_note(outcomes):
    clean = 'id,name,mw\n1,"Dam, North",1.5\n2,"a ""b""\nc",2\n3,Mill,\n4,Bend,4\n'
    for random in attempts(3000):
        text, notes = mutated(random, clean), []

        def read(text, delimiter, random=random, notes=notes):
            options = {"header_line": None, "short_rows": "error", "note": notes.append}
            return list(csv_rows(in_pieces(random, text), delimiter=delimiter, **options))

        outcomes.of(lambda text: read(text, None), text, TableError)
        notes.clear()
        result = outcomes.of(lambda text: read(text, ","), text, TableError)

        if result is not None and not notes:
            filled = (row for row in csv.reader(io.StringIO(text, "")) if "".join(row).strip())
            header, *expected = filled
            cells = [cell.strip() for row in expected if row != header for cell in row]
            found = [cell.strip() for row in result for cell in row.values()]
            assert list(filter(None, found)) == list(filter(None, cells)), text


def test_a_damaged_row_of_a_time_series_does_not_change_the_others(outcomes, tmp_path):
    path = tmp_path / "prices.csv"
    times = pd.date_range("2024-03-13", periods=6, freq="h", tz="UTC")
    layouts = [(",", "%Y-%m-%d %H:%M", "."), (";", "%d.%m.%Y %H:%M", ","), ("\t", "%FT%TZ", ".")]
    for random in attempts(150):
        separator, spelling, point = random.choice(layouts)
        lines = [f"{time:{spelling}}{separator}{time.hour}{point}25" for time in times]
        lines = ["Prices", "", f"time{separator}price", *lines]
        damaged = random.randrange(len(lines))
        lines[damaged] = mutated(random, lines[damaged])

        def read(text):
            path.write_bytes(text.encode())
            return CsvSource(path, timezone="UTC").fetch("1700", "2200")

        text = "\n".join(lines)
        frame = outcomes.of(read, text, saying=r"prices\.csv")

        if frame is not None and damaged > 2:
            for time in times.delete(damaged - 3):
                assert time.hour + 0.25 in frame.loc[[time]].to_numpy(), text


def cells(texts):
    return pa.chunked_array([texts], pa.string())


def test_a_number_is_read_as_python_reads_it_or_refused(outcomes):
    for random in attempts(500):
        number = random.choice(["12.5", "-0.125", "1e-3", "7", "123456789012345678"])
        texts = ["1.5", "2.25", mutated(random, number) or "0", "4"]

        def read(texts):
            return ValueReader({"x": cells(texts)}, "{} {}".format, ";").values("x")

        values = outcomes.of(read, texts, TableError)

        if values is not None:
            assert [values[0], values[1], values[3]] == [1.5, 2.25, 4], texts
            with suppress(ValueError):
                assert values[2] == pytest.approx(float(texts[2]), rel=0, nan_ok=True), texts


def test_a_stamp_is_read_as_python_reads_it_or_refused(outcomes):
    spellings = ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M%z", "%d.%m.%Y %H:%M", "%d %b %Y %I:%M %p"]
    for random in attempts(400):
        spelling = random.choice(spellings)
        time = datetime(2024, 3, 13, tzinfo=UTC) + timedelta(minutes=random.randrange(9999))
        texts = [f"{time:{spelling}}", mutated(random, f"{time:{spelling}}") or "0"]

        stamps = outcomes.of(lambda texts: parse_stamps(cells(texts), str), texts, TableError)

        if stamps is not None:
            assert stamps.values[0] == time.replace(tzinfo=None), texts
            with suppress(ValueError):
                meant = pd.Timestamp(datetime.strptime(texts[1], spelling))
                assert stamps.values[1] == (meant.tz_convert(None) if meant.tz else meant), texts


def test_entsoe_values_are_the_numbers_in_the_document(outcomes):
    for random in attempts(700):
        fields = ["2024-01-01T00:00Z", "2024-01-05T00:00Z", "PT60M", "1250.5", "2"]
        clean = document(series(*fields[:3], [7, fields[3]], curve=random.choice(["A01", "A03"])))
        fields[2] = random.choice(["PT60M", "P1D", "P1M", "P1Y"])
        clean = clean.replace("PT60M", fields[2])
        field = random.choice([*fields, clean])
        changed = mutated(random, field)
        text = changed if field is clean else clean.replace(f">{field}<", f">{changed}<")

        periods = outcomes.of(lambda text: read_reply(text.encode(), "CET"), text, EntsoeApiError)

        if periods and field == "1250.5" and fields[2] == "PT60M" and changed.strip():
            number = float(re.sub(r"(?<=\d),(?=\d{3})", "", changed))
            assert periods[0].values.iloc[1:2].tolist() == [number][: number == number], text


def test_open_meteo_values_are_those_of_the_reply(outcomes):
    times = ["2024-01-01T00:00", "2024-01-01T01:00", "2024-01-01T02:00"]
    clean = {"utc_offset_seconds": 3600, "hourly": {"time": times, "rain": [0.5, None, 2]}}
    for random in attempts(1000):
        body = mutated_tree(random, clean)

        table = outcomes.of(
            lambda body: _table(body, ["rain"], ""), body, saying="^OpenMeteoSource"
        )

        if table is not None:
            hourly, offset = body["hourly"], body.get("utc_offset_seconds", 0)
            found = [None if np.isnan(value) else value for value in table["rain"]]
            assert json.dumps(found) == json.dumps(
                [v if v is None else v * 1.0 for v in hourly["rain"]]
            )
            meant = [pd.Timestamp(time).value - offset * 10**9 for time in hourly["time"]]
            assert table.index.tolist() == meant, body


def test_an_expression_is_worked_out_or_refused(outcomes):
    index = pd.date_range("2024", periods=3, freq="h", name="time")
    frame = pd.DataFrame({"a": [1.5, None, -3], "b c": [1, 2, 0], "t": ["x", None, "y"]}, index)
    before = frame.copy()
    clean = [
        "(a + 2) * -`b c` ** 2 // 3 % 5",
        "0 < a <= 2 and not t in ['x', 1] | (time > '2024-01-01')",
        "a.rolling(2, min_periods=1).mean().shift(1).where(a > 0, 1).round(1)",
        "t.str.contains('x+').astype('int') + time.dt.hour + sqrt(a.clip(0, 1).diff(1))",
        "a.ewm(span=2).std() - a.shift(1, freq='1h').quantile(0.5)",
    ]
    for random in attempts(2000):
        text = mutated(random, random.choice(clean))

        result = outcomes.of(lambda text: Expression(text).evaluate(frame), text, ExpressionError)

        assert result is None or result.index.equals(index), text
    pd.testing.assert_frame_equal(frame, before)


PIPELINE = """\
timezone: Europe/Warsaw
sources:
  - class: CalendarSource
    params: {country: PL, freq: "1h"}
transformers:
  - &lag
    class: LagTransformer
    params:
      columns: [hour]
      lags: [1, 24]  # Hours.
  - *lag
"""


def plain(node):
    if isinstance(node.value, dict):
        return {key: plain(item) for key, item in node.value.items()}
    return list(map(plain, node.value)) if isinstance(node.value, list) else node.value


def test_a_yaml_document_is_read_as_pyyaml_reads_it_or_refused(outcomes, tmp_path):
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    path = tmp_path / "p.yaml"
    for random in attempts(700):
        data = mutated(random, PIPELINE).encode()

        node = outcomes.of(lambda data: from_yaml(data, "p.yaml"), data, saying=r"^p\.yaml")

        if node is not None:
            with suppress(yaml.composer.ComposerError):  # We let an anchor be defined again.
                assert plain(node) == yaml.load(data, loader), data
            outcomes.of(
                lambda data: path.write_bytes(data) and DataPipeline.load(path),
                data,
                (ValueError, TypeError),
                saying=r"p\.yaml",
            )


def test_a_date_is_read_as_python_reads_it_or_refused(outcomes):
    clean = ["2024-01-31", "2024-10-27 02:30+02:00", "2024-01-31T06:00:01", "today_d-7", "2024-02"]
    for random in attempts(2500):
        text = mutated(random, random.choice(clean))
        side = random.choice(["start", "end"])

        bound = outcomes.of(lambda t, s=side: resolve_bound(t, s, "UTC"), text, saying=f"^`{side}`")

        if bound is not None and re.fullmatch(r"\d{4}-\d\d-\d\d([ T]\d\d([:+-]\d\d)+)?", text):
            with suppress(ValueError):
                meant = datetime.fromisoformat(text)
                meant += timedelta(days=side == "end" and len(text) == 10)
                assert bound == meant.replace(tzinfo=meant.tzinfo or UTC), text


def test_a_duration_keeps_its_length_or_is_refused(outcomes):
    clean = ["15min", "1h 30min", "2.5 days", "PT15M", "0 days 01:00:00"]
    for random in attempts(3000):
        text = mutated(random, random.choice(clean))

        length = outcomes.of(parse_duration, text, saying="Write it like")

        if length is not None:
            assert parse_duration(format_step(length)) == length
            # Only a number that stands whole in the text may count: `1,5h` is not 15 hours.
            assert not re.search(r"\d[,\s]+\d|\d\.\d*\.", text), text


def test_a_partition_key_comes_back_as_written_or_is_refused(outcomes):
    clean = ["2024", "2024-02", "2024-02-29", "2024-10-27T02", "9999-12-31T23", "0001-01-01"]
    for random in attempts(3000):
        key = random.choice(clean)
        config = TimePartitionConfig(
            column="day", granularity=TimePartition.from_key(key).granularity, timezone="Asia/Tokyo"
        )
        text = mutated(random, random.choice([key, f"{key}..{key}"]))

        window = outcomes.of(config.parse_window, text, PartitionError)

        outcomes.of(config.key_of, f"{text}+14:00", PartitionError)
        if window is not None:
            assert {window.first.key, window.last.key} == set(map(str.strip, text.split("..")))
            outcomes.of(config.instants, window, PartitionError)


def test_a_damaged_parquet_file_is_read_or_refused(outcomes):
    rows = [
        {"id": n, "tags": ["a", "b"], "on": date(2024, 1, 1), "map": {"k": "v"}} for n in (1, 2)
    ]
    pq.write_table(pa.Table.from_pylist(rows), file := io.BytesIO(), compression="none")
    for random in attempts(500):
        data = bytearray(file.getvalue())
        data[random.randrange(len(data))] = random.randrange(256)

        outcomes.of(lambda data: list(parquet_rows(iter([data]))), bytes(data), TableError)


def test_an_edited_fixture_passes_differs_or_is_called_damaged(outcomes, tmp_path):
    index = pd.date_range("2024", periods=2, freq="h", tz="Europe/Warsaw")
    frame = pd.DataFrame(
        {
            "number": [1.5, 2],
            "count": pd.array([1, None]),
            "kind": pd.Categorical(["a", "b"]),
            "month": pd.period_range("2024-01", periods=2, freq="M"),
            "any": [Decimal(1), (1, "a")],
        },
        index,
    )
    frame.attrs = OrderedDict(at=index[0], grid=np.eye(2), span=pd.Interval(0, 1), on=date.min)
    steps = [
        Step("read", "source", lambda: frame),
        Step("keep", "transform", pd.DataFrame.copy, ("read",)),
    ]
    wb.fixture(wb.trace(plan := Plan(steps)), tmp_path)
    clean = json.loads((path := tmp_path / "fixture.json").read_text())

    def check(steps):
        path.write_text(json.dumps(clean | {"steps": steps}))
        return wb.check_fixture(plan, tmp_path)

    for random in attempts(150):
        outcomes.of(
            check, mutated_tree(random, clean["steps"]), (FixtureError, FixtureMismatchError)
        )
