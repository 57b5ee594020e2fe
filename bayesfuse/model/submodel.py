"""The model of one set of systems, for H1 against one kind of H2."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple, Self, cast

import numpy as np

from bayesfuse.arrays import Bools, Floats
from bayesfuse.errors import InputError
from bayesfuse.model.missingness import PatternFactor
from bayesfuse.model.plugin import Plugin, plugin_fits
from bayesfuse.model.reach import thin_ends
from bayesfuse.shapes.identity import GivenRatios
from bayesfuse.spec.priors import for_systems
from bayesfuse.spec.regression import Form, Regression
from bayesfuse.spec.settings import Posterior, Spec
from bayesfuse.spec.strata import Strata
from bayesfuse.trials.kinds import ALL_H2
from bayesfuse.trials.record import Trials, rows_of
from bayesfuse.trials.scores import column_range

# Submodels are kept for reuse until they hold about this many numbers between them.
_CACHED_NUMBERS = 60_000_000
_POSTERIOR_NUMBERS = 200_000  # for each system, in one posterior


class Key(NamedTuple):
    """Which submodel: that of the `present` systems, against one `kind` of H2.

    It learns from the trials that have these systems. If the pattern `is_evidence`, they must have no others.
    """

    present: tuple[bool, ...]
    kind: str = ALL_H2
    is_evidence: bool = False


class Explanation(NamedTuple):
    """What the notes on a value need, and the value itself does not.

    `plugins` has each cell's maximum-likelihood line, or None where its classes are separated. `thin_ends` are those
    of `reach.thin_ends`. Files before format 4 have none.
    """

    plugins: tuple[Plugin | None, ...]
    thin_ends: Floats | None

    @classmethod
    def of(cls, regression: Regression) -> Self:
        if regression.form.systems and not regression.spec.shape.learns:
            return cls((None,), None)
        return cls(plugin_fits(regression), thin_ends(regression))


@dataclass(frozen=True, eq=False)
class Submodel:
    """The systems of its `form` are those that are present and vary in training.

    It rests on `counts` H1 and H2 trials, whose scores have the (2, d) `span`. `pattern` is the factor of its pattern
    of missing systems, where that is evidence. One that was fitted here has its `regression`, and one that was stored
    its `stored_explanation`. It is `superseded` if bayesfuse 0.2 fitted it, by a model that can no longer be fitted.
    """

    key: Key
    spec: Spec
    form: Form
    counts: tuple[int, int]
    span: Floats
    pattern: PatternFactor | None
    posterior: Posterior
    regression: Regression | None = None
    stored_explanation: Explanation | None = None
    superseded: bool = False

    @classmethod
    def fitted_to(cls, trials: Trials, key: Key, spec: Spec, *, quick: bool) -> Self:
        """From all of a model's transformed trials. `quick` is as in `Shape.fit`."""
        regression, pattern = regression_for(trials, key, spec)
        form = regression.form
        posterior = spec.shape.fit(regression, quick=quick) if form.systems else GivenRatios()
        span = np.array(column_range(regression.trials.scores))
        return cls(key, spec, form, regression.trials.counts, span, pattern, posterior, regression)

    @cached_property
    def explanation(self) -> Explanation:
        """On many trials it takes longer than the posterior does, so it waits until a note is asked for."""
        return self.stored_explanation or Explanation.of(cast(Regression, self.regression))

    def for_storing(self) -> Self | None:
        """The same without its trials. None if its posterior cannot do without them."""
        if (posterior := self.posterior.drawn()) is None:
            return None
        return replace(self, posterior=posterior, regression=None, stored_explanation=self.explanation)


class SubmodelCache(dict[Key, Submodel]):
    """A model's submodels: those that its file held, and those that have been fitted since."""

    def add(self, submodel: Submodel) -> None:
        """If the cache is full, the last one that can be fitted again makes room, unless that is of all systems."""
        size = (sum(submodel.counts) + _POSTERIOR_NUMBERS) * len(submodel.key.present)
        if len(self) * size > _CACHED_NUMBERS:
            spare = [key for key, each in self.items() if each.regression and not all(key.present)]
            if spare:
                del self[spare[-1]]
        self[submodel.key] = submodel

    def for_storing(self) -> "SubmodelCache":
        return SubmodelCache({key: stored for key, each in self.items() if (stored := each.for_storing())})

    def __reduce__(self) -> tuple[object, ...]:
        return SubmodelCache, (dict(self.for_storing()),)


def regression_for(trials: Trials, key: Key, spec: Spec) -> tuple[Regression, PatternFactor | None]:
    """From all of a model's transformed trials. With it comes the pattern's factor, if that is evidence."""
    trials = trials.of_kind(key.kind)
    present = np.array(key.present)
    gaps = np.isnan(trials.scores)
    rows = ~gaps[:, present].any(axis=1) if gaps.any() else np.ones(len(gaps), dtype=bool)
    pattern = None
    if key.is_evidence:
        exact = rows & gaps[:, ~present].all(axis=1)
        pattern = PatternFactor.fitted_to(trials, exact, spec)
        if _has_both(trials, exact):
            rows = exact
        elif exact.any():  # One class says nothing of what these scores add to their pattern.
            present[:] = False
            rows[:] = True
    if not _has_both(trials, rows):
        lacking = zip(compress(trials.systems, present), gaps[:, present].sum(axis=0), strict=True)
        raise InputError(
            f"No {key.kind if trials.is_h1[rows].any() else 'H1'} training trial has a score from "
            f"every system. Missing (NaN): {', '.join(f'{name} {count}' for name, count in lacking if count)}."
        )
    trials = (trials if rows.all() else trials.take(rows)).of_systems(present)
    return Regression.build(trials, replace(spec, prior=for_systems(spec.prior, present))), pattern


def _has_both(trials: Trials, rows: Bools) -> bool:
    """Whether these rows have both classes, under some combination of the conditions."""
    is_h1 = trials.is_h1[rows]
    return bool(is_h1.any() and not is_h1.all() and Strata.fitted_to(rows_of(trials.context, rows), is_h1).cells)
