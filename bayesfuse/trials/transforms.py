"""Transforms that make a system's log LR more nearly linear in its score."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from bayesfuse.arrays import Bools, Floats
from bayesfuse.errors import InputError, option
from bayesfuse.text import counted
from bayesfuse.trials.record import RowNamer, rows_from_zero

TRANSFORMS = ("logit", "log", "asinh")
_LEAST_LOGIT_LIMIT = float(np.log(1e6))

type LogBase = Literal["e", "10", "2", "ratio"]
NATURAL_LOGS = {"e": 1.0, "10": np.log(10), "2": np.log(2)}
_NAMED_BASE = re.compile(r"(?<![a-z0-9])(log10|log2|ln)[ _(]?(bf|l?lr)(?![a-z0-9]|_error)", re.IGNORECASE)
_BASE_OF_WORD: dict[str, LogBase] = {"log10": "10", "log2": "2", "ln": "e"}


def transform_scores(
    scores: Floats,
    systems: Sequence[str],
    transforms: Mapping[str, str],
    limits: Floats | None = None,
    where: RowNamer = rows_from_zero,
) -> Floats:
    """The (n, d) scores with each named system transformed; NaN stays NaN.

    If `scores` are cases, `limits` are the `logit_limits` of the training scores.
    """
    if not transforms:
        return scores
    transformed = scores.copy()
    limits = logit_limits(scores, systems, transforms) if limits is None else limits

    def require(k: int, bad: Bools, domain: str) -> None:
        if bad.any():
            value = scores[bad.argmax(), k]
            raise InputError(
                f"The {transforms[systems[k]]} transform needs scores {domain}, but {systems[k]!r} has {value:g} "
                f"({where(np.flatnonzero(scores[:, k] == value))}); {bad.sum():,} such in all. If it is a failure "
                f"code, give {option('missing', float(value))}."
            )

    for k, (system, column) in enumerate(zip(systems, scores.T, strict=True)):
        match transforms.get(system):
            case "logit":
                require(k, (column < 0) | (column > 1), "from 0 to 1")
                transformed[:, k] = np.clip(_logit(column), *limits[:, k])
            case "log":
                require(k, column <= 0, "above 0 (asinh takes any)")
                transformed[:, k] = np.log(column)
            case "asinh":
                transformed[:, k] = np.arcsinh(column)
    return transformed


def natural_logs(ratios: Floats, system: str, base: LogBase, where: RowNamer = rows_from_zero) -> Floats:
    """Of one system's (n, 1) likelihood ratios, which are logs to this base or else each a plain "ratio"."""
    if base != "ratio":
        return np.asarray(ratios * NATURAL_LOGS[base])
    if len(rows := np.flatnonzero(ratios < 0)):
        raise InputError(
            f"A likelihood ratio cannot be negative, but {system!r} has {counted(len(rows), 'negative value')}, such "
            f"as {ratios[rows[0], 0]:g} ({where(rows[:1])}). If they are logs, give their {option('log_base')}. If it "
            f"is a failure code, give {option('missing', float(ratios[rows[0], 0]))}."
        )
    with np.errstate(divide="ignore"):
        return np.log(ratios)


def named_base(heading: str) -> LogBase | None:
    """The base that a heading such as log10_lr states."""
    named = _NAMED_BASE.search(heading)
    return _BASE_OF_WORD[named[1].lower()] if named else None


def refuse_wrong_base(ratios: Floats, system: str, base: LogBase, stated: LogBase | None) -> None:
    """Of one system's labelled trials, which the user gives in this `base`, and their file in the `stated` one."""
    if stated and stated != base:
        raise InputError(
            f"{system!r} is in base {stated}, not {base}. Give {option('log_base', stated)}, or rename the column."
        )
    known = ratios[~np.isnan(ratios)]
    if not stated and base != "ratio" and known.size and 0 <= known.min() < known.max():
        raise InputError(
            f"{system!r} has no negative value, so as logs none of them would favour H2. If they are plain ratios, "
            f"give {option('log_base', 'ratio')}. If they are logs, name the column "
            f"{'ln' if base == 'e' else f'log{base}'}_lr."
        )


def logit_limits(training: Floats, systems: Sequence[str], transforms: Mapping[str, str]) -> Floats:
    """(2, d): where 0 and 1 go. That is odds of a million, or twice the most extreme training odds if that is more.

    The limits of a float would make them gross outliers, and the evidence of such a case far too strong.
    """
    limits = np.tile([[-_LEAST_LOGIT_LIMIT], [_LEAST_LOGIT_LIMIT]], len(systems))
    for k, system in enumerate(systems):
        if transforms.get(system) == "logit":
            logits = _logit(training[:, k])
            logits = logits[np.isfinite(logits)]
            limits[0, k] = min(logits.min(initial=0) - np.log(2), limits[0, k])
            limits[1, k] = max(logits.max(initial=0) + np.log(2), limits[1, k])
    return limits


def _logit(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(probabilities) - np.log1p(-probabilities)
