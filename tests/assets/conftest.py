from uuid import uuid4

import pytest


@pytest.fixture(scope="session")
def s3_endpoint():
    from moto.server import ThreadedMotoServer

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "127.0.0.1")
        server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
        server.start()
        yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        server.stop()


@pytest.fixture
def s3_destination_options(s3_endpoint):
    """The keywords of a `ParquetDestination` in an empty bucket of an S3 server on loopback."""
    import fsspec

    options = {
        "key": "dummy-access-id",
        "secret": "dummy-access-secret",
        "endpoint_url": s3_endpoint,
        "client_kwargs": {"region_name": "eu-west-1"},
    }
    bucket = f"bucket-{uuid4().hex}"
    fsspec.filesystem("s3", **options).mkdir(bucket)
    return {"base_path": f"s3://{bucket}/lake", "storage_options": options}
