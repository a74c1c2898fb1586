"""Arrow arrays of text, to and from NumPy.

pyarrow's own conversions (`array`, `scalar`, `to_numpy`) import pandas, which takes longer than
reading a million rows. These go through buffers instead.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

type Texts = Any  # a pyarrow string array with no nulls
type Mask = NDArray[np.bool_]
type Indices = NDArray[np.int64]


def texts(strings: Sequence[str]) -> Texts:
    encoded = [string.encode(errors="replace") for string in strings]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def as_numpy(array: Any) -> NDArray[Any]:
    if pa.types.is_boolean(array.type):
        return as_numpy(array.cast(pa.uint8())).astype(bool)
    return np.from_dlpack(array)


def take(array: Texts, indices: Any) -> Texts:
    buffer = pa.py_buffer(np.ascontiguousarray(indices, dtype=np.int64))
    return array.take(pa.Array.from_buffers(pa.int64(), len(indices), [None, buffer]))


def lengths(array: Texts) -> Indices:
    return as_numpy(pc.binary_length(array))


def matches(array: Texts, pattern: str, among: Mask | None = None) -> Mask:
    """Which cells match `pattern` as a whole, trying only those `among`."""
    if among is None or among.all():
        return as_numpy(pc.match_substring_regex(array, f"^(?:{pattern})$"))
    found = np.zeros(len(array), dtype=bool)
    found[among] = matches(take(array, np.flatnonzero(among)), pattern)
    return found


def contains(array: Texts, part: str) -> Mask:
    return as_numpy(pc.match_substring(array, part))


def characters(array: Texts) -> bytes:
    """All the cells run together: a quick way to rule out a slower search."""
    return bytes(array.buffers()[2] or b"")
