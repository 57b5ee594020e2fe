"""Which column holds the labels, and which trials are H1. Every column that could be the label competes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from bayesfuse.arrays import Bools, Ints
from bayesfuse.errors import InputError, option
from bayesfuse.reading import vocabulary
from bayesfuse.reading.cells import CUTS, as_ids, up_to
from bayesfuse.reading.matrices import without_diagonal
from bayesfuse.reading.options import Reading, ReadOptions
from bayesfuse.reading.roles.candidates import Candidate, Claim, candidates, named_candidate, threshold_of
from bayesfuse.reading.roles.sources import nearly_agree
from bayesfuse.reading.sheet import Sheet
from bayesfuse.text import counted, listing
from bayesfuse.trials.labels import PLAIN_LABELS, canonical, means_h1

LISTED = "listed"  # as a label: H1 where the key lists the trial


@dataclass(frozen=True, eq=False)
class Labels:
    column: str
    is_h1: Bools
    names: tuple[str, str]  # H1's, then H2's

    def summary(self) -> str:
        n1, n2 = (int(side.sum()) for side in (self.is_h1, ~self.is_h1))
        return (
            f"Labels are in {self.column!r}: {counted(n1, 'H1 trial')} ({self.names[0]}), {n2:,} H2 ({self.names[1]})."
        )


def choose_labels(sheet: Sheet, key: Sheet | None, options: ReadOptions) -> tuple[Sheet, Labels]:
    """The table, without the trials that the options leave out, and its labels."""
    if options.label:
        chosen = named_candidate(sheet, options.label, options)
    else:
        chosen, notes = _choose(sheet, key, options)
        sheet = sheet.noting(*notes)
    if chosen.pair:
        sheet = replace(sheet, frame=sheet.frame.assign(**{chosen.name: chosen.cells}))
    _check(sheet, chosen, options)
    sheet = replace(sheet, systems={name: column for name, column in sheet.systems.items() if column != chosen.name})
    sides = chosen.sides
    if (sides < 0).any():
        others = sorted(set(chosen.classes) - {chosen.h1, *chosen.h2})
        sheet = sheet.take(sides >= 0).noting(
            f"Left out {counted(np.sum(sides < 0), 'trial')} labelled {listing(others)}."
        )
    names = chosen.spelling(chosen.h1), ", ".join(map(chosen.spelling, chosen.h2))
    return sheet, Labels(chosen.name, sides[sides >= 0] == 1, names)


def _choose(sheet: Sheet, key: Sheet | None, options: ReadOptions) -> tuple[Candidate, list[str]]:
    if sheet.reflexive and key is None:
        by_parts = _by_parts(without_diagonal(sheet), sheet.ids, options)
        raise options.question(
            f"{sheet.path} seems to compare items with themselves, so that its diagonal is no trial. "
            f"Which pairs have one source? A file can list them, as {options.say(key=None)}.",
            [*by_parts, ("the diagonal holds the H1 trials", {"label": "enrol=test"})],
        )
    rivals = candidates(sheet, key, options)
    if not rivals and key is None:
        raise options.question(
            f"{sheet.path} has no column of labels among {listing(sheet.columns)}. Name it with {option('label')}, "
            f"or give a file with {options.say(key=None)}, or two lists with {options.say(h1=None)} and "
            f"{options.say(h2=None)}. A score matrix may need {option('layout', 'matrix')}.",
            _by_parts(sheet, sheet.ids, options),
        )
    listed = [] if key is None or any(rival.claim > Claim.POSSIBLE for rival in rivals) else [key.path]
    mates = [(f"the pairs in {path} are H1, and all others H2", {"label": LISTED}) for path in listed]
    if not rivals:
        raise options.question(f"Neither {listed[0]} nor the scores have a column of labels.", mates)
    best = max(rivals, key=lambda rival: (rival.h1 is not None, len(rival.classes) == 2, rival.claim, not rival.pair))
    notes = []
    vouched = best.claim == Claim.SURE and vocabulary.names_truth(best.name)
    for rival in rivals:
        if not len(rows := _disagreements(best, rival)):
            continue
        doubt = f"{best.name!r} and {rival.name!r} disagree in {sheet.where(rows)} ({len(rows):,} in all)."
        # A few wrong ids do not make another label. They are an error where the sources are needed.
        if not (rival.pair and vouched and nearly_agree(rival.sides == 1, best.sides == 1)):
            readings = [*(reading for each in rivals for reading in _readings(each, options, rivals)), *mates]
            names = listing(each.name for each in rivals)
            raise options.question(f"{sheet.path}: the labels may be in {names}. {doubt}", readings)
        notes.append(doubt)
    # Unless something vouches for them, equal ids may be a file against itself, and predictions are no truth.
    guessed = best.pair or (vocabulary.names_decision(best.name) and not vocabulary.yes_means_h1(best.name))
    if guessed and options.positive is None and all(rival.claim < Claim.SURE for rival in rivals):
        doubt = f"{sheet.path} has no column that surely holds the true labels."
        raise options.question(doubt, [*_by_parts(sheet, best.pair, options), *_readings(best, options), *mates])
    beside_scores = best.h1 and not best.pair and key is None and sheet.layout not in ("lists", "matrix", "bob")
    if beside_scores and (system := threshold_of(sheet, best.sides)):
        notes.append(
            f"The label {best.name!r} is a threshold of the score {system!r}, which separates the classes completely. "
            "That is fine if the label is the truth, and not that system's own decision."
        )
    return best, notes


def _by_parts(sheet: Sheet, columns: Sequence[str], options: ReadOptions) -> Iterator[Reading]:
    """Each way in which a part of the names in two columns makes both classes, and other ones than the whole does."""
    seen = {0, len(sheet.frame)}
    for cut in CUTS if len(columns) == 2 else ():
        count = pc.sum(pc.equal(*(as_ids(sheet.frame[column], cut) for column in columns))).as_py()
        if cut and count not in seen:
            meaning = (
                f"names that are equal{up_to(cut)}, are H1 ({count:,} H1 and {len(sheet.frame) - count:,} H2 trials)"
            )
            yield meaning, {"label": "=".join(columns), "up_to": cut}
        seen.add(count)


def _disagreements(best: Candidate, rival: Candidate) -> Ints:
    """The rows that the two would class differently. One with no direction may be read either way."""
    filled = best.filled & rival.filled
    differ = best.sides != rival.sides
    if None in (best.h1, rival.h1) and 2 * np.count_nonzero(differ & filled) > np.count_nonzero(filled):
        differ = ~differ
    return np.flatnonzero(differ & filled)


def _readings(candidate: Candidate, options: ReadOptions, rivals: Sequence[Candidate] = ()) -> Iterator[Reading]:
    """Each way to make two classes of a candidate, with all the options that it needs."""
    name, classes = candidate.name, candidate.classes
    if len(classes) < 2 and not candidate.h1:
        return
    # Ids that contradict this label in a few rows would be the next question.
    near = [each for each in rivals if each.pair and len(_disagreements(candidate, each))]
    near = [each for each in near if nearly_agree(each.sides == 1, candidate.sides == 1)]
    sources = {"sources": list(near[0].pair)} if near and not (options.sources or options.independent) else {}
    for h1 in [candidate.h1] if candidate.h1 else classes[:6]:
        others = [label for label in (candidate.h2 if candidate.h1 else classes) if label != h1]
        worded = candidate.h1 and h1 not in PLAIN_LABELS  # Beside 1 and 0, a 2 is as likely to be a kind of H2.
        others = [label for label in others if worded and means_h1(label) is False] or others
        given: dict[str, object] = {"label": name, **sources}
        if not candidate.h1 or len(classes) > 2:
            given["positive"] = candidate.spelling(h1)
        singly = [[label] for label in others if candidate.h1 and 1 < len(others) <= 3]
        for h2 in (others, *singly):
            spelled = list(map(candidate.spelling, h2))
            equal = "equal ids are H1" if candidate.pair and len(classes) == 2 else None
            meaning = equal or f"{candidate.spelling(h1)!r} is H1, against {listing(spelled, 5)}"
            yield meaning, given | ({"negative": spelled} if len(classes) > 2 else {})


def _check(sheet: Sheet, chosen: Candidate, options: ReadOptions) -> None:
    name = chosen.name
    classes = chosen.classes
    if not chosen.filled.all():
        rows = np.flatnonzero(~chosen.filled)
        raise InputError(f"{sheet.where(rows)}: no label in column {name!r}. Fill it in, or remove the row.")
    if len(classes) == 1:
        doubt = f"{sheet.path}: every label in {name!r} is {classes[0]!r}. Both H1 and H2 trials are needed."
        raise options.question(doubt, _by_parts(sheet, chosen.pair, options))
    absent = [str(label) for label in options.negative if canonical(label) not in classes]
    if options.positive is not None and chosen.h1 is None:
        absent.append(str(options.positive))
    if absent:
        raise InputError(f"No trial in {sheet.path} has the label {listing(absent)}: {name!r} has {listing(classes)}.")
    if chosen.h1 in chosen.h2 or set(classes) <= options.h2_labels:
        raise InputError(f"{option('negative')} must leave out the label that means H1.")
    if len(classes) > 2 and not options.negative:
        row_labels = pd.Series(pd.array(chosen.labels, dtype="str").take(chosen.codes))
        rarest = row_labels.value_counts().index[-1]
        raise options.question(
            f"Column {name!r} holds {len(classes):,} classes ({listing(classes, 5)}), not two; the rarest, {rarest!r}, "
            f"is in {sheet.where(np.flatnonzero(row_labels == rarest))}. Correct it, name "
            f"another column with {option('label')}, or choose the classes.",
            _readings(chosen, options) if len(classes) <= 6 else (),
        )
    if chosen.h1 is None:
        doubt = f"{sheet.path}: cannot tell which of the labels {listing(classes)} in column {name!r} means H1."
        raise options.question(doubt, _readings(chosen, options))
