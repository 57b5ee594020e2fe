"""H2 as a mixture of kinds: 1 / BF = Σ share / (the Bayes factor against that kind)."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError, option
from bayesfuse.trials.context import as_spelled_in

_ROUNDING = 0.0101  # thirds typed as 0.33 sum to this near 1


def kind_shares(counts: Mapping[str, int], given: Mapping[str, float]) -> dict[str, float]:
    """Each kind's share of H2. Those that are not given split the rest as the training set does."""
    if given and not counts:
        raise InputError(
            f"Shares of kinds were given, but the model has no kinds of H2. Fit it with {option('kinds')}."
        )
    given = {as_spelled_in(counts, kind): share for kind, share in given.items()}
    if unknown := [kind for kind in given if kind not in counts]:
        raise InputError(f"A share names the kind {unknown[0]!r}, but the kinds are {', '.join(counts)}.")
    rest, others = 1 - sum(given.values()), sum(count for kind, count in counts.items() if kind not in given)
    if rest < -_ROUNDING or (given and not others and rest > _ROUNDING):
        raise InputError(f"The shares of the kinds must sum to 1, not {1 - rest:g}.")
    shares = {kind: given[kind] if kind in given else max(rest, 0) * count / others for kind, count in counts.items()}
    return {kind: share / sum(shares.values()) for kind, share in shares.items()}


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
    return np.asarray(np.sum([share * np.exp(mixed - llr) * error for share, llr, error in parts if share], axis=0))
