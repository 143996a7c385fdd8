from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.servers import Reply, serve
from tests.timeseries.cache.publisher import Publisher, hours, run
from workbench.cli import app
from workbench.records import BulkJsonSource
from workbench.timeseries.cache.eviction import EDITIONS, ROOT, entries
from workbench.timeseries.cache.store import turn_at


class Area(Publisher):
    area = None

    def get_cache_config(self):
        return {"area": self.area}


def fetches(area, cache=True):
    source = Area(hours())
    source.area = area
    run(source, cache=cache)
    return len(source.asked)


def leave_room_for_two(monkeypatch, folder=ROOT):
    size = max(entry.size for entry in entries(Path(folder)))
    monkeypatch.setenv("WORKBENCH_CACHE_LIMIT", str(int(size * 2.5)))


def command(*arguments):
    result = CliRunner().invoke(app, ["cache", *arguments])
    return result.exit_code, result.output


def test_editing_a_source_leaves_only_its_latest_editions():
    for edit in range(EDITIONS + 3):
        run(type("Edited", (Publisher,), {"EDIT": edit})(hours()))

    assert len(list(ROOT.rglob("*.parquet"))) == EDITIONS


@pytest.mark.parametrize(("cache", "folder"), [(True, ROOT), ("runs/", "runs")])
def test_what_was_used_longest_ago_goes_first(monkeypatch, cache, folder):
    fetches("a", cache)
    leave_room_for_two(monkeypatch, folder)

    assert [fetches(area, cache) for area in "bacab"] == [1, 0, 1, 0, 1]
    assert len(list(entries(Path(folder)))) == 2


def test_a_source_that_cannot_fit_is_returned_and_costs_no_other_its_place(monkeypatch):
    fetches("a")
    leave_room_for_two(monkeypatch)

    assert len(run(Publisher(hours(days=300)), end="2024-09-30")) == 274 * 24
    assert [entry.name for entry in entries(ROOT)] == ["Area"]


def test_a_folder_in_use_is_left():
    fetches("a")
    with turn_at(next(ROOT.iterdir())), ThreadPoolExecutor() as threads:
        code, output = threads.submit(command, "--clear").result()

    assert (code, "not removed" in output, fetches("a")) == (1, True, 0)


def test_the_command_shows_and_clears_only_what_is_ours():
    fetches("a")
    (ours,) = ROOT.rglob("*.parquet")
    theirs = [ours.with_name("notes.parquet"), ROOT / "mine" / ours.name]
    for path in theirs:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(ours.read_bytes())

    assert "of at most 5.0 GB\n  Area  " in command()[1]
    assert command("--clear")[0] == 0
    assert set(ROOT.rglob("*.parquet")) == set(theirs)
    assert f"{ROOT}: 0 B of" in command()[1]


def test_clearing_a_folder_leaves_a_file_that_was_edited():
    fetches("a", "runs/")
    (edited,) = Path("runs").glob("*.parquet")
    fetches("b", "runs/")
    edited.write_text("my notes")

    assert command("runs", "--clear")[0] == 1
    assert list(Path("runs").rglob("*.parquet")) == [edited]


def test_kept_downloads_have_the_same_limit(monkeypatch):
    monkeypatch.setenv("ESKER_CACHE_DIR", "kept")
    monkeypatch.setenv("WORKBENCH_CACHE_LIMIT", "2.5kB")
    reply = Reply(f'[{{"text": "{"x" * 1000}"}}]', headers={"ETag": '"1"'})
    with serve({"/": reply}) as server:
        for day in range(4):
            body = {"SOURCE_ID": "daily", "URL": server.url(f"/?day={day}"), "KEEP_DOWNLOAD": True}
            assert len(list(type("Daily", (BulkJsonSource,), body)().fetch_all())) == 1

    assert command()[1].count("  daily  ") == 2
    assert (command("--clear")[0], list(Path("kept").rglob("*.download"))) == (0, [])


def test_a_limit_that_is_no_size_is_refused_before_any_fetch(monkeypatch):
    monkeypatch.setenv("WORKBENCH_CACHE_LIMIT", "plenty")

    with pytest.raises(ValueError, match="such as 500MB"):
        run(source := Publisher(hours()))
    assert (source.asked, command()[0]) == ([], 2)
