"""Replay runs no source, so it has to notice by other means that one has changed."""

import shutil
from functools import partial

import pyarrow.parquet as pq
import pytest
from pydantic import Field, SecretStr

import workbench as wb
import workbench.timeseries as ts
from tests.export.plans import PRICES, contents, mismatch
from tests.frames import Watched
from workbench.engine.plan import Plan, Step
from workbench.engine.plan.captions import Caption


class Feed(Watched, ts.DataSource):
    path = "/v1/prices"
    calls = 0

    def __init__(self, area="PL", api_key="first-secret", url="https://feed.test/"):
        self._area, self.api_key, self.url = area, api_key, url

    def fetch(self, start, end):
        self.calls += 1
        return PRICES


class Renaming(Feed):
    def __init__(self, area):
        self.query = f"zone={area}"


@wb.component
class Declared(ts.DataSource):
    areas: tuple[int, ...] = tuple(range(20))
    login: SecretStr = Field(default=SecretStr("first-secret"))
    pin: str = Field(default="first-secret", repr=False)

    def fetch(self, start, end):
        return PRICES


def pipeline(*sources, timezone="Europe/Warsaw"):
    return ts.DataPipeline(sources, timezone=timezone)


def save(source, folder):
    wb.fixture(wb.trace(pipeline(source), start="2024-10-27", end="2024-10-27"), folder)


def csv_in(folder, name="prices.csv"):
    folder.mkdir(exist_ok=True)
    PRICES.rename_axis("time").to_csv(folder / name)
    return folder / name


@pytest.mark.parametrize(
    ("before", "after", "setting"),
    [
        (ts.CalendarSource("PL"), ts.CalendarSource("CZ"), "country"),
        (ts.FrameSource(PRICES), ts.FrameSource(PRICES, prefix="pl"), "prefix"),
        (Feed("PL"), Feed("DE"), "area"),
        (Feed(url="https://feed.test/?a=1"), Feed(url="https://feed.test/?a=2"), "url"),
        (Renaming("PL"), Renaming("DE"), "query"),
        (Declared(), Declared(areas=tuple(range(21))), "areas"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_changed_setting_fails_by_name(tmp_path, before, after, setting):
    save(before, tmp_path)

    error = mismatch(pipeline(after), tmp_path)

    assert f"Its settings changed: {setting!r}." in str(error)
    assert "replace=True" in str(error)


def test_a_changed_class_attribute_or_zone_fails(tmp_path, monkeypatch):
    save(Feed(), tmp_path)
    monkeypatch.setattr(Feed, "path", "/v1/loads")

    assert "'path', 'time zone'" in str(mismatch(pipeline(Feed(), timezone="UTC"), tmp_path))


def test_a_hand_written_source_is_known_by_its_arguments_and_description(tmp_path):
    def plan(rows=2, settings="read(area='PL', api_key='first-secret')"):
        return Plan(
            [Step("fetch", "source", partial(range_list, rows), caption=Caption(settings=settings))]
        )

    def range_list(rows):
        return list(range(rows))

    wb.fixture(wb.trace(plan()), tmp_path)

    assert wb.check_fixture(plan(settings="read(area='PL', api_key='x')"), tmp_path).remarks == ()
    assert "'argument 1'" in str(mismatch(plan(rows=3), tmp_path))
    assert "'settings'" in str(mismatch(plan(settings="read(area='DE', api_key='x')"), tmp_path))


def test_accepting_new_settings_says_that_the_input_is_the_old_one(tmp_path):
    save(Feed("PL"), tmp_path)

    summary = wb.check_fixture(pipeline(source := Feed("DE")), tmp_path, update=True)

    assert "The input of 'Feed' is still the one saved before." in repr(summary)
    assert wb.check_fixture(pipeline(source), tmp_path).changed == ()
    assert source.calls == 0


@pytest.mark.parametrize("update", [False, True])
def test_a_new_source_is_neither_fetched_nor_accepted(tmp_path, update):
    save(ts.CalendarSource("PL"), tmp_path)

    error = mismatch(pipeline(ts.CalendarSource("PL"), added := Feed()), tmp_path, update=update)

    assert "The fixture has no input for 'Feed'" in str(error)
    assert added.calls == 0


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (Feed(), Feed(api_key="other")),
        (Feed(url="https://me:first-secret@feed.test/"), Feed(url="https://me:x@feed.test/")),
        (
            Feed(url="https://feed.test/?securityToken=1"),
            Feed(url="https://feed.test/?securityToken="),
        ),
        (Declared(), Declared(login="other", pin="other")),
    ],
    ids=["name", "login", "query", "declared"],
)
def test_secrets_make_no_difference_to_what_is_stored(tmp_path, before, after):
    save(before, tmp_path / "a")
    save(after, tmp_path / "b")

    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert wb.check_fixture(pipeline(after), tmp_path / "a").remarks == ()


def test_no_path_is_stored_and_a_checkout_can_move(tmp_path):
    here, there = tmp_path / "checkout-one", tmp_path / "checkout-two"
    save(ts.CsvSource(csv_in(here)), here / "fixture")
    shutil.move(here, there)
    (there / "prices.csv").write_text("")

    summary = wb.check_fixture(pipeline(ts.CsvSource(there / "prices.csv")), there / "fixture")

    assert summary.remarks == ()
    stored = [str(pq.read_table(path).to_pydict()) for path in there.rglob("*.parquet")]
    assert "checkout-one" not in "".join([*stored, (there / "fixture/fixture.json").read_text()])


def test_another_file_fails_and_another_folder_is_remarked_on(tmp_path):
    folder = tmp_path / "fixture"
    save(ts.CsvSource(csv_in(tmp_path / "PL")), folder)

    renamed = mismatch(pipeline(ts.CsvSource(csv_in(tmp_path / "PL", "loads.csv"))), folder)
    moved = wb.check_fixture(pipeline(ts.CsvSource(csv_in(tmp_path / "DE"))), folder)

    assert "'file_path'" in str(renamed)
    assert "CsvSource's `file_path` is in another folder" in repr(moved)
