# mypy: allow-untyped-defs, no-check-untyped-defs

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="Fitting a distribution")

with app.setup:
    from dataclasses import replace

    import marimo as mo
    import numpy as np

    import bothways as bw
    from bothways.teaching import bench, fit_events, page, profile_and_slice, with_error

    DENSITY = bw.analytic.quadratic_density
    COUNTS = [100, 200, 500, 1000, 2000, 4000]


@app.cell
def _():
    page.opening("distribution")


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    A detector records $x = \cos\theta$ for each scattered particle. Theory says that the density on
    $-1 \le x \le 1$ is

    $$f(x) = \frac{1 + a_1 x + a_2 x^2}{2 + 2a_2/3},$$

    where the denominator makes the area 1. We want $a_1$, the tilt, and $a_2$, the bend.

    ## Making events

    To test a method you need data whose truth you know. **Accept–reject** makes them: throw points
    evenly into a box as tall as the density, and keep the $x$ of those that land under the curve.
    Here $a_1 = a_2 = 0.5$.
    """)


@app.cell
def _():
    box = page.controls(thrown=page.steps("points thrown", [30, 100, 300, 1000, 3000], 1000))
    box
    return (box,)


@app.cell
def _(box):
    _truth, _thrown = {"a1": 0.5, "a2": 0.5}, box.value["thrown"]
    _all = DENSITY.accept_reject(_thrown, **_truth, seed=1)
    _first = {name: getattr(_all, name)[:_thrown] for name in ("x", "height", "accepted")}
    _trials, _axes = replace(_all, **_first), page.axes(2, height=3)
    bw.plots.accept_reject(_trials, ax=_axes[0])
    _x = np.linspace(-1, 1, 60)
    _axes[0].plot(_x, DENSITY.pdf(_x, **_truth), color="black", linestyle=":")
    bw.plots.events(fit_events(_trials.events), truth=_truth, ax=_axes[1])
    # The area under the curve is 1, and the box is 2 wide.
    _shares = page.share(_trials.accepted.mean(), _thrown), f"{1 / (2 * _trials.ceiling):.1%}"
    mo.vstack(
        [
            page.picture(_axes, "Points thrown into a box, and the histogram of those kept"),
            page.table(("", "of these points", "of the box's area"), ("under the curve", *_shares)),
        ]
    )


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Fitting them

    The histogram is only for the eye. The events are independent, so the likelihood is the product
    of $f$ over all $n$ of them. With $q_i = 1 + a_1 x_i + a_2 x_i^2$,

    $$\ln L = \sum_i \ln q_i - n \ln\!\left(2 + \tfrac23 a_2\right),
    \qquad \text{highest where} \quad \sum_i \frac{x_i}{q_i} = 0, \quad
    \sum_i \frac{x_i^2}{q_i} = \frac{n}{3 + a_2}.$$

    These two equations are solved numerically. The curvature that you can *expect*, before taking
    any data, is the **Fisher information** $I$, and for large $n$ its inverse is the MLE's
    covariance:

    $$I_{jk} = n \int_{-1}^{1} \frac{1}{f}\,\frac{\partial f}{\partial a_j}\,
    \frac{\partial f}{\partial a_k}\,dx, \qquad
    \operatorname{sd}(\hat a_1) = \sqrt{(I^{-1})_{11}} \;\ge\; 1/\sqrt{I_{11}}.$$

    The first panel has contours of $\Delta$, the rise in $-2\ln L$ above its minimum. The two sides
    of that inequality are two ways to read an error off them. The **profile** refits $a_2$ at each
    $a_1$, and so spans the whole width of the dotted contour. The **slice** holds $a_2$ fixed, as
    if it were known, and cuts across the tilted contour too soon.
    """)


@app.cell
def _():
    experiment = page.controls(
        a1=page.slider("true a₁", -0.9, 0.9, 0.1, 0.5),
        a2=page.slider("true a₂", 0, 2, 0.1, 0.5),
        n=page.steps("number of events", COUNTS, 2000),
    )
    repeat, kept_fits = bench.button("Fit 1,000 data sets"), bench.Bench("“Fit 1,000 data sets”")
    sample, kept = bench.button(), bench.Bench("“Sample with PyMC”")
    page.beside(experiment, repeat, sample)
    return experiment, kept, kept_fits, repeat, sample


@app.cell
def _(experiment):
    truth = {name: experiment.value[name] for name in ("a1", "a2")}
    data = {"x": DENSITY.generate(**experiment.value, seed=1)}
    _information = DENSITY.fisher_information(**experiment.value)
    profile_sd = np.sqrt(np.diag(np.linalg.inv(_information)))
    _slice_sd = 1 / np.sqrt(np.diag(_information))

    _fit, _axes = fit_events(data["x"]), page.axes(2, height=3.6)
    _refitted, _held = profile_and_slice(_fit, "a1")
    bw.plots.contours(_fit, truth=truth, ax=_axes[0])
    bw.plots.profile(_refitted, others_fixed=_held, ax=_axes[1]).set_ylim(0, 4)
    mo.vstack(
        [
            page.picture(_axes, "Contours of the likelihood, and the profile and the slice of a1"),
            page.shown(_fit.mle.blocks()),
            page.table(
                ("expected sd", *truth),
                ("from the profile", *(f"{sd:.4f}" for sd in profile_sd)),
                ("from a slice (wrong)", *(f"{sd:.4f}" for sd in _slice_sd)),
            ),
        ]
    )
    return data, profile_sd, truth


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    A contour that stops short has met the edge of the allowed region, beyond which $f$ would be
    negative somewhere.

    ## Which error is right?

    Repeat the experiment and count. The button **Fit 1,000 data sets** makes that many at your
    settings, and fits the PyMC model to every one. An honest 68.27% interval should hold the truth
    in about 683 of them, give or take 15. (With few events and a truth near the edge, the fits can
    take half a minute.)
    """)


@app.cell
def _(data, experiment, kept_fits, profile_sd, repeat, truth):
    def _work():
        model, seed = bw.models.quadratic_density(**data), bench.new_seed()
        profiled = bw.repeat(model, truth, seed=seed).against(fit_events(data["x"]).theory(truth))
        sliced = bw.repeat(model, truth, seed=seed, intervals="slice")
        axes = page.axes(2, height=3)
        for ax, name in zip(axes, truth, strict=True):
            bw.plots.estimates(profiled, name, ax=ax)
        spreads = zip(profiled.spread, profiled.spread_error, strict=True)
        table = page.table(
            ("", *truth),
            ("spread of the fits", *(with_error(*own, digits=2) for own in spreads)),
            ("expected, for large n", *(f"{sd:.4f}" for sd in profile_sd)),
            ("the profile covers", *(page.share(own, profiled.n) for own in profiled.coverage)),
            ("the slice covers", *(page.share(own, sliced.n) for own in sliced.coverage)),
        )
        return [page.picture(axes, "Histograms of 1,000 fits"), table]

    kept_fits.show(repeat.value, experiment.value, _work)


@app.cell
def _(data, experiment, kept, sample, truth):
    def _draw(solution, draws):
        return bw.plots.contours(solution, of="posterior", truth=truth, draws=draws, ax=page.axes())

    kept.show(
        sample.value, experiment.value, lambda: bench.compared("quadratic_density", data, _draw)
    )


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## The same problem in PyMC

    The button **Sample with PyMC** draws from the posterior. PyMC has no such distribution, so
    `pm.CustomDist` is given its log density, `_logp`, and a way to make events by accept–reject,
    `_random`, which is not shown. The prior is uniform over the allowed region, up to $a_2 = 10$.
    It needs that limit: as $a_2$ grows the likelihood levels off, and a flat prior out to infinity
    would leave a posterior with infinite area.
    """)


@app.cell
def _():
    page.source("quadratic_density", without=["_random"])


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## What each school claims

    **The frequentist** removes the unwanted parameter by *maximising* over it. The profile interval
    covers 68% when the sample is large and the truth is far from an edge. Otherwise that is only
    approximate, and you should simulate to find out.

    **The Bayesian** removes it by *integrating* over it. The credible interval needs no large
    sample, but with few events it depends on the prior, including that arbitrary limit of 10. With
    thousands of events the two answers nearly coincide.

    ## Two mistakes

    - **Reading errors from a slice.** With the starting settings that gives 0.0455 and 0.0924, in
      place of 0.0506 and 0.1029. Those intervals cover 63%, not 68%.
    - **Losing a logarithm.** The denominator depends on $a_2$, so it must stay in $\ln L$, as
      $-n\ln(2 + 2a_2/3)$. Write $-n\,(2 + 2a_2/3)$ and the fit still converges, but to
      $(0.194, -0.626)$ when the truth is $(0.5, 0.5)$. A fit to events of known truth catches that
      at once.

    ## Exercises

    **1.** At $a_1 = a_2 = 0.5$, how many events would measure $a_2$ to ± 0.05?

    /// details | Answer
    The information grows as $n$, so errors fall as $1/\sqrt n$. From 0.1029 at 2,000 events, you
    need $2000 \times (0.1029/0.05)^2$, or about 8,500.
    ///

    **2.** Find a truth at which the slice gives the right error.

    /// details | Answer
    Any with $a_1 = 0$. The density is then symmetric, the integrand of $I_{12}$ is odd, and the two
    estimates are uncorrelated. In general a slice is too short by the factor $\sqrt{1 - \rho^2}$,
    where $\rho$ is their correlation: 0.44 with the starting settings.
    ///

    **3.** How often does the dotted contour, $\Delta(-2\ln L) = 1$, enclose the true *pair*?

    /// details | Answer
    Only 39% of the time. For two parameters $\Delta$ follows a $\chi^2$ on two degrees of freedom,
    so the chance is $1 - e^{-\Delta/2}$. To reach 68.27% takes $\Delta = 2.30$, the solid contour.
    ///
    """)


@app.cell
def _():
    page.links("distribution")


if __name__ == "__main__":
    app.run()
