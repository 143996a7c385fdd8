"""Formulas in the style of `DataFrame.eval` that reach columns and nothing else."""

from workbench.engine.expressions.errors import ExpressionError, OperandError, UnknownNameError
from workbench.engine.expressions.expression import Expression

__all__ = ["Expression", "ExpressionError", "OperandError", "UnknownNameError"]
