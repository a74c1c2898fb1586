"""One file an example, whose `EXAMPLE` holds its data, study and picture.

Listing them must stay quick, so a file imports PyMC, SciPy or matplotlib only inside a function.
"""

import pkgutil
from importlib import import_module

from bothways.errors import InputError
from bothways.examples._example import Example, Plan

__all__ = ["EXAMPLES", "Example", "Plan", "get"]


def _find() -> dict[str, Example]:
    files = [file.name for file in pkgutil.iter_modules(__path__) if not file.name.startswith("_")]
    found = [import_module(f"{__name__}.{file}").EXAMPLE for file in files]
    return {example.name: example for example in sorted(found, key=lambda own: own.place)}


EXAMPLES = _find()


def get(name: str) -> Example:
    """One of the examples that `bothways list` shows. `bw.examples.EXAMPLES` has all, by name.

    Returns an Example. Its `model()` is the PyMC model, `exact()` the exact Solution, and
    `repeat()` its Study.

    >>> print(bw.examples.get("lifetime").exact())
    """
    if not isinstance(name, str) or name not in EXAMPLES:
        raise InputError(f"there is no example {name!r}; there are {', '.join(EXAMPLES)}")
    return EXAMPLES[name]
