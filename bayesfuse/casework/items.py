"""The questioned and the known items of a model of measurements, from their two files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from bayesfuse.arrays import Ints
from bayesfuse.errors import InputError, not_none
from bayesfuse.measurements.items import Items
from bayesfuse.measurements.tables import refuse_renamed
from bayesfuse.reading.cells import is_fraction, sample
from bayesfuse.reading.measurements import MeasurementTable, feature_table, item_column, load_table
from bayesfuse.reading.options import ReadOptions
from bayesfuse.text import counted, first_few, listing
from bayesfuse.trials.context import categories, respelled
from bayesfuse.trials.record import Cases

if TYPE_CHECKING:
    from bayesfuse.estimator import Comparison

_SIDES = ("questioned", "known")


class ComparedItems(NamedTuple):
    """Pairs of items as `cases`. `frame` has all that the files say of them, and its columns `ids` name a pair."""

    cases: Cases
    frame: pd.DataFrame
    ids: tuple[str, ...]


def read_items(comparison: "Comparison", path: Path, item: str | None, options: ReadOptions) -> MeasurementTable:
    """Without a column of items, those of the training file's sources and items serve, where this file has them."""
    population = comparison.population_
    sheet = load_table(path, population.features, options)
    own = {role: sheet.text(found) for role, name in population.id_columns.items() if (found := sheet.find(name))}
    if item is not None:
        own = not_none(source=own.get("source"), item=item_column(sheet, item))
    present = [name for name in population.features if sheet.find(name)]
    features, sheet = feature_table(sheet, present, options) if present else (pd.DataFrame(), sheet)
    others = pd.Index(sheet.columns).difference([sheet.require(name, "a feature") for name in present], sort=False)
    measured = [name for name in others if any(map(is_fraction, sample(sheet.frame[name])))]
    try:
        refuse_renamed(population, present, measured)
    except InputError as error:
        raise InputError(f"In {path}: {error}") from None
    return MeasurementTable(sheet, features, own.get("source"), own.get("item"), options, tuple(measured))


def grouping_notes(tables: Sequence[MeasurementTable]) -> list[str]:
    """How many items the rows of each table make."""
    return [
        f"{table.sheet.path}: {len(table.features):,} rows make "
        f"{counted(len(table.measurements.as_items()), 'item')}, by {table.items.name!r}."
        for table in tables
        if table.items is not None
    ]


def compared(
    comparison: "Comparison", tables: Sequence[MeasurementTable], *, all_pairs: bool
) -> Iterator[ComparedItems]:
    """The pairs of the questioned and the known table's items, some at a time."""
    sides = [table.measurements.as_items() for table in tables]
    described = list(map(_described, tables, sides, _SIDES))
    # An item is known by its id if that alone tells it from the others, and otherwise by its number.
    ids = tuple(
        f"{side}.{table.items.name}" if table.items is not None and table.items.nunique() == len(items) else side
        for table, items, side in zip(tables, sides, _SIDES, strict=True)
    )

    def where(places: Ints, pairs: Ints) -> str:
        own = zip(tables, sides, places[:, pairs[:1]], strict=True)
        named = (table.sheet.where(items.first_rows[place]) for table, items, place in own)
        return first_few([" against ".join(named)], 1, count=len(pairs))

    for cases, places in comparison.pieces(*tables, all_pairs=all_pairs):
        frames = [frame.iloc[own].reset_index(drop=True) for frame, own in zip(described, places, strict=True)]
        scores = pd.DataFrame(cases.scores, columns=list(comparison.model_.systems))
        yield ComparedItems(replace(cases, where=partial(where, places)), pd.concat([*frames, scores], axis=1), ids)


def against_one_known(comparison: "Comparison", tables: Sequence[MeasurementTable]) -> tuple[Cases, str]:
    """The cases of each questioned item against all the known rows as one item, and where they came from.

    Questioned rows with no ids are one item too.
    """
    questioned, known = tables
    if known.sources is not None and (sources := respelled(categories(known.sources)).categories).size > 1:
        raise InputError(
            f"A case has one known item, but the rows of {known.sheet.path} differ in {known.sources.name!r} "
            f"({listing(sources, 3)}). Keep one source's rows. To take the mean of them all, delete that column."
        )
    if questioned.items is None:
        ids = pd.Series(1, questioned.features.index) if questioned.sources is None else questioned.sources
        questioned = replace(questioned, sources=None, items=ids)
    cases = comparison.cases(questioned, replace(known, sources=None, items=pd.Series(1, known.features.index)))
    first, second = (f"{counted(len(table.features), 'measurement')} in {table.sheet.path}" for table in tables)
    subject = "item has" if len(cases) == 1 else "items have"
    return cases, f"the questioned {subject} {first}, and the known item {second}"


def _described(table: MeasurementTable, items: Items, side: str) -> pd.DataFrame:
    """A row an item: its number from 1, its count of measurements, and the columns in which all of those agree."""
    others = table.sheet.frame.drop(columns=[table.sheet.require(name, "a feature") for name in table.features.columns])
    agreed = others.groupby(table.measurements.items).nunique(dropna=False).max() == 1
    own = pd.DataFrame({side: np.arange(1, len(items) + 1), f"{side}_measurements": items.counts})
    kept = others.loc[:, agreed].iloc[items.first_rows].reset_index(drop=True).add_prefix(f"{side}.")
    return pd.concat([own, kept], axis=1)
