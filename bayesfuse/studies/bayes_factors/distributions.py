"""SciPy's distributions as the truth of a study: their draws, their ratio, and their names."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError
from bayesfuse.logs import LN10

_CASE_LEVELS = (0.1, 0.3, 0.5, 0.7, 0.9)


@dataclass(frozen=True)
class Truth:
    """The distributions of the scores under H1 and under H2."""

    h1: Any
    h2: Any

    def __post_init__(self) -> None:
        try:
            first, second = self.draw((3, 3), np.random.default_rng(0))
            if first.shape == second.shape:
                self.log10_ratio(first)
        except (AttributeError, TypeError, ValueError) as error:
            example = "such as scipy.stats.norm(1.5, 1) or scipy.stats.Normal(mu=1.5)"
            raise InputError(f"h1 and h2 must both be frozen SciPy distributions, {example} ({error}).") from None
        if first.shape != second.shape:
            raise InputError(f"h1 and h2 must have equally many scores, not {first.shape[1]} and {second.shape[1]}.")

    def draw(self, counts: tuple[int, int], rng: np.random.Generator) -> tuple[Floats, Floats]:
        """(trials, systems) scores of each class."""
        return _draw(self.h1, counts[0], rng), _draw(self.h2, counts[1], rng)

    def log10_ratio(self, cases: Floats) -> Floats:
        """At each row."""
        densities = map(_log_density, (self.h1, self.h2))
        first, second = (np.array([density(case) for case in cases]).reshape(len(cases)) for density in densities)
        with np.errstate(invalid="ignore"):
            return np.asarray((first - second) / LN10)

    def suits(self, cases: Floats) -> bool:
        """Whether these cases of one score are possible, lie among the usual scores, and span at least half of them."""
        drawn = self._usual_scores()
        if drawn.shape[1] > 1 or not np.isfinite(self.log10_ratio(cases[:, None])).all():
            return False
        spanned = (drawn >= cases.min()) & (drawn <= cases.max())
        return bool(drawn.min() <= cases.min() and cases.max() <= drawn.max() and spanned.mean() >= 0.5)

    def _usual_scores(self) -> Floats:
        return np.vstack(self.draw((200, 200), np.random.default_rng(0)))

    def typical_cases(self) -> Floats:
        """Up to five cases from both classes, from one that favours H2 to one that favours H1."""
        drawn = self._usual_scores()
        drawn = drawn.round(3 - min(int(np.log10(drawn.std(axis=0).min() or 1)), 0))
        ratios = self.log10_ratio(drawn)
        ranked = drawn[np.argsort(ratios)][np.isfinite(np.sort(ratios))]
        if not len(ranked):
            raise InputError("h1 and h2 do not overlap, so the true ratio is nowhere finite.")
        return np.unique(ranked[(len(ranked) * np.array(_CASE_LEVELS)).astype(int)], axis=0)

    @property
    def gaussian(self) -> tuple[Floats, Floats] | None:
        """The (2, d) means and (2, d, d) covariances, if both distributions are Normal."""
        both = self.h1, self.h2
        if all(isinstance(getattr(each, "dist", each), type(stats.norm) | stats.Normal) for each in both):
            variances = [each.var() if hasattr(each, "rvs") else each.variance() for each in both]
            return np.array([[each.mean()] for each in both]), np.reshape(variances, (2, 1, 1))
        if all(isinstance(each, type(stats.multivariate_normal())) for each in both):
            return np.array([each.mean for each in both]), np.array([each.cov for each in both])
        return None

    @property
    def checksum(self) -> str:
        """Of some draws, since SciPy has no general way to ask for a distribution's parameters."""
        drawn = np.vstack(self.draw((10, 10), np.random.default_rng(0)))
        return hashlib.sha256(" ".join(f"{score:.6g}" for score in drawn.ravel()).encode()).hexdigest()[:16]

    def __str__(self) -> str:
        return f"H1 {_name(self.h1)}, H2 {_name(self.h2)}"


def _draw(distribution: Any, count: int, rng: np.random.Generator) -> Floats:
    is_frozen = hasattr(distribution, "rvs")
    drawn = distribution.rvs(size=count, random_state=rng) if is_frozen else distribution.sample(count, rng=rng)
    return np.asarray(drawn, dtype=float).reshape(count, -1)


def _log_density(distribution: Any) -> Any:
    """A discrete distribution has a mass function in its place. SciPy's newer kinds have both, of which one is idle."""
    (score,) = _draw(distribution, 1, np.random.default_rng(0))
    is_discrete = hasattr(distribution, "pmf") and distribution.pmf(score) > 0
    return distribution.logpmf if is_discrete else distribution.logpdf


def _name(distribution: Any) -> str:
    if not hasattr(distribution, "rvs"):
        return " ".join(str(distribution).split())
    if not hasattr(distribution, "dist"):
        return type(distribution).__name__.removesuffix("_frozen")
    given = [*map(str, distribution.args), *(f"{name}={value}" for name, value in distribution.kwds.items())]
    return f"{distribution.dist.name}({', '.join(given)})"
