"""epftoolbox2 as an oracle. It is GPL, so it is called and its source is never shown."""

import importlib
import importlib.util
import warnings

import pytest

needs_peer = pytest.mark.skipif(
    importlib.util.find_spec("epftoolbox2") is None,
    reason="epftoolbox2 is not installed; install the `peers` extra",
)
_MODULES = ("pipelines", "data.sources", "data.transformers", "data.validators")


class _Peer:
    """The peer's classes under the same flat names as `workbench.timeseries`."""

    def __getattr__(self, name):
        if not name.startswith("_") and name[0].isupper():
            for module in _MODULES:
                if found := getattr(importlib.import_module(f"epftoolbox2.{module}"), name, None):
                    return found
        raise AttributeError(name)


peer = _Peer()


def ask_peer(call):
    """The call's result, or the exception it raised, without a traceback to quote source from."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return call()
        except Exception as error:
            error.__cause__ = error.__context__ = None
            return error.with_traceback(None)
