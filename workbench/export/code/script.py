"""A Python module in the making."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.engine.component import changed_parameters
from workbench.export.code.imports import Import, import_block
from workbench.export.code.layout import Brackets, Node, quote, statement
from workbench.export.code.values import Call, Raw, Spread, bracketed, simpler

__all__ = ["Call", "CodeError", "Raw", "Script", "Spread", "quote"]

_DEFINITIONS = ("def ", "async def ", "class ", "@")


class CodeError(ValueError):
    """Something cannot be written as code."""


class Script:
    """Imports and blocks of code. What cannot be written is listed in `problems`.

    Relative paths are written from `base_dir`. `names` are the variables that the code can count
    on, such as a notebook's.
    """

    def __init__(
        self, base_dir: Path | None = None, names: Mapping[str, object] | None = None
    ) -> None:
        self.base_dir = base_dir
        self.names = dict(names or {})
        self.problems: list[str] = []
        self._imports: set[Import] = set()
        self._blocks: list[str] = []

    def need(self, module: str, name: str | None = None, alias: str | None = None) -> str:
        """Import a module, or a name from it. Gives what the code calls it."""
        self._imports.add(Import(module, name, alias))
        return alias or name or module

    def add(self, text: str) -> None:
        """Add top-level statements, with the blank lines that they need around them."""
        self._blocks.append(text.strip("\n"))

    def assign(self, name: str, value: Any) -> None:
        self.add(self.render(f"{name} = ", value))

    def render(self, prefix: str, value: Any, indent: int = 0, suffix: str = "") -> str:
        """One statement, without a final line break. `indent` counts spaces."""
        return statement(" " * indent + prefix, self._node(value), suffix)

    @property
    def text(self) -> str:
        text, after_definition = import_block(self._imports), False
        for block in self._blocks:
            starts = [line for line in block.split("\n") if line[:1] not in " #)]}"] or [""]
            gap = 3 if after_definition or starts[0].startswith(_DEFINITIONS) else 2
            text += "\n" * gap * bool(text) + block
            after_definition = starts[-1].startswith(_DEFINITIONS)
        return text + "\n" * bool(text)

    def _node(self, value: Any) -> Node:
        if isinstance(value, Raw):
            return value.text
        if isinstance(value, Spread):
            node = self._node(value.value)
            return replace(node, spread=True) if isinstance(node, Brackets) else node
        if brackets := bracketed(value, self._node):
            return brackets
        if plain := simpler(value, self.need):
            return self._node(plain)
        kind = type(value)
        if hasattr(kind, "__pydantic_fields__"):
            name = self.need(kind.__module__, kind.__name__)
            return self._node(Call(name, **changed_parameters(value)))
        raise CodeError(f"A {kind.__name__} cannot be written as code.")
