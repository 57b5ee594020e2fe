"""What the user can say about score files. Each field is the command-line option of the same name."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bayesfuse.errors import InputError
from bayesfuse.files.atomic import PathLike


@dataclass(frozen=True)
class ReadOptions:
    """How to read score files. Wherever a sequence is asked for, one value will do."""

    key: PathLike | None = None  # a file of trials, with their labels
    h1: Sequence[PathLike] = ()  # lists of H1 scores, one a system
    h2: Sequence[PathLike] = ()
    label: str | None = None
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

    def __post_init__(self) -> None:
        for name in ("h1", "h2", "negative", "scores", "ids", "sources", "missing", "conditions", "quality", "samples"):
            given = getattr(self, name)
            single = isinstance(given, os.PathLike) or np.isscalar(given)
            object.__setattr__(self, name, () if given is None else (given,) if single else tuple(given))
        if len(self.h1) != len(self.h2):
            raise InputError("--h1 and --h2 go together: give one list of each for every system.")
        if len(self.sources) > 2:
            raise InputError("--sources takes one or two columns: the source on each side of a trial.")
        if self.sources and self.independent:
            raise InputError("--sources and --independent contradict each other. Give one.")
        if self.negative and self.positive is None:
            raise InputError("--negative needs --positive, the label that means H1.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is '.' or ',', not {self.decimal!r}.")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise InputError(f"Unknown --encoding {self.encoding!r}. Try cp1252 or utf-16.") from None

    def with_files(self, paths: Sequence[PathLike]) -> tuple[Path, ...]:
        """These score files, and every file that the options name."""
        return tuple(Path(path) for path in (*paths, *self.h1, *self.h2, self.key) if path is not None)

    @property
    def reserved(self) -> tuple[str, ...]:
        """The columns that describe a trial, and so are never taken for scores, labels or sources."""
        return (*self.conditions, *self.quality, *self.samples, *filter(None, [self.kinds]))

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


def _number(code: float | str) -> float:
    try:
        return float(code)
    except ValueError:
        return np.nan
