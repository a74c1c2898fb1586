"""The options of a fit, listed once for `bw.fit`, the command line and the report's script.

To add one, add a field. An option that would have no effect is refused.
"""

# Each `option(…)` is a dataclass field, and no shared default.
# ruff: noqa: RUF009

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from bothways.errors import InputError
from bothways.fitting.option import MANY, Option, option, split

if TYPE_CHECKING:
    from bothways.formula.events import Events

MODELS = ("line", "polynomial", "linear", "gaussian", "curve", "density")
WITH_X = ("line", "polynomial", "linear", "curve")
CURVE, DENSITY = ("curve",), ("density",)
WITH_Y = (*WITH_X, "gaussian")
CORRELATED = "cov", "offset_error", "scale_error"
NOT_FOR_A_RIVAL = "versus", "derive", "inverse", "at", "report", "plots", "save", "table"
OWN_ERRORS = ("sigma", "cov"), "each point's own error on y too: add --sigma"


@dataclass(frozen=True, eq=False, kw_only=True)
class Options:
    """Each field has the name of `bw.fit`'s keyword, and the value as read by its `Option`."""

    model: str

    # The data
    x: list[str] = option(
        "COLUMN",
        "The x column, or an expression; repeat it for linear.",
        "several",
        models=WITH_X + DENSITY,
    )
    y: str | None = option(
        "COLUMN", 'The measured column, or an expression such as "T^2".', models=WITH_Y
    )
    where: list[str] = option("CONDITION", 'The rows to use: "t>0.2 and run==2".', "several")
    exclude: list[Any] = option("ROW", "Leave out a row, or rows such as 4,9-12.", "several")
    by: str | None = option("COLUMN", "Fit the rows with each value of this column apart.")
    share: list[str] = option(
        "NAME", "Fit the groups or files together, with this in common; repeatable.", "several"
    )
    sheet: str | int | None = option("NAME", "A workbook's sheet.")
    header_row: int | None = option("N", "The row with the names; 0 for none.", "whole")
    date_format: str | None = option("FORMAT", "How dates are written: %d/%m/%Y.")

    # The errors
    sigma: Any = option(
        "ERROR",
        "The error on y: a column, a number, 3% or an expression; estimated if left out.",
        models=WITH_Y,
        excludes=("cov",),
    )
    x_sigma: Any = option(
        "ERROR",
        "The error on x, in the same forms.",
        models=WITH_X,
        excludes=CORRELATED,
        needs=(("sigma",), "the error on y too: add --sigma, which may be 0"),
    )
    robust: bool = option(
        None,
        "Use Student errors, so that outliers count for less.",
        "switch",
        models=WITH_Y,
        excludes=CORRELATED,
    )
    measured: dict[str, Any] = option(
        "NAME=VALUE+-ERROR", "A constant with an error; repeatable.", "pairs", example="L=1+-0.01"
    )
    cov: Any = option("FILE", "The covariance matrix of y.", models=WITH_Y)
    offset_error: str | float | None = option(
        "NUMBER", "An error that shifts every y.", models=WITH_Y, needs=OWN_ERRORS
    )
    scale_error: str | float | None = option(
        "FRACTION", "An error that scales every y: 0.02 or 2%.", models=WITH_Y, needs=OWN_ERRORS
    )
    poisson: bool = option(
        None,
        "y holds counts.",
        "switch",
        models=WITH_Y,
        excludes=("sigma", "x_sigma", "robust", *CORRELATED),
    )

    # The model
    degree: int | None = option(
        "N",
        "A polynomial's degree.",
        "whole",
        models=("polynomial",),
        needed_by=("polynomial",),
        example="2",
    )
    intercept: bool = option(
        None, "Leave out the constant term.", "switch on", models=("line", "polynomial", "linear")
    )
    formula: str | None = option(
        "TEXT",
        'A curve or a density, such as "A*exp(-t/tau)+c".',
        models=CURVE + DENSITY,
        needed_by=CURVE + DENSITY,
        example='"A*exp(-t/tau)+c"',
    )
    range: Any = option(
        "LOW:HIGH",
        "Where events could have been seen; an end may be inf.",
        models=DENSITY,
        needed_by=DENSITY,
        example="0.3:5",
    )
    bins: int | None = option("N", "Fit the counts in so many equal bins.", "whole", models=DENSITY)
    extended: bool = option(None, "Fit each term's number of events.", "switch", models=DENSITY)
    start: dict[str, Any] = option(
        "NAME=VALUE", "A starting value; repeatable.", "pairs", example="tau=2.5"
    )
    fix: dict[str, Any] = option(
        "NAME=VALUE", "Hold a parameter; repeatable.", "pairs", example="tau=2.5"
    )
    prior: dict[str, Any] = option(
        "NAME=PRIOR",
        'Such as "tau=LogNormal(0,1)"; repeatable.',
        "pairs",
        example="tau=LogNormal(0,1)",
    )
    search: bool = option(
        None,
        "Keep to the optimum that --start leads to.",
        "switch on",
        needs=(("start",), "a --start to keep to"),
    )

    # The output
    derive: dict[str, Any] = option(
        "NAME=EXPRESSION",
        "A function of the parameters, with its error; repeatable.",
        "pairs",
        example="half=tau*log(2)",
    )
    inverse: list[Any] = option(
        "Y", "Find the x of a new reading; repeatable.", "several", models=WITH_X, in_script=False
    )
    versus: str | None = option("FORMULA", "Test the fit against this rival formula.")
    at: list[Any] = option(
        "X", "Predict at this x; repeatable.", "several", models=WITH_X, in_script=False
    )
    level: float = option(
        "FRACTION",
        "The level of the intervals, such as 0.95; 0.6827 if left out.",
        "level",
        in_script=False,
    )
    exact_only: bool = option(None, "Skip the PyMC side.", "switch", in_script=False)
    sample: bool = option(None, "Stop after the point estimates.", "switch on", in_script=False)
    seed: int | None = option("N", "Makes the draws repeat.", "whole", in_script=False)
    report: Any = option("FILE.html", "Write a page to hand in.", in_script=False)
    plots: Any = option("DIR", "Write the figures as PNG and PDF.", in_script=False)
    table: Any = option("FILE.csv|FILE.tex", "Write the results as a table.", in_script=False)
    log_x: bool = option(None, "Draw x on a log axis.", "switch", in_script=False)
    log_y: bool = option(None, "Draw y on a log axis.", "switch", in_script=False)
    xlabel: str | None = option("TEXT", "The figure's label for x.", in_script=False)
    ylabel: str | None = option("TEXT", "The figure's label for y.", in_script=False)
    save: Any = option(
        "FILE.nc",
        "Write the draws as ArviZ netCDF.",
        excludes=("exact_only", "sample"),
        in_script=False,
    )

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise InputError(f"there is no model {self.model!r}; there are {', '.join(MODELS)}")
        for name, own in OPTIONS.items():
            object.__setattr__(self, name, own.read(name, getattr(self, name)))
        shared = [name for text in self.share for name in split(str(text))]
        object.__setattr__(self, "share", [name.strip() for name in shared])
        given = self.given()
        for name in given:
            self._require_to_apply(name)
        for name, own in OPTIONS.items():
            if self.model in own.needed_by and name not in given:
                raise InputError(f"{self.model} needs {flag(name)}, such as {own.example}")
            if name in given and (other := next((o for o in own.excludes if o in given), None)):
                raise InputError(f"{flag(name)} and {flag(other)} cannot be used together")
        for name in given:
            if (needs := OPTIONS[name].needs) and given.keys().isdisjoint(needs[0]):
                raise InputError(f"{flag(name)} needs {needs[1]}")
        if len(self.x) > 1 and self.model != "linear":
            raise InputError(f"{self.model} takes one --x; several are for linear")

    def _require_to_apply(self, name: str) -> None:
        models = OPTIONS[name].models
        if models and self.model not in models:
            raise InputError(
                f"{flag(name)} does not apply to {self.model}, only to {', '.join(models)}"
            )

    @property
    def events(self) -> "Events | None":
        from bothways.formula.events import Events  # here, so that `--help` stays quick

        return None if self.range is None else Events.read(self.range, self.bins, self.extended)

    def of_the_rival(self) -> "Options":
        """The same data and errors with the rival's formula, and none of the outputs."""
        model = "density" if self.model in DENSITY else "curve"
        kept: dict[str, Any] = {
            name: value
            for name, value in self.given().items()
            if name not in NOT_FOR_A_RIVAL and model in (OPTIONS[name].models or MODELS)
        }
        kept.update(formula=self.versus, x=self.x[:1])
        return Options(model=model, **kept)

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = {name: getattr(self, name) for name in OPTIONS}
        return {
            name: value
            for name, value in values.items()
            if (value if OPTIONS[name].form in MANY else value is not OPTIONS[name].default)
        }


OPTIONS: dict[str, Option] = {own.name: own.metadata["option"] for own in fields(Options)[1:]}


def flag(name: str) -> str:
    return OPTIONS[name].flag(name)
