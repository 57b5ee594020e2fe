"""Which of two labels means H1."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from bayesfuse.arrays import Bools
from bayesfuse.errors import InputError, option
from bayesfuse.text import first_few

# (H1, H2), without spaces and hyphens. Any yes-or-no column may hold the plain ones; the others name hypotheses.
_PLAIN = "1/0 1/-1 true/false yes/no y/n"
_WORDED = (
    "target/nontarget tgt/imp genuine/impostor genuine/imposter client/impostor same/different same/diff "
    "samesource/differentsource match/nonmatch match/nomatch match/mismatch matching/nonmatching mated/nonmated "
    "mate/nonmate h1/h2 hp/hd bonafide/spoof"
)
KNOWN_PAIRS = tuple(tuple(pair.split("/")) for pair in f"{_PLAIN} {_WORDED}".split())
PLAIN_LABELS = frozenset(re.split("[ /]", _PLAIN))
_MEANINGS = {label: label == pair[0] for pair in KNOWN_PAIRS for label in pair}


def unknown_direction(labels: Iterable[object]) -> InputError:
    """The error for a pair of labels that we do not know, where the user has not said which means H1."""
    first, second = map(str, labels)
    return InputError(
        f"Cannot tell which of the labels {first!r} and {second!r} means H1. "
        f"Give {option('positive', first)} or {option('positive', second)}."
    )


def canonical(label: object) -> str:
    """One spelling for a label, whatever its letter case, padding or numeric type."""
    text = str(label).strip().casefold()
    try:
        number = float(text)
    except ValueError:
        return text
    return str(int(number)) if number.is_integer() else text


def means_h1(label: object) -> bool | None:
    """Whether a label means H1 or H2, or None if it is no word that we know."""
    return _MEANINGS.get(re.sub(r"(?<=[a-z])[\s_-]+(?=[a-z])", "", canonical(label)))


def known_positive(labels: Iterable[object]) -> str | None:
    """The canonical H1 label, if these are two labels of the same sort with opposite meanings."""
    found = {canonical(label) for label in labels}
    meanings = {means_h1(label): label for label in found}
    alike = len({label in PLAIN_LABELS for label in found}) == 1
    return meanings[True] if len(found) == 2 and set(meanings) == {True, False} and alike else None


def two_classes(labels: ArrayLike) -> tuple[NDArray[np.generic], Bools]:
    """The two classes in sorted order, and which rows hold the second."""
    column = labels.array if isinstance(labels, pd.Series) else np.asarray(labels)
    if column.ndim != 1:
        raise InputError(f"Labels must be one value a trial, but they have shape {column.shape}.")
    if len(column) == 0:
        raise InputError("There are no rows of labels.")
    codes, spellings = pd.factorize(column)  # type: ignore[arg-type]
    if (codes < 0).any():
        raise InputError(f"The label in row {np.argmax(codes < 0)} (counted from 0) is missing (NaN).")
    values = np.asarray(spellings)
    names = [canonical(value) for value in values]
    distinct = list(dict.fromkeys(names))
    if len(distinct) == 1:
        raise InputError(f"The labels hold one class only ({values[0]}); both H1 and H2 trials are needed.")
    if len(distinct) > 2:
        shown = first_few(distinct)
        kind = "continuous values" if values.dtype.kind == "f" and (values % 1).any() else "classes"
        raise InputError(f"The labels hold {len(distinct)} {kind} ({shown}). Only binary classification is supported.")
    classes = values[[names.index(name) for name in distinct]]
    if type(classes[0]) is not type(classes[1]):
        classes = classes.astype(str)
    classes = np.sort(classes)
    return classes, (np.array(names) == canonical(classes[1]))[codes]


def find_label(label: object, among: Collection[str]) -> str | None:
    """The canonical label that this one names. Python has True == 1, so either spelling names the other."""
    wanted = canonical(label)
    same = {"true": "1", "false": "0", "1": "true", "0": "false"}.get(wanted)
    return next((name for name in (wanted, same) if name in among), None)


def h1_position(classes: Iterable[object], positive: object = None) -> int | None:
    """Which of the two classes is H1, or None if nothing tells."""
    names = [canonical(label) for label in classes]
    found = known_positive(names) if positive is None else find_label(positive, names)
    if found is None and positive is not None:
        raise InputError(f"The positive label {positive!r} is neither of the labels {names[0]!r}, {names[1]!r}.")
    return None if found is None else names.index(found)


def h1_mask(labels: ArrayLike, positive: object = None) -> Bools:
    """True for each H1 trial. The direction is never guessed."""
    classes, is_second = two_classes(labels)
    position = h1_position(classes, positive)
    if position is None:
        raise unknown_direction(classes)
    return is_second if position == 1 else ~is_second


def labels_from_text(texts: Sequence[str]) -> NDArray[np.generic]:
    """Saved labels as the booleans or numbers that they spell, or else as text."""
    if set(texts) == {"True", "False"}:
        return np.array([text == "True" for text in texts])
    for kind in (int, float):
        with suppress(ValueError):
            if all(str(kind(text)) == text for text in texts):
                return np.array([kind(text) for text in texts])
    return np.array(texts)
