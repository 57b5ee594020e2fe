"""The model of one set of systems, for H1 against one kind of H2."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bayesfuse.arrays import Bools, Floats
from bayesfuse.engines.posterior import Posterior, fit_posterior
from bayesfuse.errors import InputError
from bayesfuse.model.given import GivenRatios
from bayesfuse.model.missingness import PatternFactor
from bayesfuse.model.plugin import Plugin, plugin_fits
from bayesfuse.model.reach import thin_ends
from bayesfuse.spec import Spec
from bayesfuse.spec.priors import for_systems
from bayesfuse.spec.regression import Form, Regression
from bayesfuse.spec.strata import Strata
from bayesfuse.trials.record import Trials
from bayesfuse.trials.scores import column_range

if TYPE_CHECKING:
    from bayesfuse.sampling.posteriors import FunctionPosterior


class Key(NamedTuple):
    """Which submodel: that of the `present` systems, against one `kind` or all of H2.

    It learns from the trials that have these systems. If the pattern `is_evidence`, they must have no others.
    """

    present: tuple[bool, ...]
    kind: str | None = None
    is_evidence: bool = False


@dataclass(frozen=True, eq=False)
class Extent:
    """What a submodel rests on: its `counts` of trials, the (2, d) `span` of their scores, and the pattern's factor."""

    counts: tuple[int, int]
    span: Floats
    pattern: PatternFactor | None


@dataclass(frozen=True, eq=False)
class Fitted:
    """A submodel's state, as a file holds it. There is no posterior if there is nothing to learn.

    It is `superseded` if bayesfuse 0.2 fitted it, by a model that can no longer be fitted or sampled.
    """

    extent: Extent
    form: Form
    plugins: tuple[Plugin | None, ...]
    posterior: Posterior | None
    thin_ends: Floats | None = None  # Files before format 4 have none.
    superseded: bool = False


class Submodel:
    """Fitted when first used, unless `fitted` is given. `trials` are all the model's, transformed.

    `quick` spares the draws that only the last digits of the values need.
    """

    def __init__(
        self, key: Key, spec: Spec, trials: Trials | None, fitted: Fitted | None = None, *, quick: bool = False
    ) -> None:
        self.key, self.spec, self._trials, self._fitted, self._quick = key, spec, trials, fitted, quick

    def __reduce__(self) -> tuple[object, ...]:
        return Submodel, (self.key, self.spec, self._trials, self.fitted() if self.holds_draws else self._fitted)

    @property
    def holds_draws(self) -> bool:
        has_posterior = "posterior" in vars(self) and self.spec.bounded and not self.spec.needs_pymc
        return self._fitted is not None or has_posterior

    @property
    def is_kept(self) -> bool:
        return self._fitted is not None

    @property
    def superseded(self) -> bool:
        return self._fitted is not None and self._fitted.superseded

    def keep(self) -> None:
        """Fit all that valuing needs now, to be saved."""
        self._fitted = self.fitted()

    def fitted(self) -> Fitted:
        if self._fitted:
            return self._fitted
        posterior = self.posterior if self.form.systems and self.spec.learns else None
        assert posterior is None or isinstance(posterior, Posterior)
        return Fitted(self.extent, self.form, self.plugins, posterior and posterior.drawn(), self.thin_ends)

    @cached_property
    def form(self) -> Form:
        """Its systems are those that are present and vary in training."""
        return self._fitted.form if self._fitted else self._built[0].form

    @cached_property
    def extent(self) -> Extent:
        if self._fitted:
            return self._fitted.extent
        regression, pattern = self._built
        return Extent(regression.trials.counts, np.array(column_range(regression.trials.scores)), pattern)

    @cached_property
    def posterior(self) -> "Posterior | FunctionPosterior | GivenRatios":
        """Only for a form that has some system."""
        if not self.spec.learns:
            return GivenRatios()
        if self._fitted and self._fitted.posterior:
            return self._fitted.posterior
        return _fit(self._built[0], self._quick)

    @cached_property
    def plugins(self) -> tuple[Plugin | None, ...]:
        """Each cell's maximum-likelihood line, or None where its classes are separated, or nothing is learnt."""
        if self.form.systems and not self.spec.learns:
            return (None,)
        return self._fitted.plugins if self._fitted else plugin_fits(self._built[0])

    @cached_property
    def thin_ends(self) -> Floats | None:
        """As `reach.thin_ends`. Where nothing is learnt, no shape is assumed."""
        if self._fitted:
            return self._fitted.thin_ends
        return thin_ends(self.regression) if self.spec.learns else None

    @property
    def regression(self) -> Regression:
        return self._built[0]

    @cached_property
    def _built(self) -> tuple[Regression, PatternFactor | None]:
        if self._trials is None:
            raise without_trials("This")
        trials, present, pattern = of_kind(self._trials, self.key.kind), np.array(self.key.present), None
        gaps = np.isnan(trials.scores)
        rows = ~gaps[:, present].any(axis=1) if gaps.any() else np.ones(len(gaps), dtype=bool)
        if self.key.is_evidence:
            exact = rows & gaps[:, ~present].all(axis=1)
            pattern = PatternFactor.fitted_to(trials, exact, self.spec)
            if _has_both(trials, exact):
                rows = exact
            elif exact.any():  # One class says nothing of what these scores add to their pattern.
                present, rows = np.zeros_like(present), np.ones_like(rows)
        if not _has_both(trials, rows):
            lacking = zip(np.array(trials.systems)[present], gaps[:, present].sum(axis=0), strict=True)
            raise InputError(
                f"No {self.key.kind or 'H2' if trials.is_h1[rows].any() else 'H1'} training trial has a score from "
                f"every system. Missing (NaN): {', '.join(f'{name} {count}' for name, count in lacking if count)}."
            )
        prior = for_systems(self.spec.prior, np.flatnonzero(present).tolist(), len(present))
        trials = (trials if rows.all() else trials.take(rows)).of_systems(present)
        return Regression.build(trials, replace(self.spec, prior=prior)), pattern


def of_kind(trials: Trials, kind: str | None) -> Trials:
    """The H1 trials, and the H2 trials of this kind."""
    return trials if kind is None else trials.take(trials.is_h1 | np.asarray(trials.kinds == kind))


def without_trials(what: str) -> InputError:
    return InputError(f"{what} needs the training trials, and this model was saved without them. Use the whole model.")


def _has_both(trials: Trials, rows: Bools) -> bool:
    context = None if trials.context is None else trials.context.iloc[rows]
    if context is None or not rows.any():
        return bool(trials.is_h1[rows].any() and not trials.is_h1[rows].all())
    return Strata.fitted_to(context, trials.is_h1[rows]).cells > 0


def _fit(regression: Regression, quick: bool) -> "Posterior | FunctionPosterior":
    """By the engine, or by PyMC where that cannot serve."""
    if not regression.spec.needs_pymc and (posterior := fit_posterior(regression, quick=quick)):
        return posterior
    from bayesfuse.sampling.posteriors import sample_posterior  # It loads PyMC.

    return sample_posterior(regression, quick=quick)
