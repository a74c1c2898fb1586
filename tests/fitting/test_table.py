"""`--table`: every digit for a spreadsheet, rounded numbers for LaTeX, and names that stay text."""

import csv
import re

import pandas as pd
import pytest
from typer.testing import CliRunner

import bothways as bw
from bothways.cli import app
from bothways.fitting.report.latex import tabular
from bothways.results import Table

DECAY = "t,U\n0,4.02\n1,2.79\n2,2.15\n3,1.63\n5,1.27\n8,1.03\n"
NAMES = ["=1+1", "@SUM(A1)", "+a", "-b", "-5", r"\input{x}", "[50% & $5_#~^]", "τ"]


def runs(names):
    points = (1, 1.1), (2, 1.9), (3, 3.2)
    rows = [(name, x, k * y) for k, name in enumerate(names, 1) for x, y in points]
    return pd.DataFrame([*rows, ("lone", 1, None)], columns=["=run", "x", "y"])


def test_one_fit_from_the_command_line(tmp_path):
    arguments = ["fit", "curve", "-", "--y", "U", "--sigma", "0.05", "--exact-only"]
    arguments += ["--formula", "n*exp(-t/tau)+p", "--derive", "half=tau*log(2)", "--table"]
    for name in "a.csv", "a.tex":
        assert CliRunner().invoke(app, [*arguments, str(tmp_path / name)], DECAY).exit_code == 0
    half = pd.read_csv(tmp_path / "a.csv", index_col="quantity").loc["half"]
    found = half[["frequentist_value", "frequentist_sd", "n", "dof"]].tolist()
    assert found == pytest.approx([1.38774, 0.07178, 6, 3], abs=1e-5)
    rows = (tmp_path / "a.tex").read_text().splitlines()
    for row in r"half & $1.388 \pm 0.072$", r"p & $0.991 \pm 0.051$", "p of the fit & $0.5$":
        assert row + r" \\" in rows


def test_many_fits_as_csv_whose_names_are_no_formulas(tmp_path):
    fits = bw.fit(
        "line", runs(NAMES), by="=run", sigma=1, exact_only=True, table=tmp_path / "a.csv"
    )
    with open(tmp_path / "a.csv", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    slopes = {row["'=run"]: row["bayesian_value"] for row in rows if row["quantity"] == "slope"}
    assert set(slopes) == {"'=1+1", "'@SUM(A1)", "'+a", "'-b", *NAMES[4:]}
    assert float(slopes["τ"]) == fits["τ"].bayesian["slope"].value == pytest.approx(8 * 1.05)
    assert [row["'=run"] for row in rows if row["warning"].startswith("Not fitted")] == ["lone"]
    assert [own.name for own in tmp_path.iterdir()] == ["a.csv"]


def test_many_fits_as_latex_whose_names_are_no_commands(tmp_path):
    bw.fit("line", runs(NAMES), by="=run", sigma=1, exact_only=True, table=tmp_path / "a.tex")
    text = (tmp_path / "a.tex").read_text(encoding="utf-8")
    assert r"\textbackslash{}input\{x\} & $3$" in text
    assert r"{[}50\% \& \$5\_\#\textasciitilde{}\textasciicircum{}{]} &" in text
    assert "lone: Not fitted" in text
    ours = "begin end hline pm chi tau cdot multicolumn linewidth textbackslash textasciitilde"
    assert set(re.findall(r"\\([a-z]+)", text)) <= {*ours.split(), "textasciicircum"}


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("(1.602 ± 0.031)e-19", r"$(1.602 \pm 0.031) \times 10^{-19}$"),
        ("-3.0 +9.3 -1.3", "$-3.0^{+9.3}_{-1.3}$"),
        ("2.9e-07", r"$2.9 \times 10^{-7}$"),
        ("5, within [1, ∞]", r"$5$, within {[}$1$, $\infty${]}"),
    ],
)
def test_numbers_are_set_as_mathematics(cell, expected):
    assert f"1e5 & {expected} " in tabular(Table(["a", "b"], [["1e5", cell]]), "")


@pytest.mark.parametrize("more", [{}, {"by": "=run"}])
def test_an_input_is_never_overwritten(tmp_path, more):
    runs(["a", "b"]).to_csv(data := tmp_path / "data.csv", index=False)
    (link := tmp_path / "link.csv").symlink_to(data)
    before = data.read_bytes()
    for target, why in (data, "an input"), (link, "an input"), (tmp_path / "a.xlsx", ".csv or"):
        with pytest.raises(bw.InputError, match=why):
            bw.fit("line", data, exact_only=True, table=target, **more)
    assert data.read_bytes() == before
