"""What a fit gives: numbers, text, JSON, figures, a page and a script."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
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
from bothways.fitting.outliers import Outliers, find_outliers, if_plainly_none
from bothways.fitting.peak import Peak
from bothways.fitting.predictions import AskedPlaces, Predictions
from bothways.fitting.problem import Problem, Solved
from bothways.fitting.quantities import Quantities
from bothways.fitting.report.glyphs import missing_glyphs
from bothways.fitting.versus import Versus
from bothways.formula.events import sample_names
from bothways.formula.panels import GAUSS_ORDER, panels
from bothways.formula.tree import GROUP
from bothways.results import (
    Answers,
    Array,
    Block,
    Estimate,
    Fact,
    FittedData,
    Heading,
    LeastSquares,
    Prediction,
    Result,
    Sampled,
    SideBySide,
    Solution,
    Verdict,
)
from bothways.results.joined import with_derived
from bothways.results.rounding import listed
from bothways.results.sampled import by_name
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

    With `versus=`, `rival` is the rival's own fit and `versus` holds the two against each other.
    `comparison` is None if PyMC was not run. `written` has a sentence for each output.

    >>> result = bw.fit("line", b"x,y\\n1,2.1\\n2,3.9\\n3,6.2\\n4,7.8", exact_only=True)
    >>> print(result.least_squares["slope"], result.predict([5]).value)
    """

    options: Options
    sources: tuple[str, ...]
    columns: Columns
    errors: Errors
    problem: Problem
    solved: Solved
    quantities: Quantities
    label: str | None = None
    rival: "FitResult | None" = None
    versus: Versus | None = None
    on_readings: tuple[str, ...] = ()
    peak: Peak | None = None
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
    def source(self) -> str:
        return ", ".join(self.sources)

    @cached_property
    def frequentist(self) -> Estimate:
        """The one to quote. Derived quantities and inverted readings follow the parameters."""
        return with_derived(self.best_fit, self.best_fit)

    @cached_property
    def bayesian(self) -> Estimate | None:
        """The exact posterior or else the sampled one; None if it is improper or was not found."""
        return None if self.posterior is None else with_derived(self.posterior, self.posterior)

    @cached_property
    def best_fit(self) -> Estimate:
        """Of the parameters: least squares or, where that has no errors, the MLE's profile.

        The interval of a parameter whose sign makes no difference stops at zero.
        """
        fit, side = self.least_squares, self.analytic or self.pymc
        if side is not None and "at_bound" in fit.raised & side.mle.raised:
            return side.mle
        if not (unsigned := self.problem.curve.unsigned).any():
            return fit
        least = np.where(unsigned, 0, -np.inf)[:, None]
        return replace(fit, ends=lambda level: np.maximum(fit.interval(level), least))

    @cached_property
    def posterior(self) -> Estimate | None:
        """Of the parameters."""
        sampled = None if self.pymc is None else self.pymc.posterior
        found = sampled if self.analytic is None else self.analytic.bayesian
        if self.peak is not None and found is not None and isinstance(sampled, Sampled):
            parameters = by_name(sampled.names, sampled.points)
            found = self.peak.without_doubtful_moments(found, sampled, parameters)
        return self.quantities.added_to_posterior(found, self.peak)

    @property
    def has_doubtful_posterior(self) -> bool:
        return self.analytic is None and self.comparison is not None and self.comparison.bad_chains

    @cached_property
    def outliers(self) -> Outliers:
        curve, fit = self.problem.curve, self.least_squares
        return if_plainly_none(curve, fit) or find_outliers(curve, fit, self.fitted)

    @property
    def outlying_rows(self) -> list[int]:
        """By the file's own numbers, which `exclude` takes; the worst first."""
        return list(self.columns.selection.rows[self.outliers.places].tolist())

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
        if self.problem.curve.events:
            return f"the density of {self.columns.y_label} ∝ {self.problem.equation}"
        return f"{self.columns.y_label} = {self.problem.equation}"

    @property
    def prior(self) -> str:
        if self.solved.exact is not None:
            return self.solved.exact.prior
        return self.problem.curve.describe_priors()

    @property
    def about(self) -> list[str]:
        """Sentences on the data, the names and the errors that were used."""
        errors = [f"Errors: {self.errors.description}."] * (not self.problem.curve.events)
        notes = (*self.problem.notes, *errors, *self.solved.notes)
        return [*self.columns.notes, *notes, *(f"Inverse: {own}" for own in self.on_readings)]

    @cached_property
    def fitted(self) -> Array:
        """The least-squares curve at each row."""
        return np.broadcast_to(self.solved.predict(self.columns.data).value, self.n)

    @cached_property
    def fitted_data(self) -> FittedData:
        """The data and the curve, as `bw.plots.fit` draws them."""
        return replace(fitted_data(self), summary=summary.on_the_figure(self))

    @property
    def arrays(self) -> dict[str, Array]:
        """The numbers that the fit used: `x:NAME` for each input, `y`, and the errors."""
        given, curve = self.problem.arguments, self.problem.curve
        if curve.events:
            return {
                key: own
                for name, sample in zip(sample_names(curve.groups), curve.samples, strict=True)
                for key, own in (
                    (name, sample.x),
                    (f"{name}:panels", panels(sample, self.solved.start, GAUSS_ORDER)),
                )
            }
        errors = {name: given[name] for name in ("sigma", "noise_cov") if given[name] is not None}
        for name in curve.x_sigma:
            errors["x_sigma" if len(curve.x_sigma) == 1 else f"x_sigma:{name}"] = given["x_sigma"][
                name
            ]
        inputs = {"group" if n == GROUP else f"x:{n}": own for n, own in self.columns.data.items()}
        return inputs | {"y": self.columns.y} | {k: np.asarray(v) for k, v in errors.items()}

    def predict(self, x: Any, group: Any = None) -> Prediction:
        """The least-squares curve and its error at `x`; for several columns, a mapping of them.

        A shared fit needs the `group` too.
        """
        inputs, groups = self.columns.inputs, self.columns.groups
        if groups and str(group) not in groups:
            raise InputError(f"a prediction needs a group, one of {listed(groups)}")
        if not (isinstance(x, Mapping) or hasattr(x, "columns")):
            x = dict.fromkeys(list(inputs.values())[:1], x)
        if absent := [column for column in inputs.values() if column not in x]:
            raise InputError(f"a prediction needs values of {', '.join(absent)}")
        data = {name: vector(column, x[column]) for name, column in inputs.items()}
        same_length(**data)
        if groups:
            data[GROUP] = np.full(
                max(map(len, data.values()), default=1), float(groups.index(str(group)))
            )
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
            **sides,
            "n": self.n,
            **schools_json(self.frequentist, self.bayesian, self.level),
            "least_squares": self.least_squares.as_json(self.level),
            "prior": self.prior,
            "columns": list(self.columns.selection.labels.values()),
            "left_out": list(self.columns.selection.left_out),
            "outliers": self.outlying_rows,
            "groups": list(self.columns.groups),
            "predictions": [] if self.predictions is None else self.predictions.as_json(),
            "versus": None if self.versus is None else self.versus.as_json(),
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

    def remarks(self) -> list[Fact]:
        """What a table of many fits says beneath it of this one."""
        return summary.remarks(self)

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
            *([] if self.versus is None else self.versus.blocks()),
            *self.written,
        ]

    def detail_blocks(self) -> list[Block]:
        return [*self.answers(), *summary.correlations(self.least_squares), *self.evidence()]
