# mypy: allow-untyped-defs, no-check-untyped-defs

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="Is there an effect?")

with app.setup:
    import marimo as mo
    import numpy as np

    import bothways as bw
    from bothways.teaching import bench, effects, gaussian, normal_quantile, page, with_error

    SIZES = [10**power for power in range(7)]
    WIDTHS = [0.01, 0.03, 0.1, 0.3, 1, 3, 10]
    READINGS, RATE, FACTOR, EXPECTED = 100, 0.05, 20, 0.3
    USUAL = normal_quantile(1 - RATE)
    NOISE = np.random.default_rng(0).standard_normal((10_000, READINGS)).cumsum(axis=1)


@app.cell
def _():
    page.opening("effect")


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    You take $n$ readings of an effect $\alpha$, each with noise of sd 1. Their mean $\bar y$ lies
    $z = \bar y \sqrt n$ errors from zero. The **null hypothesis** says that $\alpha = 0$, and then
    $z$ is Gaussian with sd 1.

    A frequentist asks how often the null would give a $z$ at least this far out. That share is the
    **p-value**. A Bayesian needs an alternative too, say that $\alpha$ comes from a Gaussian prior
    of sd $s$. Then $z$ has the variance $v = 1 + n s^2$. The **Bayes factor** is how many times as
    probable your $z$ is under the alternative as under the null:

    $$B = \frac{1}{\sqrt v}\, \exp\!\left[\frac{z^2}{2}\left(1 - \frac1v\right)\right].$$

    Multiply your prior odds on an effect by $B$ to get your posterior odds. If they were even, the
    null is left with the probability $1/(1 + B)$.

    ## An area, and a ratio of heights

    **Guess first:** does $z = 2.5$ say more for an effect if it came from a hundred readings, or
    from a million? Then move $n$, and the prior's width. In the first panel the p-value is the
    shaded area, and $B$ is the height of one dot over that of the other.
    """)


@app.cell
def _():
    experiment = page.controls(
        z=page.slider("errors from zero, z", 0, 4, 0.1, 2.5),
        n=page.steps("readings, n", SIZES, 100),
        width=page.steps("prior sd, s", WIDTHS, 1),
    )
    sample, kept = bench.button("Test and sample with PyMC"), bench.Bench()
    page.beside(experiment, sample)
    return experiment, kept, sample


@app.cell
def _(experiment):
    _z, _n, _s = (experiment.value[name] for name in ("z", "n", "width"))
    p_value, factor = float(effects.p_value(_z)), float(effects.bayes_factor(_z, _n, _s))
    _axes, _x, _sizes = page.axes(2, height=3.1), np.linspace(-5, 5, 201), np.logspace(0, 6, 121)
    _heights = {
        "under the null": (gaussian(_x, 0, 1), bw.plots.FREQUENTIST),
        "under the alternative": (gaussian(_x, 0, np.sqrt(1 + _n * _s**2)), bw.plots.BAYESIAN),
    }
    bw.plots.sweep(_x, _heights, at=_z, x_label="z", y_label="density", ax=_axes[0])
    _tail, _shade = np.linspace(_z, 5), {"color": bw.plots.FREQUENTIST, "alpha": 0.3, "lw": 0}
    for _side in _tail, -_tail:
        _axes[0].fill_between(_side, gaussian(_side, 0, 1), **_shade)
    _axes[0].set(ylim=(0, 0.42), yticks=[])
    _null = 1 / (1 + effects.bayes_factor(_z, _sizes, _s))
    _chances = {
        "p-value": (p_value, bw.plots.FREQUENTIST),
        "probability of the null": (_null, bw.plots.BAYESIAN),
    }
    bw.plots.sweep(_sizes, _chances, at=_n, log=True, x_label="n, at this z", ax=_axes[1])
    _axes[1].set(ylim=(-0.02, 1.02), ylabel="probability", xticks=SIZES[::2])
    _axes[1].set_xticklabels(["1", "100", "10⁴", "10⁶"])
    for _line in _axes[1].lines[:4:2]:
        _line.set_linestyle("--")
    mo.vstack(
        [
            page.picture(_axes, "What each hypothesis predicts, and both answers against n"),
            page.table(
                ("", "value"),
                ("the effect, measured", with_error(_z / _n**0.5, _n**-0.5, digits=2)),
                ("p-value", page.digits(p_value)),
                ("Bayes factor for an effect", page.digits(factor)),
                ("probability of the null, from even odds", f"{1 / (1 + factor):.1%}"),
                ("largest Bayes factor at any s", page.digits(effects.largest_bayes_factor(_z))),
            ),
        ]
    )
    return factor, p_value


@app.cell
def _(experiment, factor, kept, p_value, sample):
    _draw = bench.marginal(0)

    def _work():
        z, n, s = (experiment.value[name] for name in ("z", "n", "width"))
        mean, error = [z / n**0.5], n**-0.5
        model = effect_model(**bench.floats(mean=mean, error=error, s=s))
        test = bw.hypothesis_test(model, {"alpha[0]": 0}, seed=bench.new_seed())
        both = page.table(
            ("", "from the PyMC model", "from the formulas"),
            ("the p-value", page.digits(test.p_value), page.digits(p_value)),
            ("the Bayes factor", page.digits(test.bayes_factor), page.digits(factor)),
        )
        exact = bw.analytic.linear_gaussian([[1]], mean, sigma=error, prior_cov=[[s**2]])
        return [both, *bench.checked(model, exact, _draw)]

    kept.show(sample.value, experiment.value, _work)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    The p-value sees only $z$. The Bayes factor also sees how thinly the alternative has spread its
    bets. At any fixed $z$, a large enough $n s^2$ makes the *null* the winner. This is **Lindley's
    paradox**. It is also why $B$ cannot use a flat prior, as an estimate can.

    ## Does it matter why you stopped?

    Two people watch the same tosses of a coin, and ask whether its chance of heads is below one
    half. One had planned the number of tosses. The other had planned to go on until a set number of
    heads, and the last toss was one. **Guess first:** must they report the same p-value?

    A p-value adds up outcomes that did not happen, and those depend on the plan, or **stopping
    rule**. The bars show what a fair coin would give under each, and the dark ones are at least as
    extreme as your result. Both likelihoods are a constant times $p^\text{heads}
    (1 - p)^\text{tails}$. So with one prior, here flat, there is one posterior.
    """)


@app.cell
def _():
    tosses = page.controls(
        heads=page.slider("heads", 1, 10, 1, 3), tails=page.slider("tails", 1, 20, 1, 9)
    )
    sample_coin, kept_coin = bench.button(), bench.Bench()
    page.beside(tosses, sample_coin)
    return kept_coin, sample_coin, tosses


@app.cell
def _(tosses):
    _k, _n = tosses.value["heads"], sum(tosses.value.values())
    coin, _axes, _rows = bw.analytic.binomial(_k, _n), page.axes(3, height=2.5), []
    _plans = {
        f"stop at toss {_n}": (effects.fixed_trials(_k, _n), "heads"),
        f"stop at head {_k}": (effects.fixed_successes(_k, _n), "tosses needed"),
    }
    _fair = 1 - coin.posterior.cdf("p", 0.5)
    for _ax, (_words, (_plan, _outcome)) in zip(_axes, _plans.items(), strict=False):
        page.bars(_ax, _plan.outcomes, _plan.chances, _plan.extreme, "at least as extreme")
        _ax.set(title=_words, xlabel=_outcome)
        _rows.append((_words, page.digits(_plan.p_value), page.digits(_fair)))
    _p = np.linspace(0, 1, 201)
    _density, _shade = coin.posterior.pdf("p", _p), {"color": bw.plots.BAYESIAN, "alpha": 0.3}
    bw.plots.sweep(_p, {"posterior": (_density, bw.plots.BAYESIAN)}, y_label="", ax=_axes[2])
    _axes[2].fill_between(_p[100:], _density[100:], lw=0, label="p is ½ or more", **_shade)
    _axes[2].set(title="either plan", xlabel="chance of heads, p", ylim=(0, None), yticks=[])
    mo.vstack(
        [
            page.picture(_axes, "The outcomes of two plans, and the one posterior"),
            page.table(("plan", "p-value", "posterior share above ½"), *_rows),
        ]
    )
    return (coin,)


@app.cell
def _(coin, kept_coin, sample_coin, tosses):
    def _work():
        draws = bw.sample(waiting_model(**tosses.value), seed=bench.new_seed())
        drawn = bw.plots.marginal(coin, "p", draws, ax=page.axes(height=3))
        return bench.drawn_against(draws, coin, drawn, ["p"])

    kept_coin.show(sample_coin.value, tosses.value, _work)


@app.cell(hide_code=True)
def _():
    _plans = effects.fixed_trials(3, 12), effects.fixed_successes(3, 12)
    mo.md(rf"""
    Three heads in twelve give {_plans[0].p_value:.4f} or {_plans[1].p_value:.4f}, on either side of
    the customary {RATE}. To a Bayesian it is absurd that an intention should change the evidence.
    To a frequentist it is as it should be, since each plan makes its own mistakes. The last section
    shows why that matters.

    ## The same problems in PyMC

    The first green button gives the first model to `bw.hypothesis_test`, with the null
    $\alpha = 0$, and then samples the posterior under the alternative. The second button samples
    the model of waiting for heads. Its draws are held to the exact posterior of the *other* plan.
    """)


@app.function
def effect_model(mean, error, s):
    import pymc as pm

    with pm.Model() as model:
        alpha = pm.Normal("alpha", 0, s, shape=1)
        pm.Normal("mean", alpha, error, observed=mean)
    return model


@app.function
def waiting_model(heads, tails):
    import pymc as pm

    with pm.Model() as model:
        p = pm.Uniform("p", 0, 1)
        pm.NegativeBinomial("tails", n=heads, p=p, observed=tails)
    return model


@app.cell
def _():
    page.source(effect_model, waiting_model)


@app.cell(hide_code=True)
def _():
    mo.md(rf"""
    ## Peeking

    You plan {READINGS} readings, but look at equal intervals as they come in, and will stop as soon
    as you can claim an effect. **Guess first:** with no effect at all, how often will one of ten
    looks give a p-value below {RATE}? Here are three rules for making the claim.

    - **Naive:** the p-value is below {RATE}, so $|z| > {USUAL:.2f}$. A Bayesian who stops when
      a flat prior's {1 - RATE:.0%} credible interval leaves out zero is using the same rule.
    - **Pocock's:** $|z|$ passes a bar that is raised until all the looks together give false alarms
      {RATE:.0%} of the time.
    - **Bayes factor:** $B > {FACTOR}$, with a prior of sd {EXPECTED}.

    The first panel follows $z$ in 20 experiments, with a dot where the naive rule stops. The second
    has each rule's exact chance of a claim. Then give the effect a size, and see what caution
    costs.
    """)


@app.cell
def _():
    peeking = page.controls(
        looks=page.steps("looks", [1, 2, 4, 5, 10, 20, 50], 10),
        effect=page.slider("true effect, α", 0, 0.5, 0.05, 0),
    )
    peeking
    return (peeking,)


@app.cell
def _(peeking):
    _looks, _effect = peeking.value["looks"], peeking.value["effect"]
    _n = np.arange(1, _looks + 1) * READINGS // _looks
    _z = (NOISE[:, _n - 1] + _effect * _n) / np.sqrt(_n)
    _rules = {
        "naive": np.full(_looks, USUAL),
        "Pocock's": np.full(_looks, effects.pocock(_looks, RATE)),
        "Bayes factor": effects.z_for_factor(FACTOR, _n, EXPECTED),
    }
    _colours = "black", bw.plots.FREQUENTIST, bw.plots.BAYESIAN
    _axes, _rows = page.axes(2, height=3.2), []
    _axes[0].plot([0, *_n], np.vstack([np.zeros(20), _z[:20].T]), color=page.GREY, lw=0.5)
    _over = np.abs(_z[:20]) > USUAL
    _who, _when = np.nonzero(_over & (_over.cumsum(axis=1) == 1))
    _axes[0].plot(_n[_when], _z[_who, _when], "o", color="black", ms=4, clip_on=False)
    for (_rule, _bar), _colour in zip(_rules.items(), _colours, strict=True):
        _claimed = effects.claimed_by(_bar, _effect * np.sqrt(_n[0]))
        for _sign in 1, -1:
            _axes[0].step([0, *_n], _sign * np.r_[_bar[0], _bar], color=_colour)
        _so_far = np.r_[0, _claimed, _claimed[-1]]
        _axes[1].step([0, *_n, 105], _so_far, where="post", color=_colour, label=_rule)
        _simulated = page.share((np.abs(_z) > _bar).any(axis=1).mean(), len(_z))
        _rows.append((_rule, f"{_bar[-1]:.2f}", _simulated, f"{_claimed[-1]:.1%}"))
    _axes[0].set(xlim=(0, 105), ylim=(-4, max(4, _z[:20].max() + 0.3)), ylabel="z")
    _axes[1].set(xlim=(0, 105), ylim=(0, None), ylabel="have claimed an effect")
    _axes[1].yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    for _ax in _axes:
        _ax.set_xlabel("readings so far")
    _claims = "true claims" if _effect else "false alarms"
    mo.vstack(
        [
            page.picture(_axes, "Twenty experiments and three bars; how often each bar is passed"),
            page.table(("rule", "last bar", f"{_claims}, of {len(_z):,}", "exactly"), *_rows),
        ]
    )


@app.cell(hide_code=True)
def _():
    _ten = effects.claimed_by(np.full(10, USUAL))[-1]
    mo.md(rf"""
    ## What each school claims

    **The frequentist** limits how often a true null is rejected, and needs no prior for it. The
    limit belongs to the whole plan: ten naive looks turn {RATE:.0%} into {_ten:.0%}, and a plan
    that allows for the looks restores it. A p-value is not the probability of the null, and says
    nothing of an effect's size. So quote the estimate and its interval too.

    **The Bayesian** says how far these data should move your odds, whatever made you stop. If the
    null is true, $B$ passes {FACTOR} in at most 1 experiment in {FACTOR}, however often you look.
    But $B$ depends on the prior's width, and more data do not wash that out. So choose the width
    from the effects that are plausible, before you look, and show what other widths give.

    Neither is safe from someone who tries many analyses and reports the best.
    """)


@app.cell(hide_code=True)
def _():
    _most = effects.largest_bayes_factor(USUAL)
    _few, _many = (effects.bayes_factor(2.5, n, 1) for n in (100, 10**6))
    _real = effects.bayes_factor(0.01 * 1000, 10**6, 1)
    _power = [
        effects.claimed_by(np.full(looks, effects.pocock(looks, RATE)), 0.3 * (100 / looks) ** 0.5)
        for looks in (1, 10)
    ]
    _used = READINGS / 10 * (1 + np.sum(1 - _power[1][:-1]))
    mo.md(rf"""
    ## Exercises

    **1.** A result has a p-value of just {RATE}. Choose $s$ to favour an effect as much as you can.
    Starting from even odds, how probable is the null?

    /// details | Answer
    $B$ is largest when $v = z^2$, and at $z = {USUAL:.2f}$ it is then only {_most:.2f}. So the null
    keeps a probability of at least {1 / (1 + _most):.0%}, under any Gaussian prior centred on zero.
    That is far from {RATE:.0%}.
    ///

    **2.** At $z = 2.5$ and $s = 1$, going from a hundred readings to a million takes $B$ from
    {_few:.2f} to {_many:.3f}. Would a Bayesian then never find a small effect?

    /// details | Answer
    A real effect does not keep $z$ fixed: it makes it grow as $\sqrt n$. With $\alpha = 0.01$, a
    million readings give about $z = 10$, and $B \approx 10^{{{np.log10(_real):.0f}}}$. Both schools
    find it. They part only while $z$ stays modest, and there a careful frequentist would also ask
    for a smaller p-value from a larger experiment.
    ///

    **3.** Set a true effect of 0.3, and compare Pocock's rule at one look and at ten. What do the
    looks cost, and what do they buy?

    /// details | Answer
    The chance of finding the effect, called the **power**, falls from {_power[0][-1]:.0%} to
    {_power[1][-1]:.0%}. In return most experiments stop early, and take {_used:.0f} readings on
    average in place of {READINGS}. One that stops early has probably been lucky, so its estimate
    tends to be too large.
    ///
    """)


@app.cell
def _():
    page.links("effect")


if __name__ == "__main__":
    app.run()
