"""Bayes factors from models that never saw the trial's sources."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesfuse.arrays import Floats, Ints
from bayesfuse.errors import InputError
from bayesfuse.model import Model
from bayesfuse.model.valuation import Valuation
from bayesfuse.numerics.threads import map_threads
from bayesfuse.spec import Spec
from bayesfuse.spec.priors import for_systems
from bayesfuse.trials.record import RowNamer, rows_from_zero
from bayesfuse.validation.conditions import ALL_H2
from bayesfuse.validation.folds import Folds

_WORTH_THREADS = 50_000  # trials of one system


@dataclass(frozen=True, eq=False)
class Values:
    """Natural-log Bayes factors, one a trial: `llr` against all of H2, and those `against` each kind of it."""

    llr: Floats
    against: Mapping[str, Floats]

    @classmethod
    def of(cls, valuation: Valuation) -> Self:
        return cls(valuation.llr, valuation.against or {ALL_H2: valuation.llr})


def held_out(
    model: Model,
    folds: Folds,
    where: RowNamer = rows_from_zero,
    advance: Callable[[int], None] = lambda fits: None,
    rows: Ints | None = None,
) -> Values:
    """The values of the model's own trials, or of some `rows`. All that it learnt is learnt again in each fold."""
    spec, by_fold = spec_in_folds(model), rows_by_fold(folds, rows)

    def value(fold: Ints) -> Values:
        try:
            own = model.trials
            if folds.rescored is not None:
                own = folds.rescored(int(folds.of_trial[fold[0]]))
                own = own.of_systems(np.isin(own.systems, model.systems))
            fitted = model.refit(own.take(folds.training_rows(fold[0])), spec, quick=True)
            values = Values.of(fitted.value(own.cases.take(fold)))
        except InputError as error:
            raise InputError(
                f"No model could be fitted without one trial ({where(fold[:1])}) and all that is tied to it. "
                f"{error} If too little is left to train on, use more sources or trials, or a separate test set."
            ) from None
        advance(1)
        return values

    def in_order(parts: Sequence[Floats]) -> Floats:
        llr = np.empty(len(folds.of_trial))
        llr[np.concatenate(by_fold)] = np.concatenate(parts)
        return llr if rows is None else llr[rows]

    # The least fits are mostly interpreter time, which threads would only fight over; and PyMC's are not for threads.
    threads = (len(model.systems) > 1 or len(model.trials.is_h1) > _WORTH_THREADS) and not spec.needs_pymc
    threads &= not (model.population and model.population.scorers.own)
    found = map_threads(value, by_fold, work=np.inf if threads else 0)
    against = {kind: in_order([values.against[kind] for values in found]) for kind in found[0].against}
    return Values(in_order([values.llr for values in found]), against)


def spec_in_folds(model: Model) -> Spec:
    """The trials have passed the guards on training, so a model that uses every score has none to refuse in a fold."""
    return model.spec if model.spec.bounded else replace(model.spec, keep_outliers=True)


def of_systems(model: Model, places: Sequence[int]) -> Model:
    """The model that the same options would make of just the systems at these places, in ascending order."""
    spec, trials = model.spec, model.trials.of_systems(np.isin(np.arange(len(model.systems)), places))
    transforms = {name: transform for name, transform in spec.transforms.items() if name in trials.systems}
    spec = replace(spec, transforms=transforms, prior=for_systems(spec.prior, list(places), len(model.systems)))
    return model.refit(trials, spec, quick=True)


def rows_by_fold(folds: Folds, rows: Ints | None = None) -> list[Ints]:
    """The rows that each fold values, of all or of these."""
    rows = np.arange(len(folds.of_trial)) if rows is None else rows
    rows = rows[np.argsort(folds.of_trial[rows], kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(folds.of_trial[rows])) + 1)
