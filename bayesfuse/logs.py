"""Natural logs are used inside; this turns them into the base-10 logs that people read."""

import math
from typing import NoReturn

LN10 = math.log(10)
ROUNDING = 1e-12  # Added to a log10 before it is rounded down, so that a ratio of 1,000 is not read as 999.99…


def refuse_float() -> NoReturn:
    """A bare number would not say whether it is a ratio or its log."""
    raise TypeError(
        "This could mean the ratio or its log. Use .log10 for the base-10 log, or 10 ** .log10 for the ratio."
    )
