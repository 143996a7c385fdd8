from pathlib import Path

import pytest

from workbench.records import config


@pytest.mark.parametrize(
    ("name", "default", "text", "expected"),
    [
        ("cache_dir", Path("cache"), "~/held", Path.home() / "held"),
        ("consumer_cache_dir", Path.home() / ".esker/cache", "held", Path("held")),
        ("output_dir", Path("output"), "out", Path("out")),
        ("catalog", "./catalog", "s3://bucket/data", "s3://bucket/data"),
        ("http_timeout", 60, "2.5", 2.5),
    ],
)
def test_a_setting_follows_its_variable_on_every_call(monkeypatch, name, default, text, expected):
    setting, variable = getattr(config, name), f"ESKER_{name.upper()}"

    monkeypatch.setenv(variable, "")
    assert setting() == default
    monkeypatch.setenv(variable, text)
    assert setting() == expected


@pytest.mark.parametrize("text", ["soon", "0", "-1", "nan", "inf"])
def test_a_timeout_that_is_no_span_of_time_is_refused(monkeypatch, text):
    monkeypatch.setenv("ESKER_HTTP_TIMEOUT", text)

    with pytest.raises(ValueError, match=f"ESKER_HTTP_TIMEOUT is '{text}'"):
        config.http_timeout()
