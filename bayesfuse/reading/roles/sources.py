"""The sources (people, speakers, firearms) on the two sides of each trial, where a file shows them."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bayesfuse.arrays import Bools, Ints
from bayesfuse.errors import option
from bayesfuse.reading import vocabulary
from bayesfuse.reading.cells import CUTS, as_ids, distinct_codes, up_to
from bayesfuse.reading.options import Reading, ReadOptions
from bayesfuse.reading.sheet import Sheet
from bayesfuse.text import all_true, counted, listing
from bayesfuse.trials.record import some_of_each_class

_SCREENED_ROWS = 200  # of each class
# The shares of H1 and H2 in which ids may contradict the labels and still be meant as the sources. Equal ids are
# allowed less, since a condition with ten values is equal by chance in a tenth of the trials.
_WRONG_SHARES = (0.25, 0.1)
_MOST_AT_ONE_ID = 0.25  # of the H1 trials
_FEW_IDS = 6  # A condition seldom has more values than this,
_MANY_IDS = 20  # or than this if it lists attacks.
_PLACEHOLDER = r"([-?]*|none|unknown|other|impost[oe]r|bonafide|genuine|live|clean|(attack|spoof|fake)(/.*)?)"


@dataclass(frozen=True)
class Pair:
    """Two columns of source ids, whole or after a `cut`."""

    columns: tuple[str, str]
    cut: str
    like_ids: bool = True  # and not, perhaps, like a condition


def nearly_agree(equal: Bools, is_h1: Bools) -> bool:
    """Whether ids are equal in nearly every H1 trial and nearly no other. A handful of trials allows no exception."""
    wrong = zip((~equal[is_h1], equal[~is_h1]), _WRONG_SHARES, strict=True)
    return all(rows.sum() <= np.ceil(share * len(rows)) * (len(rows) >= 5) for rows, share in wrong)


def agreeing_pair(sheet: Sheet, is_h1: Bools, taken: Collection[str], options: ReadOptions) -> Pair | None:
    """The two columns whose equality follows the labels best, if it does so in nearly every row."""
    systems = set(sheet.systems.values())
    taken = {*taken, *filter(None, map(sheet.find, options.reserved))}
    columns = [sheet.require(name, option("sources")) for name in options.sources] or [
        column for column in sheet.columns if column not in taken and not vocabulary.names_condition(column)
    ]
    rows = np.concatenate(some_of_each_class(is_h1, _SCREENED_ROWS))
    screened = sheet.frame[columns].iloc[rows]
    is_h1 = is_h1[rows]
    found = []
    for cut in [options.up_to] if options.up_to else CUTS:
        ids = {column: as_ids(screened[column], cut) for column in columns}
        cells = {column: ids[column].to_numpy() for column in columns}
        # In H1, ids that differ only as S7 and s7 do, or 007 and 7, were meant to be equal.
        loose = {column: pc.utf8_ltrim(pc.utf8_lower(ids[column]), "0").to_numpy() for column in columns}
        known = {column: ~_is_placeholder(ids[column], options) for column in columns}
        for first, second in combinations(columns, 2):
            equal = np.where(is_h1, loose[first] == loose[second], (cells[first] == cells[second]) & known[first])
            # Where the headings leave no doubt, an H2 trial may have one source on both sides, as a spoof does.
            headed = not cut and vocabulary.names_source(first) and vocabulary.names_source(second)
            if (equal & is_h1 & known[first]).any() and nearly_agree(equal & is_h1 if headed else equal, is_h1):
                if systems & {first, second} and _agree_as_scores_may(cells[first], cells[second], is_h1):
                    continue
                several = len(set(cells[first][equal & is_h1])) > 1
                named = sheet.layout != "table" or (vocabulary.names_side(first) and vocabulary.names_side(second))
                enough = len({*cells[first], *cells[second]}) > (_FEW_IDS if several or named else _MANY_IDS)
                pair = Pair((first, second), cut, like_ids=enough or (named and (several or not cut)))
                found.append((np.sum(equal != is_h1), pair))
    return min(found, key=lambda each: (each[0], not each[1].like_ids))[1] if found else None


def _agree_as_scores_may(first: NDArray[np.object_], second: NDArray[np.object_], is_h1: Bools) -> bool:
    """Whole-number scores are often equal, at a floor or a cap. Ids share many values, or follow the labels exactly."""
    shares = pd.Series(first[is_h1 & (first == second)]).value_counts(normalize=True)
    exact = ((first == second) == is_h1).all() and (shares.max() < 2 / 3 or 1 in map(len, map(set, (first, second))))
    return not (exact or shares.max() <= _MOST_AT_ONE_ID)


def find_sources(
    sheet: Sheet, is_h1: Bools, pair: Pair | None, options: ReadOptions
) -> tuple[pd.DataFrame | None, list[str]]:
    """The source ids as one or two columns of text, and what to tell the user about them."""
    if options.independent:
        return None, []
    columns = [sheet.require(name, option("sources")) for name in options.sources] or list(pair.columns if pair else ())
    if not columns:
        repeating = [column for column in sheet.ids if len(distinct_codes(sheet.frame[column])[1]) < len(is_h1)]
        note = (
            f"Ids repeat in {listing(repeating)}, but the sources cannot be told from them, so trials are taken as "
            f"independent. If they share sources, that overstates the evidence: name them with {option('sources')}."
        )
        return None, all_true({note: repeating})
    cut = pair.cut if pair else options.up_to or ""
    ids = pd.DataFrame({column: pd.array(as_ids(sheet.frame[column], cut), dtype="str") for column in columns})
    codes, names = distinct_codes(*(ids[column] for column in ids))
    unknown = _is_placeholder(names, options)
    # NA on both sides of an H1 trial is somebody's initials.
    in_h1 = np.unique(codes[is_h1 & (codes[:, 0] == codes[:, -1]), 0])
    unknown[in_h1] &= ~pd.Series(names.take(in_h1), dtype="str").str.isalpha().to_numpy()
    gaps = unknown[codes]
    notes = []
    if gaps.all(axis=1).any():
        doubt = f"{sheet.where(np.flatnonzero(gaps.all(axis=1)))}: no source in {listing(columns)}. Fill it in."
        raise options.question(doubt, [] if options.sources else [("no trials share a source", {"independent": True})])
    if pair and not options.sources:
        _check_pair(sheet, pair, np.where(gaps, -1, codes), names, is_h1, options)
    if pair and (cut or not options.sources):
        notes.append(
            f"Sources are {' and '.join(map(repr, columns))}{up_to(cut)}, which are "
            f"equal in the H1 trials. Trials that share a source count for less; "
            f"{option('independent', True)} turns this off."
        )
    if gaps.any():
        words = listing(names.take(np.unique(codes[gaps])).to_pylist())
        notes.append(f"{words} is no source, so the other side stands for {counted(gaps.sum(), 'trial')}.")
        ids = pd.DataFrame(
            {column: ids[column].mask(gaps[:, at], ids.iloc[:, 1 - at]) for at, column in enumerate(ids)}
        )
        if np.count_nonzero(~unknown) == 1:  # A specific source against unnamed others: nothing ties the trials.
            return None, [f"Only one source is named in {listing(columns)}, so trials are taken as independent."]
    return ids, notes


def _check_pair(sheet: Sheet, pair: Pair, codes: Ints, names: pa.Array, is_h1: Bools, options: ReadOptions) -> None:
    """Refuse ids that contradict the labels, and ask about one that may be a word for "somebody else"."""
    columns = list(pair.columns)
    readings: list[Reading] = [
        ("they are the sources, as they stand", {"sources": columns}),
        ("they are not, and no trials share a source", {"independent": True}),
    ]
    if not pair.like_ids:
        doubt = f"{sheet.path}: {listing(columns)} are equal in the H1 trials, but have as few values as a condition."
        raise options.question(doubt, readings)
    wrong = (codes[:, 0] == codes[:, 1]) != is_h1
    if not nearly_agree(codes[:, 0] == codes[:, 1], is_h1):
        wrong &= is_h1  # Spoofs, under headings that name sources.
    if wrong.any():
        row = int(np.argmax(wrong))
        shown = " and ".join(repr(sheet.text(column).iloc[row]) for column in columns)
        raise options.question(
            f"{' and '.join(map(repr, columns))} look like the sources, but contradict the label in "
            f"{counted(wrong.sum(), 'trial')}: {sheet.where(np.flatnonzero(wrong))}. The first is "
            f"{'H1' if is_h1[row] else 'H2'} with {shown}. Correct the id or the label.",
            readings,
        )
    counts = np.bincount(codes[~is_h1].ravel() + 1, minlength=len(names) + 1)[1:]
    in_h1 = np.isin(np.arange(len(names)), codes[is_h1, 0])
    busiest = int(np.argmax(counts * ~in_h1))
    # A real source is in about as many H2 trials as the others. So an id is suspect if it is in a fifth of them, and in
    # three times as many as any H1 source. Beside a specific source, which is in all, it must be in half.
    specific, h2 = np.count_nonzero(in_h1) == 1, np.count_nonzero(~is_h1)
    bar = h2 / 2 if specific else max(h2 / 5, 3 * counts[in_h1].max())
    if not in_h1[busiest] and counts[busiest] > max(bar, 10):
        other_side = {"sources": [columns[int((codes[:, 0] == busiest).any())]]}
        raise options.question(
            f"{sheet.path}: {names[busiest].as_py()!r} stands in {counts[busiest]:,} H2 trials and no H1 trial.",
            [
                ("it is a word for any other source", {"independent": True} if specific else other_side),
                ("it is one source", {"sources": columns}),
            ],
        )


def _is_placeholder(ids: pa.Array, options: ReadOptions) -> Bools:
    pattern = "|".join([_PLACEHOLDER, *map(re.escape, options.missing_words)])
    return np.array(pc.match_substring_regex(ids, f"^({pattern})$", ignore_case=True))
