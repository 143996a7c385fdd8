import gzip
from dataclasses import replace
from io import StringIO

import pytest

from tests.stepping.rules.operations import operation_of
from workbench.stepping.operation import Call
from workbench.stepping.rules import provenance_of


def read(path, options=""):
    return operation_of(f"pd.read_csv(path, {options})", path=path)


# Each row holds the number of its own line.
@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("n,t\n2,a\n3,b", ""),
        ("\ufeffn,t\r\n2,a\r\n\r\n4,b\r\n", ""),
        ("n,t\r2,a\r3,b\r", ""),
        ("\n\nn,t\n \t\n5,a\n\n", ""),
        ('"n","t"\n2,"a\n\nb ""c"""\n5,"d,e"\n', ""),
        ('n,t\n2,5" disk\n3,b\n', ""),
        ("title\n\nn;t\n4;a\n", "skiprows=2, sep=';'"),
        ("n,t\nkg,\n3,a\n4,b\n", "skiprows=[1]"),
        ("title\n\nn,t\n4,a\n", "header=1"),
        ("1,a\n2,b\n", "names=['n', 't']"),
        ("x,y\n2,b\n", "names=['n', 't'], header=0"),
        ("# note\nn,t\n# more\n4,a # why\n", "comment='#'"),
        ('n,t\n2,"a\nb"\n4,c\n5,d\n', "nrows=2"),
        ("n,t\n2,a\ntotal\n", "skipfooter=1, engine='python'"),
        ("n,t\n2,a\n3,a\n", "index_col='t'"),
        ("n t\n 2 a\n\n 4 b\n", "sep=r'\\s+'"),
        ("n,t\n", ""),
    ],
)
@pytest.mark.parametrize("name", ["plain.csv", "packed.csv.gz"])
def test_each_row_gets_its_line(text, options, name, tmp_path):
    path = tmp_path / name
    path.write_bytes(gzip.compress(text.encode()) if name.endswith("gz") else text.encode())
    operation = read(path, options)

    found = provenance_of(operation)

    assert found.location == str(path)
    assert found.lines.tolist() == operation.result["n"].tolist()
    assert found.lines.index.equals(operation.result.index)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("n,t\n2,a\n3,b,c\n4,d\n", "on_bad_lines='skip'"),
        ("n,t\n2,a\n3,b,c\n4,d\n", "on_bad_lines='skip', nrows=2"),
        ("n,t\n2,a\n3,b\n", "skiprows=lambda line: line == 1"),
        ('n,t\n2,5" disk\n3,"a\nb"\n', ""),
    ],
)
def test_lines_that_cannot_be_verified_are_not_given(text, options, tmp_path):
    (path := tmp_path / "odd.csv").write_text(text)

    assert provenance_of(read(path, options)).lines is None


def test_a_file_that_has_changed_gives_no_lines(tmp_path):
    (path := tmp_path / "moved.csv").write_text("t\nfirst\nsecond\n")
    operation = read(path)
    path.write_text("t\nsecond\nfirst\n")

    assert provenance_of(operation).lines is None


def test_text_in_memory_has_lines_too():
    found = provenance_of(read(StringIO("n\n\n3\n")))

    assert (found.location, found.lines.tolist()) == ("data in memory", [3])


def test_a_url_is_masked_and_not_fetched_again():
    url = "http://me:hunter22@127.0.0.1:1/a.csv?token=opensesame"
    operation = replace(read(StringIO("n\n2\n")), calls=(Call("pandas.read_csv", (url,)),))

    found = provenance_of(operation)

    assert (found.location, found.lines) == ("http://***@127.0.0.1:1/a.csv?token=***", None)


def test_other_calls_have_no_provenance():
    assert provenance_of(operation_of("pd.DataFrame({'a': [1]})")) is None
