"""Tables of measurements: which columns are features, and which rows belong to one item."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from bayesfuse.arrays import PathLike
from bayesfuse.errors import InputError, by_interface, option
from bayesfuse.measurements.items import Measurements
from bayesfuse.measurements.training import LEAST_SOURCES, what_it_numbers
from bayesfuse.reading import vocabulary
from bayesfuse.reading.cells import is_fraction, is_measurement, is_numeral, parse_numbers, sample, share
from bayesfuse.reading.containers import read_whole
from bayesfuse.reading.layouts import arrange
from bayesfuse.reading.options import ReadOptions
from bayesfuse.reading.roles.scores import is_ordered
from bayesfuse.reading.sheet import Sheet
from bayesfuse.text import listing
from bayesfuse.trials.context import categories
from bayesfuse.trials.scores import blank_codes

NO_ITEMS = "none"  # as the column of items: each row is one


@dataclass(frozen=True, eq=False)
class MeasurementTable:
    """`features`, `sources` and `items` are as `Comparison.fit` takes them. `notes` say what the reader left out."""

    sheet: Sheet
    features: pd.DataFrame
    sources: pd.Series | None
    items: pd.Series | None
    options: ReadOptions

    @property
    def notes(self) -> tuple[str, ...]:
        return self.sheet.notes

    @property
    def measurements(self) -> Measurements:
        """As a model takes them. Its messages then name the file's lines."""
        names = list(self.features.columns)
        return Measurements.of(self.features.to_numpy(), names, self.sources, self.items, self.sheet.where)


def read_measurements(
    path: PathLike,
    source: str,
    item: str | None = None,
    features: Sequence[str] = (),
    options: ReadOptions | None = None,
    **settings: object,
) -> MeasurementTable:
    """A table with one row for each measurement of an item whose source is known.

    Parameters
    ----------
    path : path
    source, item : column names
        Rows with the same source and item are repeats. "none" as the `item` says that each row is an item.
    features : column names, optional
        By default, every column of numbers that is no id.
    options : ReadOptions, optional
        Its `missing`, `encoding`, `decimal` and `sheet` apply, and may also be given as keywords.

    Examples
    --------
    >>> _ = Path("glass.csv").write_text("window,Fe,Ca\\nA,0.1,8.2\\nA,0.2,8.1\\nB,0.9,7.5\\n")
    >>> read_measurements("glass.csv", source="window").features.shape
    (3, 2)
    """
    options = replace(options or ReadOptions(), **settings)  # type: ignore[arg-type]
    features = [features] if isinstance(features, str) else features
    sheet = load_table(path, [source, *features], options)
    sources = sheet.named(source, option("source"))
    items = item_column(sheet, item)
    ids = [each.name for each in (sources, items) if each is not None]
    table = MeasurementTable(sheet, pd.DataFrame({"": np.zeros(len(sources))}), sources, items, options)
    grouped = table.measurements
    others = [name for name in sheet.columns if name not in ids]
    chosen = [sheet.require(name, option("features")) for name in features]
    if not chosen:
        chosen, sheet = _find_features(sheet, others, grouped, options)
    if item is None:
        _ask_for_items(sheet, [name for name in others if name not in chosen], grouped, options)
    return replace(table, sheet=sheet, features=feature_table(sheet, chosen, options))


def load_table(path: PathLike, named: Sequence[str], options: ReadOptions) -> Sheet:
    """The columns that are `named` show which row is the header, even where features are headed by numbers."""
    options = replace(options, layout="table", ids=named)
    sheet = read_whole(Path(path), options)
    return arrange(sheet, options, "scores")(sheet).without_empty_rows()


def item_column(sheet: Sheet, name: str | None) -> pd.Series | None:
    if name is None or (name == NO_ITEMS and not sheet.find(name)):
        return None
    return sheet.named(name, option("item"))


def feature_table(sheet: Sheet, names: Sequence[str], options: ReadOptions) -> pd.DataFrame:
    options = replace(options, spelling={**options.spelling, "scores": None})
    values = [sheet.numbers(sheet.require(name, "a feature"), options) for name in names]
    return pd.DataFrame(blank_codes(np.column_stack(values), options.missing_codes), columns=list(names))


def _find_features(
    sheet: Sheet, columns: Sequence[str], grouped: Measurements, options: ReadOptions
) -> tuple[list[str], Sheet]:
    """A column of numbers is left out with a note where it is surely no feature, and asked about if in doubt."""
    chosen = []
    doubts = {}
    for name in columns:
        cells = sample(sheet.frame[name], options.missing_words)
        if (numerals := share(is_numeral(cell) or is_measurement(cell) for cell in cells)) < 0.2:
            if numerals:
                sheet = sheet.noting(f"{sheet.path}: column {name!r} is no feature, since it is mostly text.")
            continue
        values = np.nan_to_num(parse_numbers(sheet.frame[name], sheet.decimal, options.missing_words)[0])
        if numbered := what_it_numbers(values, grouped.sources, grouped.items):
            sheet = sheet.noting(f"{sheet.path}: column {name!r} is no feature, since it numbers the {numbered}.")
            continue
        chosen.append(name)
        described = vocabulary.names_id(name) or vocabulary.names_condition(name) or vocabulary.names_row_number(name)
        if described and not any(map(is_fraction, cells)):
            doubts[name] = "is named like an id or a condition"
        elif np.ptp(values) and pd.Series(values).groupby(grouped.sources).nunique().max() == 1 < _most_rows(grouped):
            doubts[name] = "never differs within a source"
        elif is_ordered(values):
            doubts[name] = "follows the order of the rows"
    if not chosen:
        raise InputError(f"{sheet.path} has no column of features among {listing(sheet.columns)}.")
    if doubts:
        sure = [name for name in chosen if name not in doubts]
        readings = [(f"leave out {listing(doubts)}", {"features": sure})] if sure else []
        doubt = " ".join(
            f"Column {name!r} of {sheet.path} may be no feature, since it {why}." for name, why in doubts.items()
        )
        raise options.question(doubt, [*readings, (f"take {listing(doubts)} as features", {"features": chosen})])
    return chosen, sheet


def _most_rows(grouped: Measurements) -> int:
    return int(np.bincount(grouped.sources).max())


def _ask_for_items(sheet: Sheet, columns: Sequence[str], grouped: Measurements, options: ReadOptions) -> None:
    """Repeats of one item differ less than two items do, so pairs of them would flatter the model."""
    rivals = []
    for name in columns:
        parts = pd.DataFrame({"source": grouped.sources, "part": categories(sheet.text(name)).codes})
        sizes = parts.groupby("source")["part"].agg(["size", "nunique"]).query("size > 2")
        if ((sizes["nunique"] > 1) & (sizes["nunique"] < sizes["size"])).mean() > 0.5:
            rivals.append(name)
    if rivals:
        readings = [(f"rows with the same {name!r} are repeats of one item", {"item": name}) for name in rivals]
        doubt = f"{sheet.path}: the rows of a source fall into groups by {listing(rivals)}."
        raise options.question(doubt, [*readings, ("each row is an item of its own", {"item": NO_ITEMS})])


def told_of_measurements(error: InputError, sheet: Sheet, options: ReadOptions) -> InputError:
    """The error from reading a file as trials, or better advice if its rows are alike within groups."""
    headed = any(vocabulary.names_label(name) or vocabulary.names_score(name) for name in sheet.columns)
    two_sides = sum(map(vocabulary.names_source, sheet.columns)) > 1
    if options.label or options.key or sheet.layout != "table" or headed or two_sides:
        return error
    head = sheet.frame.iloc[:5000]
    numbers = pd.DataFrame({name: parse_numbers(head[name], sheet.decimal, ())[0] for name in head.columns[:100]})
    numbers = numbers.loc[:, numbers.nunique() > 2]
    likeness = {}
    for name in head.columns:
        groups = pd.factorize(head[name])[0]
        if LEAST_SOURCES <= groups.max() + 1 <= len(head) / 1.2 and not any(map(is_fraction, sample(head[name]))):
            rest = numbers.drop(columns=name, errors="ignore")
            within = ((rest - rest.groupby(groups).transform("mean")) ** 2).sum() / (len(head) - groups.max() - 1)
            likeness[name] = 1 - (within / rest.var()).median()
    alike = sorted((name for name in likeness if likeness[name] > 0.3), key=lambda name: -likeness[name])
    if not (alike := list(filter(vocabulary.names_id, alike)) or alike[:1]):
        return error
    flag = by_interface(python={}, command={"measurements": True})
    readings = [(f"{name!r} is the source", {**flag, "source": name}) for name in alike]
    way = by_interface(python="`read_measurements` reads", command="`bayesfuse fit` and `validate` take")
    doubt = (
        f"{sheet.path} looks like measurements. If it holds scores after all, name its labels with {option('label')}."
    )
    return options.question(f"{doubt} {way} a table of measurements.", readings)
