"""Cases and labelled trials, checked once and then trusted."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, Self, cast

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import InputError
from bayesfuse.text import first_few, only_if
from bayesfuse.trials.item_facts import ItemFacts

type RowNamer = Callable[[Ints], str]


def rows_from_zero(rows: Ints) -> str:
    return f"row{only_if(len(rows) > 1, 's')} {first_few(rows)}, counted from 0"


def some_of_each_class(is_h1: Bools, most: int) -> list[Ints]:
    """Up to so many rows of H1, and of H2. They are evenly spaced, so they need no seed."""
    return [rows[:: -(-len(rows) // most) or 1] for rows in (np.flatnonzero(is_h1), np.flatnonzero(~is_h1))]


@dataclass(frozen=True, eq=False)
class Cases:
    """Comparisons to be valued.

    `scores` is (m, d), with NaN for a missing score. `context` has a categorical column for each condition and
    a column of floats for each quality measure. `where` names rows in a message, as their file has them.

    Comparisons of measurements also have facts on their `items`.
    """

    scores: Floats
    context: pd.DataFrame | None = None
    where: RowNamer = rows_from_zero
    items: ItemFacts | None = None

    def __len__(self) -> int:
        return len(self.scores)

    def take(self, rows: Bools | Ints | slice) -> "Cases":
        """The cases in these rows."""

        def where(some: Ints) -> str:
            return self.where(np.arange(len(self))[rows][some])

        return replace(self, where=where, **_taken(self, rows, "scores", "context", "items"))

    def by_stand_in(self) -> Iterator[tuple[Any, Ints, "Cases"]]:
        """Each model that must value some of the cases, with their rows, and those cases as its own."""
        if self.items is not None and (models := self.items.stand_ins) is not None:
            own = replace(self, items=replace(self.items, stand_ins=None))
            for model in filter(None, dict.fromkeys(models)):
                rows = np.flatnonzero(models == model)
                yield model, rows, own.take(rows)


@dataclass(frozen=True, eq=False)
class Trials:
    """Trials of both classes. `scores`, `context` and `items` are as in `Cases`.

    `sources` is (n, 2): a number for what the trial shares with others on each side, from `source_codes`, or
    None when trials are taken as independent. `specific_source` says that one source stood on a side of every
    trial, and is not among those numbers. `kinds` gives each H2 trial's kind, and is missing in H1 trials.
    If some rows are copies, `copies` has a number for each row, which it shares with just those.
    """

    scores: Floats
    is_h1: Bools
    systems: tuple[str, ...]
    sources: Ints | None = None
    context: pd.DataFrame | None = None
    kinds: pd.Categorical | None = None
    specific_source: bool = False
    items: ItemFacts | None = None
    copies: Ints | None = None

    def __post_init__(self) -> None:
        rows = len(self.scores)
        if rows != len(self.is_h1):
            raise InputError(f"Unequal lengths: {rows} rows of scores but {len(self.is_h1)} labels.")
        for name, column in (("sources", self.sources), ("conditions", self.context), ("kinds", self.kinds)):
            if column is not None and len(column) != rows:
                raise InputError(f"Unequal lengths: {rows} rows of scores but {len(column)} of {name}.")
        if rows == 0:
            raise InputError("There are no rows of training scores.")
        if 0 in self.counts:
            only = "H1" if self.counts[0] else "H2"
            raise InputError(f"The trials hold one class only ({only}); both H1 and H2 trials are needed.")
        if len(set(self.systems)) != self.scores.shape[1]:
            raise InputError(f"Each system needs a name of its own, but the names are {list(self.systems)}.")

    @property
    def counts(self) -> tuple[int, int]:
        """The numbers of H1 and H2 trials."""
        n1 = int(np.count_nonzero(self.is_h1))
        return n1, len(self.is_h1) - n1

    @property
    def clusters(self) -> Ints | None:
        """(n, 2): what ties trials together, in the form of `sources`. None if they are independent.

        A copy has the sources of its original, so where those are known they tie the two already.
        """
        if self.sources is not None or self.copies is None:
            return self.sources
        return np.column_stack([self.copies, self.copies])

    @property
    def copied_rows(self) -> int:
        """How many rows are copies of another."""
        return len(self.is_h1) - len(self.without_copies().is_h1)

    @property
    def cases(self) -> Cases:
        """The trials without their labels."""
        return Cases(self.scores, self.context, items=self.items)

    def condition(self, name: str) -> pd.Categorical:
        """Each trial's category of one of the conditions."""
        assert self.context is not None
        return pd.Categorical(self.context[name])

    def without_copies(self) -> Self:
        """One row of each set of copies, for a guard that asks whether a score repeats."""
        return self if self.copies is None else self.take(np.unique(self.copies, return_index=True)[1])

    def places_without_copies(self) -> Ints | slice:
        """Where each row, or the one that stands for it, lies among the trials `without_copies`."""
        return slice(None) if self.copies is None else np.unique(self.copies, return_inverse=True)[1]

    def sorted_classes(self, system: int) -> list[Floats]:
        """The H1 scores of the system at this place, in order, and its H2 scores."""
        return self._of_single_system if len(self.systems) == 1 else self._sorted(system)

    @cached_property
    def _of_single_system(self) -> list[Floats]:
        """Its fit asks for them several times. Those of many systems would take too much memory to keep."""
        return self._sorted(0)

    def _sorted(self, system: int) -> list[Floats]:
        return [np.sort(self.scores[:, system][rows]) for rows in (self.is_h1, ~self.is_h1)]

    def with_scores(self, scores: Floats) -> Self:
        return self if scores is self.scores else replace(self, scores=scores)

    def of_kind(self, kind: str) -> Self:
        """The H1 trials, and the H2 trials of this kind."""
        return self if self.kinds is None else self.take(self.is_h1 | (self.kinds == kind))

    def of_systems(self, kept: Bools) -> Self:
        """The trials with only these systems' scores."""
        names = tuple(compress(self.systems, kept))
        return self if kept.all() else replace(self, scores=self.scores[:, kept], systems=names)

    def take(self, rows: Bools | Ints | slice) -> Self:
        """The trials in these rows."""
        columns = "scores", "is_h1", "sources", "context", "kinds", "items", "copies"
        return replace(self, **_taken(self, rows, *columns))


def rows_of[Column](column: Column, rows: Bools | Ints | slice) -> Column:
    """These rows of an array or a table. One that is None stays so."""
    indexed: Any = getattr(column, "iloc", column)
    return column if column is None else cast(Column, indexed[rows])


def _taken(record: object, rows: Bools | Ints | slice, *fields: str) -> dict[str, Any]:
    return {name: rows_of(getattr(record, name), rows) for name in fields}


class Scoring(NamedTuple):
    """How the scores were made from measurements, for reports and checksums. It is empty for a user's own scores.

    The `checksum` is of the measurements. It is None if the scorers are the user's, or the measurements are not kept.
    `measurements` has the fewest and the most that a training item has.
    """

    description: str = ""
    features: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    checksum: int | None = None
    measurements: tuple[int, int] | None = None
