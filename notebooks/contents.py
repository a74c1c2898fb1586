# mypy: allow-untyped-defs, no-check-untyped-defs

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="bothways: the lessons")

with app.setup:
    import marimo as mo

    from bothways.teaching import page


@app.cell
def _():
    page.styled(mo.md("# Estimation, both ways"))


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    There are two schools of thought on how to get from measurements to a number with an error bar.
    A **frequentist** asks how a method would fare if the experiment were repeated. A **Bayesian**
    asks how probable each value is, given these data and what was known before. These lessons put
    both to work on the same problems. Blue is always frequentist, and vermilion Bayesian.

    Move a slider, and the page redraws from the exact answer. Press a green button, and PyMC solves
    the same problem numerically, with no sight of that answer; a verdict says whether the two
    agree.
    """)


@app.cell
def _():
    page.contents()


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    Lessons 1 to 6 build on one another. They assume derivatives, the Gaussian distribution and, in
    lesson 5, matrices. The later ones can be taken in any order after those. If you only have a
    file to fit, go straight to lesson 10.

    To change a lesson's code, run `bothways learn 1 --edit`, which works on your own copy.
    """)


if __name__ == "__main__":
    app.run()
