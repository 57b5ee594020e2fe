"""From a command's options to a model and its cases. Import it inside a command: it loads pandas."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bayesfuse.cli.inputs import labelled_table, read_options, tell
from bayesfuse.cli.model_options import ModelOptions
from bayesfuse.cli.options import CaseOptions, TrainingOptions
from bayesfuse.errors import InputError
from bayesfuse.files.options import ReadOptions
from bayesfuse.files.reading import read_cases, stream_cases
from bayesfuse.files.screening import screen_cases, screen_training
from bayesfuse.files.table import LabelledTable, ScoreTable
from bayesfuse.model import Model, Settings
from bayesfuse.spec.priors import Normal, StudentT


def training_model(
    paths: Sequence[Path] | None, options: TrainingOptions, choices: ModelOptions
) -> tuple[LabelledTable, Model]:
    """The training table, checked for failure codes, and its model, which fits when first used."""
    table = labelled_table(paths, options)
    settings = model_settings(choices, table.systems, read_options(options).missing_codes)
    screen_training(table, settings.transforms, keep_outliers=options.keep_outliers)
    return table, Model(table.trials, settings, table.labels)


def model_settings(choices: ModelOptions, systems: Sequence[str], missing_codes: Sequence[float] = ()) -> Settings:
    if choices.prior == "normal" and choices.prior_df is not None:
        raise InputError("--prior-df goes with --prior student-t.")
    df = StudentT.df if choices.prior_df is None else choices.prior_df
    prior = Normal(choices.prior_scale) if choices.prior == "normal" else StudentT(df, choices.prior_scale)
    transforms: dict[str, str] = {}
    # One for all systems gives way to one for a named system.
    for text in sorted(choices.transform or (), key=lambda text: "=" in text):
        system, _, name = text.rpartition("=")
        transforms |= dict.fromkeys([system] if system else systems, name.lower())
    return Settings(prior, choices.case_odds, transforms, tuple(missing_codes))


def case_table(paths: Sequence[Path] | None, options: CaseOptions, model: Model) -> ScoreTable:
    """All the cases, matched to the model's systems and checked for failure codes."""
    table = read_cases(*paths or (), systems=model.systems, options=_case_options(options, model))
    [table] = _screened([table], options, model)
    return table


def case_blocks(paths: Sequence[Path], options: CaseOptions, model: Model) -> Iterator[ScoreTable]:
    """The same, block by block. A failure code is refused after the last block."""
    return _screened(stream_cases(paths, model.systems, _case_options(options, model)), options, model)


def _case_options(options: CaseOptions, model: Model) -> ReadOptions:
    given = read_options(options)
    return replace(given, missing=(*given.missing, *model.settings.missing_codes))


def _screened(tables: Iterable[ScoreTable], options: CaseOptions, model: Model) -> Iterator[ScoreTable]:
    blocks = screen_cases(tables, model.trials, model.settings.transforms, keep_outliers=options.keep_outliers)
    for number, table in enumerate(blocks):
        tell(table.notes if number == 0 else ())
        yield table
