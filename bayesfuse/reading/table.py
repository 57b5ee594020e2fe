"""What the readers return."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.reading.cells import distinct_codes
from bayesfuse.reading.options import ReadOptions
from bayesfuse.reading.sheet import Sheet
from bayesfuse.spec.settings import Spec
from bayesfuse.trials.context import context_frame
from bayesfuse.trials.copies import with_copies
from bayesfuse.trials.record import Cases, Trials
from bayesfuse.trials.scores import blank_codes, case_matrix
from bayesfuse.trials.sources import sample_numbers, source_codes, trial_units


@dataclass(frozen=True, eq=False, repr=False)
class ScoreTable:
    """Trials or cases from files. `matrix` is (rows, systems), with NaN for every missing score."""

    sheet: Sheet
    systems: tuple[str, ...]
    matrix: Floats
    paths: tuple[Path, ...]  # every file that was read
    options: ReadOptions
    context: pd.DataFrame | None  # the conditions and quality measures that were asked for

    @property
    def cases(self) -> Cases:
        """The rows as a model values them. Its messages then name the file's lines."""
        return Cases(self.matrix, self.context, self.sheet.where)

    @property
    def frame(self) -> pd.DataFrame:
        """Every input column: scores as numbers, failure codes included, and the rest as they stood."""
        return self.sheet.frame

    @property
    def scores(self) -> pd.DataFrame:
        """`matrix` with the systems' names, as `Fusion` takes it."""
        return pd.DataFrame(self.matrix, columns=list(self.systems), copy=False)

    @property
    def ids(self) -> tuple[str, ...]:
        """The columns of `frame` that name a trial."""
        return self.sheet.ids

    @property
    def notes(self) -> tuple[str, ...]:
        """What the reader decided or left out."""
        return self.sheet.notes

    def matched(self, systems: Sequence[str], spec: Spec) -> Self:
        """As a model of these systems would have read it: with just those, and with its conditions and quality."""
        further_codes = set(spec.missing_codes).difference(self.options.missing_codes)
        missing = (*self.options.missing, *further_codes)
        options = replace(self.options, conditions=spec.conditions, quality=spec.quality, missing=missing)
        if tuple(systems) == self.systems and options == self.options:
            return self
        matrix = case_matrix(self.scores, systems, by_name=True)
        context = read_context(self.sheet, options, respell=isinstance(self, LabelledTable))
        return replace(self, systems=tuple(systems), matrix=matrix, options=options, context=context)

    def column(self, name: str, option: str = "column") -> pd.Series:
        """A column as text, by its name in any letter case. An error names `option`."""
        return self.sheet.named(name, option)

    def __len__(self) -> int:
        return len(self.matrix)

    def __repr__(self) -> str:
        head = f"<{len(self):,} rows of {', '.join(self.systems)} from {', '.join(map(str, self.paths))}>"
        return "\n".join([head, *self.notes])


@dataclass(frozen=True, eq=False, repr=False)
class LabelledTable(ScoreTable):
    """`labels` spells H1 and H2. `sources` holds source ids as text, or is None for independent trials."""

    is_h1: Bools
    label: str
    labels: tuple[str, str]
    sources: pd.DataFrame | None
    kinds: pd.Categorical | None
    samples: pd.DataFrame | None

    @property
    def others(self) -> pd.DataFrame:
        """The columns that have no part in a model, for `validate` to test its calibration by.

        They include the `ids`, since a pair that is tried on two channels has the channel among them.
        """
        tables = [table for table in (self.sources, self.samples, self.context) if table is not None]
        used = [self.label, *self.sheet.systems.values(), *(name for table in tables for name in table.columns)]
        return self.frame.drop(columns=[column for name in used if (column := self.sheet.find(name))])

    @cached_property
    def trials(self) -> Trials:
        units, specific = trial_units(self._source_codes, self.is_h1, self.samples)
        return Trials(self.matrix, self.is_h1, self.systems, units, self.context, self.kinds, specific)

    @cached_property
    def marked_trials(self) -> Trials:
        """The `trials` as a model must count them, with any copies marked."""
        columns = [self.frame[name] for name in self.ids]
        # Two columns of ids may name the two sides of a trial, in either order.
        ids = [distinct_codes(*columns)[0]] if len(columns) == 2 else [distinct_codes(each)[0] for each in columns]
        samples = None if self.samples is None else sample_numbers(self.samples)
        return with_copies(self.trials, self._source_codes, samples, *ids)

    @cached_property
    def _source_codes(self) -> Ints | None:
        """As `source_codes`, without making a Python string of every cell."""
        if self.sources is None:
            return None
        codes, distinct = distinct_codes(self.sources.iloc[:, 0], self.sources.iloc[:, -1])
        return np.ascontiguousarray(source_codes(np.asarray(distinct))[codes, 0])


def read_context(sheet: Sheet, options: ReadOptions, *, respell: bool) -> pd.DataFrame | None:
    """The conditions and quality measures that the options name.

    Training trials `respell` each category in one way. Cases keep every spelling, for a model to match.
    """
    columns = pd.DataFrame({name: sheet.named(name, "a condition") for name in options.conditions})
    for name in options.quality:
        values = sheet.numbers(sheet.require(name, "a quality measure"), options)
        columns[name] = blank_codes(values, options.missing_codes)
    return context_frame(columns, options.conditions, options.quality, sheet.where, {} if respell else None)
