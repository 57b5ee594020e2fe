"""Trials sorted once. Every metric then takes time and memory in proportion to their number."""

from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from bayesfuse.arrays import Bools, Floats
from bayesfuse.errors import InputError
from bayesfuse.metrics.bounds import Bounds, empirical_bounds, invariance_verification
from bayesfuse.metrics.calibration import pav_deviation
from bayesfuse.metrics.costs import Costs, mean_bits
from bayesfuse.metrics.inputs import independent_trials, labelled_values, spoof_mask
from bayesfuse.metrics.roc import Roc
from bayesfuse.trials.kinds import kind_column
from bayesfuse.trials.scores import refuse_misaligned
from bayesfuse.trials.sources import source_codes, trial_units

type EerMethod = Literal["convex_hull", "empirical"]


class ErrorRates(NamedTuple):
    """The false acceptance rate of H2 trials and the false rejection rate of H1 trials, as fractions."""

    far: float
    frr: float


class Misleading(NamedTuple):
    """The fraction of H1 trials with an LR below 1, and of H2 trials with an LR above 1."""

    h1: float
    h2: float


@dataclass(frozen=True, eq=False)
class Tally:
    """The distinct values in ascending order, with the number (or weight) of H1 and H2 trials at each.

    Make one with `Tally.of`, whose arguments are as in `summarise`. Ties are pooled, so no metric depends on the order
    of rows. The methods match the functions of `bayesfuse.metrics`; those that judge calibration need natural-log LRs.

    Attributes
    ----------
    values, h1, h2 : (distinct values,) arrays
    spoofs : (distinct values,) array or None
        The part of `h2` that is spoofed, for the a-DCF.
    effective : (float, float) or None
        The numbers of independent trials that the classes are worth, for the bounds.

    Examples
    --------
    >>> tally = Tally.of([1, 1, 0, 0], [1, 3, 0, 2])
    >>> tally.counts, tally.eer()
    ((2.0, 2.0), 0.25)
    """

    values: Floats
    h1: Floats
    h2: Floats
    spoofs: Floats | None = None
    effective: tuple[float, float] | None = None

    @classmethod
    def of(
        cls,
        labels: ArrayLike,
        values: ArrayLike,
        *,
        positive: object = None,
        sources: ArrayLike | None = None,
        kinds: ArrayLike | None = None,
    ) -> Self:
        """Tally labelled scores or LLRs."""
        is_h1, column = labelled_values(labels, values, positive)
        refuse_misaligned(values, labels, kinds, *(sources if isinstance(sources, tuple) else [sources]))
        units = None if sources is None else trial_units(source_codes(sources), is_h1)[0]
        effective = None if units is None else independent_trials(is_h1, column, units)
        is_spoof = None if kinds is None else spoof_mask(kind_column(kinds, is_h1))
        return replace(cls._sorted(is_h1, column, is_spoof), effective=effective)

    @classmethod
    def _sorted(cls, is_h1: Bools, column: Floats, is_spoof: Bools | None) -> Self:
        h1_values = column[is_h1]
        spoofed = None if is_spoof is None else column[is_spoof]
        # Sorting values is many times quicker than sorting row numbers, and ordered look-ups stay in cache.
        column.sort()
        edges = np.flatnonzero(np.concatenate([[True], column[1:] != column[:-1], [True]]))
        column = column[edges[:-1]]
        total = np.subtract(edges[1:], edges[:-1], dtype=float)
        del edges

        def count(some: Floats) -> Floats:
            counts = np.zeros(len(column))
            some.sort()
            np.add.at(counts, np.searchsorted(column, some), 1.0)
            return counts

        h1 = count(h1_values)
        return cls(column, h1, np.subtract(total, h1, out=total), None if spoofed is None else count(spoofed))

    @cached_property
    def counts(self) -> tuple[float, float]:
        """The numbers (or total weights) of H1 and H2 trials."""
        return float(self.h1.sum()), float(self.h2.sum())

    @cached_property
    def roc(self) -> Roc:
        return Roc(self.values, self.values, self.h1, self.h2).corners()

    @cached_property
    def hull(self) -> Roc:
        return Roc(self.values, self.values, self.h1, self.h2).convex_hull()

    def after_pav(self) -> Self:
        """The same trials, each with the natural-log LR that PAV gives it."""
        return type(self)(self.hull.llr, self.hull.h1, self.hull.h2)

    def errors(self, thresholds: Floats) -> tuple[Floats, Floats]:
        """The numbers of misses and of false alarms when H1 is accepted above each threshold."""
        rejected = np.searchsorted(self.values, thresholds, side="right")
        misses = np.append(0.0, np.cumsum(self.h1))[rejected]
        return misses, np.append(0.0, np.cumsum(self.h2[::-1]))[len(self.values) - rejected]

    def error_rates(self, threshold: float) -> ErrorRates:
        if np.isnan(threshold):
            raise InputError("The threshold is NaN; it must be a number.")
        rejected = np.searchsorted(self.values, threshold, side="right")
        n1, n2 = self.counts
        return ErrorRates(far=float(self.h2[rejected:].sum() / n2), frr=float(self.h1[:rejected].sum() / n1))

    def cllr(self) -> float:
        return self._cllr

    @cached_property
    def _cllr(self) -> float:
        return self.cross_entropy(0.0)

    def cross_entropy(self, log_prior_odds: float) -> float:
        """The empirical cross-entropy in bits, at these natural-log prior odds of H1."""
        # A value counts only for a class that has it: 0 × inf is NaN.
        in_h1, in_h2 = np.flatnonzero(self.h1 > 0), np.flatnonzero(self.h2 > 0)
        h1_bits = mean_bits(-log_prior_odds - self.values[in_h1], self.h1[in_h1])
        h2_bits = mean_bits(log_prior_odds + self.values[in_h2], self.h2[in_h2])
        return float(expit(log_prior_odds) * h1_bits + expit(-log_prior_odds) * h2_bits)

    def min_cllr(self) -> float:
        return self._min_cllr

    @cached_property
    def _min_cllr(self) -> float:
        return self.after_pav().cllr()

    def calibration_loss(self) -> float:
        return max(self.cllr() - self.min_cllr(), 0.0)

    def eer(self, method: EerMethod = "convex_hull") -> float:
        if method not in ("convex_hull", "empirical"):
            raise InputError(f"The EER's method must be 'convex_hull' or 'empirical', not {method!r}.")
        return (self.roc if method == "empirical" else self.hull).equal_error_rate()

    def min_dcf(self, costs: Costs) -> float:
        return fmean(point.dcf(self.hull.p_miss, self.hull.p_fa).min() for point in costs.points)

    def act_dcf(self, costs: Costs) -> float:
        return fmean(point.dcf(*self.error_rates(point.llr_threshold)[::-1]) for point in costs.points)

    def min_a_dcf(self, costs: Costs) -> float:
        point, share = costs.with_spoofs()
        return self._with_spoof_share(share).min_dcf(point)

    def act_a_dcf(self, costs: Costs) -> float:
        point, share = costs.with_spoofs()
        return self._with_spoof_share(share).act_dcf(point)

    def _with_spoof_share(self, share: float) -> "Tally":
        if self.spoofs is None:
            raise InputError("The a-DCF needs H2 trials of two kinds: 'spoof', and one other for the non-targets.")
        others = (self.h2 - self.spoofs).clip(min=0)
        h2 = share * self.spoofs / self.spoofs.sum() + (1 - share) * others / others.sum()
        return Tally(self.values, self.h1, h2 * self.counts[1])

    def misleading_evidence(self) -> Misleading:
        below_one = self.h1[: np.searchsorted(self.values, 0.0)].sum()
        return Misleading(h1=float(below_one / self.counts[0]), h2=self.error_rates(0.0).far)

    def devpav(self) -> float:
        return pav_deviation(self.hull)

    def elub(self) -> Bounds:
        return empirical_bounds(self._effective_errors, *(self.effective or self.counts))

    def invariance_bounds(self) -> Bounds:
        least, greatest = self.values[[0, -1]].tolist()
        return invariance_verification(self._effective_errors, *(self.effective or self.counts), least, greatest)

    def _effective_errors(self, thresholds: Floats) -> tuple[Floats, Floats]:
        misses, false_alarms = self.errors(thresholds)
        h1_weight, h2_weight = np.divide(self.effective or self.counts, self.counts)
        return misses * h1_weight, false_alarms * h2_weight
