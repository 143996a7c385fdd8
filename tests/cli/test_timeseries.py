from pathlib import Path

import pandas as pd
import pytest

from tests.cli.test_records import workbench

RUN = "run p.yaml --start 2024-01-02 --end 2024-01-02"
SOURCE = "sources:\n- {class: CsvSource, params: {file_path: in.csv}}\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = ["datetime,price,note", "2024-01-01 23:00,1,a", "2024-01-02 00:00,-2,=1+1"]
    Path("in.csv").write_text("\n".join([*rows, "2024-01-02 01:00,3,b"]))
    Path("p.yaml").write_text(SOURCE)


def add(stage, name, params):
    Path("p.yaml").write_text(f"{SOURCE}{stage}:\n- {{class: {name}, params: {params}}}\n")


def test_the_range_is_written_with_its_history():
    add("transformers", "LagTransformer", "{columns: price}")

    ran = workbench(f"{RUN} -o out/a.parquet --history auto")

    assert (ran.exit_code, ran.stdout[:18]) == (0, "2 rows · 3 columns")
    assert pd.read_parquet("out/a.parquet")["price_h-1"].tolist() == [1, -2]


def test_the_cache_is_filled_only_on_request():
    Path("p.yaml").write_text("sources:\n- {class: CalendarSource, params: {country: NO}}")

    assert (workbench(f"{RUN} -o a.csv").exit_code, Path(".cache").exists()) == (0, False)
    assert (workbench(f"{RUN} -o b.csv --cache").exit_code, Path(".cache").exists()) == (0, True)
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()


def test_text_stays_text_in_csv():
    assert workbench(f"{RUN} -o out.csv").exit_code == 0
    assert Path("out.csv").read_text().splitlines()[1] == "2024-01-02 00:00:00+00:00,-2,'=1+1"


@pytest.mark.parametrize("output", ["in.csv", "link.csv", "lake/new.parquet"])
def test_an_input_is_never_replaced_or_added_to(output):
    before = Path("in.csv").read_bytes()
    Path("link.csv").symlink_to("in.csv")
    Path("lake").mkdir()
    pd.read_csv("in.csv", parse_dates=["datetime"]).to_parquet("lake/a.parquet")
    Path("p.yaml").write_text(SOURCE + "- {class: ParquetSource, params: {path: lake, prefix: b}}")

    ran = workbench(f"{RUN} -o {output}")

    assert ran.exit_code == 1
    assert "among the pipeline's inputs" in ran.stderr
    assert Path("in.csv").read_bytes() == before
    assert not Path("lake/new.parquet").exists()


@pytest.mark.parametrize(("policy", "code"), [("warn", 0), ("raise", 1)])
def test_a_failed_check_is_reported_and_fails_the_command_if_the_file_says_so(policy, code):
    add(f"on_invalid: {policy}\nvalidators", "CoverageValidator", "{columns: price}")

    ran = workbench(f"{RUN} -o out.csv")

    assert (ran.exit_code, Path("out.csv").exists()) == (code, not code)
    assert "CoverageValidator" in ran.stderr


def test_a_range_without_data_keeps_the_earlier_output():
    Path("out.csv").write_text("old")
    line = "run p.yaml --start 2030-01-01 --end 2030-01-01 -o out.csv"

    assert (workbench(line).exit_code, Path("out.csv").read_text()) == (1, "old")
    assert workbench(f"{line} --allow-empty").exit_code == 0


def test_lambda_text_needs_the_trust_option():
    add("transformers", "LambdaTransformer", "{func: 'lambda df: df * 2'}")

    refused = workbench(f"{RUN} -o out.parquet")

    assert (refused.exit_code, "with --trust" in refused.stderr) == (1, True)
    assert workbench(f"{RUN} -o out.parquet --trust").exit_code == 0
    assert pd.read_parquet("out.parquet")["price"].tolist() == [-4, 6]


@pytest.mark.parametrize(
    "line",
    [
        RUN,
        f"{RUN} -o a.xlsx",
        "run p.yaml -o a.csv",
        f"{RUN} -o a.csv --window 1",
        "run a.py --trust",
    ],
)
def test_wrong_arguments_exit_with_2(line):
    assert workbench(line).exit_code == 2


def test_a_python_file_runs_like_yaml_and_one_of_several_pipelines_is_chosen_by_name():
    Path("p.py").write_text(
        "import workbench.timeseries as ts\n"
        "pipeline = ts.DataPipeline([ts.CsvSource('in.csv')])\n"
        "prices = ts.DataPipeline([ts.CsvSource('in.csv', columns='price')])\n"
    )

    unclear = workbench(f"{RUN.replace('p.yaml', 'p.py')} -o a.parquet")
    chosen = workbench(f"{RUN.replace('p.yaml', 'p.py:prices')} -o a.parquet")

    assert (unclear.exit_code, chosen.exit_code) == (1, 0)
    assert "p.py:pipeline" in unclear.stderr
    assert pd.read_parquet("a.parquet").to_dict("list") == {"price": [-2, 3]}


@pytest.mark.parametrize(
    ("files", "output"), [("[in.csv]", "in.csv"), ("in*.csv", "in.csv"), ("in*.csv", "in2.csv")]
)
def test_an_input_in_a_list_or_under_a_pattern_is_never_replaced_or_added_to(files, output):
    before = Path("in.csv").read_bytes()
    Path("p.yaml").write_text(SOURCE.replace("in.csv", files))

    assert "among the pipeline's inputs" in workbench(f"{RUN} -o {output}").stderr
    assert [file.read_bytes() for file in Path().glob("*.csv")] == [before]
    assert workbench(f"{RUN} -o out/in.csv").exit_code == 0
