"""The paper's findings, each put to a test that follows from its wording.

Most findings say that some margins are positive, such as one for each case. The replicates are resampled. A finding
holds if every margin is surely positive, and does not hold if one is surely negative. Otherwise it is inconclusive.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import xarray as xr
from scipy.stats import binomtest

from bayesfuse.arrays import Bools, Floats
from bayesfuse.errors import option
from bayesfuse.studies.bayes_factors.results import bayes_factor, pooled

type Verdict = Literal["holds", "does not hold", "inconclusive", "not tested"]

_DOUBT = 0.025  # that a verdict rests on chance
_RESAMPLES = 1000
_LEAST_REPLICATES = 10  # Fewer say too little of their own spread to be resampled.
_AGREEING = 0.99  # of the replicates


@dataclass(frozen=True)
class Finding:
    """A `claim` of the paper, what was `measured`, and the `verdict`. If that is "not tested", `measured` says why."""

    claim: str
    measured: str
    verdict: Verdict

    @property
    def holds(self) -> bool | None:
        """None if the finding is inconclusive, or was not tested."""
        return {"holds": True, "does not hold": False}.get(self.verdict)


def check_findings(results: xr.Dataset) -> list[Finding]:
    """Every figure is in log10. "Small n" is the smallest third of the sizes."""
    truth = results["log10_lr_true"].values
    sizes = results["size"].values
    errors = bayes_factor(results, "convergence").values - truth[:, None, None]
    small = errors[:, : max(1, len(sizes) // 3)]
    large = bayes_factor(results, "comparison").values[:, None] - truth[:, None, None]
    at_small = f"At small n (up to {sizes[small.shape[1] - 1]})"
    at_large = f"At n1 = {results.n1}, n2 = {results.n2}"
    neutral = np.abs(truth) < 1e-9
    return [
        _converges(errors, sizes),
        _narrowest(at_small, small, neutral),
        _centred(f"{at_small} it is centred on the true LR where that is 1", small[neutral]),
        _conservative(at_small, small[~neutral], truth[~neutral]),
        _estimates_agree(results),
        _wider_than_true(results),
        _centred(f"{at_large} the BF is centred near the true LR", large),
        _conservative(at_large, large[~neutral], truth[~neutral]),
    ]


def _verdict(margins: Callable[[Floats], Floats], values: Floats, *, paired: bool = False) -> Verdict:
    """From values whose last axis is the replicates. `paired` values share their replicates along the first axis."""
    if (count := values.shape[-1]) < _LEAST_REPLICATES:
        return "inconclusive"
    rng = np.random.default_rng(0)
    shape = (1, *values.shape[1:]) if paired else values.shape
    resampled = (np.take_along_axis(values, rng.integers(count, size=shape), axis=-1) for _ in range(_RESAMPLES))
    drawn = np.array([margins(each).ravel() for each in resampled])
    if (np.quantile(drawn, _DOUBT, axis=0) > 0).all():
        return "holds"
    # Any one margin could fail by chance, so they share the doubt.
    return "does not hold" if (np.quantile(drawn, 1 - _DOUBT / drawn.shape[1], axis=0) < 0).any() else "inconclusive"


def _converges(errors: Floats, sizes: Floats) -> Finding:
    """At every x* the RMS error falls at least as n^−1/4, which is half the rate of a consistent estimate."""
    claim = "The BF closes on the true LR as n grows"
    if len(sizes) < 2:
        return Finding(claim, "needs two sizes or more", "not tested")

    def rms(errors: Floats) -> Floats:
        return np.sqrt((errors**2).mean(axis=-1))

    def powers(errors: Floats) -> Floats:
        return np.asarray(np.polyfit(np.log(sizes), np.log(rms(errors).T.clip(1e-300)), 1)[0])

    measured = (
        f"RMS error {_list(rms(errors)[:, 0])} at n = {sizes[0]} and {_list(rms(errors)[:, -1])} at n = {sizes[-1]}; "
        f"it goes as n to the power {_list(powers(errors), 2)}"
    )
    return Finding(claim, measured, _verdict(lambda each: -0.25 - powers(each), errors))


def _narrowest(where: str, errors: Floats, neutral: Bools) -> Finding:
    """The interquartile range, averaged over the sizes, is least at the neutral case."""
    claim = f"{where} it is narrowest where the true LR is 1"
    if neutral.all() or not neutral.any():
        return Finding(claim, "needs a case whose true LR is 1, and another", "not tested")

    def widths(errors: Floats) -> Floats:
        return np.asarray(np.subtract(*np.quantile(errors, [0.75, 0.25], axis=-1)).mean(axis=1))

    verdict = _verdict(lambda each: widths(each)[~neutral] - widths(each)[neutral].min(), errors)
    return Finding(claim, f"interquartile range {_list(widths(errors))}", verdict)


def _centred(claim: str, errors: Floats) -> Finding:
    """At each of these cases, the true LR lies between the quartiles."""
    if not len(errors):
        return Finding(claim, "needs a case whose true LR is 1", "not tested")

    def above(errors: Floats) -> Floats:
        return (errors > 0).mean(axis=(1, 2))

    shares = ", ".join(f"{share:.0%}" for share in above(errors))
    measured = f"median error {_list(np.median(errors, axis=(1, 2)))}; above the true LR in {shares} of the replicates"
    return Finding(claim, measured, _verdict(lambda each: 0.25 - np.abs(above(each) - 0.5), errors))


def _conservative(where: str, errors: Floats, truth: Floats) -> Finding:
    """At each of these cases, the median is nearer 0 than the true log10 LR is."""
    claim = f"{where} its median is nearer 1 than the true LR is, where that is not 1"
    if not len(errors):
        return Finding(claim, "needs a case whose true LR is not 1", "not tested")

    def medians(errors: Floats) -> Floats:
        return np.median(errors, axis=(1, 2)) + truth

    measured = f"medians {_list(medians(errors))} against {_list(truth)}"
    return Finding(claim, measured, _verdict(lambda each: np.abs(truth) - np.abs(medians(each)), errors))


def _estimates_agree(results: xr.Dataset) -> Finding:
    """In 99% of replicates or more they differ by under four of their combined standard errors."""
    claim = "BF1 and BF2 agree"
    if results.sampler != "pymc":
        advice = f"use {option('sampler', 'pymc')}"
        return Finding(claim, f"the exact route computes the one number that both estimate; {advice}", "not tested")
    gaps = np.abs(pooled(results, "log10_bf1") - pooled(results, "log10_bf2"))
    close = gaps < 4 * np.hypot(pooled(results, "log10_bf1_error"), pooled(results, "log10_bf2_error"))
    measured = (
        f"within four standard errors in {close.sum():,} of {len(gaps):,} replicates; "
        f"median difference {np.median(gaps):.4f}, largest {gaps.max():.3f}"
    )
    if close.mean() >= _AGREEING:
        return Finding(claim, measured, "holds")
    surely_fewer = binomtest(int(close.sum()), len(close), _AGREEING, "less").pvalue < _DOUBT
    return Finding(claim, measured, "does not hold" if surely_fewer else "inconclusive")


def _wider_than_true(results: xr.Dataset) -> Finding:
    """At every x* the standard deviation over Algorithm 2's replicates exceeds BF_TRUE's."""
    names = {"BF1": "bf1", "BF2": "bf2"} if results.sampler == "pymc" else {"the BF": "bf_exact"}
    claim = "BF1 and BF2 spread more than BF_TRUE" if len(names) == 2 else "The BF spreads more than BF_TRUE"
    values = np.array([results[f"comparison_log10_{key}"].values for key in ("bf_true", *names.values())])
    if np.isnan(values[0]).all():
        return Finding(claim, "BF_TRUE needs Normal scores", "not tested")

    def ratios(values: Floats) -> Floats:
        return np.asarray(values[1:].std(axis=-1) / values[0].std(axis=-1))

    measured = "; ".join(
        f"sd of {name} over BF_TRUE's {_list(ratio, 2)}" for name, ratio in zip(names, ratios(values), strict=True)
    )
    return Finding(claim, measured, _verdict(lambda each: ratios(each) - 1, values, paired=True))


def _list(values: Iterable[float], digits: int = 3) -> str:
    return ", ".join(f"{value:.{digits}f}" for value in values)
