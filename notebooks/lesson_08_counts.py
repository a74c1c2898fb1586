# mypy: allow-untyped-defs, no-check-untyped-defs

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="Small counts and limits")

with app.setup:
    import marimo as mo
    import numpy as np

    import bothways as bw
    from bothways.teaching import bench, normal_quantile, page


@app.cell
def _():
    page.opening("counts")


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    With Gaussian errors and a flat prior, the two schools give the same numbers. With few counts,
    or near a physical limit, the likelihood is nothing like a Gaussian. "Estimate ± error" then
    fails, and the schools part. Following custom, this lesson uses 95% intervals for counts and 90%
    for limits.

    ## A proportion

    With $k$ successes in $n$ trials the likelihood is $p^k (1 - p)^{n - k}$, and the MLE is
    $\hat p = k/n$. With $z = 1.96$, the textbook (**Wald**) interval and **Wilson's** keep every
    $p$ with

    $$\text{Wald:} \;\; |p - \hat p| \le z \sqrt{\frac{\hat p\,(1 - \hat p)}{n}}, \qquad\quad
    \text{Wilson:} \;\; |p - \hat p| \le z \sqrt{\frac{p\,(1 - p)}{n}}.$$

    Wald uses the error at the estimate, which is zero when $k = 0$. **Clopper–Pearson** makes no
    approximation, and keeps every $p$ for which neither tail of the binomial, from $k$ outwards, is
    below 2.5%. A Bayesian with **Jeffreys'** prior, $1/\sqrt{p\,(1 - p)}$, gets the posterior
    $\text{Beta}(k + \frac12,\, n - k + \frac12)$, whose central interval is by custom extended to 0
    when $k = 0$.

    The second panel has each method's coverage, summed exactly over every $k$. It is jagged because
    counts are whole numbers. Take the successes down to 0.
    """)


@app.cell
def _():
    trials = page.controls(
        successes=page.slider("successes", 0, 20, 1, 3),
        failures=page.slider("failures", 1, 40, 1, 9),
    )
    trials
    return (trials,)


@app.cell
def _(trials):
    _exact = bw.analytic.binomial(trials.value["successes"], sum(trials.value.values()))
    _axes = page.axes(2, height=3.1)
    _naive = {"Wald": _exact.wald(0.95)}
    _confidence = {
        "Wilson": _exact.wilson(0.95),
        "Clopper–Pearson": _exact.clopper_pearson(0.95),
    }
    _credible = {"Jeffreys": _exact.jeffreys(0.95)}
    bw.plots.intervals(_confidence, _credible, naive=_naive, x_label="p", ax=_axes[0])
    _axes[0].set_xlim(-0.02, 1.02)
    _methods = ["wald", "wilson", "clopper_pearson", "jeffreys"]
    bw.plots.coverage(_exact, np.linspace(0.002, 0.998, 400), _methods, level=0.95, ax=_axes[1])
    # Wald's coverage falls to 0 at the ends. With very few trials it is low everywhere.
    _typical = min(np.median(line.get_ydata()) for line in _axes[1].lines)
    _axes[1].set_ylim(min(0.6, _typical - 0.03), 1.01)
    _axes[1].yaxis.set_major_formatter("{x:.0%}")
    mo.vstack(
        [
            page.picture(_axes, "Four intervals for a proportion, and their exact coverage"),
            page.intervals(
                f"95%, from {_exact.successes} of {_exact.n}", _naive | _confidence | _credible
            ),
        ]
    )


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## A rate

    Count the decays of a source. A count $N$ with mean $\lambda$ has the Poisson likelihood
    $\lambda^N e^{-\lambda}$. The familiar $N \pm z\sqrt N$ is Wald's interval again, and says that
    a count of zero has no error. **Garwood's** is the exact one, built from the two tails. With a
    flat prior the posterior is the likelihood itself, rescaled: a Gamma distribution of shape
    $N + 1$. The second panel will not move with the slider, because coverage belongs to a method
    and not to the count that you happened to get.
    """)


@app.cell
def _():
    counted = page.controls(count=page.slider("decays counted, N", 0, 20, 1, 3))
    counted
    return (counted,)


@app.cell
def _(counted):
    _exact, _axes = bw.analytic.poisson([counted.value["count"]]), page.axes(2, height=2.9)
    _naive, _confidence = {"Wald": _exact.wald(0.95)}, {"Garwood": _exact.garwood(0.95)}
    _credible = {"credible, flat prior": _exact.posterior.interval(0.95)[0]}
    bw.plots.intervals(_confidence, _credible, naive=_naive, x_label="rate", ax=_axes[0])
    page.widen(_axes[0], x=15)
    _methods = ["wald", "garwood", "credible"]
    bw.plots.coverage(_exact, np.linspace(0.03, 15, 400), _methods, level=0.95, ax=_axes[1])
    _axes[1].set_ylim(0.6, 1.01)
    _axes[1].yaxis.set_major_formatter("{x:.0%}")
    mo.vstack(
        [
            page.picture(_axes, "Three intervals for a rate, and their exact coverage"),
            page.intervals(
                f"95%, from a count of {_exact.total}", _naive | _confidence | _credible
            ),
        ]
    )


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## A signal over a background

    You search for a signal $s \ge 0$ on top of a known background $b$, and count $m$. If $m < b$,
    plain subtraction gives a negative signal. The Bayesian cuts the likelihood off at zero, and
    quotes the **upper limit** below which 90% of the posterior lies:

    $$p(s \mid m) \propto (s + b)^m e^{-s} \quad \text{for } s \ge 0.$$

    **Feldman and Cousins** give the frequentist answer. For each $s$, accept counts, starting from
    the highest ratio $L(s)/L(\hat s)$, where $\hat s = \max(m - b, 0)$, until they hold 90% of the
    probability. The interval is every $s$ that accepts your count. It turns from an upper limit
    into a two-sided interval by itself; choosing between those *after* seeing the data would spoil
    the coverage. We give their published values, whose upper ends are lifted so as never to rise
    with the background.
    """)


@app.cell
def _():
    search = page.controls(
        n=page.slider("events seen, m", 0, 15, 1, 10),
        background=page.slider("background b", 0, 6, 0.5, 3),
    )
    sample, kept = bench.button(), bench.Bench()
    page.beside(search, sample)
    return kept, sample, search


@app.cell
def _(search):
    _exact, _axes = bw.analytic.signal_over_background(**search.value), page.axes(2, height=2.9)
    _confidence = {"Feldman–Cousins": _exact.feldman_cousins(0.9)}
    _credible = {"Bayesian upper limit": [0, _exact.upper_limit(0.9)]}
    _reach = _exact.upper_limit(0.999)
    page.widen(bw.plots.intervals(_confidence, _credible, x_label="signal", ax=_axes[0]), x=_reach)
    bw.plots.limit(_exact.posterior, _reach, level=0.9, ax=_axes[1])
    mo.vstack(
        [
            page.picture(_axes, "Two intervals for the signal, and its posterior"),
            page.intervals("90%", _confidence | _credible),
        ]
    )


@app.cell
def _(kept, sample, search):
    _draw = bench.marginal("signal", 0.9)

    def _work():
        exact = bw.analytic.signal_over_background(**search.value)
        data = bench.floats(m=search.value["n"], background=search.value["background"])
        return bench.checked(search_model(**data), exact, _draw, level=0.9)

    kept.show(sample.value, search.value, _work)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## The same problem in PyMC

    The green button runs this model. The bound is one word: `pm.HalfFlat`, a flat prior on positive
    values. The button's table has other 90% intervals than those above: the one from the profile
    likelihood, and the credible one with equal tails.
    """)


@app.function
def search_model(m, background):
    import pymc as pm

    with pm.Model() as model:
        signal = pm.HalfFlat("signal")
        pm.Poisson("m", signal + background, observed=m)
    return model


@app.cell
def _():
    page.source(search_model)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## A mean that cannot be negative

    The same thing happens without counts. A mass $\mu$ cannot be negative, but a reading of it with
    Gaussian noise, here of sd 1, can. Below a reading of −1.64, the usual interval lies wholly
    among impossible values. It still covers 90% of the time, but you know that this is not one of
    those times.
    """)


@app.cell
def _():
    weighed = page.controls(reading=page.slider("reading", -3, 4, 0.1, -2))
    weighed
    return (weighed,)


@app.cell
def _(weighed):
    _exact, _axes = (
        bw.analytic.bounded_mean([weighed.value["reading"]], 1),
        page.axes(2, height=2.9),
    )
    _naive = {"ignoring the bound": _exact.unbounded + normal_quantile(0.9) * np.array([-1, 1])}
    _confidence = {"Feldman–Cousins": _exact.feldman_cousins(0.9)}
    _credible = {"Bayesian upper limit": [0, _exact.upper_limit(0.9)]}
    bw.plots.intervals(_confidence, _credible, naive=_naive, x_label="mu", ax=_axes[0])
    _axes[0].set_xlim(-5, 6)
    bw.plots.limit(_exact.posterior, _exact.upper_limit(0.999), level=0.9, ax=_axes[1])
    mo.vstack(
        [
            page.picture(
                _axes, "Three intervals for a mean that cannot be negative; its posterior"
            ),
            page.intervals("90%", _naive | _confidence | _credible),
        ]
    )


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## What each school claims

    **The frequentist:** Clopper–Pearson, Garwood and Feldman–Cousins never cover less than they
    say, whatever the truth. With whole counts the price is that they usually cover more. A very
    short interval does not mean a very sensitive experiment: it may come from an unlikely
    fluctuation.

    **The Bayesian:** given this count, the truth is below the limit with the stated probability. No
    coverage is promised at any one truth. With so few counts the prior matters, and "flat" is a
    choice: flat in a rate is not flat in its logarithm.

    Whichever you quote, give the count and the background too, so that others can work out their
    own.

    ## Exercises

    **1.** You plant 20 seeds and none comes up. What can you say about the chance $p$ that such a
    seed grows?

    /// details | Answer
    Set 0 successes and 20 failures. Wald gives $[0, 0]$, which is absurd. Clopper–Pearson gives
    $[0, 0.168]$: if $p$ were 0.168, you would still see none in $(1 - 0.168)^{20} = 2.5\%$ of such
    trials.
    ///

    **2.** Set the signal search's count to 0, and raise the background from 0 to 3. What happens to
    the two upper limits?

    /// details | Answer
    The Bayesian limit stays at $\ln 10 = 2.30$. With no counts you know that no background event
    came, so its expected size is irrelevant. Feldman–Cousins falls from 2.44 to 1.08, and the
    noisier experiment reports the stronger limit. That is correct coverage, but it is why such
    limits are quoted together with the limit that the experiment *expected* to set.
    ///

    **3.** Compare the upper ends of Garwood's interval and the credible one, at a few counts.

    /// details | Answer
    They are always equal: 8.767 for a count of 3. The Poisson chance of $N$ or fewer at the rate
    $\lambda$ is the same as the flat-prior posterior's area above $\lambda$. The lower ends differ,
    0.619 against 1.090; Garwood's is the one that the prior $1/\lambda$ would give.
    ///
    """)


@app.cell
def _():
    page.links("counts")


if __name__ == "__main__":
    app.run()
