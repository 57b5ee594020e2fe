"""Bayes factors from draws of a case's log ratio, each with its standard error and diagnostics."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import filterfalse
from typing import NoReturn

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError
from bayesfuse.logs import LN10, refuse_float
from bayesfuse.sampling.case_draws import CaseDraws, Source, by_kind, read
from bayesfuse.sampling.diagnostics import MAX_DIVERGENCE_RATE, MAX_STRIDE, ess, pareto_k
from bayesfuse.sampling.names import CASE_LLR

MAX_R_HAT = 1.01
MIN_ESS = 400
# Above this the terms behave as if they had no variance, and a standard error of their mean is too small.
MAX_PARETO_K = 0.5


@dataclass(frozen=True)
class Estimate:
    """A Bayes factor from draws. The diagnostics are the worst over the traces, coefficients and averaged terms.

    Attributes
    ----------
    name, case_odds : str
        Which estimator it is, and the case odds that it is for.
    log10, error : float
        The value, and one Monte Carlo standard error of it.
    r_hat, ess, pareto_k : float
        The chains' disagreement, the effective sample size, and the tail shape of the averaged terms.
    divergence_rate, stride : float or None
        The share of divergent draws, and a sampler step's length in the case's LLR. None without sampler statistics.
    """

    name: str
    log10: float
    error: float
    case_odds: str
    r_hat: float
    ess: float
    divergence_rate: float | None
    pareto_k: float
    stride: float | None

    @property
    def problems(self) -> tuple[str, ...]:
        """Each diagnostic that fails. One that could not be computed fails too."""
        diverged = self.divergence_rate or 0.0
        stride = self.stride or 0.0
        checks = {
            f"R-hat {self.r_hat:.3f} is above {MAX_R_HAT}": self.r_hat <= MAX_R_HAT,
            f"ESS {self.ess:.0f} is below {MIN_ESS}": self.ess >= MIN_ESS,
            f"{diverged:.2%} of the draws diverged": diverged <= MAX_DIVERGENCE_RATE,
            f"Pareto k {self.pareto_k:.2f} is above {MAX_PARETO_K}": self.pareto_k <= MAX_PARETO_K,
            f"steps of {stride:.1f} in the case's LLR are above {MAX_STRIDE:g}": stride <= MAX_STRIDE,
        }
        return tuple(filterfalse(checks.get, checks))

    @property
    def reliable(self) -> bool:
        return not self.problems

    def __float__(self) -> NoReturn:
        refuse_float()

    def __repr__(self) -> str:
        verdict = "reliable" if self.reliable else f"NOT reliable: {'; '.join(self.problems)}"
        return f"log10 {self.name} = {self.log10:.4f} ± {self.error:.4f} ({self.case_odds} case odds; {verdict})"


def bf1(h1: Source, h2: Source, case_odds: float | None = None, *, var_name: str = CASE_LLR) -> Estimate:
    """The posterior odds over the case odds r (Eq. 9 and 12): E0[ζ] / E1[1 − ζ] / r, with ζ = sigmoid(g + ln r).

    Parameters
    ----------
    h1, h2 : traces, DataArrays, or (chain, draw) arrays
        Draws of g, the case's natural-log ratio without any offset, with the case added as H1 and as H2.
    case_odds : float
        The r that the case's row had in sampling. By default that which the traces record, or else 1.
    var_name : str
        The name of g in a trace's posterior.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> h1, h2 = rng.normal(2.3, 0.1, (2, 4, 1000))
    >>> round(bf1(h1, h2).log10, 1)
    1.0
    """

    def estimate(h1: Source, h2: Source) -> Estimate:
        first = read(h1, "H1", case_odds, var_name)
        second = read(h2, "H2", case_odds, var_name)
        first.require_partner(second)
        c = _mean(second, *log_chances(second, 1))
        not_b = _mean(first, *log_chances(first, -1))
        log10 = first.with_pattern(LN10 * (c.log10 - not_b.log10) - first.log_odds) / LN10
        return _from_parts([c, not_b], "BF1", log10, np.hypot(c.error, not_b.error))

    return _over_kinds(estimate, h1, h2)


def bf2(h2: Source, case_odds: float | None = None, *, var_name: str = CASE_LLR) -> Estimate:
    """The mean of the likelihood ratio with the case added as H2 (Eq. 14): E0[exp g].

    Parameters
    ----------
    h2 : trace, DataArray, or (chain, draw) array
        Draws of g, the case's natural-log ratio, with the case added as H2.
    case_odds, var_name
        As in `bf1`.

    Examples
    --------
    >>> round(bf2(np.random.default_rng(0).normal(2.3, 0.1, (4, 1000))).log10, 1)
    1.0
    """

    def estimate(h2: Source) -> Estimate:
        draws = read(h2, "H2", case_odds, var_name)
        mean = _mean(draws, draws.llr, draws.limits[1])
        return _from_parts([mean], "BF2", draws.with_pattern(LN10 * mean.log10) / LN10, mean.error)

    return _over_kinds(estimate, h2)


def bf_from_training(llr: Source, case_odds: float | None = None, *, var_name: str = CASE_LLR) -> Estimate:
    """The same Bayes factor from the posterior of the training trials alone: E[ζ] / E[1 − ζ] / r.

    Parameters
    ----------
    llr : trace, DataArray, or (chain, draw) array
        Draws of g, the case's natural-log ratio, as from `Fusion.sample(case=…)`. One posterior serves every case.
    case_odds, var_name
        As in `bf1`.

    Examples
    --------
    >>> g = np.random.default_rng(0).normal(2.3, 1, (4, 1000))
    >>> round(bf_from_training(g).log10, 1)  # less than 2.3 / ln 10, since g is uncertain
    0.8
    """
    return _over_kinds(partial(_from_training, case_odds=case_odds, var_name=var_name), llr)


def _from_training(source: Source, case_odds: float | None, var_name: str) -> Estimate:
    draws = CaseDraws(source, None, case_odds, var_name)
    terms = log_chances(draws, 1), log_chances(draws, -1)
    zeta, rest = means = [_mean(draws, *each) for each in terms]
    # The two means share their draws, so the error is that of one mean of differences.
    differences = np.exp(terms[0][0] - LN10 * zeta.log10) - np.exp(terms[1][0] - LN10 * rest.log10)
    error = differences.std(ddof=1) / np.sqrt(ess(differences, "mean"))
    llr = draws.with_pattern(LN10 * (zeta.log10 - rest.log10) - draws.log_odds)
    return _from_parts(means, "BF", llr / LN10, error / LN10)


def log_chances(draws: CaseDraws, sign: int) -> tuple[Floats, float]:
    """ln ζ at each draw, or with a sign of −1 ln(1 − ζ); and the ceiling on that, if the model has a bound.

    1 − ζ is averaged as it stands: subtracting a mean from 1 would give 0 on strong evidence.
    """
    return -np.logaddexp(0, -sign * (draws.llr + draws.log_odds)), 0.0 if np.isfinite(draws.limits[0]) else np.inf


def _mean(draws: CaseDraws, log_terms: Floats, ceiling: float) -> Estimate:
    """The posterior mean of some terms of these draws."""
    terms = np.exp(log_terms - (top := log_terms.max()))
    size = ess(terms, "mean")
    mean = terms.mean()
    log = top + np.log(mean)
    error = terms.std(ddof=1) / np.sqrt(size) / mean
    # A tail is harmless if one more draw at its very end would move the mean by less than its error.
    k = -np.inf if ceiling - log < np.log(size * error + 1) else pareto_k(log_terms)
    r_hat, least = draws.r_hat_and_ess
    diverged = draws.divergences and draws.divergences / draws.llr.size
    diagnostics = r_hat, np.minimum(least, size), diverged, k, draws.stride
    return Estimate("mean", log / LN10, error / LN10, draws.case_odds, *diagnostics)


def _from_parts(parts: list[Estimate], name: str, log10: Floats | float, error: Floats | float) -> Estimate:
    """A value that was worked out from these parts has the worst of their diagnostics."""
    return Estimate(
        name=name,
        log10=float(log10),
        error=float(error),
        case_odds=parts[0].case_odds,
        r_hat=float(np.max([part.r_hat for part in parts])),
        ess=float(np.min([part.ess for part in parts])),
        divergence_rate=_worst(part.divergence_rate for part in parts),
        pareto_k=max(part.pareto_k for part in parts),
        stride=_worst(part.stride for part in parts),
    )


def _over_kinds(estimate: Callable[..., Estimate], *sources: Source) -> Estimate:
    """With kinds of H2, 1 / BF = Σ share / (the Bayes factor against that kind)."""
    trees = [by_kind(source) for source in sources]
    if not any(trees):
        return estimate(*sources)
    shares, *others = ({name: trace.attrs["share"] for name, trace in tree.items()} for tree in trees)
    if any(other != shares for other in others):
        raise InputError("The two traces have different kinds of H2, or shares. Take both from one sample_augmented.")
    parts = [estimate(*(tree[name] for tree in trees)) for name in shares]
    logs = np.log(list(shares.values())) - LN10 * np.array([part.log10 for part in parts])
    total = np.logaddexp.reduce(logs)
    error = np.linalg.norm(np.exp(logs - total) * [part.error for part in parts])
    return _from_parts(parts, parts[0].name, -total / LN10, float(error))


def _worst(values: Iterable[float | None]) -> float | None:
    return max((float(value) for value in values if value is not None), default=None)
