import errno
import inspect
import pickle

import pandas as pd
import pytest

import workbench as wb
import workbench.assets as il
import workbench.timeseries as ts
from tests.help.public_names import modules
from workbench.io.disk.full_disk import DiskFullError

# These steer the run, and `except wb.WorkbenchError` must let them pass.
SIGNALS = {"Cancelled", "Skip"}
# These are caught inside the package, as are those with private names.
CAUGHT_INSIDE = {"MismatchError", "NotCoveredError", "TooLargeError", "UnstorableError"}


def test_every_error_class_that_users_can_meet_has_the_root():
    strays = {
        name
        for module in modules()
        for name, cls in inspect.getmembers(module, inspect.isclass)
        if cls.__module__ == module.__name__ and not name.startswith("_")
        if issubclass(cls, BaseException) and not issubclass(cls, wb.WorkbenchError | Warning)
    }

    assert strays == SIGNALS | CAUGHT_INSIDE


@pytest.mark.parametrize(
    ("mistake", "built_in"),
    [
        (lambda: ts.CoverageValidator("price", min_coverage="most"), ValueError),
        (lambda: wb.trace(lambda: pd.DataFrame({"a": [1]}))["absent"], KeyError),
        (lambda: il.DAG(), ValueError),
    ],
)
def test_our_errors_share_a_root_and_keep_their_built_in_base(mistake, built_in):
    with pytest.raises(wb.WorkbenchError) as raised:
        mistake()

    assert isinstance(raised.value, built_in)


def test_an_error_of_the_system_keeps_its_number_across_processes():
    error = pickle.loads(pickle.dumps(DiskFullError(errno.ENOSPC, "No room")))

    assert (error.errno, error.strerror) == (errno.ENOSPC, "No room")
