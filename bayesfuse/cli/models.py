"""From a command's options to a model and its cases. Import it inside a command: it loads pandas."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bayesfuse.cli.assignments import numbers_by_name
from bayesfuse.cli.inputs import labelled_table, read_options, tell
from bayesfuse.cli.model_options import ModelOptions
from bayesfuse.cli.options import CaseOptions, TrainingOptions
from bayesfuse.errors import InputError
from bayesfuse.model import Model, fit_model
from bayesfuse.reading.options import ReadOptions
from bayesfuse.reading.readers import read_cases, stream_cases
from bayesfuse.reading.table import LabelledTable, ScoreTable
from bayesfuse.spec import Spec
from bayesfuse.spec.priors import Normal, StudentT
from bayesfuse.storing.model_file import load_model


def training_model(
    paths: Sequence[Path] | None, options: TrainingOptions, choices: ModelOptions, by: Sequence[str] = ()
) -> tuple[LabelledTable, Model]:
    """The training table and its model. The columns in `by` are no scores."""
    table = labelled_table(paths, options, infinite=True, by=by)
    spec = model_spec(choices, table.systems, options)
    return table, fit_model(table.marked_trials, spec, table.labels, where=table.cases.where)


def model_spec(choices: ModelOptions, systems: Sequence[str], options: TrainingOptions) -> Spec:
    if choices.prior == "normal" and choices.prior_df is not None:
        raise InputError("--prior-df goes with --prior student-t.")
    df = StudentT.df if choices.prior_df is None else choices.prior_df
    transforms: dict[str, str] = {}
    # One for all systems gives way to one for a named system.
    for text in sorted(choices.transform or (), key=lambda text: "=" in text):
        system, _, name = text.rpartition("=")
        transforms |= dict.fromkeys([system] if system else systems, name.lower())
    reading = read_options(options)
    return Spec(
        shape=choices.shape,
        prior=Normal(choices.prior_scale) if choices.prior == "normal" else StudentT(df, choices.prior_scale),
        case_odds=choices.case_odds,
        transforms=transforms,
        missing_codes=reading.missing_codes,
        missingness=choices.missingness,
        conditions=tuple(reading.conditions),
        quality=tuple(reading.quality),
        kind_shares=_shares(choices.kind_share),
        keep_outliers=options.keep_outliers,
        log_base=choices.log_base,
    )


def saved_model(path: Path, options: CaseOptions, kind_share: list[str] | None = None) -> Model:
    """The model in this file, with the choices that may be made when cases are valued."""
    return load_model(path).valuing_with(_shares(kind_share) or None, options.keep_outliers or None)


def case_table(paths: Sequence[Path] | None, options: CaseOptions, model: Model) -> ScoreTable:
    """All the cases, matched to the model's systems, conditions and quality measures."""
    table = read_cases(*paths or (), systems=model.systems, options=_case_options(options, model), infinite=True)
    tell(table.notes)
    return table


def case_blocks(paths: Sequence[Path], options: CaseOptions, model: Model) -> Iterator[ScoreTable]:
    """The same, block by block."""
    for number, table in enumerate(stream_cases(paths, model.systems, _case_options(options, model), infinite=True)):
        tell(table.notes if number == 0 else ())
        yield table


def _case_options(options: CaseOptions, model: Model) -> ReadOptions:
    given, spec = read_options(options), model.spec
    missing = (*given.missing, *spec.missing_codes)
    return replace(given, missing=missing, conditions=spec.conditions, quality=spec.quality)


def _shares(texts: list[str] | None) -> dict[str, float]:
    return numbers_by_name(texts or (), "--kind-share", "spoof=0.05")
