"""The pipelines that a Python file defines."""

import os
import sys
from contextlib import suppress
from hashlib import sha256
from importlib import import_module, invalidate_caches
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from workbench.records.define.base_pipeline import BasePipeline
from workbench.records.define.registry import registered, resolve, unregister


def load_pipelines(path: str | Path) -> dict[str, type[BasePipeline]]:
    """Import a Python file or a package's folder, and return its pipelines by domain.

    A file that defines none stands for those that it imports.
    """
    given = Path(path).expanduser()
    file = (given / "__init__.py" if given.is_dir() else given).resolve()
    if not file.is_file():
        raise FileNotFoundError(f"There is no Python file or package at {given}.")
    if file.suffix != ".py":
        raise ValueError(f"{given} is not a Python file. Its name should end in .py.")
    invalidate_caches()
    module = _import_from_package(file) if _is_package(file.parent) else _run_module(file)

    named = {
        pipeline.DOMAIN_ID: pipeline
        for value in vars(module).values()
        if (pipeline := _as_pipeline(value))
    }
    scope = file.parent if file.name == "__init__.py" else file
    own = {
        domain: pipeline
        for domain, pipeline in [*named.items(), *registered().items()]
        if pipeline.defining_file and pipeline.defining_file.is_relative_to(scope)
    }
    if not (found := own or named):
        raise LookupError(
            f"{given} defines no record pipeline. Decorate a class with `@pipeline` or `@register`."
        )
    return dict(sorted(found.items()))


def _as_pipeline(value: object) -> type[BasePipeline] | None:
    with suppress(TypeError):
        return resolve(value) if isinstance(value, type) else None
    return None


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file() and folder.name.isidentifier()


def _search_first(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def _import_from_package(file: Path) -> ModuleType:
    top = file.parent
    while _is_package(top.parent):
        top = top.parent
    _search_first(top.parent)
    other = import_module(top.name)
    if not _comes_from(other, top / "__init__.py"):
        raise ImportError(f"The package in {top} has the same name as {other!r}. Rename it.")
    package = ".".join(file.parent.relative_to(top.parent).parts)
    if file.name != "__init__.py":
        return import_module(f"{package}.{file.stem}")
    if file.with_name("pipeline.py").is_file():  # The package may not re-export it.
        import_module(f"{package}.pipeline")
    return import_module(package)


def _run_module(file: Path) -> ModuleType:
    name = file.stem
    taken = name in sys.modules and not _comes_from(sys.modules[name], file)
    if taken or name in sys.stdlib_module_names or not name.isidentifier():
        name = f"pipelines_{sha256(os.fsencode(file)).hexdigest()[:12]}"
    for domain, pipeline in registered().items():
        if pipeline.defining_file == file:
            unregister(domain)
    spec = spec_from_file_location(name, file)
    assert spec is not None
    _search_first(file.parent)
    module = sys.modules[name] = module_from_spec(spec)
    try:
        # From source: cached bytecode misses an edit that keeps the size, within one second.
        exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _comes_from(module: ModuleType, file: Path) -> bool:
    return Path(getattr(module, "__file__", None) or "").resolve() == file
