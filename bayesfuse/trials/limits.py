"""How much bayesfuse holds in memory. Beyond these limits it refuses, rather than exhaust the machine."""

from bayesfuse.errors import InputError

MAX_TRIALS = 25_000_000
MAX_SYSTEMS = 200
MAX_SCORES = 300_000_000
MAX_PATTERNS = 2_000  # of missing systems among the cases: each needs a fit of its own
MAX_PATTERNS_OF_FEATURES = 200  # the same for features, whose fits take longer
MAX_CELLS_OF_CONDITIONS = 500
MAX_COEFFICIENTS = 4_000  # of one model, whose posterior's covariance has the square of that many entries
MAX_KINDS = 50
MAX_FEATURES = 50_000
MAX_RANK = 4_096  # the lesser of the measurements and the features: the work grows as its square, times the greater
MAX_COLUMNS = 100_000  # in one file: a score matrix has one for each id
MAX_CELLS = 400_000_000  # in one file, ids and conditions included
MAX_TEXT_BYTES = 12_000_000_000  # of one text file, unpacked
MAX_LINE_BYTES = 16_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000  # of one xlsx file, unpacked
MAX_WORKBOOK_ROWS = 1_048_576  # as the format itself has it
MAX_WORKBOOK_CELLS = 30_000_000


def check_size(rows: int, systems: int, where: str = "The data") -> None:
    """Refuse a set of scores beyond the limits."""
    check_limit(rows, MAX_TRIALS, "trials", where)
    check_limit(systems, MAX_SYSTEMS, "systems", where)
    check_limit(rows * systems, MAX_SCORES, "scores in all", where)


def check_features(rows: int, features: int) -> None:
    """Refuse a table of measurements beyond the limits."""
    check_limit(features, MAX_FEATURES, "features", "The measurements")
    check_limit(min(rows, features), MAX_RANK, "rows and as many features", "The measurements")


def check_limit(count: int, limit: int, unit: str, where: str) -> None:
    if count > limit:
        raise InputError(f"{where}: at least {count:,} {unit}, but the limit is {limit:,}. Use a subset.")
