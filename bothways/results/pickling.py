"""Pickles of results. A result may hold a problem's formulae, which `pickle` alone cannot take."""

import io
import pickle
from collections.abc import Callable
from typing import Any

import cloudpickle


class Portable:
    """Pickles and copies whatever it holds, for another process of the same version."""

    def __reduce__(self) -> tuple[Callable[[bytes], object], tuple[bytes]]:
        return pickle.loads, (dumps(self),)


def dumps(result: object) -> bytes:
    """`result` and all that it holds in one pickle, so that shared parts stay shared."""

    class Whole(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            # Portable parts would otherwise each start a pickle of their own.
            if issubclass(type(part), Portable):
                return object.__new__, (type(part),), vars(part)
            return super().reducer_override(part)

    stream = io.BytesIO()
    Whole(stream).dump(result)
    return stream.getvalue()
