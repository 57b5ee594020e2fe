"""Training trials and a specification in, evidence out."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import InputError
from bayesfuse.logs import LN10
from bayesfuse.measurements.population import Population
from bayesfuse.model.fingerprint import checksums
from bayesfuse.model.kinds import kind_shares
from bayesfuse.model.notes import data_notes, fit_notes
from bayesfuse.model.parts import Part
from bayesfuse.model.patterns import group_rows
from bayesfuse.model.ranges import Ranges, Tamed, far_notes, tame
from bayesfuse.model.screening import Screened, screen
from bayesfuse.model.submodel import Fitted, Key, Submodel, without_trials
from bayesfuse.model.training import Training
from bayesfuse.model.valuation import Group, Valuation
from bayesfuse.model.weights import weight_table
from bayesfuse.progress import progress
from bayesfuse.spec import Spec
from bayesfuse.trials.limits import MAX_PATTERNS
from bayesfuse.trials.record import Cases, Trials
from bayesfuse.trials.scores import as_cases, blank_codes

# Submodels are kept for reuse until they hold about this many numbers between them.
_CACHED_NUMBERS = 60_000_000
_POSTERIOR_NUMBERS = 200_000  # a system, in one posterior


class Model:
    """A submodel for each pattern of missing systems and each kind of H2, fitted when first needed.

    `fit_model` makes one with the guards on training. `labels` (H1's, then H2's) and `named` (whether the user
    named the systems) are kept for the user's sake. Cases are `Cases`, or anything that `cases` takes.
    A model of measurements has a `population`, which gives the scores of their items.
    """

    population: Population | None = None

    def __init__(
        self, trials: Trials, spec: Spec | None = None, labels: tuple[str, str] = ("H1", "H2"), named: bool = True
    ) -> None:
        self.spec, self.labels, self.named, self.quick = spec or Spec(), labels, named, False
        self._trials: Trials | None = trials.with_scores(blank_codes(trials.scores, self.spec.missing_codes))
        self._submodels: dict[Key, Submodel] = {}

    @classmethod
    def restored(
        cls,
        spec: Spec,
        labels: tuple[str, str],
        named: bool,
        training: Training | None,
        trials: Trials | Mapping[str, str],
        fitted: Mapping[Key, Fitted],
    ) -> Self:
        """A model from its saved state, with its trials or else their `checksums`. Trials can give the `training`."""
        model = cls.__new__(cls)
        model.spec, model.labels, model.named, model.quick = spec, labels, named, False
        model._trials = trials if isinstance(trials, Trials) else None
        if not isinstance(trials, Trials):
            model.checksums = dict(trials)
        if training is not None:
            model.training = training
        own = model.used if model.has_trials else None
        model._submodels = {key: Submodel(key, spec, own, state) for key, state in fitted.items()}
        return model

    @property
    def has_trials(self) -> bool:
        return self._trials is not None

    @property
    def trials(self) -> Trials:
        """As the user gave them, but with NaN for each missing code."""
        if self._trials is None:
            raise without_trials("This")
        return self._trials

    @cached_property
    def transformed(self) -> Trials:
        return self.trials.with_scores(self.spec.transformed(self.trials.scores, self.trials.systems))

    @cached_property
    def tamed(self) -> Tamed:
        return tame(self.transformed, self.trials.scores, keep_outliers=self.spec.keep_outliers)

    @property
    def used(self) -> Trials:
        """As the submodels learn from them. The paper's model takes every score as it stands."""
        return self.tamed.trials if self.spec.bounded else self.transformed

    @cached_property
    def training(self) -> Training:
        return Training.of(self.trials, self.used, Ranges.of(self.tamed.trials), self.spec)

    @property
    def systems(self) -> tuple[str, ...]:
        return self.training.systems if self._trials is None else self._trials.systems

    @property
    def kind_shares(self) -> dict[str, float]:
        """Each kind's share of H2; empty for a model without kinds."""
        return kind_shares(self.training.kinds, self.spec.kind_shares)

    @property
    def superseded(self) -> bool:
        """Whether its saved posterior is that of bayesfuse 0.2, which no new fit or chain would give again."""
        return any(submodel.superseded for submodel in self._submodels.values())

    @cached_property
    def checksums(self) -> dict[str, str]:
        """The `fingerprint` that ties a validation to this model, and checksums of its scores and its sources."""
        graph = ""
        if self.spec.needs_pymc:
            from bayesfuse.sampling.functions import checked_digest  # It loads PyMC.

            graph = "".join(checked_digest(each.regression) for each in self.submodels() if each.form.systems)
        trials = self.trials
        if self.population is not None and not self.population.scorers.own:
            # The last digits of a score depend on the machine, and those of the measurements do not.
            trials = trials.with_scores(np.full_like(trials.scores, self.population.checksum()))
        return checksums(trials, self.spec, self.superseded, graph)

    def fingerprint(self) -> str:
        return self.checksums["fingerprint"]

    def refit(self, trials: Trials | None = None, spec: Spec | None = None, *, quick: bool = False) -> "Model":
        """A model like this one, of other trials or under another specification, with the same shares of kinds.

        `quick` takes fewer draws, which is enough for a fold: its values are only averaged.
        """
        spec = replace(spec or self.spec, kind_shares=self.kind_shares)
        model = Model(self.trials if trials is None else trials, spec, self.labels, self.named)
        model.quick = quick
        return model

    def valuing_with(self, kind_shares: Mapping[str, float] | None = None, keep_outliers: bool | None = None) -> Self:
        """The same fit, with other shares of the kinds or another choice on far scores."""
        model = copy(self)
        model.spec = replace(
            self.spec,
            kind_shares=self.spec.kind_shares if kind_shares is None else kind_shares,
            keep_outliers=self.spec.keep_outliers if keep_outliers is None else keep_outliers,
        )
        return model

    def submodels(self, present: tuple[bool, ...] | None = None, *, is_evidence: bool | None = None) -> list[Submodel]:
        """Those of these systems, by default all: one for each kind of H2, or else just one."""
        present = present or (True,) * len(self.systems)
        is_evidence = self.spec.missingness == "evidence" if is_evidence is None else is_evidence
        return [self._submodel(Key(present, kind, is_evidence)) for kind in self.training.kinds or [None]]

    def fitted(self) -> dict[Key, Fitted]:
        """The state of each submodel that has draws by now. Those of all systems always do, if they need any."""
        for submodel in self.submodels() if self.spec.bounded else ():
            submodel.keep()
        return {key: submodel.fitted() for key, submodel in self._submodels.items() if submodel.holds_draws}

    @property
    def fit_work(self) -> float:
        """A rough count of the work of one quick fit, by which a validation chooses its number of folds.

        Under the identity shape it is that of the default model, with which the validation compares it.
        """
        systems, scores = len(self.systems), self.trials.scores.size
        each = (
            150 + 130 * systems if self.spec.bounded or not self.spec.learns else 2 if systems == 1 else 100 * systems
        )
        return (each * (10 if self.spec.needs_pymc else 2 if self.spec.context else 1) + scores / 5000) * max(
            len(self.training.kinds), 1
        )

    def cases(self, given: Cases | ArrayLike) -> Cases:
        """Arrays, lists, dicts or tables as cases of this model's systems."""
        return given if isinstance(given, Cases) else as_cases(given, self.systems, self.spec.context, self.named)

    def value(self, cases: Cases | ArrayLike, *, explain: bool = False) -> Valuation:
        """The cases' values. It gives no warning: see `Valuation.warnings`."""
        screened = screen(self.cases(cases), self.training, self.spec)
        is_evidence = self.spec.missingness == "evidence"
        valuation = self._as_read(screened, explain, is_evidence)
        for rows, reading in screened.other_readings():
            # Where a missing score is evidence, so is a failure code, but a score in other units is not.
            for counts in {is_evidence, False}:
                valuation.weaken(rows, self._as_read(reading, explain, counts))
        valuation.heed_items()
        return valuation

    def llr(self, cases: Cases | ArrayLike) -> Floats:
        """The natural log of each case's Bayes factor."""
        return self.value(cases).warn().llr

    def log10_bf(self, cases: Cases | ArrayLike) -> Floats:
        return self.value(cases).warn().llr / LN10

    def evidence(self, cases: Cases | ArrayLike) -> pd.DataFrame:
        """One row a case, as `Fusion.evidence` describes."""
        return self.value(cases, explain=True).warn().table(self.spec.case_odds)

    def one_case(self, case: Cases | ArrayLike) -> Group:
        """The parts that value one case, for a report or for sampling. A doubtful score is refused."""
        screened = screen(self.cases(case), self.training, self.spec)
        if len(screened.scores) != 1:
            raise InputError(f"Give one case, not {len(screened.scores)}.")
        if self.spec.bounded:
            screened.refuse_doubtful(self.systems)
        return self._group(screened, *_patterns(screened)[0], self.spec.missingness == "evidence")

    def held(self, scores: Floats, context: pd.DataFrame | None) -> Floats:
        """Transformed scores, held within the training range of their own condition, where its curves end.

        Further on, a curve would follow the other conditions alone. A line has no ends, and a model that bayesfuse
        0.2 saved keeps its values.
        """
        has_ends = self.spec.shape == "curved" and not self.superseded
        return self.training.ranges.hold(scores, context) if has_ends else scores

    def weights(self, prob: float = 0.95) -> pd.DataFrame:
        """As `Fusion.weights` describes."""
        return weight_table(self.systems, self.submodels(), prob)

    def notes(self) -> list[str]:
        """Sentences on the fit: the `data_notes`, kinds, shared sources, reliance on the prior."""
        return self.data_notes() + fit_notes(self.training, self.submodels(), self.kind_shares)

    def data_notes(self) -> list[str]:
        """Sentences on what the fit did not take as it stood: far scores, constant systems and missing scores."""
        if self.population is not None:  # A far score of a pair of items is no failure code.
            return [*self.population.notes, *data_notes(self.training, self.submodels())]
        far = far_notes(self.tamed, self.trials.scores, bounded=self.spec.bounded) if self.has_trials else []
        return (far if self.spec.learns and not self.superseded else []) + data_notes(self.training, self.submodels())

    def _as_read(self, screened: Screened, explain: bool, is_evidence: bool) -> Valuation:
        """With every score that the cases have, whether or not it is doubtful."""
        valuation, patterns = Valuation(screened, self.training, explain, self.superseded), _patterns(screened)
        with progress("Valuing cases", len(patterns)) as advance:
            for gaps, rows in patterns:
                valuation.add(self._group(screened, gaps, rows, is_evidence))
                advance(1)
        return valuation

    def _group(self, screened: Screened, gaps: Bools, rows: Ints | slice, is_evidence: bool) -> Group:
        present, shares = tuple((~gaps).tolist()), self.kind_shares.values() or [1.0]
        scores, context = screened.scores[rows], None if screened.context is None else screened.context.iloc[rows]
        kinds = zip(self.submodels(present, is_evidence=is_evidence), shares, strict=True)
        held = self.held(scores, context)
        return Group(rows, [Part(submodel, share, self.systems, scores, context, held) for submodel, share in kinds])

    def _submodel(self, key: Key) -> Submodel:
        if found := self._submodels.get(key):
            return found
        if not self.has_trials:
            absent = ", ".join(name for name, has in zip(self.systems, key.present, strict=True) if not has)
            raise without_trials(f"A case with no usable score from {absent or 'some system'}")
        size = (len(self.trials.scores) + _POSTERIOR_NUMBERS) * len(self.systems)
        if len(self._submodels) > _CACHED_NUMBERS / size:
            spare = [old for old, submodel in self._submodels.items() if not (all(old.present) or submodel.is_kept)]
            if spare:
                del self._submodels[spare[-1]]
        self._submodels[key] = found = Submodel(key, self.spec, self.used, quick=self.quick)
        return found


def _patterns(screened: Screened) -> list[tuple[Bools, Ints | slice]]:
    """Which systems some cases lack, and their rows."""
    groups = group_rows(np.isnan(screened.scores))
    if len(groups) > MAX_PATTERNS + 1:
        raise InputError(
            f"The cases have {len(groups):,} patterns of missing systems, and each needs a model of its own. "
            f"The limit is {MAX_PATTERNS:,}: leave out the systems that are seldom there."
        )
    return groups
