"""The columns that could be the label, and how strong a claim each has."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import option
from bayesfuse.reading import vocabulary
from bayesfuse.reading.cells import as_ids, distinct_codes, few_values, is_fraction, is_numeral, target_labels
from bayesfuse.reading.options import ReadOptions
from bayesfuse.reading.sheet import Sheet
from bayesfuse.trials.labels import PLAIN_LABELS, canonical, find_label, known_positive, means_h1
from bayesfuse.trials.limits import MAX_KINDS

type Sides = np.typing.NDArray[np.int8]

# A system's answers correlate with the truth by more than this, up to an error rate of about 30%.
_ANSWER_CORRELATION = 0.4


class Claim(IntEnum):
    POSSIBLE = 1  # has two values, as glasses or a yes/no system has; competes only where no claim is sure
    DECISION = 2  # looks like a label, but may be a system's own answer
    SURE = 3


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column read as labels, or a pair of ids read as H1 where they are equal."""

    name: str
    cells: pd.Series
    codes: Ints  # each row's place in `spellings` and `labels`
    spellings: list[str]
    labels: list[str]  # their canonical forms
    h1: str | None  # if its direction is known
    h2: list[str]
    pair: tuple[str, ...] = ()  # the two columns of ids
    claim: Claim = Claim.POSSIBLE

    @property
    def classes(self) -> list[str]:
        return [label for label in dict.fromkeys(self.labels) if label]

    @property
    def filled(self) -> Bools:
        return np.not_equal(self.labels, "")[self.codes]

    @cached_property
    def sides(self) -> Sides:
        """1 for H1, 0 for H2 and −1 for neither. With no direction, the first class stands for H1."""
        h1 = self.h1 or next(iter(self.classes), None)
        sides = [1 if label == h1 else 0 if label in self.h2 else -1 for label in self.labels]
        return np.array(sides, dtype=np.int8)[self.codes]

    def spelling(self, label: str | None) -> str:
        return self.spellings[self.labels.index(label or "")]


def named_candidate(sheet: Sheet, name: str, options: ReadOptions) -> Candidate:
    """The column of this name or, for `A=B`, that pair of columns."""
    first, equals, second = name.partition("=")
    if equals and not sheet.find(name):
        return _pair(sheet, sheet.require(first, option("label")), sheet.require(second, option("label")), options)
    column = sheet.require(name, option("label"))
    return _read(column, sheet.text(column), sheet.decimal, options)


def candidates(sheet: Sheet, key: Sheet | None, options: ReadOptions) -> list[Candidate]:
    """The candidates that compete: those that hold the labels which the options name, and of those the serious."""
    taken = set(map(sheet.find, (*options.scores, *options.reserved)))
    free = [column for column in sheet.columns if column not in taken]
    found = [each for column in free if (each := _column(sheet, column, options))]
    if key and (keyed := [each.claim for each in found if each.name in key.columns]):
        # Beside a key's labels, a system's own file vouches for its labels only by a heading that means the truth.
        theirs = [each for each in found if each.name not in key.columns and not vocabulary.names_truth(each.name)]
        doubted = [replace(each, claim=min(each.claim, Claim.DECISION)) for each in theirs]
        found = [each for each in found if each not in theirs]
        if max(keyed) == Claim.POSSIBLE:
            found += doubted
    ids = [column for column in free if column in sheet.ids or vocabulary.names_id(column)]
    ids = [column for column in ids if column not in sheet.systems.values() and not vocabulary.names_condition(column)]
    found += _pairs(sheet, list(filter(vocabulary.names_source, ids)), Claim.SURE, options)
    wanted = options.h2_labels
    found = [each for each in found if wanted <= set(each.h2) and (each.h1 or options.positive is None)] or found
    if any(each.claim > Claim.POSSIBLE for each in found):
        found = [each for each in found if each.claim > Claim.POSSIBLE or not vocabulary.names_condition(each.name)]
    sure = [each for each in found if each.claim == Claim.SURE]
    if not sure:
        return found if found and options.positive is not None else found + _pairs(sheet, ids, Claim.POSSIBLE, options)
    # `is_match` or `same` may be a system's answer, and then the truth is in another column that goes with it.
    vouched = key or any(each.pair or vocabulary.names_truth(each.name) for each in sure)
    found = [each for each in found if each.claim > Claim.POSSIBLE or (not vouched and _go_together(each, sure[0]))]
    if key or sheet.layout != "table" or sure[0].h1 is None or any(each.pair for each in found):
        return found
    # Other ids tell against a sure label only where they are equal in H2, and are not two separate numberings.
    sides = [name for name in ids if vocabulary.names_side(name) and not is_numeral(str(sheet.frame[name].iloc[0]))]
    pairs = _pairs(sheet, sides, Claim.POSSIBLE, options)
    return found + [pair for pair in pairs if (sure[0].sides[pair.sides == 1] != 1).any()]


def _go_together(first: Candidate, second: Candidate) -> bool:
    """Whether one may be a system's answer to the other. In a few rows that takes more than chance would give."""
    with np.errstate(invalid="ignore"):
        correlation = np.corrcoef(first.sides == 1, second.sides == 1)[0, 1]
    return bool(abs(correlation) > max(_ANSWER_CORRELATION, 2 / np.sqrt(len(first.codes))))


def threshold_of(sheet: Sheet, sides: Sides) -> str | None:
    """A system whose scores in one class all lie above those in the other."""

    def parts(scores: Floats, sides: Sides) -> bool:
        first, second = (scores[(sides == side) & ~np.isnan(scores)] for side in (0, 1))
        return not (len(first) and len(second)) or bool(first.max() < second.min() or second.max() < first.min())

    for system, column in sheet.systems.items():
        scores = sheet.frame[column].to_numpy()
        if parts(scores[::100], sides[::100]) and parts(scores, sides) and len(pd.unique(scores)) > 2:
            return system
    return None


def _column(sheet: Sheet, column: str, options: ReadOptions) -> Candidate | None:
    is_truth, headed = vocabulary.names_truth(column), vocabulary.names_label(column)
    # A column that is asked for by its labels may have one for each kind of H2.
    some = few_values(sheet.frame[column], MAX_KINDS + 1 if options.negative else 6)
    whatever_it_holds = vocabulary.plain(column) in ("label", "targettype")
    if not whatever_it_holds and (not some or any(map(is_fraction, some))):
        return None
    # Scores with two values are labels only if they are coded as labels are.
    coded = options.positive is not None or set(map(canonical, some)) <= {"-1", "0", "1", "2"}
    if not headed and (vocabulary.names_score(column) or (column in sheet.systems.values() and not coded)):
        return None
    found = _read(column, sheet.text(column), sheet.decimal, options)
    classes = found.classes
    meanings = {means_h1(label) for label in classes if label not in PLAIN_LABELS}
    worded = {True, False} <= meanings and not vocabulary.names_condition(column)
    if worded or (headed and len(classes) == 2) or (is_truth and any(means_h1(label) is not None for label in classes)):
        vouched = is_truth and not (sheet.layout == "kaldi" and sheet.score)  # There we gave the heading ourselves.
        own_answer = vocabulary.names_decision(column) or (not vouched and threshold_of(sheet, found.sides))
        return replace(found, claim=Claim.DECISION if own_answer else Claim.SURE)
    if column in sheet.ids and vocabulary.names_id(column) and options.positive is None and not known_positive(classes):
        return None  # A small set may have two people.
    asked_for = options.negative and options.h2_labels <= set(classes)
    return found if len(classes) == 2 or is_truth or asked_for or {True, False} <= meanings else None


def _pairs(sheet: Sheet, columns: Sequence[str], claim: Claim, options: ReadOptions) -> list[Candidate]:
    ids = {column: as_ids(sheet.frame[column], options.up_to or "") for column in columns}
    meeting = (pair for pair in combinations(columns, 2) if pc.any(pc.equal(*map(ids.get, pair))).as_py())
    pairs = (_pair(sheet, first, second, options) for first, second in meeting)
    return [replace(pair, claim=claim) for pair in pairs if "target" in pair.classes and len(pair.classes) > 1]


def _pair(sheet: Sheet, first: str, second: str, options: ReadOptions) -> Candidate:
    ids, others = (as_ids(sheet.frame[column], options.up_to or "") for column in (first, second))
    equal = pc.and_(pc.equal(ids, others), pc.not_equal(ids, ""))
    # In bob's files an attack carries the id of its victim.
    attack = sheet.find("probe_attack_type")
    spoof = (~sheet.text(attack).str.lower().isin([*options.missing_words, "none"])).to_numpy() if attack else False
    found = _read(f"{first}={second}", pd.Series(target_labels(equal.to_numpy(), spoof)), ".", options)
    return replace(found, pair=(first, second))


def _read(name: str, cells: pd.Series, decimal: str, options: ReadOptions) -> Candidate:
    codes, distinct = distinct_codes(cells)
    spellings = distinct.to_pylist()
    labels = [canonical(cell.replace(decimal, ".")) for cell in spellings]
    classes = set(labels) - {""}
    negative = options.h2_labels
    h1 = _direction(name, classes, negative, options)
    h2 = sorted(classes & negative if negative else classes - {h1})
    return Candidate(name, cells, codes[:, 0], spellings, labels, h1, h2)


def _direction(name: str, classes: set[str], negative: Collection[str], options: ReadOptions) -> str | None:
    """The label that means H1, if the options say so, or the labels themselves, or their heading."""
    if options.positive is not None:
        return find_label(options.positive, classes)
    if negative and len(rest := classes.difference(negative)) == 1 < len(classes):
        return rest.pop()
    meant = [label for label in classes.difference(negative) if means_h1(label)]
    if len(meant) != 1 or (len(classes) == 2 and not known_positive(classes)):
        return None
    return meant[0] if meant[0] not in PLAIN_LABELS or vocabulary.yes_means_h1(name) else None
