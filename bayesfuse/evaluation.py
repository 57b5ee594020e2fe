"""The metrics of each system in a table that was read from files. A log base is never guessed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats
from bayesfuse.errors import InputError, option
from bayesfuse.metrics import Costs, Summary, summarise
from bayesfuse.metrics.tally import Tally
from bayesfuse.metrics.thresholds import OperatingPoint, as_printed, operating_points
from bayesfuse.reading.containers import read_blocks
from bayesfuse.reading.options import Reading, ReadOptions
from bayesfuse.reading.table import LabelledTable
from bayesfuse.text import listing
from bayesfuse.trials.context import as_spelled_in
from bayesfuse.trials.record import rows_of, some_of_each_class
from bayesfuse.trials.transforms import LogBase, named_base, natural_logs, refuse_wrong_base
from bayesfuse.validation.conditions import Condition, split_conditions

NONE = "none"  # as the list of distances
_RANKED = 5_000  # So many trials of each class show whether a score is a distance.
_SURELY_LOWER = 0.00621  # the chance of 2.5 standard errors
_EVIDENCE_COLUMNS = ("log10_bf", "log10_bf_limited")


@dataclass(frozen=True)
class Evaluation:
    """`condition` is None for all trials. `log_base` is None for scores that are not known to be LRs.

    The thresholds in the `summary` are in the column's own units. If it `is_distance`, H1 is accepted below them.
    """

    system: str
    condition: str | None
    log_base: str | None
    is_distance: bool
    n_missing: int
    summary: Summary
    printed_thresholds: Mapping[str, str]


def read_headers(paths: Sequence[Path], options: ReadOptions) -> list[Sequence[str]]:
    return [next(read_blocks(path, options, limited=False)).header or () for path in paths]


def states_base(headers: Sequence[Sequence[str]]) -> bool:
    """Whether any column's name says that it holds log LRs, and in which base."""
    return any(named_base(name) for header in headers for name in header)


def evidence_columns(headers: Sequence[Sequence[str]]) -> list[str]:
    """The Bayes factor columns that every one of these files has, as those that bayesfuse writes do."""
    return [name for name in _EVIDENCE_COLUMNS if headers and all(name in header for header in headers)]


def evaluate_table(
    table: LabelledTable,
    log_base: LogBase | None,
    costs: Costs,
    by: Sequence[str] = (),
    *,
    skip_missing: bool = False,
    distances: Sequence[str] | None = None,
) -> list[Evaluation]:
    """Each system on all trials, then on each value of each column in `by`.

    Unless the systems that are `distances` are named, one that looks like a distance is asked about.
    """
    negated = _distances(table, distances, log_base)
    columns = pd.DataFrame({name: table.column(name, option("by")) for name in by})
    groups = split_conditions(columns, table.is_h1)
    grouping = {table.sheet.find(name) for name in by}
    results = []
    for system, values in zip(table.systems, table.matrix.T, strict=True):
        if table.sheet.systems[system] in grouping and len(table.systems) > len(by):
            continue  # a numeric condition, which the reader took for a score
        if len(missing := np.flatnonzero(np.isnan(values))) and not skip_missing:
            raise InputError(
                f"{system!r} has no value in {len(missing):,} of {len(values):,} trials "
                f"({table.sheet.where(missing)}). To leave them out, give {option('skip_missing')}."
            )
        base = None if system in negated else _log_base(table, system, values, log_base)
        results += [_evaluated(table, system, group, base, system in negated, costs) for group in [None, *groups]]
    return results


def _evaluated(
    table: LabelledTable, system: str, group: Condition | None, base: LogBase | None, is_distance: bool, costs: Costs
) -> Evaluation:
    """One system, in a group of the trials or else in all."""
    sign = -1 if is_distance else 1
    given = table.matrix[:, table.systems.index(system)]
    values = sign * given if base is None else natural_logs(given[:, None], system, base, table.sheet.where)[:, 0]
    missing = np.isnan(given)
    rows = group.rows if group else np.ones_like(missing)
    kept = rows & ~missing
    is_h1 = table.is_h1[kept]
    if is_h1.all() or not is_h1.any():
        raise InputError(f"{system!r} has no values for one class in {group or 'these trials'}.")
    sources, kinds = rows_of(table.trials.sources, kept), rows_of(table.kinds, kept)
    summary = summarise(is_h1, values[kept], costs, are_llr=base is not None, sources=sources, kinds=kinds)
    if group and group.borrowed:
        note = f"A condition with no {group.borrowed} trials of its own uses all {group.borrowed} trials."
        summary = replace(summary, notes=(note, *summary.notes))
    points = _in_own_units(summary, is_h1, sign * given[kept], base, costs)
    thresholds = {name: point._replace(threshold=sign * point.threshold) for name, point in points.items()}
    printed = {name: as_printed(point.threshold, given[kept], 7) for name, point in thresholds.items()}
    summary = replace(summary, thresholds=thresholds)
    condition = str(group) if group else None
    return Evaluation(system, condition, base, is_distance, int(missing[rows].sum()), summary, printed)


def _distances(table: LabelledTable, named: Sequence[str] | None, log_base: str | None) -> list[str]:
    if named is not None:
        found = [as_spelled_in(table.systems, name) for name in named]
        if unknown := [name for name in found if name not in table.systems]:
            raise InputError(
                f"{option('distances')} names {listing(unknown)}, but the systems are {listing(table.systems)}."
            )
        return found
    scores = zip(table.systems, table.matrix.T, strict=True)
    plain = [name for name, values in scores if not (log_base or named_base(name)) and _falls(values, table.is_h1)]
    if plain:
        doubt = f"In {listing(plain)}, H1 trials score lower than H2 trials, as distances do. If not, check the labels."
        readings: list[Reading] = [("lower means more alike", {"distances": plain})]
        raise ReadOptions().question(
            doubt, [*readings, ("higher means more alike in every system", {"distances": NONE})]
        )
    return []


def _falls(values: Floats, is_h1: Bools) -> bool:
    """Whether H1 trials rank below H2 trials by more than chance would give."""
    from scipy.stats import mannwhitneyu  # It is slow to import, and log ratios do without it.

    present = ~np.isnan(values)
    h1, h2 = map(values[present].take, some_of_each_class(is_h1[present], _RANKED))
    if not (len(h1) and len(h2)):
        return False
    test = mannwhitneyu(h1, h2, alternative="less", use_continuity=False, method="asymptotic")
    return bool(test.pvalue < _SURELY_LOWER)


def _in_own_units(
    summary: Summary, is_h1: Bools, scores: Floats, base: LogBase | None, costs: Costs
) -> dict[str, OperatingPoint]:
    """The summary's points, found again if it was of their logs: converting one back could round it past a score."""
    if base in (None, "e"):
        return dict(summary.thresholds)
    points = operating_points(Tally.of(is_h1, scores), costs)
    return {name: points[name] for name in summary.thresholds}


def _log_base(table: LabelledTable, system: str, values: Floats, given: LogBase | None) -> LogBase | None:
    """The base that the column itself shows, or else the user's.

    `llr` alone shows nothing, as some toolkits mean base 10 by it. Beside `log10_bf` it can be checked.
    """
    shown = named_base(system)
    if system == "llr" and "log10_bf" in table.frame:
        log10_bf = table.sheet.numbers("log10_bf", ReadOptions())
        shown = "e" if np.allclose(values, log10_bf * np.log(10), equal_nan=True) else None
    if given:
        refuse_wrong_base(values, system, given, shown)
    return shown or given
