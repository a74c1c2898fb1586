import html
import os
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bothways as bw
from bothways.fitting.pymc_side import model_for
from bothways.fitting.report.files import written
from bothways.results.rounding import with_error

T = np.linspace(0, 10, 12)
DECAY = pd.DataFrame({"t": T, "U": 30 * np.exp(-T / 2) + 10 + np.sin(17 * T**2)})
COUNTS = DECAY.round()


def script_in(page):
    return html.unescape(re.search(r'<pre id="script">(.*?)</pre>', page, re.DOTALL)[1])


def model_of(script):
    namespace = {}
    exec(script.partition("\nmle = ")[0], namespace)
    return namespace["model"]


def test_the_reports_script_gives_the_reports_numbers(tmp_path):
    result = bw.fit(
        "curve", DECAY, formula="A*exp(-t/tau)+c", sigma=0.8, prior={"tau": "LogNormal(0,1)"},
        at=3, report=tmp_path / "r.html", plots=tmp_path / "a/b", save=tmp_path / "d.nc", seed=1,
    )  # fmt: skip
    page, again = (tmp_path / "r.html").read_text(encoding="utf-8"), {}
    exec(script_in(page), again)
    for estimate in again["mle"], again["mode"]:
        assert all(text in page for text in map(with_error, estimate.value, estimate.sd))
    sampled = result.pymc.posterior
    assert np.all(np.abs(again["posterior"].value - sampled.value) < 0.2 * sampled.sd)
    assert again["posterior"].sd == pytest.approx(sampled.sd, rel=0.15)
    assert "tau ~ LogNormal(0, 1)" in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * 3

    both = result.predictions
    assert abs(both.posterior.value - both.least_squares.value) < 0.3 * both.least_squares.sd
    with xr.open_datatree(tmp_path / "d.nc") as saved:
        assert float(saved["posterior"]["tau"].mean()) == pytest.approx(sampled.value[1])
    starts = {path.name: path.read_bytes()[1:4] for path in (tmp_path / "a/b").iterdir()}
    names = "fit", "posterior", "contours"
    assert starts == {
        f"{n}.{kind.lower()}": kind.encode() for n in names for kind in ("PNG", "PDF")
    }


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("line", {"sigma": 0.8, "x_sigma": 0.1}),
        ("polynomial", {"degree": 2}),
        ("linear", {"sigma": 0.8, "offset_error": 2}),
        ("gaussian", {"y": "U", "sigma": 0.8}),
        ("curve", {"formula": "lambda*exp(-t/np) + y", "poisson": True}),
        ("curve", {"formula": "c - sqrt(t/a)", "sigma": 0.8}),
        ("curve", {"formula": "mean*exp(-t/sigma) - k", "fix": "k=-10"}),
    ],
)
def test_the_script_holds_the_model_that_was_fitted(model, options):
    result = bw.fit(model, COUNTS, exact_only=True, **options)
    fitted = model_for(
        result.problem, result.solved.start or dict.fromkeys(result.problem.curve.names, 1.0)
    )
    sizes = zip(fitted.value_vars, fitted.free_RVs, strict=True)
    point = {own.name: 1.3 + np.zeros(rv.shape.eval(mode="FAST_COMPILE")) for own, rv in sizes}
    densities = [
        own.compile_logp(mode="FAST_COMPILE")(point) for own in (fitted, model_of(result.script()))
    ]
    assert densities[0] == pytest.approx(densities[1], rel=1e-12)


def test_a_script_for_many_rows_reads_the_file(tmp_path):
    x = np.arange(15_000.0)
    pd.DataFrame({"x": x, "y": x % 7}).to_csv(tmp_path / "long.csv", index=False)
    script = bw.fit("line", tmp_path / "long.csv", sigma=2, exact_only=True).script()
    assert len(script) < 2000
    assert model_of(script)["y"].get_value() == pytest.approx(x % 7)


def test_names_stay_text():
    x, y = "</pre><script>'\\$x^$", "\"'''\x1b[31m{{ 7*7 }}$\\frac$"
    table = DECAY.set_axis([x, y], axis=1)
    result = bw.fit("curve", table, formula=f"a*`{x}`", name="<i>f</i>\n", exact_only=True)
    page = result.html()
    assert not any(raw in page + result._repr_html_() for raw in ("<script>", "<i>"))
    assert "\x1b" not in page + str(result)
    assert "{{ 7*7 }}" in page
    assert model_of(script_in(page))["column"].get_value() == pytest.approx(T)


def test_a_fit_with_no_estimate_still_has_a_page():
    assert (
        "no estimate of a and b"
        in bw.fit("curve", DECAY, formula="(a+b)*t", exact_only=True).html()
    )


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        ({"report": "fit.png"}, "input of this fit"),
        ({"report": "link"}, "input of this fit"),
        ({"save": "cov.csv"}, "input of this fit"),
        ({"plots": "."}, "input of this fit"),
        ({"plots": "cov.csv"}, "Not a directory"),
        ({"report": "absent/r.html"}, "No such file"),
        ({"report": "."}, "folder"),
        ({"report": ""}, "name of a file"),
        ({"report": "a", "save": "./a"}, "writes there too"),
    ],
)
def test_a_bad_output_is_refused_before_the_input_is_read(tmp_path, monkeypatch, outputs, cause):
    monkeypatch.chdir(tmp_path)
    for name in "fit.png", "cov.csv":
        (tmp_path / name).write_text("not a table")
    os.link("fit.png", "link")
    with pytest.raises(ValueError, match=cause):
        bw.fit("line", "fit.png", cov="cov.csv", **outputs)
    assert sorted(os.listdir()) == ["cov.csv", "fit.png", "link"]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (target := tmp_path / "r.html").write_text("old")

    def fill_the_disk():
        with written(target) as path:
            path.write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(ValueError, match="No space left"):
        fill_the_disk()
    assert (target.read_text(), os.listdir(tmp_path)) == ("old", ["r.html"])
