# mypy: allow-untyped-defs, no-check-untyped-defs

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="Nuisance parameters")

with app.setup:
    import marimo as mo
    import numpy as np

    import bothways as bw
    from bothways.teaching import bench, page

    LEVEL = 0.9
    SIZES = [3, 6, 10, 20, 50, 100]
    # The true masses run from 5 to 15, and the true σ is 1. The seed gives an ordinary experiment.
    MASSES = np.random.default_rng(1).uniform(5, 15, (SIZES[-1], 1))
    WEIGHINGS = np.random.default_rng(8).normal(MASSES, 1, (SIZES[-1], 2))


@app.cell
def _():
    page.opening("nuisance")


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    A **nuisance parameter** is one that the model needs and you do not care about. Say that you
    want a signal $s$, and the likelihood also depends on a background $b$. There are three ways to
    be rid of $b$. You can **fix** it at its measured value, as if that had no error. You can
    **profile**: at each $s$, give $b$ the value that fits best. Or you can **integrate** over $b$,
    with a prior $p(b)$, which gives the **marginal** likelihood.

    $$\begin{aligned} L_\text{profile}(s) &= \max_b L(s, b), \\
    L_\text{marginal}(s) &= \int L(s, b)\, p(b)\, db. \end{aligned}$$

    Picture the likelihood as a hill. The profile is the height of its ridge. The marginal is the
    area of a cut through it, which is about that height *times the ridge's width*.

    ## One nuisance

    A telescope counts $N_\text{on}$ photons while it points at a source. It then counts
    $N_\text{off}$ from empty sky, for $T$ times as long. Both counts are Poisson, with means
    $s + b$ and $T b$, so the measured background is $N_\text{off}/T$.

    **Guess first:** which of the three ways will be the odd one out? The first panel has the hill,
    in grey, and the two paths across it. Change $T$, and with it how well the background is known.
    """)


@app.cell
def _():
    telescope = page.controls(
        on=page.slider("counts on the source", 0, 30, 1, 15),
        background=page.slider("measured background", 1, 15, 1, 8),
        longer=page.steps("time off it, T", [1, 2, 5, 10, 50], 2),
    )
    sample, kept = bench.button(), bench.Bench()
    page.beside(telescope, sample)
    return kept, sample, telescope


@app.cell
def _(telescope):
    _on, _b, _longer = (telescope.value[name] for name in ("on", "background", "longer"))
    counts = {"on": _on, "off": _b * _longer, "ratio": 1 / _longer}
    _exact, _axes = bw.analytic.on_off(**counts), page.axes(2, height=3.2)
    _s = np.linspace(0, _exact.upper_limit(0.9995), 81)
    _backgrounds = np.linspace(0, _b + 3.5 * np.sqrt(_b) + 2, 400)

    def _likelihood(s, b):
        points = np.stack(np.broadcast_arrays(s, b * _longer), axis=-1)
        return np.exp(_exact.log_likelihood(points.reshape(-1, 2))).reshape(points.shape[:-1])

    _hill, _blue = _likelihood(_s, _backgrounds[:, None]), bw.plots.FREQUENTIST
    _heights = _hill.max() * np.exp(-np.array([9, 4, 1, -1]) / 2)
    _axes[0].contourf(_s, _backgrounds, _hill, _heights, colors=["0.92", "0.82", "0.7"])
    _axes[0].plot(_s, _backgrounds[_hill.argmax(axis=0)], color=_blue)
    _axes[0].axhline(_b, color="black")
    _axes[0].set(xlabel="signal s", ylabel="background b")
    _curves = {
        "fixed": (_likelihood(_s, _b), "black"),
        "profiled": (np.exp(-_exact.mle.profile("signal", _s).deviance / 2), _blue),
        "integrated": (_exact.posterior.pdf("signal", _s), bw.plots.BAYESIAN),
    }
    _scaled = {words: (own / own.max(), colour) for words, (own, colour) in _curves.items()}
    bw.plots.sweep(_s, _scaled, x_label="signal s", y_label="relative to the peak", ax=_axes[1])
    _axes[1].lines[1].set(linestyle="--", zorder=3)
    _axes[0].lines[0].set(linestyle="--")
    _axes[1].set_ylim(0, 1.05)
    _intervals = {
        "fixed": _exact.known_background(LEVEL),
        "profiled": _exact.mle["signal"].interval(LEVEL),
        "integrated": _exact.posterior["signal"].interval(LEVEL),
    }
    mo.vstack(
        [
            page.picture(
                _axes, "The likelihood of signal and background, and three curves from it"
            ),
            page.intervals(f"{LEVEL:.0%} interval for s", _intervals),
            page.table(
                ("the excess over the background", "in errors"),
                ("with b fixed: excess over √b", f"{(_on - _b) / _b**0.5:.2f}"),
                ("with b profiled: Li and Ma's formula", f"{_exact.significance:.2f}"),
            ),
        ]
    )
    return (counts,)


@app.cell
def _(counts, kept, sample, telescope):
    _draw = bench.marginal("signal", LEVEL)

    kept.show(
        sample.value, telescope.value, lambda: bench.compared("on_off", counts, _draw, level=LEVEL)
    )


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    Unless you counted nothing, the ridge slopes: more signal needs less background. A level path
    misses that. The ridge's width changes slowly, so the profile and the marginal have nearly one
    shape. Their intervals are cut from it differently: one by height, and the other by area, with a
    flat prior on $s \ge 0$. With equal tails that interval can never reach zero, so it is no
    evidence of a signal. Astronomers test for one with **Li and Ma's** formula: the root of the
    rise in $-2 \ln L_\text{profile}$ from the peak to $s = 0$, with a minus sign in a deficit.

    ## A new nuisance with every measurement

    To find the noise $\sigma$ of a balance, you weigh $n$ objects twice each. Every object brings
    its own unknown mass $\mu_i$. **Guess first:** with enough objects, will the MLE of $\sigma$
    reach the truth?

    The best $\mu_i$ is the mean of its pair, which leaves the sum of squares
    $S = \sum_i (y_{i1} - y_{i2})^2/2$. Along each $\mu_i$ the ridge has a width in proportion to
    $\sigma$, so with flat priors

    $$\begin{aligned} L_\text{profile} &\propto \sigma^{-2n} e^{-S/2\sigma^2}, \\
    L_\text{marginal} &\propto \sigma^{-n} e^{-S/2\sigma^2}. \end{aligned}$$

    The first peaks at $\sigma^2 = S/2n$, and the second at $S/n$. A frequentist gets the second
    with no prior, by keeping only the pairs' differences, in which the masses cancel. That is
    **restricted maximum likelihood** (REML). The posterior here is that curve times the prior
    $1/\sigma$. The first panel has all three for one experiment, whose true $\sigma$ is 1. The
    second shows where the two peaks fall in repeated experiments.
    """)


@app.cell
def _():
    balance = page.controls(n=page.steps("objects, n", SIZES, 20))
    sample_pairs, kept_pairs = bench.button(), bench.Bench()
    page.beside(balance, sample_pairs)
    return balance, kept_pairs, sample_pairs


@app.cell
def _(balance):
    _n, _axes = balance.value["n"], page.axes(2, height=3.2)
    _exact, _squares = bw.analytic.pairs(WEIGHINGS[:_n]), np.sum(np.diff(WEIGHINGS[:_n]) ** 2) / 2
    _sigma = np.linspace(0.02, max(2, _exact.posterior.quantile("sigma", 0.99)), 400)
    _restricted = -_n * np.log(_sigma) - _squares / (2 * _sigma**2)
    _profile = -_exact.mle.profile("sigma", _sigma).deviance / 2
    _posterior = _exact.posterior.pdf("sigma", _sigma)
    _curves = {
        "_profile": (np.exp(_profile), bw.plots.FREQUENTIST),
        "_restricted": (np.exp(_restricted - _restricted.max()), "black"),
        "posterior": (_posterior / _posterior.max(), bw.plots.BAYESIAN),
    }
    bw.plots.sweep(_sigma, _curves, x_label="σ", y_label="relative to the peak", ax=_axes[0])
    _axes[0].axvline(1, color=page.GREY, linestyle=":")
    _axes[0].set(xlim=(0, None), ylim=(0, 1.05))
    bw.plots.inconsistency(level=LEVEL, ax=_axes[1]).set(
        xlabel="objects, n", ylabel="estimate of σ"
    )
    _axes[1].axvline(_n, color=page.GREY, lw=0.8, label="your setting")
    _axes[1].minorticks_off()
    _truth, _rows = {"mu": MASSES[:_n, 0], "sigma": 1}, []
    # The REML interval is the credible one, end for end.
    for _words, _answer, _estimator, _kind in [
        ("MLE", _exact.mle, "mle", "profile"),
        ("REML", _exact.reml, "posterior", "credible"),
        ("posterior mean", _exact.posterior, "posterior", "credible"),
    ]:
        _covers = _exact.theory(_truth, _estimator).coverage(_kind, LEVEL)[-1]
        _ends = "[{:.2f}, {:.2f}]".format(*_answer["sigma"].interval(LEVEL))
        _rows.append((_words, f"{_answer['sigma'].value:.3f}", _ends, f"{_covers:.1%}"))
    mo.vstack(
        [
            page.picture(
                _axes, "Three curves for the noise, and two estimates as objects are added"
            ),
            page.table(("", "σ", f"{LEVEL:.0%} interval", "covers"), *_rows),
        ]
    )


@app.cell
def _(balance, kept_pairs, sample_pairs):
    _draw = bench.marginal("sigma", LEVEL)

    def _work():
        data = {"y": WEIGHINGS[: balance.value["n"]]}
        return bench.compared("pairs", data, _draw, names=["sigma"], level=LEVEL)

    kept_pairs.show(sample_pairs.value, balance.value, _work)


@app.cell(hide_code=True)
def _():
    mo.md(rf"""
    The MLE settles ever more firmly on {0.5**0.5:.0%} of the truth. An estimator that more data do
    not bring to the truth is **inconsistent**. Neyman and Scott gave this example in 1948.

    ## The same problems in PyMC

    The green buttons run these models. Nothing in them marks a parameter as a nuisance: to
    integrate one out of the draws, just ignore its column. Each begins by checking its input. In
    the first, `ratio` is $1/T$ and `background` is $T b$.
    """)


@app.cell
def _():
    page.source("on_off", "pairs")


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## What each school claims

    **The frequentist** profiles, which needs no prior and does not depend on how the nuisance is
    written. That works when the data fix each nuisance well. When they do not, look for a part of
    the data that is free of the nuisance, as REML does. Its interval here is exact for every set
    of masses. But not every problem has such a part.

    **The Bayesian** has one rule for every problem: integrate. The doubt about each nuisance is
    then carried into the answer. But the rule needs a prior for every one of them, and with many
    nuisances those priors can decide the result, as exercise 3 shows.

    Both agree that fixing a nuisance at its estimate claims more than you know.
    """)


@app.cell(hide_code=True)
def _():
    _brief, _long = (bw.analytic.on_off(15, 8 * longer, 1 / longer) for longer in (1, 50))
    mo.md(rf"""
    ## Exercises

    **1.** You count 15 on the source, where the background should be 8. How significant is that if
    you spent as long off the source as on it? And 50 times as long?

    /// details | Answer
    {_brief.significance:.2f} errors, and {_long.significance:.2f}. The signal's variance is about
    $N_\text{{on}} + N_\text{{off}}/T^2$, so its error falls from {_brief.mle.sd[0]:.2f} to
    {_long.mle.sd[0]:.2f}. The excess over $\sqrt b$ says {7 / 8**0.5:.2f} both times. It ignores
    the background's error, and also treats a small count as Gaussian.
    ///

    **2.** Weigh each object $m$ times in place of twice. Where does the MLE of $\sigma^2$ settle?

    /// details | Answer
    Each fitted mean uses up one of its $m$ readings, so $S$ averages $n\,(m - 1)\,\sigma^2$. The
    MLE divides it by $n m$, and settles at $(m - 1)/m$ of the truth. REML divides by $n\,(m - 1)$.
    With one object, that is the $n - 1$ of lesson 2.
    ///

    **3.** A colleague finds flat priors careless, and gives each mass a Gaussian prior about zero
    of sd $1000\,\sigma$. What happens to the posterior of $\sigma$?

    /// details | Answer
    Each prior has a height in proportion to $1/\sigma$, which cancels the ridge's width. The
    marginal becomes the profile, and the posterior settles on {0.5**0.5:.0%} of the truth too. The
    prior looked vague, but it said that the masses would scatter by $1000\,\sigma$, and they do
    not. Give that scatter a parameter of its own, as in lesson 9.
    ///
    """)


@app.cell
def _():
    page.links("nuisance")


if __name__ == "__main__":
    app.run()
