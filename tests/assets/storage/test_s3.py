"""Parquet on S3, where writers share no lock."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from itertools import repeat

import fsspec
import pandas as pd
import pyarrow.parquet as pq
import pytest
from botocore.exceptions import ClientError
from s3fs import S3FileSystem
from s3fs.errors import translate_boto_error

from tests.assets.storage.shelf import D1, D2, D3, Shelf, row
from workbench.assets.destinations import ParquetDestination
from workbench.assets.errors import DestinationError


@pytest.fixture
def shelf(s3_destination_options):
    return Shelf(ParquetDestination(**s3_destination_options))


@pytest.fixture
def columns_by_day(s3_destination_options):
    url, options = s3_destination_options.values()
    s3 = fsspec.filesystem("s3", use_listings_cache=False, **options)
    return lambda: {
        path[-18:-8]: pq.read_schema(path, filesystem=s3).names
        for path in s3.ls(f"{url}/shop/orders")
    }


@pytest.fixture
def before_requests(monkeypatch):
    """Calls `act(operation, arguments)`, on another thread, before each request to S3."""
    send = S3FileSystem._call_s3

    def install(act):
        async def acting(self, operation, *shared, **arguments):
            await asyncio.to_thread(act, operation, arguments)
            return await send(self, operation, *shared, **arguments)

        monkeypatch.setattr(S3FileSystem, "_call_s3", acting)

    return install


def refusing(codes):
    """Answers each conditional write with the next of these errors."""

    def act(operation, arguments):
        if "IfMatch" in arguments and operation == "put_object" and (code := next(codes, None)):
            raise translate_boto_error(ClientError({"Error": {"Code": code}}, "PutObject"))

    return act


def test_a_table_takes_concurrent_writers_and_is_read_directly(shelf, s3_destination_options):
    assert (shelf.read(D1), shelf.counts()) == ((None, [D1]), {})
    writes = {D1: [], D2: [row(D2, n=1)], D3: [row(D3, n=2.5)]}

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(shelf.write, writes, writes.values()))

    assert shelf.counts() == {D1: 0, D2: 1, D3: 1}
    assert shelf.rows(f"{D1}..{D3}") == [row(D2, n=1), row(D3, n=2.5)]
    url, options = s3_destination_options.values()
    assert pd.read_parquet(f"{url}/shop/orders", storage_options=options).n.tolist() == [1, 2.5]


@pytest.mark.parametrize("code", ["PreconditionFailed", "ConditionalRequestConflict"])
def test_a_lost_race_is_run_again_though_the_file_is_as_it_was(
    shelf, columns_by_day, before_requests, code
):
    shelf.write(D1, [row(D1, a=1)])
    before_requests(refusing(iter([code])))

    shelf.write(D2, [row(D2, b=2)])

    assert columns_by_day() == {D1: ["day", "a", "b"], D2: ["day", "a", "b"]}


def test_another_refusal_is_not_taken_for_a_race(shelf, before_requests):
    shelf.write(D1, [row(D1, a=1)])
    before_requests(refusing(iter(["AccessDenied"])))

    with pytest.raises(PermissionError):
        shelf.write(D2, [row(D2, b=2)])


def test_a_store_that_refuses_every_condition_gets_a_remedy_that_works(
    shelf, columns_by_day, before_requests
):
    shelf.write(D1, [row(D1, a=1)])
    before_requests(refusing(repeat("PreconditionFailed")))

    with pytest.raises(DestinationError, match="every partition in one window"):
        shelf.write(D2, [row(D2, b=2)])
    assert shelf.counts() == {D1: 1, D2: 1}

    shelf.write(f"{D1}..{D2}", [row(D1, a=1, b=None), row(D2, a=None, b=2)])
    assert columns_by_day() == {D1: ["day", "a", "b"], D2: ["day", "a", "b"]}


def test_widening_does_not_undo_a_write_that_came_between(shelf, before_requests):
    shelf.write(D1, [row(D1, a=1)])
    rivals = [lambda: shelf.write(D1, [row(D1, a=7)], run="newer")]
    before_requests(lambda _, arguments: "IfMatch" in arguments and rivals and rivals.pop()())

    shelf.write(D2, [row(D2, b=2)])

    assert (rivals, shelf.records()[D1].run_id) == ([], "newer")
    assert shelf.read(D1)[0]["a"].tolist() == [7]


def test_a_writer_leaves_a_file_that_another_has_widened_meanwhile(shelf, before_requests):
    shelf.write(D1, [row(D1, a=1)])
    rivals, rewrites = [lambda: shelf.write(D3, [row(D3, c=3)])], []

    def act(operation, arguments):
        if arguments.get("Key", "").endswith(f"{D1}.parquet"):
            if operation == "head_object" and rivals:
                rivals.pop()()
            elif operation == "put_object":
                rewrites.append(pq.read_schema(BytesIO(arguments["Body"])).names)

    before_requests(act)

    shelf.write(D2, [row(D2, b=2)])

    assert (rivals, rewrites) == ([], [["day", "a", "b", "c"]])


def test_a_file_is_read_in_one_request_however_large(s3_destination_options, before_requests):
    s3_destination_options["storage_options"]["default_block_size"] = 1000
    shelf, rows = Shelf(ParquetDestination(**s3_destination_options)), [row(D1, n=1)]
    shelf.write(D1, rows)
    requests = []
    before_requests(lambda operation, _: requests.append(operation))

    assert shelf.rows(D1) == rows
    assert requests == ["get_object"]
