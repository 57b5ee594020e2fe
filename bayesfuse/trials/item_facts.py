"""What the scores of some pairs of items do not show: their measurements, and what the guards found in those."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import option


class ItemValues(NamedTuple):
    """Some items as a report shows them: each one's name, its number of measurements, and its (features,) `means`.

    `usual` is (3, features): the sd of the training items within a source, their mean, and their sd in all. Two items
    are unlike beyond `widest`. `notes` are on how the measurements were read.
    """

    names: Sequence[str]
    counts: Ints
    means: Floats
    features: tuple[str, ...]
    usual: Floats
    widest: Floats
    not_compared: Sequence[str]
    notes: Sequence[str]


@dataclass(frozen=True, eq=False)
class ItemFacts:
    """Each array has a row for each pair. `places` are those of its questioned and its known item among the `values`.

    `outside` counts a pair's items that lie outside the population, and `far` says whether one lies far outside.
    `excess` is their greatest difference in a feature, as a multiple of what items of one source can have. A pair that
    lacks features is scored by those that it has, and only the model in `stand_ins` can value its scores. The other
    pairs have None there.
    """

    places: Ints
    outside: Ints
    far: Bools
    excess: Floats
    notes: NDArray[np.object_] | None = None
    stand_ins: NDArray[np.object_] | None = None
    values: ItemValues | None = None

    def __getitem__(self, rows: Bools | Ints | slice) -> "ItemFacts":
        arrays: dict[str, Any] = {name: each[rows] for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        return replace(self, **arrays)

    @property
    def unlike(self) -> Bools:
        return self.excess > 1

    @property
    def held_back(self) -> Bools:
        """The pairs that cannot support H1, whatever their scores.

        Two items outside the population look rare to every scorer, and nothing shows how often such items agree.
        """
        return np.asarray((self.outside == 2) | self.far | self.unlike)

    def warnings(self, where: Callable[[Ints], str]) -> list[str]:
        found = []
        if len(rows := np.flatnonzero(self.far)):
            found.append(
                f"In {len(rows):,} of the cases ({where(rows)}) an item lies far outside the training population in "
                f"some feature. Such a case is valued by its other features, and cannot support H1. {far_advice()}"
            )
        if len(rows := np.flatnonzero((self.outside > 0) & ~self.far)):
            found.append(
                f"In {len(rows):,} of the cases ({where(rows)}) an item lies outside the range of the training "
                "population. Check its units. Where both items do, the value cannot support H1."
            )
        return found


def far_advice() -> str:
    return (
        f"Check its units; declare a failure code with {option('missing')}, or keep it as a measurement with "
        f"{option('keep_outliers', True)}."
    )
