import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.io.json import cursor
from workbench.io.json.rows import json_rows
from workbench.io.text import TableError

KEYS = st.sampled_from(["a", "b", '{"a"'])
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**30), 10**30)
    | st.floats()
    | st.text(st.sampled_from('a"\\{}[],: é\n😀\ud800')),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
ROWS = st.lists(st.dictionaries(KEYS, VALUES, max_size=3), max_size=8)


def read(text, size=1 << 16, **options):
    chunks = (text[start : start + size] for start in range(0, len(text), size))
    return [row for rows in json_rows(chunks, **options) for row in rows]


@given(ROWS | st.lists(VALUES), st.integers(1, 200), st.sampled_from([None, 2]))
def test_an_array_equals_json_load_however_it_is_cut_into_chunks(rows, size, indent):
    text = json.dumps(rows, indent=indent)

    assert repr(read(text, size)) == repr(json.loads(text))


@given(ROWS, st.integers(1, 200))
def test_objects_lines_and_wrapped_arrays_give_the_same_rows(rows, size):
    expected = repr(json.loads(json.dumps(rows)))
    wrapped = json.dumps({"before": rows, "data": {"results": rows}, "after": [{"a": 1}]})

    assert repr(read(json.dumps(dict(enumerate(rows))), size)) == expected
    assert repr(read("\r\n".join(map(json.dumps, rows)), size, lines=True)) == expected
    assert repr(read(wrapped, size, items="data.results")) == expected


@pytest.mark.parametrize(
    "number", ["9007199254740993", "1" * 40, "1.0", "1E2", "-0", "-0.0", "1e999", "5e-324", "NaN"]
)
def test_numbers_keep_their_type_and_every_digit(number):
    text = "[" + ",".join([f'{{"n": {number}}}'] * 3) + "]"

    assert repr(read(text)) == repr(json.loads(text))


@pytest.mark.parametrize("text", ['[{"a": "x"}, {"a": 1.5}, 12]', '{"0": {"a": true}, "1": {}}'])
def test_json_that_is_cut_anywhere_is_an_error(text):
    for end in range(1, len(text)):
        with pytest.raises(TableError, match=r"cut short|not valid JSON"):
            read(text[:end], 5)


@pytest.mark.parametrize("count", [2, 5000])
def test_json_lines_are_recognised_without_being_named(count):
    assert read('{"a": {"b": 1}}\n\n' * count) == [{"a": {"b": 1}}] * count


def test_a_repeated_top_level_key_loses_no_row():
    assert read('{"x": {"n": 1}, "x": {"n": 2}}') == [{"n": 1}, {"n": 2}]


@pytest.mark.parametrize(
    ("wrap", "path"),
    [
        (lambda rows: {"count": 2, "results": rows}, "results"),
        (lambda rows: {"data": {"results": rows}}, "data.results"),
        (lambda rows: {"meta": {"n": 2}, "data": {"n": 2, "results": rows}}, "data.results"),
        (lambda rows: {"data": {"page": {"n": 1}, "hits": {"all": rows}}}, "data.hits.all"),
        (lambda rows: {"data": dict(enumerate(rows))}, "data"),
    ],
)
@pytest.mark.parametrize("count", [2, 9000])
def test_a_wrapper_is_refused_with_the_setting_that_reads_it(wrap, path, count):
    rows = [{"id": n} for n in range(count)]
    text = json.dumps(wrap(rows))

    with pytest.raises(TableError, match=f'ITEMS = "{path}"'):
        read(text)
    assert read(text, items=path) == rows


def test_rows_that_hold_arrays_are_no_wrapper():
    rows = {"falcon": {"stages": [{"n": 1}]}, "dragon": {"stages": []}}

    assert read(json.dumps(rows)) == list(rows.values())


def test_items_reaches_the_top_level_a_position_or_a_dotted_key():
    assert read('{"a": [1], "b": 2}', items="") == [[1], 2]
    assert read('[{"page": 1}, [{"id": 7}]]', items="1") == [{"id": 7}]
    assert read('{"a.b": [{"id": 7}]}', items=("a.b",)) == [{"id": 7}]


@pytest.mark.parametrize(
    ("text", "items", "message"),
    [
        (" \n", None, "empty"),
        ("\n<!DOCTYPE html><html>", None, "HTML or XML page, not JSON"),
        ("null", None, "one value"),
        ('{"error": "quota"}', None, r"object with \['error'\]"),
        ('[{"a": 1},\n {"a": 2},\n {"a": oops}]', None, "line 3, column 8"),
        ('[{"a": 1},]', None, "remove any comma"),
        ("// plants\n[]", None, "Remove the comment"),
        ('[{"a": 1} {"a": 2}]', None, "Expecting ',' or ']'"),
        ('[{"a": 1}] [{"a": 2}]', None, "More text follows"),
        ("[" + "1" * 5000 + "]", None, "too many digits"),
        ('{"data": {"rows": []}}', "data.results", r"'data' has no 'results', but has \['rows'\]"),
        ('{"data": null}', "data", "'data' is null"),
        ('{"data": [], "next": "htt', "data", "cut short"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_text_that_holds_no_rows_is_named_for_what_it_is(text, items, message):
    with pytest.raises(TableError, match=message):
        read(text, 7, items=items)


@pytest.mark.parametrize("depth", [201, 100_000])
def test_nesting_is_read_up_to_the_limit_and_refused_past_it(depth):
    def nested(levels):
        return "[" + '{"a":' * levels + "1" + "}" * levels + ', {"a": 1}]'

    assert read(nested(200)) == json.loads(nested(200))
    with pytest.raises(TableError, match="limit of 200 levels"):
        read(nested(depth))
    with pytest.raises(TableError, match="limit of 200 levels"):
        read("{}\n" + nested(depth)[1:], lines=True)


def test_a_row_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(cursor, "MAX_ROW_CHARS", 100)

    with pytest.raises(TableError, match="limit of 100 characters"):
        read(json.dumps([{"a": "x" * 200}]), 10)
