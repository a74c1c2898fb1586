import numpy as np
import pytest

from bothways.formula.numeric import value_of
from bothways.formula.parse import parse
from bothways.formula.posing import pose
from bothways.formula.search import find_start
from bothways.solvers.nonlinear import least_squares

pytestmark = pytest.mark.filterwarnings("error")

# Each truth as a function of x's unit, x's origin and y's unit.
CURVES = {
    "A*exp(-(x - x0)/tau) + c": lambda u, o, v: {"A": -3 * v, "tau": 0.23 * u, "c": 40 * v},
    "A*exp(-(x - mu)^2/(2*s^2)) + c": lambda u, o, v: (
        {"A": 2 * v, "mu": o + 0.71 * u, "s": 0.03 * u, "c": 9 * v}
    ),
    "A/(1 + ((x - mu)/g)^2)": lambda u, o, v: {"A": -2 * v, "mu": o + 0.3 * u, "g": 0.05 * u},
    "A*sin(w*x + phi) + c": lambda u, o, v: {"A": 2 * v, "w": 83 / u, "phi": -2.1, "c": v},
    "A*cos(2*pi*x/T + phi)": lambda u, o, v: {"A": 2 * v, "T": 0.31 * u, "phi": 2.6},
    "a*sin(w*x) + b*cos(w*x)": lambda u, o, v: {"a": 2 * v, "w": 37 / u, "b": -v},
}


def simulated(formula, x, truth, sd):
    y = value_of(parse(formula), truth | {"x": x})
    return y + sd * np.random.default_rng(3).standard_normal(len(x))


@pytest.mark.parametrize("formula", CURVES)
@pytest.mark.parametrize(
    ("unit", "origin", "size"), [(10, 0, 1), (1e-9, 3e-9, 1e19), (300, 1.7e9, 1e-19)]
)
def test_fits_first_time_at_any_scale_and_offset(formula, unit, origin, size):
    truth, x = CURVES[formula](unit, origin, size), origin + unit * np.linspace(0, 1, 90)
    formula = formula.replace("x0", repr(origin))
    curve = pose(formula, x, simulated(formula, x, truth, 0.05 * size), 0.05 * size)
    fit = least_squares(curve, find_start(curve).values)
    assert not fit.flags
    assert np.all(np.abs(fit.value - list(truth.values())) < 5 * fit.sd)


def test_a_tiny_parameter_is_not_taken_to_be_on_its_bound():
    formula, x = "A*exp(-x/tau) + c", np.linspace(0, 1e-18, 60)
    y = simulated(formula, x, {"A": 3, "tau": 2e-19, "c": 1}, 0.05)
    curve = pose(formula, x, y, priors={"tau": "HalfFlat"})
    fit = least_squares(curve, find_start(curve).values)
    assert not fit.flags
    assert abs(fit["tau"].value - 2e-19) < 5 * fit["tau"].sd


def test_two_peaks_come_in_rising_order_or_as_started():
    formula, x = "A*exp(-((x-m)/s)^2) + B*exp(-((x-n)/r)^2)", np.linspace(0, 10, 80)
    y = simulated(formula, x, {"A": 2, "m": 7, "s": 0.6, "B": 3, "n": 2.5, "r": 0.9}, 0.02)
    assert list(find_start(pose(formula, x, y)).values.values()) == pytest.approx(
        [3, 2.5, 0.9, 2, 7, 0.6], abs=0.05
    )
    started = find_start(pose(formula, x, y, start={"m": 6.5, "n": 3}))
    assert started.values["m"] == pytest.approx(7, abs=0.05)


def test_a_narrow_peak_among_many_rows():
    formula, x = "A*exp(-((x-m)/s)^2) + c", np.arange(20_000.0)
    y = simulated(formula, x, {"A": 9, "m": 12_345, "s": 6, "c": 3}, 0.5)
    assert find_start(pose(formula, x, y)).values["m"] == pytest.approx(12_345, abs=1)


def test_a_poor_start_is_left_with_a_note_unless_the_search_is_off():
    formula, x = "A*sin(w*x)", np.linspace(0, 10, 60)
    curve = pose(formula, x, simulated(formula, x, {"A": 2, "w": 4.3}, 0.1), start={"w": 1.0})
    found = find_start(curve)
    assert found.values["w"] == pytest.approx(4.3, abs=0.02)
    assert "worse fit" in found.notes[0]
    assert find_start(curve, search=False).values["w"] < 2


def test_a_prior_chooses_an_alias():
    formula, x = "A*sin(w*x + p)", np.arange(40.0)
    y = simulated(formula, x, {"A": 2, "w": 0.9, "p": 0.4}, 0.05)
    for prior in "Uniform(6.5, 8)", "Normal(7.2, 0.1)":
        found = find_start(pose(formula, x, y, priors={"w": prior}))
        assert found.values["w"] == pytest.approx(0.9 + 2 * np.pi, abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_a_chirp_is_found_with_no_start(seed):
    rng = np.random.default_rng(seed)
    x = np.linspace(0, 10, 200) if seed % 2 else np.sort(rng.uniform(0, 10, 200))
    truth = {"w": rng.uniform(1, 8), "k": rng.uniform(0.1, 0.6)}
    y = rng.normal(2 * np.sin(truth["w"] * x + truth["k"] * x**2 + 1.1), 0.3)
    found = find_start(pose("A*sin(w*x+k*x^2+p)", x, y, 0.3)).values
    assert {name: found[name] for name in truth} == pytest.approx(truth, abs=0.1)
