"""Training trials and settings in, evidence out."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.engines.quadrature.accuracy import promised_error
from bayesfuse.errors import FusionWarning, InputError
from bayesfuse.logs import LN10
from bayesfuse.model.fingerprint import fingerprint
from bayesfuse.model.notes import case_notes, fit_notes
from bayesfuse.model.patterns import group_rows
from bayesfuse.model.settings import Settings
from bayesfuse.model.submodel import Submodel
from bayesfuse.spec.regression import Regression
from bayesfuse.trials.limits import MAX_PATTERNS, check_size
from bayesfuse.trials.record import Trials
from bayesfuse.trials.scores import blank_codes, refuse_infinite
from bayesfuse.trials.transforms import transform_scores

if TYPE_CHECKING:
    from bayesfuse.files.model_file import ModelRecord

# Submodels are kept for reuse until they hold about this many scores between them.
_CACHED_SCORES = 20_000_000
_NODES_AS_SCORES = 200_000


class Model:
    """Cases are (m, d) in the order of `systems`, untransformed, with NaN or a missing code for a missing score.

    Submodels are fitted when first needed. `labels` (H1's, then H2's) and `named` (whether the user named the
    systems) are only kept for the saved file.
    """

    def __init__(
        self,
        trials: Trials,
        settings: Settings | None = None,
        labels: tuple[str, str] = ("H1", "H2"),
        named: bool = True,
    ) -> None:
        self.settings, self.labels, self.named = settings or Settings(), labels, named
        check_size(*trials.scores.shape)
        refuse_infinite(trials.scores, trials.systems)
        for system in self.settings.transforms:
            if system not in trials.systems:
                raise InputError(f"A transform names {system!r}, but the systems are {list(trials.systems)}.")
        codes = self.settings.missing_codes
        self.trials = replace(trials, scores=blank_codes(trials.scores, codes)) if codes else trials
        self._partial: dict[bytes, Submodel] = {}

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.trials, self.settings, self.labels, self.named)

    @property
    def systems(self) -> tuple[str, ...]:
        return self.trials.systems

    @cached_property
    def full(self) -> Submodel:
        """The model of all systems."""
        return Submodel(self._transformed, np.ones(len(self.systems), dtype=bool), self.settings)

    def regression(self) -> Regression:
        return self.full.regression

    def for_case(self, case: Floats) -> tuple[Submodel, Floats]:
        """The submodel that values this one case, and the case's scores as its regression takes them."""
        submodel, _, scores = next(self._groups(np.atleast_2d(case)))
        return submodel, submodel.columns_of(scores)[0]

    def llr(self, cases: Floats) -> Floats:
        """The natural log of each case's Bayes factor."""
        values, rough = np.empty(len(cases)), 0
        for submodel, rows, scores in self._groups(cases):
            values[rows], error = submodel.llr(scores)
            rough += int(_is_rough(submodel, values[rows], error).sum())
        if rough:
            message = f"{rough} cases fall short of the promised numerical accuracy; evidence() gives each error."
            warnings.warn(message, FusionWarning, stacklevel=3)
        return values

    def log10_bf(self, cases: Floats) -> Floats:
        return self.llr(cases) / LN10

    def evidence(self, cases: Floats) -> pd.DataFrame:
        """One row a case: log10_bf, log10_bf_error, llr, log10_lr_plugin, note and case_odds."""
        llr, error, plugin = np.empty((3, len(cases)))
        notes = np.empty(len(cases), dtype=object)
        for submodel, rows, scores in self._groups(cases):
            llr[rows], error[rows] = submodel.llr(scores)
            plugin[rows] = submodel.plugin_llr(scores)
            notes[rows] = case_notes(submodel, self.systems, scores, _is_rough(submodel, llr[rows], error[rows]))
        numbers = {
            "log10_bf": llr / LN10,
            "log10_bf_error": error / LN10,
            "llr": llr,
            "log10_lr_plugin": plugin / LN10,
        }
        return pd.DataFrame(numbers).assign(note=pd.array(notes, dtype="str"), case_odds=self.settings.case_odds)

    def weights(self, prob: float = 0.95) -> pd.DataFrame:
        """The posterior median of each coefficient with its central interval, in the (transformed) scores' units.

        `standardised` is the median on standardised scores, which can be compared between systems.
        """
        if not 0 < prob < 1:
            raise InputError(f"prob must lie between 0 and 1, not {prob}.")
        full, size = self.full, len(self.full.used) + 1
        matrix = np.vstack([full.regression.to_raw, np.eye(size)])
        quantiles = full.posterior.quantiles(matrix, [0.5, (1 - prob) / 2, (1 + prob) / 2])
        table = np.zeros((len(self.systems) + 1, 4))
        table[[0, *(k + 1 for k in full.used)]] = np.column_stack([quantiles[:size], quantiles[size:, 0]])
        columns = ["weight", "lower", "upper", "standardised"]
        return pd.DataFrame(table, index=["intercept", *self.systems], columns=columns)

    def notes(self) -> list[str]:
        """Sentences on the fit: constant systems, missing scores, shared sources, reliance on the prior."""
        return fit_notes(self.trials, self.full)

    def fingerprint(self) -> str:
        return fingerprint(self.trials, self.settings)

    def record(self) -> "ModelRecord":
        from bayesfuse.files.model_file import ModelRecord

        settings = self.settings
        choices = settings.case_odds, settings.transforms, settings.missing_codes, settings.random_state
        return ModelRecord(self.trials, settings.prior, *choices, self.labels, self.named)

    @classmethod
    def from_record(cls, record: "ModelRecord") -> Self:
        settings = Settings(
            record.prior, record.case_odds, record.transforms, record.missing_codes, record.random_state
        )
        return cls(record.trials, settings, record.labels, record.named)

    def save(self, path: str | Path, inputs: Sequence[Path] = ()) -> None:
        from bayesfuse.files.model_file import write_model

        write_model(self.record(), path, inputs)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        from bayesfuse.files.model_file import read_model

        return cls.from_record(read_model(path))

    @cached_property
    def _transformed(self) -> Trials:
        scores = transform_scores(self.trials.scores, self.systems, self.settings.transforms)
        return self.trials if scores is self.trials.scores else replace(self.trials, scores=scores)

    def _groups(self, cases: Floats) -> Iterator[tuple[Submodel, Ints | slice, Floats]]:
        """For each pattern of missing systems: its submodel, its rows and their transformed scores."""
        if cases.ndim != 2 or cases.shape[1] != len(self.systems):
            raise InputError(f"Cases must have shape (cases, {len(self.systems)}), not {cases.shape}.")
        cases = blank_codes(cases, self.settings.missing_codes)
        refuse_infinite(cases, self.systems)
        cases = transform_scores(cases, self.systems, self.settings.transforms, self.trials.scores)
        groups = group_rows(np.isnan(cases))
        if len(groups) > MAX_PATTERNS + 1:
            raise InputError(
                f"The cases have {len(groups):,} patterns of missing systems, and each needs a model of its own. "
                f"The limit is {MAX_PATTERNS:,}: leave out the systems that are seldom there."
            )
        for missing, rows in groups:
            yield self._submodel(~missing), rows, cases[rows]

    def _submodel(self, present: Bools) -> Submodel:
        if present.all():
            return self.full
        key = present.tobytes()
        if key not in self._partial:
            if len(self._partial) * (self.trials.scores.size + _NODES_AS_SCORES) > _CACHED_SCORES:
                self._partial.popitem()
            self._partial[key] = Submodel(self._transformed, present, self.settings)
        return self._partial[key]


def _is_rough(submodel: Submodel, llr: Floats, error: Floats) -> Bools:
    return ~(error <= promised_error(llr, len(submodel.used)))
