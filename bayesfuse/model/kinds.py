"""H2 as a mixture of kinds: 1 / BF = Σ share / (the Bayes factor against that kind)."""

from collections.abc import Sequence

import numpy as np

from bayesfuse.arrays import Floats


def mix(shares: Sequence[float], llrs: Sequence[Floats]) -> Floats:
    """The natural-log Bayes factor against the mixture, from those against each kind."""
    if len(llrs) == 1:
        return llrs[0]
    terms = [np.log(share) - llr for share, llr in zip(shares, llrs, strict=True) if share]
    # The shares sum to 1 only within rounding, which must not turn "no evidence" into a trace of it.
    return np.asarray(np.clip(-np.logaddexp.reduce(terms), np.min(llrs, axis=0), np.max(llrs, axis=0)))


def mix_errors(shares: Sequence[float], llrs: Sequence[Floats], errors: Sequence[Floats], mixed: Floats) -> Floats:
    """The numerical error of `mix`: each kind's, by its part in the sum."""
    if len(llrs) == 1 or not np.any(errors):  # Exact values may be infinite.
        return errors[0]
    parts = zip(shares, llrs, errors, strict=True)
    return np.sum([share * np.exp(mixed - llr) * error for share, llr, error in parts if share], axis=0)
