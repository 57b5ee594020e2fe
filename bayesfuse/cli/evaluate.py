"""`bayesfuse evaluate`: labelled scores or LLRs in, their metrics out."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bayesfuse.cli.options import LABELS, LabelOptions, Panel, ScoreFiles, option_groups
from bayesfuse.cli.terminal import show, tell
from bayesfuse.errors import InputError, option

if TYPE_CHECKING:
    from bayesfuse.evaluation import Evaluation
    from bayesfuse.metrics import Costs

_COUNTS = {"n_h1": "H1 trials", "n_h2": "H2 trials", "n_missing": "Left out, no value"}
_DECISIONS = Panel("Decisions")


@dataclass(frozen=True)
class CostOptions:
    """The fields of `metrics.Costs`. None leaves a field at its default."""

    p_target: Annotated[
        list[float] | None,
        _DECISIONS("P", "The prior probability of H1: 0.05. Repeat for several, and their mean DCF."),
    ] = None
    c_miss: Annotated[list[float] | None, _DECISIONS("COST", "The cost of a miss: 1.")] = None
    c_fa: Annotated[list[float] | None, _DECISIONS("COST", "The cost of a false alarm: 1.")] = None
    far: Annotated[
        list[float] | None,
        _DECISIONS("RATE", "Give the threshold and the FRR at this FAR, such as 0.01. Repeat for several."),
    ] = None
    frr: Annotated[list[float] | None, _DECISIONS("RATE", "Give the threshold and the FAR at this FRR.")] = None

    def costs(self) -> "Costs":
        from bayesfuse.metrics import Costs

        given = {name: value for name, value in vars(self).items() if value}
        for name in {"c_miss", "c_fa"} & set(given):
            if len(given[name]) > 1:
                raise InputError(f"Give {option(name)} once: all operating points share their costs.")
            [given[name]] = given[name]
        return Costs(**given)


@dataclass(frozen=True)
class SpoofCostOptions(CostOptions):
    """With those of the a-DCF."""

    a_dcf_priors: Annotated[
        tuple[float, float, float] | None,
        _DECISIONS("P P P", "For the a-DCF, of a target, a non-target and a spoof: 0.9405 0.0095 0.05."),
    ] = None
    a_dcf_costs: Annotated[
        tuple[float, float, float] | None, _DECISIONS("C C C", "The cost of an error on each: 1 10 10.")
    ] = None


@dataclass(frozen=True)
class EvaluatedOptions(LabelOptions):
    """Sources matter only to the bounds, and kinds to the a-DCF."""

    sources: Annotated[str | None, LABELS("A,B", "The columns with the source on each side, for the bounds.")] = None
    independent: Annotated[bool, LABELS.flag("--independent", "Count every trial in the bounds.")] = False
    kinds: Annotated[str | None, LABELS("COLUMN", "Says which H2 trials are 'spoof', for the a-DCF.")] = None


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
    distances: Annotated[
        str | None, typer.Option(help="The systems whose lower scores mean more alike; or none.", metavar="A,B")
    ] = None,
    skip_missing: Annotated[
        bool, typer.Option("--skip-missing", help="Leave out, and count, the trials that a system lacks.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with rates as fractions.")] = False,
    decisions: SpoofCostOptions,
    reading: EvaluatedOptions,
) -> None:
    """Measure labelled scores or Bayes factors: EER, DCF, Cllr and thresholds."""
    from bayesfuse.cli import inputs
    from bayesfuse.evaluation import NONE, evaluate_table, evidence_columns, read_headers, states_base

    costs = decisions.costs()
    headers = read_headers(files or (), inputs.read_options(reading))
    if not (log_base or reading.sources or states_base(headers)):
        reading = replace(reading, independent=True)  # plain scores have no bounds, so no sources are needed
    if not reading.scores and (columns := evidence_columns(headers)):
        tell(f"Evaluating {' and '.join(columns)}, in base 10. For other columns, give --scores.")
        reading = replace(reading, scores=",".join(columns))
        log_base = None
    table = inputs.labelled_table(files, reading, by=by or ())
    negated = None if distances is None else [] if distances == NONE else inputs.listed(distances)
    results = evaluate_table(table, log_base, costs, by or (), skip_missing=skip_missing, distances=negated)
    if unknown := dict.fromkeys(result.system for result in results if not (result.log_base or result.is_distance)):
        tell(
            f"No log base is stated for {', '.join(unknown)}, so calibration is not measured. "
            "If they are log LRs, give --log-base e or --log-base 10 for Cllr and the rest."
        )
    show(_json(results, costs, table.labels) if as_json else _text(results, costs, table.labels))


def _record(result: "Evaluation") -> dict[str, object]:
    record = asdict(result)
    del record["printed_thresholds"]
    summary = record.pop("summary")
    values = summary.pop("values")
    summary["thresholds"] = {name: point._asdict() for name, point in summary["thresholds"].items()}
    return {**record, **summary, **values}


def _json(results: Sequence["Evaluation"], costs: "Costs", labels: tuple[str, str]) -> str:
    from bayesfuse.validation.document import plain

    records = plain([_record(result) for result in results])  # The notes say which values are infinite, and why.
    return json.dumps({"h1": labels[0], "h2": labels[1], "costs": asdict(costs), "results": records}, indent=2)


def _text(results: Sequence["Evaluation"], costs: "Costs", labels: tuple[str, str]) -> str:
    """One table for all systems, or with conditions one for each system."""
    import pandas as pd

    from bayesfuse.metrics.catalogue import metrics_for
    from bayesfuse.metrics.thresholds import point_title

    tables: dict[str, dict[str, dict[str, str]]] = {}
    notes: dict[str, list[str]] = {}
    by_condition = any(result.condition for result in results)
    for result in results:
        record = _record(result)
        values = result.summary.values
        cells = {title: f"{record[name]:,}" if record[name] else "–" for name, title in _COUNTS.items()}
        cells["Log base"] = result.log_base or "–"
        for name, metric in metrics_for(costs).items():
            cells[metric.title] = "–" if (value := values[name]) is None else metric.show(value, rate_decimals=3)
        for name, point in result.summary.thresholds.items():
            title = point_title(name)
            side = "below" if result.is_distance else "above"
            cells[f"{title}: threshold"] = f"{side} {result.printed_thresholds[name]}"
            cells |= {f"{title}: FAR": f"{point.far:.3%}", f"{title}: FRR": f"{point.frr:.3%}"}
        table, column = (result.system, result.condition or "all") if by_condition else ("", result.system)
        tables.setdefault(table, {})[column] = cells
        for note in result.summary.notes:
            notes.setdefault(note, []).append(f"{table} ({column})" if table else column)
    parts = []
    for title, columns in tables.items():
        frame = pd.DataFrame(columns).rename_axis(columns=title)
        parts.append(frame[(frame != "–").any(axis=1)].to_string(line_width=110))
    spoofs = any(result.summary.min_a_dcf is not None for result in results)
    footer = [f"Labels: {labels[0]} against {labels[1]}. DCF is normalised, at {costs.describe(spoofs)}."]
    footer.append("A threshold is in the system's own units. H1 is accepted on the side that is named.")
    footer += [f"{note} This concerns {', '.join(places)}." for note, places in notes.items()]
    return "\n\n".join([*parts, "\n".join(footer)])
