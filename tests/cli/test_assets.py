import pytest

from tests.cli.test_records import workbench
from tests.record_projects import project as project

FILE = """
import workbench.assets as il

@il.asset(partitioning=il.TimePartitionConfig(column="day"))
def orders(context):
    return [{"day": context.partition_date, "share": 1 / (3 - context.partition_date.day)}]

@il.asset
def rates():
    return [{"rate": 2}]

lake = [il.ParquetDestination(base_path="lake")]
daily = il.DAG(orders(destinations=lake))
once = il.DAG(rates(destinations=lake))
"""


@pytest.fixture(autouse=True)
def shop(project):
    (project.folder / "shop.py").write_text(FILE)


def test_a_failed_partition_is_named_and_fails_the_command():
    assert workbench("run shop.py:daily --window 2024-01-01").exit_code == 0

    ran = workbench("run shop.py:daily --window 2024-01-01..2024-01-03 --missing-only")

    assert ran.exit_code == 1
    assert ran.stdout.splitlines() == [
        "Backfill of 2024-01-01..2024-01-03: 3 partitions, 1 completed, 1 failed, 1 skipped",
        "  2024-01-03 orders failed: ZeroDivisionError: division by zero",
    ]


def test_what_is_stale_is_redone_and_what_has_aged_out_is_kept(project):
    file = project.folder / "prices.csv"
    file.write_text("datetime,price\n2024-01-01T00:00Z,1\n2024-01-02T00:00Z,2\n")
    (project.folder / "market.py").write_text(
        f"{FILE}import workbench.timeseries as ts\n"
        "pipeline = ts.DataPipeline([ts.CsvSource('prices.csv')])\n"
        "market = il.DAG(il.from_pipeline(pipeline, key='prices', destinations=lake))"
    )
    line = "run market.py:market --window 2024-01-01..2024-01-02"
    workbench(line)
    file.write_text("datetime,price\n2024-01-02T00:00Z,3\n")

    assert workbench(f"{line} --stale").stdout.endswith("1 completed, 1 skipped\n")
    assert workbench(line).stdout.splitlines()[1:] == [
        "  prices was not written for 2024-01-01. CsvSource gave no rows for it.",
        "  What was stored stays. To write it all the same, pass --allow-incomplete.",
    ]
    assert workbench(f"{line} --allow-incomplete").stdout.endswith("2 completed\n")


def test_an_unpartitioned_dag_needs_no_option():
    assert workbench("run shop.py:once").stdout == "Run completed: 1 asset, 1 completed\n"


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("run shop.py", "Choose one, as in shop.py:daily"),
        ("run shop.py:daily", "Add --window"),
        ("run shop.py:once --window 2024", "Leave out --window"),
        ("run shop.py:daily --window 2024-01-02..2024-01-01", "Swap them"),
        ("run shop.py:daily --window 2024-01-01 -o out", "Give only one kind"),
    ],
)
def test_a_mistake_names_its_remedy(line, remedy):
    ran = workbench(line)

    assert ran.exit_code == 1
    assert remedy in ran.stderr
