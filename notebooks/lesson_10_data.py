# mypy: allow-untyped-defs, no-check-untyped-defs

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="Fit your own data")

with app.setup:
    import marimo as mo

    from bothways.teaching import bench, form, own_file, page
    from bothways.teaching import own_data as own


@app.cell
def _():
    page.opening("data")


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    For any curve $f(x; \theta)$ with Gaussian errors $\sigma_i$, the likelihood is highest where

    $$\chi^2 = \sum_i \frac{\left(y_i - f(x_i; \theta)\right)^2}{\sigma_i^2}$$

    is lowest. Near that minimum the curve is almost linear in its parameters, with slopes
    $J_{ij} = \sigma_i^{-1}\,\partial f(x_i)/\partial\theta_j$, and the errors follow as in lesson
    1:

    $$\operatorname{Cov}\hat\theta \approx (J^\mathsf{T} J)^{-1}, \qquad
    \chi^2_\text{min} \approx (n - k) \pm \sqrt{2\,(n - k)}.$$

    The second relation, for $n$ points and $k$ parameters, tests the fit. A much larger $\chi^2$
    means that the formula is wrong or the errors are too small. If you give no errors, one common
    $\sigma$ is estimated from the residuals, and that test is lost.

    ## Your file

    Give a table with a column for each quantity: CSV, text separated by tabs or spaces, or a
    workbook (`.xlsx`, `.xls` or `.ods`). It stays on this computer. Until you do, the page uses a
    simulated decay, whose truth is $A = 5$, $\tau = 2$ and $c = 0.5$.

    If each row is one event, such as the time of one decay, say so below. Your formula is then
    scaled to unit area over the range, and fitted by its likelihood, as in lesson 3.
    """)


@app.cell
def _():
    upload = mo.ui.file(kind="area", label="Drop a file here, or click to choose one")
    upload
    return (upload,)


@app.cell
def _():
    entered = form.Entered()
    return (entered,)


@app.cell
def _(entered, upload):
    reading = form.reading(upload.contents(), entered)
    reading
    return (reading,)


@app.cell
def _(reading, upload):
    file = own_file.opened(upload.name(), upload.contents(), **reading.value)
    own.preview(file)
    return (file,)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Your formula

    A name in the formula that is a column of the file, in the same letter case, is data, and `x`
    stands for the x column. Every other name is a parameter to fit. You can use `+ - * / ^`, `pi`,
    and functions such as `exp`, `log`, `sqrt` and `sin`. Press Enter to fit.

    Write every product with a star: `m*x`, since `mx` is one name. A column whose name has spaces
    or brackets goes between backticks, as in `` a + b*`Time (s)` ``. Stars and backticks work the
    same way in the boxes that unfold below. If you fit an expression such as `T^2`, give the error
    of `T`, and it is carried through.
    """)


@app.cell
def _(entered, file):
    choices = form.controls(file, entered)
    choices
    return (choices,)


@app.cell
def _(choices, file):
    own.fitted(file, choices.value)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    Look at the lower panel first. It shows the **pulls**, the residuals divided by their errors, or
    the plain residuals if you gave no errors. They should scatter about zero with no pattern, and
    about two pulls in three should lie within ±1. The p-value is how often a right formula, with
    right errors, would give a $\chi^2$ at least this large.

    ## The same problem in PyMC

    If the data fix the curve well, you need no prior: PyMC takes flat ones over the likelihood's
    peak, and the result says so. If they leave a parameter open-ended, it needs a prior of finite
    area. All decays that are too slow to see fit equally well, out to $\tau = \infty$, so a flat
    prior would leave a posterior of infinite area. The page then suggests a prior. Replace it with
    what you knew *before* you measured.
    """)


@app.cell
def _(entered):
    _label = "priors, such as `tau=LogNormal(0,1), c=Normal(0,5)`; the rest are flat"
    priors = entered.box("prior", _label)
    priors
    return (priors,)


@app.cell
def _():
    sample, kept = bench.button(), bench.Bench()
    sample
    return kept, sample


@app.cell
def _(choices, file, kept, priors, sample):
    _settings = file, choices.value, priors.value
    kept.show(sample.value, _settings, lambda: own.sampled(*_settings))


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    After sampling you see your model written out in PyMC, and can download a report to hand in. If
    you then change anything, press the button again for a new report. For the simulated decay, the
    model comes down to these lines. A prior takes the place of a `pm.Flat`.
    """)


@app.function
def decay_model(x, y, sigma):
    import pymc as pm

    with pm.Model() as model:
        A = pm.Flat("A", initval=5)
        tau = pm.Flat("tau", initval=2)
        c = pm.Flat("c")
        pm.Normal("y", A * pm.math.exp(-x / tau) + c, sigma, observed=y)
    return model


@app.cell
def _():
    page.source(decay_model)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## What each school claims

    **The frequentist:** if the formula and the errors are right, and the curve is nearly linear in
    its parameters over the range of their errors, each interval covers about 68% of the time. A
    good p-value does not prove the formula, and it is not the probability that the formula is true.

    **The Bayesian:** given the formula and the priors, the posterior holds with no linear
    approximation, and may be lopsided. It takes the formula for granted, so a narrow posterior is
    no sign of a good fit. For that, both schools look at the residuals.

    ## Exercises

    These use the simulated decay. Reload the page to get it back.

    **1.** Leave out the background: fit `A*exp(-x/tau)`. What happens to $\tau$, and what warns
    you?

    /// details | Answer
    It rises from $2.14 \pm 0.08$ to $2.88 \pm 0.06$: further from the truth, with a *smaller*
    error. The warnings are $\chi^2 = 81$ for 19 degrees of freedom, and a wave in the pulls. An
    error bar means nothing if the formula is wrong. To test one formula against the other, fit the
    full one and type this one as its rival.
    ///

    **2.** Keep that formula, and set the errors to "unknown". Is the warning still there?

    /// details | Answer
    There is no $\chi^2$ test any more. The misfit is taken for noise, and the error bars grow to
    absorb it, though not enough to reach the true $\tau$. Only the wave in the residuals is left to
    warn you.
    ///

    **3.** Try `A*B*exp(-x/tau)+c`. Why are there no values for `A` and `B`?

    /// details | Answer
    Only their product affects the curve, so doubling one and halving the other fits just as well.
    The likelihood has a level ridge, as in lesson 5, and more data would not help. Remove one of
    them.
    ///
    """)


@app.cell
def _():
    page.links("data")


if __name__ == "__main__":
    app.run()
