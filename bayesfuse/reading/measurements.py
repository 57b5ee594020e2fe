"""Tables of measurements: which columns are features, and which rows belong to one item."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from bayesfuse.arrays import PathLike
from bayesfuse.errors import InputError, by_interface, option
from bayesfuse.measurements.gaps import limits_note, without_signs
from bayesfuse.measurements.items import Measurements
from bayesfuse.measurements.training import LEAST_SOURCES
from bayesfuse.reading import vocabulary
from bayesfuse.reading.cells import (
    as_ids,
    as_text,
    is_fraction,
    parse_numbers,
    sample,
    up_to,
)
from bayesfuse.reading.containers import read_whole
from bayesfuse.reading.features import ALL_FEATURES, FeatureColumns
from bayesfuse.reading.layouts import arrange
from bayesfuse.reading.options import ReadOptions
from bayesfuse.reading.sheet import Sheet
from bayesfuse.text import listing
from bayesfuse.trials.context import categories
from bayesfuse.trials.limits import check_features
from bayesfuse.trials.scores import blank_codes

NO_ITEMS = "none"  # as the column of items: each row is one


@dataclass(frozen=True, eq=False)
class MeasurementTable:
    """`features`, `sources` and `items` are as `Comparison.fit` takes them. `notes` say what the reader left out.

    `left_out` has the columns that the user left out.
    """

    sheet: Sheet
    features: pd.DataFrame
    sources: pd.Series | None
    items: pd.Series | None
    options: ReadOptions
    left_out: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.features)

    def column(self, name: str, asked_by: str) -> pd.Series:
        """Any column of the file, as text."""
        return self.sheet.named(name, asked_by)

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
    not_features: Sequence[str] = (),
    **settings: object,
) -> MeasurementTable:
    """A table with one row for each measurement of an item whose source is known.

    Parameters
    ----------
    path : path
    source, item : column names
        Rows with the same source and item are repeats. "none" as the `item` says that each row is an item.
    features : column names, optional
        By default, every column of numbers that is no id. "all" says the same, and asks about none.
    options : ReadOptions, optional
        Its `missing`, `encoding`, `decimal`, `sheet` and `up_to` apply, and may also be given as keywords. The columns
        in `by` only group a validation's results.
    not_features : column names, optional
        Columns to leave out.

    Examples
    --------
    >>> _ = Path("glass.csv").write_text("window,Fe,Ca\\nA,0.1,8.2\\nA,0.2,8.1\\nB,0.9,7.5\\n")
    >>> read_measurements("glass.csv", source="window").features.shape
    (3, 2)
    """
    options = replace(options or ReadOptions(), **settings)  # type: ignore[arg-type]
    features, not_features = ([names] if isinstance(names, str) else list(names) for names in (features, not_features))
    sheet = load_table(path, [source, *features], options)
    sources = _source_column(sheet, source, options.up_to)
    items = item_column(sheet, item)
    table = MeasurementTable(sheet, pd.DataFrame({"": np.zeros(len(sources))}), sources, items, options)
    grouped = table.measurements
    ids = {sheet.require(source, ""), None if items is None else items.name, *map(sheet.find, options.by)}
    others = pd.Index([name for name in sheet.columns if name not in ids])
    left_out = [sheet.require(name, option("not_features")) for name in not_features]
    takes_all = features == [ALL_FEATURES] and not sheet.find(ALL_FEATURES)
    if features and not takes_all:
        chosen = [sheet.require(name, option("features")) for name in features if name not in not_features]
        left_out = others.difference(chosen, sort=False).tolist()
    else:
        columns = others.difference(left_out, sort=False).tolist()
        found = FeatureColumns.among(sheet, columns, grouped, options)
        found.ask(sheet, left_out, options, of_numbers=not takes_all)
        chosen = found.features
        sheet = sheet.noting(*found.notes)
    if item is None:
        _ask_for_items(sheet, others.difference(chosen, sort=False).tolist(), grouped, options)
    values, sheet = feature_table(sheet, chosen, options)
    return replace(table, sheet=sheet, features=values, left_out=tuple(left_out))


def load_table(path: PathLike, named: Sequence[str], options: ReadOptions) -> Sheet:
    """The columns that are `named` show which row is the header, even where features are headed by numbers."""
    options = replace(options, layout="table", ids=named)
    sheet = read_whole(Path(path), options)
    return arrange(sheet, options, "scores")(sheet).without_empty_rows()


def item_column(sheet: Sheet, name: str | None) -> pd.Series | None:
    if name is None or (name == NO_ITEMS and not sheet.find(name)):
        return None
    return sheet.named(name, option("item"))


def feature_table(sheet: Sheet, names: Sequence[str], options: ReadOptions) -> tuple[pd.DataFrame, Sheet]:
    """With the sheet, which has a note if some values were below a stated limit."""
    check_features(len(sheet.frame), len(names))
    options = replace(options, spelling={**options.spelling, "scores": None})
    values = []
    with_limits = []
    for name in names:
        cells = sheet.frame[column := sheet.require(name, "a feature")]
        numbers, unreadable = parse_numbers(cells, sheet.decimal, options.missing_words)
        if unreadable.any():
            cells, has_limits = without_signs(as_text(cells))
            numbers = replace(sheet, frame=cells.to_frame()).numbers(column, options)
            if has_limits:
                with_limits.append(name)
        values.append(numbers)
    if with_limits:
        sheet = sheet.noting(f"{sheet.path}: {limits_note(with_limits)}")
    return pd.DataFrame(blank_codes(np.column_stack(values), options.missing_codes), columns=list(names)), sheet


def _source_column(sheet: Sheet, name: str, cut: str | None) -> pd.Series:
    names = sheet.named(name, option("source"))
    return pd.Series(pd.array(as_ids(names, cut), dtype="str"), name=f"{names.name}{up_to(cut)}") if cut else names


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
