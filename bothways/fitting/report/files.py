"""Outputs that are written whole or not at all, and never over an input."""

import os
import secrets
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from bothways.errors import InputError


def require_writable(targets: Sequence[tuple[str, Any, bool]], inputs: Sequence[Any]) -> None:
    """Each target is an option's name, a path, and whether missing folders will be made."""
    protected = [status for source in inputs if (status := _status(source))]
    seen: dict[Path, str] = {}
    for option, given, makes_folders in targets:
        path = _resolved(given)
        try:
            if not os.fspath(given) or os.fspath(given) == "-":
                raise OSError("it needs the name of a file")
            if os.fspath(given).endswith(os.sep) or (path.exists() and not path.is_file()):
                raise OSError("it is a folder or a device, not a file")
            if path.exists() and any(os.path.samestat(path.stat(), own) for own in protected):
                raise OSError("it is an input of this fit")
            if path.exists() and not os.access(path, os.W_OK):
                raise OSError("it is read-only")
            for other, its_option in seen.items():
                if other == path or other in path.parents:
                    raise OSError(f"{its_option} writes there too")
            folder = path.parent
            while makes_folders and not folder.exists():
                folder = folder.parent
            with suppress(FileNotFoundError):
                path.lstat()  # refuses a name that is too long
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise InputError(f"{option} cannot write {given}: {error.strerror or error}") from None
        seen[path] = option


@contextmanager
def written(target: Any) -> Iterator[Path]:
    """A path to write to, which takes the place of `target` once the block has succeeded."""
    path = _resolved(target)
    draft = path.with_name(f".bothways-{secrets.token_hex(8)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(exist_ok=False)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        yield draft
        draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _resolved(given: Any) -> Path:
    return Path(os.path.realpath(os.path.expanduser(given)))


def _status(source: Any) -> os.stat_result | None:
    """Standard input may be a file too."""
    if isinstance(source, str | os.PathLike):
        with suppress(OSError, ValueError, AttributeError):
            return os.fstat(sys.stdin.fileno()) if source == "-" else _resolved(source).stat()
    return None
