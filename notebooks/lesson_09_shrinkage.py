# mypy: allow-untyped-defs, no-check-untyped-defs

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="Shrinkage")

with app.setup:
    import marimo as mo
    import numpy as np

    import bothways as bw
    from bothways.teaching import bench, page, performance, stein

    SCHOOLS = bw.examples.get("random-effects")
    EXACT = SCHOOLS.exact()
    SHOWN = ["mu", "tau", "theta[0]"]
    Y, SIGMA = (np.array(SCHOOLS.arguments()[name]) for name in ("y", "sigma"))


@app.cell
def _():
    page.opening("shrinkage")


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    Eight schools each tried a coaching course, and measured the gain in test scores as
    $y_i \pm \sigma_i$ (Rubin, 1981). You could take each result alone, or assume that all the
    courses are the same and average them. A **hierarchical model** lies between: the true gains
    $\theta_i$ differ, but come from one population, with mean $\mu$ and sd $\tau$.

    $$y_i \sim N(\theta_i,\, \sigma_i^2), \qquad \theta_i \sim N(\mu,\, \tau^2).$$

    Read $\sim N$ as "is drawn from a Gaussian of this mean and variance". For each school that is
    lesson 4 again, with the population as the prior. Given $\mu$ and $\tau$,

    $$\hat\theta_i = y_i - B_i\,(y_i - \mu), \qquad B_i = \frac{\sigma_i^2}{\sigma_i^2 + \tau^2}.$$

    Each result is *shrunk* by the fraction $B_i$ towards the mean, and the noisiest are shrunk
    most. What is new is that the prior is learnt from the other schools: $\mu$ is their average
    with weights $1/(\sigma_i^2 + \tau^2)$, together with a prior of its own, here $0 \pm 5$.

    ## If you knew how much schools differ

    At $\tau = 0$ they are all the same. At large $\tau$ each stands alone.
    """)


@app.cell
def _():
    pooling = page.controls(tau=page.slider("sd between schools, τ", 0, 40, 1, 10))
    pooling
    return (pooling,)


@app.cell
def _(pooling):
    _tau = pooling.value["tau"]
    _pooled, _pull = EXACT.given_tau(_tau), EXACT.shrinkage(_tau)
    _ax = bw.plots.shrinkage(EXACT, tau=_tau, ax=page.axes())
    _ax.set(xlabel="school", ylabel="gain θ, in points", ylim=(-22, 46))
    _rows = [
        (str(i), f"{Y[i]:.0f} ± {SIGMA[i]:.0f}", f"{_pull[i]:.0%}", f"{gain:.1f}")
        for i, gain in enumerate(_pooled.value[2:])
    ]
    mo.vstack(
        [
            page.picture(_ax, "Each school's result alone, and pulled towards the mean"),
            page.table(("school", "alone", "shrunk by", "pooled"), *_rows),
        ]
    )


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Does it help?

    Pulling a result towards other schools biases it. But the highest of eight noisy results is
    probably high partly by luck, and shrinking takes the luck out. Suppose that the true gains have
    a mean of 5 points, and the sd on the horizontal axis. Here is the exact mean squared error
    (MSE), averaged over the schools, if you shrink as though $\tau$ were 5, 10 or 20. You gain
    unless the schools differ far more than you assumed.
    """)


@app.cell
def _():
    _scatters, _alone = np.linspace(0, 40, 41), np.mean(SIGMA**2)
    _curves, _rows = {"each alone": (_alone, bw.plots.FREQUENTIST)}, []
    for _tau in 10, 5, 20:
        _prior = _tau**2 * np.eye(8) + 5**2  # each school's own part, and the shared mean
        _rule = bw.analytic.linear_gaussian(np.eye(8), Y, sigma=SIGMA, prior_cov=_prior)
        _mse = [performance(_rule, np.full(8, 5), scatter).mse.mean() for scatter in _scatters]
        _curves[f"shrunk, assuming τ = {_tau}"] = _mse, bw.plots.BAYESIAN
        _rows.append((_tau, f"{_alone:.0f}", f"{_mse[_tau]:.0f}"))
    _labels = {"x_label": "true sd between schools", "y_label": "MSE, in points²"}
    _ax = bw.plots.sweep(_scatters, _curves, **_labels, ax=page.axes(height=3))
    _ax.set_ylim(0, 400)
    mo.vstack(
        [
            page.picture(_ax, "The mean squared error with and without shrinkage"),
            page.table(
                ("MSE if you are right that", "each alone", "shrunk"),
                *[(f"τ = {tau}", *errors) for tau, *errors in sorted(_rows)],
            ),
        ]
    )


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Shrinking with no prior

    Take $k$ results, each with an error of 1, and measure them from a guess that you made
    beforehand. If the truths scatter about that guess with sd $\tau$, you should shrink by
    $B = 1/(1 + \tau^2)$. **James and Stein's estimator** takes $B$ from the results themselves:

    $$\hat\theta_i = (1 - \hat B)\, y_i, \qquad \hat B = \frac{k - 2}{\sum_j y_j^2}.$$

    **Guess first:** how bad must your guess be for this to lose to taking each result alone? The
    second panel has the exact MSE at *fixed* truths, averaged over the $k$ results. Then put all
    the distance into one truth, and watch the table's last column.
    """)


@app.cell
def _():
    means = page.controls(
        k=page.slider("results, k", 2, 20, 1, 8),
        distance=page.slider("truths' rms distance from the guess", 0, 4, 0.25, 1),
        shared=page.choice("that distance is", {"shared by all": True, "all in one": False}),
    )
    means
    return (means,)


@app.cell
def _(means):
    _k, _distance = means.value["k"], means.value["distance"]
    _pattern = np.resize([1, -1], _k) if means.value["shared"] else _k**0.5 * np.eye(_k)[0]
    _truths, _places = _distance * _pattern, np.arange(_k)
    _y = _truths + np.random.default_rng(0).standard_normal(_k)
    _axes, _distances = page.axes(2, height=3.1), np.linspace(0, 4, 33)
    _blue = {"color": bw.plots.FREQUENTIST, "ms": 5}
    _axes[0].plot(_places, _truths, "_", color="black", ms=12, label="truth")
    _axes[0].plot(_places - 0.15, _y, "o", mfc="white", label="result", **_blue)
    _axes[0].plot(_places + 0.15, stein.james_stein(_y), "o", label="shrunk", **_blue)
    _axes[0].axhline(0, color=page.GREY, lw=0.8, ls=":", label="guess")
    _axes[0].set(xlabel="one experiment's results", ylabel="θ", xticks=[], xlim=(-1, _k))
    page.widen(_axes[0], y=[-2, 2])
    _rules = {
        "each alone": (np.ones_like, bw.plots.FREQUENTIST),
        "James–Stein": (stein.james_stein_mse, bw.plots.FREQUENTIST),
        "prior of sd 1": (lambda truths: (1 + truths**2) / 4, bw.plots.BAYESIAN),
    }
    _curves = {
        words: ([mse(distance * _pattern).mean() for distance in _distances], colour)
        for words, (mse, colour) in _rules.items()
    }
    _labels = {"x_label": "truths' rms distance", "y_label": "MSE"}
    bw.plots.sweep(_distances, _curves, at=_distance, **_labels, ax=_axes[1])
    _axes[1].set_ylim(0, max(2, 0.2 + (1 + _distance**2) / 4))
    _errors = {words: mse(_truths) for words, (mse, _) in _rules.items()}
    mo.vstack(
        [
            page.picture(_axes, "Results shrunk by James and Stein's rule, and its exact MSE"),
            page.table(
                ("MSE", "on average", "of the worst one"),
                *[
                    (words, f"{own.mean():.3f}", f"{own.max():.3f}")
                    for words, own in _errors.items()
                ],
            ),
        ]
    )


@app.cell(hide_code=True)
def _():
    _kept = stein.james_stein(Y / SIGMA) * SIGMA
    mo.md(rf"""
    Averaged over three or more results it always wins, even if they measure unrelated things. With
    two it does nothing. A fixed prior is better where it is right, and far worse where it is wrong.
    In units of their errors, and with a guess of no gain, the eight schools give
    $\hat B = {1 - _kept[0] / Y[0]:.2f}$. That takes school 0 from {Y[0]:.0f} points to
    {_kept[0]:.1f}. If $\hat B$ comes out above 1, using 1 is better still.
    """)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Letting the data choose τ

    With $\theta_i$ integrated out, each $y_i$ is Gaussian about $\mu$ with variance
    $\sigma_i^2 + \tau^2$. So $\tau$ shows itself as scatter beyond what the error bars explain. A
    frequentist maximises this *marginal* likelihood. A Bayesian gives $\tau$ a prior, here a
    half-Cauchy of scale 5, and averages over it. The real results scatter no more than their errors
    do. Reduce the errors, as if the schools had tested more pupils, and see $\tau$ come away from
    zero. The table's frequentist answers are the marginal MLE, and `theta[0]` is the gain of school
    0.
    """)


@app.cell
def _():
    precision = page.controls(
        factor=page.steps("multiply every error σᵢ by", [0.2, 0.3, 0.4, 0.5, 0.7, 1, 1.5], 1)
    )
    sample, kept = bench.button(), bench.Bench()
    page.beside(precision, sample)
    return kept, precision, sample


@app.cell
def _(precision):
    data = {"y": Y, "sigma": precision.value["factor"] * SIGMA}
    _exact, _axes = (
        bw.analytic.random_effects(**data),
        page.axes(2, height=3.3, width_ratios=(4, 5)),
    )
    _best, _posterior = _exact.marginal_mle, _exact.posterior
    bw.plots.limit(
        _posterior, _posterior.quantile("tau", 0.998), name="tau", level=0.9, ax=_axes[0]
    )
    bw.plots.shrinkage(_exact, ax=_axes[1]).set(xlabel="school", ylabel="gain θ")
    mo.vstack(
        [
            page.picture(_axes, "The posterior of tau, and the schools' gains averaged over it"),
            page.estimates(SHOWN, {"": (_best, _posterior)}),
        ]
    )
    return (data,)


@app.cell
def _(data, kept, precision, sample):
    def _work():
        exact = bw.analytic.random_effects(**data)
        draws = bw.sample(schools_model(**data), seed=bench.new_seed())
        axes = bw.plots.both_ways(exact, draws, names=SHOWN, axes=page.axes(3, height=2.6))
        return bench.drawn_against(draws, exact, axes, SHOWN)

    kept.show(sample.value, precision.value, _work)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## The same problem in PyMC

    The green button runs this model. When $\tau$ is small all the $\theta_i$ must crowd together,
    in a funnel too narrow for a sampler to step into. So the model is written in
    $z_i = (\theta_i - \mu)/\tau$, which has the same width whatever $\tau$ is. PyMC's side
    finds the marginal MLE by itself: $\mu$ and $\tau$ enter the likelihood only once the
    $\theta_i$ are integrated out, so `bw.mle` does that.
    """)


@app.function
def schools_model(y, sigma):
    import pymc as pm

    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 5)
        tau = pm.HalfCauchy("tau", 5)
        z = pm.Normal("z", 0, 1, shape=len(y))
        theta = pm.Deterministic("theta", mu + tau * z)
        pm.Normal("y", theta, sigma, observed=y)
    return model


@app.cell
def _():
    page.source(schools_model)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## What each school claims

    **The frequentist** shrinks too. For three or more Gaussian means, James and Stein's
    rule lowers the *total* squared error whatever the truths are. It does not promise to help
    every group: one that really is exceptional is pulled the wrong way. And putting the estimate of
    $\tau$ into the formula treats it as known, which makes the errors too small.

    **The Bayesian** carries the doubt about $\tau$ into every school's interval. That assumes that
    you had no reason beforehand to tell the schools apart. With only eight of them, the answer also
    leans on the priors for $\tau$ and $\mu$.

    ## Exercises

    **1.** At $\tau = 10$, which school is shrunk by the largest fraction? Which moves furthest?

    /// details | Answer
    School 7, which has the largest error: $B = 18^2/(18^2 + 10^2) = 76\%$. But school 0 moves
    furthest. Its $B$ is 69%, and it starts much further from the mean.
    ///

    **2.** For the real results the marginal MLE of $\tau$ is 0. Are the schools then all the same?

    /// details | Answer
    That is the best fit, but it is not established. Errors of 9 to 18 points would hide differences
    of several points, and the likelihood falls only slowly from 0. The posterior mean of $\tau$ is
    3.6.
    ///

    **3.** So what should you expect of school 0, which measured $28 \pm 15$?

    /// details | Answer
    Under this model and these priors, $6.2 \pm 5.6$ points, little above the mean of 4.4. If all
    eight true gains were 8, noise alone would give a best result of 28 or more about two times in
    five.
    ///
    """)


@app.cell
def _():
    page.links("shrinkage")


if __name__ == "__main__":
    app.run()
