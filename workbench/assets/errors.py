"""What can go wrong while assets are defined, wired or run."""

from workbench.errors import WorkbenchError


class InterloperError(WorkbenchError):
    """The root of this package's errors, under the name that ported programs catch."""


class ConfigError(InterloperError, ValueError):
    """A setting or a binding is wrong."""


class PartitionError(ConfigError):
    """A partition or window does not fit the asset."""


class DAGError(InterloperError, ValueError):
    """The assets do not form a graph that can run."""


class CircularDependencyError(DAGError):
    """Assets depend on each other."""


class AssetNotFoundError(DAGError):
    """The DAG does not hold the asset that was asked for."""


class AssetError(InterloperError, ValueError):
    """An asset cannot read its inputs, or returned something that cannot be stored."""


class SchemaError(InterloperError, ValueError):
    """Data does not fit its schema."""


class NormalizerError(InterloperError, TypeError):
    """Data cannot be normalized."""


class RepresentationError(InterloperError, TypeError):
    """A table was needed, and the value is not one."""


class RunnerError(InterloperError, RuntimeError):
    """A run could not be carried out."""


class DestinationError(InterloperError):
    """A destination could not read or write."""


class DataNotFoundError(DestinationError):
    """Nothing is stored there."""
