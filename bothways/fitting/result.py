"""What a fit gives: numbers, text, JSON, figures, a page and a script."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bothways.comparison.result import Comparison, exact_json, schools_json
from bothways.errors import InputError
from bothways.fitting import summary
from bothways.fitting.columns import Columns
from bothways.fitting.errors import Errors
from bothways.fitting.fitted import fitted_data
from bothways.fitting.offers import Offer
from bothways.fitting.options import Options
from bothways.fitting.predictions import AskedPlaces, Predictions
from bothways.fitting.problem import Problem, Solved
from bothways.fitting.report.glyphs import missing_glyphs
from bothways.results import (
    Answers,
    Array,
    Block,
    Estimate,
    FittedData,
    Heading,
    LeastSquares,
    Prediction,
    Result,
    SideBySide,
    Solution,
    Verdict,
)
from bothways.results.side_by_side import frame_of
from bothways.validate.arrays import same_length, vector

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FitResult(Result):
    """What `bw.fit` returns.

    `least_squares` is the fit that a lab report quotes, `analytic` and `pymc` are the two sides'
    answers, and `verdict` compares them. `predict(x)` gives the curve and its error, `figures` its
    figures, `html()` the report, and `script()` plain PyMC that repeats the fit.

    `comparison` is None if PyMC was not run. `written` has a sentence for each output.

    >>> result = bw.fit("line", b"x,y\\n1,2.1\\n2,3.9\\n3,6.2\\n4,7.8", exact_only=True)
    >>> print(result.least_squares["slope"], result.predict([5]).value)
    """

    options: Options
    source: str
    columns: Columns
    errors: Errors
    problem: Problem
    solved: Solved
    places: AskedPlaces | None = None
    predictions: Predictions | None = None
    comparison: Comparison | None = None
    seed: int | None = None
    offer: Offer = field(default_factory=Offer)
    notes: tuple[str, ...] = ()
    written: tuple[str, ...] = ()

    @property
    def n(self) -> int:
        return len(self.columns.y)

    @property
    def least_squares(self) -> LeastSquares:
        return self.solved.least_squares

    @property
    def level(self) -> float:
        return self.options.level

    @property
    def frequentist(self) -> Estimate:
        """The one to quote: least squares or, where that has no errors, the MLE's profile."""
        fit, side = self.least_squares, self.analytic or self.pymc
        if side is not None and "at_bound" in fit.raised & side.mle.raised:
            return side.mle
        return fit

    @property
    def bayesian(self) -> Estimate | None:
        """The exact posterior or else the sampled one; None if it is improper or was not found."""
        if self.comparison is not None:
            return self.comparison.bayesian
        return None if self.analytic is None else self.analytic.bayesian

    def as_frame(self) -> Any:
        """A pandas table: for each parameter, each school's value, sd, low and high."""
        return frame_of(self.frequentist, self.bayesian, self.level)

    @property
    def verdict(self) -> Verdict | None:
        return None if self.comparison is None else self.comparison.verdict

    @property
    def analytic(self) -> Solution | None:
        return self.solved.exact if self.comparison is None else self.comparison.analytic

    @property
    def pymc(self) -> Answers | None:
        return None if self.comparison is None else self.comparison.pymc

    @property
    def draws(self) -> Any:
        return None if self.comparison is None else self.comparison.draws

    @property
    def succeeded(self) -> bool:
        """Whether some estimate gives every parameter, and no verdict speaks against it."""
        modes = [side.map for side in (self.analytic, self.pymc) if side is not None]
        found = any(np.isfinite(own.value).all() for own in (self.least_squares, *modes))
        return found and self.verdict in (None, "agree")

    @property
    def title(self) -> str:
        return f"{self.columns.y_label} = {self.problem.equation}"

    @property
    def prior(self) -> str:
        if self.solved.exact is not None:
            return self.solved.exact.prior
        assert self.problem.curve is not None
        return self.problem.curve.describe_priors()

    @property
    def about(self) -> list[str]:
        """Sentences on the data, the names and the errors that were used."""
        notes = (*self.problem.notes, f"Errors: {self.errors.description}.", *self.solved.notes)
        return [*self.columns.notes, *notes]

    @cached_property
    def fitted(self) -> Array:
        """The least-squares curve at each row."""
        return np.broadcast_to(self.solved.predict(self.columns.data).value, self.n)

    @cached_property
    def fitted_data(self) -> FittedData:
        """The data and the curve, as `bw.plots.fit` draws them."""
        return fitted_data(self.columns, self.errors, self.solved, self.fitted, self.places)

    @property
    def arrays(self) -> dict[str, Array]:
        """The numbers that the fit used: `x:NAME` for each input, `y`, and the errors."""
        given = self.problem.arguments
        errors = {name: given[name] for name in ("sigma", "x_sigma", "noise_cov") if name in given}
        inputs = {f"x:{name}": values for name, values in self.columns.data.items()}
        return inputs | {"y": self.columns.y} | {k: np.asarray(v) for k, v in errors.items()}

    def predict(self, x: Any) -> Prediction:
        """The least-squares curve and its error at `x`; for several columns, a mapping of them."""
        inputs = self.columns.inputs
        if not (isinstance(x, Mapping) or hasattr(x, "columns")):
            x = dict.fromkeys(list(inputs.values())[:1], x)
        if absent := [column for column in inputs.values() if column not in x]:
            raise InputError(f"a prediction needs values of {', '.join(absent)}")
        data = {name: vector(column, x[column]) for name, column in inputs.items()}
        same_length(**data)
        return self.solved.predict(data)

    @cached_property
    def figures(self) -> "dict[str, Figure]":
        """`fit`, and where they exist `posterior` and `contours`."""
        from bothways.fitting.report.figures import figures_of

        return figures_of(self)

    def html(self) -> str:
        """The report, as one self-contained page."""
        from bothways.fitting.report.page import page_of

        with missing_glyphs() as remarks:
            page = page_of(self)
        for remark in remarks:
            warnings.warn(remark, stacklevel=2)
        return page

    def script(self) -> str:
        """Plain PyMC that reproduces the fit."""
        from bothways.fitting.report.script import script_of

        return script_of(self)

    def as_json(self) -> dict[str, Any]:
        exact = self.analytic
        sides: dict[str, Any] = {"verdict": None, "analytic": None, "pymc": None, "notes": []}
        if self.comparison is not None:
            sides = self.comparison.as_json()
        elif exact is not None:
            sides |= exact_json(exact, self.level)
        advice = [*self.offer.sentences(), *filter(None, [self.offer.line])]
        return {
            "name": self.options.model,
            "model": self.title,
            "n": self.n,
            **sides,
            **schools_json(self.frequentist, self.bayesian, self.level),
            "least_squares": self.least_squares.as_json(self.level),
            "prior": self.prior,
            "columns": list(self.columns.selection.labels.values()),
            "left_out": list(self.columns.selection.left_out),
            "predictions": [] if self.predictions is None else self.predictions.as_json(),
            "priors_to_paste": self.priors_to_paste,
            "seed": self.seed,
            "notes": [*self.about, *sides["notes"], *self.notes, *advice, *self.written],
        }

    @property
    def priors_to_paste(self) -> dict[str, str]:
        return self.offer.priors

    @property
    def advice(self) -> list[Block]:
        return self.offer.blocks()

    def table(self) -> SideBySide:
        """The frequentist and Bayesian answers, with a row for each parameter."""
        return self._table

    @cached_property
    def _table(self) -> SideBySide:
        return summary.table_of(self)

    def answers(self) -> list[Block]:
        """Every estimate of each side, least squares first."""
        if self.comparison is None:
            exact = self.analytic
            return (
                self.least_squares.blocks(self.level)
                if exact is None
                else exact.detail_blocks(self.level)
            )
        own = self.least_squares.blocks(self.level) if self.analytic is None else []
        return [*own, *self.comparison.answers()]

    def evidence(self) -> list[Block]:
        """What the verdict rests on, if there is anything to say."""
        return [] if self.comparison is None else self.comparison.evidence()

    def blocks(self) -> list[Block]:
        return [
            Heading(f"Fit of {self.title}"),
            *summary.lead(self),
            "",
            *self.table().blocks(),
            *self.notes,
            *self.advice,
            *([] if self.predictions is None else self.predictions.blocks()),
            *self.written,
        ]

    def detail_blocks(self) -> list[Block]:
        return [*self.answers(), *summary.correlations(self.least_squares), *self.evidence()]
