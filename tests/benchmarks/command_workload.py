"""The main commands, and the same work in Python. Imports are part of each side's time."""

import os
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

WINDOW = "2024-01-01..2024-04-09"
FILES = {
    "series.yaml": """
sources: [{class: CsvSource, params: {file_path: year.csv}}]
transformers: [{class: LagTransformer, params: {columns: price, lags: 24}}]
""",
    "script.py": """
import pandas as pd
year = pd.read_csv("year.csv")
dear = year[year["price"] > 50].sort_values("price")
dear.groupby(dear["datetime"].str[:10])["price"].mean().to_csv("daily.csv")
""",
    "prices.py": """
from workbench import records

class Year(records.BulkCsvSource):
    URL = "year.csv"

@records.pipeline("pl.prices@1.0.0", source=Year, entity_type="price", key="at")
class Price:
    at: str
    eur: float

    @classmethod
    def transform(cls, raw):
        return cls(at=raw["datetime"], eur=float(raw["price"] or 0))
""",
    "days.py": """
import workbench.assets as il

@il.asset(partitioning=il.TimePartitionConfig(column="day"))
def sales(context):
    return [{"day": context.partition_date, "eur": 1.0}]

dag = il.DAG(sales(destinations=[il.ParquetDestination(base_path="lake")]))
""",
}
PROGRAMS = {
    "nothing": "import pandas",
    "series": """
import pandas as pd
year = pd.read_csv("year.csv", index_col="datetime")
year.index = pd.to_datetime(year.index, utc=True, format="ISO8601")
year.assign(lag=year["price"].shift(freq="24h")).to_parquet("y.parquet")
""",
    "script": FILES["script.py"],
    "records": FILES["prices.py"] + "records.run(Price)",
    "backfill": FILES["days.py"] + f"dag.backfill({WINDOW!r}, stale=True)",
    "status": FILES["days.py"] + f"dag.status({WINDOW!r})",
}


def write_inputs(folder):
    """Beside `year.csv`. The days are stored, as on a night when nothing is due."""
    for name, text in FILES.items():
        Path(folder, name).write_text(text)
    return typed(folder, f"run days.py --window {WINDOW}")


def typed(folder, line):
    def run():
        from workbench.cli import app

        with redirect_stdout(StringIO()):
            assert not app(line.split(), standalone_mode=False)

    os.chdir(folder)
    return run


def in_python(folder, program):
    os.chdir(folder)
    return lambda: exec(PROGRAMS[program], {"__name__": "__main__"})
