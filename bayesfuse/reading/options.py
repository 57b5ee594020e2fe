"""What the user can say about score files, and how the reader asks for it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bayesfuse.arrays import PathLike
from bayesfuse.errors import InputError, by_interface, option
from bayesfuse.reading.cells import CUTS
from bayesfuse.text import only_if
from bayesfuse.trials.labels import canonical

# What a file may mean, and the options that say so.
type Reading = tuple[str, Mapping[str, object]]

COLUMN_LISTS = ("ids", "scores", "sources", "conditions", "quality", "samples")


@dataclass(frozen=True)
class ReadOptions:
    """How to read score files. Each field is the command-line option of the same name.

    Wherever a sequence is asked for, one value will do.

    Parameters
    ----------
    key, h1, h2 : paths
        A file of trials with their labels; or lists of H1 and of H2 scores, one of each for every system.
    label, positive, negative
        The labels' column, and the labels that mean H1 and H2.
    up_to : str
        For `label="A=B"` and `sources`: compare names up to their first "_", "-" or "/", or their "last_" and so on.
    scores, ids, sources, conditions, quality, kinds, samples, by : column names
        The columns in each role.
    independent : bool
        No two trials share a source.
    system : mapping
        From a system's name to its column or file.
    missing : sequence of float or str
        The codes that stand for no score.
    layout, encoding, decimal, sheet : str
        The file's arrangement, text encoding and decimal mark, and a workbook's sheet.

    Examples
    --------
    >>> ReadOptions(scores="face", missing=[-9999, "FTE"]).missing_codes
    (-9999.0,)
    """

    key: PathLike | None = None  # a file of trials, with their labels
    h1: Sequence[PathLike] = ()  # lists of H1 scores, one a system
    h2: Sequence[PathLike] = ()
    label: str | None = None  # a column; "A=B" for H1 where two are equal; "listed" for H1 where the key lists it
    up_to: str | None = None  # the mark at which a name's source ends
    positive: object = None
    negative: Sequence[object] = ()  # the labels that mean H2; trials with any other label are left out
    scores: Sequence[str] = ()
    ids: Sequence[str] = ()
    sources: Sequence[str] = ()
    independent: bool = False
    system: Mapping[str, str] = field(default_factory=dict)  # a system's name -> its column or file
    missing: Sequence[float | str] = ()
    layout: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    sheet: str | None = None
    conditions: Sequence[str] = ()  # columns of categories that change what a score is worth
    quality: Sequence[str] = ()  # columns of numbers that do
    kinds: str | None = None  # the column with each H2 trial's kind
    samples: Sequence[str] = ()  # the columns with a specific source's own samples, on each side
    by: Sequence[str] = ()  # columns that only group results
    # For advice: the fields that a command calls otherwise, or, with None, lacks.
    spelling: Mapping[str, str | None] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        for name in (*COLUMN_LISTS, "by", "h1", "h2", "negative", "missing"):
            given = getattr(self, name)
            single = isinstance(given, os.PathLike) or np.isscalar(given)
            object.__setattr__(self, name, () if given is None else (given,) if single else tuple(given))
        if len(self.h1) != len(self.h2):
            raise InputError(f"{self.say(h1=None)} and {self.say(h2=None)} go together: one of each for every system.")
        if len(self.sources) > 2:
            raise InputError(f"{option('sources')} takes one or two columns: the source on each side of a trial.")
        if self.sources and self.independent:
            raise InputError(f"{option('sources')} and {option('independent')} contradict each other. Give one.")
        if self.up_to not in (None, *CUTS):
            raise InputError(f"{option('up_to')} is one of {' '.join(CUTS).strip()}, not {self.up_to!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"{option('decimal')} is '.' or ',', not {self.decimal!r}.")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise InputError(f"Unknown {option('encoding', self.encoding)}. Try cp1252 or utf-16.") from None

    def with_files(self, paths: Sequence[PathLike]) -> tuple[Path, ...]:
        """These score files, and every file that the options name."""
        return tuple(Path(path) for path in (*paths, *self.h1, *self.h2, self.key) if path is not None)

    @property
    def reserved(self) -> tuple[str, ...]:
        """The columns that describe a trial, and so are never taken for scores, labels or sources."""
        return (*self.conditions, *self.quality, *self.samples, *filter(None, [self.kinds]))

    @property
    def h2_labels(self) -> set[str]:
        """The canonical forms of `negative`."""
        return set(map(canonical, self.negative))

    @property
    def missing_codes(self) -> tuple[float, ...]:
        """The numbers among `missing`."""
        numbers = (_number(code) for code in self.missing)
        return tuple(sorted({number for number in numbers if not np.isnan(number)}))

    @property
    def missing_words(self) -> frozenset[str]:
        """The texts that mean a missing score, in lower case."""
        declared = {str(code).strip().lower() for code in self.missing if np.isnan(_number(code))}
        return frozenset({"", "nan", "na", "n/a", "#n/a", "<na>", "null", *declared})

    def offers(self, name: str) -> bool:
        """Whether the user can give this option."""
        return self.spelling.get(name, name) is not None

    def say(self, **given: object) -> str:
        """Options as the user would type them."""
        words = (option(self.spelling.get(name) or name, value) for name, value in given.items())
        return by_interface(python=", ", command=" ").join(words)

    def question(self, doubt: str, readings: Iterable[Reading]) -> InputError:
        """The error for a file with several readings: a line for each, which ends in the options that choose it."""
        lines = [f"\n  {meaning}: {self.say(**given)}" for meaning, given in readings if all(map(self.offers, given))]
        return InputError(doubt + only_if(len(lines) > 1, " Say which is meant:") + "".join(dict.fromkeys(lines)))


def _number(code: float | str) -> float:
    try:
        return float(code)
    except ValueError:
        return np.nan
