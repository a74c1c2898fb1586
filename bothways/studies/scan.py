"""`bw.scan`: a study at each of a range of truths."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from bothways.errors import InputError
from bothways.results import Scan
from bothways.studies.repeat import repeat
from bothways.validate.arrays import random_generator, vector


def scan(
    model: Any,
    name: str,
    values: ArrayLike,
    *,
    truth: Mapping[str, Any] | None = None,
    seed: int | None = None,
    **options: Any,
) -> Scan:
    """Repeat the experiment with `name` at each of `values`, and the others as in `truth`.

    `options` are those of `bw.repeat`.

    Returns a Scan, with the `studies` and arrays of their `coverage`, `bias` and `mse`.

    >>> print(bw.scan(model, "slope", [0, 1], truth=truth, n=200, seed=1).coverage)
    """
    if isinstance(options.get("estimator"), Mapping):
        raise InputError("a scan takes one estimator: make one for each, and plot them by label")
    grid = vector("values", values)
    seeds = random_generator(seed).integers(2**63, size=len(grid))
    others = {key: value for key, value in (truth or {}).items() if key != name}
    studies = tuple(
        repeat(model, others | {name: value}, seed=int(own), **options)
        for value, own in zip(grid, seeds, strict=True)
    )
    names = studies[0].names
    if name not in names and [flat for flat in names if flat.startswith(f"{name}[")] != [
        f"{name}[0]"
    ]:
        raise InputError(f"name must be one of {', '.join(names)}, not {name!r}")
    return Scan(name if name in names else f"{name}[0]", grid, studies)
