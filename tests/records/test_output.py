import hashlib
import json
import random
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from tests.records.generated import NOON, URL, contents, define, named, stored
from tests.records.writer import write_once
from workbench import records
from workbench.records import storage

NAMES = [
    f"xx.things.{end}" for end in ("lineage.json", "manifest.json", "parquet", "rejected.jsonl")
]
SAMPLE = Path(__file__).with_name("format_1") / "xx.things.parquet"
needs_fork = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and SIGKILL")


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
        patch.setattr(storage, "FORMAT_VERSION", 2)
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


@contextmanager
def killer(folder):
    command = [sys.executable, "-m", "tests.records.writer", str(folder)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes) as process:
        yield process


def assert_one_run(folder):
    found = records.read(folder / "xx.things.parquet")
    (batch,) = found.lineage.batches
    assert list(found.frame["name"]) == [batch.source_url] * 50
    assert found.lineage.run_id == found.manifest.run_id
    return found


def assert_no_stale_quarantine(folder):
    found = assert_one_run(folder)
    if (folder / NAMES[3]).exists():
        assert found.rejected()["raw"].tolist() == [{"name": [found.frame["name"][0]]}]


@needs_fork
def test_a_kill_at_any_moment_leaves_one_whole_run(tmp_path):
    draw = random.Random(7)
    moments = [(draw.uniform(0, 0.06), 0) for _ in range(25)] + [(0, n) for n in range(1, 11)]
    runs = set()
    with killer(tmp_path) as process:
        for moment in moments:
            print(*moment, file=process.stdin)
            assert int(process.stdout.readline()) == -signal.SIGKILL
            assert_no_stale_quarantine(tmp_path)
            runs.add(records.read_manifest(tmp_path / NAMES[2]).run_id)

    assert len(runs) > 5
    assert None in contents(tmp_path).values()
    write_once(tmp_path)
    assert sorted(contents(tmp_path)) == NAMES


@needs_fork
def test_two_processes_can_write_one_target_while_it_is_read(tmp_path):
    write_once(tmp_path)
    with ExitStack() as stack:
        writers = [stack.enter_context(killer(tmp_path)) for _ in range(2)]
        for writer in writers:
            print(0, 151, file=writer.stdin)
            writer.stdin.close()
        while any(writer.poll() is None for writer in writers):
            assert_one_run(tmp_path)

        # Either would have exited with an error, had the other disturbed it.
        assert [int(writer.stdout.read()) for writer in writers] == [-signal.SIGKILL] * 2
    assert_no_stale_quarantine(tmp_path)
