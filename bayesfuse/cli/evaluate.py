"""`bayesfuse evaluate`: labelled scores or LLRs in, their metrics out."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bayesfuse.cli.options import LabelOptions, ScoreFiles, option_groups

if TYPE_CHECKING:
    from bayesfuse.metrics import Costs
    from bayesfuse.validation.evaluation import Evaluation

_ROWS = {
    "n_h1": ("H1 trials", ","),
    "n_h2": ("H2 trials", ","),
    "n_missing": ("Left out, no value", ","),
    "log_base": ("Log base", ""),
    "cllr": ("Cllr", ".4f"),
    "min_cllr": ("minCllr", ".4f"),
    "calibration_loss": ("Calibration loss", ".4f"),
    "eer_convex_hull": ("EER, convex hull", ".3%"),
    "eer_empirical": ("EER, empirical", ".3%"),
    "min_dcf": ("Minimum DCF", ".4f"),
    "act_dcf": ("Actual DCF", ".4f"),
    "misleading_h1": ("Misleading under H1", ".3%"),
    "misleading_h2": ("Misleading under H2", ".3%"),
    "devpav": ("devPAV, log10", ".3f"),
    "log10_elub_lower": ("ELUB lower, log10", ".2f"),
    "log10_elub_upper": ("ELUB upper, log10", ".2f"),
}


@dataclass(frozen=True)
class CostOptions:
    """The fields of `metrics.Costs`."""

    p_target: Annotated[float, typer.Option(help="The prior probability of H1.", rich_help_panel="Decisions")] = 0.05
    c_miss: Annotated[float, typer.Option(help="The cost of a miss.", rich_help_panel="Decisions")] = 1.0
    c_fa: Annotated[float, typer.Option(help="The cost of a false alarm.", rich_help_panel="Decisions")] = 1.0


@option_groups
def evaluate(
    *,
    files: ScoreFiles = None,
    log_base: Annotated[
        Literal["e", "10", "2", "ratio"] | None,
        typer.Option(help="Take the values for log LRs in this base, or for plain ratios. It is never guessed."),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(help="Also give results for each value of this column. Repeat for several.", metavar="COLUMN"),
    ] = None,
    skip_missing: Annotated[
        bool, typer.Option("--skip-missing", help="Leave out, and count, the trials that a system lacks.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with rates as fractions.")] = False,
    decisions: CostOptions,
    reading: LabelOptions,
) -> None:
    """Measure labelled scores or Bayes factors: EER, DCF, Cllr and calibration."""
    from bayesfuse.cli import inputs
    from bayesfuse.metrics import Costs
    from bayesfuse.validation.evaluation import evaluate_table, evidence_columns

    costs = Costs(**vars(decisions))
    if not reading.scores and (columns := evidence_columns(files or (), inputs.read_options(reading))):
        inputs.tell([f"Evaluating {' and '.join(columns)}, in base 10. For other columns, give --scores."])
        reading, log_base = replace(reading, scores=",".join(columns)), None
    table = inputs.labelled_table(files, reading, infinite=True)
    results = evaluate_table(table, log_base, costs, by or (), skip_missing=skip_missing)
    if unknown := dict.fromkeys(result.system for result in results if result.log_base is None):
        inputs.tell(
            [
                f"No log base is stated for {', '.join(unknown)}, so calibration is not measured. "
                "If they are log LRs, give --log-base e or --log-base 10 for Cllr and the rest."
            ]
        )
    print(_json(results, costs, table.labels) if as_json else _text(results, costs, table.labels))


def _record(result: "Evaluation") -> dict[str, object]:
    record = asdict(result)
    summary: dict[str, object] = record.pop("summary")
    return record | summary


def _json(results: Sequence["Evaluation"], costs: "Costs", labels: tuple[str, str]) -> str:
    # JSON has no infinity. The notes say which values are infinite, and why.
    records = [
        {name: None if value == math.inf else value for name, value in _record(result).items()} for result in results
    ]
    return json.dumps({"h1": labels[0], "h2": labels[1], "costs": asdict(costs), "results": records}, indent=2)


def _text(results: Sequence["Evaluation"], costs: "Costs", labels: tuple[str, str]) -> str:
    """One table for all systems, or with conditions one for each system."""
    import pandas as pd

    tables: dict[str, dict[str, dict[str, str]]] = {}
    notes: dict[str, list[str]] = {}
    by_condition = any(result.condition for result in results)
    for result in results:
        record = _record(result) | {"n_missing": result.n_missing or None}
        cells = {
            title: "–" if record[name] is None else format(record[name], form) for name, (title, form) in _ROWS.items()
        }
        table, column = (result.system, result.condition or "all") if by_condition else ("", result.system)
        tables.setdefault(table, {})[column] = cells
        for note in result.summary.notes:
            notes.setdefault(note, []).append(f"{table} ({column})" if table else column)
    parts = []
    for title, columns in tables.items():
        frame = pd.DataFrame(columns).rename_axis(columns=title)
        parts.append(frame[(frame != "–").any(axis=1)].to_string(line_width=110))
    footer = [f"Labels: {labels[0]} against {labels[1]}. DCF is normalised, at {costs}."]
    footer += [f"{note} This concerns {', '.join(places)}." for note, places in notes.items()]
    return "\n\n".join([*parts, "\n".join(footer)])
