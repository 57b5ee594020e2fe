"""The table of what was measured, on a case's sheet."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.casework.case import Case
from bayesfuse.reports.pages import number

_MOST_FEATURES = 10
_WIDTH = 100  # characters, of all the features' columns
_LEAST_WIDTH = 8


class Row(NamedTuple):
    """Each cell has its text, and whether it is unlike the known item's."""

    name: str
    cells: list[tuple[str, bool]]


class MeasuredTable(NamedTuple):
    """Of the `total` features, those that are shown; a row for each item; and rows for the training items."""

    features: list[str]
    total: int
    items: list[Row]
    usual: list[Row]

    @classmethod
    def of(cls, cases: Sequence[Case]) -> "MeasuredTable | None":
        """Of questioned items against one known item. If not all features fit, those that differ most are shown."""
        facts = [case.items for case in cases if case.items]
        if not facts or (values := facts[0].values) is None:
            return None
        known = facts[0].places[0, 1]
        questioned = [each.places[0, 0] for each in facts]
        within = values.usual[0]
        differences = np.abs(values.means[questioned] - values.means[known])
        is_unlike = differences > values.widest
        order = np.lexsort([-np.nan_to_num(differences / within).max(axis=0), ~is_unlike.any(axis=0)])[:_MOST_FEATURES]
        widths = np.cumsum([max(len(values.features[column]) + 2, _LEAST_WIDTH) for column in order])
        shown = np.sort(order[: max(np.count_nonzero(widths <= _WIDTH), 1)])

        def row(name: str, numbers: Floats, marked: Sequence[bool] = ()) -> Row:
            texts = map(_to_precision, numbers[shown], within[shown])
            return Row(name, [(text, len(marked) > 0 and marked[k]) for text, k in zip(texts, shown, strict=True)])

        names = [f"Item {values.names[place]}" if len(cases) > 1 else "Questioned" for place in questioned]
        items = [row("Known", values.means[known]), *map(row, names, values.means[questioned], is_unlike)]
        usual = list(map(row, ("Sd within a source", "Population mean", "Population sd"), values.usual))
        return cls([values.features[column] for column in shown], len(values.features), items, usual)


def _to_precision(value: float, within: float) -> str:
    """To the second digit of the sd within a source."""
    if np.isnan(value):
        return "none"
    if not (1e-5 < within < 1e6 and abs(value) < 1e9):
        return number(value, ".4g")
    return number(value, f",.{max(1 - int(np.floor(np.log10(within))), 0)}f")
