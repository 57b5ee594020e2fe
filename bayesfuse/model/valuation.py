"""The values of some cases, and all that there is to say about them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import warn
from bayesfuse.logs import LN10
from bayesfuse.model.case_notes import case_notes
from bayesfuse.model.kinds import mix, mix_errors
from bayesfuse.model.notes import SUPERSEDED
from bayesfuse.model.parts import Part
from bayesfuse.model.screening import Screened
from bayesfuse.model.training import Training
from bayesfuse.spec.settings import Spec
from bayesfuse.trials.kinds import ALL_H2

_ROUGH = "the numerical error is larger than promised"
_REFITTED = "valued by the additive model, since the file of bayesfuse 0.2 holds no fit of these systems"


@dataclass(frozen=True, eq=False)
class Group:
    """Cases that have the same systems: their `rows`, and a part for each kind of H2."""

    rows: Ints | slice
    parts: list[Part]

    def mixed(self, of_part: Callable[[Part], Floats]) -> Floats:
        """A natural-log ratio against the mixture of kinds, from that against each."""
        return mix([part.share for part in self.parts], [of_part(part) for part in self.parts])


class Valuation:
    """Natural-log Bayes factors `llr` with their `error`, and those `against` each kind of H2.

    `rough` marks the cases that miss the promised accuracy, and `unsupported` those whose combination of
    conditions lacks a class in training. If the saved model is `superseded`, `refitted` marks those that its posteriors
    could not value. With `explain`, there are `plugin` ratios and `notes` too. Each group of cases must be added.
    """

    def __init__(self, screened: Screened, training: Training, spec: Spec, explain: bool, superseded: bool) -> None:
        self.screened = screened
        self._training = training
        self._spec = spec
        self._explain = explain
        self._superseded = superseded
        count = len(screened.scores)
        self.llr = np.empty(count)
        self.error = np.empty(count)
        self.rough, self.unsupported, self.refitted = np.zeros((3, count), dtype=bool)
        self.plugin = np.empty(count * explain)
        self.notes = np.empty(count * explain, dtype=object)
        self.against = {kind: np.empty(count) for kind in training.kinds} or {ALL_H2: self.llr}

    def add(self, group: Group) -> None:
        rows = group.rows
        parts = group.parts
        shares = [part.share for part in group.parts]
        llrs, errors = zip(*(part.llr() for part in parts), strict=True)
        self.llr[rows] = llr = mix(shares, llrs)
        self.error[rows] = error = mix_errors(shares, llrs, errors, llr)
        self.rough[rows] = rough = ~np.logical_or.reduce(
            [error <= part.submodel.posterior.promised_error(llr) for part in parts]
        )
        for part, own in zip(parts, llrs, strict=True):
            if self._superseded and part.submodel.form.systems and not part.submodel.superseded:
                self.refitted[rows] = True
            if part.context is not None:
                self.unsupported[rows] |= part.placement.cells < 0
            self.against[part.kind][rows] = own
        if self._explain:
            with np.errstate(invalid="ignore"):
                self.plugin[rows] = group.mixed(Part.plugin_llr)
            limits = group.mixed(Part.limits)
            remarks = {_ROUGH: rough, _REFITTED: self.refitted[rows]}
            self.notes[rows] = case_notes(parts, self.screened, rows, self.outside[rows], llr, limits, remarks)

    def weaken(self, rows: Ints, other: "Valuation") -> None:
        """Give these rows the weaker of their values and those of an `other` reading, or 1 if the two disagree."""
        taken = np.abs(other.llr) <= np.abs(self.llr[rows])
        facts = [(self.error, other.error), (self.rough, other.rough)]
        values = [(self.llr, other.llr)]
        values += [(self.against[kind], llr) for kind, llr in other.against.items()]
        if self._explain:
            facts.append((self.notes, other.notes))
            values.append((self.plugin, other.plugin))
        for own, theirs in facts:
            own[rows[taken]] = theirs[taken]
        for own, theirs in values:
            own[rows] = np.median([own[rows], theirs, np.zeros(len(rows))], axis=0)
        self.refitted[rows] |= other.refitted

    def heed_items(self) -> None:
        """Where the cases compare measurements: hold back those that cannot support H1, and add their items' notes."""
        if (items := self.screened.cases.items) is None:
            return
        for values in (self.llr, self.plugin) if self._explain else (self.llr,):
            values[items.held_back & (values > 0)] = 0
        self.error[items.held_back & (self.llr == 0)] = 0
        if items.notes is not None and self._explain:
            self.notes = items.notes + np.where((items.notes != "") & (self.notes != ""), "; ", "") + self.notes

    def give_way(self, rows: Ints, other: "Valuation") -> None:
        """Take these rows from the valuation by another model."""
        for name in ("llr", "error", "rough", *(("plugin", "notes") if self._explain else ())):
            getattr(self, name)[rows] = getattr(other, name)

    @cached_property
    def outside(self) -> Bools:
        """(m, d): the scores that lie beyond all training scores of their own condition."""
        ranges = self._training.ranges
        return np.logical_or(*ranges.beyond(ranges.span, self.screened.scores, self.screened.context))

    def warnings(self) -> list[str]:
        """What the user must hear of, even if they ask for the values alone."""
        found = [self.screened.far_message()] if self.screened.doubtful.any() else []
        if (items := self.screened.cases.items) is not None:
            found += items.warnings(self.screened.cases.where)
        if count := np.count_nonzero(self.unsupported):
            found.append(
                f"The training trials lack a class under the combination of conditions of {count:,} of the cases "
                f"({self.screened.cases.where(np.flatnonzero(self.unsupported))}), whose scores are then no evidence."
            )
        if count := np.count_nonzero(self.refitted):
            found.append(f"{count:,} of the cases lack systems, and needed a new fit. {SUPERSEDED}")
        if count := np.count_nonzero(self.rough):
            found.append(f"{count:,} of the cases fall short of the promised numerical accuracy; see log10_bf_error.")
        return found

    def warn(self) -> "Valuation":
        for note in self.warnings():
            warn(note)
        return self

    def table(self) -> pd.DataFrame:
        numbers = {
            "log10_bf": self.llr / LN10,
            "log10_bf_error": self.error / LN10,
            "llr": self.llr,
            **{f"log10_bf_against_{kind}": self.against[kind] / LN10 for kind in self._training.kinds},
            "log10_lr_plugin": self.plugin / LN10,
        }
        return pd.DataFrame(numbers).assign(note=pd.array(self.notes, dtype="str"), case_odds=self._spec.case_odds)
