"""The paper's findings, each put to a test that follows from its wording."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.stats import binomtest

from bayesfuse.arrays import Bools, Floats
from bayesfuse.errors import option
from bayesfuse.studies.bayes_factors.results import bayes_factor, pooled

# A sign test at this level says that a median differs from the true LR by more than chance.
_LEVEL = 0.01


@dataclass(frozen=True)
class Finding:
    """`holds` is None when this run cannot test the claim; `measured` then says why."""

    claim: str
    measured: str
    holds: bool | None

    @property
    def verdict(self) -> str:
        return {True: "holds", False: "does not hold", None: "not tested"}[self.holds]


def check_findings(results: xr.Dataset) -> list[Finding]:
    """Every figure is in log10. "Small n" is the smallest third of the sizes."""
    truth = results["log10_lr_true"]
    errors = bayes_factor(results, "convergence") - truth
    small = errors.isel(size=slice(max(1, errors.sizes["size"] // 3)))
    large = bayes_factor(results, "comparison") - truth
    at_small = f"At small n (up to {small['size'].values[-1]})"
    at_large = f"At n1 = {results.n1}, n2 = {results.n2}"
    return [
        _converges(errors),
        _narrowest(at_small, small, truth),
        _centred(at_small, small, truth),
        _conservative(at_small, small, truth),
        _estimates_agree(results),
        _wider_than_true(results),
        _surrounds_truth(at_large, large),
        _conservative(at_large, large, truth),
    ]


def _converges(errors: xr.DataArray) -> Finding:
    """At every x* the RMS error falls at least as n^−1/4, which is half the rate of a consistent estimate."""
    claim = "The BF closes on the true LR as n grows"
    sizes = errors["size"].values
    if len(sizes) < 2:
        return Finding(claim, "needs two sizes or more", None)
    rms = np.sqrt((errors**2).mean("replicate").values)
    powers = np.polyfit(np.log(sizes), np.log(rms.T), 1)[0]
    measured = (
        f"RMS error {_list(rms[:, 0])} at n = {sizes[0]} and {_list(rms[:, -1])} at n = {sizes[-1]}; "
        f"it goes as n to the power {_list(powers, 2)}"
    )
    return Finding(claim, measured, bool((powers <= -0.25).all()))


def _narrowest(where: str, errors: xr.DataArray, truth: xr.DataArray) -> Finding:
    """The interquartile range, averaged over the sizes, is least at the neutral case."""
    claim, neutral = f"{where} it is narrowest where the true LR is 1", _is_neutral(truth)
    if neutral.all() or not neutral.any():
        return Finding(claim, "needs a case whose true LR is 1, and another", None)
    lower, upper = np.quantile(errors.values, [0.25, 0.75], axis=-1)
    widths = (upper - lower).mean(axis=1)
    return Finding(claim, f"interquartile range {_list(widths)}", bool(neutral[widths.argmin()]))


def _centred(where: str, errors: xr.DataArray, truth: xr.DataArray) -> Finding:
    """A sign test cannot tell the median from the true LR."""
    claim, neutral = f"{where} it is centred on the true LR where that is 1", _is_neutral(truth)
    if not neutral.any():
        return Finding(claim, "needs a case whose true LR is 1", None)
    values = errors.values[neutral].ravel()
    p = _sign_test(values)
    return Finding(claim, f"median {np.median(values):.3f} against 0 (sign test p = {p:.2g})", p >= _LEVEL)


def _conservative(where: str, errors: xr.DataArray, truth: xr.DataArray) -> Finding:
    """At every case but the neutral one, the median is nearer 0 than the true log10 LR is."""
    claim, away = (
        f"{where} its median is nearer 1 than the true LR is, where that is not 1",
        ~_is_neutral(truth),
    )
    if not away.any():
        return Finding(claim, "needs a case whose true LR is not 1", None)
    values, true = errors.values[away].reshape(away.sum(), -1), truth.values[away]
    medians = np.median(values, axis=1) + true
    nearer = np.abs(medians) < np.abs(true)
    clear = np.array([_sign_test(row) < _LEVEL for row in values])
    measured = (
        f"medians {_list(medians)} against {_list(true)}: nearer at {nearer.sum()} of {len(true)}; beyond "
        f"chance, nearer at {(clear & nearer).sum()} and farther at {(clear & ~nearer).sum()}"
    )
    return Finding(claim, measured, bool(nearer.all()))


def _estimates_agree(results: xr.Dataset) -> Finding:
    """In 99% of replicates or more they differ by under four of their combined standard errors."""
    claim = "BF1 and BF2 agree"
    if results.sampler != "pymc":
        advice = f"use {option('sampler', 'pymc')}"
        return Finding(claim, f"the exact route computes the one number that both estimate; {advice}", None)
    gaps = np.abs(pooled(results, "log10_bf1") - pooled(results, "log10_bf2"))
    close = gaps < 4 * np.hypot(pooled(results, "log10_bf1_error"), pooled(results, "log10_bf2_error"))
    measured = (
        f"within four standard errors in {close.sum():,} of {len(gaps):,} replicates; "
        f"median difference {np.median(gaps):.4f}, largest {gaps.max():.3f}"
    )
    return Finding(claim, measured, bool(close.mean() >= 0.99))


def _wider_than_true(results: xr.Dataset) -> Finding:
    """At every x* the standard deviation over Algorithm 2's replicates exceeds BF_TRUE's."""
    names = {"BF1": "bf1", "BF2": "bf2"} if results.sampler == "pymc" else {"the BF": "bf_exact"}
    reference = results["comparison_log10_bf_true"].values.std(axis=1)
    ratios = {name: results[f"comparison_log10_{key}"].values.std(axis=1) / reference for name, key in names.items()}
    claim = "BF1 and BF2 spread more than BF_TRUE" if len(names) == 2 else "The BF spreads more than BF_TRUE"
    measured = "; ".join(f"sd of {name} over BF_TRUE's {_list(ratio, 2)}" for name, ratio in ratios.items())
    return Finding(claim, measured, all((ratio > 1).all() for ratio in ratios.values()))


def _surrounds_truth(where: str, errors: xr.DataArray) -> Finding:
    """At every x* the true LR lies inside the box, between the quartiles."""
    lower, median, upper = np.quantile(errors.values, [0.25, 0.5, 0.75], axis=-1)
    inside = (lower <= 0) & (upper >= 0)
    measured = f"median error {_list(median)}; true LR between the quartiles at {inside.sum()} of {len(inside)}"
    return Finding(f"{where} the BF is centred near the true LR", measured, bool(inside.all()))


def _is_neutral(truth: xr.DataArray) -> Bools:
    return np.asarray(np.abs(truth.values) < 1e-9)


def _sign_test(errors: Floats) -> float:
    return float(binomtest(int((errors > 0).sum()), len(errors)).pvalue)


def _list(values: Iterable[float], digits: int = 3) -> str:
    return ", ".join(f"{value:.{digits}f}" for value in values)
