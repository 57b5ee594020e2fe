"""What a model keeps of its training trials, whether or not it keeps the trials."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from bayesfuse.arrays import Floats, Ints
from bayesfuse.model.ranges import Ranges
from bayesfuse.spec import Spec
from bayesfuse.trials.record import Trials
from bayesfuse.trials.transforms import logit_limits


@dataclass(frozen=True, eq=False)
class Training:
    """`categories` lists those of each condition, and `kinds` counts the H2 trials of each kind.

    `missing` is (2, d): how many H1 and H2 trials lack each system. `logit_limits` is (2, d) too: where the logit
    puts 0 and 1. The `ranges` are of the transformed scores.
    """

    systems: tuple[str, ...]
    counts: tuple[int, int]
    categories: Mapping[str, tuple[str, ...]]
    kinds: Mapping[str, int]
    missing: Ints
    ranges: Ranges
    logit_limits: Floats
    has_sources: bool
    specific_source: bool
    copied_rows: int = 0

    @classmethod
    def of(cls, trials: Trials, used: Trials, ranges: Ranges, spec: Spec) -> Self:
        """From the trials as the user gave them, and as the fit `used` them."""
        context, gaps = pd.DataFrame() if trials.context is None else trials.context, np.isnan(used.scores)
        rows = np.flatnonzero(gaps.any(axis=1)) if gaps.any() else np.empty(0, np.int64)
        return cls(
            systems=trials.systems,
            counts=trials.counts,
            categories={name: tuple(context[name].cat.categories) for name in spec.conditions},
            kinds={} if trials.kinds is None else {str(k): int(n) for k, n in trials.kinds.value_counts().items()},
            missing=np.array([gaps[rows[trials.is_h1[rows] == side]].sum(axis=0) for side in (True, False)]),
            ranges=ranges,
            logit_limits=logit_limits(trials.scores, trials.systems, spec.transforms),
            has_sources=trials.sources is not None,
            specific_source=trials.specific_source,
            copied_rows=trials.copied_rows,
        )

    def without_direction(self) -> Self:
        """Where nobody has said which class is H1, neither side of a system is that of H2."""
        return replace(self, ranges=replace(self.ranges, h2_sides=np.zeros_like(self.ranges.h2_sides)))
