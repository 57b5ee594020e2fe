"""A fitted model: training trials and a specification in, evidence out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import InputError, not_none
from bayesfuse.logs import LN10
from bayesfuse.model.fingerprint import checksums
from bayesfuse.model.notes import SUPERSEDED, data_notes, fit_notes
from bayesfuse.model.parts import Part
from bayesfuse.model.patterns import group_rows
from bayesfuse.model.screening import Screened, screen
from bayesfuse.model.submodel import Key, Submodel, SubmodelCache, regression_for
from bayesfuse.model.training import Training, TrainingTrials, check_given, check_transformed, kind_shares
from bayesfuse.model.valuation import Group, Valuation
from bayesfuse.model.weights import weight_table
from bayesfuse.progress import progress
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.settings import Spec
from bayesfuse.text import all_true
from bayesfuse.trials.kinds import ALL_H2
from bayesfuse.trials.limits import MAX_PATTERNS
from bayesfuse.trials.record import Cases, RowNamer, Scoring, Trials, rows_from_zero, rows_of
from bayesfuse.trials.scores import as_cases


@dataclass(frozen=True, eq=False)
class Model:
    """It values cases by a submodel for each pattern of missing systems and each kind of H2.

    Only its `cache` changes, as `submodels` fits those that are asked for. `Model.fit` makes a model with the guards on
    training, and `Model.of` without them. Cases are `Cases`, or anything that `cases` takes.

    Attributes
    ----------
    steps
        The training trials. A model that was saved without them has its `stored_checksums` instead.
    labels, named
        What the user calls H1 and H2, and whether they named the systems.
    quick
        Whether its fits take fewer draws, which is enough for a fold: its values are only averaged.
    superseded
        Whether its stored posteriors are those of bayesfuse 0.2, which no new fit or chain would give again.
    """

    spec: Spec
    training: Training
    steps: TrainingTrials | None
    labels: tuple[str, str] = ("H1", "H2")
    named: bool = True
    scoring: Scoring = field(default_factory=Scoring)
    quick: bool = False
    superseded: bool = False
    stored_checksums: dict[str, str] | None = None
    cache: SubmodelCache = field(default_factory=SubmodelCache)

    @classmethod
    def fit(cls, trials: Trials, spec: Spec, where: RowNamer = rows_from_zero, **fields: Any) -> Self:
        """The model of these trials, if nothing in them would make its values wrong. `where` names their rows."""
        check_given(trials, spec, where)
        with progress("Fitting"):
            model = cls.of(trials, spec, where, **fields)
            check_transformed(model.require_steps(), model.training, spec, where)
            model.submodels()  # One that cannot be fitted is then an error here, and not at some case.
        return model

    @classmethod
    def of(cls, trials: Trials, spec: Spec, where: RowNamer = rows_from_zero, **fields: Any) -> Self:
        steps = TrainingTrials.of(trials, spec, where)
        return cls(spec, Training.of(steps, spec), steps, **fields)

    def refit(self, trials: Trials | None = None, spec: Spec | None = None, *, quick: bool = False) -> "Model":
        """A model like this one, of other trials or under another specification, with the same shares of kinds."""
        spec = replace(spec or self.spec, kind_shares=self.kind_shares)
        return Model.of(trials or self.trials, spec, labels=self.labels, named=self.named, quick=quick)

    def valuing_with(self, kind_shares: Mapping[str, float] | None = None, keep_outliers: bool | None = None) -> Self:
        """The same fit, with other shares of the kinds or another choice on far scores."""
        return replace(self, spec=replace(self.spec, **not_none(kind_shares=kind_shares, keep_outliers=keep_outliers)))

    def require_steps(self, what: str = "This") -> TrainingTrials:
        if self.steps is None:
            raise without_trials(what)
        return self.steps

    @property
    def has_trials(self) -> bool:
        return self.steps is not None

    @property
    def trials(self) -> Trials:
        """As the user gave them, but with NaN for each missing code."""
        return self.require_steps().given

    @property
    def systems(self) -> tuple[str, ...]:
        return self.training.systems

    @cached_property
    def kind_shares(self) -> dict[str, float]:
        """The share of H2 of each kind that the user named. It is empty if they named none."""
        return kind_shares(self.training.kinds, self.spec.kind_shares)

    @property
    def mixture(self) -> dict[str, float]:
        """The same, but with all of H2 as one kind if they named none."""
        return self.kind_shares or {ALL_H2: 1.0}

    @cached_property
    def checksums(self) -> dict[str, str]:
        """The `fingerprint` that ties a validation to this model, and checksums of its scores and its sources."""
        if self.stored_checksums:
            return self.stored_checksums
        revision = "" if self.superseded else self.spec.shape.revision
        if self.spec.needs_pymc:
            from bayesfuse.sampling.functions import checked_digest  # It loads PyMC.

            # A function's source does not show the values that it reads, so the graph that it builds counts too.
            regressions = map(self.regression, self.submodel_keys())
            revision += "".join(checked_digest(each) for each in regressions if each.form.systems)
        trials = self.trials
        if self.scoring.checksum is not None:
            # The last digits of a score depend on the machine, and those of the measurements do not.
            trials = trials.with_scores(np.full_like(trials.scores, self.scoring.checksum))
        return checksums(trials, self.spec, revision)

    def fingerprint(self) -> str:
        return self.checksums["fingerprint"]

    @property
    def fit_work(self) -> float:
        """A rough count of the work of one quick fit, by which a validation chooses its number of folds."""
        slowness = 10 if self.spec.needs_pymc else 2 if self.spec.context else 1
        return len(self.mixture) * (slowness * self.spec.shape.work(len(self.systems)) + self.trials.scores.size / 5000)

    def submodel_keys(self, present: tuple[bool, ...] | None = None, *, is_evidence: bool | None = None) -> list[Key]:
        """Those of the submodels of these systems, by default all: one for each kind of H2."""
        present = present or tuple(True for _ in self.systems)
        is_evidence = self.spec.missing_is_evidence if is_evidence is None else is_evidence
        return [Key(present, kind, is_evidence) for kind in self.mixture]

    def submodels(self, present: tuple[bool, ...] | None = None, *, is_evidence: bool | None = None) -> list[Submodel]:
        """Those of these `submodel_keys`. Any that are not in the cache are fitted now."""
        return [self.cache.get(key) or self._fit(key) for key in self.submodel_keys(present, is_evidence=is_evidence)]

    def regression(self, key: Key) -> Regression:
        """That of one submodel, without fitting it."""
        cached = self.cache.get(key)
        return (cached and cached.regression) or regression_for(self.require_steps().used, key, self.spec)[0]

    def cases(self, given: Cases | ArrayLike) -> Cases:
        """Arrays, lists, dicts or tables as cases of this model's systems."""
        return given if isinstance(given, Cases) else as_cases(given, self.systems, self.spec.context, self.named)

    def screen(self, cases: Cases | ArrayLike) -> Screened:
        """The cases as the model reads them, after its guards."""
        return screen(self.cases(cases), self.training, self.spec)

    def value(self, cases: Cases | ArrayLike, *, explain: bool = False) -> Valuation:
        """The cases' values. It gives no warning: see `Valuation.warnings`."""
        screened = self.screen(cases)
        is_evidence = self.spec.missing_is_evidence
        valuation = self._as_read(screened, explain, is_evidence)
        for rows, reading in screened.other_readings():
            # Where a missing score is evidence, so is a failure code, but a score in other units is not.
            for counts in {is_evidence, False}:
                valuation.weaken(rows, self._as_read(reading, explain, counts))
        valuation.heed_items()
        for stand_in, rows, own in screened.cases.by_stand_in():
            valuation.give_way(rows, stand_in.value(own, explain=explain))
        return valuation

    def llr(self, cases: Cases | ArrayLike) -> Floats:
        """The natural log of each case's Bayes factor."""
        return self.value(cases).warn().llr

    def log10_bf(self, cases: Cases | ArrayLike) -> Floats:
        return self.value(cases).warn().llr / LN10

    def evidence(self, cases: Cases | ArrayLike) -> pd.DataFrame:
        """One row a case, as `Fusion.evidence` describes."""
        return self.value(cases, explain=True).warn().table()

    def one_case(self, case: Cases | ArrayLike) -> Group:
        """The parts that value one case, for a report or for sampling. A score that may be dropped is refused."""
        screened = self.screen(case)
        if len(screened.scores) != 1:
            raise InputError(f"Give one case, not {len(screened.scores)}.")
        if screened.droppable.any():
            screened.refuse_doubtful()
        for stand_in, _, own in screened.cases.by_stand_in():
            return cast(Model, stand_in).one_case(own)
        return self._group(screened, *_patterns(screened)[0], self.spec.missing_is_evidence)

    def held(self, scores: Floats, context: pd.DataFrame | None) -> Floats:
        """Transformed scores, held within the training range of their own condition, where its curves end.

        Further on, a curve would follow the other conditions alone. A model that bayesfuse 0.2 saved keeps its values.
        """
        has_ends = self.spec.shape.has_ends and not self.superseded
        return self.training.ranges.hold(scores, context) if has_ends else scores

    def weights(self, prob: float = 0.95) -> pd.DataFrame:
        """As `Fusion.weights` describes."""
        if refusal := self.spec.shape.why_no_weights:
            raise InputError(refusal)
        tables = {each.key.kind: weight_table(self.systems, each, prob) for each in self.submodels()}
        return pd.concat(tables, names=["kind", "coefficient"]) if self.training.kinds else tables[ALL_H2]

    def notes(self) -> list[str]:
        """Sentences on the fit: the `data_notes`, kinds, shared sources, and reliance on the prior."""
        return self.data_notes() + self.shares_notes() + fit_notes(self.training, self.submodels())

    def refit_cautions(self) -> list[str]:
        """What must be said of any result for which the model is fitted or sampled again."""
        return all_true({SUPERSEDED: self.superseded and self.has_trials})

    def shares_notes(self) -> list[str]:
        """A sentence if H2 has kinds, or else none."""
        listed = ", ".join(f"{kind} {share:.4g}" for kind, share in self.kind_shares.items())
        return [f"H2 is a mixture, with shares {listed}."] if listed else []

    def data_notes(self) -> list[str]:
        """Sentences on what the fit did not take as it stood: far scores, constant systems and missing scores."""
        notes = list(self.scoring.notes)
        # A far score of a pair of items is no failure code.
        if self.steps and self.spec.shape.learns and not (self.scoring.features or self.superseded):
            notes += self.steps.far_notes()
        return notes + data_notes(self.training, self.submodels())

    def _as_read(self, screened: Screened, explain: bool, is_evidence: bool) -> Valuation:
        """With every score that the cases have, whether or not it is doubtful."""
        valuation = Valuation(screened, self.training, self.spec, explain, self.superseded)
        patterns = _patterns(screened)
        with progress("Valuing cases", len(patterns)) as advance:
            for gaps, rows in patterns:
                valuation.add(self._group(screened, gaps, rows, is_evidence))
                advance(1)
        return valuation

    def _group(self, screened: Screened, gaps: Bools, rows: Ints | slice, is_evidence: bool) -> Group:
        scores = screened.scores[rows]
        context = rows_of(screened.context, rows)
        held = self.held(scores, context)
        submodels = self.submodels(tuple((~gaps).tolist()), is_evidence=is_evidence)
        parts = [Part(each, self.mixture[each.key.kind], self.systems, scores, context, held) for each in submodels]
        return Group(rows, parts)

    def _fit(self, key: Key) -> Submodel:
        absent = ", ".join(compress(self.systems, np.logical_not(key.present)))
        steps = self.require_steps(f"A case with no usable score from {absent or 'some system'}")
        submodel = Submodel.fitted_to(steps.used, key, self.spec, quick=self.quick)
        self.cache.add(submodel)
        return submodel


def without_trials(what: str) -> InputError:
    return InputError(f"{what} needs the training trials, and this model was saved without them. Use the whole model.")


def _patterns(screened: Screened) -> list[tuple[Bools, Ints | slice]]:
    """Which systems some cases lack, and their rows."""
    groups = group_rows(np.isnan(screened.scores))
    if len(groups) > MAX_PATTERNS + 1:
        raise InputError(
            f"The cases have {len(groups):,} patterns of missing systems, and each needs a model of its own. "
            f"The limit is {MAX_PATTERNS:,}: leave out the systems that are seldom there."
        )
    return groups
