"""What a catalog raises."""

from workbench.errors import WorkbenchError


class CatalogError(WorkbenchError):
    """The catalog refused a request, or cannot answer it."""


class ReleaseNotFoundError(CatalogError, LookupError):
    """The catalog has no such dataset, version or release."""


class DamagedReleaseError(CatalogError, ValueError):
    """A file of a release is missing, or is not the one that was pushed."""
