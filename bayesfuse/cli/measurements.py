"""From a command's options to a model of measurements and its cases. Import it inside a command: it loads pandas."""

from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from bayesfuse.cli.inputs import listed, read_options, tell
from bayesfuse.cli.model_options import ModelOptions
from bayesfuse.cli.models import model_spec
from bayesfuse.cli.options import CaseOptions, FileOptions, ItemOptions, MeasurementOptions, TrainingOptions
from bayesfuse.errors import InputError, option
from bayesfuse.measurements.built_in import SCORERS
from bayesfuse.measurements.items import Items
from bayesfuse.model import Model, fit_measurements
from bayesfuse.reading.measurements import (
    NO_ITEMS,
    MeasurementTable,
    feature_table,
    item_column,
    load_table,
    read_measurements,
)
from bayesfuse.text import counted, first_few, listing
from bayesfuse.trials.record import Cases

if TYPE_CHECKING:
    from bayesfuse.validation import Plan, Validation

_SIDES = ("questioned", "known")
_FOR_ANY_TABLE = ("missing", "encoding", "decimal", "sheet")


class Compared(NamedTuple):
    """A `results.CaseBlock` of pairs of items."""

    cases: Cases
    frame: pd.DataFrame
    ids: tuple[str, ...]


def are_given(options: MeasurementOptions) -> bool:
    """Whether the training table holds measurements."""
    if options != MeasurementOptions() and not (options.measurements and options.source):
        raise InputError(
            "For a table of measurements, give both --measurements and --source COLUMN. For a table of trials, the "
            "options are --sources and --scores."
        )
    return options.measurements


def are_compared(model: Model, items: ItemOptions, *, has_scores: bool, all_pairs: bool = False) -> bool:
    """Whether the cases are pairs of items, as they must be for a model of measurements."""
    if model.population is None and (items != ItemOptions() or all_pairs):
        raise InputError("This model was fitted to scores, so its cases are scores, and not items with measurements.")
    if model.population is not None and (has_scores or len(items.files) < 2):
        raise InputError("This model compares measurements. Give them as --questioned FILE and --known FILE.")
    return model.population is not None


def refuse_others(options: object, *names: str) -> None:
    if name := next((name for name in names if getattr(options, name)), None):
        raise InputError(f"{option(name)} is for tables of scores, and does not go with measurements.")


def training_model(
    paths: Sequence[Path] | None, options: MeasurementOptions, reading: TrainingOptions, choices: ModelOptions
) -> Model:
    refuse_others(reading, *(field.name for field in fields(reading) if field.name not in _FOR_ANY_TABLE))
    assert options.source is not None
    features = listed(options.features or "")
    table = read_measurements(_one(paths), options.source, options.item, features, read_options(reading))
    tell(table.notes)
    return fit_measurements(table.measurements, model_spec(choices, SCORERS, reading))


def facts(model: Model) -> dict[str, str]:
    """For the summary of a fit."""
    assert model.population is not None
    (n1, n2), columns = model.training.counts, model.population.id_columns
    return {
        "Features": listing(model.population.features),
        "Sources": columns["source"],
        "Items": columns.get("item", "each row is one"),
        "Scores": ", ".join(model.systems),
        "Trials": f"{n1:,} pairs of one source (H1), {n2:,} of two (H2)",
    }


def validated(
    model: Model, plan: "Plan", test: Sequence[Path] | None, reading: TrainingOptions
) -> tuple["Validation", pd.DataFrame]:
    """With the columns that name the pairs that were valued."""
    from bayesfuse.validation.measurements import pair_ids
    from bayesfuse.validation.run import validate_measurements

    assert model.population is not None
    tell(model.notes())
    given, columns = None, model.population.id_columns
    if test:
        item, features = columns.get("item", NO_ITEMS), model.population.features
        table = read_measurements(_one(test), columns["source"], item, features, read_options(reading))
        tell(f"In the test set, {note}" for note in table.notes)
        given = table.measurements
    validation, paired = validate_measurements(model, plan, given, lambda note: tell([note]))
    first, second = paired.items.rows[paired.pairs] + 1
    return validation, pair_ids(paired).assign(
        row_1=first, row_2=second, label=np.where(validation.trials.is_h1, "H1", "H2")
    )


def compared(model: Model, options: ItemOptions, reading: CaseOptions, *, all_pairs: bool) -> Compared:
    """Every pair, with all that the files say of its two items besides their features."""
    assert model.population is not None
    tables = [_item_table(model, path, options.item, reading) for path in options.files]
    sides = [table.measurements.as_items() for table in tables]
    for path, table, items in zip(options.files, tables, sides, strict=True):
        if table.items is not None:
            tell([f"{path}: {len(items.values):,} rows make {counted(len(items), 'item')}, by {table.items.name!r}."])
    cases, places = model.population.compare(*sides, all_pairs=all_pairs)
    described = [
        _described(table, items, side).iloc[rows].reset_index(drop=True)
        for table, items, side, rows in zip(tables, sides, _SIDES, places, strict=True)
    ]
    frame = pd.concat([*described, pd.DataFrame(cases.scores, columns=list(model.systems))], axis=1)

    def where(rows: np.ndarray) -> str:
        pairs = ([tables[k].sheet.where([sides[k].rows[places[k, row]]]) for k in (0, 1)] for row in rows)
        return first_few(map(" against ".join, pairs), 1, count=len(rows))

    # An item is known by its id if that alone tells it from the others, and otherwise by its number.
    ids = tuple(
        f"{side}.{table.items.name}" if table.items is not None and table.items.nunique() == len(items) else side
        for table, items, side in zip(tables, sides, _SIDES, strict=True)
    )
    return Compared(replace(cases, where=where), frame, ids)


def one_case(model: Model, options: ItemOptions, reading: CaseOptions) -> tuple[Cases, str]:
    """The case in which each file holds one item, and where it came from."""
    assert model.population is not None
    sides, origins = [], []
    for path in options.files:
        table = _item_table(model, path, options.item, reading)
        for ids in (table.sources, table.items):
            if ids is not None and ids.nunique() > 1:
                raise InputError(
                    f"A case compares two items, but the rows of {path} differ in {ids.name!r} "
                    f"({listing(ids.unique(), 3)}). Keep one item's rows. To take the mean of them all, name a column "
                    "in which they agree with --item."
                )
        sides.append(replace(table, items=pd.Series(np.zeros(len(table.features)))).measurements.as_items())
        origins.append(f"{counted(len(table.features), 'measurement')} in {path}")
    origin = f"the questioned item has {origins[0]}, and the known item {origins[1]}"
    tell([f"{origin[0].upper()}{origin[1:]}."])
    return model.population.compare(*sides)[0], origin


def _item_table(model: Model, path: Path, item: str | None, reading: FileOptions) -> MeasurementTable:
    """Without a column of items, those of the training file's sources and items serve, where this file has them."""
    assert model.population is not None
    refuse_others(reading, "key", "system", "ids", "layout")
    options, features = read_options(reading), model.population.features
    options = replace(options, missing=(*options.missing, *model.spec.missing_codes))
    sheet = load_table(path, features, options)
    tell(sheet.notes)
    own = {role: sheet.text(found) for role, name in model.population.id_columns.items() if (found := sheet.find(name))}
    sources, items = (own.get("source"), own.get("item")) if item is None else (None, item_column(sheet, item))
    return MeasurementTable(sheet, feature_table(sheet, features, options), sources, items)


def _described(table: MeasurementTable, items: Items, side: str) -> pd.DataFrame:
    """A row an item: its number from 1, its count of measurements, and the columns in which all of those agree."""
    others = table.sheet.frame.drop(columns=[table.sheet.require(name, "a feature") for name in table.features.columns])
    agreed = others.groupby(table.measurements.items).nunique(dropna=False).max() == 1
    own = pd.DataFrame({side: np.arange(1, len(items) + 1), f"{side}_measurements": items.counts})
    kept = others.loc[:, agreed].iloc[items.rows].reset_index(drop=True).add_prefix(f"{side}.")
    return pd.concat([own, kept], axis=1)


def _one(paths: Sequence[Path] | None) -> Path:
    if len(paths or ()) != 1:
        raise InputError("Name one table of measurements.")
    assert paths is not None
    return paths[0]
