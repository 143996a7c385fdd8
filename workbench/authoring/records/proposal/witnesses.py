"""The few texts of a long column that decide its type.

Texts that differ only in their digits have one shape. Whether a reader accepts them all depends
on the extremes of those digits, on the days of the calendar, and on how many digits a float keeps.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_FEW = 64
"""So many texts of one shape are quicker to read than to thin out."""
_SPREAD = 256
"""So many are kept at even distances, so that the shares of numbers and words stay alike."""
_FLOAT_DIGITS = 15
_AS_SHAPE = bytes.maketrans(b"012345678", b"9" * 9)
_NUMBER = re.compile(rb"[-+\s9.,'eE\x80-\xff]+")

Rows = NDArray[np.intp]


def witnesses(values: Sequence[str] | pa.ChunkedArray) -> Sequence[str]:
    """Some of the values, in their order, of which `infer` makes what it makes of them all."""
    try:
        texts = (values if isinstance(values, pa.ChunkedArray) else pa.array(values)).unique()
    except UnicodeEncodeError:  # JSON can spell half of a character.
        return values
    if len(texts) <= _SPREAD:
        return texts.to_pylist()
    _, offsets, data = texts.buffers()
    starts, letters = np.frombuffer(offsets, np.int32), np.frombuffer(data, np.uint8)
    shaped = pa.py_buffer(data.to_pybytes().translate(_AS_SHAPE))
    coded = pa.Array.from_buffers(
        pa.binary(), len(texts), [None, offsets, shaped]
    ).dictionary_encode()
    codes = coded.indices.to_numpy()
    sizes = np.bincount(codes)
    keep = sizes[codes] <= _FEW
    keep[:: len(texts) // _SPREAD] = True
    shapes = coded.dictionary
    has_fractions = pc.any(pc.match_substring_regex(shapes, "9[.,eE]|[.,]9")).as_py()
    for code in np.flatnonzero(sizes > _FEW):
        rows, shape = np.flatnonzero(codes == code), shapes[code].as_py()
        block = np.lib.stride_tricks.sliding_window_view(letters, len(shape))[starts[rows]]
        for found in (*_extremes(shape, block), *_days(shape, block)):
            keep[rows[found]] = True
        may_round = len(shape) > _FLOAT_DIGITS or b"e" in shape.lower()
        if has_fractions and may_round and _NUMBER.fullmatch(shape):
            keep[rows[_rounded(shape, texts.take(rows))]] = True
    return texts.filter(keep).to_pylist()


def _extremes(shape: bytes, block: NDArray[np.uint8]) -> Iterator[Rows]:
    """The rows with the least and the greatest of each digit, and of each run of digits."""
    yield from (block.argmin(axis=0), block.argmax(axis=0))
    for run in re.finditer(rb"99+", shape):
        digits = np.ascontiguousarray(block[:, run.start() : run.end()]).view(f"S{len(run[0])}")
        yield np.array([digits.argmin(), digits.argmax()])


def _days(shape: bytes, block: NDArray[np.uint8]) -> Iterator[Rows]:
    """A row for each day and month, in a leap year and in another."""
    runs = [run.span() for run in re.finditer(rb"9+", re.split(rb"9+:", shape)[0])]
    if sorted(max(end - start, 2) for start, end in runs) not in ([2, 4], [2, 2, 4]):
        return
    key = np.zeros(len(block), np.int32)
    for start, end in runs:
        number = (block[:, start:end] - ord("0")) @ 10 ** np.arange(end - start)[::-1]
        if end - start == 4:
            number = (number % 4 == 0) & ((number % 100 != 0) | (number % 400 == 0))
        key = key * 100 + number
    yield np.unique(key, return_index=True)[1]


def _rounded(shape: bytes, texts: pa.Array) -> NDArray[np.bool_]:
    """Which numbers a float may not give back as they are written."""
    if not re.fullmatch(rb"-?9+[.,]9+", shape):
        return np.ones(len(texts), bool)
    plain = pc.replace_substring(texts, ",", ".")
    again = plain.cast(pa.float64()).cast(pa.string())
    return pc.not_equal(plain, again).to_numpy(zero_copy_only=False)
