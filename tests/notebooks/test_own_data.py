"""The lesson on a student's own file."""

import io
import re
from types import SimpleNamespace

import marimo as mo
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import curve_fit

from bothways.fitting.options import OPTIONS, flag
from bothways.notebooks import lesson_10_data
from bothways.teaching import bench, form
from bothways.teaching import own_data as own
from bothways.teaching.own_file import opened

LINE = "t;<b>volts</b>;dy\n0;1,1;0,5\n1;2,9;0,5\n2;4,9;0,5\n3;7,1;0,5\n"


def uploaded(text, name="lab.csv"):
    return {"upload": SimpleNamespace(name=lambda: name, contents=text.encode)}


def test_the_simulated_decay_both_ways(lesson):
    page = lesson("data", press=True)
    time, signal, error = np.loadtxt(opened(None, None).content.splitlines()[1:], delimiter=",").T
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
    assert "flat over the peak" in page.text
    assert "mean = A * pt.exp(-x / tau) + c" in page.text
    assert "Download the report" in page.markup


def test_the_listing_is_the_model_of_the_simulated_decay(lesson):
    x, y, sigma = np.loadtxt(opened(None, None).content.splitlines()[1:], delimiter=",").T
    page = lesson("data")
    assert len(re.search(r"(?s)<pre>.*?def.*?</pre>", page.markup)[0].splitlines()) < 15
    logp = lesson_10_data.decay_model(x, y, sigma).compile_logp(mode="FAST_COMPILE")
    expected = stats.norm.logpdf(y, 4.7 * np.exp(-x / 2.2) + 0.4, sigma).sum()
    assert logp({"A": 4.7, "tau": 2.2, "c": 0.4}) == pytest.approx(expected)


def test_showing_a_fit_leaves_the_reports_figures_whole(monkeypatch):
    file = opened("lab.csv", LINE.encode())
    choices = form.controls(file).value
    result = own._fit(file, choices, seed=1)
    monkeypatch.setattr(own, "_fit", lambda *_, **__: result)
    own.sampled(file, choices, "")
    assert all(text.get_text() for text in result.figures["posterior"].legends[0].get_texts())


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


@pytest.mark.parametrize("text", ["", "just some words", "a,b\nc,d\ne,f\n"])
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
    entered, file = form.Entered(), opened("lab.csv", LINE.encode())
    typed = {"formula": "a*exp(b*x)", "errors": ["unknown"]}
    form.controls(file, entered)._update(typed)
    entered.box("prior")._update("b=Normal(0.5,0.2)")

    corrected = opened("lab 2.csv", LINE.replace("7,1", "7,3").encode())
    choices = form.controls(corrected, entered).value
    assert (choices["formula"], choices["errors"]) == ("a*exp(b*x)", {})
    assert entered.box("prior").value == "b=Normal(0.5,0.2)"


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        *((name, True) for name in ("error", "dU", "ΔU (V)", "U_err", "yerr", "Error in U [V]")),
        *((name, False) for name in ("Time error (s)", "Interrupt count", "t_err", "Error code")),
        *((name, False) for name in ("error (s)", "error (%)", "dU (mV)", "Terrain", "sigma_x")),
    ],
)
def test_only_the_error_on_y_is_preselected(column, expected):
    file = opened("lab.csv", f"Time (s),U (V),{column}\n0,1,2\n1,2,2\n2,4,2\n".encode())
    chosen = form.controls(file, form.Entered()).value["errors"]
    assert chosen == ({"sigma": column} if expected else {})


DECAY = b"t,U\n0,4.02\n1,2.79\n2,2.15\n3,1.63\n5,1.27\n8,1.03\n"
PENDULUM = b"L,T\n0.2,0.888\n0.4,1.268\n0.6,1.548\n0.8,1.796\n1.0,2.007\n1.2,2.197\n"
SWINGS = b"n,t\n5,10.03\n10,20.08\n15,30.08\n20,40.08\n25,50.13\n30,60.13\n35,70.22\n40,80.31\n"
EVENTS = b"t\n0.4\n0.7\n1.1\n1.3\n1.9\n2.2\n2.8\n3.5\n4.6\n"
USUAL = {"formula": "A*exp(-t/tau)+c", "sigma": "0.05"}


def shown(content, events=False, **typed):
    """The words beneath the controls, once this has been typed into them."""
    file = opened("lab.csv", content, events)
    controls = form.controls(file)
    assert set(typed) <= set(controls.value)
    markup = own.fitted(file, controls.value | typed).text
    return re.sub(r"(?s)<style>.*?</style>|<[^>]*>", "", markup)


@pytest.mark.parametrize(
    ("content", "typed", "expected"),
    [
        (DECAY, USUAL | {"derive": "half=tau*log(2), k=1/tau"}, "half = 1.388 ± 0.072"),
        (DECAY, USUAL | {"x_sigma": "0.1"}, "tau = 2.02 ± 0.17"),
        (DECAY, USUAL | {"versus": "A*exp(-t/tau)"}, "Δχ² = 162.704"),
        (DECAY, USUAL | {"where": "t>0.2", "exclude": "5"}, "Used 4 rows"),
        (DECAY, USUAL | {"sigma": "3%", "errors": {"poisson": True}}, "3% on each y"),
        (DECAY, USUAL | {"log_x": True}, "With “log x axis” the figure cannot show row 2"),
        (
            PENDULUM,
            {"y_typed": "T^2", "sigma": "0.005", "derive": "g=4*pi^2/b"},
            "g = 9.764 ± 0.043",
        ),
        (
            SWINGS,
            {"formula": "n*2*pi*sqrt(L/g)", "sigma": "0.05", "measured": "L=1+-0.01"},
            "g = 9.810 ± 0.098",
        ),
        (EVENTS, {"events": True, "range": "0.3:5"}, "tau = 3.0 +9.3 -1.3"),
        (EVENTS, {"x_typed": "row-2"}, "b = 0.492"),
        (DECAY, {"formula": "mx+c"}, "Check the formula. mx is read as one name"),
        (DECAY, {"formula": "A*exp(-kt)"}, "for a product, write k*t"),
    ],
)
def test_the_tasks_of_a_first_lab_course(content, typed, expected):
    assert expected in shown(content, **typed)


@pytest.mark.parametrize(
    ("content", "typed", "control"),
    [
        (DECAY, {"x_sigma": "0.1"}, "“errors on x” needs the error on y too: add “errors on y”"),
        (DECAY, {"where": "t"}, "“use rows where” needs a comparison"),
        (DECAY, {"exclude": "first"}, "“leave out rows” takes row numbers"),
        (DECAY, {"derive": "g=b*L"}, "Give a constant with “fixed values”"),
        (DECAY, {"sigma": "-1"}, "“errors on y” must be positive"),
        (b"x,y\n1,2\n2,4\n3,6\n4,8\n", {}, "Give “errors on y”"),
        (DECAY + b"9,1\n10,1\n11,3\n", USUAL, "“leave out rows” or use “robust fit”"),
        (EVENTS, {"events": True}, "needs “range”"),
    ],
)
def test_messages_name_the_pages_controls(content, typed, control):
    said = shown(content, **typed)
    assert control in said
    assert "--" not in said


def test_no_flag_reaches_the_page_and_a_formula_is_left_alone():
    for name in OPTIONS:
        assert "--" not in form.in_own_words(f"Try {flag(name)}.")
    assert form.in_own_words("It moved. --no-search keeps to the start.") == "It moved."
    assert form.in_own_words("Try a --start or a --prior.") == "Try “starting values” or a “prior”."
    assert form.in_own_words('a--x in column "--y"') == 'a--x in column "--y"'


def test_a_workbook_has_a_sheet_picker():
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        pd.DataFrame({"about": ["our group"]}).to_excel(writer, sheet_name="cover", index=False)
        for title, slope in ("Monday", 2), ("Tuesday", 3):
            table = pd.DataFrame({"Time (s)": [1, 2, 3], "U": [slope, 2 * slope, 3 * slope]})
            table.to_excel(writer, sheet_name=title, index=False)
    reading = form.reading(book.getvalue(), form.Entered())
    assert list(reading["sheet"].options) == ["Monday", "Tuesday"]
    file = opened("lab.xlsx", book.getvalue(), **reading.value | {"sheet": "Tuesday"})
    assert "`Time (s)` and U" in own.preview(file).text
    assert "3.000" in own.fitted(file, form.controls(file).value | {"sigma": "0.1"}).text
    assert "sheet" not in form.reading(DECAY, form.Entered()).value


def test_a_stale_report_is_not_offered():
    kept, parts = bench.Bench(), ["the result", mo.download(b"old", "report.html")]
    assert "report.html" in kept.show(True, "before", lambda: parts).text
    stale = kept.show(False, "after", list).text
    assert "the result" in stale
    assert "report.html" not in stale
    assert "report.html" in kept.show(False, "before", list).text
