import importlib
import linecache
import os
import sqlite3
import subprocess
import sys
from argparse import Namespace
from configparser import ConfigParser
from dataclasses import dataclass
from string import Template

import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pydantic import SecretStr
from sklearn.tree import DecisionTreeRegressor

import workbench as wb
import workbench.assets as il
from tests.generated_code import run_code
from workbench.engine.params.keys import fingerprint, value_key


def defined(text, **scope):
    return run_code(text, **scope)["f"]


def key(text, **scope):
    return value_key(defined(text, **scope), secrets=False)


@dataclass
class Limits:
    high: float


def test_comments_docstrings_and_layout_do_not_count():
    tidy = "def f(a):\n    return g(a) + 1\ndef g(a):\n    return [a, 'x']\n"
    loose = '\n\ndef g(a):\n  "Doc."\n  return [\n a, "x",\n]\n# Why.\ndef f(a): return (g(a)+1)\n'

    assert key(tidy) == key(loose)
    assert key(tidy) != key(tidy.replace("'x'", "'y'"))


def test_a_key_is_the_same_on_every_python():
    text = "def f(a, *, b=2):\n    return {n: f'{n:>{b}}' for n in a if n in {1, 2}}, K\n"

    assert key(text, K={"x", "y"}).digest[:16] == "b09fad5aec7462c9"


def test_a_key_is_the_same_in_every_process(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from workbench.engine.params.keys import value_key\n"
        "NAMES, PASSWORD = set('abcdefgh'), 'hid'\n"
        "class Query:\n    def run(self): return NAMES, PASSWORD, Query\n"
        "print(value_key(Query, secrets=True))\n"
    )
    printed = {
        subprocess.check_output([sys.executable, script], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    }

    assert len(printed) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("PL", "DE"),
        (1, 1.0),
        ({"a": [1, {2}]}, {"a": [1, {3}]}),
        (Limits(1), Limits(2)),
        (np.arange(2000), np.arange(2000) * (np.arange(2000) != 1000)),
        (pd.DataFrame({"a": ["x"]}), pd.DataFrame({"a": ["y"]})),
        (pd.Series(["a"], dtype="category"), pd.Series(["b"], dtype="category")),
        (pd.Timestamp("2024", tz="UTC"), pd.Timestamp("2024", tz="CET")),
        ({"a": 1}.get, {"a": 2}.get),
        (pa.table({"a": [1]}), pa.table({"a": [2]})),
        (lambda: 1, lambda: 2),
    ],
)
@pytest.mark.parametrize(
    "text",
    [
        "def f(): return V",
        "def f(v=V): return v",
        "def f(df): return df.query('a > @V')",
        "def f(con): return con.sql('select * from V')",
        "def f(): return f.limit\nf.limit = V",
        "f = (lambda v: lambda: v)(V)",
        "class Helper:\n @property\n def v(self): return V\ndef f(): return Helper().v",
        "import functools\n@functools.cache\ndef g(): return V\ndef f(): return g()",
    ],
)
def test_a_value_that_the_code_reads_counts(text, one, other):
    assert key(text, V=one) == key(text, V=one) != key(text, V=other)
    assert key(text, V=one).unknown == ()


def test_only_the_attributes_that_are_read_of_a_users_module_count(tmp_path, monkeypatch):
    (tmp_path / "keyed_settings.py").write_text("AREA, OTHER = 'PL', 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    texts = "def f():\n from keyed_settings import AREA\n return AREA", "def f(): return s.AREA"
    before_import = key(texts[0])
    module = importlib.import_module("keyed_settings")
    first = [key(text, s=module) for text in texts]

    module.OTHER = 2
    assert [key(text, s=module) for text in texts] == first
    module.AREA = "DE"
    assert not {key(text, s=module) for text in texts} & set(first)
    assert before_import == first[0]


def test_an_environment_variable_that_the_code_names_counts(monkeypatch):
    text = "import os\ndef f(): return os.environ['AREA'], os.getenv('DB_PASSWORD')"
    keys = []
    for area, password in [("PL", "one"), ("PL", "two"), ("DE", "two")]:
        monkeypatch.setenv("AREA", area)
        monkeypatch.setenv("DB_PASSWORD", password)
        keys.append(key(text))

    assert keys[0] == keys[1] != keys[2]


def test_a_list_that_is_only_added_to_does_not_count():
    assert key("def f(): log.append(1)", log=[]) == key("def f(): log.append(1)", log=[1])
    reading = "def f():\n log.append(1)\n return len(log)"
    assert key(reading, log=[]) != key(reading, log=[1])


def test_code_counts_as_it_runs_when_its_file_has_been_edited():
    function = defined("def f(): return 1")
    file = function.__code__.co_filename
    linecache.cache[file] = (0, None, ["def f(): return 2"], file)

    assert value_key(function, secrets=False) != key("def f(): return 2")


def test_what_has_no_stable_value_is_named_and_counts_by_its_type():
    text = "import logging, threading\nlog, lock = logging.getLogger(), threading.Lock()\n"
    text += "def f(): return con, log, lock, logging.info, rows"
    one, other = sqlite3.connect(":memory:"), sqlite3.connect(":memory:")

    found = key(text, con=one, rows=(n for n in "a"))

    assert found.unknown == ("con (Connection)", "rows (generator)")
    assert found == key(text, con=other, rows=(n for n in "b"))
    assert fingerprint(one) != fingerprint(other)
    one.close()
    other.close()


def test_a_remote_mapping_is_not_read_and_a_look_up_by_name_is_unknown(tmp_path):
    store = fsspec.get_mapper(str(tmp_path))

    assert key("def f(): return store['a']", store=store).unknown == ("store (FSMap)",)
    assert key("def f(name): return globals()[name]").unknown


@wb.component
class Declared:
    settings: dict


class Ordinary:
    def __init__(self, settings):
        self._settings = settings


class Configured(il.Config):
    settings: dict


@pytest.mark.parametrize("kind", [Declared, Ordinary, Configured])
@pytest.mark.parametrize(
    "make",
    [
        lambda secret, rest: {"db_pass": secret, "key": rest},
        lambda secret, rest: {"dsn": f"host=db password={secret} dbname={rest}"},
        lambda secret, rest: {"odbc": f"PWD={secret};Database={rest}"},
        lambda secret, rest: {"url": f"postgresql://{rest}:{secret}#@db/x"},
        lambda secret, rest: {"api_key": secret, "token": rest.upper()},
        lambda secret, rest: {"login": SecretStr(secret), "sort_key": rest},
    ],
)
def test_a_secret_counts_only_when_asked_and_the_rest_always(kind, make):
    def digest(secret, rest, secrets):
        return value_key(kind(settings=make(secret, rest)), secrets=secrets).digest

    assert digest("one", "cik", False) == digest("two", "cik", False)
    assert digest("one", "cik", False) != digest("one", "lei", False)
    assert digest("one", "cik", True) == digest("one", "cik", True) != digest("two", "cik", True)


def test_secrets_that_change_places_change_the_key():
    one, other = {"token": "one"}, {"token": "two"}

    assert value_key([one, other, one], secrets=True) != value_key(
        [one, other, other], secrets=True
    )


@pytest.mark.parametrize("name", ["token", "base_token", "signature", "secret_santa", "area_key"])
def test_an_everyday_value_counts_even_under_a_secrets_name(name):
    def digest(value):
        return value_key({name: value}, secrets=False).digest

    assert digest("bitcoin-1") != digest("ether-2")
    assert digest("9f86d081884c7d65") == digest("60303ae22b998861")


def ini(rate):
    parser = ConfigParser()
    parser.read_dict({"pricing": {"rate": rate}})
    return parser


@pytest.mark.parametrize(
    "make",
    [
        lambda rate: Namespace(rate=rate),
        lambda rate: Template(f"{rate} $unit"),
        lambda rate: DecisionTreeRegressor(random_state=0).fit([[0], [1]], [0, rate]),
        lambda rate: ini(rate)["pricing"],
        ini,
    ],
)
def test_a_librarys_settings_or_model_count_by_what_they_hold(make):
    one, same, other = (value_key(make(rate), secrets=False) for rate in (2, 2, 3))

    assert one == same != other
    assert one.unknown == ()


@pytest.mark.parametrize(
    "read", ["os.path.expandvars('${ZONE}/prices')", "'{ZONE}/prices'.format(**os.environ)"]
)
def test_an_environment_variable_in_a_template_counts(read, monkeypatch):
    def digest(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return key(f"def f():\n    return {read}", os=os).digest

    assert digest(ZONE="PL") == digest(OTHER="x") != digest(ZONE="DE")
