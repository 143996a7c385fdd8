"""The root of Workbench's own errors."""


class WorkbenchError(Exception):
    """The base of every error class that Workbench defines for its users to meet.

    Each also derives from the built-in error that fits it, such as `ValueError`. An error that
    your own code raises inside a pipeline keeps its own type.
    """
