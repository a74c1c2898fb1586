"""The lesson on a student's own file."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import curve_fit

from bothways.teaching import own_data as own

LINE = "t;<b>volts</b>;dy\n0;1,1;0,5\n1;2,9;0,5\n2;4,9;0,5\n3;7,1;0,5\n"


def uploaded(text, name="lab.csv"):
    return {"upload": SimpleNamespace(name=lambda: name, contents=text.encode)}


def test_the_simulated_decay_both_ways(lesson):
    page = lesson("data", press=True)
    time, signal, error = np.loadtxt(
        own.opened(None, None).content.splitlines()[1:], delimiter=","
    ).T
    value, cov = curve_fit(
        lambda t, a, tau, c: a * np.exp(-t / tau) + c,
        time,
        signal,
        sigma=error,
        absolute_sigma=True,
    )
    expected = [value[1], cov[1, 1] ** 0.5]
    assert page.numbers("tau")[:2] == pytest.approx(expected, abs=2e-4)
    assert page.numbers("tau", -1)[4:6] == pytest.approx(expected, abs=0.02)
    assert page.verdicts == ["agree"]
    assert "There is no exact posterior to compare" in page.text
    assert "mean = A * pt.exp(-x / tau) + c" in page.text
    assert "Download the report" in page.markup


def test_the_exercises(lesson):
    bare = lesson("data", choices={"formula": "A*exp(-x/tau)"})
    assert bare.numbers("tau")[:2] == pytest.approx([2.88, 0.06], abs=0.005)
    assert "χ² = 81.389 for 19" in bare.text
    unknown = lesson("data", choices={"formula": "A*exp(-x/tau)", "errors": {}})
    assert unknown.row("tau")[0] == "2.881 ± 0.130"
    assert "χ² =" not in unknown.text
    assert lesson("data", choices={"formula": "A*B*exp(-x/tau)+c"}).row("A") == ["n/a", "n/a"]


def test_an_uploaded_file_is_fitted_and_its_names_stay_text(lesson):
    page = lesson("data", given=uploaded(LINE, "<i>lab</i>.csv"), press=True)
    assert page.row("b")[0] == "2.000 ± 0.224"
    assert page.verdicts == ["agree"]
    assert "<b>volts" not in page.markup
    assert "<i>" not in page.markup


@pytest.mark.parametrize("text", ["", "just some words", "x\n1\n2\n3\n"])
def test_an_unusable_file_gets_a_sentence(lesson, text):
    page = lesson("data", given=uploaded(text))
    assert "This file cannot be used." in page.text
    assert "Exercises" in page.text


@pytest.mark.parametrize(
    "choices",
    [{"formula": ""}, {"formula": "A*exp(-x"}, {"y": "time"}, {"errors": {"poisson": True}}],
)
def test_a_fit_that_cannot_be_made_gets_a_sentence(lesson, choices):
    page = lesson("data", choices=choices, press=True)
    assert "That cannot be fitted:" in page.text
    assert "That could not be run:" in page.text


def test_with_no_prior_the_peak_is_sampled(lesson):
    page = lesson("data", given={"priors": SimpleNamespace(value=" ")}, press=True)
    assert "flat over the peak" in page.text
    assert "Not sampled" not in page.text


def test_what_was_typed_outlives_a_new_formula_and_a_corrected_file():
    entered, file = own.Entered(), own.opened("lab.csv", LINE.encode())
    typed = {"formula": "a*exp(b*x)", "errors": ["unknown"]}
    own.controls(file, entered)._update(typed)
    own.priors(None, entered)._update("b=Normal(0.5,0.2)")

    corrected = own.opened("lab 2.csv", LINE.replace("7,1", "7,3").encode())
    choices = own.controls(corrected, entered).value
    assert (choices["formula"], choices["errors"]) == ("a*exp(b*x)", {})
    result, _ = own.fitted(corrected, choices | {"formula": "a*exp(b*x)+c"})
    assert own.priors(result, entered).value == "b=Normal(0.5,0.2)"
    assert own.priors(result, own.Entered()).value not in ("", "b=Normal(0.5,0.2)")


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        *((name, True) for name in ("error", "dU", "ΔU (V)", "U_err", "yerr", "Error in U [V]")),
        *((name, False) for name in ("Time error (s)", "Interrupt count", "t_err", "Error code")),
        *((name, False) for name in ("error (s)", "error (%)", "dU (mV)", "Terrain", "sigma_x")),
    ],
)
def test_only_the_error_on_y_is_preselected(column, expected):
    file = own.opened("lab.csv", f"Time (s),U (V),{column}\n0,1,2\n1,2,2\n2,4,2\n".encode())
    chosen = own.controls(file, own.Entered()).value["errors"]
    assert chosen == ({"sigma": column} if expected else {})
