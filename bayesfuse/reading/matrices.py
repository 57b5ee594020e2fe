"""Score matrices, in a table or in BOSARIS's or SIDEKIT's HDF5, as one row a trial."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from bayesfuse.arrays import Floats, Ints
from bayesfuse.errors import InputError
from bayesfuse.reading.cells import distinct_codes, sample, target_labels
from bayesfuse.reading.options import ReadOptions
from bayesfuse.reading.sheet import Sheet
from bayesfuse.text import listing
from bayesfuse.trials import limits

_IDS = ("enrol", "test")
# Asymmetries. Rounding gives far less than the first, and unrelated scores give about 1.4.
_SYMMETRIC = 0.15
_RELATED = 1.0
_SPOOF = -2  # in the keys that hyperion writes


def is_matrix(sheet: Sheet) -> bool:
    """Whether the header and the first column hold mostly the same ids."""
    if sheet.header is None or len(sheet.header) < 3:
        return False
    across = set(sheet.header[1:])
    down = set(sample(sheet.frame.iloc[:, 0], size=5000))
    return 2 * len(across & down) > len(down) > 1


def unfold_matrix(sheet: Sheet, options: ReadOptions) -> Sheet:
    """Rows are enrolled ids and columns tested ones. Where the two share ids, equal ids make an H1 trial."""
    if sheet.header is None:
        raise InputError(f"{sheet.path} has no header of ids, which a score matrix needs.")
    corner, *cells = sheet.columns
    headings = {column: name for column, name in zip(cells, sheet.header[1:], strict=True) if name}
    sheet = sheet.without_empty_rows()
    down = sheet.text(corner)
    across = list(headings.values())
    if (down == "").any() or any(sample(sheet.frame[column]) for column in cells if column not in headings):
        raise InputError(f"The score matrix {sheet.path} has a row or a column with no id. Name or remove it.")
    limits.check_size(len(down) * len(across), 1, str(sheet.path))
    columns = [
        replace(sheet, frame=sheet.frame[column].to_frame(name)).numbers(name, options)
        for column, name in headings.items()
    ]
    frame = _pairs(list(down), across, *np.divmod(np.arange(len(down) * len(across)), len(across)))
    same = (frame["enrol"] == frame["test"]).to_numpy()
    unfolded = _unfolded(sheet.path, frame.assign(score=np.column_stack(columns).ravel()), "matrix")
    if same.any() and not unfolded.reflexive:
        unfolded.frame.insert(2, "label", pd.Series(target_labels(same)))
        if strays := sorted(set(down) ^ set(across)):
            sheet = sheet.noting(f"{sheet.path}: no H1 trial for the ids on one side only: {listing(strays, 3)}.")
    return unfolded.noting(*sheet.notes)


def without_diagonal(sheet: Sheet) -> Sheet:
    kept = (sheet.text(sheet.ids[0]) != sheet.text(sheet.ids[1])).to_numpy()
    return sheet if kept.all() else sheet.take(kept).noting("No item is compared with itself.")


def each_pair_once(sheet: Sheet, h1_column: str | None = None) -> Sheet:
    """The trials of a symmetric matrix. A pair is H1 in `h1_column` if it is so in either order."""
    codes, names = distinct_codes(*(sheet.frame[column] for column in sheet.ids[:2]))
    pairs = pd.Series(codes.min(axis=1) * len(names) + codes.max(axis=1))
    if h1_column:
        is_h1 = (sheet.frame[h1_column] == "target").groupby(pairs).transform("max").to_numpy()
        sheet = replace(sheet, frame=sheet.frame.assign(**{h1_column: target_labels(is_h1)}))
    # A half of the matrix may have been left empty.
    unscored = sheet.frame[list(sheet.systems.values())].isna().all(axis=1).to_numpy()
    again = pairs.iloc[np.argsort(unscored, stable=True)].duplicated().sort_index().to_numpy()
    return sheet.take(~again).noting("The matrix is symmetric, so each pair counts once.")


def _square(frame: pd.DataFrame) -> Floats | None:
    """The scores as a matrix, if the same ids stand on both sides."""
    codes, names = distinct_codes(frame["enrol"], frame["test"])
    if not 2 < len(names) <= np.sqrt(2 * len(frame)) + 1 or len(np.intersect1d(*codes.T)) < len(names) - 2:
        return None
    scores = np.full((len(names), len(names)), np.nan)
    scores[*codes.T] = frame["score"]
    return scores


def _asymmetry(scores: Floats) -> float:
    """How far a pair's scores in its two orders differ, as a share of their spread. Half a matrix has no asymmetry."""
    upper, lower = (half[np.triu_indices(len(scores), 1)] for half in (scores, scores.T))
    if (both := np.isfinite(upper) & np.isfinite(lower)).sum() < 3 or not np.ptp(upper[both]):
        return 0.0 if len(scores) > 3 and (np.isfinite(upper) ^ np.isfinite(lower)).all() else np.inf
    upper, lower = upper[both], lower[both]
    return float(np.abs(upper - lower).mean() / np.abs(upper - upper.mean()).mean())


def _is_reflexive(scores: Floats, asymmetry: float) -> bool:
    """Whether no item is more like another than like itself, and either exactly so or with both orders alike."""
    own = scores.diagonal()[:, None]
    is_extreme = not (scores > own).any() or not (scores < own).any()
    return bool(is_extreme and (len(np.unique(own[~np.isnan(own)])) == 1 or asymmetry < _RELATED))


def read_hdf5(path: Path, source: IO[bytes]) -> Sheet:
    """A file of scores, a key or a trial list."""
    import h5py

    try:
        with h5py.File(source, "r") as file:
            ids = [file[name] for name in (("ID/row_ids", "ID/column_ids") if "ID" in file else ("modelset", "segset"))]
            mask = file["score_mask" if "scores" in file else "trial_mask"]
            limits.check_limit(mask.size, limits.MAX_CELLS, "cells", str(path))
            shape = tuple(map(len, ids))
            if mask.shape not in (shape, shape[::-1]) or file.get("scores", mask).shape != mask.shape:
                raise ValueError("the matrices do not match the ids")
            # MATLAB stores a matrix transposed.
            axes = (0, 1) if mask.shape == shape else (1, 0)
            kinds = np.transpose(mask, axes)
            limits.check_size(int(np.count_nonzero(kinds)), 1, str(path))
            rows, columns = np.nonzero(kinds)
            down, across = (list(side.asstr("utf-8")[:]) for side in ids)
            frame = _pairs(down, across, rows, columns)
            if "scores" in file:
                frame["score"] = np.transpose(file["scores"], axes)[rows, columns].astype(np.float64)
            elif (kinds < 0).any():
                frame["label"] = target_labels(kinds[rows, columns] > 0, kinds[rows, columns] == _SPOOF)
    except InputError:
        raise
    except (KeyError, OSError, ValueError, TypeError) as error:
        raise InputError(
            f"{path} is not a BOSARIS or SIDEKIT file, with ID/row_ids and ID/column_ids or modelset and segset, "
            f"and either scores and score_mask or trial_mask ({error})."
        ) from None
    return _unfolded(path, frame, "bosaris")


def _pairs(down: Sequence[str], across: Sequence[str], rows: Ints, columns: Ints) -> pd.DataFrame:
    enrol, test = (pd.array([name.strip() for name in ids], dtype="str") for ids in (down, across))
    return pd.DataFrame({"enrol": enrol.take(rows), "test": test.take(columns)})


def _unfolded(path: Path, frame: pd.DataFrame, layout: str) -> Sheet:
    sheet = Sheet(path, frame, None, layout=layout, ids=_IDS, score="score" if "score" in frame else None)
    if not sheet.score or (scores := _square(frame)) is None:
        return sheet
    symmetric = (asymmetry := _asymmetry(scores)) < _SYMMETRIC
    return replace(sheet, symmetric=symmetric, reflexive=symmetric or _is_reflexive(scores, asymmetry))
