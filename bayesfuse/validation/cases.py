"""The public names of `bayesfuse.casework`, which the manual gives under `bayesfuse.validation`."""

from bayesfuse.casework.case import Case, assess_case, assess_items
from bayesfuse.casework.record import ValidationRecord, read_validation
from bayesfuse.casework.verbal import VerbalScale

__all__ = ["Case", "ValidationRecord", "VerbalScale", "assess_case", "assess_items", "read_validation"]
