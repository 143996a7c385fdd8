import hashlib
import json
import os
import shutil
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from tests.records.generated import NOON, URL, contents, define, named, stored
from workbench import records
from workbench.records.store import output_files

NAMES = [
    f"xx.things.{end}" for end in ("lineage.json", "manifest.json", "parquet", "rejected.jsonl")
]
SAMPLE = Path(__file__).with_name("format_1") / "xx.things.parquet"


def digest(path):
    return f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}"


def test_the_json_files_are_copies_of_the_footer_with_the_files_hashes(tmp_path):
    first = records.run(define(named("a")), tmp_path)
    result = records.run(define(named("b")), tmp_path)

    lineage, manifest = (tmp_path / name for name in NAMES[:2])
    found = records.read(result.path)
    assert sorted(contents(tmp_path)) == NAMES[:3]
    assert json.loads(manifest.read_text()) == result.manifest.model_dump(mode="json")
    assert json.loads(lineage.read_text()) == found.lineage.model_dump(mode="json")
    assert (found.manifest.content_hash, found.manifest.lineage_hash) == (
        digest(result.path),
        digest(lineage),
    )
    assert found.manifest.supersedes == first.manifest.run_id


@pytest.mark.parametrize("copies", ["stale", "missing", "damaged"])
def test_readers_need_only_the_parquet_file(copies, tmp_path):
    records.run(define(named("a")), tmp_path)
    old = contents(tmp_path)
    result = records.run(define(named("b")), tmp_path)
    for name in NAMES[:2]:
        (tmp_path / name).unlink()
        if copies != "missing":
            (tmp_path / name).write_bytes(old[name] if copies == "stale" else b"{")

    found = records.read(result.path)

    assert found.manifest == records.read_manifest(result.path) == result.manifest
    assert found.lineage.run_id == result.manifest.run_id


def test_a_changed_file_is_not_read(tmp_path):
    path = records.run(define(named("abcdef")), tmp_path).path
    path.write_bytes(path.read_bytes().replace(b"abcdef", b"abcdeF"))

    with pytest.raises(records.NotAnOutputError, match="has changed since its run"):
        records.read(path)


def test_a_later_format_is_neither_read_nor_replaced(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(output_files, "FORMAT_VERSION", 2)
        path = records.run(define(named("a")), tmp_path).path

    with pytest.raises(records.NotAnOutputError, match=r"format 2.*Upgrade"):
        records.read(path)
    with pytest.raises(FileExistsError, match="format 2"):
        records.run(define(named("a")), tmp_path)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("during_the_run", [False, True])
def test_a_file_that_we_did_not_write_is_never_replaced(name, during_the_run, tmp_path):
    def rows():
        (tmp_path / name).write_text("mine")
        yield {"name": "a"}

    with pytest.raises(FileExistsError, match="Move or delete it"):
        records.run(define(rows() if during_the_run else list(rows())), tmp_path)

    assert contents(tmp_path) == {name: b"mine"}


@pytest.mark.parametrize("library", ["pandas", "pyarrow"])
def test_an_output_that_its_user_edited_and_saved_is_theirs(library, tmp_path):
    model = define(named("a", "b"))
    path = records.run(model, tmp_path).path
    if library == "pandas":
        pd.read_parquet(path).assign(note="x").to_parquet(path)
    else:
        pq.write_table(pq.read_table(path).append_column("note", [["x", "y"]]), path)

    with pytest.raises(FileExistsError):
        records.run(model, tmp_path)


def test_output_may_name_the_parquet_file(tmp_path):
    records.run(define(named("a")), tmp_path / "new" / "mine.parquet")

    assert sorted(contents(tmp_path / "new")) == [
        "mine.lineage.json",
        "mine.manifest.json",
        "mine.parquet",
    ]


def test_a_run_leaves_the_drafts_of_a_live_run_alone(tmp_path):
    def rows():
        yield {"name": "slow"}
        records.run(define(named("quick")), tmp_path)

    assert list(stored(define(rows()), tmp_path).frame["name"]) == ["slow"]


def test_the_generated_sample_of_format_1_still_opens():
    found = records.read(SAMPLE)

    (batch,) = found.lineage.batches
    assert found.frame.iloc[:, :4].to_dict("list") == {
        "name": ["a", "b c"],
        "price": [Decimal("1.5"), None],
        "tags": [{"x": 1}, {}],
        "esker_id": ["esker:xx:thing:a", "esker:xx:thing:b_x20_c"],
    }
    assert (batch.source_url, batch.fetched_at, batch.positions) == (URL, NOON, ((0, 1), (2, 3)))
    assert set(found.frame["esker_lineage_id"]) == {str(batch.lineage_id)}
    assert found.rejected()["raw"].tolist() == [{"name": "bad"}]


def test_each_runs_rejected_rows_can_be_read_after_every_rename(tmp_path, monkeypatch):
    """A copy taken after a rename is what a kill there would leave."""

    def run(name, folder):
        records.run(define([{"name": name}, {"name": [name]}]), folder, on_error="quarantine")

    def rename_and_copy(path, target):
        rename(path, target)
        copies.append(shutil.copytree(tmp_path / "live", tmp_path / str(len(copies))))

    rename, copies, seen = Path.replace, [], set()
    run("old", tmp_path / "live")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", rename_and_copy)
        run("new", tmp_path / "live")

    for folder in copies:
        found = records.read(folder / NAMES[2])
        seen.add(name := found.frame["name"][0])
        assert found.rejected()["raw"].tolist() == [{"name": [name]}]
        with suppress(FileNotFoundError):
            assert json.loads((folder / NAMES[3]).read_bytes())["raw"] == {"name": [name]}
        run("next", folder)
        assert sorted(contents(folder)) == NAMES
    assert seen == {"old", "new"}


@pytest.mark.skipif(os.name != "posix", reason="needs links and permission bits")
def test_a_replaced_output_keeps_its_permissions_and_its_link(tmp_path):
    def run(name):
        records.run(define([{"name": name}, {}]), tmp_path, on_error="quarantine")

    run("old")
    (tmp_path / NAMES[2]).symlink_to((tmp_path / NAMES[2]).rename(tmp_path / "kept.parquet"))
    for name in NAMES:
        (tmp_path / name).chmod(0o640)

    run("new")

    assert list(records.read(tmp_path / "kept.parquet").frame["name"]) == ["new"]
    assert {(tmp_path / name).stat().st_mode & 0o777 for name in NAMES} == {0o640}
