import numpy as np
import pandas as pd
import pytest

from tests.stepping.rules.operations import operation_of
from workbench.stepping.rules import findings_of

BIG = 2**53 + 1


def keyed(*keys):
    return pd.DataFrame({"k": list(keys), "v": range(len(keys))})


def found(code):
    df = pd.DataFrame({"a": [1.0, 2, 3], "k": ["x", "Y", None], "id": [5, BIG, 6]}, [10, 20, 30])
    return findings_of(operation_of(code, keyed=keyed, df=df))


@pytest.mark.parametrize(
    ("code", "said", "input", "rows"),
    [
        (
            "keyed(1, 1, 2).merge(keyed(1, 1, 1, 2, 2), on='k')",
            "1 key repeated on both sides, which turned 2 left rows into 6: k 1 is in 2 left and 3",
            0,
            [0, 1],
        ),
        (
            "keyed(3, 4, 4).merge(keyed(1, 2, 3, 3, 4), on='k', how='left')",
            "repeated 1 left row, into 2. The right side is almost unique, but repeats 1 matched "
            "key: k 3 is there 2 times",
            1,
            [2, 3],
        ),
        (
            "keyed(1, 2).join(keyed(*range(20), 2).set_index('k').v.rename('w'), on='k')",
            "almost unique",
            1,
            [2, 20],
        ),
        (
            "keyed(1, None, None).merge(keyed(None, 1), on='k')",
            "Empty keys matched each other: 2 left rows and 1 right row",
            0,
            [1, 2],
        ),
        ("keyed('a', 'B').merge(keyed('a', 'b'), on='k')", "case: k 'B' is not k 'b'", 0, [1]),
        ("keyed('a', 'b ').merge(keyed('a', 'b'), on='k')", "blanks: k 'b ' is not k 'b'", 0, [1]),
        ("keyed('a').merge(keyed('a', ' A'), on='k')", "1 right row found no partner", 1, [1]),
        (
            "keyed('a', 7).merge(keyed('a', '7'), on='k')",
            "type of the key: k 7 is not k '7'",
            0,
            [1],
        ),
        ("df['b'] = pd.Series([1, 2, 3])", "alignment left 3 cells empty", None, [0, 1, 2]),
        ("df.a[1:] - df.a[:-1]", "has none for row 10", None, [0, 2]),
        ("df.loc[df.a > 1, 'a'] = pd.Series([1, 2], [20, 21])", "left 1 cell empty", None, [2]),
        (
            "pd.concat([df.a, pd.Series([1, 2, 3], [10, 20, 0])], axis=1)",
            "left 2 cells",
            None,
            [2, 3],
        ),
        (
            "df.k.map({'x': 1, 'y': 2})",
            "such as 'Y', which differs from 'y' only in case",
            None,
            [1],
        ),
        ("df.a.map(pd.Series(['one'], [1]))", "emptied 2 cells", None, [1, 2]),
        ("pd.to_numeric(pd.Series(['1', '1,5', None, '']), errors='coerce')", "'1,5'", None, [1]),
        ("pd.to_datetime(pd.Series(['2024-01-01', 'soon']), errors='coerce')", "1 cell", None, [1]),
        ("df.reindex([20, 21])", f"{BIG} became {BIG - 1}", None, [0]),
        ("df.id.where(df.a > 1)", "1 whole number lost digits", None, [1]),
        ("keyed(9, 2).merge(df, left_on='k', right_on='a', how='left')", "lost digits", None, [1]),
        ("pd.Series([1, 2**24 + 1]).astype('float32')", "became 16777216", None, [1]),
        ("df[df.a > 5]", "of 3 rows, it kept none", 0, [0, 1, 2]),
        ("keyed(1).merge(keyed(2), on='k')", "no key is on both sides", 0, [0]),
    ],
)
def test_a_silent_mistake_is_found_with_its_rows(code, said, input, rows):
    (finding,) = found(code)

    assert said in finding.message
    assert (finding.input, finding.rows.tolist()) == (input, rows)


@pytest.mark.parametrize(
    "code",
    [
        "keyed(1, 1, 2, 9).merge(keyed(1, 2, 3), on='k')",
        "keyed(1, 2, 3).merge(keyed(1, 1, 2, 3, 3, 3), on='k')",
        "keyed(1, 2, 3).merge(keyed(1, 1, 2, 3), on='k')",
        "keyed('a', 'A', 'c').merge(keyed('a', 'A', 'b'), on='k')",
        "keyed(1, None).merge(keyed(1, 2), on='k', how='left')",
        "keyed(1, 1).merge(keyed(1, 1), on='k', validate='many_to_many')",
        "keyed(1, 1).merge(keyed(1, 1), how='cross')",
        "df['b'] = df.a[df.a > 1]",
        "df['b'] = df.a.sort_values(ascending=False)",
        "df.loc[df.a > 1, 'b'] = df.a[df.a > 1]",
        "df.a.add(df.a[1:], fill_value=0)",
        "df.a - df.a.iloc[::-1]",
        "df[['a']] - df[['a']].mean()",
        "pd.concat([df.a, df.a[1:]], axis=1)",
        "df.k.map({'x': 1, 'Y': None})",
        "df.k.map(lambda cell: None)",
        "pd.to_numeric(pd.Series(['1', None]), errors='coerce')",
        "df.id * 0.5",
        "df.reindex([10, 11])",
        "df.astype({'id': 'Int64'}).reindex([20, 21])",
        "df.head(0)",
        "df.iloc[:0]",
        "df.iloc[:0].dropna()",
    ],
)
def test_correct_code_stays_quiet(code):
    assert found(code) == []


def test_long_numbers_that_a_gap_made_read_as_floats_are_found(tmp_path):
    (path := tmp_path / "ids.csv").write_text(f"id,size\n{BIG},1e17\n,2.5\n7,\n")

    (finding,) = findings_of(operation_of("pd.read_csv(path)", path=path))

    assert finding.column == "id"
    assert np.array_equal(finding.rows, [0])
