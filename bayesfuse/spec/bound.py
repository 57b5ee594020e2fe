"""The bound on a case's ratio: no training set shows what happens once in many times its size.

With probability ε a case of one class scores like the other. So the case's row, and no other, takes
g′ = ln(((1 − ε1) e^g + ε1) / ((1 − ε2) + ε2 e^g)) in place of g.
"""

import numpy as np

from bayesfuse.arrays import Floats

# Among as many new trials as a class has in training, this many are expected to score like the other class.
_UNSEEN_TRIALS = 0.1


def crossover_rates(counts: Floats) -> Floats:
    """(…, 2): ε1 and ε2, from the effective numbers of H1 and H2 trials."""
    return _UNSEEN_TRIALS / (counts + 1)


def llr_limits(rates: Floats) -> Floats:
    """(…, 2): the least and the greatest g′. Rates of 0 leave it unbounded."""
    first, second = rates[..., 0], rates[..., 1]
    with np.errstate(divide="ignore"):
        return np.stack([np.log(first) - np.log1p(-second), np.log1p(-first) - np.log(second)], axis=-1)


def bounded_llr(llr: Floats, rates: Floats) -> Floats:
    """g′, for rates (…, 2) that broadcast against `llr`."""
    first, second = rates[..., 0], rates[..., 1]
    with np.errstate(divide="ignore"):
        under_h1 = np.logaddexp(np.log1p(-first) + llr, np.log(first))
        return under_h1 - np.logaddexp(np.log1p(-second), np.log(second) + llr)


def unbounded_log_odds(log_case_odds: Floats, rates: Floats) -> Floats:
    """The log case odds at which the Bayes factor of g, passed through `bounded_llr`, is the Bayes factor of g′.

    The case's chance of H1 under g′ is a straight-line function of sigmoid(g + this). So the engines need only
    the posterior mean of a sigmoid, with or without a bound.
    """
    odds = np.exp(log_case_odds)
    first = rates[..., 0]
    second = rates[..., 1]
    return np.log((odds * (1 - first) + second) / (odds * first + 1 - second))


def within_bound(llr: Floats, error: Floats, rates: Floats) -> tuple[Floats, Floats]:
    """A Bayes factor of the unbounded ratio and its error, as those of the bounded ratio."""
    if not rates.any():
        return llr, error
    # The bound flattens toward its ends, so the error is largest on the side of the weaker evidence.
    value = bounded_llr(llr, rates)
    return value, np.abs(value - bounded_llr(llr - np.copysign(error, llr - np.log(rates[0] / rates[1]) / 2), rates))
