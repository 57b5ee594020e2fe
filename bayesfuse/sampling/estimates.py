"""Bayes factors from draws of a case's log ratio, each with its standard error and diagnostics."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from bayesfuse.arrays import Floats, Ints
from bayesfuse.errors import InputError
from bayesfuse.logs import LN10
from bayesfuse.sampling.case_draws import CaseDraws as CaseDraws
from bayesfuse.sampling.case_draws import Source, by_kind
from bayesfuse.sampling.diagnostics import (
    MAX_DIVERGENCE_RATE,
    MAX_PARETO_K,
    MAX_R_HAT,
    MAX_STRIDE,
    MIN_ESS,
    ess,
    pareto_k,
)
from bayesfuse.sampling.names import CASE_LLR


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
        diverged, stride = self.divergence_rate or 0.0, self.stride or 0.0
        checks = {
            f"R-hat {self.r_hat:.3f} is above {MAX_R_HAT}": self.r_hat <= MAX_R_HAT,
            f"ESS {self.ess:.0f} is below {MIN_ESS}": self.ess >= MIN_ESS,
            f"{diverged:.2%} of the draws diverged": diverged <= MAX_DIVERGENCE_RATE,
            f"Pareto k {self.pareto_k:.2f} is above {MAX_PARETO_K}": self.pareto_k <= MAX_PARETO_K,
            f"steps of {stride:.1f} in the case's LLR are above {MAX_STRIDE:g}": stride <= MAX_STRIDE,
        }
        return tuple(problem for problem, passed in checks.items() if not passed)

    @property
    def reliable(self) -> bool:
        return not self.problems

    def __repr__(self) -> str:
        verdict = "reliable" if self.reliable else f"NOT reliable: {'; '.join(self.problems)}"
        return f"log10 {self.name} = {self.log10:.4f} ± {self.error:.4f} ({self.case_odds} case odds; {verdict})"


@dataclass(frozen=True)
class Mean:
    """The log of a posterior mean, the standard error of that log, and its terms' diagnostics."""

    log: float
    error: float
    ess: float
    pareto_k: float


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
        return odds_ratio(CaseDraws(h1, "H1", case_odds, var_name), CaseDraws(h2, "H2", case_odds, var_name))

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
    return _over_kinds(lambda h2: mean_likelihood_ratio(CaseDraws(h2, "H2", case_odds, var_name)), h2)


def bf_from_training(llr: Source, case_odds: float | None = None, *, var_name: str = CASE_LLR) -> Estimate:
    """The same Bayes factor from the posterior of the training trials alone: E[ζ] / E[1 − ζ] / r.

    Parameters
    ----------
    llr : trace, DataArray, or (chain, draw) array
        Draws of g, the case's natural-log ratio. One posterior serves every case.
    case_odds, var_name
        As in `bf1`.

    Examples
    --------
    >>> g = np.random.default_rng(0).normal(2.3, 1, (4, 1000))
    >>> round(bf_from_training(g).log10, 1)  # less than 2.3 / ln 10, since g is uncertain
    0.8
    """
    draws = CaseDraws(llr, None, case_odds, var_name)
    terms = _chances(draws, 1), _chances(draws, -1)
    zeta, rest = means = [_mean(*each) for each in terms]
    # The two means share their draws, so the error is that of one mean of differences.
    differences = np.exp(terms[0][0] - zeta.log) - np.exp(terms[1][0] - rest.log)
    error = differences.std(ddof=1) / np.sqrt(ess(differences, "mean"))
    return replace(_estimate("BF", zeta.log - rest.log - draws.log_odds, means, [draws]), error=float(error / LN10))


def odds_ratio(h1: CaseDraws, h2: CaseDraws) -> Estimate:
    """`bf1`, for a caller that uses the same draws again."""
    h1.require_partner(h2)
    c, not_b = _mean(*_chances(h2, 1)), _mean(*_chances(h1, -1))
    return _estimate("BF1", c.log - not_b.log - h1.log_odds, [c, not_b], [h1, h2])


def mean_likelihood_ratio(h2: CaseDraws) -> Estimate:
    """`bf2`, for a caller that uses the same draws again."""
    mean = _mean(h2.llr, h2.limits[1])
    return _estimate("BF2", mean.log, [mean], [h2])


def running_estimates(h1: CaseDraws, h2: CaseDraws) -> tuple[Ints, Floats, Floats]:
    """Numbers of draws, and log10 BF1 and BF2 from so many of the first draws, taken across the chains."""
    h1.require_partner(h2)
    most = min(h1.llr.size, h2.llr.size)
    counts = np.unique(np.geomspace(min(100, most), most, 400).round().astype(np.int64))
    c, not_b, ratio = (
        np.logaddexp.accumulate(terms.T.ravel())[counts - 1] - np.log(counts)
        for terms in (_chances(h2, 1)[0], _chances(h1, -1)[0], h2.llr)
    )
    return counts, h1.with_pattern(c - not_b - h1.log_odds) / LN10, h1.with_pattern(ratio) / LN10


def _chances(draws: CaseDraws, sign: int) -> tuple[Floats, float]:
    """ln ζ at each draw, or with a sign of −1 ln(1 − ζ); and the ceiling on that, if the model has a bound.

    1 − ζ is averaged as it stands: subtracting a mean from 1 would give 0 on strong evidence.
    """
    return -np.logaddexp(0, -sign * (draws.llr + draws.log_odds)), 0.0 if np.isfinite(draws.limits[0]) else np.inf


def _mean(log_terms: Floats, ceiling: float) -> Mean:
    top = log_terms.max()
    terms = np.exp(log_terms - top)
    size, mean = ess(terms, "mean"), terms.mean()
    log, error = top + np.log(mean), terms.std(ddof=1) / np.sqrt(size) / mean
    # A tail is harmless if one more draw at its very end would move the mean by less than its error.
    return Mean(log, error, size, -np.inf if ceiling - log < np.log(size * error + 1) else pareto_k(log_terms))


def _estimate(name: str, llr: float, means: list[Mean], traces: list[CaseDraws]) -> Estimate:
    r_hats, sizes = zip(*(trace.r_hat_and_ess for trace in traces), strict=True)
    return Estimate(
        name=name,
        log10=float(traces[0].with_pattern(llr) / LN10),
        error=float(np.linalg.norm([mean.error for mean in means]) / LN10),
        case_odds=traces[0].case_odds,
        r_hat=float(np.max(r_hats)),
        ess=float(np.min([*sizes, *(mean.ess for mean in means)])),
        divergence_rate=_worst(trace.divergences and trace.divergences / trace.llr.size for trace in traces),
        pareto_k=max(mean.pareto_k for mean in means),
        stride=_worst(trace.stride for trace in traces),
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
    return replace(
        parts[0],
        log10=float(-total / LN10),
        error=float(np.linalg.norm(np.exp(logs - total) * [part.error for part in parts])),
        r_hat=float(np.max([part.r_hat for part in parts])),
        ess=float(np.min([part.ess for part in parts])),
        divergence_rate=_worst(part.divergence_rate for part in parts),
        pareto_k=max(part.pareto_k for part in parts),
        stride=_worst(part.stride for part in parts),
    )


def _worst(values: Iterable[float | None]) -> float | None:
    return max((float(value) for value in values if value is not None), default=None)
