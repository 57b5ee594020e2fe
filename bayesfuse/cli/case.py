"""`bayesfuse case`: a saved model and one case in, a one-page report out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bayesfuse.cli.assignments import numbers_by_name, texts_by_name
from bayesfuse.cli.model_options import KindShares
from bayesfuse.cli.options import CaseOptions, ItemOptions, ModelFile, Panel, option_groups
from bayesfuse.cli.terminal import say, show, tell
from bayesfuse.errors import InputError
from bayesfuse.text import as_sentence

if TYPE_CHECKING:
    from bayesfuse import Fusion
    from bayesfuse.reading.table import ScoreTable

_SCORES = Panel("The case's scores")
_WORDS = Panel("In your words")


@dataclass(frozen=True)
class ScoreOptions:
    score: Annotated[
        list[str] | None, _SCORES("SYSTEM=SCORE", "One for each system, in place of a file; nan if it gave none.")
    ] = None
    condition: Annotated[
        list[str] | None, _SCORES("NAME=CATEGORY", "With --score, one for each of the model's conditions.")
    ] = None
    quality: Annotated[list[str] | None, _SCORES("NAME=NUMBER", "With --score, one for each quality measure.")] = None
    row: Annotated[int | None, _SCORES("N", "The case's row in the file, from 1, without the header.")] = None
    where: Annotated[
        list[str] | None, _SCORES("COLUMN=TEXT", "Pick the file's row by a column. Repeat for several.")
    ] = None


@dataclass(frozen=True)
class WordOptions:
    """The fields of `reports.Propositions`."""

    h1: Annotated[str, _WORDS("TEXT", "The first proposition.")]
    h2: Annotated[str, _WORDS("TEXT", "The second proposition.")]
    title: Annotated[str, _WORDS("TEXT", "The name or number of the case.")] = ""
    examiner: Annotated[str, _WORDS("TEXT", "Who evaluated the scores.")] = ""
    date: Annotated[str, _WORDS("TEXT", "The date of the report.")] = ""
    population: Annotated[str, _WORDS("TEXT", "The reference population, if not the validation's words.")] = ""
    information: Annotated[str, _WORDS("TEXT", "The items compared, and the case information assumed.")] = ""


@option_groups
def case(
    *,
    model_file: ModelFile,
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            help="A table that holds the case, or one file for each system.",
            metavar="CASES",
            show_default=False,
        ),
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The report to write.", metavar="CASE.html")],
    words: WordOptions,
    validation: Annotated[
        Path | None,
        typer.Option(help="A folder from validate: limits the value to what it supports.", metavar="DIR"),
    ] = None,
    band: Annotated[
        list[str] | None,
        typer.Option(help="A band of your verbal scale and where it starts. Repeat for each.", metavar="WORDS=BF"),
    ] = None,
    scale_source: Annotated[str, typer.Option(help="Where your verbal scale comes from.", metavar="TEXT")] = "",
    annex: Annotated[
        bool, typer.Option("--annex", help="Add a page with the unlimited value, other priors and the training scores.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Add the annex, with BF1 and BF2 from 20,000 draws of the plain PyMC model.")
    ] = False,
    given: ScoreOptions,
    items: ItemOptions,
    kind_share: KindShares = None,
    reading: CaseOptions,
) -> None:
    """Report one case on one page: its Bayes factor, and how far the validation supports it."""
    from bayesfuse.casework.items import against_one_known
    from bayesfuse.casework.record import FILE_NAMES
    from bayesfuse.casework.verbal import DEFAULT_BANDS
    from bayesfuse.cli import inputs, models
    from bayesfuse.reports import Propositions, write_case
    from bayesfuse.reports.case_words import cautions, notes, summary
    from bayesfuse.validation import VerbalScale, assess_case, assess_items, read_validation
    from bayesfuse.writing.atomic import check_output

    propositions = Propositions(**vars(words))
    scale = VerbalScale(numbers_by_name(band, "--band", "strong=1000") if band else DEFAULT_BANDS, scale_source)
    has_scores = bool(files) or given != ScoreOptions()
    fusion, comparison = models.saved_model(model_file, reading, kind_share, items, has_scores=has_scores)
    model = fusion.directed_model()
    sources = [model_file, *inputs.input_files(files, reading), *items.files]
    record = None
    if validation:
        record = read_validation(validation, model)
        sources += [validation / name for name in FILE_NAMES]
    check_output(output, sources)
    if comparison:
        scores, origin = against_one_known(comparison, models.item_tables(comparison, items, reading, one_known=True))
        tell(as_sentence(origin))
    else:
        scores, origin = _scores(fusion, files, given, reading)
    assessed = assess_items(model, scores, record, check) if comparison else [assess_case(model, scores, record, check)]
    write_case(assessed, propositions, output, scale, origin, sources, annex=annex)
    tell(*(f"{title}. {text}" for title, text in cautions(assessed)))
    tell(*(f"{note}." for note in notes(assessed)))
    show(summary(assessed))
    say(f"Saved the report to {output}.")


def _scores(fusion: "Fusion", files: list[Path] | None, given: ScoreOptions, reading: CaseOptions) -> tuple[Any, str]:
    """The one case, and where it came from."""
    from bayesfuse import read_cases
    from bayesfuse.casework.typed import typed_case
    from bayesfuse.cli.models import case_options

    systems = fusion.model_.systems
    options = case_options(reading, fusion)
    is_typed = given.score or given.condition or given.quality
    is_picked = files or given.row is not None or given.where
    if not (given.score or files) or (is_typed and is_picked):
        raise InputError(
            f"Give the case either as --score {systems[0]}=SCORE for each system, with any --condition and "
            "--quality, or as a file with --row or --where."
        )
    if given.score:
        scores = numbers_by_name(given.score, "--score", f"{systems[0]}=0.8")
        conditions = texts_by_name(given.condition or (), "--condition", "channel=phone")
        quality = numbers_by_name(given.quality or (), "--quality", "duration=30")
        return typed_case(
            fusion.model_, scores, conditions, quality, options.missing_codes
        ), "given on the command line"
    table = read_cases(*files or (), systems=systems, options=options)
    tell(*table.notes)
    row = _pick_row(table, given.row, given.where or ())
    ids = f" ({table.sheet.trial(row)})" if table.ids and table.sheet.lines is not None else ""
    return table.cases.take(slice(row, row + 1)), f"{table.sheet.where([row])}{ids}"


def _pick_row(table: "ScoreTable", row: int | None, where: Sequence[str]) -> int:
    """The position of the one case that has this number (from 1) and meets each COLUMN=TEXT."""
    if row is not None and not 1 <= row <= len(table):
        raise InputError(f"--row must be from 1 to {len(table)}, not {row}.")
    matches = set(range(len(table))) if row is None else {row - 1}
    for condition in where:
        column, equals, text = condition.partition("=")
        if not equals:
            raise InputError(f"--where takes COLUMN=TEXT, not {condition!r}.")
        matches &= set((table.column(column, "--where") == text).to_numpy().nonzero()[0].tolist())
    if len(matches) != 1:
        raise InputError(
            f"A report is of one case, but {len(matches):,} rows of {table.sheet.path} match. "
            "Pick one with --row N or --where COLUMN=TEXT."
        )
    return matches.pop()
