"""The records workload: its generated input, and the same transform run three ways."""

import json
import os
import random
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

DOMAIN = "xx.generated.companies"


class CompanyFields:
    cik: Annotated[str, Field(pattern=r"^\d{10}$")]
    ticker: Annotated[str, Field(min_length=1, max_length=10)]
    title: str
    state: str
    employees: int
    revenue: float | None
    listed: date
    active: bool

    @classmethod
    def transform(cls, raw):
        return cls(
            cik=str(raw["cik_str"]).zfill(10),
            ticker=raw["ticker"].strip(),
            title=raw["title"].strip(),
            state=raw["state"],
            employees=int(raw["employees"]),
            revenue=float(raw["revenue"]) if raw["revenue"] else None,
            listed=date.fromisoformat(raw["listed"]),
            active=raw["active"] == "Y",
        )


class Company(CompanyFields, BaseModel, frozen=True, extra="forbid"):
    """For dlt and the floor, which load nothing of ours."""


def write_input(path, rows, seed=0):
    """One JSON array, about 170 bytes a row."""
    draw = random.Random(seed)
    with Path(path).open("w") as file:
        for row in range(rows):
            raw = {
                "cik_str": 1000 + row,
                "ticker": f" {draw.getrandbits(16):04X}",
                "title": f"Company {draw.getrandbits(24)} Inc ",
                "state": draw.choice(["CA", "DE", "NY", "TX", "WA"]),
                "employees": str(draw.getrandbits(13)),
                "revenue": f"{draw.random() * 1e6:.2f}" if row % 20 else "",
                "listed": str(date(1980, 1, 1) + timedelta(draw.getrandbits(14))),
                "active": draw.choice("YYYN"),
            }
            file.write(("," if row else "[") + json.dumps(raw))
        file.write("]")


def _load(path):
    with Path(path).open() as file:
        return json.load(file)


def floor(path, output):
    def work():
        transform = Company.transform
        for raw in _load(path):
            transform(raw)

    return work


def workbench(path, output):
    import filelock  # noqa: F401
    import pyarrow.parquet  # noqa: F401

    from workbench import records

    model = records.pipeline(f"{DOMAIN}@1.0.0", url=path, entity_type="corp", key="cik")
    return lambda: records.run(model(CompanyFields), output, progress=False)


def dlt(path, output):
    os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"
    os.environ["DLT_DATA_DIR"] = str(Path(output, "dlt-state"))
    import dlt
    import pyarrow.parquet  # noqa: F401

    @dlt.resource(name="companies", write_disposition="replace")
    def companies():
        for raw in _load(path):
            yield Company.transform(raw).model_dump()

    def work():
        destination = dlt.destinations.filesystem(Path(output, "dlt").as_uri())
        built = dlt.pipeline("benchmark", destination=destination, dataset_name="generated")
        built.run(companies(), loader_file_format="parquet")

    return work


def assert_same_result(path, output):
    """Both outputs hold, value for value, the records that the bare transform gives."""
    import pyarrow.parquet as pq

    expected = [Company.transform(raw).model_dump() for raw in _load(path)]
    for written in (f"{DOMAIN}.parquet", "dlt/generated/companies"):
        found = pq.read_table(Path(output, written), columns=list(Company.model_fields))
        assert found.to_pylist() == expected, f"{written} differs from the bare transform"
