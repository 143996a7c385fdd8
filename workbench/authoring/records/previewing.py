"""Running a draft's code, so that the preview is of the very code that is exported."""

import ast
import linecache
import os
from collections import ChainMap
from collections.abc import Mapping
from itertools import count
from types import SimpleNamespace
from typing import Any
from weakref import finalize

from workbench.authoring.draft import DraftError
from workbench.records.define.registry import unlisted

_NUMBERS = count(1)


class _Environment(ChainMap[str, str]):
    def __missing__(self, name: str) -> str:
        raise DraftError(
            f"The environment variable {name} is not set. Set it, or type its value into the "
            f"source in place of ${{{name}}}."
        )


def run_code(code: str, wanted: str, secrets: Mapping[str, str]) -> Any:
    """The class that the code binds to `wanted`. It sees `secrets` as environment variables."""
    filename = f"<draft {next(_NUMBERS)}>"
    tree = ast.parse(code, filename)
    # A stand-in for `os` keeps the secrets from the process's environment, and its children's.
    tree.body = [
        node
        for node in tree.body
        if not (isinstance(node, ast.Import) and node.names[0].name == "os")
    ]
    environ = _Environment(dict(secrets), os.environ)
    namespace: dict[str, Any] = {
        "__name__": "workbench_draft",
        "os": SimpleNamespace(environ=environ),
    }
    with unlisted():
        exec(compile(tree, filename, "exec", dont_inherit=True), namespace)
    # Tracebacks and rejected rows quote their lines from here.
    linecache.cache[filename] = (len(code), None, code.splitlines(keepends=True), filename)
    finalize(namespace[wanted], linecache.cache.pop, filename, None)
    return namespace[wanted]
