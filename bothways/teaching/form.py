"""The controls of the lesson on a student's own file, each of which is an option of a fit."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import marimo as mo

from bothways.datafiles import sheets_of
from bothways.fitting.options import OPTIONS, flag
from bothways.results.rounding import listed
from bothways.teaching import page
from bothways.teaching.own_file import SIMULATED, File, is_error_of

# By option: what its control is called, and what may be typed there.
CONTROLS = {
    "sheet": ("sheet", ""),
    "header_row": ("header row", "3"),
    "date_format": ("date format", "%d/%m/%Y"),
    "formula": ("formula", ""),
    "sigma": ("errors on y", "0.05, or 3%"),
    "range": ("range", "0:10"),
    "bins": ("bins", "40"),
    "extended": ("fit the numbers of events", ""),
    "where": ("use rows where", "time>0.2 and run==2"),
    "exclude": ("leave out rows", "4,9-12"),
    "x": ("x", "1/T"),
    "y": ("y", "T^2"),
    "x_sigma": ("errors on x", "0.1, 2%, or a column"),
    "robust": ("robust fit", ""),
    "poisson": ("Poisson", ""),
    "measured": ("measured constants", "L=1+-0.01"),
    "fix": ("fixed values", "c=0"),
    "start": ("starting values", "tau=2.5"),
    "derive": ("derived quantities", "half=tau*log(2)"),
    "inverse": ("find x for a new y", "0.5"),
    "versus": ("rival formula", "A*exp(-x/tau)"),
    "log_x": ("log x axis", ""),
    "log_y": ("log y axis", ""),
    "xlabel": ("x label", "time (s)"),
    "ylabel": ("y label", "voltage (V)"),
    "prior": ("prior", ""),
}
# Each fold has some topics, and is named after those that apply to the model.
FOLDS = (
    {"rows to use": ["where", "exclude"], "expressions of columns": ["x", "y"]},
    {
        "errors on x": ["x_sigma"],
        "outliers": ["robust"],
        "constants": ["measured", "fix"],
        "starting values": ["start"],
    },
    {"derived quantities": ["derive"], "calibration": ["inverse"], "a rival formula": ["versus"]},
    {"log axes": ["log_x", "log_y"], "labels": ["xlabel", "ylabel"]},
)
# These boxes take the place of a menu, so their names in the form differ from the options'.
OVERRIDES = {"x": "x_typed", "y": "y_typed", "sigma": "sigma"}
FLAG = re.compile(rf"(?<![^\s(])(?:{'|'.join(map(flag, OPTIONS))})(?![\w-])")


def in_own_words(message: str) -> str:
    """A message of the library, with the page's controls in place of the command's flags.

    A sentence that advises only what the page does not offer is left out.
    """
    called = {flag(option): f"“{label}”" for option, (label, _) in CONTROLS.items()}
    sentences = re.split(r"(?<=\.) ", message)
    kept = [s for s in sentences if not FLAG.search(s) or called.keys() & FLAG.findall(s)]
    said = FLAG.sub(lambda own: called.get(own[0], own[0][2:]), " ".join(kept or sentences))
    return re.sub(r"\ban? (?=“[^”]*s”)", "", said)  # a plural takes no article


@dataclass
class Entered:
    """What the student has typed or picked. It outlives the widgets, which marimo makes anew."""

    values: dict[str, Any] = field(default_factory=dict)

    @property
    def filled(self) -> list[str]:
        return [name for name, value in self.values.items() if value]

    def keeper(self, name: str) -> Callable[[Any], None]:
        return lambda value: self.values.update({name: value})

    def box(self, option: str, label: str = "", default: str = "", name: str = "") -> Any:
        """The control for an option: a tick box or a box for text."""
        (usual, example), name = CONTROLS[option], name or option
        kept: dict[str, Any] = {"label": label or usual, "on_change": self.keeper(name)}
        if OPTIONS[option].form == "switch":
            return mo.ui.checkbox(self.values.get(name, False), **kept)
        value, hint = self.values.get(name, "").strip() or default, example and f"e.g. {example}"
        return mo.ui.text(value, hint, full_width=True, **kept)

    def picked(self, name: str, options: dict[str, Any], default: str) -> str:
        """The option that was picked, if this file has it too."""
        return next((key for key, own in options.items() if own == self.values.get(name)), default)

    def choice(self, name: str, label: str, options: dict[str, Any], default: str = "") -> Any:
        value = self.picked(name, options, default or next(iter(options)))
        return page.choice(label, options, value, on_change=self.keeper(name))


def reading(content: bytes | None, entered: Entered) -> mo.ui.batch:
    """Its value has the keywords of `opened`."""
    kinds = {"a point, with x and y": False, "one event, at x": True}
    widgets = {"events": entered.choice("events", "each row is", kinds)}
    if len(sheets := sheets_of(content or b"")) > 1:
        widgets["sheet"] = entered.choice("sheet", "sheet", {title: title for title in sheets})
    folded = {option: entered.box(option) for option in ("header_row", "date_format")}
    return page.controls({"If the file is misread": folded}, entered.filled, **widgets)


def controls(file: File, entered: Entered | None = None) -> mo.ui.batch:
    entered = entered or Entered()
    mo.stop(bool(file.refusal))
    columns = {name: name for name in file.columns}
    model = "density" if file.events else "curve"

    def box(option: str) -> tuple[str, Any]:
        if option in OVERRIDES:
            label, name = f"{option} as an expression, in place of the menu", OVERRIDES[option]
            return name, entered.box(option, label, name=name)
        return option, entered.box(option)

    def applies(option: str) -> bool:
        return model in (OPTIONS[option].models or [model])

    folds = {}
    for topics in FOLDS:
        title = listed([topic for topic, options in topics.items() if applies(options[0])])
        offered = [own for options in topics.values() for own in options if applies(own)]
        folds[title.capitalize()] = dict(map(box, offered))
    own = _for_events(file, entered) if file.events else _for_points(file, columns, entered)
    return page.controls(folds, entered.filled, x=entered.choice("x", "x", columns), **own)


def _for_points(file: File, columns: dict[str, str], entered: Entered) -> dict[str, Any]:
    errors: dict[str, Any] = {"unknown": {}, "Poisson: y is a count": {"poisson": True}}
    errors |= {f"column {name}": {"sigma": name} for name in file.columns}
    y = entered.picked("y", columns, file.columns[1])
    likely = [f"column {name}" for name in file.columns[2:] if is_error_of(y, name)]
    formula = "A*exp(-x/tau)+c" if file.name == SIMULATED else "a + b*x"
    return {
        "y": entered.choice("y", "y", columns, y),
        "errors": entered.choice(
            "errors", CONTROLS["sigma"][0], errors, likely[0] if len(likely) == 1 else ""
        ),
        "sigma": entered.box("sigma", "or one error for all points"),
        "formula": entered.box("formula", "formula for y", formula),
    }


def _for_events(file: File, entered: Entered) -> dict[str, Any]:
    seen = "range in which events could be seen"
    return {
        "range": entered.box("range", seen, "0:10" * (file.name == SIMULATED)),
        "bins": entered.box("bins", "bins, if the fit is to be binned"),
        "extended": entered.box("extended"),
        "formula": entered.box("formula", "formula for the density", "exp(-x/tau)", "density"),
    }


def options_of(choices: dict[str, Any]) -> dict[str, Any]:
    """The keywords of `bw.fit`, from the value of `controls`."""
    given = {name: own.strip() if isinstance(own, str) else own for name, own in choices.items()}
    typed = {option: given.pop(name, "") for option, name in OVERRIDES.items()}
    errors = dict(choices.get("errors", {}))
    filled = {
        name: own for name, own in (*given.items(), *typed.items()) if own and name in OPTIONS
    }
    return filled if typed["sigma"] else filled | errors
