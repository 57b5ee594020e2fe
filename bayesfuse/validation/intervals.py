"""Metrics with bootstrap intervals. Sources are resampled, on both sides of a trial."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, chain

import numpy as np
import pandas as pd

from bayesfuse.arrays import Floats
from bayesfuse.casework.limits import LEVEL
from bayesfuse.metrics import Costs, Ranking
from bayesfuse.metrics.catalogue import metrics_for
from bayesfuse.metrics.costs import LN2
from bayesfuse.metrics.inputs import spoof_mask
from bayesfuse.metrics.reweighted import NAMES, reweighted_metrics, roc_pieces
from bayesfuse.numerics.threads import map_threads, one_blas_thread
from bayesfuse.progress import tracked
from bayesfuse.trials.record import Trials
from bayesfuse.validation.folds import source_sides

# Resampling fewer sources (or trials) of a class than this says nothing about the spread.
MIN_UNITS = 5
_WEIGHTS_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class Resampled:
    """Metrics of the trials as they are, and of each resample (one a row; NaN where it is undefined)."""

    values: pd.Series
    draws: pd.DataFrame

    def __sub__(self, other: "Resampled") -> "Resampled":
        """The paired difference."""
        return Resampled(self.values - other.values, self.draws - other.draws)

    def table(self) -> pd.DataFrame:
        """One row a metric: value, lower, upper. The percentile interval is stretched to hold the value."""
        shares = [(1 - LEVEL) / 2, (1 + LEVEL) / 2]
        with np.errstate(invalid="ignore"):  # An infinite cost cannot be interpolated, and the nearest draw serves.
            ends = self.draws.quantile(shares).fillna(self.draws.quantile(shares, interpolation="nearest"))
        lower, upper = ends.to_numpy()
        limits = {"lower": np.minimum(lower, self.values), "upper": np.maximum(upper, self.values)}
        return pd.DataFrame({"value": self.values} | limits).rename_axis("metric")


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """The same resamples every time it is used, so that differences between its results are paired."""

    trials: Trials
    resamples: int
    costs: Costs
    seed: int = 0

    def weights(self) -> Iterator[Floats]:
        """How often each trial occurs in each resample."""
        if min(units(self.trials)) < MIN_UNITS:
            return
        rng = np.random.default_rng([self.seed, 1])  # another stream than the folds'
        if self.trials.sources is None:
            is_h1 = self.trials.without_copies().is_h1
            of_row = self.trials.places_without_copies()
            classes = np.flatnonzero(is_h1), np.flatnonzero(~is_h1)
            for _ in range(self.resamples):
                drawn = np.concatenate([rng.choice(rows, len(rows)) for rows in classes])
                yield np.bincount(drawn, minlength=len(drawn)).astype(float)[of_row]
            return
        first, second = sides = source_sides(self.trials.sources)
        count = int(sides.max()) + 1
        same = first == second
        for _ in range(self.resamples):
            copies = np.bincount(rng.integers(count, size=count), minlength=count).astype(float)
            # Every copy of one source meets every copy of the other; a same-source trial comes once a copy.
            yield copies[first] * np.where(same, 1.0, copies[second])

    def run(self, llr: Floats) -> Resampled:
        """All metrics that apply, of these natural-log values, one a trial."""
        is_h1 = self.trials.is_h1
        is_spoof = spoof_mask(self.trials.kinds)
        ranking = Ranking(is_h1, llr, is_spoof=is_spoof)
        metrics = metrics_for(self.costs, spoofs=is_spoof is not None, bounds=False)

        def measure(weights: Floats) -> list[float]:
            if not self._has_both_classes(weights):
                return [np.nan] * len(metrics)
            tally = ranking.tally(weights)
            lacking = tally.spoofs is None
            return [np.nan if lacking and m.needs_spoofs else m.compute(tally, self.costs) for m in metrics.values()]

        draws = [measure(weights) for weights in tracked(self.weights(), "Resampling", self.resamples)]
        values = pd.Series(measure(np.ones(len(is_h1))), index=list(metrics))
        return Resampled(values, pd.DataFrame(draws, columns=list(metrics), dtype=float))

    def _has_both_classes(self, weights: Floats) -> bool:
        return bool(0 < weights @ self.trials.is_h1 < weights.sum())

    def _with_both_classes(self) -> Iterator[Floats]:
        return filter(self._has_both_classes, self.weights())

    def cllr_of_each(self, systems: Sequence[Floats]) -> Resampled:
        """Cllr alone, with a column for each system's values. It is linear in the weights, so it needs no sort."""
        is_h1 = self.trials.is_h1
        bits = np.logaddexp(0, np.where(is_h1, -1, 1) * np.array(systems)) / LN2
        classes = [(rows, bits[:, rows]) for rows in (is_h1, ~is_h1)]
        found = pd.DataFrame(
            np.mean([own @ weights[rows] / weights[rows].sum() for rows, own in classes], axis=0)
            for weights in chain([np.ones(len(is_h1))], self._with_both_classes())
        )
        return Resampled(found.iloc[0], found.iloc[1:])

    def run_each(self, systems: Sequence[Floats]) -> list[Resampled]:
        """The metrics by which systems are compared, of each one's values. Resamples that lack a class are left out."""
        is_h1 = self.trials.is_h1
        ranked = [(llr, roc_pieces(is_h1, llr)) for llr in systems]

        def measure(vectors: Sequence[Floats]) -> list[Floats]:
            weights = np.column_stack(vectors)
            work = 10 * len(systems) * weights.size
            return map_threads(lambda system: reweighted_metrics(is_h1, *system, weights), ranked, work)

        with one_blas_thread():
            parts = [
                measure([np.ones(len(is_h1))]),
                *map(
                    measure,
                    batched(
                        tracked(self._with_both_classes(), "Resampling", self.resamples),
                        _WEIGHTS_AT_ONCE // len(is_h1) + 1,
                    ),
                ),
            ]
        tables = (pd.DataFrame(found, columns=list(NAMES)) for found in np.concatenate(parts, axis=1))
        return [Resampled(table.iloc[0], table.iloc[1:]) for table in tables]


def units(trials: Trials) -> tuple[int, int]:
    """How many sources the H1 and the H2 trials involve; without sources, how many distinct trials they are."""
    if (clusters := trials.clusters) is None:
        return trials.counts
    return len(np.unique(clusters[trials.is_h1])), len(np.unique(clusters[~trials.is_h1]))


def allow_for_unseen_errors(table: pd.DataFrame, counts: tuple[float, float]) -> pd.DataFrame:
    """Raise each error rate's upper limit to the exact binomial one for no error in that many independent trials.

    No resample holds an error that the trials lack, so a rate of 0 would otherwise look certain.
    """
    n1, n2 = counts
    trials = {
        "misleading_h1": n1,
        "misleading_h2": n2,
        "eer_convex_hull": min(counts),
        "eer_empirical": min(counts),
    }
    floor = 1 - ((1 - LEVEL) / 2) ** (1 / pd.Series(trials))
    return table.assign(upper=table["upper"].clip(lower=floor.reindex(table.index, fill_value=0.0)))
