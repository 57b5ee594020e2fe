"""Which columns of a table of measurements are features. None is left out unsaid, and one in doubt is asked about."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesfuse.errors import InputError
from bayesfuse.measurements.gaps import BELOW_NUMBER, BELOW_WORD, NAMES_IN_ADVICE
from bayesfuse.measurements.items import Measurements
from bayesfuse.measurements.numbering import never_differs, numbering_columns
from bayesfuse.reading import vocabulary
from bayesfuse.reading.cells import is_fraction, is_measurement, is_numeral, parse_numbers, sample, share
from bayesfuse.reading.options import Reading, ReadOptions
from bayesfuse.reading.roles.scores import is_ordered
from bayesfuse.reading.sheet import Sheet
from bayesfuse.text import first_few, listing
from bayesfuse.trials.limits import check_features

ALL_FEATURES = "all"  # as the features: every column of numbers that numbers nothing, with no question
_BELOW = re.compile(f"{BELOW_NUMBER}|{BELOW_WORD}")
_LEAST_NUMERALS = 0.2  # a share of a column's cells


class FeatureColumns(NamedTuple):
    """`doubts` says why some of the `features` may be none. `traits` are columns of text that describe the sources."""

    features: list[str]
    doubts: dict[str, str]
    traits: list[str]
    notes: list[str]

    @classmethod
    def among(
        cls, sheet: Sheet, columns: Sequence[str], grouped: Measurements, options: ReadOptions
    ) -> "FeatureColumns":
        check_features(len(sheet.frame), len(columns))
        missing = options.missing_words
        numbers = {}
        texts = []
        for name in columns:
            values, unreadable = parse_numbers(sheet.frame[name], sheet.decimal, missing)
            is_plain = not unreadable.any() and not np.isnan(values).all()
            if is_plain or share(map(_is_number, sample(sheet.frame[name], missing))) >= _LEAST_NUMERALS:
                numbers[name] = np.nan_to_num(values, neginf=0)
            else:
                texts.append(name)
        values = np.reshape(list(numbers.values()), (len(numbers), len(sheet.frame))).T
        has_replicates = np.bincount(grouped.sources).max() > 1
        numbered = numbering_columns(values, grouped.sources, grouped.items)
        is_trait = never_differs(values, grouped.sources) & (values != values[0]).any(axis=0) & has_replicates
        found = cls([], {}, [], [])
        for place, name in enumerate(numbers):
            if place in numbered:
                found.notes.append(
                    f"{sheet.path}: column {name!r} is no feature, since it numbers the {numbered[place]}."
                )
                continue
            found.features.append(name)
            if _is_named_as_id(name) and not any(map(is_fraction, sample(sheet.frame[name], missing))):
                found.doubts[name] = "is named like an id or a condition"
            elif is_trait[place]:
                found.doubts[name] = "never differs within a source"
            elif is_ordered(values[:, place]):
                found.doubts[name] = "follows the order of the rows"
        if not found.features:
            raise InputError(f"{sheet.path} has no column of features among {listing(sheet.columns)}.")
        for name in texts:
            codes = pd.factorize(sheet.text(name))[0]
            if has_replicates and codes.any() and never_differs(codes, grouped.sources):
                found.traits.append(name)
        if texts:
            found.notes.append(f"{sheet.path}: a column of text is no feature, and is left out: {listing(texts, 5)}.")
        return found

    def ask(self, sheet: Sheet, left_out: Sequence[str], options: ReadOptions, *, of_numbers: bool) -> None:
        """About any traits, and then about the doubts `of_numbers`. The user has `left_out` some columns already."""

        def leaving_out(names: Sequence[str]) -> list[Reading]:
            every = [*left_out, *names]
            return (
                [(f"leave out {listing(names, 5)}", {"not_features": every})] if len(every) <= NAMES_IN_ADVICE else []
            )

        if self.traits:
            doubt = (
                f"In {sheet.path}, the text in {listing(self.traits, 5)} never differs within a source, so it may tell "
                "two sources apart. Only numbers are compared, so you must compare it yourself, or write it as numbers."
            )
            raise options.question(doubt, leaving_out(self.traits))
        if self.doubts and of_numbers:
            reasons = (f"column {name!r} may be no feature, since it {why}" for name, why in self.doubts.items())
            taking = f"take {listing(self.doubts, 5)} as features", {"features": ALL_FEATURES}
            leaving = leaving_out(list(self.doubts)) if len(self.doubts) < len(self.features) else []
            raise options.question(f"In {sheet.path}, {first_few(reasons, 3, '; ')}.", [*leaving, taking])


def _is_number(cell: str) -> bool:
    return is_numeral(cell) or is_measurement(cell) or _BELOW.match(cell) is not None


def _is_named_as_id(name: str) -> bool:
    return vocabulary.names_id(name) or vocabulary.names_condition(name) or vocabulary.names_row_number(name)
