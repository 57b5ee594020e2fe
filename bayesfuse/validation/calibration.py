"""The test of calibration: would the held-out values fit their labels clearly better if they were recalibrated?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import starmap
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.metrics.inputs import independent_trials
from bayesfuse.metrics.recalibration import FREEDOM, Deviances, deviances
from bayesfuse.progress import tracked
from bayesfuse.spec.dependence import effective_counts
from bayesfuse.spec.regression import design_offsets
from bayesfuse.text import first_few
from bayesfuse.trials.context import combinations
from bayesfuse.trials.kinds import ALL_H2, contrasts
from bayesfuse.trials.record import Trials
from bayesfuse.validation.conditions import Condition
from bayesfuse.validation.intervals import units

# For all tests together. It is below the usual 5% because the effective counts are themselves estimates.
SIGNIFICANCE = 0.01
# No model is exact, and enough trials would show that. A smaller share of the log loss is not worth a failure.
LEAST_GAIN = 0.05
_NAMED = 3  # failures in a sentence

type Finding = Literal["met", "not met", "not tested"]


@dataclass(frozen=True, eq=False)
class CalibrationTest:
    """Of H1 against one `kind`, in one `group` or else in all trials.

    `gain` is the share of the log loss that recalibration removes. `p_value` allows for the number of tests.
    A test is `informative` if the classes overlap, with enough log loss that removing all of it would be significant.
    """

    group: Condition | None
    kind: str
    gain: float
    p_value: float
    informative: bool

    @property
    def failed(self) -> bool:
        return self.p_value < SIGNIFICANCE and self.gain >= LEAST_GAIN

    @property
    def outcome(self) -> Finding:
        return "not met" if self.failed else "met" if self.informative else "not tested"

    @property
    def place(self) -> str:
        where = f"where {self.group}" if self.group else "overall"
        return where if self.kind == ALL_H2 else f"{where} against {self.kind}"

    def __str__(self) -> str:
        chance = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.2g}"
        return f"gain {self.gain:.0%}, {chance}"


@dataclass(frozen=True, eq=False)
class Calibration:
    """All the tests of one validation."""

    tests: tuple[CalibrationTest, ...]

    @property
    def failures(self) -> list[CalibrationTest]:
        """The largest gain first."""
        return sorted((test for test in self.tests if test.failed), key=lambda test: -test.gain)

    @property
    def outcome(self) -> Finding:
        """One failure decides it, and one test that could be made outweighs any that could not."""
        outcomes: list[Finding] = ["not tested", *(test.outcome for test in self.tests)]
        return max(outcomes, key=["not tested", "met", "not met"].index)

    def worst(self, group: Condition | None) -> CalibrationTest | None:
        """Among this group's tests, if it has any. A kind's is the one on all trials against that kind."""
        if group is not None and group.role == "kind":
            tests = [test for test in self.tests if test.group is None and test.kind == group.value]
        else:
            tests = [test for test in self.tests if test.group is group]
        return min(tests, key=lambda test: (not test.failed, not test.informative, test.p_value), default=None)

    def __str__(self) -> str:
        if self.outcome == "not tested":
            return "Calibration: not tested (the classes overlap too little, or the trials are too few, to show it)."
        if not (failures := self.failures):
            groups = len({test.group for test in self.tests if test.informative} - {None})
            scope = f"overall or in any of {groups} groups" if groups else "overall"
            if untested := [test.place for test in self.tests if not test.informative]:
                scope += f"; not tested {first_few(untested, _NAMED)}"
            return f"Calibration: met (no miscalibration is shown {scope})."
        named = first_few((f"{test.place} ({test})" for test in failures), _NAMED, "; ")
        return f"Calibration: not met. Recalibrating the values would lower their log loss {named}."


def check_calibration(
    trials: Trials,
    llr: Mapping[str, Floats],
    groups: Sequence[Condition] = (),
    training: Trials | None = None,
    *,
    missing_is_evidence: bool = False,
) -> Calibration:
    """Test the held-out natural-log values against each kind, in all trials and in each group with both classes.

    `training` is for a separate test set: the luck of its draw is then allowed for too.
    """
    cells = _cells(trials, patterns=not missing_is_evidence)
    kinds = dict(contrasts(trials))
    places = [
        (group, kind, rows)
        for group in [None, *(group for group in groups if group.borrowed is None)]
        for kind, of_kind in kinds.items()
        if len(rows := _in_mixed_cells(of_kind & group.rows if group else of_kind, cells, trials.is_h1))
    ]

    @cache
    def overall_offsets(kind: str) -> Floats:
        rows = _in_mixed_cells(kinds[kind], cells, trials.is_h1)
        offsets = np.zeros(len(cells))
        offsets[rows] = _offsets(trials.take(rows), np.ones(len(rows)), cells[rows])
        return offsets

    def test(group: Condition | None, kind: str, rows: Ints) -> CalibrationTest:
        some = trials.take(rows)
        values = llr[kind][rows]
        deviances_at = partial(_deviances, some, values, cells[rows], _training_counts(training, group, kind))
        found = [deviances_at(None)]
        if group and group.role == "other":
            # A circumstance leaves true ratios calibrated at each group's own class ratio. A column that follows from
            # the score, such as an examiner's opinion, leaves them so at the overall one. Either will do.
            found.append(deviances_at(overall_offsets(kind)[rows]))
        given, best = min(found, key=lambda each: each.given - each.recalibrated)
        fall = max(given - best, 0.0)
        # Bonferroni's allowance for the number of tests.
        p_value, least_possible = np.minimum(_chances(np.array([fall, given]), some) * len(places), 1.0).tolist()
        informative = least_possible < SIGNIFICANCE and values[some.is_h1].min() <= values[~some.is_h1].max()
        return CalibrationTest(group, kind, fall and fall / given, p_value, bool(informative))

    return Calibration(tuple(starmap(test, tracked(places, "Testing calibration", len(places)))))


def _chances(falls: Floats, trials: Trials) -> Floats:
    """Of so large a fall in deviance, if the values are calibrated.

    With shared sources the effective counts are estimated, and poorly from a few. As is usual with clustered data,
    the F distribution then takes the place of χ², with one degree of freedom fewer than there are sources.
    """
    if trials.clusters is None:
        return np.asarray(chdtrc(FREEDOM, falls))
    return np.asarray(fdtrc(FREEDOM, max(min(units(trials)) - 1, 1), falls / FREEDOM))


def _deviances(
    trials: Trials, llr: Floats, cells: Ints, learnt_from: tuple[float, float], log_odds: Floats | None = None
) -> Deviances:
    """Before the evidence, the trials have the `log_odds` of H1, or else those that their own labels show."""
    is_h1 = trials.is_h1
    # The variances of the two sets' errors add up.
    counts = 1 / (1 / np.array(independent_trials(is_h1, llr, trials.clusters)) + 1 / np.array(learnt_from))
    h1_weight, h2_weight = counts / trials.counts
    weights = np.where(is_h1, h1_weight, h2_weight)
    offsets = _offsets(trials, weights, cells) if log_odds is None else log_odds + np.log(h1_weight / h2_weight)
    return deviances(is_h1, llr, weights, offsets)


def _offsets(trials: Trials, weights: Floats, cells: Ints) -> Floats:
    is_h1 = trials.is_h1
    cells = pd.factorize(cells)[0]
    by_cell = np.column_stack([np.bincount(cells, weights * of_class) for of_class in (is_h1, ~is_h1)])
    return design_offsets(is_h1, weights, cells, by_cell, trials.context)


def _cells(trials: Trials, patterns: bool) -> Ints:
    """Circumstances that are not evidence. The share of H1 trials may differ between them, and each gets its own."""
    cells = np.zeros(len(trials.is_h1), dtype=np.int64)
    for number, rows in enumerate(combinations(trials.context, len(cells)).values()):
        cells[rows] = number
    for missing in np.isnan(trials.scores).T if patterns else ():
        cells = pd.factorize(2 * cells + missing)[0] if missing.any() else cells
    return cells


def _in_mixed_cells(rows: Bools, cells: Ints, is_h1: Bools) -> Ints:
    h1, h2 = (np.bincount(cells, rows & of_class) > 0 for of_class in (is_h1, ~is_h1))
    return np.flatnonzero(rows & (h1 & h2)[cells])


def _training_counts(training: Trials | None, group: Condition | None, kind: str) -> tuple[float, float]:
    """The effective trials that a test set's values were learnt from. They are infinite if that luck has no part."""
    if training is None:
        return np.inf, np.inf
    rows = dict(contrasts(training))[kind]
    if group is not None and group.role == "condition":
        own = combinations(training.context, len(rows)).get(group.combination, np.arange(0))
        rows = rows & np.isin(np.arange(len(rows)), own)
    if len(np.unique(training.is_h1[rows])) < 2:
        return np.inf, np.inf
    trials = training.take(rows)
    filled = pd.DataFrame(trials.scores).pipe(lambda scores: scores.fillna(scores.median()).fillna(0.0))
    return effective_counts(filled.rank().to_numpy(), trials.is_h1, trials.clusters)
