"""The metrics of each system in a table that was read from files. A log base is never guessed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats
from bayesfuse.errors import InputError, option
from bayesfuse.files.containers import read_blocks
from bayesfuse.files.options import ReadOptions
from bayesfuse.files.table import LabelledTable
from bayesfuse.metrics import Costs, Summary, summarise
from bayesfuse.validation.conditions import split_conditions

_EVIDENCE_COLUMNS = ("log10_bf", "log10_bf_limited")
_NAMED_BASE = re.compile(r"(?<![a-z0-9])(log10|ln)[ _]?(bf|lr)(?![a-z0-9]|_error)", re.IGNORECASE)


@dataclass(frozen=True)
class Evaluation:
    """`condition` is None for all trials. `log_base` is None for scores that are not known to be LRs."""

    system: str
    condition: str | None
    log_base: str | None
    n_missing: int
    summary: Summary


def read_headers(paths: Sequence[Path], options: ReadOptions) -> list[Sequence[str]]:
    return [next(read_blocks(path, options, limited=False)).header or () for path in paths]


def states_base(headers: Sequence[Sequence[str]]) -> bool:
    """Whether any column's name says that it holds log LRs, and in which base."""
    return any(_NAMED_BASE.search(name) for header in headers for name in header)


def evidence_columns(headers: Sequence[Sequence[str]]) -> list[str]:
    """The Bayes factor columns that every one of these files has, as those that bayesfuse writes do."""
    return [name for name in _EVIDENCE_COLUMNS if headers and all(name in header for header in headers)]


def evaluate_table(
    table: LabelledTable,
    log_base: str | None,
    costs: Costs,
    by: Sequence[str] = (),
    *,
    skip_missing: bool = False,
) -> list[Evaluation]:
    """Each system on all trials, then on each value of each column in `by`."""
    columns = pd.DataFrame({name: table.column(name, option("by")) for name in by})
    conditions = split_conditions(columns, table.is_h1) if by else []
    groups: list[tuple[str | None, Bools, str | None]] = [(None, np.ones(len(table), dtype=bool), None)]
    groups += [(str(each), each.rows, each.borrowed) for each in conditions]
    results = []
    grouping = {table.sheet.find(name) for name in by}
    for system, values in zip(table.systems, table.matrix.T, strict=True):
        if table.sheet.systems[system] in grouping and len(table.systems) > len(by):
            continue  # a numeric condition, which the reader took for a score
        missing = np.isnan(values)
        if missing.any() and not skip_missing:
            raise InputError(
                f"{system!r} has no value in {missing.sum():,} of {len(values):,} trials "
                f"({table.sheet.where(np.flatnonzero(missing))}). To leave them out, give {option('skip_missing')}."
            )
        base = _log_base(table, system, values, log_base)
        values = values if base is None else _natural_logs(values, base, system)
        for condition, rows, borrowed in groups:
            kept = rows & ~missing
            is_h1 = table.is_h1[kept]
            if is_h1.all() or not is_h1.any():
                raise InputError(f"{system!r} has no values for one class in {condition or 'these trials'}.")
            summary = summarise(
                is_h1,
                values[kept],
                costs,
                are_llr=base is not None,
                sources=None if table.trials.sources is None else table.trials.sources[kept],
                kinds=None if table.kinds is None else table.kinds[kept],
            )
            if borrowed:
                note = f"A condition with no {borrowed} trials of its own uses all {borrowed} trials."
                summary = replace(summary, notes=(note, *summary.notes))
            results.append(Evaluation(system, condition, base, int((rows & missing).sum()), summary))
    return results


def _log_base(table: LabelledTable, system: str, values: Floats, given: str | None) -> str | None:
    """The base that the column itself shows, or else the user's.

    `llr` alone shows nothing, as some toolkits mean base 10 by it. Beside `log10_bf` it can be checked.
    """
    shown = None
    if named := _NAMED_BASE.search(system):
        shown = "e" if named[1].lower() == "ln" else "10"
    elif system == "llr" and "log10_bf" in table.frame:
        log10_bf = table.sheet.numbers("log10_bf", ReadOptions())
        shown = "e" if np.allclose(values, log10_bf * np.log(10), equal_nan=True) else None
    if shown and given and shown != given:
        raise InputError(f"{system!r} is in base {shown}, not {given}. Leave out {option('log_base')} for that column.")
    return shown or given


def _natural_logs(values: Floats, base: str, system: str) -> Floats:
    if base != "ratio":
        return values if base == "e" else values * float(np.log(float(base)))
    if (values < 0).any():
        raise InputError(f"{system!r} has values below 0, so they are not plain ratios. Check {option('log_base')}.")
    with np.errstate(divide="ignore"):
        return np.log(values)
