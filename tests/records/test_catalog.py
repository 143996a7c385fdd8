import json
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from uuid import uuid4

import fsspec
import pytest

from tests.record_projects import ROWS
from tests.record_projects import project as project
from workbench.records.catalog.compatibility import IncompatibleSchemaError, check
from workbench.records.catalog.datasets import (
    get,
    get_one,
    get_release,
    list_releases,
    push,
    search,
)
from workbench.records.catalog.errors import CatalogError, DamagedReleaseError, ReleaseNotFoundError
from workbench.records.catalog.store import Store
from workbench.records.fixtures import FixtureFailure

SAMPLE = Path(__file__).with_name("generated-catalog-1")


@pytest.fixture(params=["folder", "memory", "s3"])
def files(request, project, monkeypatch):
    """The default catalog, of each kind, as a mapping from path to bytes."""
    location = str(project.folder / "cat [1]")
    location = location if request.param == "folder" else f"memory://{uuid4().hex}"
    if request.param == "s3":
        location = f"{request.getfixturevalue('s3_bucket')}/catalog"
    monkeypatch.setenv("ESKER_CATALOG", location)
    yield (mapper := fsspec.get_mapper(location, use_listings_cache=False))
    if request.param == "memory":
        mapper.clear()


def publish(project, **changes):
    return push(project.load(**changes), force_untested=True)


def test_a_release_is_read_back_with_its_manifest_and_lineage(project, files):
    project.case("plants_fixtures", "x")

    push(project.load())

    frame, release = get("test.plants"), get_release("test.plants@1.0.0")
    assert frame[["code", "mw"]].to_numpy().tolist() == [["a", 1.5], ["b", 20], ["c", 20]]
    assert set(frame["esker_lineage_id"]) == {str(release.lineage.batches[0].lineage_id)}
    assert (release.ref, release.manifest.record_count) == ("test.plants@1.0.0#1", 3)
    assert get_one("test.plants", esker_id="esker:test:plant:b")["mw"] == 20
    assert search("test.plants", mw=20)["code"].tolist() == ["b", "c"]
    assert not (project.folder / "output").exists()


def test_fresh_data_gets_a_release_of_its_own(project, files):
    first = publish(project)
    project.serve(ROWS[:2])
    second = publish(project)
    project.serve(ROWS[:1])
    publish(project, ref="test.plants@1.1.0", field="note: str = ''")

    refs = ["test.plants#1", "test.plants@1.0.0", "test.plants"]
    assert [len(get(ref)) for ref in refs] == [3, 2, 1]
    assert second.manifest.supersedes == first.manifest.run_id
    assert [release.number for release in list_releases("test.plants@1.0.0")] == [1, 2]
    with pytest.raises(ReleaseNotFoundError, match=r"latest releases are 'test.plants@1.1.0#3'"):
        get("test.plants@1.1.0#1")


def test_a_failed_gate_fetches_and_writes_nothing(project, files):
    publish(project)
    before = set(files)
    (project.folder / "rows.json").unlink()  # A fetch would raise another error.

    with pytest.raises(FixtureFailure, match="no fixtures"):
        push(project.load())
    with pytest.raises(IncompatibleSchemaError, match=r"Set the version to 2\.0\.0"):
        publish(project, ref="test.plants@1.0.1", entity_type="site")
    with pytest.raises(IncompatibleSchemaError, match="only go up"):
        publish(project, ref="test.plants@0.9.0")
    project.case("plants_fixtures", "x", expected={})
    with pytest.raises(FixtureFailure, match="mismatch"):
        publish(project)

    assert set(files) == before


def test_check_reads_the_catalog_and_creates_nothing(project):
    assert str(check(project.load())) == "1.0.0 · first release · accepted"
    assert not (project.folder / "catalog").exists()
    publish(project)

    report = check(project.load(field="note: str = ''"))

    assert (report.ok, report.additive) == (False, ["note: optional field added"])


def test_a_half_written_release_is_never_visible(project, files, monkeypatch):
    publish(project)
    before, upload, seen = set(files), Store.upload, []

    def fail_at_the_last_file(store, run_id, name, source):
        upload(store, run_id, name, source)
        seen.append(get_release("test.plants").number)
        if name == "manifest.json":
            raise OSError("disk full")

    monkeypatch.setattr(Store, "upload", fail_at_the_last_file)
    with pytest.raises(OSError, match="disk full"):
        publish(project)

    assert seen == [1] * 5
    assert set(files) == before


def push_at_once(pipelines, monkeypatch):
    """Each push has passed every gate before any of them commits."""
    barrier, commit, waited = threading.Barrier(len(pipelines)), Store.commit, set()

    def commit_together(store, entry):
        if entry.run_id not in waited:
            waited.add(entry.run_id)
            barrier.wait(20)
        return commit(store, entry)

    monkeypatch.setattr(Store, "commit", commit_together)
    with ThreadPoolExecutor(len(pipelines)) as pool:
        return [pool.submit(push, pipeline, force_untested=True) for pipeline in pipelines]


def test_concurrent_pushes_do_not_mix(project, files, monkeypatch):
    pushes = push_at_once([project.load(mw=str(n)) for n in range(3)], monkeypatch)

    assert [set(get(done.result().ref)["mw"]) for done in pushes] == [{0}, {1}, {2}]
    manifests = [release.manifest for release in list_releases("test.plants")]
    assert [m.supersedes for m in manifests] == [None, manifests[0].run_id, manifests[1].run_id]


def test_concurrent_pushes_cannot_give_one_version_two_schemas(project, files, monkeypatch):
    pushes = push_at_once([project.load(field=f"{n}: int = 0") for n in "xy"], monkeypatch)

    assert {type(done.exception()) for done in pushes} == {type(None), IncompatibleSchemaError}
    assert sum(name.endswith(".parquet") for name in files) == 1


@pytest.mark.parametrize(
    ("name", "read"),
    [("data.parquet", get), ("lineage.json", lambda ref: get_release(ref).lineage)],
)
def test_a_changed_file_is_refused(project, files, name, read):
    path = f"{files.root}/test.plants/{publish(project).entry.run_id}/{name}"
    files.fs.pipe_file(path, files.fs.cat_file(path)[:-1] + b" ")

    with pytest.raises(DamagedReleaseError, match=f"{name} does not have the hash"):
        read("test.plants")


def test_a_file_is_hashed_again_only_once_it_changes(project, monkeypatch):
    from workbench.records.catalog import release as module

    path = Path("catalog/test.plants", str(publish(project).entry.run_id), "data.parquet")
    hashed, sha256 = [], module.sha256
    monkeypatch.setattr(module, "_COARSEST_FILE_CLOCK_SECONDS", -1)
    monkeypatch.setattr(module, "sha256", lambda file: hashed.append(1) or sha256(file))
    get("test.plants"), get("test.plants")
    assert len(hashed) == 1

    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(bytes(before.st_size))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    with pytest.raises(DamagedReleaseError):
        get("test.plants")


def test_a_remote_release_is_downloaded_once_and_a_damaged_copy_again(project):
    location = f"memory://{uuid4().hex}"
    release = push(project.load(), location, force_untested=True)
    release.get()
    for copy in Path("downloads").rglob("sha256-*"):
        copy.write_bytes(b"damaged")
    assert len(release.get()) == 3

    fsspec.get_mapper(location).clear()

    assert len(release.get()) == 3


def test_search_compares_in_the_columns_type(project):
    fields = [
        "day: date = date(2024, 1, 2)",
        "cost: Annotated[Decimal, Field(max_digits=5, decimal_places=2)] = Decimal('0.10')",
        "units: int | None = None",
        "big: int = 2**53 + 1",
    ]
    release = publish(project, field="\n    ".join(fields))

    for criteria in [{"day": "2024-01-02"}, {"day": date(2024, 1, 2), "units": None}]:
        assert len(release.search(**criteria)) == 3
    assert len(release.search(cost=0.1)) == len(release.search(cost=Decimal("0.1"))) == 3
    assert release.get_one(code="a")["big"] == 2**53 + 1
    assert list(release.search(big=2**53)) == list(release.get())
    for criteria in [{"code": 1}, {"cost": 0.101}, {"day": datetime(2024, 1, 2, 3)}, {"big": 0.5}]:
        with pytest.raises(ValueError, match="no cell can equal"):
            release.search(**criteria)
    with pytest.raises(ValueError, match="Did you mean 'code'"):
        release.search(Code="a")
    with pytest.raises(ValueError, match="has 2 records with mw=20"):
        release.get_one(mw=20)
    with pytest.raises(LookupError, match="has no record"):
        release.get_one("esker:test:plant:z")


def test_rejected_rows_are_kept_with_the_release(project):
    project.serve([*ROWS, {"id": "d"}])

    release = push(project.load(), force_untested=True, on_error="quarantine")

    [rejected] = Path("catalog").rglob("rejected.jsonl")
    assert json.loads(rejected.read_text())["raw"] == {"id": "d"}
    assert release.manifest.rejected_count == 1


def test_an_owner_is_a_namespace(project):
    push(project.load(), owner="grid-team", force_untested=True)

    assert get_release("grid-team/test.plants").manifest.owner == "grid-team"
    with pytest.raises(ReleaseNotFoundError, match="Push it first"):
        get("test.plants")
    with pytest.raises(ValueError, match="An owner is"):
        push(project.load(), owner="..", force_untested=True)


@pytest.mark.parametrize("ref", ["../a.b", "/a.b", "a/../a.b", "a.b@../1", "a.b@1.0", "a.*", ""])
def test_a_ref_that_is_not_a_plain_name_is_refused(project, ref):
    with pytest.raises(ValueError, match=r"is not a ref|An owner is"):
        get(ref)


def test_a_catalog_in_the_first_format_still_opens():
    release = get_release("test.plants@1.0.0#1", catalog=SAMPLE)

    assert release.get()["mw"].tolist() == [1.5, 20, 20]
    assert release.lineage.run_id == release.manifest.run_id
    assert release.arrow_schema.names[:2] == list(release.json_schema["properties"])


@pytest.mark.parametrize(("entry", "words"), [('{"format": 2}', "Upgrade"), ("{", "damaged")])
def test_an_entry_that_cannot_be_read_is_explained(project, entry, words):
    shutil.copytree(SAMPLE, "catalog")
    Path("catalog/test.plants/releases/000002.json").write_text(entry)

    with pytest.raises(CatalogError, match=words):
        get("test.plants")
