"""From a command's options to those of `Fusion`, and to a saved model. Import it inside a command: it loads pandas."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayesfuse import Comparison, Fusion, Normal, StudentT, load
from bayesfuse.casework.items import read_items
from bayesfuse.cli.assignments import numbers_by_name
from bayesfuse.cli.inputs import listed, read_options, refuse_with_measurements
from bayesfuse.cli.model_options import ModelOptions
from bayesfuse.cli.options import CaseOptions, ItemOptions, MeasurementOptions, TrainingOptions
from bayesfuse.cli.terminal import tell
from bayesfuse.errors import InputError, not_none
from bayesfuse.reading.measurements import MeasurementTable
from bayesfuse.reading.options import ReadOptions


def fusion_options(choices: ModelOptions, systems: Sequence[str], reading: TrainingOptions) -> dict[str, Any]:
    """For a model of these systems. Its conditions, quality measures and missing codes come with its table."""
    transforms: dict[str, str] = {}
    # One for all systems gives way to one for a named system.
    for text in sorted(choices.transform or (), key=lambda text: "=" in text):
        system, _, name = text.rpartition("=")
        transforms |= dict.fromkeys([system] if system else systems, name.lower())
    return {
        "shape": choices.shape,
        "prior": _prior(choices),
        "case_odds": choices.case_odds,
        "transform": transforms,
        "missingness": choices.missingness,
        "kind_shares": _shares(choices.kind_share),
        "keep_outliers": reading.keep_outliers,
        "log_base": choices.log_base,
    }


def comparison_options(choices: ModelOptions, measured: MeasurementOptions, reading: TrainingOptions) -> dict[str, Any]:
    scorers = listed(measured.scorers) if measured.scorers else Comparison.SCORERS
    return {"scorers": scorers, **fusion_options(choices, scorers, reading)}


def saved_model(
    path: Path, reading: CaseOptions, kind_share: list[str] | None, items: ItemOptions, *, has_scores: bool
) -> tuple[Fusion, Comparison | None]:
    """The fusion in this file, with the choices that may be made when cases are valued.

    A model of measurements also has the `Comparison` that scores its cases, which must be `items`.
    """
    loaded = load(path)
    if isinstance(loaded, Comparison):
        fusion = loaded.fusion_
        comparison = loaded
        if has_scores or len(items.files) < 2:
            raise InputError("This model compares measurements. Give them as --questioned FILE and --known FILE.")
        refuse_with_measurements(reading, "key", "system", "ids", "layout")
        comparison.set_params(**not_none(keep_outliers=reading.keep_outliers or None))
    else:
        fusion = loaded
        comparison = None
        if any(vars(items).values()):
            raise InputError(
                "This model was fitted to scores, so its cases are scores, and not items with measurements."
            )
    fusion.set_params(**not_none(kind_shares=_shares(kind_share) or None, keep_outliers=reading.keep_outliers or None))
    return fusion, comparison


def case_options(options: CaseOptions, fusion: Fusion) -> ReadOptions:
    """Those for reading the cases of this model."""
    given = read_options(options)
    spec = fusion.model_.spec
    missing = (*given.missing, *spec.missing_codes)
    return replace(given, missing=missing, conditions=spec.conditions, quality=spec.quality)


def _prior(choices: ModelOptions) -> Normal | StudentT | None:
    if choices.prior == "student-t":
        return StudentT(**not_none(df=choices.prior_df, scale=choices.prior_scale))
    if choices.prior_df is not None:
        raise InputError("--prior-df goes with --prior student-t.")
    if choices.prior is None and choices.prior_scale is None:
        return None
    return Normal(**not_none(sd=choices.prior_scale))


def _shares(texts: list[str] | None) -> dict[str, float]:
    return numbers_by_name(texts or (), "--kind-share", "spoof=0.05")


def item_tables(
    comparison: Comparison, items: ItemOptions, reading: CaseOptions, *, one_known: bool = False
) -> list[MeasurementTable]:
    """The questioned and the known one. That of `one_known` item needs no column of items."""
    options = case_options(reading, comparison.fusion_)
    columns = items.item, None if one_known else items.item
    tables = [read_items(comparison, path, item, options) for path, item in zip(items.files, columns, strict=True)]
    tell(*(note for table in tables for note in table.notes))
    return tables
