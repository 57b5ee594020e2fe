"""Which column holds the labels, and which trials are H1."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Ints
from bayesfuse.errors import InputError
from bayesfuse.files.cells import is_fraction, sample
from bayesfuse.files.options import ReadOptions
from bayesfuse.files.sheet import Sheet, counted, listing
from bayesfuse.files.vocabulary import (
    H2_WORDS,
    LABEL_NAMES,
    PLAIN_WORDS,
    SURE_LABEL_NAMES,
    names_score,
    plain,
    words,
)
from bayesfuse.trials.labels import canonical, h1_position, known_positive

_FEW = 6  # distinct values that a column of labels may have before it is checked


@dataclass(frozen=True, eq=False)
class Labels:
    is_h1: Bools
    names: tuple[str, str]  # H1's, then H2's


def find_label(sheet: Sheet, options: ReadOptions) -> str | None:
    """The label column, if the file has one. Several that disagree are an error."""
    if options.label and (named := sheet.find(options.label)):
        return named
    if sheet.label or sheet.layout not in ("table", "nist") or options.label:
        return sheet.label
    if sure := [column for column in sheet.columns if plain(column) in SURE_LABEL_NAMES]:
        return sure[0]
    scores = {sheet.find(name) for name in (*options.scores, *options.reserved)}
    values = {column: few_values(sheet, column) for column in sheet.columns if column not in scores}
    pairs = [
        column
        for column, found in values.items()
        if len(found) == 2 and not names_score(column) and not any(map(is_fraction, found))
    ]
    telling = [
        column
        for column, found in values.items()
        if (found and plain(column) in LABEL_NAMES)
        or (column in pairs and known_positive(found) and not found <= PLAIN_WORDS)
    ]
    # Any yes-or-no column holds 1 and 0. It is the label only where no other column could be.
    candidates = telling or [column for column in pairs if canonical(options.positive) in values[column]] or pairs
    if len(candidates) > 1 and not _agree(sheet, candidates, values):
        raise InputError(f"{sheet.path}: the labels may be in {listing(candidates)}. Say which with --label.")
    return candidates[0] if candidates else None


def few_values(sheet: Sheet, column: str) -> set[str]:
    """A column's distinct values as labels are spelled, or none if there are many."""
    if len(set(map(canonical, sample(sheet.frame[column], size=100)))) > _FEW:
        return set()
    found = set(_spellings(sheet, column)[2]) - {""}
    return found if len(found) <= _FEW else set()


def keep_two_classes(sheet: Sheet, options: ReadOptions) -> Sheet:
    """With --negative, leave out the trials whose label is neither that nor the positive one."""
    if not options.negative or sheet.label is None:
        return sheet
    codes, _, names = _spellings(sheet, sheet.label)
    wanted = [canonical(label) for label in (options.positive, *options.negative)]
    if absent := [label for label in wanted if label not in names]:
        raise InputError(f"No trial in {sheet.path} has the label {listing(absent)}. It has {listing(names)}.")
    others = sorted(set(names) - {"", *wanted})
    kept = ~np.isin(names, others)[codes]
    if not others:
        return sheet
    return sheet.take(kept).noting(f"Left out {counted(int(np.sum(~kept)), 'trial')} labelled {listing(others)}.")


def read_labels(sheet: Sheet, column: str, options: ReadOptions) -> Labels:
    codes, spellings, names = _spellings(sheet, column)

    def first(name: str) -> str:
        return sheet.where(np.flatnonzero(np.equal(names, name)[codes]))

    if "" in names:
        raise InputError(f"{first('')}: no label in column {column!r}. Fill it in, or remove the row.")
    counts: Counter[str] = Counter()
    for name, count in zip(names, np.bincount(codes), strict=True):
        counts[name] += int(count)
    if len(counts) == 1:
        raise InputError(
            f"{sheet.path}: every label in {column!r} is {spellings[0]!r}. Both H1 and H2 trials are needed."
        )
    if len(counts) > 2 and not options.negative:
        rarest = counts.most_common()[-1][0]
        raise InputError(
            f"Column {column!r} holds {len(counts):,} classes ({listing(counts, 5)}), not two; the rarest, "
            f"{rarest!r}, is in {first(rarest)}. Correct it, name another column with --label, or choose the "
            "classes with --positive and --negative."
        )
    h1 = canonical(options.positive) if options.negative else _positive(sheet, column, list(counts), options)
    h2 = ", ".join(spellings[names.index(name)] for name in sorted(counts) if name != h1)
    return Labels(np.equal(names, h1)[codes], (spellings[names.index(h1)], h2))


def _positive(sheet: Sheet, column: str, classes: list[str], options: ReadOptions) -> str:
    position = h1_position(classes, options.positive)
    # Under a heading such as is_impostor, 1 or true means H2.
    inverted = options.positive is None and set(classes) <= PLAIN_WORDS and words(column) & H2_WORDS
    if position is None or inverted:
        raise InputError(
            f"{sheet.path}: cannot tell which of the labels {listing(classes)} in column {column!r} means "
            "H1. Name it with --positive (positive= in Python)."
        )
    return classes[position]


def _spellings(sheet: Sheet, column: str) -> tuple[Ints, list[str], list[str]]:
    """Each row's number in the list of distinct cells, that list, and its canonical form."""
    codes, distinct = pd.factorize(sheet.text(column))
    return codes, list(distinct), [canonical(cell.replace(sheet.decimal, ".")) for cell in distinct]


def _agree(sheet: Sheet, columns: list[str], values: dict[str, set[str]]) -> bool:
    masks = []
    for column in columns:
        codes, _, names = _spellings(sheet, column)
        if (h1 := known_positive(values[column])) is None:
            return False
        masks.append(np.equal(names, h1)[codes])
    return all(np.array_equal(mask, masks[0]) for mask in masks)
