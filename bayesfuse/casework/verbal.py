"""Words for the strength of a Bayes factor."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from bayesfuse.errors import InputError
from bayesfuse.logs import ROUNDING

# These limits let a report fit one page.
MAX_BANDS = 10
MAX_WORDS = 40
MAX_SOURCE = 150
DEFAULT_SOURCE = "the example in the ENFSI Guideline for Evaluative Reporting in Forensic Science (2015)"
DEFAULT_BANDS = {
    "weak": 2,
    "moderate": 10,
    "moderately strong": 100,
    "strong": 1_000,
    "very strong": 10_000,
    "extremely strong": 1_000_000,
}


@dataclass(frozen=True)
class VerbalScale:
    """Words for the strength of a Bayes factor.

    Parameters
    ----------
    bands : mapping
        From words to the Bayes factor (not its log) at which they start. For H2 the reciprocal is used.
    source : str
        Where the scale comes from, for the report to say. The default bands name their own.

    Examples
    --------
    >>> VerbalScale({"some": 3, "much": 100}).words(log10_bf=-2.5)
    'much'
    """

    bands: Mapping[str, float] = field(default_factory=lambda: DEFAULT_BANDS)
    source: str = ""

    def __post_init__(self) -> None:
        starts = set(self.bands.values())
        if not 0 < len(self.bands) <= MAX_BANDS or max(map(len, self.bands)) > MAX_WORDS:
            raise InputError(f"A verbal scale has 1 to {MAX_BANDS} bands, of up to {MAX_WORDS} characters each.")
        if len(starts) < len(self.bands) or not all(1 <= start < np.inf for start in starts):
            raise InputError("Each band of a verbal scale starts at a Bayes factor of its own, 1 or more.")
        if len(self.source) > MAX_SOURCE:
            raise InputError(f"To fit one page, the source of a verbal scale may have {MAX_SOURCE} characters.")
        if not self.source and self.bands == DEFAULT_BANDS:
            object.__setattr__(self, "source", DEFAULT_SOURCE)
        object.__setattr__(self, "bands", dict(sorted(self.bands.items(), key=lambda band: band[1])))

    def words(self, log10_bf: float) -> str | None:
        """The band of this Bayes factor, or None if it supports neither proposition."""
        reached = [words for words, start in self.bands.items() if abs(log10_bf) + ROUNDING >= np.log10(start)]
        return reached[-1] if reached and log10_bf != 0 else None
