"""Import statements, in the order and the sections of ruff's isort rules."""

import re
import sys
from collections.abc import Iterable
from itertools import groupby
from typing import Any, NamedTuple

from workbench.export.code.layout import INDENT, fits


class Import(NamedTuple):
    module: str
    name: str | None = None
    alias: str | None = None

    @property
    def bound(self) -> str:
        return self.alias or self.name or self.module.partition(".")[0]

    def target(self) -> object:
        """What `bound` stands for. A module that is not loaded gives a text that names it."""
        module = self.module if self.name or self.alias else self.bound
        unloaded = sys.intern(f"{module}:{self.name}")
        loaded = sys.modules.get(module, unloaded)
        return getattr(loaded, self.name, unloaded) if self.name else loaded


def import_block(imports: Iterable[Import]) -> str:
    sections = groupby(sorted(imports, key=_order), lambda one: _section(one.module))
    return "\n\n".join("\n".join(_statements(section)) for _, section in sections)


def _statements(section: Iterable[Import]) -> Iterable[str]:
    statements: dict[object, list[Import]] = {}
    for one in section:
        shared = one.name and not one.alias
        statements.setdefault(one.module if shared else one, []).append(one)
    for together in statements.values():
        module, name, alias = together[0]
        renamed = f" as {alias}" if alias else ""
        if name is None:
            yield f"import {module}{renamed}"
            continue
        names = [f"{one.name}{renamed}" for one in together]
        line = f"from {module} import {', '.join(names)}"
        spread = "".join(f"{INDENT}{name},\n" for name in names)
        yield line if fits(line) else f"from {module} import (\n{spread})"


def _section(module: str) -> int:
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names:
        return 0 if package == "__future__" else 1
    file = getattr(sys.modules.get(package), "__file__", None) or "site-packages"
    return 2 if package == "workbench" or re.search("(site|dist)-packages", file) else 3


def _order(one: Import) -> tuple[Any, ...]:
    name = one.name or ""
    kind = 0 if len(name) > 1 and name.isupper() else 1 if name[:1].isupper() else 2
    module = _natural(one.module)
    return (_section(one.module), bool(name), module, kind, _natural(name), one.alias or "")


def _natural(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.lower()), name
