"""The sources (people, speakers, firearms) on the two sides of each trial, where a file shows them."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesfuse.arrays import Bools, Ints
from bayesfuse.errors import option
from bayesfuse.files import vocabulary
from bayesfuse.files.cells import as_text, distinct_codes
from bayesfuse.files.options import ReadOptions
from bayesfuse.files.sheet import Sheet, counted, listing

# An id as it stands, or its first part: VoxCeleb's id10270/video/1.wav, Kaldi's id10270-video-1.
_CUTS = ("", "/", "-", "_")
_SCREENED_ROWS = 200  # of each class
_WRONG_SHARE = 0.1  # of a class, in which ids may contradict the labels and still be meant as the sources
_MANY_IDS = 20  # more values than a condition has
_PLACEHOLDERS = (
    "-",
    "--",
    "?",
    "none",
    "unknown",
    "other",
    "attack",
    "spoof",
    "fake",
    "bonafide",
    "impostor",
    "imposter",
)


@dataclass(frozen=True)
class Pair:
    """Two columns of source ids, whole or up to their first `cut`."""

    columns: tuple[str, str]
    cut: str


def nearly_agree(equal: Bools, is_h1: Bools) -> bool:
    """Whether ids are equal in nearly every H1 trial and nearly no other. A handful of trials allows no exception."""
    wrong = (~equal[is_h1], equal[~is_h1])
    return all(rows.sum() <= np.ceil(_WRONG_SHARE * len(rows)) * (len(rows) >= 5) for rows in wrong)


def agreeing_pair(sheet: Sheet, is_h1: Bools, taken: Collection[str], options: ReadOptions) -> Pair | None:
    """The two columns whose equality follows the labels best, if it does so in nearly every row."""
    taken = {*taken, *filter(None, map(sheet.find, options.reserved))}
    columns = [sheet.require(name, option("sources")) for name in options.sources] or [
        column for column in sheet.columns if column not in taken and not vocabulary.names_condition(column)
    ]
    sides = (np.flatnonzero(side) for side in (is_h1, ~is_h1))
    rows = np.concatenate([side[:: -(-len(side) // _SCREENED_ROWS)] for side in sides])
    screened, is_h1, unknown = sheet.frame[columns].iloc[rows], is_h1[rows], _unknown_words(options)
    found: list[tuple[int, int, Pair]] = []
    for cut in _CUTS:
        cells = {column: _cut(screened[column], cut).to_numpy(dtype=object) for column in columns}
        known = {column: np.array([cell.lower() not in unknown for cell in cells[column]]) for column in columns}
        for first, second in combinations(columns, 2):
            equal = (cells[first] == cells[second]) & (is_h1 | known[first])
            # Where the headings leave no doubt, an H2 trial may have one source on both sides, as a spoof does.
            headed = not cut and vocabulary.names_source(first) and vocabulary.names_source(second)
            if not nearly_agree(equal & is_h1 if headed else equal, is_h1):
                continue
            # Conditions too can be equal in H1, where both say "-" or "clean". Only a specific source does as much.
            named = all(column in sheet.ids or vocabulary.names_id(column) for column in (first, second))
            like_ids = named or sheet.layout == "bob" or len({*cells[first], *cells[second]}) > _MANY_IDS
            if len(set(cells[first][equal & is_h1 & known[first]])) > (0 if like_ids else 1):
                found.append((int(np.sum(equal != is_h1)), len(found), Pair((first, second), cut)))
    return min(found)[-1] if found else None


def find_sources(
    sheet: Sheet, is_h1: Bools, pair: Pair | None, options: ReadOptions
) -> tuple[pd.DataFrame | None, list[str]]:
    """The source ids as one or two columns of text, and what to tell the user about them."""
    if options.independent:
        return None, []
    columns = [sheet.require(name, option("sources")) for name in options.sources] or list(pair.columns if pair else ())
    if not columns:
        repeating = [column for column in sheet.ids if len(distinct_codes(sheet.frame[column])[1]) < len(is_h1)]
        return None, [
            f"Ids repeat in {listing(repeating)}, but the sources cannot be told from them, so trials are taken as "
            f"independent. If they share sources, that overstates the evidence: name them with {option('sources')}."
        ] * bool(repeating)
    cut = pair.cut if pair else ""
    ids = pd.DataFrame({column: _cut(sheet.frame[column], cut) for column in columns})
    codes, names = distinct_codes(*(ids[column] for column in ids))
    is_word = pc.is_in(pc.utf8_lower(names), pa.array(list(_unknown_words(options)), names.type))
    unknown = is_word.to_numpy(zero_copy_only=False)
    # NA on both sides of an H1 trial is somebody's initials.
    unknown[codes[is_h1 & (codes[:, 0] == codes[:, -1]), 0]] = False
    unknown |= np.asarray(pc.is_in(names, pa.array(["", "-", "?"], names.type)))
    gaps, notes = unknown[codes], []
    if gaps.all(axis=1).any():
        doubt = f"{sheet.where(np.flatnonzero(gaps.all(axis=1)))}: no source in {listing(columns)}. Fill it in."
        raise options.question(doubt, [] if options.sources else [("no trials share a source", {"independent": True})])
    if pair and not options.sources:
        _check_pair(sheet, columns, np.where(gaps, -1, codes), names, is_h1, options)
    if pair and (cut or not options.sources):
        notes.append(
            f"Sources are {f'the parts before {cut!r} of ' * bool(cut)}{' and '.join(map(repr, columns))}, which are "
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


def _check_pair(
    sheet: Sheet, columns: list[str], codes: Ints, names: pa.Array, is_h1: Bools, options: ReadOptions
) -> None:
    """Refuse ids that contradict the labels, and ask about one that may be a word for "somebody else"."""
    as_they_are = ("the ids are right as they stand", {"sources": columns})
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
            [as_they_are, ("they are no sources, and no trials share one", {"independent": True})],
        )
    counts = np.bincount(codes[~is_h1].ravel() + 1, minlength=len(names) + 1)[1:]
    in_h1 = np.isin(np.arange(len(names)), codes[is_h1, 0])
    busiest = int(np.argmax(counts * ~in_h1))
    # A real source is in about as many H2 trials as the others. The bars are a fifth of all, and thrice any other's.
    if not in_h1[busiest] and counts[busiest] >= max(10, np.count_nonzero(~is_h1) / 5, 3 * counts[in_h1].max()):
        word = names[busiest].as_py()
        unnamed = {"sources": [columns[int((codes[:, 0] == busiest).any())]]}
        raise options.question(
            f"{sheet.path}: {word!r} stands in {counted(counts[busiest], 'H2 trial')} and no H1 trial.",
            [("it is a word for any other source", unnamed), ("it is one source", {"sources": columns})],
        )


def _unknown_words(options: ReadOptions) -> frozenset[str]:
    return options.missing_words.union(_PLACEHOLDERS)


def _cut(column: pd.Series, cut: str) -> pd.Series:
    return as_text(column).str.replace(f"{cut}.*", "", regex=True) if cut else as_text(column)
