"""Plots of posterior and predictive draws."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from bayesfuse.arrays import Floats, Ints
from bayesfuse.errors import InputError
from bayesfuse.logs import LN10
from bayesfuse.plots.style import (
    BLACK,
    GREEN,
    H1_COLOUR,
    H2_COLOUR,
    ORANGE,
    SKY,
    SMALL_TYPE,
    Drawing,
    axes_for,
    plain,
)
from bayesfuse.sampling.case_draws import CaseDraws, Source
from bayesfuse.sampling.estimates import bf1, log_chances


def case_posteriors(h1: Source, h2: Source, *, case_odds: float | None = None, ax: Axes | None = None) -> Drawing:
    """The posterior of the case's log10 LR under each label. The two densities cross at the Bayes factor.

    Parameters
    ----------
    h1, h2 : traces, or (chain, draw) arrays
        From `Fusion.sample_augmented`, or any draws that `bf1` takes.
    case_odds : float, optional
        As in `bf1`.
    ax : Axes, optional
        By default, those of a new figure.

    Examples
    --------
    >>> h1, h2 = np.random.default_rng(0).normal(2.3, 0.1, (2, 4, 200))
    >>> case_posteriors(h1, h2)
    Drawing(lines=['H1', 'H2', 'bf1'])
    """
    first, second = CaseDraws(h1, "H1", case_odds), CaseDraws(h2, "H2", case_odds)
    estimate = bf1(first, second)
    ax = axes_for(ax)
    lines = {}
    low, high = np.quantile((np.append(first.llr, second.llr) + first.pattern_llr) / LN10, [0.0005, 0.9995])
    edges = np.linspace(low, high, 50)
    for name, draws, colour, style in (("H1", first, H1_COLOUR, "-"), ("H2", second, H2_COLOUR, "--")):
        density = np.histogram((draws.llr + draws.pattern_llr) / LN10, edges)[0] / draws.llr.size / np.diff(edges)
        middles = (edges[1:] + edges[:-1]) / 2
        (lines[name],) = ax.plot(middles, density, style, color=colour, label=f"Case added as {name}")
    label = f"BF$_1$ ({estimate.case_odds} case odds{'' if estimate.reliable else '; not reliable'})"
    lines["bf1"] = ax.axvline(estimate.log10, color=BLACK, linewidth=1, label=label)
    ax.set_ylim(0, 1.3 * ax.get_ylim()[1])
    ax.set_xlabel(r"$\log_{10}$ LR of the case, $g(x^*)\,/\ln 10$")
    ax.set_ylabel("Posterior density")
    ax.legend(fontsize=SMALL_TYPE, loc="upper right", framealpha=1)
    return Drawing(ax, lines)


def running_bayes_factors(
    h1: Source, h2: Source, log10_exact: float | None = None, *, case_odds: float | None = None, ax: Axes | None = None
) -> Drawing:
    """BF1 and BF2 as draws accumulate. Jumps show a mean that rests on a few draws in a tail.

    Parameters
    ----------
    h1, h2 : traces, or (chain, draw) arrays
        From `Fusion.sample_augmented`, or any draws that `bf1` takes.
    log10_exact : float, optional
        A value to draw as a level line, such as `Fusion.log10_bf` gives.
    case_odds : float, optional
        As in `bf1`.
    ax : Axes, optional
        By default, those of a new figure.

    Examples
    --------
    >>> h1, h2 = np.random.default_rng(0).normal(2.3, 0.1, (2, 4, 200))
    >>> running_bayes_factors(h1, h2, log10_exact=1.0)
    Drawing(lines=['bf1', 'bf2', 'exact'])
    """
    draws = CaseDraws(h1, "H1", case_odds), CaseDraws(h2, "H2", case_odds)
    counts, first, second = _running_estimates(*draws)
    ax = axes_for(ax)
    lines = {
        "bf1": ax.plot(counts, first, color=ORANGE, label="BF$_1$")[0],
        "bf2": ax.plot(counts, second, "--", color=GREEN, label="BF$_2$")[0],
    }
    if log10_exact is not None:
        lines["exact"] = ax.axhline(log10_exact, color=BLACK, linewidth=1, label="BF")
    ax.set_xscale("log")
    ax.set_xlabel("Draws under each label")
    ax.set_ylabel(rf"$\log_{{10}}$ BF ({draws[0].case_odds} case odds)")
    ax.legend(fontsize=SMALL_TYPE)
    return Drawing(ax, lines)


def predictive_check(
    trace: xr.DataTree, scores: ArrayLike, group: str = "posterior_predictive", *, ax: Axes | None = None
) -> Drawing:
    """The share of H1 trials in each tenth of `scores`, against the labels that the model predicts.

    Parameters
    ----------
    trace : DataTree
        From `pm.sample_posterior_predictive` or `pm.sample_prior_predictive` on `pymc_model()`.
    scores : (n,) array-like
        One number for each training trial.
    group : "posterior_predictive" or "prior_predictive"
    ax : Axes, optional
        By default, those of a new figure.

    Examples
    --------
    A trace with just the parts that the plot reads:

    >>> rng, scores = np.random.default_rng(0), np.linspace(-3, 3, 50)
    >>> labels = (rng.logistic(size=(101, 50)) < scores).astype(int)
    >>> observed = xr.Dataset({"label": ("trial", labels[0])})
    >>> predicted = xr.Dataset({"label": (("draw", "trial"), labels[1:])})
    >>> trace = xr.DataTree.from_dict({"observed_data": observed, "posterior_predictive": predicted})
    >>> predictive_check(trace, scores)
    Drawing(lines=['observed'])
    """
    if group not in trace:
        raise InputError(f"The trace has no group {group!r}; its groups are {list(trace)}.")
    observed = trace.observed_data["label"].values
    values = np.asarray(scores, dtype=float)
    if values.shape != observed.shape:
        raise InputError(f"Give one score for each of the {len(observed)} trials, not shape {values.shape}.")
    predicted = trace[group]["label"].transpose(..., "trial").values.reshape(-1, len(observed))
    bins = np.unique(np.digitize(values, np.quantile(values, np.linspace(0, 1, 11)[1:-1])), return_inverse=True)[1]
    averaging = np.eye(bins.max() + 1)[bins] / np.bincount(bins)
    places = values @ averaging
    shares = predicted @ averaging
    ax = axes_for(ax)
    kind = group.replace("_", " ")
    for tail, shade, width in ((0.05, 0.25, "90%"), (0.25, 0.55, "50%")):
        band = np.quantile(shares, [tail, 1 - tail], axis=0)
        ax.fill_between(places, *band, color=SKY, alpha=shade, linewidth=0, label=f"{width} {kind}")
    (line,) = ax.plot(places, observed @ averaging, "o", color=BLACK, label="Observed")
    ax.set_xlabel(f"{plain(getattr(scores, 'name', None) or 'Score')}, mean of each tenth of the trials")
    ax.set_ylabel("Share of H1 trials")
    ax.legend(fontsize=SMALL_TYPE, loc="upper left")
    return Drawing(ax, {"observed": line})


def _running_estimates(h1: CaseDraws, h2: CaseDraws) -> tuple[Ints, Floats, Floats]:
    """Numbers of draws, and log10 BF1 and BF2 from so many of the first draws, taken across the chains."""
    h1.require_partner(h2)
    most = min(h1.llr.size, h2.llr.size)
    counts = np.unique(np.geomspace(min(100, most), most, 400).round().astype(np.int64))
    c, not_b, ratio = (
        np.logaddexp.accumulate(terms.T.ravel())[counts - 1] - np.log(counts)
        for terms in (log_chances(h2, 1)[0], log_chances(h1, -1)[0], h2.llr)
    )
    return counts, h1.with_pattern(c - not_b - h1.log_odds) / LN10, h1.with_pattern(ratio) / LN10
