"""What the user knows of the validated trials, and a model does not: their ids, their rows and their other columns."""

from dataclasses import dataclass
from typing import Self

import pandas as pd
from numpy.typing import ArrayLike

from bayesfuse.errors import not_none
from bayesfuse.reading.table import LabelledTable
from bayesfuse.trials.record import RowNamer, rows_from_zero
from bayesfuse.trials.sources import id_table


@dataclass(frozen=True, eq=False)
class TrialNames:
    """Each table has a row for each trial.

    `others` are the columns that have no part in a model. A table that was read from a file has all its `columns`.
    """

    sources: pd.DataFrame | None = None
    samples: pd.DataFrame | None = None
    others: pd.DataFrame | None = None
    ids: pd.DataFrame | None = None
    columns: pd.DataFrame | None = None
    where: RowNamer = rows_from_zero

    @classmethod
    def of_table(cls, table: LabelledTable) -> Self:
        ids = table.frame[list(table.ids)]
        return cls(table.sources, table.samples, table.others, ids, table.frame, table.sheet.where)

    @classmethod
    def of_arrays(cls, sources: ArrayLike | None, samples: ArrayLike | None) -> Self:
        given = not_none(sources=sources, samples=samples)
        return cls(**{name: pd.DataFrame(id_table(ids, name)) for name, ids in given.items()})  # type: ignore[arg-type]
