"""A validation as plain values, for metrics.json. `record.py` reads it back."""

import hashlib
import platform
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from bayesfuse import __version__
from bayesfuse.casework.identity import identity
from bayesfuse.casework.limits import LEVEL, Support
from bayesfuse.casework.record import FORMAT
from bayesfuse.text import all_true
from bayesfuse.validation.comparison import AgainstSystems
from bayesfuse.validation.criteria import Criterion
from bayesfuse.validation.result import Measured, Validation


def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "pandas")}
    return {"bayesfuse": __version__, "Python": platform.python_version()} | libraries


@dataclass(frozen=True)
class Provenance:
    """What is needed to repeat a run: its command, each input's SHA-256, and the software's versions."""

    command: str = ""
    inputs: Mapping[str, str] = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=_versions)

    @classmethod
    def of(cls, command: str, inputs: Iterable[Path]) -> Self:
        checksums = {}
        for path in inputs:
            with path.open("rb") as file:
                checksums[str(path)] = hashlib.file_digest(file, "sha256").hexdigest()
        return cls(command, checksums)


def as_document(validation: Validation, provenance: Provenance) -> object:
    """Dicts, lists, text and numbers. Rates are fractions, and an undefined number is None."""
    model, folds = validation.model, validation.folds
    comparison, calibration = validation.comparison, validation.calibration
    document = {
        "format": FORMAT,
        "verdict": _verdict(validation),
        "training": {"n_h1": model.trials.counts[0], "n_h2": model.trials.counts[1], "notes": model.notes()},
        "heldout": _counts(validation)
        | {
            "scheme": "test" if folds is None else folds.scheme,
            "fits": validation.holdout.fits,
            "design": validation.design,
            "population": validation.plan.population,
        },
        "intervals": {"level": LEVEL, "resamples": validation.resamples, "resampled": validation.resampled},
        "costs": asdict(validation.plan.costs),
        "metrics": validation.metrics,
        "thresholds": {"log10_bf": validation.thresholds, "notes": validation.threshold_notes},
        "limited_metrics": validation.limited_metrics.to_dict(),
        "calibration": [
            {"group": test.group and str(test.group), "against": test.kind}
            | _fields(test, "gain", "p_value", "failed", "outcome")
            for test in calibration.tests
        ],
        "other_columns": {"tested": validation.other_columns.tested, "left_out": validation.other_columns.left_out},
        **{f"log10_{method}": _support(each, model.systems) for method, each in validation.supports.items()},
        "worst": {
            "trials": validation.worst.trials.reset_index().to_dict("records"),
            "recurring_sources": validation.worst.recurring,
        },
        "systems": {} if comparison is None else {name: _system(comparison, name) for name in model.systems},
        "conditions": [
            _fields(each.condition, "column", "value", "borrowed", "role")
            | _counts(each)
            | {"metrics": each.metrics, "criteria": _criteria(each.criteria), "log10_bounds": each.bounds}
            for each in validation.conditions
        ],
        "gain": validation.gain and asdict(validation.gain),
        "weights": validation.weights,
        "prior_sensitivity": validation.sensitivity,
        "model": identity(model),
        "repeat": asdict(provenance),
        "for_cases": _for_cases(validation),
    }
    return plain(document)


def _verdict(validation: Validation) -> dict[str, object]:
    comparison, calibration = validation.comparison, validation.calibration
    return {
        "passed": validation.passed,
        "summary": validation.verdict,
        "reasons": all_true(
            {str(each): each.outcome != "met" for each in validation.criteria}
            | {str(calibration): calibration.failures}
        ),
        "criteria": _criteria(validation.criteria),
        "calibrated": None if calibration.outcome == "not tested" else not calibration.failures,
        "advice": validation.advice,
        "fusion_helped": validation.fusion_helped,
        "fusion": None if comparison is None else str(comparison),
        "cautions": validation.cautions,
    }


def _for_cases(validation: Validation) -> dict[str, object]:
    limits = validation.limits
    systems = validation.model.systems
    conditions = [
        {
            "categories": key,
            "log10_bounds": {kind: _support(support, systems) for kind, support in supports.items()},
            "tails": [asdict(tail) for tail in limits.tails[key]],
        }
        for key, supports in limits.supports.items()
    ]
    matched = [
        {"measurements": each.measurements, "n_h1": each.counts[0], "n_h2": each.counts[1], "cllr": each.cllr}
        | {"tails": [asdict(tail) for tail in each.tails]}
        for each in validation.matched
    ]
    of_items = {"measurements": validation.holdout.measurements, "matched": matched}
    return {"method": limits.method, "kind_shares": limits.shares, "conditions": conditions, **of_items}


def _support(support: Support, systems: Sequence[str]) -> dict[str, object]:
    return asdict(support) | {"alone": dict(zip(systems, support.alone, strict=True))}


def _counts(measured: Measured) -> dict[str, object]:
    return dict(
        zip(("n_h1", "n_h2", "effective_h1", "effective_h2"), measured.counts + measured.effective, strict=True)
    )


def _criteria(criteria: Iterable[Criterion]) -> list[dict[str, object]]:
    return [_fields(each, "metric", "below", "value", "upper", "outcome") for each in criteria]


def _system(comparison: AgainstSystems, system: str) -> dict[str, object]:
    return {
        "alone": comparison.alone.xs(system, level="system"),
        "fusion_minus_alone": comparison.differences.xs(system, level="system"),
        "fusion_better": comparison.shortfall(system) is None,
        "shortfall": comparison.shortfall(system),
    }


def plain(value: object) -> object:
    """As JSON can hold it, with None for a number that is not finite."""
    match value:
        case pd.DataFrame():
            return {
                ": ".join(name) if isinstance(name, tuple) else name: plain(row.to_dict())
                for name, row in value.iterrows()
            }
        case Mapping():
            return {key: plain(item) for key, item in value.items()}
        case list() | tuple():
            return [plain(item) for item in value]
        case float():
            return value + 0.0 if np.isfinite(value) else None  # no −0
    return value


def _fields(record: object, *names: str) -> dict[str, object]:
    return {name: getattr(record, name) for name in names}
