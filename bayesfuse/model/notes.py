"""What the user should know about a fit, and about each case."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesfuse.arrays import Bools, Floats
from bayesfuse.errors import option
from bayesfuse.logs import LN10
from bayesfuse.model.parts import Part
from bayesfuse.model.patterns import group_rows
from bayesfuse.model.reach import beyond_favoured_class
from bayesfuse.model.submodel import Submodel
from bayesfuse.model.training import Training

FEW_TRIALS = 10
NEAR_BOUND = 0.5 * LN10  # nearer than this, the bound makes up a third or more of the smaller posterior mean
SUPERSEDED = (
    "This model was saved by bayesfuse 0.2. Its saved values stand, but whatever is fitted or sampled now uses the "
    "additive model, whose values differ a little. Fit and validate it again to have one model throughout."
)
_ASSUMED_SHAPE = (
    "the score of {system} is beyond all but a few training trials of the class that the case favours, and the other "
    "class reaches as far, so the value rests on an assumed shape"
)


class Oddities(NamedTuple):
    """(m, d) flags of scores: those `outside` their condition's training range, and the `far` and `doubtful` ones."""

    outside: Bools
    far: Bools
    doubtful: Bools


def data_notes(training: Training, submodels: Sequence[Submodel]) -> list[str]:
    """Sentences on the training data that the models of all systems leave out."""
    used = {name for submodel in submodels for name in submodel.form.systems}
    constant = [name for name in training.systems if name not in used]
    notes = [f"System {name!r} is constant in the training data, so its weight is zero." for name in constant]
    if training.copied_rows:
        notes.append(copies_note(training.copied_rows))
    n1, n2 = submodels[0].extent.counts[0], sum(submodel.extent.counts[1] for submodel in submodels)
    causes = []
    if training.missing.any() and not submodels[0].spec.learns:
        missing = f"The likelihood ratio is missing in {training.missing.sum():,} of the trials, and counts as 1 there."
        return [*notes, missing]
    if training.missing.any():
        by_class = zip(training.systems, *training.missing, strict=True)
        listed = "; ".join(f"{name} in {h1} H1 and {h2} H2 trials" for name, h1, h2 in by_class if h1 or h2)
        causes.append(f"Training scores are missing: {listed}.")
    elif (n1, n2) != training.counts:
        causes.append("Some combinations of the conditions have trials of one class only, which teach nothing.")
    return notes + [f"{cause} The model of all systems uses {n1} H1 and {n2} H2 trials." for cause in causes]


def copies_note(count: int) -> str:
    return (
        f"{count:,} rows repeat the label and the very scores of another, more than chance explains. They are kept, "
        "but are taken as copies and not as further trials. If they are separate trials, give each an id of its own, "
        f"in a column headed 'trial' or with {option('sources')}."
    )


def shares_note(shares: Mapping[str, float]) -> str:
    return f"H2 is a mixture, with shares {', '.join(f'{kind} {share:.4g}' for kind, share in shares.items())}."


def fit_notes(training: Training, submodels: Sequence[Submodel], shares: Mapping[str, float]) -> list[str]:
    """Sentences on the models of all systems, of which there is one for each kind of H2."""
    notes = [shares_note(shares)] if shares else []
    if training.specific_source:
        notes.append(
            "One source stands on a side of every trial, so the values are about that source, and trials are counted "
            "by their other sides. Its own samples are taken to vary independently, as a case's would, except that "
            f"trials which share a sample named in {option('samples')} count for less."
        )
    for submodel in submodels:
        against = f"Against {submodel.key.kind}: " if submodel.key.kind else ""
        if training.has_sources or training.copied_rows:
            (n1, n2), (e1, e2) = submodel.extent.counts, submodel.form.counts.sum(axis=0)
            counted = f"{n1:,} H1 trials count as {e1:,.1f} and {n2:,} H2 trials as {e2:,.1f}"
            cause = "shared sources" if training.has_sources else "copied rows"
            notes.append(f"{against}Allowing for {cause}, {counted}.")
        causes = dict.fromkeys(_prior_note(submodel, cell) for cell in range(submodel.form.strata.cells))
        where = "in some conditions " if len(causes) > 1 else ""
        sentences = (f"{where}{cause}" for cause in causes if cause)
        notes += [f"{against}{sentence[0].upper()}{sentence[1:]}." for sentence in sentences]
    return notes


def case_notes(
    parts: Sequence[Part],
    systems: tuple[str, ...],
    llr: Floats,
    limits: Floats,
    odd: Oddities,
    rough: Bools,
    refitted: Bools,
) -> NDArray[np.object_]:
    """One note for each of some cases that have the same systems. `limits` is (m, 2)."""
    spec, flagged = parts[0].submodel.spec, dict[str, Bools]()

    def flag(note: str, rows: Bools | bool = True) -> None:
        if note and np.any(rows):
            flagged[note] = flagged.get(note, np.zeros(len(llr), dtype=bool)) | rows

    doubt = (
        ", so the case gets the weaker of its values with and without it, or 1 if they disagree "
        f"(settle it with {option('missing')} or {option('keep_outliers', True)})"
    )
    for k in np.flatnonzero(odd.far.any(axis=0)):
        far = f"the score of {systems[k]} is far outside the training range"
        flag(far + doubt if spec.bounded else far, odd.doubtful[:, k])
        flag(f"{far} on the side of H2, and is taken as an extreme score", odd.far[:, k] & ~odd.doubtful[:, k])
    # A system that is constant in training has no weight, so its range does not matter.
    outside = odd.outside & np.isin(systems, [name for part in parts for name in part.submodel.form.systems])
    for part in parts:
        submodel, cells = part.submodel, part.placement.cells
        flag(_systems_note(submodel, systems))
        flag("training lacks a class under this combination of conditions, so the scores are no evidence", cells < 0)
        for cell in range(submodel.form.strata.cells):
            flag(_prior_note(submodel, cell), cells == cell)
        for name, anchors in zip(submodel.spec.quality, submodel.form.strata.anchors, strict=True):
            assert part.context is not None
            flag(f"{name} is outside its training range", ~part.context[name].between(*anchors[[0, -1]]).to_numpy())
        if submodel.thin_ends is not None:
            beyond_class = beyond_favoured_class(submodel.thin_ends, part.scores, llr)
            for name, rows in zip(submodel.form.systems, beyond_class.T, strict=True):
                flag(_ASSUMED_SHAPE.format(system=name), rows)
        low, high = submodel.extent.span
        columns = [systems.index(name) for name in submodel.form.systems]
        outside[:, columns] |= (part.scores < low) | (part.scores > high)
    near = (llr != 0) & ((llr < limits[:, 0] + NEAR_BOUND) | (llr > limits[:, 1] - NEAR_BOUND))
    flag("near the bound that the size of the training set puts on a value", near)
    flag("the numerical error is larger than promised", rough)
    flag("valued by the additive model, since the file of bayesfuse 0.2 holds no fit of these systems", refitted)
    notes = np.empty(len(llr), dtype=object)
    for flags, rows in group_rows(np.column_stack([outside & ~odd.far, *flagged.values()])):
        beyond = ", ".join(name for name, is_out in zip(systems, flags, strict=False) if is_out)
        said = [note for note, applies in zip(flagged, flags[len(systems) :], strict=True) if applies]
        notes[rows] = "; ".join([*said, *[f"outside the training range of {beyond}"] * bool(beyond)])
    return notes


def _systems_note(submodel: Submodel, systems: tuple[str, ...]) -> str:
    present, names, pattern = submodel.key.present, ", ".join(submodel.form.systems), submodel.extent.pattern
    absent = ", ".join(name for name, has in zip(systems, present, strict=True) if not has)
    if not names and pattern:
        return f"missing {absent or 'no system'}, and valued by that pattern alone"
    if not names:
        cause = "its systems are constant in training" if any(present) else "no system has a usable score"
        return f"{cause}, so the Bayes factor is 1"
    if not absent:
        return ""
    return f"missing {absent}, so valued by {'that pattern and ' if pattern else ''}the model of {names}"


def _prior_note(submodel: Submodel, cell: int) -> str:
    form, causes = submodel.form, []
    if not form.systems or not submodel.spec.learns:
        return ""
    if submodel.plugins[cell] is None:
        causes.append("the training classes are separated (there is no plug-in LR)")
    if form.counts[cell].min() < FEW_TRIALS:
        effective = "effective " * (min(submodel.extent.counts) >= FEW_TRIALS and form.strata.cells == 1)
        causes.append(f"one class has fewer than ten {effective}training trials")
    support = "the prior" if form.strata.cells == 1 else "the prior and the other conditions"
    return f"{' and '.join(causes)}, so the strength of the evidence rests on {support}" if causes else ""
