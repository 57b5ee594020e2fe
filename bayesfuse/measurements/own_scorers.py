"""A user's function, or scikit-learn-style object, as a scorer of pairs of items."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bayesfuse.arrays import Floats, Ints
from bayesfuse.errors import InputError
from bayesfuse.measurements.pairs import make_pairs
from bayesfuse.numerics.threads import slices

type PairScore = Callable[[Floats, Ints], Floats]  # from items, and (2, pairs) places among them

_BLOCK_NUMBERS = 5_000_000  # of one side of the pairs that are scored at once
_FORMS = (
    "A scorer is a function of two arrays of shape (pairs, features), which returns one score a pair; an object with "
    "fit(items, sources) and either score_pairs(first, second) or transform(items); or a classifier."
)


def learn_own(name: str, scorer: Any, items: Floats, sources: Ints) -> PairScore:
    """An object is copied and then fitted, so the user's own stays as it was."""
    if not hasattr(scorer, "fit"):
        if not callable(scorer):
            raise InputError(f"The scorer {name!r} is no function, and has no fit. {_FORMS}")
        return partial(_both_ways, name, scorer)
    from sklearn.base import clone

    model = clone(scorer, safe=False)
    if hasattr(model, "score_pairs") or hasattr(model, "transform"):
        model.fit(items, sources)
        return partial(_both_ways, name, getattr(model, "score_pairs", partial(_distance, model)))
    if not (hasattr(model, "decision_function") or hasattr(model, "predict_proba")):
        raise InputError(f"The scorer {name!r} has no method that gives a score. {_FORMS}")
    first, second = make_pairs(np.unique(sources, return_inverse=True)[1])
    model.fit(_described(items[first], items[second]), sources[first] == sources[second])
    return partial(_both_ways, name, partial(_decision, model))


def _both_ways(name: str, score: Callable[[Floats, Floats], Any], items: Floats, pairs: Ints) -> Floats:
    """The mean of the scores in the two orders, so that swapping a pair's items changes nothing."""
    scores = np.zeros(pairs.shape[1])
    for block in slices(len(scores), _BLOCK_NUMBERS // items.shape[1] + 1):
        for i, j in (pairs[:, block], pairs[::-1, block]):
            try:
                found = np.asarray(score(items[i], items[j]), dtype=float)
            except (ValueError, TypeError) as error:
                raise InputError(f"The scorer {name!r} failed: {error} {_FORMS}") from error
            if found.shape not in ((len(i),), (len(i), 1)):
                raise InputError(f"The scorer {name!r} gave the shape {found.shape} for {len(i):,} pairs. {_FORMS}")
            if not np.isfinite(found).all():
                raise InputError(f"The scorer {name!r} gave a missing or infinite score. Every pair needs a number.")
            scores[block] += found.ravel() / 2
    return scores


def _distance(transformer: Any, first: Floats, second: Floats) -> Floats:
    return np.asarray(np.linalg.norm(transformer.transform(first) - transformer.transform(second), axis=1))


def _described(first: Floats, second: Floats) -> Floats:
    """A pair as a classifier sees it: how far its items differ, and where they lie."""
    return np.hstack([np.abs(first - second), (first + second) / 2])


def _decision(classifier: Any, first: Floats, second: Floats) -> Any:
    if hasattr(classifier, "decision_function"):
        return classifier.decision_function(_described(first, second))
    return classifier.predict_proba(_described(first, second))[:, 1]
