"""The component classes that a form or a YAML file can name."""

from workbench import checks
from workbench.engine.params.component import REGISTRY
from workbench.timeseries import sources, transformers, validators


def known_components() -> dict[str, type]:
    """Ours, which are registered only once they are imported, and the user's own."""
    for package in (sources, transformers, validators, checks):
        for name in package.__all__:
            getattr(package, name)
    return REGISTRY
