"""`bayesfuse validate`: labelled scores in, a validation report out."""

import shlex
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from bayesfuse.cli.assignments import numbers_by_name
from bayesfuse.cli.evaluate import SpoofCostOptions
from bayesfuse.cli.model_options import ModelOptions
from bayesfuse.cli.options import MeasurementOptions, Panel, ScoreFiles, TrainingOptions, option_groups
from bayesfuse.cli.terminal import say, show, tell
from bayesfuse.errors import InputError

if TYPE_CHECKING:
    from bayesfuse.reading.measurements import MeasurementTable
    from bayesfuse.reading.table import LabelledTable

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
    import bayesfuse as bf
    from bayesfuse.casework.record import FILE_NAMES
    from bayesfuse.cli import inputs
    from bayesfuse.cli.models import comparison_options, fusion_options
    from bayesfuse.validation.document import Provenance
    from bayesfuse.writing.atomic import check_output

    plan: dict[str, Any] = {
        "scheme": options.scheme,
        "folds": options.folds,
        "resamples": options.resamples,
        "criteria": numbers_by_name(options.criterion or (), "--criterion", "cllr=0.5"),
        "costs": decisions.costs(),
        "bounds": options.bounds,
        "population": options.population,
        "by": options.by or None,
        "not_by": inputs.listed("\n".join(options.not_by or ())),
    }
    if output.is_file():
        raise InputError(f"The output {output} is a file. Name a folder.")
    paths = [*inputs.input_files(files, reading), *options.test_files]
    for name in FILE_NAMES:
        check_output(output / name, paths)
    if measured.measurements:
        table, test = _measurement_tables(files, options, measured, reading)
        validation = bf.validate(table, test=test, **plan, **comparison_options(choices, measured, reading))
    else:
        trials, new = _trial_tables(files, options, reading)
        validation = bf.validate(trials, test=new, **plan, **fusion_options(choices, trials.systems, reading))
    tell(*validation.model.notes())
    provenance = Provenance.of(shlex.join(["bayesfuse", *sys.argv[1:]]), paths)
    bf.reports.write_validation(validation, output, provenance=provenance)
    show(validation)
    say(f"Saved {', '.join(FILE_NAMES)} in {output}.")


def _trial_tables(
    files: list[Path] | None, options: ValidationOptions, reading: TrainingOptions
) -> tuple["LabelledTable", "LabelledTable | None"]:
    """The training set, and any test set."""
    from bayesfuse.cli.inputs import labelled_table

    by = options.by or ()
    training = labelled_table(files, reading, by=by)
    if not options.separate:
        return training, None
    if not (options.test or options.test_h1):
        raise InputError("Name the test set with --test, or with --test-h1 and --test-h2.")
    system = options.test_system or reading.system
    reading = replace(reading, key=options.test_key, system=system, h1=options.test_h1, h2=options.test_h2)
    return training, labelled_table(options.test, reading, systems=training.systems, by=by, test=True)


def _measurement_tables(
    files: list[Path] | None, options: ValidationOptions, measured: MeasurementOptions, reading: TrainingOptions
) -> tuple["MeasurementTable", "MeasurementTable | None"]:
    """The training set, and any test set, which is read by the same columns."""
    from bayesfuse.cli.inputs import measurement_table, refuse_with_measurements

    refuse_with_measurements(options, "not_by", "test_key", "test_system", "test_h1", "test_h2")
    training = measurement_table(files, measured, reading, by=options.by or ())
    if not options.test:
        return training, None
    return training, measurement_table(options.test, measured, reading, like=training)
