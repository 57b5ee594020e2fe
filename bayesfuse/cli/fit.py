"""`bayesfuse fit`: labelled scores in, a saved model out."""

from pathlib import Path
from typing import Annotated

import typer

from bayesfuse.cli.model_options import ModelOptions
from bayesfuse.cli.options import MeasurementOptions, ScoreFiles, TrainingOptions, option_groups
from bayesfuse.cli.terminal import say, show, tell


@option_groups
def fit(
    *,
    files: ScoreFiles = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.", metavar="MODEL.nc")],
    trials: Annotated[
        bool,
        typer.Option(
            help="Keep the training trials, and any measurements, in the file. Without them it can be shared."
        ),
    ] = True,
    reading: TrainingOptions,
    measured: MeasurementOptions,
    choices: ModelOptions,
) -> None:
    """Fit a model to labelled scores, or to measurements, and save it."""
    from bayesfuse import Comparison, Fusion
    from bayesfuse.cli import inputs
    from bayesfuse.cli.models import comparison_options, fusion_options
    from bayesfuse.reports.model_summary import facts_of_pairs, facts_of_trials, model_summary
    from bayesfuse.writing.atomic import check_output

    check_output(output, inputs.input_files(files, reading))
    fitted: Comparison | Fusion
    if measured.measurements:
        measurements = inputs.measurement_table(files, measured, reading)
        fitted = Comparison(**comparison_options(choices, measured, reading)).fit(measurements)
        facts = facts_of_pairs(fitted.population_, fitted.model_)
    else:
        table = inputs.labelled_table(files, reading)
        fitted = Fusion(**fusion_options(choices, table.systems, reading)).fit(table)
        facts = facts_of_trials(table, fitted.model_)
    tell(*fitted.model_.notes())
    fitted.save(output, trials)
    show(model_summary(facts, fitted.model_))
    say(f"Saved the model to {output}.")
