"""The most misleading held-out trials, and the sources that recur among them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.logs import LN10
from bayesfuse.validation.names import TrialNames

LISTED = 10  # of each class
_FLAGGED = 3  # sources, the most frequent first


@dataclass(frozen=True, eq=False)
class WorstErrors:
    """`trials` is indexed by position, from 0. `recurring` counts the listed trials of each flagged source."""

    trials: pd.DataFrame
    recurring: Mapping[str, int]

    def lines(self) -> list[str]:
        """The worst of each class, and any source that recurs."""
        lines = [
            f"The most misleading {worst['class']} trial has log10 Bayes factor {worst['log10_bf']:.2f}: "
            + "; ".join(filter(None, [worst["ids"], worst["place"]]))
            + "."
            for _, worst in self.trials.drop_duplicates("class").iterrows()
        ]
        return [*lines, self.recurrence] if self.recurring else lines

    @property
    def recurrence(self) -> str:
        counts = ", ".join(f"{source} in {count}" for source, count in self.recurring.items())
        return f"Sources recur among the {len(self.trials)} most misleading trials: {counts}. Check their samples."


def worst_errors(is_h1: Bools, llr: Floats, log10_limited: Floats, names: TrialNames) -> WorstErrors:
    """Up to LISTED trials of each class that point the wrong way, the strongest first."""
    against = np.where(is_h1, -llr, llr)
    wrong = [np.flatnonzero(of_class & (against > 0)) for of_class in (is_h1, ~is_h1)]
    rows = np.concatenate([some[np.argsort(-against[some], kind="stable")[:LISTED]] for some in wrong])
    shown = pd.concat([pd.DataFrame(index=range(len(rows))), *_cells([names.ids, names.sources], rows)], axis=1)
    shown = shown.loc[:, ~shown.columns.duplicated()]
    trials = {
        "class": np.where(is_h1[rows], "H1", "H2"),
        "place": [names.where(np.array([row])) for row in rows],
        "ids": [", ".join(cells) for cells in shown.to_numpy()],
        "log10_bf": llr[rows] / LN10,
        "log10_bf_limited": log10_limited[rows],
    }
    return WorstErrors(pd.DataFrame(trials, index=pd.Index(rows, name="row")), _recurring(names.sources, rows))


def _cells(tables: list[pd.DataFrame | None], rows: Ints) -> list[pd.DataFrame]:
    return [table.iloc[rows].astype("str").fillna("").reset_index(drop=True) for table in tables if table is not None]


def _recurring(sources: pd.DataFrame | None, rows: Ints) -> dict[str, int]:
    if sources is None:
        return {}
    counts = Counter(source for sides in _cells([sources], rows)[0].to_numpy() for source in sorted(set(sides)))
    # A specific source is in every trial, so it is no news that it recurs.
    flagged = (
        (source, count)
        for source, count in counts.most_common()
        if count > 1 and not (count == len(rows) and (sources.astype("str") == source).any(axis=1).all())
    )
    return dict(islice(flagged, _FLAGGED))
