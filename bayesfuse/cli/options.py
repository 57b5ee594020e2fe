"""Options that several commands share, in groups.

A command decorated with `@option_groups` takes a group as one parameter, and gets all of its options.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated

import typer

from bayesfuse.errors import InputError


@dataclass(frozen=True)
class Panel:
    """The options that --help shows under one title."""

    title: str

    def __call__(self, metavar: str, text: str) -> object:
        return typer.Option(help=text, metavar=metavar, rich_help_panel=self.title, show_default=False)

    def flag(self, name: str, text: str) -> object:
        return typer.Option(name, help=text, rich_help_panel=self.title)

    def with_default(self, text: str) -> object:
        """For a number or a choice, whose type and default typer shows."""
        return typer.Option(help=text, rich_help_panel=self.title)


FILES = Panel("Reading files")
LABELS = Panel("Labels and sources")
CONTEXT = Panel("Conditions and quality")
MEASUREMENTS = Panel("Measurements")

ScoreFiles = Annotated[
    list[Path] | None,
    typer.Argument(help="One table of scores, or one file for each system.", metavar="FILES", show_default=False),
]
ModelFile = Annotated[Path, typer.Argument(help="A model saved by fit.", metavar="MODEL", show_default=False)]
KeepOutliers = Annotated[
    bool, FILES.flag("--keep-outliers", "Keep the values that look like failure codes, and an item's odd rows.")
]


@dataclass(frozen=True)
class FileOptions:
    """For any score file."""

    key: Annotated[Path | None, FILES("FILE", "A list of the trials, joined to the scores on their ids.")] = None
    missing: Annotated[
        list[str] | None, FILES("CODE", "A value that means no score, such as -9999. Repeat for several.")
    ] = None
    system: Annotated[
        list[str] | None, FILES("NAME=WHERE", "The column or file that holds a system. Repeat for several.")
    ] = None
    ids: Annotated[str | None, FILES("A,B", "The columns that name a trial.")] = None
    layout: Annotated[str | None, FILES("NAME", "kaldi, voxceleb, nist, asvspoof, bob, list, matrix or table.")] = None
    encoding: Annotated[str, FILES("NAME", "Of text files, if not UTF-8: cp1252, utf-16, …")] = "utf-8"
    decimal: Annotated[str | None, FILES("MARK", "The decimal mark, where a file leaves it open.")] = None
    sheet: Annotated[str | None, FILES("NAME", "The sheet of an xlsx workbook.")] = None


@dataclass(frozen=True)
class CaseOptions(FileOptions):
    """For cases that a model is to value."""

    keep_outliers: KeepOutliers = False


@dataclass(frozen=True)
class LabelOptions(FileOptions):
    """For labelled scores."""

    scores: Annotated[str | None, FILES("A,B", "The columns of scores.")] = None
    label: Annotated[
        str | None,
        LABELS("COLUMN", "The column of labels, or A=B for H1 where two ids are equal."),
    ] = None
    up_to: Annotated[
        str | None,
        LABELS("MARK", "Read those ids, or a measurement's source, only up to this mark: _ - / last_ last- or last/."),
    ] = None
    positive: Annotated[str | None, LABELS("LABEL", "The label that means H1.")] = None
    negative: Annotated[
        str | None,
        LABELS("A,B", "The labels that mean H2. Trials with any other are left out."),
    ] = None
    h1: Annotated[list[Path] | None, LABELS("FILE", "A list of H1 scores, in place of a table.")] = None
    h2: Annotated[list[Path] | None, LABELS("FILE", "The list of H2 scores that goes with it.")] = None


@dataclass(frozen=True)
class TrainingOptions(LabelOptions):
    """For labelled scores that a model is fitted to."""

    sources: Annotated[
        str | None, LABELS("A,B", "The columns with the source on each side of a trial, or one column.")
    ] = None
    independent: Annotated[
        bool,
        LABELS.flag("--independent", "Take trials as independent, whatever their ids."),
    ] = False
    samples: Annotated[
        str | None, LABELS("A,B", "Where one source is in every trial: the columns that name its samples.")
    ] = None
    kinds: Annotated[str | None, LABELS("COLUMN", "The kind of each H2 trial, such as nontarget or spoof.")] = None
    conditions: Annotated[str | None, CONTEXT("A,B", "Columns of categories that change what a score is worth.")] = None
    quality: Annotated[str | None, CONTEXT("A,B", "Columns of numbers that do, such as a duration.")] = None
    keep_outliers: KeepOutliers = False


@dataclass(frozen=True)
class MeasurementOptions:
    """For a table of measurements that a model is fitted to."""

    measurements: Annotated[bool, MEASUREMENTS.flag("--measurements", "The rows are measurements, not trials.")] = False
    source: Annotated[str | None, MEASUREMENTS("COLUMN", "The source of each row.")] = None
    item: Annotated[str | None, MEASUREMENTS("COLUMN", "The item of each row, if items have repeats; or none.")] = None
    features: Annotated[str | None, MEASUREMENTS("A,B", "The columns of features; or all.")] = None
    not_features: Annotated[str | None, MEASUREMENTS("A,B", "Columns to leave out.")] = None
    scorers: Annotated[
        str | None,
        MEASUREMENTS(
            "A,B",
            "By default two_level, cohort, cohort_ranks, cosine, robust_distance; or mahalanobis, two_level_ranks.",
        ),
    ] = None

    def __post_init__(self) -> None:
        if any(vars(self).values()) and not (self.measurements and self.source):
            raise InputError(
                "For a table of measurements, give both --measurements and --source COLUMN. For a table of trials, the "
                "options are --sources and --scores."
            )


@dataclass(frozen=True)
class ItemOptions:
    """For the items that a model of measurements is to compare."""

    questioned: Annotated[Path | None, MEASUREMENTS("FILE", "The measurements of the questioned items.")] = None
    known: Annotated[Path | None, MEASUREMENTS("FILE", "Those of the known items.")] = None
    item: Annotated[
        str | None, MEASUREMENTS("COLUMN", "Rows with the same value here are measurements of one item.")
    ] = None

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.questioned, self.known) if path]


@dataclass(frozen=True)
class PairingOptions(ItemOptions):
    """For many such items."""

    all_pairs: Annotated[
        bool, MEASUREMENTS.flag("--all-pairs", "Compare each questioned item with each known one.")
    ] = False


def option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of each dataclass parameter, and hand the command the dataclass."""
    parameters = inspect.signature(command, eval_str=True).parameters
    groups = {name: given.annotation for name, given in parameters.items() if is_dataclass(given.annotation)}
    flat = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, given in parameters.items()
        for parameter in (inspect.signature(given.annotation).parameters.values() if name in groups else [given])
    ]

    @wraps(command)
    def run(**arguments: object) -> None:
        for name, group in groups.items():
            values = {field.name: arguments.pop(field.name) for field in fields(group)}
            arguments[name] = group(**values)  # type: ignore[operator]
        command(**arguments)

    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
