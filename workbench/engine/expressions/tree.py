"""A checked expression as a tree, and its value on a frame."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.expressions.errors import ExpressionError, OperandError


@dataclass(frozen=True)
class Constant:
    value: Any
    """A list is held as a tuple."""


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Operation:
    quoted: str
    """Its text, for messages."""
    apply: Callable[..., Any]
    operands: tuple["Node", ...]
    method: str | None = None
    """Such as `shift` or `str.contains`. The first operand is then the column it is called on."""
    arguments: Mapping[str, "Node"] = field(default_factory=dict)
    row_wise: bool = True

    @property
    def parts(self) -> list["Node"]:
        return [*self.operands, *self.arguments.values()]


Node = Constant | Name | Operation


def walk(root: Node) -> Iterator[Node]:
    """Every node, with names in the order they were written."""
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, Operation):
            waiting.extend(reversed(node.parts))


def evaluate(node: Node, values: Mapping[str, Any], index: pd.Index | None = None) -> Any:
    if isinstance(node, Constant):
        return node.value
    if isinstance(node, Name):
        return values[node.name]
    operands = [evaluate(operand, values, index) for operand in node.operands]
    arguments = {name: evaluate(given, values, index) for name, given in node.arguments.items()}
    try:
        if node.method and pd.api.types.is_scalar(operands[0]):
            operands[0] = pd.Series(operands[0], index=index)
        with np.errstate(all="ignore"):
            return node.apply(*operands, **arguments)
    except ExpressionError as error:
        raise type(error)(f"In {node.quoted}: {error}") from None
    except Exception as error:  # pandas has many ways to say that a type does not suit.
        kinds = " and ".join(_kind(operand) for operand in operands[:3])
        raise OperandError(
            f"{node.quoted} cannot be worked out on {kinds}: {str(error).rstrip('.')}. "
            "Correct the arguments, or convert a column with `.astype(...)`."
        ) from None


def _kind(value: Any) -> str:
    if isinstance(value, pd.Series):
        return f"a column of {value.dtype}"
    return repr(value) if pd.api.types.is_scalar(value) else type(value).__name__
