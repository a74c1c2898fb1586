# mypy: allow-untyped-defs, no-check-untyped-defs

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="When intervals mislead")

with app.setup:
    import marimo as mo
    import numpy as np

    import bothways as bw
    from bothways.teaching import bench, normal_quantile, page, span, stein

    LEVEL = 0.9
    SERIALS = [60, 19, 42, 40]
    LIMITS = [100, 300, 1000, 3000, 10_000]
    CHANNELS = [1, 2, 3, 5, 10, 20, 30, 50, 100]


@app.cell
def _():
    page.opening("intervals")


@app.cell(hide_code=True)
def _():
    mo.md(rf"""
    In lesson 6 each school kept its own promise. Here are four problems in which an interval is
    worked out with no slip, and would still mislead you. Neither school is spared. All the
    intervals are at {LEVEL:.0%}.

    ## An interval that cannot hold the truth

    A part is safe until the time $\theta$, and then fails after an exponential wait of mean 1:

    $$p(x \mid \theta) = e^{{-(x - \theta)}} \quad \text{{for }} x \ge \theta.$$

    You test three, and the first fails at 12. The mean failure time, less 1, is an unbiased
    estimate of $\theta$. Its distribution is known, so it gives an exact confidence interval.
    Jaynes noticed that it can lie wholly above 12, where $\theta$ cannot be.

    **Guess first:** does it do better when the failures come closer together? The second panel
    sorts repeated experiments by how far their mean lies above their first failure, and gives the
    coverage within each sort.
    """)


@app.cell
def _():
    failures = page.controls(gap=page.slider("time between the failures", 0, 3, 0.25, 2))
    sample, kept = bench.button(), bench.Bench()
    page.beside(failures, sample)
    return failures, kept, sample


@app.cell
def _(failures):
    _gap, _gaps = failures.value["gap"], np.linspace(0, 3, 301)
    times = {"x": 12.0 + _gap * np.arange(3)}
    _exact, _axes = bw.analytic.guarantee(**times), page.axes(2, height=3.2)
    bw.plots.failure_times(_exact, level=LEVEL, ax=_axes[0]).set_xlabel("θ")

    # Among experiments of one sort, an interval's coverage is its share of this posterior.
    def _holds(ends):
        return np.diff(_exact.posterior.cdf("theta", ends))[..., 0]

    _intervals = {
        "confidence, from the mean": _exact.from_mean(LEVEL),
        "confidence, from the minimum": _exact.from_minimum(LEVEL),
        "shortest credible": _exact.shortest_credible(LEVEL),
    }
    _curves = {
        "_mean": (_holds(_exact.from_mean(LEVEL) + _gaps[:, None] - _gap), "black"),
        "_minimum": (_holds(_exact.from_minimum(LEVEL)), bw.plots.FREQUENTIST),
    }
    _labels = {"x_label": "mean less first failure", "y_label": "coverage"}
    bw.plots.sweep(_gaps, _curves, at=_gap, **_labels, ax=_axes[1]).set_ylim(-0.03, 1.03)
    _axes[1].yaxis.set_major_formatter("{x:.0%}")
    mo.vstack(
        [
            page.picture(_axes, "Three intervals for the safe time, and how often they cover"),
            page.table(
                ("method", "interval", "covers, for data like these"),
                *[
                    (words, "[{:.3f}, {:.3f}]".format(*ends), f"{_holds(ends):.1%}")
                    for words, ends in _intervals.items()
                ],
            ),
        ]
    )
    return (times,)


@app.cell
def _(failures, kept, sample, times):
    _draw = bench.marginal("theta", LEVEL)

    kept.show(
        sample.value, failures.value, lambda: bench.compared("guarantee", times, _draw, level=LEVEL)
    )


@app.cell(hide_code=True)
def _():
    mo.md(rf"""
    The interval from the mean does cover {LEVEL:.0%} of all experiments. But your data can tell you
    that yours is among the misses. The first failure holds all that they say of $\theta$: it is a
    **sufficient statistic**. The confidence interval made from it is the credible one.

    ## An interval with no ends

    You want the ratio $r$ of two quantities, measured as $x \pm 1$ and $y \pm 1$. Propagating the
    errors treats $x/y$ as a straight line in $y$. **Fieller's** set needs no such step. At the true
    $r$, the difference $x - r y$ is Gaussian about zero, so keep every $r$ with

    $$(x - r y)^2 \le z^2\,(1 + r^2),$$

    where $z$ is {normal_quantile(LEVEL):.2f}. **Guess first:**
    what should an honest interval do as $y$ nears zero? Take $y$ down, and then $x$ too.
    """)


@app.cell
def _():
    measured = page.controls(
        x=page.slider("numerator x", 0, 10, 0.5, 10),
        y=page.slider("denominator y", 0, 8, 0.5, 4),
    )
    sample_ratio, kept_ratio = bench.button(), bench.Bench()
    page.beside(measured, sample_ratio)
    return kept_ratio, measured, sample_ratio


@app.cell
def _(measured):
    readings = measured.value | {"x_sigma": 1, "y_sigma": 1}
    _exact = bw.analytic.ratio(**readings)
    _ax = bw.plots.fieller(_exact, level=LEVEL, ax=page.axes(height=3.2))
    mo.vstack(
        [
            page.picture(_ax, "The likelihood and posterior of a ratio, and three intervals"),
            page.table(
                ("method", "values of r"),
                ("Fieller's", span(*_exact.fieller(LEVEL), 0.1)),
                ("propagated errors", span(*_exact.propagated(LEVEL), 0.1)),
                ("credible, flat priors", span(*_exact.credible(LEVEL), 0.1)),
            ),
        ]
    )
    return (readings,)


@app.cell
def _(kept_ratio, measured, readings, sample_ratio):
    _draw = bench.marginal("ratio", LEVEL)

    def _work():
        return bench.compared("ratio", readings, _draw, names=["ratio"], level=LEVEL)

    kept_ratio.show(sample_ratio.value, measured.value, _work)


@app.cell(hide_code=True)
def _():
    mo.md(rf"""
    Once $y$ is within $z$ errors of zero, Fieller's set runs off to both infinities. With $x$ small
    too it is the whole line, which is certain to hold the truth and yet is labelled {LEVEL:.0%}.
    That is the price of covering at every truth. The credible interval is always finite, so there
    are ratios that it all but never covers. With $x = 10$ and $y = 0$ it is even centred on the
    values that the data rule out: look at the posterior itself. Its tails are so long that it has
    no mean.

    ## How many are there?

    Tanks are numbered from 1 to $N$. You capture $k$ of them, and the highest number is 60. Each
    set of $k$ is equally likely, so the likelihood is $1/\binom Nk$ from 60 upwards. The MLE is 60,
    which is never too high. The usual interval from the fall in $\ln L$ expects a rounded peak, and
    here meets a cliff. The exact one keeps every $N$ under which a highest number of 60 or less has
    a chance above {1 - LEVEL:.0%}.

    A Bayesian takes every $N$ up to some limit to be equally probable. **Guess first:** can it
    matter whether that limit is a thousand or ten thousand? Try it with fewer tanks too.
    """)


@app.cell
def _():
    captured = page.controls(
        k=page.slider("tanks captured, k", 1, len(SERIALS), 1, 4),
        most=page.steps("the prior's limit", LIMITS, 1000),
    )
    sample_tank, kept_tank = bench.button(), bench.Bench()
    page.beside(captured, sample_tank)
    return captured, kept_tank, sample_tank


@app.cell
def _(captured):
    tanks = {"serials": SERIALS[: captured.value["k"]], "most": captured.value["most"]}
    _exact, _axes = bw.analytic.tank(**tanks), page.axes(2, height=2.9)
    _each = [bw.analytic.tank(tanks["serials"], most) for most in LIMITS]
    # The frequentist knows of no limit.
    _naive = {"from the fall in ln L": _each[-1].mle["size"].interval(LEVEL)}
    _confidence = {"exact confidence": _exact.exact_interval(LEVEL)}
    _credible = {"shortest credible": _exact.shortest_credible(LEVEL)}
    bw.plots.intervals(_confidence, _credible, naive=_naive, x_label="N", ax=_axes[0])
    _tops = [own.shortest_credible(LEVEL)[1] for own in _each]
    _curves = {
        "exact confidence": (_exact.exact_interval(LEVEL)[1], bw.plots.FREQUENTIST),
        "shortest credible": (_tops, bw.plots.BAYESIAN),
    }
    _labels = {"x_label": "the prior's limit", "y_label": "interval's upper end"}
    bw.plots.sweep(LIMITS, _curves, at=tanks["most"], log=True, **_labels, ax=_axes[1])
    page.widen(_axes[1], y=[0, 150])
    _estimates = (
        f"MLE {_exact.mle.value[0]:.0f}",
        f"unbiased {_exact.unbiased:.0f}",
        f"mean {_exact.posterior.value[0]:.1f}",
    )
    _rows = zip((_naive | _confidence | _credible).items(), _estimates, strict=True)
    mo.vstack(
        [
            page.picture(_axes, "Three intervals for the number of tanks, and the prior's part"),
            page.table(
                ("method", "interval", "estimate"),
                *[(words, span(*ends), estimate) for (words, ends), estimate in _rows],
            ),
        ]
    )
    return (tanks,)


@app.cell
def _(captured, kept_tank, sample_tank, tanks):
    _draw = bench.marginal("size", LEVEL)

    def _work():
        return bench.compared("tank", tanks, _draw, level=LEVEL)

    kept_tank.show(sample_tank.value, captured.value, _work)


@app.cell(hide_code=True)
def _():
    _four = bw.analytic.tank(SERIALS, LIMITS[-1])
    _covers = _four.theory({"size": 100}).coverage("profile", LEVEL)[0]
    mo.md(rf"""
    The grey interval is too short: with four tanks out of 100, it covers {_covers:.0%} of the time.
    With four tanks the prior's limit hardly matters, once it is well above the data. With one, the
    likelihood falls only as $1/N$, and the limit that you thought harmless sets the answer.

    ## The same problems in PyMC

    The three green buttons run these models. Their tables give central intervals, and not the
    shortest ones. A distribution that PyMC lacks is written with `pm.CustomDist`. The first model
    needs two: a flat prior that keeps the sampler from stepping over the cliff, and the failures.
    """)


@app.cell
def _():
    page.source("guarantee", "ratio", "tank")


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## A prior that looked harmless

    A signal is spread over $k$ channels, and you read each one's $\mu_i$ with an error of 1. You
    want its total size, $R = \sqrt{\sum \mu_i^2}$. Knowing nothing, you give each $\mu_i$ a flat
    prior. For any one channel that gives just the frequentist's interval. **Guess first:** how
    often will the credible interval for $R$ cover, with 30 channels?

    The first panel is for a typical experiment, whose squared readings add up to $R^2 + k$. The
    second has the exact coverage. The confidence interval keeps every $R$ under which your sum of
    squares is in neither tail.
    """)


@app.cell
def _():
    signal = page.controls(
        k=page.steps("channels, k", CHANNELS, 30), size=page.slider("true size, R", 1, 10, 1, 5)
    )
    signal
    return (signal,)


@app.cell
def _(signal):
    _k, _size, _axes = signal.value["k"], signal.value["size"], page.axes(2, height=3.2)
    _ways = {
        "confidence": ("confidence interval", bw.plots.FREQUENTIST),
        "each": ("prior flat in each μᵢ", bw.plots.BAYESIAN),
        "length": ("prior flat in R", bw.plots.BAYESIAN),
    }
    _squares, _curves = _size**2 + _k, {}
    for _way in "each", "length":
        _x, _density = stein.length_posterior(_k, _squares, _way)
        _curves[_ways[_way][0]] = _density, bw.plots.BAYESIAN
    bw.plots.sweep(_x, _curves, x_label="R", y_label="posterior density", ax=_axes[0])
    _axes[0].axvline(_size, color="black", lw=1, label="truth")
    _axes[0].set(xlim=(0, None), ylim=(0, None), yticks=[])
    _covers = {k: stein.length_coverage(k, _size, LEVEL) for k in CHANNELS}
    _curves = {
        words: ([own[way] for own in _covers.values()], colour)
        for way, (words, colour) in _ways.items()
    }
    _labels = {"x_label": "channels, k", "y_label": "coverage"}
    bw.plots.sweep(CHANNELS, _curves, at=_k, log=True, **_labels, ax=_axes[1]).set_ylim(-0.03, 1.03)
    _axes[1].yaxis.set_major_formatter("{x:.0%}")
    _rows = [
        (_ways[way][0], "[{:.2f}, {:.2f}]".format(*ends), f"{_covers[_k][way]:.1%}")
        for way, ends in stein.length_intervals(_k, _squares, LEVEL).items()
    ]
    mo.vstack(
        [
            page.picture(_axes, "Two posteriors for a signal's size, and three exact coverages"),
            page.table(("", "interval", "covers"), *_rows),
        ]
    )


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    In many dimensions nearly all the room is far from the origin, so flat in each $\mu_i$ means a
    prior that grows as $R^{k - 1}$. The noise has already added about $k$ to the sum of squares,
    and this posterior adds $k$ again where it should take it away. The example is Stein's. The cure
    is a prior that is vague about the thing that you are asking for.

    ## What each school claims

    **The frequentist:** coverage is the least that an interval must have, and it is not enough.
    Build the interval from all that the data say, and judge it among experiments like yours. Where
    the data cannot bound a quantity, an unbounded interval is the honest answer. Do not trust a
    large-sample recipe at a cliff or a pole.

    **The Bayesian:** a credible interval always uses all the data, and its probability is about
    the experiment that you did. But it is only as good as the prior, and no prior is flat in
    everything. Look at what yours says about the quantity that you will quote, and try another.

    Each school's test is a good check on the other's interval. Ask of a confidence interval whether
    you would bet on it, and of a credible one how often it covers.
    """)


@app.cell(hide_code=True)
def _():
    _parts = bw.analytic.guarantee([12, 14, 16])
    _one = [bw.analytic.tank(SERIALS[:1], most) for most in (1000, 10_000)]
    _tops = [own.shortest_credible(LEVEL)[1] for own in _one]
    _ratio = bw.analytic.ratio(10, 1, 1.5, 1)
    _above, _below = _ratio.fieller(LEVEL)
    mo.md(rf"""
    ## Exercises

    **1.** For which failure times does the interval from the mean lie wholly above the first
    failure? How can it then cover {LEVEL:.0%} in all?

    /// details | Answer
    Whenever the mean is more than {14 - _parts.from_mean(LEVEL)[0]:.2f} above the first failure,
    which happens in {_parts.chance_impossible(LEVEL):.1%} of experiments. It makes up for those
    in the commonest sorts, near the top of the black curve, where it hardly ever misses.
    ///

    **2.** Set $x = 10$ and $y = 1.5$. Propagation gives $r = {_ratio.mle["ratio"].value:.1f} \pm
    {_ratio.mle["ratio"].sd:.1f}$, so is $r = 0$ a fair possibility?

    /// details | Answer
    No: $r = 0$ needs a true numerator of zero, which is ten errors from $x$. Fieller's set leaves
    out everything from ${_below:.0f}$ to ${_above:.1f}$. It allows huge ratios of either sign,
    since the denominator may be just above zero or just below. The data do bound $1/r$, so quote
    that.
    ///

    **3.** You capture one tank, number 60. Compare the upper ends for limits of 1,000 and 10,000.
    Which prior would agree with the frequentist?

    /// details | Answer
    The frequentist's is {_one[0].exact_interval(LEVEL)[1]:.0f} either way, and the Bayesian's goes
    from {_tops[0]:,.0f} to {_tops[1]:,.0f}. The prior $1/N$ gives each factor of ten the same
    weight. Its posterior falls as $1/N^2$, needs no limit, and leaves about $60/N$ above any $N$.
    That is the frequentist's tail too.
    ///
    """)


@app.cell
def _():
    page.links("intervals")


if __name__ == "__main__":
    app.run()
