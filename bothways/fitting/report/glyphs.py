"""Characters that the figures' font lacks: one sentence in place of a warning for each."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

MISSING = re.compile(r"Glyph (\d+) .*missing from|Matplotlib currently does not support")
MOST_SHOWN = 12


@contextmanager
def missing_glyphs() -> Iterator[list[str]]:
    """Draw inside this. Afterwards the list has the sentence, if any character was missing."""
    said: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", MISSING.pattern)
        yield said
    missing = {}
    for own in caught:
        if not (match := MISSING.match(str(own.message))):
            warnings.warn_explicit(own.message, own.category, own.filename, own.lineno)
        elif match[1]:
            missing[chr(int(match[1]))] = True
    if missing:
        shown = "".join(missing)[:MOST_SHOWN] + "…" * (len(missing) > MOST_SHOWN)
        said.append(f"The figures' font has no {shown}, so they show boxes there.")
