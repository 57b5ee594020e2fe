"""What the user should know about a fit."""

from collections.abc import Sequence

from bayesfuse.errors import option
from bayesfuse.model.submodel import Submodel
from bayesfuse.model.training import Training
from bayesfuse.text import all_true, as_sentence, only_if

FEW_TRIALS = 10
SUPERSEDED = (
    "This model was saved by bayesfuse 0.2. Its saved values stand, but whatever is fitted or sampled now uses the "
    "additive model, whose values differ a little. Fit and validate it again to have one model throughout."
)


def data_notes(training: Training, submodels: Sequence[Submodel]) -> list[str]:
    """Sentences on the training data that the models of all systems leave out."""
    used = {name for submodel in submodels for name in submodel.form.systems}
    constant = [name for name in training.systems if name not in used]
    notes = [f"System {name!r} is constant in the training data, so its weight is zero." for name in constant]
    if training.copied_rows:
        notes.append(copies_note(training.copied_rows))
    n1 = submodels[0].counts[0]
    n2 = sum(submodel.counts[1] for submodel in submodels)
    causes = []
    if training.missing.any() and not submodels[0].spec.shape.learns:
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


def fit_notes(training: Training, submodels: Sequence[Submodel]) -> list[str]:
    """Sentences on the models of all systems, of which there is one for each kind of H2."""
    notes = []
    if training.specific_source:
        notes.append(
            "One source stands on a side of every trial, so the values are about that source, and trials are counted "
            "by their other sides. Its own samples are taken to vary independently, as a case's would, except that "
            f"trials which share a sample named in {option('samples')} count for less."
        )
    for submodel in submodels:
        against = f"Against {submodel.key.kind}: " if training.kinds else ""
        if training.has_sources or training.copied_rows:
            n1, n2 = submodel.counts
            e1, e2 = submodel.form.counts.sum(axis=0)
            counted = f"{n1:,} H1 trials count as {e1:,.1f} and {n2:,} H2 trials as {e2:,.1f}"
            cause = "shared sources" if training.has_sources else "copied rows"
            notes.append(f"{against}Allowing for {cause}, {counted}.")
        causes = dict.fromkeys(prior_note(submodel, cell) for cell in range(submodel.form.strata.cells))
        where = "in some conditions " if len(causes) > 1 else ""
        sentences = (f"{where}{cause}" for cause in causes if cause)
        notes += [against + as_sentence(sentence) for sentence in sentences]
    return notes


def prior_note(submodel: Submodel, cell: int) -> str:
    """Why the strength of the evidence in this cell rests on the prior. It is empty if it does not."""
    form = submodel.form
    if not form.systems or not submodel.spec.shape.learns:
        return ""
    one_cell = form.strata.cells == 1
    effective = only_if(one_cell and min(submodel.counts) >= FEW_TRIALS, "effective ")
    causes = {
        "the training classes are separated (there is no plug-in LR)": submodel.explanation.plugins[cell] is None,
        f"one class has fewer than ten {effective}training trials": form.counts[cell].min() < FEW_TRIALS,
    }
    cause = " and ".join(all_true(causes))
    support = "the prior" if one_cell else "the prior and the other conditions"
    return only_if(cause, f"{cause}, so the strength of the evidence rests on {support}")
