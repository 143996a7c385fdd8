"""Prints constraints that hold each of the product's dependencies at its declared floor."""

import tomllib
from pathlib import Path


def floors():
    text = (Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8")
    project = tomllib.loads(text)["project"]
    extras = project["optional-dependencies"]
    for requirement in (*project["dependencies"], *extras["duckdb"], *extras["dask"]):
        if ">=" not in requirement:
            raise ValueError(f"{requirement} has no floor. Give it one in pyproject.toml.")
        yield requirement.replace(">=", "==")


if __name__ == "__main__":
    print(*floors(), sep="\n")
