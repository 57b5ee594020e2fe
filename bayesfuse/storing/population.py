"""The part of the file that only a model of measurements has: the group `population`, and its settings."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayesfuse.measurements.built_in import BuiltIn, Space
from bayesfuse.measurements.cohort import Cohort
from bayesfuse.measurements.guards import Guards
from bayesfuse.measurements.items import Items
from bayesfuse.measurements.population import Paired, Population
from bayesfuse.measurements.ranks import Ranks
from bayesfuse.measurements.scorers import Scorers
from bayesfuse.measurements.two_level import TwoLevel
from bayesfuse.storing.schema import Arrays, Variables

# Each array's name and dimensions, in the order of its class's fields. A dimension with {} is a space's own.
_BUILT_IN = {
    "used": "feature",
    "centre": "scored",
    "scale": "scored",
    "within_sd": "scored",
    "usual_difference": "scored",
    "measurement_counts": "limit",
}
_RANKS = {"knots": "knot scored", "normal_ranks": "knot scored"}
_GUARDS = {"widest_difference": "feature", "range": "limit feature", "credible_range": "limit feature"}
_TWO_LEVEL = {
    "{}_centre": "scored",
    "{}_axes": "scored {}_spanned",
    "{}_between": "{}_axis",
    "{}_steady": "{}_axis",
    "{}_noise": "{}_axis",
    "{}_shares": "{}_axis",
    "{}_rest": "scored",
    "{}_back": "{}_spanned scored",
}
_COHORT = {"{}_cohort": "point {}_axis", "{}_spread": "point", "{}_nearest": "point"}
_SPACES = ("plain", "ranked")


def population_settings(population: Population) -> dict[str, Any]:
    names = ("columns", "features", "named", "size", "notes", "id_columns", "left_out", "keep_outliers")
    scorers = {"scorers": population.scorers.chosen, "rarest": population.guards.rarest}
    return {name: getattr(population, name) for name in names} | scorers


def population_variables(population: Population, *, with_items: bool) -> Variables:
    built_in = population.scorers.built_in
    variables = _named(_BUILT_IN, built_in) | _named(_RANKS, built_in.ranks) | _named(_GUARDS, population.guards)
    for name in _SPACES:
        model, cohort = getattr(built_in, name)
        variables |= _named(_TWO_LEVEL, model, name) | _named(_COHORT, cohort or (), name)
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
    arrays = {**arrays, "used": arrays["used"] == 1}
    if "limits" in arrays:
        arrays |= _of_format_3(arrays)

    def fields(names: Mapping[str, str], space: str = "") -> list[Any]:
        return [arrays.get(name.format(space)) for name in names]

    def space_of(name: str) -> Space:
        cohort = Cohort(*fields(_COHORT, name)) if f"{name}_cohort" in arrays else None
        return Space(TwoLevel(*fields(_TWO_LEVEL, name)), cohort)

    built_in = BuiltIn._make([*fields(_BUILT_IN), Ranks(*fields(_RANKS)), *map(space_of, _SPACES)])
    training = None
    if "pairs" in arrays:
        values = arrays["measurements"]
        items = Items(values, arrays["item_counts"], arrays["item_sources"], np.arange(len(values)))
        training = Paired(items, arrays["pairs"])
    return Population(
        columns=tuple(settings["columns"]),
        features=tuple(settings["features"]),
        named=settings["named"],
        scorers=Scorers(settings["scorers"], built_in, {}),
        guards=Guards._make([*fields(_GUARDS), settings["rarest"]]),
        size=tuple(settings["size"]),
        notes=tuple(settings["notes"]),
        id_columns=settings["id_columns"],
        training=training,
        left_out=tuple(settings.get("left_out", ())),
        keep_outliers=settings.get("keep_outliers", False),
    )


def _named(names: Mapping[str, str], record: tuple[Any, ...], space: str = "") -> Variables:
    """The first fields of a record."""
    own = zip(names.items(), record, strict=False)
    return {name.format(space): (dims.format(space), array) for (name, dims), array in own}


def _of_format_3(arrays: Arrays) -> Arrays:
    """The arrays that it lacks. Its only guard was a range, in standardised units, and it keeps its values."""
    unlimited = np.tile([[-np.inf], [np.inf]], len(arrays["used"]))
    ends = unlimited.copy()
    ends[:, arrays["used"]] = arrays["centre"] + arrays["scale"] * arrays["limits"]
    shares = {f"{space}_shares": np.ones_like(arrays["centre"]) for space in _SPACES}
    within = np.linalg.norm(np.linalg.inv(arrays["plain_axes"]), axis=0)  # The axes whiten that covariance.
    return {
        "widest_difference": unlimited[1],
        "range": ends,
        "credible_range": unlimited,
        "within_sd": within,
        **shares,
    }
