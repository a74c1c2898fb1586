"""Correct digits on NIST's reference sets, as the tables of docs/accuracy.md.

    python benchmarks/nist.py FOLDER

FOLDER holds the .dat files of NIST's Statistical Reference Datasets for linear and nonlinear
regression, at any depth. Digits are −log₁₀ of the relative error of the worst coefficient.
"""

import argparse
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import bothways as bw
from bothways.formula.numeric import value_of
from bothways.formula.parse import parse


@dataclass(frozen=True)
class Reference:
    name: str
    data: pd.DataFrame
    names: list[str]
    value: np.ndarray
    sd: np.ndarray
    starts: np.ndarray  # a row for each; none for a linear set
    formula: str | None

    @property
    def xs(self):
        return list(self.data.columns[1:])

    def digits(self, value, sd):
        """For the values, and for their errors. Where the truth is zero, the error is absolute."""
        most = 15 if self.formula is None else 11
        errors = (
            np.max(np.abs(found - true) / np.where(true == 0, 1, np.abs(true)))
            for found, true in ((value, self.value), (sd, self.sd))
        )
        return [float(-np.log10(np.clip(np.nan_to_num(e, nan=1), 10.0**-most, 1))) for e in errors]


def read(path):
    lines = Path(path).read_text().splitlines()
    head, table = "\n".join(lines[:60]), np.loadtxt(lines[60:])
    xs = ["x"] if table.shape[1] == 2 else [f"x{i}" for i in range(1, table.shape[1])]
    data = pd.DataFrame(table, columns=["y", *xs])
    rows = re.findall(r"^\s*([bB]\d+)\s+=?\s*([-\d][-+\dE. ]+)$", head, re.MULTILINE)
    numbers = np.array([text.split() for _, text in rows], dtype=float).T
    formula = None
    if len(numbers) == 4:
        left, right = re.search(r"^\s*(log\[y\]|y)\s*=(.*?)\+\s+e\s*$", head, re.M | re.S).groups()
        formula = " ".join(right.replace("[", "(").replace("]", ")").split())
        data["y"] = data["y"] if left == "y" else np.log(data["y"])
    names = [name for name, _ in rows]
    return Reference(Path(path).stem, data, names, *numbers[-2:], numbers[:-2], formula)


def with_bothways(reference, start=None):
    options = {"x": reference.xs, "y": "y", "exact_only": True}
    if reference.formula:
        start = dict(zip(reference.names, start, strict=True))
        result = bw.fit("curve", reference.data, formula=reference.formula, start=start,
                        y="y", exact_only=True)  # fmt: skip
        fit = result.least_squares.subset(reference.names)
    elif len(reference.names) > len(reference.xs) + 1:
        degree = len(reference.names) - 1
        fit = bw.fit("polynomial", reference.data, degree=degree, **options).least_squares
    else:
        intercept = reference.names[0] == "B0"
        fit = bw.fit("linear", reference.data, intercept=intercept, **options).least_squares
    return fit.value, fit.sd


def design_of(reference):
    x = reference.data[reference.xs].to_numpy()
    if len(reference.names) > len(reference.xs) + 1:
        return np.vander(x[:, 0], len(reference.names), increasing=True)
    return np.column_stack([np.ones(len(x)), x]) if reference.names[0] == "B0" else x


def curve_of(reference):
    if reference.formula is None:
        design = design_of(reference)
        return lambda point: design @ point
    tree, columns = (
        parse(reference.formula),
        {x: reference.data[x].to_numpy() for x in reference.xs},
    )
    return lambda point: value_of(tree, columns | dict(zip(reference.names, point, strict=True)))


def with_lstsq(reference, lstsq):
    design, y = design_of(reference), reference.data["y"].to_numpy()
    value = lstsq(design, y)[0]
    s = np.linalg.norm(y - design @ value) / np.sqrt(len(y) - len(value))
    return value, s * np.linalg.norm(lstsq(design, np.eye(len(y)))[0], axis=1)


def with_numpy(reference):
    return with_lstsq(reference, np.linalg.lstsq)


def with_scipy(reference, start=None):
    from scipy import linalg, optimize

    if start is None:
        return with_lstsq(reference, linalg.lstsq)
    curve = curve_of(reference)
    value, cov = optimize.curve_fit(
        lambda _, *point: curve(point), None, reference.data["y"], start
    )
    return value, np.sqrt(np.diag(cov))


def with_lmfit(reference, start=None):
    import lmfit

    start = np.ones(len(reference.names)) if start is None else start
    curve, y = curve_of(reference), reference.data["y"].to_numpy()
    given = lmfit.create_params(**dict(zip(reference.names, start, strict=True)))
    found = lmfit.minimize(lambda p: curve([own.value for own in p.values()]) - y, given).params
    return np.array([[own.value, own.stderr] for own in found.values()], dtype=float).T


def table(runs, peers, wanted):
    print(f"| set | {' | '.join(peers)} |\n{'| --- ' * (len(peers) + 1)}|")
    passed = np.zeros(len(peers), dtype=int)
    for title, reference, *start in runs:
        cells = []
        for i, peer in enumerate(peers.values()):
            try:
                digits = reference.digits(*peer(reference, *start))
            except (RuntimeError, ValueError):
                cells.append("failed")
                continue
            passed[i] += digits[0] >= wanted[0] and digits[1] >= wanted[1]
            cells.append(" / ".join(f"{own + 0.0:.1f}" for own in digits))
        print(f"| {title} | {' | '.join(cells)} |")
    totals = " | ".join(f"{count} of {len(runs)}" for count in passed)
    print(f"| at least {wanted[0]} / {wanted[1]} | {totals} |\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    references = [read(path) for path in sorted(parser.parse_args().folder.rglob("*.dat"))]
    warnings.simplefilter("ignore")  # the peers overflow on their way
    linear = [(own.name, own) for own in references if own.formula is None]
    peers = {"NumPy lstsq": with_numpy, "SciPy lstsq": with_scipy, "lmfit": with_lmfit}
    table(linear, {"bothways": with_bothways} | peers, (10, 7))
    nonlinear = [
        (f"{own.name}, start {i}", own, start)
        for own in references
        for i, start in enumerate(own.starts, 1)
    ]
    peers = {"SciPy curve_fit": with_scipy, "lmfit": with_lmfit}
    table(nonlinear, {"bothways": with_bothways} | peers, (6, 3))


if __name__ == "__main__":
    main()
