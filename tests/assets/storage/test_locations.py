"""A name that is no local path never becomes one. Each is refused before DuckDB sees it."""

import traceback
from pathlib import Path

import pytest

import workbench.assets as il
from tests.assets.storage.shelf import Shelf
from workbench.assets.errors import DestinationError

TOKEN = "t0ken-" * 2
ADDRESSES = [
    "md:warehouse",
    f"md:warehouse?motherduck_token={TOKEN}",
    "MotherDuck:",
    f"ducklake:postgres:password={TOKEN}",
    "sqlite:shop.db",
    ":default:",
    Path("s3://lake/shop"),
]
URLS = [f"s3://me:{TOKEN}@lake/shop", "simplecache::s3://lake"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE", "LAKE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))


def refusal(make, **settings):
    with pytest.raises(ValueError, match=r"local path is needed|options after") as error:
        make(**settings)
    return "".join(traceback.format_exception(error.value))


@pytest.mark.parametrize("name", [*ADDRESSES, *URLS, f"shop.duckdb?motherduck_token={TOKEN}"])
def test_duckdb_refuses_an_address_without_repeating_it(name, monkeypatch):
    assert TOKEN not in refusal(il.DuckDBConnection, database=name)

    monkeypatch.setenv(f"{il.DuckDBConnection.key.upper()}_DATABASE", str(name))
    assert TOKEN not in refusal(il.DuckDBConnection)


@pytest.mark.parametrize("name", [*ADDRESSES, *URLS])
def test_a_folder_refuses_an_address_without_repeating_it(name):
    kinds = [il.CSVDestination, il.FileDestination, *[il.ParquetDestination] * (name not in URLS)]

    for kind in kinds:
        assert TOKEN not in refusal(kind, base_path=name)


@pytest.mark.parametrize("name", ["~/shop", "$LAKE/shop"])
def test_the_home_folder_and_variables_are_expanded(name, tmp_path):
    expected = str(tmp_path / "home" / "shop")

    assert il.DuckDBConnection(database=name).database == expected
    assert il.ParquetDestination(base_path=name).base_path == expected


def test_a_named_memory_database_is_shared_by_name_and_is_no_file(tmp_path):
    one, same, other = (
        Shelf(
            il.DuckDBDestination(connection=il.DuckDBConnection(database=f":memory:{name}")), None
        )
        for name in ("shop", "shop", "other")
    )

    one.write(None, [{"n": 1}])

    assert (same.rows(), other.rows()) == ([{"n": 1}], [])
    assert list(tmp_path.iterdir()) == []


def test_a_data_file_is_not_taken_for_a_database_that_forgets_its_writes(tmp_path):
    (tmp_path / "orders.csv").write_text("n\n1\n")
    store = il.DuckDBDestination(connection=il.DuckDBConnection(database="orders.csv"))

    with pytest.raises(DestinationError, match="not a DuckDB database"):
        Shelf(store, None).write(None, [{"n": 2}])

    assert (tmp_path / "orders.csv").read_text() == "n\n1\n"
