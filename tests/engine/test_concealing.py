import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from workbench import demo

SETTINGS = {
    "url": "https://example.org/rows?token=guarded-1",
    "api_key": "guarded-2",
    "headers": {"Authorization": "guarded-3", "Accept": "text/csv"},
    "auth": ("name", "guarded-4"),
}


def test_a_users_component_shows_no_setting_that_is_named_like_a_secret(tmp_path):
    @wb.component
    class Service(ts.DataSource):
        url: str
        api_key: str
        headers: dict[str, str]
        auth: tuple[str, str]

        def fetch(self, start, end):
            return demo.market()

    pipeline = ts.DataPipeline([Service(**SETTINGS)])
    view = wb.show(pipeline, start="2024-01-01", end="2024-01-02")
    wb.report(view.trace, tmp_path / "report.html")

    shown = f"{pipeline!r} {view._state} {(tmp_path / 'report.html').read_text('utf-8')}"
    assert not any(f"guarded-{number}" in shown for number in range(1, 5))
    assert "'Accept': 'text/csv'" in repr(pipeline)


def test_an_assets_config_shows_no_setting_that_is_named_like_a_secret():
    class Service(il.Config):
        url: str
        api_key: str
        headers: dict[str, str]
        auth: tuple[str, str]

    config = Service(**SETTINGS)

    assert "guarded-" not in f"{config!r} {config.shown_settings()}"
    assert "text/csv" in repr(config)
