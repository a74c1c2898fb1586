"""What a fit shows first."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bothways as bw

X = np.array([2.0, 2.3, 2.5, 2.8, 3.0])
LINE = pd.DataFrame({"t": X, "U": [2.78, 3.33, 3.29, 3.62, 3.99]})


def words(result):
    return " ".join(repr(result).split())


@pytest.mark.parametrize("sigma", [0.3, None])
def test_a_line_fits_in_twenty_lines(sigma):
    lines = repr(bw.fit("line", LINE, sigma=sigma, seed=1)).splitlines()
    assert len(lines) <= 20
    assert max(map(len, lines)) <= 100
    assert lines[-1].startswith("  Verdict: agree")


def test_with_sigma_unknown_the_student_interval_is_quoted():
    result = bw.fit("line", LINE, level=0.95, at=4, exact_only=True)
    known, t = stats.linregress(X, LINE["U"]), stats.t.ppf(0.975, 3)
    assert repr(result).splitlines()[3].strip() == (
        f"slope = {known.slope:.2f} ± {t * known.stderr:.2f}"
    )
    stated, ends = result.as_json(), known.slope + t * known.stderr * np.array([-1, 1])
    for key in "frequentist", "bayesian", "least_squares":
        assert stated[key]["interval"][1] == pytest.approx(ends)
    (place,) = stated["predictions"]
    assert np.ptp(place["interval"]) == pytest.approx(2 * t * place["sd"])
    frame = result.as_frame()
    assert list(frame.index) == ["intercept", "slope", "sigma"]
    assert frame.loc["slope", "frequentist_low"] == pytest.approx(ends[0])


def test_the_rest_is_in_the_details():
    result = bw.fit("line", LINE, sigma=0.3, exact_only=True)
    assert "Posterior mode" not in repr(result)
    assert "Posterior mode" in repr(result.details())
    assert "Posterior mode" in result._repr_html_().partition("<details>")[2]


def test_a_row_that_was_left_out_is_always_shown():
    gapped = LINE.assign(U=LINE["U"].mask(X == 2.5))
    assert "eft out" in words(bw.fit("line", gapped, sigma=0.3, exact_only=True))


def test_a_fit_with_a_parameter_missing_says_so_first():
    result = bw.fit("curve", LINE, formula="(a+b)*t + c", exact_only=True)
    assert repr(result).splitlines()[1] == "  Warning: this fit gives no estimate of a and b."
    assert result.bayesian is None


def test_the_report_names_files_without_their_folder(tmp_path):
    LINE.to_csv(tmp_path / "line.csv", index=False)
    np.savetxt(tmp_path / "cov.csv", 0.1 * np.eye(5), delimiter=",")
    page = bw.fit("line", tmp_path / "line.csv", cov=tmp_path / "cov.csv", exact_only=True).html()
    assert "from line.csv" in page
    assert "from cov.csv" in page
    assert tmp_path.name not in page
