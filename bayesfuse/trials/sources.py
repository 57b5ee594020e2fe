"""Source ids as anonymous numbers, and the design in which one specific source is in every trial."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from bayesfuse.arrays import Bools, Ints
from bayesfuse.errors import InputError, option
from bayesfuse.trials.context import categories

NO_WEIGHTS = (
    "Trials take no weights. The classes need no balancing, since a Bayes factor does not depend on their sizes. "
    "For trials that are not independent give sources=, and for the make-up of H2 give kinds= and kind_shares=."
)
_NUMBERS = ("integer", "floating", "mixed-integer-float")
_FEW_WEIGHTS = 5  # distinct whole numbers, which are more likely to be weights than sources


def source_codes(sources: ArrayLike) -> Ints:
    """(n, 2) numbers from 0 up, one for each source, whichever side of a trial it is on.

    `sources` is one id a trial, an (n, 2) table of ids, or a tuple of two columns of ids.
    """
    ids = id_table(sources, "sources")
    # 7, 7.0 and "7" are one source. The numbers are in sorted order, so they do not depend on the order of the rows.
    codes = categories(ids.ravel()).codes
    if (codes < 0).any():
        raise InputError(f"The source in row {np.argmax(codes < 0) // ids.shape[1]} (counted from 0) is missing.")
    return np.broadcast_to(codes.reshape(ids.shape), (len(ids), 2)).astype(np.int64)


def sample_numbers(samples: ArrayLike) -> Ints:
    """(n, 1) or (n, 2) numbers, with −1 where a side names no sample."""
    ids = id_table(samples, "samples")
    return categories(ids.ravel()).codes.astype(np.int64).reshape(ids.shape)


def refuse_weights(sources: ArrayLike, rows: pd.DataFrame, is_h1: Bools) -> None:
    """scikit-learn's estimators take weights as the third argument of `fit`, where ours takes sources.

    `rows` has the trials' scores, with any conditions.
    """
    if (ids := id_table(sources, "sources")).shape[1] == 2 or pd.api.types.infer_dtype(ids[:, 0]) not in _NUMBERS:
        return
    distinct = pd.Series(ids[:, 0]).dropna().unique().astype(float)
    if (distinct % 1).any() or len(distinct) <= min(_FEW_WEIGHTS, len(ids) / 2) or _is_frequency_table(rows, is_h1):
        raise InputError(
            "The third argument of fit is the trials' sources, but these numbers look like weights or counts. "
            f"{NO_WEIGHTS} If they count the trials of each row, repeat the rows so many times, as np.repeat does. "
            "If they are the ids of sources, give them as text."
        )


def _is_frequency_table(rows: pd.DataFrame, is_h1: Bools) -> bool:
    """Whether the classes share a fifth of their rows, while neither has any row twice."""
    if rows[is_h1].duplicated().any() or rows[~is_h1].duplicated().any():
        return False
    return bool(rows.duplicated(keep=False).mean() >= 0.2)


def trial_units(sources: Ints | None, is_h1: Bools, samples: ArrayLike | None = None) -> tuple[Ints | None, bool]:
    """`Trials.sources` and `Trials.specific_source`, from `source_codes`.

    A source that stands on a side of every trial is what the propositions are about, and no random draw. So
    trials are tied by their other sides alone, and by that source's own `samples`, where those are named: one id
    a trial or one a side. A trial tied by neither is taken as independent.
    """
    specific = None if sources is None or len(sources) != len(is_h1) else _in_every_row(sources)
    if sources is None or specific is None or (sources == specific).all():
        if samples is not None:
            raise InputError(
                f"{option('samples')} names the samples of a specific source, but no source stands on a side of "
                f"every trial. Name the source on each side with {option('sources')}."
            )
        return sources, False
    own = sources == specific
    units = np.where(own, -1, sources)
    if samples is not None:
        named = _sample_codes(samples, own)
        units = np.where(named >= 0, sources.max() + 1 + named, units)
    units = np.where(units < 0, units[:, ::-1], units)
    untied = units[:, 0] < 0
    units[untied] = units.max() + 1 + np.arange(np.count_nonzero(untied))[:, None]
    return units, True


def _sample_codes(samples: ArrayLike, own: Bools) -> Ints:
    """(n, 2): the specific source's sample on each side that is its `own`, or −1."""
    if len(numbers := sample_numbers(samples)) != len(own):
        raise InputError(f"Unequal lengths: {len(own)} rows of sources but {len(numbers)} of samples.")
    codes = np.where(own, numbers, -1)
    # A reference sample that every trial uses is as fixed as its source.
    return np.where(codes == _in_every_row(codes), -1, codes)


def _in_every_row(codes: Ints) -> int | None:
    candidates = codes[:1].ravel().tolist()
    return next((code for code in candidates if code >= 0 and (codes == code).any(axis=1).all()), None)


def id_table(given: ArrayLike, name: str) -> NDArray[np.object_]:
    """(n, 1) or (n, 2) ids, from any form that `source_codes` takes. An error calls them `name`."""
    if isinstance(given, tuple) and len(given) == 2 and np.ndim(given[0]) == 1:
        if len({len(side) for side in given}) > 1:
            raise InputError(f"Unequal lengths: the two columns of {name} differ.")
        return np.column_stack([np.asarray(side, dtype=object) for side in given])
    ids = np.asarray(given, dtype=object)
    ids = ids[:, None] if ids.ndim == 1 else ids
    if ids.ndim != 2 or ids.shape[1] not in (1, 2):
        raise InputError(f"{name.capitalize()} must be one or two ids a trial, but they have shape {ids.shape}.")
    return ids
