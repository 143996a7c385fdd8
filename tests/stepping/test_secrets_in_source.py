import zipfile

import pytest
from typer.testing import CliRunner

import workbench as wb
from workbench.cli import app

SCRIPT = '''
import os
import pandas as pd
from pydantic import Field

def load(*_, api_key="made-up-0", **__):
    return pd.DataFrame({"a": [1, 2]})

PASSWORD = "made-up-1"
API_KEY: str = "made-up-2"
db_password: str = Field(default="made-up-12")
token = os.environ.get("API_TOKEN", "made-up-3")
headers = {"Authorization": "Bearer made-up-4", "X-Api-Key": "made-up-5"}
headers["password"] = "made-up-6"
DSN = "postgresql://me:made-up-7@db/orders"
PRIVATE_KEY = """
made-up-8
"""
df = load(auth=("me", "made-up-9"), password=
    "made-up-10", key="customer")
df["é"] = len(load(token="made-up-11").columns); df = df.dropna()
'''


@pytest.fixture
def script(tmp_path):
    path = tmp_path / "clean.py"
    path.write_text(SCRIPT, encoding="utf-8")
    return path


def test_a_saved_trace_holds_no_secret_from_the_source(script, tmp_path):
    wb.trace(script).save(tmp_path / "saved")

    with zipfile.ZipFile(tmp_path / "saved") as saved:
        assert [name for name in saved.namelist() if b"made-up" in saved.read(name)] == []


def test_a_report_holds_no_secret_from_the_source(script, tmp_path):
    done = CliRunner().invoke(app, ["run", str(script), "--report", str(tmp_path / "report.html")])

    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "dropna" in report
    assert "made-up" not in report + done.output


def test_masked_source_keeps_its_lines_and_its_steps_their_places(script):
    trace = wb.trace(script)

    (text,), code = trace.files.values(), trace["dropna"].caption.code

    assert 'key="customer"' in text
    assert text.split("\n")[code.line - 1][code.character :] == "df.dropna()"
