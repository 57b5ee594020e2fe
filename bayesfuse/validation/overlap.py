"""A test set must be new to the model."""

import re
from dataclasses import replace
from decimal import MAX_PREC, Context, Decimal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesfuse.errors import InputError
from bayesfuse.model import Model
from bayesfuse.model.notes import copies_note
from bayesfuse.trials.context import categories, respelled
from bayesfuse.trials.record import Cases, Trials
from bayesfuse.trials.scores import blank_codes
from bayesfuse.validation.heldout import Holdout
from bayesfuse.validation.names import TrialNames

_ADVICE = "Take them out of one of the two sets, or cross-validate instead."
_NUMBER = re.compile(r"-?\d+(\.\d*)?([eE]\+\d\d)?")
_EXACT = Context(prec=MAX_PREC)


def refuse_shared_sources(train: Trials, train_names: TrialNames, test: Trials, test_names: TrialNames) -> None:
    """Refuse a test set that has a training source on either side of a trial.

    A specific source that is in every trial of both sets is what they are about; its samples must be new instead.
    """
    specific = train.specific_source and test.specific_source
    if train_names.sources is not None and test_names.sources is not None:
        _refuse_shared("sources", train_names.sources, test_names.sources, specific)
    if train_names.samples is not None and test_names.samples is not None:
        _refuse_shared("samples", train_names.samples[train.is_h1], test_names.samples[test.is_h1], specific)


def _refuse_shared(what: str, train: pd.DataFrame, test: pd.DataFrame, specific: bool) -> None:
    tables = [_spelled_alike(ids.to_numpy(dtype=object)) for ids in (train, test)]
    known, new = (set(ids.ravel()) - {""} for ids in tables)
    in_every_trial = {name for name in tables[0][0] if all((ids == name).any(axis=1).all() for ids in tables)}
    if shared := (known & new) - (in_every_trial if specific else set()):
        raise InputError(
            f"The training set has {len(shared):,} of the test set's {len(new):,} {what}, such as {min(shared)!r}. "
            f"That would flatter the system. {_ADVICE} If equal ids mean different {what}, rename them."
        )


def _spelled_alike(ids: NDArray[np.object_]) -> NDArray[np.object_]:
    """Programs write one number as 7, 7.0, 007 or 7e+00, and two files may come from two of them. Blanks are ""."""
    named = categories(ids.ravel())
    names = [f"{Decimal(name).normalize(_EXACT):f}" if _NUMBER.fullmatch(name) else name for name in named.categories]
    return np.array([*names, ""], dtype=object).take(named.codes).reshape(ids.shape)


def holdout_of_test(model: Model, test: Trials, names: TrialNames) -> Holdout:
    """The trials as the model reads them, if they can test it, with cautions on them."""
    where = names.where
    screened = model.screen(Cases(test.scores, test.context, where))
    if test.kinds is not None:
        test = replace(test, kinds=respelled(test.kinds, model.kind_shares))
    kinds = set(getattr(test.kinds, "categories", ()))
    if kinds != set(model.kind_shares):
        raise InputError(
            f"The test set must have the model's kinds of H2 ({', '.join(model.kind_shares) or 'none'}), "
            f"but has {', '.join(sorted(kinds)) or 'none'}."
        )
    test = replace(test, scores=blank_codes(test.scores, model.spec.missing_codes), context=screened.context)
    cautions = [f"In the test set, {screened.far_message()}"] if screened.doubtful.any() else []
    if test.copied_rows:
        cautions.append(f"In the test set, {copies_note(test.copied_rows)}")
    cells = [submodel.form.strata.cells_of(test.context, len(test.is_h1)) for submodel in model.submodels()]
    if len(rows := np.flatnonzero(np.min(cells, axis=0) < 0)):
        cautions.append(
            f"The training trials lack a class under the combination of conditions of {len(rows):,} test trials "
            f"({where(rows)}), whose scores are then no evidence."
        )
    return Holdout(test, names, cautions=cautions + check_overlap(model.trials, test))


def check_overlap(train: Trials, test: Trials) -> list[str]:
    """Refuse a test set that is mostly copies of training trials; return cautions on one that may overlap."""
    cautions = _repeated_trials(train.without_copies(), test.without_copies())
    if train.sources is None or test.sources is None:
        cautions.append("Nothing shows that the test set's sources are new. If they are not, the results are too good.")
    return cautions


def _repeated_trials(train: Trials, test: Trials) -> list[str]:
    known, new = _row_hashes(train), _row_hashes(test)
    repeats = int(new.isin(known).sum())
    # Rounded scores coincide. A new trial does so about as often as a training trial matches another.
    twins = known.duplicated(keep=False)
    chance = twins[train.is_h1].mean() * test.counts[0] + twins[~train.is_h1].mean() * test.counts[1]
    spread = np.sqrt(chance * (1 - chance / len(new)) * (1 + len(new) / len(known)))
    excess = repeats - chance
    found = f"{repeats:,} of the {len(new):,} test trials have the label and the very scores of a training trial"
    same_trials = np.array_equal(np.sort(known), np.sort(new))
    if same_trials or excess > max(5 * spread, (len(new) - chance) / 2):
        raise InputError(f"{found}, so the test set is not new to the model. {_ADVICE}")
    if excess > 3 * spread:
        return [f"{found}; chance explains about {chance:,.0f}. If they are copies, the results are too good."]
    return []


def _row_hashes(trials: Trials) -> pd.Series:
    return pd.util.hash_pandas_object(pd.DataFrame(trials.scores).assign(h1=trials.is_h1), index=False)
