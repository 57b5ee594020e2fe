"""Natural logs are used inside; this turns them into the base-10 logs that people read."""

import math

LN10 = math.log(10)
ROUNDING = 1e-12  # Added to a log10 before it is rounded down, so that a ratio of 1,000 is not read as 999.99…
