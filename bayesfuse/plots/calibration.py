"""Plots of how well labelled natural-log LRs, or Bayes factors, are calibrated."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError
from bayesfuse.metrics import Tally
from bayesfuse.metrics.curves import Curve, bayes_error_curve, cross_entropy_curve, pav_curve, tippett_curves
from bayesfuse.plots.infinities import count_infinite
from bayesfuse.plots.style import (
    BLUE,
    GREY,
    H1_COLOUR,
    H2_COLOUR,
    ORANGE,
    SMALL_TYPE,
    Drawing,
    axes_for,
    footnote,
)

NEUTRAL = Tally(np.zeros(1), np.ones(1), np.ones(1))


def tippett(labels: ArrayLike, llr: ArrayLike, *, positive: object = None, ax: Axes | None = None) -> Drawing:
    """The share of H1 trials at or below each log10 LR, and of H2 trials above it.

    Parameters
    ----------
    labels, llr : (n,) array-like
        Each trial's label and natural-log LR.
    positive : optional
        The label that means H1, if the pair is not a known one.
    ax : Axes, optional
        By default, those of a new figure.

    Examples
    --------
    >>> tippett([1, 1, 0, 0], [2.0, -1.0, -2.0, 1.0])
    Drawing(lines=['H1', 'H2'])
    """
    tally = Tally.of(labels, llr, positive=positive)
    ax = axes_for(ax)
    h1, h2 = tippett_curves(tally)
    n1, n2 = tally.counts
    lines = {
        "H1": ax.step(h1.x, 100 * h1.y, where="post", color=H1_COLOUR)[0],
        "H2": ax.step(h2.x, 100 * h2.y, where="post", color=H2_COLOUR, linestyle="--")[0],
    }
    lines["H1"].set_label(f"H1 at or below ({n1:,.0f})")
    lines["H2"].set_label(f"H2 above ({n2:,.0f})")
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=1)
    ax.set(xlabel="log₁₀ LR", ylabel="Share of trials (%)", ylim=(-2, 102), yticks=range(0, 101, 20))
    return _finish(ax, tally, lines)


def ece(
    labels: ArrayLike,
    llr: ArrayLike,
    *,
    log10_prior_odds: tuple[float, float] = (-3, 3),
    positive: object = None,
    ax: Axes | None = None,
) -> Drawing:
    """The empirical cross-entropy (Ramos and Gonzalez-Rodriguez 2008) against the prior odds. At even odds it is Cllr.

    Parameters
    ----------
    labels, llr : (n,) array-like
        Each trial's label and natural-log LR.
    log10_prior_odds : (float, float)
        The ends of the x axis.
    positive : optional
        The label that means H1, if the pair is not a known one.
    ax : Axes, optional
        By default, those of a new figure.

    Examples
    --------
    >>> ece([1, 1, 0, 0], [2.0, -1.0, -2.0, 1.0])
    Drawing(lines=['actual', 'pav', 'neutral'])
    """
    tally = Tally.of(labels, llr, positive=positive)
    priors = _priors(log10_prior_odds, 121)
    actual, best, neutral = (cross_entropy_curve(each, priors) for each in (tally, tally.after_pav(), NEUTRAL))
    ax = axes_for(ax)
    lines = _against_prior(ax, actual, best, neutral)
    ax.set_ylabel("Empirical cross-entropy (bits)")
    ax.set_ylim(bottom=-0.02)
    if np.isinf(actual.y).any():
        footnote(ax, ["As given, it is infinite at every prior."])
    return _finish(ax, tally, lines)


def bayes_error(
    labels: ArrayLike,
    llr: ArrayLike,
    *,
    log10_prior_odds: tuple[float, float] = (-3, 3),
    positive: object = None,
    ax: Axes | None = None,
) -> Drawing:
    """The normalised Bayes error rate against the prior odds. Above 1, the LRs do harm.

    Parameters
    ----------
    labels, llr : (n,) array-like
        Each trial's label and natural-log LR.
    log10_prior_odds : (float, float)
        The ends of the x axis.
    positive : optional
        The label that means H1, if the pair is not a known one.
    ax : Axes, optional
        By default, those of a new figure.

    Examples
    --------
    >>> bayes_error([1, 1, 0, 0], [2.0, -1.0, -2.0, 1.0])
    Drawing(lines=['actual', 'pav', 'neutral'])
    """
    tally = Tally.of(labels, llr, positive=positive)
    priors = _priors(log10_prior_odds, 601)
    actual, best, neutral = (bayes_error_curve(each, priors) for each in (tally, tally.after_pav(), NEUTRAL))
    ax = axes_for(ax)
    lines = _against_prior(ax, actual, best, neutral)
    worst = actual.y.max()
    top = 2.0
    ax.set(ylabel="Normalised Bayes error rate", ylim=(-0.02, np.clip(1.05 * worst, 1.1, top)))
    if worst > top:
        footnote(ax, [f"As given, it peaks at {worst:,.1f}."])
    return _finish(ax, tally, lines)


def pav(labels: ArrayLike, llr: ArrayLike, *, positive: object = None, ax: Axes | None = None) -> Drawing:
    """The log10 LRs after PAV against those given. Well-calibrated ones follow the diagonal.

    Infinite values lie on ticks marked ∞, beyond the finite ones.

    Parameters
    ----------
    labels, llr : (n,) array-like
        Each trial's label and natural-log LR.
    positive : optional
        The label that means H1, if the pair is not a known one.
    ax : Axes, optional
        By default, those of a new figure.

    Examples
    --------
    >>> pav([1, 1, 0, 0], [2.0, -1.0, -2.0, 1.0])
    Drawing(lines=['pav', 'identity'])
    """
    tally = Tally.of(labels, llr, positive=positive)
    ax = axes_for(ax)
    curve = pav_curve(tally)
    x, x_ticks = _with_infinities(curve.x, tally.values / np.log(10))
    y, y_ticks = _with_infinities(curve.y, curve.y)
    lines = {
        "pav": ax.plot(x, y, color=BLUE, label="PAV transform")[0],
        "identity": ax.axline((0, 0), slope=1, color=GREY, linestyle=":", label="Perfect calibration"),
    }
    ax.set_xticks(list(x_ticks), list(x_ticks.values()))
    ax.set_yticks(list(y_ticks), list(y_ticks.values()))
    ax.set(xlabel="log₁₀ LR as given", ylabel="log₁₀ LR after PAV")
    drawing = _finish(ax, tally, lines)
    count_infinite(ax, tally.after_pav(), "After PAV")
    return drawing


def _with_infinities(values: Floats, data: Floats) -> tuple[Floats, dict[float, str]]:
    """The values with ±∞ one tick beyond the ticks that cover the finite `data`, and those ticks' labels."""
    finite = data[np.isfinite(data)]
    places = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(finite.min(initial=-1), finite.max(initial=1))
    ticks = {float(place): f"{place:g}".replace("-", "−") for place in places}
    step = places[1] - places[0]
    below, above = places[0] - step, places[-1] + step
    ends = {below: "−∞"} if values[0] == -np.inf else {}
    ends |= {above: "+∞"} if values[-1] == np.inf else {}
    return values.clip(below, above), ticks | ends


def _priors(limits: tuple[float, float], count: int) -> Floats:
    if not -100 <= limits[0] < limits[1] <= 100:
        raise InputError(f"log10_prior_odds must be (lowest, highest), between −100 and 100, not {limits}.")
    return np.linspace(*limits, count)


def _against_prior(ax: Axes, actual: Curve, best: Curve, neutral: Curve) -> dict[str, Line2D]:
    ax.set(xlabel="log₁₀ prior odds of H1", xlim=actual.x[[0, -1]])
    return {
        "actual": ax.plot(*actual, color=BLUE, label="As given")[0],
        "pav": ax.plot(*best, color=ORANGE, linestyle="--", label="After PAV")[0],
        "neutral": ax.plot(*neutral, color=GREY, linestyle=":", label="LR = 1")[0],
    }


def _finish(ax: Axes, tally: Tally, lines: dict[str, Line2D]) -> Drawing:
    # The legend gets a strip of its own above the curves, since they may run anywhere.
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom, top + 0.11 * (top - bottom))
    ax.legend(fontsize=SMALL_TYPE, loc="upper center", ncols=3, columnspacing=1, framealpha=1)
    count_infinite(ax, tally, "Infinite LRs")
    return Drawing(ax, lines)
