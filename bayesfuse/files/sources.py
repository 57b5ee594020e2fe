"""The sources (people, speakers, firearms) on the two sides of each trial, where a file shows them."""

from itertools import combinations

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools
from bayesfuse.errors import InputError
from bayesfuse.files.cells import as_text
from bayesfuse.files.options import ReadOptions
from bayesfuse.files.sheet import Sheet, listing

# An id as it stands, or its first part: VoxCeleb's id10270/video/1.wav, Kaldi's id10270-video-1.
_CUTS = ("", "/", "-", "_")
_SCREENED_ROWS = 100


def find_sources(sheet: Sheet, is_h1: Bools, options: ReadOptions) -> tuple[pd.DataFrame | None, list[str]]:
    """The source ids as one or two columns of text, and what to tell the user about them."""
    if options.independent:
        return None, []
    named = [sheet.require(name, "--sources") for name in options.sources]
    for column in named:
        if len(blank := np.flatnonzero(sheet.text(column) == "")):
            raise InputError(f"{sheet.where(blank)}: no source in column {column!r}.")
    taken = (sheet.label, *sheet.systems.values(), *map(sheet.find, options.reserved))
    others = [column for column in sheet.columns if column not in taken]
    found = _equal_in_h1(sheet, named or others, is_h1)
    if found and (found[1] or not named):
        ids, cut = found
        part = f"the parts before {cut!r} of " if cut else ""
        return ids, [
            f"Sources are {part}{' and '.join(map(repr, ids.columns))}, which are equal exactly in the H1 "
            "trials. Trials that share a source count for less; --independent turns this off."
        ]
    if named:
        return pd.DataFrame({column: sheet.text(column) for column in named}), []
    repeating = [column for column in sheet.ids if sheet.text(column).duplicated().any()]
    if not repeating:
        return None, []
    return None, [
        f"Ids repeat in {listing(repeating)}, but the sources cannot be told from them, so trials are taken "
        "as independent. If they share sources, that overstates the evidence: name the source columns with "
        "--sources."
    ]


def _equal_in_h1(sheet: Sheet, columns: list[str], is_h1: Bools) -> tuple[pd.DataFrame, str] | None:
    rows = np.concatenate([np.flatnonzero(side)[:_SCREENED_ROWS] for side in (is_h1, ~is_h1)])
    for cut in _CUTS:
        screened = {column: _cut(sheet.frame[column].iloc[rows], cut).to_numpy() for column in columns}
        for pair in combinations(columns, 2):
            if not np.array_equal(screened[pair[0]] == screened[pair[1]], is_h1[rows]):
                continue
            ids = pd.DataFrame({column: _cut(sheet.frame[column], cut) for column in pair})
            # Two conditions can be equal in H1 as well, where both say "-". Ids differ from trial to trial.
            like_ids = sheet.layout == "bob" or set(pair) <= set(sheet.ids) or ids[pair[0]][is_h1].nunique() > 1
            if like_ids and (ids != "").all(axis=None) and np.array_equal(ids[pair[0]] == ids[pair[1]], is_h1):
                return ids, cut
    return None


def _cut(column: pd.Series, cut: str) -> pd.Series:
    return as_text(column).str.replace(f"{cut}.*", "", regex=True) if cut else as_text(column)
