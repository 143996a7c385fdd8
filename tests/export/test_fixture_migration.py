import json
import shutil
from pathlib import Path

import pytest

import workbench as wb
from tests.export.format_1_sources import SETTINGS, pipeline
from tests.export.plans import contents, mismatch

FORMAT_1 = Path(__file__).parent / "generated-format-1-settings"


def test_a_fixture_of_format_1_passes_and_is_left_as_it_is():
    before = contents(FORMAT_1)

    assert wb.check_fixture(pipeline(), FORMAT_1).remarks == ()
    assert wb.check_fixture(pipeline(db_pass="new", password="new"), FORMAT_1).remarks == ()
    assert contents(FORMAT_1) == before


@pytest.mark.parametrize(
    "change",
    [
        {"key": "lei"},
        {"dsn": SETTINGS["dsn"].replace("prices", "loads")},
        {"url": SETTINGS["url"].replace("PL", "DE")},
        {"options": SETTINGS["options"] | {"a": [[{"b": 2}]]}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_it_still_notices_a_change_beside_a_secret(change):
    assert f"settings changed: {next(iter(change))!r}." in str(
        mismatch(pipeline(**change), FORMAT_1)
    )


def test_updating_it_gives_format_2_which_keeps_no_digest_of_a_secret(tmp_path):
    old, new = shutil.copytree(FORMAT_1, tmp_path / "old"), tmp_path / "new"
    rotated = {n: v.replace("made-up", "other") for n, v in SETTINGS.items() if isinstance(v, str)}
    wb.fixture(wb.trace(pipeline(**rotated), start="2024-01-01", end="2024-01-01"), new)

    assert wb.check_fixture(pipeline(), old, update=True).changed == ()

    updated, fresh = (json.loads((each / "fixture.json").read_text()) for each in (old, new))
    assert updated["version"] == 2
    assert updated["steps"] == fresh["steps"]
