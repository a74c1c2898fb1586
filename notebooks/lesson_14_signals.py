# mypy: allow-untyped-defs, no-check-untyped-defs

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="Signals in noise")

with app.setup:
    import marimo as mo
    import numpy as np

    import bothways as bw
    from bothways.teaching import bench, fading, page, with_error

    # With a total variance of 16 in each of 8 samples, each part of the MLE has an error of 1.
    CARRIER, SIGMA, PHASE = np.exp(2j * np.pi * np.arange(8) / 8), 4.0, 0.6
    NOISE = np.random.default_rng(0).normal(0, SIGMA / 2**0.5, (400, 8, 2)) @ [1, 1j]
    AMPLITUDES = [0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8]
    WAVE = fading.Search(samples=32, place=0.17)
    PULSES = {width: fading.Search(samples=64, place=24, width=width) for width in (1.5, 3, 6)}


@app.cell
def _():
    page.opening("signals")


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    A receiver samples a signal $s(t; \theta)$ in Gaussian noise of sd $\sigma$. No unbiased
    estimate of $\theta$ has a smaller variance than the **Cramér–Rao bound** of lesson 5. The
    signal's strength is its **signal-to-noise ratio** $\rho$, taken over the whole record:

    $$\operatorname{Var} \hat\theta \ge \frac{\sigma^2}{\sum_t (\partial s/\partial\theta)^2},
    \qquad \rho^2 = \frac{\sum_t s^2}{\sigma^2}.$$

    The bound is made of slopes at the truth, and knows nothing of what lies further off. This
    lesson turns $\rho$ down, to see when that begins to matter.

    ## Amplitude and phase

    A carrier $h$ of known frequency arrives multiplied by the complex number
    $\alpha = A e^{j\varphi}$. That is lesson 5's linear model with $h^\mathsf{H}$, the conjugate
    transpose, for $H^\mathsf{T}$. The MLE is $h^\mathsf{H} y / h^\mathsf{H} h$, and it scatters in
    a round cloud. Measure $A$ in sds of that cloud, so that $A = \rho$. The bounds are then 1 for
    the amplitude, and $1/\rho$ radians for the phase.

    **Guess first:** as the signal fades, does the amplitude read too high or too low? And can an
    error fall *below* its bound? The second panel has the exact root mean square (rms) errors.
    """)


@app.cell
def _():
    carrier = page.controls(amplitude=page.steps("the carrier's ρ", AMPLITUDES, 4))
    sample, kept = bench.button(), bench.Bench()
    page.beside(carrier, sample)
    return carrier, kept, sample


@app.cell
def _():
    receiver = bw.analytic.complex_gaussian(CARRIER, NOISE[0], SIGMA)
    theories = {own: receiver.theory({"real": [own], "imag": [0]}) for own in AMPLITUDES}
    return receiver, theories


@app.cell
def _(carrier, receiver, theories):
    _amplitude, _axes = carrier.value["amplitude"], page.axes(2, height=3.4)
    _alpha = _amplitude * np.exp(1j * PHASE)
    received = _alpha * CARRIER + NOISE
    _found = receiver.mle_of(received)[:, 0]
    _axes[0].plot(_found.real, _found.imag, ".", color=bw.plots.FREQUENTIST, ms=3, label="MLEs")
    _axes[0].plot([0, _alpha.real], [0, _alpha.imag], color="black", label="truth, from the origin")
    _axes[0].plot(0, 0, "+", color="black", ms=10)
    _axes[0].set(xlabel="real part", ylabel="imaginary part", xlim=(-4, 11), ylim=(-4, 8.5))
    _rows, _curves, _theory = [], {}, theories[_amplitude]
    for _name in "amplitude", "phase":
        _i = _theory.names.index(f"{_name}[0]")
        _ratios = [np.sqrt(own.mse[_i] / own.bound[_i]) for own in theories.values()]
        _curves[_name] = _ratios, bw.plots.FREQUENTIST
        _numbers = _theory.bias[_i], _theory.mse[_i] ** 0.5, _theory.bound[_i] ** 0.5
        _rows.append((_name, *(f"{round(own, 3) + 0:.3f}" for own in _numbers)))
    _labels = {"x_label": "ρ", "y_label": "rms error over its bound"}
    bw.plots.sweep(AMPLITUDES, _curves, at=_amplitude, log=True, **_labels, ax=_axes[1])
    _axes[1].axhline(1, color=page.GREY, linestyle=":")
    _axes[1].set(ylim=(0, 1.5), xticks=[0.25, 0.5, 1, 2, 4, 8])
    mo.vstack(
        [
            page.picture(
                _axes, "A cloud of complex estimates, and two errors against their bounds"
            ),
            page.table(("", "bias", "rms error", "bound"), *_rows),
        ]
    )
    return (received,)


@app.cell
def _(carrier, kept, received, sample):
    def _draw(solution, draws):
        names, axes = ["real[0]", "imag[0]"], page.axes(2, height=2.8)
        return bw.plots.both_ways(solution, draws, names=names, axes=axes)

    def _work():
        exact = bw.analytic.complex_gaussian(CARRIER, received[0], SIGMA)
        model = carrier_model(CARRIER, received[0], SIGMA)
        return bench.checked(model, exact, _draw, names=["real[0]", "imag[0]"])

    kept.show(sample.value, carrier.value, _work)


@app.cell(hide_code=True)
def _():
    mo.md(rf"""
    A length cannot be negative, so noise makes a weak amplitude read high. A phase cannot be wrong
    by more than $\pi$, while its bound grows without limit. Errors below the bound are no paradox.
    It holds for an unbiased estimate on an endless line, and neither of these is that.

    ## Frequency

    Now the frequency is unknown too, anywhere from {WAVE.band[0]} to {WAVE.band[1]} cycles a
    sample. At each frequency you fit an amplitude and a phase, and note how much $\chi^2$ that
    removes. This curve is the **periodogram**, and its highest peak is the MLE. For $n$ samples,
    here {WAVE.samples}, the bound is about $\sqrt3/(\pi n \rho)$. But noise makes peaks of its
    own all over the band.

    **Guess first:** as $\rho$ falls, does the error leave its bound gently or all at once? The
    first two panels are one experiment. The third, and the table, are from
    {fading.EXPERIMENTS:,} of them.
    """)


@app.cell
def _():
    wave = page.controls(strength=page.steps("the wave's ρ", fading.STRENGTHS, 8))
    sample_wave, kept_wave = bench.button(), bench.Bench()
    page.beside(wave, sample_wave)
    return kept_wave, sample_wave, wave


@app.cell
def _():
    def searched(search, strength):
        axes, outcomes = page.axes(3, height=2.6), fading.study(search)[strength]
        fading.draw(search, strength, axes)
        shares = {
            "MLE on a wrong peak": outcomes.astray.mean(),
            "the curvature's interval covers": outcomes.covers["curvature"],
            "the likelihood set covers": outcomes.covers["likelihood"],
            "with a wider cut it covers": outcomes.covers["calibrated"],
            "the credible interval covers": outcomes.covers["credible"],
        }
        table = page.table(
            ("", f"at ρ = {strength}"),
            ("Cramér–Rao bound", page.digits(outcomes.bound)),
            ("MLE's rms error", with_error(outcomes.rms, outcomes.rms_error, digits=1)),
            *[(words, page.share(own, fading.EXPERIMENTS)) for words, own in shares.items()],
        )
        return mo.vstack([page.picture(axes, "A signal, its posterior, and its error"), table])

    def sampled(problem, name, search, strength):
        return bench.compared(
            problem, search.arguments(strength), bench.marginal(name), names=[name]
        )

    return sampled, searched


@app.cell
def _(searched, wave):
    searched(WAVE, wave.value["strength"])


@app.cell
def _(kept_wave, sample_wave, sampled, wave):
    def _work():
        return sampled("sinusoid", "frequency", WAVE, wave.value["strength"])

    kept_wave.show(sample_wave.value, wave.value, _work)


@app.cell(hide_code=True)
def _():
    mo.md(rf"""
    Below a **threshold** a noise peak sometimes beats the true one. The estimate is then not a
    little wrong but anywhere at all, and a few such experiments swamp the rms error.

    The table's intervals all promise {fading.LEVEL:.0%}. The first takes its error from the
    curvature of the best peak, and sees no other. The **likelihood set** keeps every frequency
    within the usual rise in $-2 \ln L$, so it may come in pieces. It needs a wider cut, found by
    simulating noise alone, to keep its promise at every $\rho$. That cut is too cautious for a
    strong signal. The credible interval has flat priors, and for a weak signal grows to take in
    much of the band.

    ## Delay

    A radar listens for the echo of its pulse, $e^{{-(t - \tau)^2/2w^2}}$. Sliding that shape along
    the samples, and adding up the products, is the **matched filter**. The square of its output is
    the $\chi^2$ removed, and peaks at the MLE of the delay $\tau$. The bound is
    $\sqrt2\, w/\rho$. Engineers write that as $1/(\beta\rho)$, and call $\beta$ the pulse's
    **bandwidth**.

    **Guess first:** at one $\rho$, is a shorter pulse always better?
    """)


@app.cell
def _():
    pulse = page.controls(
        echo=page.steps("the echo's ρ", fading.STRENGTHS, 8),
        width=page.steps("pulse width, w", list(PULSES), 3),
    )
    sample_pulse, kept_pulse = bench.button(), bench.Bench()
    page.beside(pulse, sample_pulse)
    return kept_pulse, pulse, sample_pulse


@app.cell
def _(pulse, searched):
    searched(PULSES[pulse.value["width"]], pulse.value["echo"])


@app.cell
def _(kept_pulse, pulse, sample_pulse, sampled):
    def _work():
        return sampled("time_delay", "delay", PULSES[pulse.value["width"]], pulse.value["echo"])

    kept_pulse.show(sample_pulse.value, pulse.value, _work)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## The same problems in PyMC

    The three green buttons run these models, each on one experiment. PyMC has no complex numbers,
    so the first is written in real and imaginary parts, each with half the noise's variance. A
    posterior with many peaks is hard to sample, and at a low $\rho$ the verdict may be
    `inconclusive`.
    """)


@app.function
def carrier_model(h, y, sigma):
    import pymc as pm

    with pm.Model() as model:
        real, imag = pm.Flat("real", shape=1), pm.Flat("imag", shape=1)
        mean = pm.math.concatenate([h.real * real - h.imag * imag, h.imag * real + h.real * imag])
        pm.Normal("y", mean, sigma / 2**0.5, observed=np.append(y.real, y.imag))
    return model


@app.cell
def _():
    page.source(carrier_model, "sinusoid", "time_delay")


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## What each school claims

    **The frequentist:** above the threshold the MLE reaches the bound, and no unbiased estimate can
    do better. The bound and a simulation tell you, before you build anything, how strong a signal
    you need. Near the threshold, first test that there is a signal, allowing for every place that
    you searched. Then quote every peak that fits, with a cut set by simulation.

    **The Bayesian:** the posterior needs no separate theory for weak signals. It weighs each peak
    by its area, and rival peaks in your own posterior warn you of the threshold. Show the whole
    curve, since its mean may fall between them. The weights do rest on the priors, and this model
    takes for granted that there is a signal. To ask whether there is, use lesson 11's Bayes factor.
    """)


@app.cell(hide_code=True)
def _(theories):
    _weak = theories[AMPLITUDES[0]]
    _reads = _weak.mean[_weak.names.index("amplitude[0]")]
    _five = fading.study(WAVE)[5]
    _near = np.sqrt(np.mean(_five.errors[~_five.astray] ** 2))
    _short, _long = (fading.study(PULSES[width]) for width in (1.5, 6))
    mo.md(rf"""
    ## Exercises

    **1.** What amplitude does the MLE give, on average, at $\rho = {AMPLITUDES[0]}$? Is there an
    estimate that is right on average?

    /// details | Answer
    It gives {_reads:.2f}, and with no signal at all it would still give $\sqrt{{\pi/2}} =
    {np.sqrt(np.pi / 2):.2f}$. Each of the two parts adds its variance to the squared length, so
    $|\hat\alpha|^2 - 2$ is unbiased for $A^2$. It is often negative. A posterior with flat priors
    on the two parts reads higher still, as in lesson 13.
    ///

    **2.** At $\rho = 5$ the frequency's rms error is {_five.rms / _five.bound:.0f} times its bound.
    Is a typical experiment that bad?

    /// details | Answer
    No. Only {_five.astray.mean():.1%} of these experiments took a wrong peak, and the rest have an
    rms error of {_near / _five.bound:.1f} times the bound. One number cannot describe such a
    mixture. Quote the chance of a wrong peak beside the error of the right one.
    ///

    **3.** Compare the shortest pulse with the longest, at $\rho = 16$ and at $\rho = 3$.

    /// details | Answer
    At 16 the rms errors are {_short[16].rms:.2f} and {_long[16].rms:.2f}, in proportion to the
    widths. At 3 they are {_short[3].rms:.0f} and {_long[3].rms:.0f}, and the advantage has gone. A
    short pulse fits into the record in more separate places, and so gives the noise more chances
    to win. Bandwidth buys precision only above the threshold.
    ///
    """)


@app.cell
def _():
    page.links("signals")


if __name__ == "__main__":
    app.run()
