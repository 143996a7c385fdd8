"""A Python module in the making."""

import keyword
import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any

from workbench.export.code.definitions import reference
from workbench.export.code.imports import Import, import_block
from workbench.export.code.layout import Brackets, Node, quote, statement
from workbench.export.code.parameters import Parameter
from workbench.export.code.values import Call, CodeError, Raw, bracketed, simpler

__all__ = ["Call", "CodeError", "Raw", "Script", "quote"]

_DEFINITIONS = ("def ", "async def ", "class ", "@")
_PLACEHOLDER = """\
def {name}(what):
    raise NotImplementedError(f"Replace this call with {{what}}.")
"""


class Script:
    """Imports and blocks of code. What cannot be written is listed in `problems`.

    `base_dir` is the folder that the code will be saved in. Relative paths are then found through
    `__file__`, so leave it out for a cell. `names` are variables that the code can count on, such
    as a notebook's.
    """

    def __init__(
        self, base_dir: Path | None = None, names: Mapping[str, object] | None = None
    ) -> None:
        self.base_dir = base_dir
        self.names = dict(names or {})
        self.problems: list[str] = []
        self.bound: dict[str, object] = {}
        """What each name that the code binds stands for: an `Import`, or the object."""
        self.secrets: dict[str, str] = {}
        """The value that each environment variable in the code is meant to hold."""
        self.variables: dict[str, None] = {}
        """The environment variables that the code reads, in order."""
        self._imports: set[Import] = set()
        self._blocks: list[str] = []

    def need(self, module: str, name: str | None = None, alias: str | None = None) -> str:
        """Import a module, or a name from it. Gives what the code calls it."""
        wanted = Import(module, name, alias)
        self._imports.add(wanted)
        self.bound[wanted.bound] = wanted
        return alias or name or module

    def imported(self, module: str, name: str | None = None, alias: str | None = None) -> str:
        """As `need`, but under another name where the usual one means something else."""
        usual = Import(module, name, alias)
        free = self.free_name(usual.bound, usual)
        return self.need(module, name, alias if free == usual.bound else free)

    def free_name(self, name: str, meaning: object) -> str:
        """`name`, or a numbered form of it that would replace nothing with another meaning."""
        candidates = chain([name], (f"{name}_{number}" for number in count(2)))
        return next(one for one in candidates if self.can_bind(one, meaning))

    def can_bind(self, name: str, meaning: object) -> bool:
        held = (scope[name] for scope in (self.bound, self.names) if name in scope)
        return not keyword.iskeyword(name) and all(_meant(one) is _meant(meaning) for one in held)

    def name_of(self, value: object) -> str | None:
        """The variable among `names` that holds this very object."""
        # IPython's own, such as `_` and `_7`, do not outlast the kernel.
        found = [name for name, held in self.names.items() if held is value and name[:1] != "_"]
        return next((name for name in found if self.can_bind(name, value)), None)

    def refer(self, value: Any) -> str:
        """What the code calls a class or a function, which this imports or defines."""
        return reference(self, value)

    def unwritten(self, what: str, why: str) -> Call:
        """Report something, and give a stand-in for it that fails when it is run."""
        if (problem := f"{what}: {why}") not in self.problems:
            self.problems.append(problem)
        name = self.free_name("fill_in", _PLACEHOLDER)
        if name not in self.bound:
            self.bound[name] = _PLACEHOLDER
            self.add(_PLACEHOLDER.format(name=name))
        return Call(name, what)

    def unset_variables(self) -> list[str]:
        """Those that the code reads, and that do not hold what it is meant to find there."""
        return [
            name
            for name in self.variables
            if name not in os.environ or self.secrets.get(name) not in (None, os.environ[name])
        ]

    def add(self, text: str) -> None:
        """Add top-level statements, with the blank lines that they need around them."""
        self._blocks.append(text.strip("\n"))

    def assign(self, name: str, value: Any) -> None:
        self.add(self.render(f"{name} = ", value))

    def show(self, name: str, **options: Any) -> None:
        """End a cell with a view of this variable."""
        function = f"{self.imported('workbench', alias='wb')}.show"
        self.add(self.render("", Call(function, Raw(name), **options)))

    def render(self, prefix: str, value: Any, indent: int = 0) -> str:
        """One statement, without a final line break. `indent` counts spaces."""
        return statement(" " * indent + prefix, self.node(value))

    @property
    def text(self) -> str:
        text, after_definition = import_block(self._imports), False
        for block in self._blocks:
            starts = [line for line in block.split("\n") if line[:1] not in " #)]}"] or [""]
            gap = 3 if after_definition or starts[0].startswith(_DEFINITIONS) else 2
            text += "\n" * gap * bool(text) + block
            after_definition = starts[-1].startswith(_DEFINITIONS)
        return text + "\n" * bool(text)

    def spread(self, value: Any) -> Node:
        """A call or a collection of several entries with one a line, even where all would fit."""
        node = self.node(value)
        return replace(node, spread=len(node.entries) > 1) if isinstance(node, Brackets) else node

    def subscript(self, name: str, *values: Any) -> Brackets:
        entries = tuple(("", self.node(value)) for value in values)
        return Brackets(f"{name}[", entries, "]", commas=len(values) > 1)

    def node(self, value: Any) -> Node:
        if isinstance(value, Raw):
            return value.text
        if isinstance(value, Brackets):
            return value
        if brackets := bracketed(value, self.node):
            return brackets
        return self.node(simpler(value, self.imported) or Parameter(self).written(value))


def _meant(meaning: object) -> object:
    return meaning.target() if isinstance(meaning, Import) else meaning
