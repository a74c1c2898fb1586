"""Where the home folder cannot be written, the libraries' caches go to a temporary one."""

import atexit
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path


def redirect_unwritable_caches() -> None:
    """Call before PyTensor, Numba or Matplotlib is imported. The user's own settings are kept."""
    home = Path(os.path.expanduser("~"))
    caches = Path(os.environ.get("XDG_CACHE_HOME") or home / ".cache")
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    flags = os.environ.get("PYTENSOR_FLAGS", "")
    if not _is_writable(home / ".pytensor") and not _has_compile_folder(flags):
        moved = f"base_compiledir={_temporary() / 'pytensor'}"
        os.environ["PYTENSOR_FLAGS"] = f"{flags},{moved}" if flags else moved
    usual = {
        "NUMBA_CACHE_DIR": [caches / "numba"],
        "MPLCONFIGDIR": [caches / "matplotlib", settings / "matplotlib"],
    }
    for variable, folders in usual.items():
        if not os.environ.get(variable) and not all(map(_is_writable, folders)):
            os.environ[variable] = str(_temporary() / folders[0].name)


def _has_compile_folder(flags: str) -> bool:
    names = os.environ.get("PYTENSORRC", "~/.pytensorrc").split(os.pathsep)
    files = [Path(path) for path in map(os.path.expanduser, names) if os.path.isfile(path)]
    texts = [flags, *(file.read_text(errors="replace") for file in files)]
    return any("base_compiledir" in text for text in texts)


def _is_writable(folder: Path) -> bool:
    """Tried for real, in the nearest folder that exists: permissions do not tell all."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    try:
        with tempfile.TemporaryFile(dir=nearest):
            return True
    except OSError:
        return False


@cache
def _temporary() -> Path:
    folder = tempfile.mkdtemp(prefix="bothways-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
