"""From what the user typed to record pipelines."""

from dataclasses import dataclass
from pathlib import Path

from workbench.cli.printing import Outcome, say
from workbench.engine.tables.column_errors import list_names
from workbench.records.define.base_pipeline import BasePipeline
from workbench.records.define.identifiers import DOMAIN, fits
from workbench.records.define.registry import discover_pipelines, registered, resolve
from workbench.records.loading import load_pipelines

NONE_INSTALLED = (
    "No pipelines are installed. Name a Python file, or add its module to the `esker.pipelines` "
    "entry points of an installed package."
)


@dataclass(frozen=True)
class Found:
    pipeline: type[BasePipeline]
    file: Path | None = None
    """The file or folder that the user named, if any."""

    @property
    def ref(self) -> str:
        return f"{self.pipeline.DOMAIN_ID}@{self.pipeline.SCHEMA.declared_version()}"


def is_file_target(target: str) -> bool:
    path, domain = _split(target)
    if domain or path.is_file() or (path / "__init__.py").is_file():
        return True
    # A domain can end in `.py` too.
    return path.suffix == ".py" and not (fits(DOMAIN, target) and target in _installed())


def find(target: str) -> list[Found]:
    if not is_file_target(target) and Path(target).name == target:
        return [Found(resolve(target))]
    path, domain = _split(target)
    pipelines = load_pipelines(path)
    if domain and domain not in pipelines:
        raise LookupError(f"{path} defines {list_names(list(pipelines))}, and no {domain!r}.")
    return [Found(pipelines[key], path) for key in pipelines if domain in ("", key)]


def find_one(target: str) -> Found:
    first, *others = find(target)
    if others:
        domains = [found.pipeline.DOMAIN_ID for found in (first, *others)]
        raise LookupError(
            f"{target} defines {list_names(domains)}. Choose one, as in {target}:{domains[0]}."
        )
    return first


def find_all(targets: list[str] | None, outcome: Outcome) -> list[Found]:
    """Those named, or else those installed. A broken one is reported, and hides no other."""
    found: dict[str, Found] = {}
    for target in targets or ():
        with outcome.attempt():
            found |= {one.pipeline.DOMAIN_ID: one for one in find(target)}
    if not targets:
        for failure in discover_pipelines():
            say(f"Entry point {failure.name!r} ({failure.module}) did not load.", err=True)
            outcome.report(failure.error)
        found = {domain: Found(pipeline) for domain, pipeline in registered().items()}
    return [found[domain] for domain in sorted(found)]


def _installed() -> dict[str, type[BasePipeline]]:
    discover_pipelines()
    return registered()


def _split(target: str) -> tuple[Path, str]:
    name, _, domain = target.rpartition(":")
    if not (name and fits(DOMAIN, domain)):
        name, domain = target, ""
    return Path(name).expanduser(), domain
