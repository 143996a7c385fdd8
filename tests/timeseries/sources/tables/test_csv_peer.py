"""CsvSource against epftoolbox2, on generated files that it reads rightly."""

import numpy as np
import pandas as pd
import pytest

from tests.peer import ask_peer, needs_peer, peer
from tests.timeseries.sources.reading import EVER
from workbench.timeseries.sources.tables.csv import CsvSource

pytestmark = needs_peer


def assert_same(path, bounds=EVER, **options):
    expected = ask_peer(lambda: peer.CsvSource(str(path), **options).fetch(*bounds))
    result = CsvSource(path, **options).fetch(*bounds)
    expected.index = expected.index.as_unit(result.index.unit)
    pd.testing.assert_frame_equal(result, expected, check_freq=False, rtol=1e-12, atol=0)


def generated_table(random, rows):
    def with_holes(values):
        return pd.Series(values, dtype=object).mask(random.random(rows) < 0.1)

    return pd.DataFrame(
        {
            "price": with_holes(random.normal(50, 80, rows)),
            "rounded": random.uniform(1, 99, rows).round(3),
            "count": random.integers(-5, 50_000, rows),
            "holed count": with_holes(random.integers(0, 9, rows)),
            "whole": random.integers(0, 9, rows).astype(float),
            "flag": random.random(rows) < 0.5,
            "holed flag": with_holes(random.random(rows) < 0.5),
            "note": with_holes(random.choice(["a", "b, c", 'd "e"', "żółć", "-", "f;g"], rows)),
            "nothing": np.nan,
        }
    )


@pytest.mark.parametrize("seed", range(30))
def test_generated_files_read_the_same(tmp_path, seed):
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    zone = pick("Europe/Warsaw", "America/New_York", "Asia/Kolkata", "UTC")
    first = pick("2024-03-09", "2024-03-30", "2024-10-26", "2024-11-02")
    index = pd.date_range(first, periods=200, freq=pick("15min", "h"), tz="UTC")
    index = index.delete(slice(3, 3 + random.integers(8)))
    pattern = pick("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M%z", "%Y/%m/%d %H:%M", "%d %b %Y %H:%M", "")
    local = index.tz_convert(zone)
    table = generated_table(random, len(index))
    table.insert(pick(0, 3), "datetime", local.strftime(pattern) if pattern else local)
    if not pattern:
        table = table.sample(frac=1, random_state=seed)
    path = tmp_path / f"table.csv{('', '.gz', '.bz2', '.xz', '.zip')[seed % 5]}"
    separator = pick(",", ";", "\t")
    table.to_csv(path, sep=separator, index=False, na_rep=pick("", "NaN", "N/A", "null"))

    assert_same(
        path,
        pick(EVER, (index[20], index[150])),
        columns=pick(None, ["note", "price"]),
        prefix=pick("", "pl"),
        datetime_format=pick(None, pattern or None),
        separator=separator,
        timezone=zone,
    )


@pytest.mark.parametrize(
    "text",
    [
        "datetime,a,a,a.1,\n2024-01-01,1,2,3,4\n",
        "datetime,a,b\n2024-01-01,1\n2024-01-02,1,2\n",
        "datetime,a,b,c\n2024-01-01,007,+5,1e3\n2024-01-02, 8,-6,inf\n",
        "datetime,a,b\n2024-01-01,9007199254740993,18446744073709551615\n",
        "datetime,a\n2024-01-01,18.500\n2024-01-02,19.250\n",
        "datetime,a\n2024-01-01,north\n2024-01-02,7\n2024-01-03,south\n",
        "datetime,a\n2024-01-01,PT15M\n2024-01-02,15 min\n",
        "datetime,a\n01/13/2024 00:00,1\n01/14/2024 00:00,2\n",
        "datetime,a\n2024-01-01 00:00:00.250,1\n",
        "datetime,a\n2024-01-01 06,1\n2024-01-01 07,2\n",
        "datetime,a\nMon Jan 15 06:00:00 2024,1\n",
        'datetime,a\n"January 15, 2024",1\n',
        "datetime,hour,10,20\n2024-01-01,7,1,2\n2024-01-02,8,3,4\n",
        "a,datetime\nTotal,2024-01-01\nmin,2024-01-02\n",
        "datetime\n2024-01-01 00:00\n2024-01-01 01:00\n",
    ],
)
def test_odd_but_clear_files_read_the_same(tmp_path, text):
    (tmp_path / "table.csv").write_text(text)
    assert_same(tmp_path / "table.csv")


@pytest.mark.parametrize(
    ("name", "stamps", "options", "kind"),
    [
        ("absent.csv", [], {}, FileNotFoundError),
        ("table.xlsx", ["2024-01-01"], {}, ValueError),
        ("table.csv", ["2024-01-01"], {"timezone": "Mars/Base"}, ValueError),
        ("table.csv", ["2024-01-01"], {"datetime_column": ""}, ValueError),
        ("table.csv", ["2024-01-01"], {"datetime_column": "when"}, ValueError),
        ("table.csv", ["2024-01-01"], {"columns": ["b"]}, ValueError),
        ("table.csv", ["2024-01-01"], {"columns": ["datetime"]}, ValueError),
        ("table.csv", ["2024-01-01"], {"datetime_format": "%d.%m.%Y"}, ValueError),
        ("table.csv", ["2024-01-01", ""], {}, ValueError),
        ("table.csv", ["2024-01-01", "not a date"], {}, ValueError),
        ("table.csv", ["2024-01-01 01:00+01:00", "2024-01-01 00:00+00:00"], {}, ValueError),
        ("table.csv", ["2024-03-31 02:00"], {"timezone": "Europe/Warsaw"}, ValueError),
        ("table.csv", ["2024-10-27 02:00"], {"timezone": "Europe/Warsaw"}, ValueError),
    ],
)
def test_errors_are_of_the_same_type(tmp_path, name, stamps, options, kind):
    path = tmp_path / name
    if stamps:
        path.write_text("datetime,a\n" + "".join(f"{stamp},1\n" for stamp in stamps))
    assert isinstance(ask_peer(lambda: peer.CsvSource(str(path), **options).fetch(*EVER)), kind)
    with pytest.raises(kind):
        CsvSource(path, **options).fetch(*EVER)
