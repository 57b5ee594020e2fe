"""A test set must be new to the model."""

import re
from dataclasses import replace
from decimal import MAX_PREC, Context, Decimal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from bayesfuse.errors import InputError
from bayesfuse.model import Model
from bayesfuse.model.notes import copies_note
from bayesfuse.model.screening import screen
from bayesfuse.trials.context import categories, respelled
from bayesfuse.trials.record import Cases, RowNamer, Trials
from bayesfuse.trials.scores import blank_codes
from bayesfuse.trials.sources import id_table

_ADVICE = "Take them out of one of the two sets, or cross-validate instead."
_NUMBER, _EXACT = re.compile(r"-?\d+(\.\d*)?([eE]\+\d\d)?"), Context(prec=MAX_PREC)

type Named = tuple[Trials, ArrayLike | None, ArrayLike | None]  # trials, their sources' ids, their samples' ids


def refuse_shared_sources(train: Named, test: Named) -> None:
    """Refuse a test set that has a training source on either side of a trial.

    A specific source that is in every trial of both sets is what they are about; its samples must be new instead.
    """
    specific = train[0].specific_source and test[0].specific_source
    for what, k in (("sources", 1), ("samples", 2)):
        if train[k] is None or test[k] is None:
            continue
        tables = [_spelled_alike(id_table(side[k], what)) for side in (train, test)]  # type: ignore[arg-type]
        if what == "samples":
            tables = [table[side[0].is_h1] for table, side in zip(tables, (train, test), strict=True)]
        known, new = (set(pd.unique(table.to_numpy().ravel())) - {""} for table in tables)
        fixed = [name for name in tables[0].iloc[0] if all((table == name).any(axis=1).all() for table in tables)]
        if shared := (known & new) - set(fixed if specific else ()):
            raise InputError(
                f"The training set has {len(shared):,} of the test set's {len(new):,} {what}, such as "
                f"{min(shared)!r}. That would flatter the system. {_ADVICE} If equal ids mean different "
                f"{what}, rename them."
            )


def _spelled_alike(ids: NDArray[np.object_]) -> pd.DataFrame:
    """Programs write one number as 7, 7.0, 007 or 7e+00, and two files may come from two of them. Blanks are ""."""
    named = categories(ids.ravel())
    names = [f"{Decimal(name).normalize(_EXACT):f}" if _NUMBER.fullmatch(name) else name for name in named.categories]
    return pd.DataFrame(np.array([*names, ""], dtype=object)[named.codes].reshape(ids.shape), dtype=object)


def as_test_set(model: Model, test: Trials, where: RowNamer) -> tuple[Trials, list[str]]:
    """The trials as the model reads them, if they can test it, and cautions on them."""
    screened = screen(Cases(test.scores, test.context, where), model.training, model.spec)
    if test.kinds is not None:
        test = replace(test, kinds=respelled(test.kinds, model.kind_shares))
    kinds = set() if test.kinds is None else set(test.kinds.categories)
    if kinds != set(model.kind_shares):
        raise InputError(
            f"The test set must have the model's kinds of H2 ({', '.join(model.kind_shares) or 'none'}), "
            f"but has {', '.join(sorted(kinds)) or 'none'}."
        )
    test = replace(test, scores=blank_codes(test.scores, model.spec.missing_codes), context=screened.context)
    cautions = [f"In the test set, {screened.far_message(model.systems)}"] if screened.doubtful.any() else []
    if test.copied_rows:
        cautions.append(f"In the test set, {copies_note(test.copied_rows)}")
    cells = [submodel.form.strata.cells_of(test.context, len(test.is_h1)) for submodel in model.submodels()]
    if len(rows := np.flatnonzero(np.min(cells, axis=0) < 0)):
        cautions.append(
            f"The training trials lack a class under the combination of conditions of {len(rows):,} test trials "
            f"({where(rows)}), whose scores are then no evidence."
        )
    return test, cautions + check_overlap(model.trials, test)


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
