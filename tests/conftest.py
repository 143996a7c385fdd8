import os
import signal
from pathlib import Path
from threading import Thread
from uuid import uuid4

import pytest
from hypothesis import settings

from workbench.io import secrets

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

RECORDED_DATA = Path(
    os.environ.get("WORKBENCH_TEST_DATA", Path(__file__).parents[2] / "shared" / "data")
)


@pytest.fixture(autouse=True)
def _forget_secrets(monkeypatch):
    """A generated key can be any word, which later tests would then see masked."""
    monkeypatch.setattr(secrets, "_registered", secrets._registered)


@pytest.fixture(scope="session", autouse=True)
def _own_folder_of_runs(tmp_path_factory):
    """Kernels and commands inherit it, so that no test's run lands among the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORKBENCH_RUNS", str(tmp_path_factory.mktemp("runs")))
        yield


@pytest.fixture
def interruptible():
    """A shell's background job inherits a SIGINT that is ignored."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.fixture(scope="session")
def recorded_data():
    """The folder of real market files, which we may not redistribute."""
    if not RECORDED_DATA.is_dir():
        pytest.skip("no recorded market files; set WORKBENCH_TEST_DATA to their folder")
    return RECORDED_DATA


@pytest.fixture(scope="session")
def s3_endpoint():
    from moto.server import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import make_server

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "127.0.0.1")
        # One request at a time: on S3 each is atomic, and in moto's threads it is not.
        server = make_server("127.0.0.1", 0, DomainDispatcherApplication(create_backend_app))
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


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


@pytest.fixture
def s3_bucket(s3_endpoint, monkeypatch):
    """The URL of an empty bucket on that server, which is reached by AWS's own variables."""
    import fsspec

    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_S3"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", s3_endpoint)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy-access-id")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-access-secret")
    s3 = fsspec.filesystem("s3")
    assert s3.s3.meta.endpoint_url == s3_endpoint
    s3.mkdir(bucket := f"bucket-{uuid4().hex}")
    return f"s3://{bucket}"


def pytest_make_parametrize_id(val):
    """Packed bytes hold the time of packing, and every worker must give a test the same name."""
    return "packed" if isinstance(val, bytes) and val.startswith((b"\x1f\x8b", b"PK")) else None
