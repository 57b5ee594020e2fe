"""`bayesfuse case`: a saved model and one case in, a one-page report out."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bayesfuse.cli.model_options import KindShares
from bayesfuse.cli.options import CaseOptions, ItemOptions, ModelFile, Panel, option_groups
from bayesfuse.errors import InputError

if TYPE_CHECKING:
    from bayesfuse.model import Model
    from bayesfuse.trials.record import Cases

_SCORES, _WORDS = Panel("The case's scores"), Panel("In your words")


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
    from bayesfuse.cli import inputs, measurements, models
    from bayesfuse.cli.assignments import numbers_by_name
    from bayesfuse.reports.case_report import Propositions, write_case
    from bayesfuse.reports.case_words import cautions, summary
    from bayesfuse.validation import VerbalScale, assess_case, read_validation
    from bayesfuse.validation.record import FILE_NAMES
    from bayesfuse.validation.verbal import DEFAULT_BANDS
    from bayesfuse.writing.atomic import check_output

    propositions = Propositions(**vars(words))
    scale = VerbalScale(numbers_by_name(band, "--band", "strong=1000") if band else DEFAULT_BANDS, scale_source)
    model = models.saved_model(model_file, reading, kind_share)
    record = None if validation is None else read_validation(validation, model)
    sources = [model_file, *inputs.read_options(reading).with_files(files or ()), *items.files]
    sources += [validation / name for name in FILE_NAMES] if validation else []
    check_output(output, sources)
    if measurements.are_compared(model, items, has_scores=bool(files) or given != ScoreOptions()):
        scores, origin = measurements.one_case(model, items, reading)
    else:
        scores, origin = _scores(model, files, given, reading)
    assessed = assess_case(model, scores, record, check)
    write_case(assessed, propositions, output, scale, origin, sources, annex=annex)
    inputs.tell(f"{title}. {text}" for title, text in cautions(assessed))
    inputs.tell([f"{assessed.note}."] if assessed.note else ())
    print(summary(assessed))
    typer.echo(f"Saved the report to {output}.", err=True)


def _scores(model: "Model", files: list[Path] | None, given: ScoreOptions, reading: CaseOptions) -> tuple["Cases", str]:
    """The one case, and where it came from."""
    from bayesfuse.cli import inputs, models
    from bayesfuse.cli.assignments import numbers_by_name, texts_by_name
    from bayesfuse.trials.record import Cases
    from bayesfuse.trials.scores import blank_codes
    from bayesfuse.validation.picking import context_in_order, pick_row, scores_in_order

    typed, picked = given.score or given.condition or given.quality, files or given.row is not None or given.where
    if not (given.score or files) or (typed and picked):
        raise InputError(
            f"Give the case either as --score {model.systems[0]}=SCORE for each system, with any --condition and "
            "--quality, or as a file with --row or --where."
        )
    if given.score:
        named = numbers_by_name(given.score, "--score", f"{model.systems[0]}=0.8")
        scores = blank_codes(scores_in_order(named, model.systems), inputs.read_options(reading).missing_codes)
        conditions = texts_by_name(given.condition or (), "--condition", "channel=phone")
        quality = numbers_by_name(given.quality or (), "--quality", "duration=30")
        context = context_in_order(conditions, quality, model.spec)
        return Cases(scores[None], context, lambda _: "the case given"), "given on the command line"
    table = models.case_table(files, reading, model)
    row = pick_row(table, given.row, given.where or ())
    ids = f" ({table.sheet.trial(row)})" if table.ids and table.sheet.lines is not None else ""
    return table.cases.take(slice(row, row + 1)), f"{table.sheet.where([row])}{ids}"
