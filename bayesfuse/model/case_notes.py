"""What the user should know about each case."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, compress

import numpy as np
from numpy.typing import NDArray

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import option
from bayesfuse.logs import LN10
from bayesfuse.model.notes import prior_note
from bayesfuse.model.parts import Part
from bayesfuse.model.patterns import group_rows
from bayesfuse.model.reach import beyond_favoured_class
from bayesfuse.model.screening import Screened
from bayesfuse.model.submodel import Submodel

NEAR_BOUND = 0.5 * LN10  # nearer than this, the bound makes up a third or more of the smaller posterior mean
_ASSUMED_SHAPE = (
    "the score of {system} is beyond all but a few training trials of the class that the case favours, and the other "
    "class reaches as far, so the value rests on an assumed shape"
)


type _Remarks = Iterator[tuple[str, Bools | bool]]  # each with the cases that it concerns


def case_notes(
    parts: Sequence[Part],
    screened: Screened,
    rows: Ints | slice,
    outside: Bools,
    llr: Floats,
    limits: Floats,
    further: Mapping[str, Bools],
) -> NDArray[np.object_]:
    """A note for each of the cases in these `rows`, which have the same systems.

    `outside` is (m, d), and marks the scores beyond their condition's training range. `limits` is (m, 2). `further`
    has more remarks, each with the cases that it concerns.
    """
    systems = screened.systems
    near_bound = (llr != 0) & ((llr < limits[:, 0] + NEAR_BOUND) | (llr > limits[:, 1] - NEAR_BOUND))
    remarks = chain(
        _on_far_scores(screened, rows),
        *(_on_part(part, systems, llr) for part in parts),
        [("near the bound that the size of the training set puts on a value", near_bound)],
        further.items(),
    )
    flagged: dict[str, Bools] = {}
    for remark, cases in remarks:
        if remark and np.any(cases):
            flagged[remark] = flagged.get(remark, np.zeros(len(llr), dtype=bool)) | cases
    outside = outside_training(parts, systems, outside) & ~screened.far[rows]
    notes = np.empty(len(llr), dtype=object)
    for flags, alike in group_rows(np.column_stack([outside, *flagged.values()])):
        said = list(compress(flagged, flags[len(systems) :]))
        if beyond := ", ".join(compress(systems, flags)):
            said.append(f"outside the training range of {beyond}")
        notes[alike] = "; ".join(said)
    return notes


def outside_training(parts: Sequence[Part], systems: Sequence[str], of_condition: Bools) -> Bools:
    """(m, d): the scores that lie beyond some part's own training scores, or beyond those `of_condition`.

    A system that is constant in training has no weight, so its range does not matter.
    """
    outside = np.zeros_like(of_condition)
    for part in parts:
        low, high = part.submodel.span
        columns = np.isin(systems, part.submodel.form.systems)
        outside[:, columns] |= of_condition[:, columns] | (part.scores < low) | (part.scores > high)
    return outside


def _on_far_scores(screened: Screened, rows: Ints | slice) -> _Remarks:
    far = screened.far[rows]
    doubtful = screened.doubtful[rows]
    droppable = screened.droppable[rows]
    treatment = (
        "so the case gets the weaker of its values with and without it, or 1 if they disagree "
        f"(settle it with {option('missing')} or {option('keep_outliers', True)})"
    )
    for k in np.flatnonzero(far.any(axis=0)):
        remark = f"the score of {screened.systems[k]} is far outside the training range"
        yield f"{remark}, {treatment}" if droppable.any() else remark, doubtful[:, k]
        yield f"{remark} on the side of H2, and is taken as an extreme score", far[:, k] & ~doubtful[:, k]


def _on_part(part: Part, systems: tuple[str, ...], llr: Floats) -> _Remarks:
    submodel = part.submodel
    cells = part.placement.cells
    yield _systems_note(submodel, systems), True
    yield "training lacks a class under this combination of conditions, so the scores are no evidence", cells < 0
    for cell in range(submodel.form.strata.cells):
        yield prior_note(submodel, cell), cells == cell
    for name, anchors in zip(submodel.spec.quality, submodel.form.strata.anchors, strict=True):
        assert part.context is not None
        yield f"{name} is outside its training range", ~part.context[name].between(*anchors[[0, -1]]).to_numpy()
    if (ends := submodel.explanation.thin_ends) is not None:
        for name, cases in zip(submodel.form.systems, beyond_favoured_class(ends, part.scores, llr).T, strict=True):
            yield _ASSUMED_SHAPE.format(system=name), cases


def _systems_note(submodel: Submodel, systems: tuple[str, ...]) -> str:
    present = submodel.key.present
    names = ", ".join(submodel.form.systems)
    pattern = submodel.pattern
    absent = ", ".join(compress(systems, np.logical_not(present)))
    if not names and pattern:
        return f"missing {absent or 'no system'}, and valued by that pattern alone"
    if not names:
        cause = "its systems are constant in training" if any(present) else "no system has a usable score"
        return f"{cause}, so the Bayes factor is 1"
    if not absent:
        return ""
    return f"missing {absent}, so valued by {'that pattern and ' if pattern else ''}the model of {names}"
