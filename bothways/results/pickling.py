"""Pickles of results. A result may hold a problem's formulae, which `pickle` alone cannot take."""

import io
from typing import Any

import cloudpickle


def dumps(result: object, family: type) -> bytes:
    """`result` and all that it holds in one pickle, so that shared parts stay shared."""

    class Whole(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            # The members of `family` would otherwise each start a pickle of their own.
            if issubclass(type(part), family):
                return object.__new__, (type(part),), vars(part)
            return super().reducer_override(part)

    stream = io.BytesIO()
    Whole(stream).dump(result)
    return stream.getvalue()
