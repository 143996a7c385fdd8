"""The root of Workbench's own errors."""


class WorkbenchError(Exception):
    """The base of every error class that Workbench defines for its users to meet.

    Most also derive from the built-in error that fits them, such as `ValueError`. A plain mistake
    in a call may raise a bare built-in error, and an error of your own code keeps its own type.

    >>> try:
    ...     ts.LagTransformer("price", freq="often")
    ... except wb.WorkbenchError as error:
    ...     isinstance(error, ValueError)
    True
    """

    def __str__(self) -> str:
        # KeyError would show the sentence in quotes.
        return Exception.__str__(self) if isinstance(self, KeyError) else super().__str__()
