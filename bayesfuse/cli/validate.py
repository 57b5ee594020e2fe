"""`bayesfuse validate`: labelled scores in, a validation report out."""

import shlex
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bayesfuse.cli.evaluate import SpoofCostOptions
from bayesfuse.cli.model_options import ModelOptions
from bayesfuse.cli.options import MeasurementOptions, Panel, ScoreFiles, TrainingOptions, option_groups
from bayesfuse.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from bayesfuse.model import Model
    from bayesfuse.reading.table import LabelledTable
    from bayesfuse.validation import Plan, Validation

_VALIDATION = Panel("Validation")


@dataclass(frozen=True)
class ValidationOptions:
    test: Annotated[
        list[Path] | None,
        _VALIDATION("FILE", "A separate test set, in place of cross-validation. Repeat for one file a system."),
    ] = None
    test_key: Annotated[Path | None, _VALIDATION("FILE", "The test set's list of trials, as --key.")] = None
    test_system: Annotated[
        list[str] | None, _VALIDATION("NAME=WHERE", "As --system, where the test set needs its own.")
    ] = None
    test_h1: Annotated[list[Path] | None, _VALIDATION("FILE", "As --h1, for the test set.")] = None
    test_h2: Annotated[list[Path] | None, _VALIDATION("FILE", "As --h2, for the test set.")] = None
    by: Annotated[
        list[str] | None, _VALIDATION("COLUMN", "Also judge each value of this column apart. Repeat for several.")
    ] = None
    not_by: Annotated[
        list[str] | None, _VALIDATION("A,B", "Do not test calibration by these columns, which a case would not know.")
    ] = None
    criterion: Annotated[
        list[str] | None,
        _VALIDATION("METRIC=LIMIT", "A limit that a metric must be below; cllr=1 unless set. Repeat for several."),
    ] = None
    scheme: Annotated[
        Literal["auto", "leave-out", "grouped", "stratified"], _VALIDATION.with_default("How trials are held out.")
    ] = "auto"
    folds: Annotated[
        int | None, _VALIDATION("N", "Groups of sources, or stratified folds: 10, or 6 for much work.")
    ] = None
    resamples: Annotated[int | None, _VALIDATION("N", "For the intervals: 1,000, or 200 on large data.")] = None
    bounds: Annotated[Literal["elub", "invariance"], _VALIDATION.with_default("Which bounds limit a case's value.")] = (
        "elub"
    )
    population: Annotated[
        str, _VALIDATION("TEXT", "Who or what the trials come from, and under which conditions, for the reports.")
    ] = ""

    @property
    def separate(self) -> bool:
        """Whether any option names a test set."""
        return any(value for name, value in vars(self).items() if name.startswith("test"))

    @property
    def test_files(self) -> list[Path]:
        lists = self.test, self.test_h1, self.test_h2, [self.test_key]
        return [path for paths in lists for path in paths or () if path]


@option_groups
def validate(
    *,
    files: ScoreFiles = None,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="The folder for report.html, metrics.json and heldout.csv.", metavar="DIR"),
    ],
    options: ValidationOptions,
    decisions: SpoofCostOptions,
    reading: TrainingOptions,
    measured: MeasurementOptions,
    choices: ModelOptions,
) -> None:
    """Show on held-out trials whether the model works, and whether fusion helped."""
    from bayesfuse.cli import inputs, measurements
    from bayesfuse.cli.assignments import numbers_by_name
    from bayesfuse.reports import write_validation
    from bayesfuse.validation import Plan
    from bayesfuse.validation.document import Provenance
    from bayesfuse.validation.record import FILE_NAMES
    from bayesfuse.writing.atomic import check_output

    criteria = numbers_by_name(options.criterion or (), "--criterion", "cllr=0.5")
    scheme, costs, not_by = options.scheme, decisions.costs(), inputs.listed("\n".join(options.not_by or ()))
    plan = Plan(scheme, options.folds, options.resamples, criteria, costs, options.bounds, options.population, not_by)
    if output.is_file():
        raise InputError(f"The output {output} is a file. Name a folder.")
    paths = [*inputs.read_options(reading).with_files(files or ()), *options.test_files]
    for name in FILE_NAMES:
        check_output(output / name, paths)
    if measurements.are_given(measured):
        measurements.refuse_others(options, "by", "not_by", "test_key", "test_system", "test_h1", "test_h2")
        model = measurements.training_model(files, measured, reading, choices)
        validation, columns = measurements.validated(model, plan, options.test, reading)
    else:
        validation, columns = _of_scores(files, plan, options, reading, choices)
    write_validation(validation, output, columns, Provenance.of(shlex.join(["bayesfuse", *sys.argv[1:]]), paths))
    print(validation)
    typer.echo(f"Saved {', '.join(FILE_NAMES)} in {output}.", err=True)


def _of_scores(
    files: list[Path] | None, plan: "Plan", options: ValidationOptions, reading: TrainingOptions, choices: ModelOptions
) -> tuple["Validation", "pd.DataFrame"]:
    """With the columns of the trials that were valued."""
    import pandas as pd

    from bayesfuse.cli import inputs, models
    from bayesfuse.validation import validate_model
    from bayesfuse.validation.worst import TrialNames

    training, model = models.training_model(files, reading, choices, by=options.by or ())
    test = _test_table(options, reading, training, model) if options.separate else None
    valued = training if test is None else test
    by = pd.DataFrame({name: valued.column(name, "--by") for name in options.by}) if options.by else None
    inputs.tell(model.notes())
    names = TrialNames(valued.frame[list(valued.ids)], valued.sources, valued.cases.where)
    trials = None if test is None else test.marked_trials
    return validate_model(model, plan, trials, by, names, valued.others), valued.frame


def _test_table(
    options: ValidationOptions, reading: TrainingOptions, training: "LabelledTable", model: "Model"
) -> "LabelledTable":
    from bayesfuse.cli import inputs
    from bayesfuse.validation.overlap import refuse_shared_sources

    if not (options.test or options.test_h1):
        raise InputError("Name the test set with --test, or with --test-h1 and --test-h2.")
    system = options.test_system or reading.system
    test_reading = replace(reading, key=options.test_key, system=system, h1=options.test_h1, h2=options.test_h2)
    test = inputs.labelled_table(
        options.test, test_reading, systems=model.systems, infinite=True, by=options.by or (), test=True
    )
    refuse_shared_sources(*((table.trials, table.sources, table.samples) for table in (training, test)))
    return test
