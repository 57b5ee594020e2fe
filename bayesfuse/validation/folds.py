"""Which trials each held-out model values, and which it may learn from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from bayesfuse.arrays import Bools, Ints
from bayesfuse.errors import InputError, option
from bayesfuse.model.model import Model
from bayesfuse.trials.record import Trials

type Scheme = Literal["auto", "leave-out", "grouped", "stratified"]

MANY_SCORES = 10_000  # above this, a smaller share of the trials trains a model well enough

# "auto" leaves sources out singly up to these amounts of work: in fits, in the units of `Model.fit_work`, and in
# scores. They are counts and not times, so that the same data get the same scheme on every machine.
MAX_FITS = 2_000
MAX_WORK = 25_000
MAX_SCORES_FITTED = 30_000_000


@dataclass(frozen=True, eq=False)
class Folds:
    """Each trial's two sides belong to blocks: single sources, groups of sources, or groups of trials.

    Trials with the same pair of blocks make a fold, which learns from the trials that touch neither block.
    """

    scheme: Scheme
    blocks: Ints  # (2, n)
    of_trial: Ints  # the fold that values each trial, from 0 up
    specific_source: bool = False  # then the blocks hold the other sources, and its own samples
    # Where the scores are learnt too: from a fold's number to all the trials, as that fold's own scorers score them.
    rescored: Callable[[int], Trials] | None = None
    has_users_scorers: bool = False

    def __len__(self) -> int:
        return int(self.of_trial.max()) + 1

    def training_rows(self, row: int) -> Ints:
        """The rows that train the model which values this row."""
        first, second = self.blocks
        a, b = self.blocks[:, row]
        return np.flatnonzero((first != a) & (first != b) & (second != a) & (second != b))

    def __str__(self) -> str:
        groups = int(self.blocks.max()) + 1
        if self.scheme == "stratified":
            return (
                f"Stratified {groups}-fold cross-validation. It assumes independent trials: if trials share "
                "sources, the results are too good and their intervals too narrow."
            )
        if self.specific_source:
            return (
                f"Cross-validation about one specific source ({len(self):,} fits). Each trial was valued by a model "
                "trained without any trial that involves its other source, or its named samples of the specific one."
            )
        if self.scheme == "grouped":
            name = f"Grouped folds: the sources were dealt into {groups} groups"
        elif (self.blocks[0] == self.blocks[1]).all():
            name = "Leave-one-source-out"
        else:
            name = "Leave-one/two-sources-out"
        scorers = " The scorers too were learnt without those sources." if self.rescored else ""
        return (
            f"{name} ({len(self):,} fits). Each trial was valued by a model trained without any trial that "
            f"involves either of its sources.{scorers}"
        )


def model_folds(model: Model, scheme: Scheme, groups: int | None) -> Folds:
    """Of a model's own trials."""
    return make_folds(model.trials, scheme, groups, model.spec.random_state, model.fit_work)


def make_folds(
    trials: Trials, scheme: Scheme = "auto", groups: int | None = None, seed: int = 0, fit_work: float = 1
) -> Folds:
    """Folds by the named scheme. `groups` is the number of groups of sources, or of stratified folds."""
    if scheme not in (known := get_args(Scheme.__value__)):
        raise InputError(f"The scheme must be one of {', '.join(known)}, not {scheme!r}.")
    if groups is None:
        paired = trials.sources is not None and np.not_equal(*trials.sources.T).any()
        groups = 10 if trials.scores.size <= MANY_SCORES and (55 if paired else 10) * fit_work <= MAX_WORK else 6
    if groups < 2:
        raise InputError(f"Cross-validation needs at least 2 folds, not {groups}.")
    if trials.sources is None:
        if scheme in ("leave-out", "grouped"):
            raise InputError(f"The scheme {scheme!r} needs the trials' sources ({option('sources')}).")
        # Copies are dealt together, or a model would be tested on a trial that it has learnt from.
        dealt = _deal(trials.without_copies().is_h1, groups, seed)[trials.places_without_copies()]
        return _pair_up("stratified", np.stack([dealt, dealt]))
    if scheme == "stratified":
        raise InputError(
            "Stratified folds would put the same sources in training and held-out trials. "
            "Use the scheme 'leave-out' or 'grouped'."
        )
    sides = source_sides(trials.sources)
    singly = _pair_up("leave-out", sides, trials.specific_source)
    count = int(sides.max()) + 1
    if scheme == "leave-out" or (scheme == "auto" and (count <= groups or _is_quick(singly, trials, fit_work))):
        return singly
    has_h1 = np.bincount(sides[:, trials.is_h1].ravel(), minlength=count) > 0
    return _pair_up("grouped", _deal(has_h1, groups, seed)[sides], trials.specific_source)


def source_sides(sources: Ints) -> Ints:
    """(2, n): the sources on each side, numbered from 0 up without gaps."""
    return np.ascontiguousarray(np.unique(sources.T, return_inverse=True)[1].reshape(2, -1))


def _is_quick(folds: Folds, trials: Trials, fit_work: float) -> bool:
    return len(folds) <= min(MAX_FITS, MAX_WORK / fit_work, MAX_SCORES_FITTED / trials.scores.size)


def _deal(stratum: Bools, groups: int, seed: int) -> Ints:
    """Shuffle the items and deal them round like cards, so that each stratum is spread evenly."""
    shuffled = np.random.default_rng(seed).permutation(len(stratum))
    dealt = np.empty(len(stratum), dtype=np.int64)
    dealt[shuffled[np.argsort(stratum[shuffled], kind="stable")]] = np.arange(len(stratum)) % groups
    return dealt


def _pair_up(scheme: Scheme, blocks: Ints, specific_source: bool = False) -> Folds:
    pair = blocks.min(axis=0) * (blocks.max() + 1) + blocks.max(axis=0)
    return Folds(scheme, blocks, np.unique(pair, return_inverse=True)[1], specific_source)
