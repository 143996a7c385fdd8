import traceback
from dataclasses import dataclass

import pandas as pd
import pytest

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from tests.generated_code import run_code
from tests.servers import serve
from workbench import demo, records
from workbench.authoring.forms import Form
from workbench.engine.context import log
from workbench.io import secrets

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


LEAKY = {
    "dsn": "host=db user=me password=sesame-1 dbname=prices",
    "odbc": "Driver={ODBC 18};PWD={sesame;2};Database=prices",
    "url": "postgresql://me:sesame#3/a?b@c@db/prices",
    "endpoint": "https://example.org/rows?$$app_token=sesame-4",
    "proxy": "me:sesame-5@proxy.test:3128",
    "alerts": "https://hooks.slack.com/services/T01/B02/sesame9",
    "bot": "https://api.telegram.org/bot123:sesame-10/sendMessage",
    "setup": "CREATE SECRET (TYPE s3, SECRET 'sesame/11')",
    "db_pass": "sesame",
    "passphrase": "sesame seven",
    "options": {
        "http": {"headers": {"X-Tenant-Key": "sesame", "Cookie": "id=sesame-8"}},
        "params": [["apiKey", "sesame"], ["area", "PL"]],
        "command": ["psql", "--password", "sesame"],
        "logins": [{"user": "me", "pwd": "sesame"}],
        "password": 97531864,
    },
}
READABLE = {
    "key": "cik",
    "passengers": "adults",
    "sort_key": "Date-2024",
    "bypass": "ring road",
    "low_pass": "5min",
    "customer_key": "customer_id",
    "s3_key": "raw/2024/prices.csv",
    "metric_key": "load_actual_2",
    "token_url": "https://example.org/oauth",
    "password_file": "/run/pw",
}
FIELDS = {"__annotations__": {name: type(value) for name, value in (LEAKY | READABLE).items()}}
DAY = {"start": "2024-01-01", "end": "2024-01-01"}


def fetch(self, start, end):
    log(f"Connecting to {self.dsn}, {self.odbc} or {self.url} through {self.proxy}")
    return pd.DataFrame({"price": 1.5}, pd.date_range(start, end, freq="h"))


Database = wb.component(type("Database", (ts.DataSource,), FIELDS | {"fetch": fetch}))
Database.__module__ = __name__


class Warehouse(il.Config):
    dsn: str
    db_pass: str
    options: dict
    key: str = "cik"
    fallback: dict = LEAKY


def files_in(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    tables = [pd.read_parquet(path).to_csv() for path in files if path.suffix == ".parquet"]
    return " ".join([*(path.read_text("latin-1") for path in files), *tables])


def assert_clean(**texts):
    assert not [name for name, text in texts.items() if "sesame" in text or "97531864" in text]


def test_no_secret_of_a_source_is_shown_or_written(tmp_path):
    pipeline = ts.DataPipeline([Database(**LEAKY, **READABLE)])
    view = wb.show(pipeline, **DAY)
    wb.report(view.trace, tmp_path / "report.html")
    wb.fixture(view.trace, tmp_path / "fixture")
    pipeline.save(tmp_path / "pipeline.yaml")
    shown = {
        "repr": repr(pipeline.sources[0]),
        "code": wb.to_code(pipeline),
        "yaml": (tmp_path / "pipeline.yaml").read_text(),
        "form": str([field["value"] for field in Form(Database, LEAKY | READABLE).describe()]),
    }

    assert_clean(
        **shown, files=files_in(tmp_path), view=f"{view._state} {view._repr_mimebundle_()}"
    )
    assert all(value in text for value in READABLE.values() for text in shown.values())
    assert "password=*** dbname=prices" in shown["repr"]


def test_names_and_forms_alone_hide_them_where_none_was_registered(monkeypatch):
    pipeline = ts.DataPipeline([Database(**LEAKY, **READABLE)])
    monkeypatch.setattr(secrets, "_registered", ())

    assert_clean(repr=repr(pipeline.sources[0]), yaml=str(pipeline.to_dict()))


def test_an_error_that_repeats_a_bare_secret_is_masked(tmp_path):
    class Ordinary(ts.DataSource):
        def __init__(self, dsn):
            self._dsn = dsn

        def fetch(self, start, end):
            raise OSError(f"{self._dsn.split()[2][9:]} was refused")

    trace = wb.trace(ts.DataPipeline([Ordinary(LEAKY["dsn"])]), **DAY)
    wb.report(trace, tmp_path / "report.html")

    assert "*** was refused" in files_in(tmp_path)
    assert_clean(report=files_in(tmp_path), trace=repr(trace))


def test_a_refused_parameter_is_not_quoted():
    @wb.component
    class Strict:
        passphrase: str

        def __post_init__(self):
            raise ValueError(f"{self.passphrase} is too short")

    with pytest.raises(ValueError, match=r"\*\*\* is too short") as raised:
        Strict(LEAKY["passphrase"])

    assert_clean(error="".join(traceback.format_exception(raised.value)))


def test_settings_nested_in_an_object_are_masked():
    @dataclass
    class Login:
        user: str
        pwd: str

    @wb.component
    class Service:
        account: Login

    assert repr(Service(Login("me", "sesame"))) == "Service(account=Login(user='me', pwd='***'))"


def test_two_sources_never_share_the_variable_of_a_secret(monkeypatch):
    pipeline = ts.DataPipeline([ts.EntsoeSource(c, api_key=f"key-of-{c}") for c in ("PL", "CZ")])
    monkeypatch.setenv("ENTSOE_API_KEY", "key-of-PL")
    monkeypatch.setenv("ENTSOE_API_KEY_2", "key-of-CZ")

    assert ts.DataPipeline.from_dict(pipeline.to_dict()) == pipeline


def test_no_secret_of_an_asset_is_shown_or_written(tmp_path):
    @il.asset
    def prices(context, config: Warehouse):
        context.logger.info(f"Connecting to {config.dsn}")
        return [{"price": 1.5}]

    config = Warehouse(**{name: LEAKY[name] for name in ("dsn", "db_pass", "options")})
    dag = il.DAG(
        prices(config=config, destinations=[il.ParquetDestination(base_path=str(tmp_path))])
    )
    events = []
    result = dag.materialize(on_event=events.append)
    view = wb.show(dag)
    wb.report(wb.trace(dag), tmp_path / "report.html")

    assert_clean(
        repr=f"{config!r} {config.shown_settings()} {Warehouse.definition()}",
        run=f"{result!r} {events} {view._state}",
        files=files_in(tmp_path),
    )
    assert "password=*** dbname=prices" in str(events)


def test_no_secret_of_a_record_source_is_shown_or_written(tmp_path):
    text = """
from workbench import records

@records.pipeline("test.secrecy@1.0.0", url="{url}", entity_type="plant", key="code")
class Plant:
    code: str

    @classmethod
    def transform(cls, raw):
        return cls(code=raw["id"])
"""
    with serve({"/rows.json": b'[{"id": "a"}, {}]'}) as server:
        model = run_code(text.format(url=server.url("/rows.json?$$app_token=sesame-1&a=1")))[
            "Plant"
        ]
        result = records.run(model, tmp_path / "output", on_error="quarantine")
        view = wb.show(model)
        wb.report(trace := wb.trace(model), tmp_path / "report.html")
        wb.fixture(trace, tmp_path / "fixture")
    lineage = repr(records.read(result.path).lineage)

    assert server.requests[0].query["$$app_token"] == "sesame-1"
    assert "$$app_token=***&a=1" in lineage
    assert_clean(files=files_in(tmp_path), code=wb.to_code(model), view=str(view._state))


def test_the_names_that_come_with_credentials_are_not_masked_in_messages():
    @wb.component
    class Service:
        auth: tuple[str, str]
        credentials: dict[str, str]

    Service(("ann.lee", "sesame-1"), {"project": "day-ahead", "private_key": "sesame-2"})

    assert secrets.mask("ann.lee day-ahead sesame-1 sesame-2") == "ann.lee day-ahead *** ***"


def test_a_password_typed_into_lambda_text_is_not_saved_or_shown():
    step = ts.LambdaTransformer("lambda df: df.pipe(print, password='sesame')")

    assert_clean(repr=repr(step), yaml=str(ts.DataPipeline([], [step]).to_dict()))
