"""`bayesfuse apply`: a saved model and cases in, their evidence out."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import typer

from bayesfuse.cli.model_options import KindShares
from bayesfuse.cli.options import MEASUREMENTS, CaseOptions, ItemOptions, ModelFile, option_groups
from bayesfuse.errors import InputError
from bayesfuse.text import counted


@option_groups
def apply(
    *,
    model_file: ModelFile,
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="One table of cases, or one file for each system.", metavar="CASES", show_default=False),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The file to write; standard output if not given.", metavar="FILE"),
    ] = None,
    form: Annotated[
        Literal["csv", "tsv", "xlsx", "parquet", "kaldi", "nist"] | None,
        typer.Option("--format", help="If not that of the output's suffix. kaldi and nist hold natural logs."),
    ] = None,
    validation: Annotated[
        Path | None,
        typer.Option(help="A folder from validate: adds the value limited to what it supports.", metavar="DIR"),
    ] = None,
    kind_share: KindShares = None,
    reading: CaseOptions,
    items: ItemOptions,
    all_pairs: Annotated[
        bool, MEASUREMENTS.flag("--all-pairs", "Compare each questioned item with each known one.")
    ] = False,
) -> None:
    """Give every case its Bayes factor: each input row, in order, with the evidence columns added."""
    from bayesfuse.cli import inputs, measurements, models
    from bayesfuse.progress import progress
    from bayesfuse.writing.results import CaseBlock, Results

    if validation and form in ("kaldi", "nist"):
        raise InputError(f"A {form} file has no column for the limited value that --validation adds. Write CSV.")
    model, limit = models.saved_model(model_file, reading, kind_share), None
    sources = [model_file, *inputs.read_options(reading).with_files(files or ()), *items.files]
    compares_items = measurements.are_compared(model, items, has_scores=bool(files), all_pairs=all_pairs)
    if not (compares_items or files):
        raise InputError("Name a file of cases.")
    if validation:
        from bayesfuse.validation import read_validation
        from bayesfuse.validation.record import FILE_NAMES

        record = read_validation(validation, model)
        inputs.tell(record.cautions)
        limit, sources = record.limit, [*sources, *(validation / name for name in FILE_NAMES)]
    results = Results(model, limit)
    with progress("Valuing cases"):
        blocks: Iterable[CaseBlock] = (
            [measurements.compared(model, items, reading, all_pairs=all_pairs)]
            if compares_items
            else models.case_blocks(files or (), reading, model)
        )
        results.write(blocks, output, form, sources)
    inputs.tell(results.notes())
    for warning in results.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    summary = f"Valued {counted(results.count, 'case')} at {model.spec.case_odds} case odds"
    typer.echo(f"{summary}; saved to {output}." if output else f"{summary}.", err=True)
