"""Numba's files of compiled code: one that is damaged, or cannot be written, costs a compile."""

import pickle
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

from numba.core import caching

# Written after the pickle, where Numba itself does not read, and followed by a checksum.
SEAL = b"\nsha256:"


class _CheckedFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    def save(self, key: Any, data: Any) -> None:
        with suppress(OSError):
            super().save(key, data)

    def _data_name(self, number: int) -> Any:
        """Two processes that took the next number at once would load each other's function."""
        return super()._data_name(uuid4().int)

    def _load_index(self) -> Any:
        try:
            return super()._load_index()
        except Exception:  # a damaged pickle can raise anything
            return {}

    def _load_data(self, name: str) -> Any:
        stored = Path(self._data_path(name)).read_bytes()
        content, sealed, checksum = stored.rpartition(SEAL)
        if sealed and sha256(content).digest() != checksum:
            return None
        try:
            return pickle.loads(stored)
        except Exception:
            return None

    def _dump(self, thing: Any) -> bytes:
        content: bytes = super()._dump(thing)
        return content + SEAL + sha256(content).digest()


def survive_damaged_files() -> None:
    """Numba has no setting for this, and PyTensor's functions are cached through the same class."""
    caching.IndexDataCacheFile = _CheckedFiles
