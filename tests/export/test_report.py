import pandas as pd
import pytest

import workbench as wb
import workbench.timeseries as ts
from tests.engine.test_blame import LAG, prices, traced
from workbench.engine.plan import Plan, Step
from workbench.io.secrets import register_secret


def body(path):
    return path.read_text("utf-8").partition("<main>")[2].partition("</main>")[0]


def test_a_gap_is_listed_in_a_column_whose_name_repeats(tmp_path):
    hours = pd.date_range("2024-01-01", periods=48, freq="h", tz="UTC")
    frame = pd.DataFrame(1.0, hours, ["price", "price"])
    frame.iloc[10:20, 1] = None

    page = body(wb.report(wb.trace(lambda: frame.copy()), tmp_path / "report.html"))

    assert "1 Jan 2024 10:00 to 20:00" in page.partition("Longest gaps")[2].partition("price#2")[2]


def test_only_an_earlier_report_is_replaced(tmp_path):
    report, notes = tmp_path / "out" / "report.html", tmp_path / "notes.html"
    notes.write_text("<!doctype html>mine")
    wb.report(traced(), report)

    assert "LagTransformer" in body(wb.report(traced(LAG), report))
    with pytest.raises(FileExistsError, match="not a Workbench report"):
        wb.report(traced(), notes)
    with pytest.raises(IsADirectoryError, match="Name a file"):
        wb.report(traced(), tmp_path)
    assert notes.read_text() == "<!doctype html>mine"
    assert list(report.parent.iterdir()) == [report]


def test_a_failed_trace_is_reported_without_its_secrets(tmp_path, monkeypatch):
    monkeypatch.setattr("workbench.io.secrets._registered", ())
    secret = "opensesame" + "x" * 70
    register_secret(secret)

    def fail(df):
        raise ValueError(f"{secret} refused at https://example.org/?api_key=letmein")

    frame = prices().rename(columns={"price": secret})
    t = traced(
        ts.ImputeTransformer(secret),
        ts.LambdaTransformer(func=fail),
        frame=frame,
    )

    written = body(wb.report(t, tmp_path / "report.html"))

    assert "Failed at LambdaTransformer" in written
    assert "*** refused at https://example.org/?api_key=***" in written
    assert "opensesame" not in written
    assert "letmein" not in written


@pytest.mark.parametrize(
    ("function", "said"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (pd.DataFrame, "is empty"),
        (lambda: pd.DataFrame({"n": [1]}), "not indexed by time"),
    ],
)
def test_a_trace_with_nothing_to_plot_says_why(tmp_path, function, said):
    t = wb.trace(Plan([Step("a", "source", function)]))

    assert said in body(wb.report(t, tmp_path / "report.html"))


def test_a_frame_is_refused_with_the_remedy(tmp_path):
    with pytest.raises(TypeError, match=r"wb\.trace"):
        wb.report(prices(), tmp_path / "report.html")


def test_of_a_script_only_the_statements_that_are_steps_are_listed(tmp_path):
    script = tmp_path / "clean.py"
    script.write_text(
        'import pandas as pd\nlogin = ("me", "unheard-of")\n'
        'df = pd.DataFrame({"a": [1, None]})\nkept = (\n    df.dropna()\n)\n'
    )

    written = body(wb.report(wb.trace(script), tmp_path / "report.html"))

    assert "kept = (" in written
    assert "−1 row" in written
    assert "unheard-of" not in written
