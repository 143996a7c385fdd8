"""Pickles that carry what a notebook or a script defines, with the text that it came from."""

import linecache
import marshal
from io import BytesIO
from types import CodeType
from typing import Any

import cloudpickle

from workbench.engine.params.code.usercode import is_user_file


def dumps_with_source(value: object) -> bytes:
    """So that a worker can name the line that failed, and step into the code."""
    _Pickler(file := BytesIO()).dump(value)
    return file.getvalue()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not (isinstance(value, CodeType) and is_user_file(value.co_filename)):
            return super().reducer_override(value)
        # cloudpickle would leave out the file's name. Pickle sends each file's lines only once.
        return _code, (marshal.dumps(value), linecache.getlines(value.co_filename))


def _code(marshalled: bytes, lines: list[str]) -> CodeType:
    code: CodeType = marshal.loads(marshalled)
    if lines:
        linecache.cache[code.co_filename] = 0, None, lines, code.co_filename
    return code
