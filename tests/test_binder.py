import json
import tomllib
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from workbench.demo.tutorials import TUTORIALS, copy_tutorials

ROOT = Path(__file__).parents[1]
BINDER = ROOT / "binder"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
PYTHON = (BINDER / "runtime.txt").read_text().strip().removeprefix("python-")
IMAGE = {
    "extra": "",
    "os_name": "posix",
    "platform_machine": "x86_64",
    "platform_system": "Linux",
    "python_full_version": f"{PYTHON}.99",
    "python_version": PYTHON,
    "sys_platform": "linux",
}


def lines(name):
    return [line for line in (BINDER / name).read_text().splitlines() if line[:1].isalnum()]


PINS = dict(line.split("==") for line in lines("requirements.txt"))


def unmet(requirements):
    return [
        str(each)
        for each in map(Requirement, requirements)
        if each.marker is None or each.marker.evaluate(IMAGE)
        if (pin := PINS.get(canonicalize_name(each.name))) is None or pin not in each.specifier
    ]


def test_the_pins_satisfy_the_project():
    wanted = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["duckdb"]

    assert unmet([*wanted, *lines("requirements.in")]) == []
    assert PYTHON in SpecifierSet(PROJECT["requires-python"])


def test_the_pins_satisfy_each_other_as_far_as_this_environment_has_the_same_versions():
    pinned = [
        each for each in distributions() if PINS.get(canonicalize_name(each.name)) == each.version
    ]

    assert unmet(line for each in pinned for line in each.requires or ()) == []


def test_the_workspace_opens_the_tour(tmp_path):
    tour = copy_tutorials(tmp_path / TUTORIALS).relative_to(tmp_path).as_posix()

    state = json.loads((BINDER / "workspace.json").read_text())["data"]

    assert state[state["layout-restorer:data"]["main"]["current"]]["data"]["path"] == tour
