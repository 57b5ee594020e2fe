"""`bayesfuse apply`: a saved model and cases in, their evidence out."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bayesfuse.cli.model_options import KindShares
from bayesfuse.cli.options import CaseOptions, ModelFile, PairingOptions, option_groups
from bayesfuse.cli.terminal import say, tell
from bayesfuse.errors import InputError
from bayesfuse.progress import progress
from bayesfuse.text import counted

if TYPE_CHECKING:
    from bayesfuse import Comparison, Fusion
    from bayesfuse.writing.results import CaseBlock

_MOST_WARNINGS = 5  # Each block of a large file may have its own.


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
    items: PairingOptions,
) -> None:
    """Give every case its Bayes factor: each input row, in order, with the evidence columns added."""
    from bayesfuse.casework.record import FILE_NAMES
    from bayesfuse.cli import inputs, models
    from bayesfuse.validation import read_validation
    from bayesfuse.writing.results import Results

    if validation and form in ("kaldi", "nist"):
        raise InputError(f"A {form} file has no column for the limited value that --validation adds. Write CSV.")
    fusion, comparison = models.saved_model(model_file, reading, kind_share, items, has_scores=bool(files))
    if not (comparison or files):
        raise InputError("Name a file of cases.")
    model = fusion.directed_model()
    sources = [model_file, *inputs.input_files(files, reading), *items.files]
    limit = None
    if validation:
        record = read_validation(validation, model)
        tell(*record.cautions)
        limit = record.limit
        sources += [validation / name for name in FILE_NAMES]
    results = Results(fusion.evidence, limit)
    blocks = _pairs(comparison, items, reading) if comparison else _rows(fusion, files or (), reading)
    with progress("Valuing cases"), warnings.catch_warnings(record=True) as caught:
        results.write(blocks, output, form, sources)
    tell(*results.notes(), *model.shares_notes())
    for warning in caught[:_MOST_WARNINGS]:
        say(f"Warning: {warning.message}")
    summary = f"Valued {counted(results.count, 'case')} at {model.spec.case_odds} case odds"
    say(f"{summary}; saved to {output}." if output else f"{summary}.")


def _rows(fusion: "Fusion", files: Sequence[Path], reading: CaseOptions) -> Iterator["CaseBlock"]:
    from bayesfuse.cli.models import case_options
    from bayesfuse.reading.readers import stream_cases

    blocks = stream_cases(files, fusion.model_.systems, case_options(reading, fusion))
    first = next(blocks)
    tell(*first.notes)
    yield first
    yield from blocks


def _pairs(comparison: "Comparison", items: PairingOptions, reading: CaseOptions) -> Iterator["CaseBlock"]:
    from bayesfuse.casework.items import compared, grouping_notes
    from bayesfuse.cli.models import item_tables

    tables = item_tables(comparison, items, reading)
    tell(*grouping_notes(tables))
    yield from compared(comparison, tables, all_pairs=items.all_pairs)
