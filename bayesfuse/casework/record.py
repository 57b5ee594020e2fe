"""A finished validation, read back to limit the Bayes factors of the model that it validated."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bayesfuse.arrays import Floats
from bayesfuse.casework.identity import identity, refuse_other_model
from bayesfuse.casework.limits import METHOD_NAMES, Limits, Range, Support
from bayesfuse.casework.tails import HeldOut, Tail
from bayesfuse.errors import InputError
from bayesfuse.model import Model
from bayesfuse.model.screening import Screened
from bayesfuse.text import all_true
from bayesfuse.trials.context import Combination
from bayesfuse.trials.kinds import ALL_H2
from bayesfuse.trials.record import Cases

FILE_NAME = "metrics.json"
FILE_NAMES = ("report.html", FILE_NAME, "heldout.csv")
FORMAT = 2


@dataclass(frozen=True, eq=False)
class ValidationRecord:
    """A saved validation, from `read_validation`.

    Attributes
    ----------
    model : Model
    limits : Limits
        Each condition's bounds, at the model's shares of the kinds. Its `tails` say how often held-out values were as
        strong, at the `kind_shares` that were validated.
    passed : bool
    cautions : tuple of str
        The sentences that must go with any value that this validation limits.
    design, population : str
        How trials were held out, and whom they came from.
    counts : (int, int)
        The held-out H1 and H2 trials.
    effective : mapping
        For each condition, the independent trials that its held-out ones count as. Empty in format 1.
    cllr : float
        Of their values.
    by_condition, matched
        The held-out trials of each condition; and further pairs of items, with other numbers of measurements.
    """

    model: Model
    limits: Limits
    kind_shares: Mapping[str, float]
    passed: bool
    cautions: tuple[str, ...]
    design: str
    population: str
    counts: tuple[int, int]
    effective: Mapping[Combination, tuple[float, float]]
    cllr: float
    by_condition: Mapping[Combination, HeldOut]
    matched: Sequence[HeldOut]

    def heldout_like(self, condition: Combination, item_counts: tuple[int, int] | None) -> HeldOut | None:
        """The trials that are most like a case of this condition, whose items have so many measurements."""
        alike = (each for each in self.matched if each.measurements == tuple(sorted(item_counts or ())))
        return next(alike, self.by_condition.get(condition))

    def for_model(self, model: Model) -> Self:
        """For the model that was validated, which may now have other shares of the kinds."""
        if self.model.fingerprint() != model.fingerprint():
            raise InputError("The validation was read for another model.")
        return replace(self, model=model, limits=replace(self.limits, shares=model.kind_shares))

    def bounds(self, cases: Cases | ArrayLike) -> tuple[Floats, Floats]:
        """The log10 bounds for each case: those of its condition, and narrower if it lacks a system, or may do so."""
        return self._bounds(self.model.screen(cases))

    def limit(self, log10_bf: ArrayLike, cases: Cases | ArrayLike | None = None) -> Floats:
        """The values, held within what the validation supports. One that lies between the held-out classes becomes 0.

        `cases` may be left out if all have every system, and the model has no conditions.
        """
        if cases is not None:
            screened = self.model.screen(cases)
            bounds = self._bounds(screened)
            context = screened.context
        elif self.model.spec.conditions:
            raise InputError("Each condition has its own bounds, so give the cases too.")
        else:
            bounds = self.limits.bounds(Cases(np.zeros((1, len(self.model.systems)))))
            context = None
        values, *ends = np.broadcast_arrays(np.asarray(log10_bf, dtype=float), *bounds)
        return self.limits.applied(values, context, ends)

    def _bounds(self, screened: Screened) -> tuple[Floats, Floats]:
        lower, upper = self.limits.bounds(Cases(screened.scores, screened.context))
        for rows, reading in screened.other_readings():
            low, high = self.limits.bounds(Cases(reading.scores, reading.context))
            lower[rows] = np.maximum(lower[rows], low)
            upper[rows] = np.minimum(upper[rows], high)
        return lower, upper


def read_validation(directory: str | Path, model: Model) -> ValidationRecord:
    """The validation that `bayesfuse validate` wrote there, if it is of this very model.

    Parameters
    ----------
    directory : path
        It holds metrics.json, from the command or from `reports.write_validation`.
    model : Model
        `fusion.model_` or `validation.model`.

    Examples
    --------
    >>> import bayesfuse as bf
    >>> labels = np.arange(40) % 2
    >>> scores = np.random.default_rng(0).normal(2 * labels)
    >>> validation = bf.validate(scores, labels, shape="linear", folds=2, resamples=100)
    >>> bf.reports.write_validation(validation, "validation")
    >>> read_validation("validation", validation.model).counts
    (20, 20)
    """
    path = Path(directory) / FILE_NAME
    if not path.is_file():
        raise InputError(f"There is no {FILE_NAME} in {directory}. Name a folder that `bayesfuse validate` wrote.")
    try:
        saved = json.loads(path.read_bytes())
        if saved["format"] not in (1, FORMAT):
            raise InputError(f"{path} has format {saved['format']}; this version reads up to {FORMAT}. Validate again.")
        refuse_other_model(saved["model"], identity(model), directory)
        return _record(_from_format_1(saved, model) if saved["format"] == 1 else saved, model)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged, or not from `bayesfuse validate` ({error!r}).") from None


def _record(saved: dict[str, Any], model: Model) -> ValidationRecord:
    verdict = saved["verdict"]
    cases = saved["for_cases"]
    heldout = saved["heldout"]
    if cases["method"] not in METHOD_NAMES:
        raise ValueError(f"unknown bounds {cases['method']}")
    supports = {}
    tails = {}
    effective = {}
    by_condition = {}
    # Where a validation does not say how often its items were measured, they are the model's own.
    measurements = model.scoring.measurements if heldout["scheme"] != "test" else None
    measurements = tuple(cases.get("measurements") or ()) or measurements
    groups = {"": heldout | {"metrics": saved["metrics"]}} | {
        each["value"]: each for each in saved["conditions"] if each.get("role") == "condition"
    }
    for each in cases["conditions"]:
        key = tuple(each["categories"])
        supports[key] = {kind: _support(bounds, model.systems) for kind, bounds in each["log10_bounds"].items()}
        tails[key] = [Tail(**tail) for tail in each["tails"]]
        group = groups[", ".join(key)]
        by_condition[key] = HeldOut(_counts(group), _cllr(group["metrics"]["cllr"]["value"]), tails[key], measurements)
        if "effective_h1" in group:
            effective[key] = float(group["effective_h1"]), float(group["effective_h2"])
    return ValidationRecord(
        model=model,
        limits=Limits(cases["method"], supports, tails, model.kind_shares, model.spec.missing_is_evidence),
        kind_shares=dict(cases["kind_shares"]),
        passed=bool(verdict["passed"]),
        cautions=(*all_true({verdict["summary"]: not verdict["passed"]}), *verdict["reasons"], *verdict["cautions"]),
        design=heldout["design"],
        population=heldout["population"],
        counts=_counts(heldout),
        effective=effective,
        cllr=_cllr(saved["metrics"]["cllr"]["value"]),
        by_condition=by_condition,
        matched=list(map(_matched, cases.get("matched", ()))),
    )


def _counts(group: dict[str, Any]) -> tuple[int, int]:
    return int(group["n_h1"]), int(group["n_h2"])


def _cllr(saved: float | None) -> float:
    return np.inf if saved is None else float(saved)  # JSON has no infinity.


def _matched(saved: dict[str, Any]) -> HeldOut:
    tails = [Tail(**tail) for tail in saved["tails"]]
    return HeldOut(_counts(saved), _cllr(saved["cllr"]), tails, tuple(saved["measurements"]), matched=True)


def _from_format_1(saved: dict[str, Any], model: Model) -> dict[str, Any]:
    """Its bounds counted every trial. They are held to what the model's effective counts could support at best."""
    bounds = saved["log10_elub"]
    caution = "It was made by bayesfuse 0.1, which did not test calibration"
    if saved["intervals"]["resampled"] == "sources":
        caution += ", and whose bounds took trials that share sources as independent and may be too wide"
        if saved["heldout"]["scheme"] != "test":
            n1, n2 = model.submodels()[0].form.counts.sum(axis=0)
            ends = np.log10(n1 + 1), np.log10(n2 + 1)
            bounds = bounds | {"overall": np.clip(_range(bounds["overall"]), -ends[0], ends[1]).tolist()}
    condition = {"categories": [], "log10_bounds": {ALL_H2: bounds}, "tails": []}
    return saved | {
        "verdict": saved["verdict"] | {"reasons": [f"The validation must be run again. {caution}."]},
        "heldout": saved["heldout"] | {"population": ""},
        "for_cases": {"method": "elub", "kind_shares": {}, "conditions": [condition]},
    }


def _support(saved: dict[str, Any], systems: Sequence[str]) -> Support:
    return Support(_range(saved["overall"]), _range(saved["complete"]), [_range(saved["alone"][s]) for s in systems])


def _range(saved: list[float]) -> Range:
    lower, upper = map(float, saved)
    if not -np.inf < lower <= 0 <= upper < np.inf:
        raise ValueError(f"impossible bounds {saved}")
    return lower, upper
