"""Checksums that tie a validation to a model. Saved validations hold them, so a given model's must never change."""

import hashlib
import inspect
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesfuse.shapes.curved import Curved
from bayesfuse.shapes.linear import Line
from bayesfuse.spec import Spec
from bayesfuse.spec.priors import LearntNormal, Normal, Prior, StudentT
from bayesfuse.trials.record import Trials


def checksums(trials: Trials, spec: Spec, revision: str) -> dict[str, str]:
    """SHA-256 of the whole model; of its trials without their sources; and of those with them.

    `revision` tells apart models that have the same settings and give other values, so that none takes another's
    validation.
    """
    plain = Spec(Line())
    return {
        "fingerprint": _checksum(trials, spec, revision),
        "scores_checksum": _checksum(replace(trials, sources=None, copies=None), plain),
        "sources_checksum": _checksum(trials, plain),
    }


def _checksum(trials: Trials, spec: Spec, revision: str = "") -> str:
    """The same whatever the order of the rows and the numbering of the sources.

    The shares of kinds and the choice on far scores are left out, since they may change from case to case.
    """
    scores = np.where(np.isnan(trials.scores), np.nan, trials.scores + 0.0)  # one NaN, and no −0
    parts = scores, trials.is_h1, trials.context, trials.kinds
    columns = [pd.DataFrame(part).reset_index(drop=True) for part in parts if part is not None]
    rows = pd.util.hash_pandas_object(pd.concat(columns, axis=1, ignore_index=True), index=False).to_numpy()
    digest = hashlib.sha256(np.sort(rows).astype("<u8").tobytes())
    if (clusters := trials.clusters) is not None:
        # A source is known by the trials that it takes part in.
        sums = np.zeros(clusters.max() + 1, dtype=np.uint64)
        np.add.at(sums, clusters, rows[:, None])
        digest.update(np.sort(sums[sums != 0]).astype("<u8").tobytes())
    transforms = sorted(spec.transforms.items())
    described = (
        f"{trials.systems!r}, {_spelled(spec.prior)}, {spec.case_odds!r}, {transforms!r}, {spec.missing_codes!r}"
    )
    digest.update(f"({described}, {spec.random_state})".encode())
    if spec.shape != Line() or spec.missing_is_evidence:
        digest.update(repr((spec.shape.name, spec.conditions, spec.quality, spec.missing_is_evidence)).encode())
    for function in (spec.shape.option, getattr(spec.prior, "build", None)):
        with suppress(TypeError, OSError):  # It is no function, or one that only its name can stand for.
            digest.update(inspect.getsource(function).encode())  # type: ignore[arg-type]
    # Models of older revisions spell the learnt prior as a plain Normal, and had no other with one sd.
    if isinstance(spec.prior, LearntNormal) and revision == Curved.revision:
        digest.update(f"learnt, times {spec.prior.factor!r}".encode())
    if spec.directions:
        digest.update(repr(sorted(spec.directions.items())).encode())
    digest.update(revision.encode())
    return digest.hexdigest()


def _spelled(prior: Prior) -> str:
    """Spelled out here, so that no change to the classes can change a checksum."""
    match prior:
        case Normal(sd, mean, raw):
            return f"Normal(sd={sd!r}, mean={mean!r}, raw={raw!r})"
        case StudentT(df, scale, mean, raw):
            return f"StudentT(df={df!r}, scale={scale!r}, mean={mean!r}, raw={raw!r})"
    return str(prior)
