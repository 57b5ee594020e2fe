"""Where one class's training trials run out while the other's go on, so that only the model's shape gives a value."""

import numpy as np

from bayesfuse.arrays import Bools, Floats
from bayesfuse.spec.regression import Regression

_FEW = 5  # independent trials


def thin_ends(regression: Regression) -> Floats:
    """(class, end, system): the scores below which, and above which, H1 and then H2 has only a few trials.

    An end is infinite if the other class does not reach as far. It is never short of the other class's median, since
    the scores between the two classes' bulks lie in no tail.
    """
    systems = len(regression.form.systems)
    ends = np.empty((2, 2, systems))
    shares = np.minimum(_FEW / regression.form.counts.sum(axis=0), 0.5)
    for system in range(systems):
        h1, h2 = regression.trials.sorted_classes(system)
        for place, (own, other) in enumerate([(h1, h2), (h2, h1)]):
            few = min(round(shares[place] * len(own)), len(own) - 1)
            middle = other[len(other) // 2]
            ends[place, 0, system] = min(own[few], middle) if other[0] <= own[few] else -np.inf
            ends[place, 1, system] = max(own[-1 - few], middle) if other[-1] >= own[-1 - few] else np.inf
    return ends


def beyond_favoured_class(ends: Floats, scores: Floats, llr: Floats) -> Bools:
    """(cases, systems): which scores lie beyond the `thin_ends` of the class that their case's value favours."""
    favoured = ends[(llr < 0).astype(int)]
    return np.asarray(((scores < favoured[:, 0]) | (scores > favoured[:, 1])) & (llr != 0)[:, None])
