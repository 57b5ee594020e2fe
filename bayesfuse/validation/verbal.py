"""Words for the strength of a Bayes factor."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from bayesfuse.errors import InputError

MAX_BANDS, MAX_WORDS = 10, 40  # so that a report fits one page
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

    Examples
    --------
    >>> VerbalScale({"some": 3, "much": 100}).words(log10_bf=-2.5)
    'much'
    """

    bands: Mapping[str, float] = field(default_factory=lambda: DEFAULT_BANDS)

    def __post_init__(self) -> None:
        starts = set(self.bands.values())
        if not 0 < len(self.bands) <= MAX_BANDS or max(map(len, self.bands)) > MAX_WORDS:
            raise InputError(f"A verbal scale has 1 to {MAX_BANDS} bands, of up to {MAX_WORDS} characters each.")
        if len(starts) < len(self.bands) or not all(1 <= start < np.inf for start in starts):
            raise InputError("Each band of a verbal scale starts at a Bayes factor of its own, 1 or more.")
        object.__setattr__(self, "bands", dict(sorted(self.bands.items(), key=lambda band: band[1])))

    def words(self, log10_bf: float) -> str | None:
        """The band of this Bayes factor, or None if it supports neither proposition."""
        reached = [words for words, start in self.bands.items() if abs(log10_bf) >= np.log10(start)]
        return reached[-1] if reached and log10_bf != 0 else None
