"""The component classes that a form or a YAML file can name."""

from importlib import import_module

from workbench.engine.params.component import REGISTRY


def known_components() -> dict[str, type]:
    """Ours, which are registered only once they are imported, and the user's own."""
    for package in map(import_module, ("workbench.timeseries", "workbench.checks")):
        for name in package.__all__:
            getattr(package, name)
    return REGISTRY
