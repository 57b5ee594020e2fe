"""The part of format 3 that only a model of measurements has: the group `population`, and its settings."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayesfuse.measurements.built_in import BuiltIn
from bayesfuse.measurements.items import Items
from bayesfuse.measurements.population import Paired, Population
from bayesfuse.measurements.scorers import Scorers
from bayesfuse.measurements.two_level import TwoLevel
from bayesfuse.storing.schema import Arrays, Variables

# Each array's name and dimensions, in the order of its class's fields.
_BUILT_IN = {
    "used": "feature",
    "centre": "scored",
    "scale": "scored",
    "knots": "knot scored",
    "normal_ranks": "knot scored",
    "usual_difference": "scored",
    "limits": "limit scored",
    "measurement_counts": "limit",
}
_TWO_LEVEL = {"centre": "scored", "axes": "scored axis", "between": "axis", "steady": "axis", "noise": "axis"}
_MODELS = ("plain", "ranked")


def population_settings(population: Population) -> dict[str, Any]:
    names = ("columns", "features", "named", "size", "notes", "id_columns")
    scorers = {"scorers": population.scorers.chosen, "rarest": population.scorers.rarest}
    return {name: getattr(population, name) for name in names} | scorers


def population_variables(population: Population, *, with_items: bool) -> Variables:
    built_in = population.scorers.built_in
    variables = {name: (dims, array) for (name, dims), array in zip(_BUILT_IN.items(), built_in, strict=False)}
    for model in _MODELS:
        arrays = zip(_TWO_LEVEL.items(), getattr(built_in, model), strict=True)
        variables |= {f"{model}_{name}": (dims, array) for (name, dims), array in arrays}
    if with_items and population.training:
        items, pairs, _ = population.training
        variables |= {
            "measurements": ("measurement feature", items.values),
            "item_counts": ("item", items.counts),
            "item_sources": ("item", items.sources),
            "pairs": ("pair_side pair", pairs),
        }
    return variables


def read_population(settings: Mapping[str, Any], arrays: Arrays) -> Population:
    fields: list[Any] = [arrays["used"] == 1, *(arrays[name] for name in list(_BUILT_IN)[1:])]
    fields += [TwoLevel(*(arrays[f"{model}_{name}"] for name in _TWO_LEVEL)) for model in _MODELS]
    training = None
    if "pairs" in arrays:
        counts = arrays["item_counts"]
        items = Items(arrays["measurements"], counts, arrays["item_sources"], np.cumsum(counts) - counts)
        training = Paired(items, arrays["pairs"])
    return Population(
        columns=tuple(settings["columns"]),
        features=tuple(settings["features"]),
        named=settings["named"],
        scorers=Scorers(settings["scorers"], BuiltIn(*fields), {}, settings["rarest"]),
        size=tuple(settings["size"]),
        notes=tuple(settings["notes"]),
        id_columns=settings["id_columns"],
        training=training,
    )
