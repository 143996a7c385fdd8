"""What can be wrong with an expression."""

from workbench.engine.tables.column_errors import MissingColumnError
from workbench.errors import WorkbenchError


class ExpressionError(WorkbenchError, ValueError):
    """The text is outside the grammar or its limits, or cannot be worked out on this frame."""


class UnknownNameError(ExpressionError, MissingColumnError, NameError):
    """A name is no column. `DataFrame.eval` raises a `NameError` for that, so this is one too."""


class OperandError(ExpressionError, TypeError):
    """An operation does not suit the values it was given."""
