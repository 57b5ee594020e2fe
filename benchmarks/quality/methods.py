"""The methods that are compared. Each gives the cases' log10 ratios under every setting of it that is tried.

A peer is later judged by whichever setting did best on the test trials. bayesfuse has one setting.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayesfuse as bf
from bayesfuse.arrays import Floats
from bayesfuse.logs import LN10
from bayesfuse.spec.bound import crossover_rates, llr_limits
from benchmarks.quality.bambi_model import bambi_llr
from benchmarks.quality.sets import Labelled

type Settings = dict[str, Floats]


def curved(train: Labelled, cases: Floats) -> Settings:
    return {"default": bf.Fusion().fit(*train).log10_bf(cases)}


def linear(train: Labelled, cases: Floats) -> Settings:
    """With no check for failure codes."""
    return {"default": bf.Fusion(shape="linear", keep_outliers=True).fit(*train).log10_bf(cases)}


def _bounded(train: Labelled, values: Floats) -> Floats:
    """Clipped to the curved shape's own bound."""
    return np.asarray(np.clip(values, *llr_limits(crossover_rates(np.bincount(~train.is_h1).astype(float))) / LN10))


def _logistic(train: Labelled, strength: float = 1.0, standardised: bool = True) -> Callable[[Floats], Floats]:
    regression = LogisticRegression(C=strength, class_weight="balanced", max_iter=1000)
    fitted = make_pipeline(StandardScaler() if standardised else "passthrough", regression).fit(*train)
    return lambda scores: fitted.decision_function(scores) / LN10


def scikit_learn(train: Labelled, cases: Floats) -> Settings:
    return {f"C={strength:g}": _bounded(train, _logistic(train, strength)(cases)) for strength in (1, 10, 100, 1e6)}


def _directions(train: Labelled) -> list[int]:
    return [1 if roc_auc_score(train.is_h1, column) >= 0.5 else -1 for column in train.scores.T]


def boosting(train: Labelled, cases: Floats) -> Settings:
    found = {}
    for depth, trees in ((1, 40), (1, 150), (3, 40)):
        fitted = HistGradientBoostingClassifier(
            max_iter=trees,
            max_depth=depth,
            min_samples_leaf=int(np.clip(train.is_h1.sum() // 10, 2, 20)),
            l2_regularization=1.0,
            monotonic_cst=_directions(train),
            class_weight="balanced",
            random_state=0,
        ).fit(*train)
        found[f"{trees} trees of depth {depth}"] = _bounded(train, fitted.decision_function(cases) / LN10)
    return found


def lir_calibrator(kind: str, train: Labelled, cases: Floats, only: str | None = None) -> Settings:
    """A calibrator takes one score that rises with H1, so several systems pass through a logistic fusion first.

    `only` names the one fusion and setting to try.
    """
    from lir import FeatureData, LLRData
    from lir.algorithms import bayeserror, isotonic_regression, kde, logistic_regression

    calibrators: dict[str, dict[str, Any]] = {
        "logistic": {f"C={strength}": logistic_regression.LogitCalibrator(C=strength) for strength in (1, 100)},
        "KDE": {"Silverman": kde.KDECalibrator("silverman")},
        "isotonic": {f"{count} misleading": isotonic_regression.IsotonicCalibrator(count) for count in (0, 1)},
    }
    if train.scores.shape[1] == 1:
        fusions = {"score": partial(np.dot, b=_directions(train))}
    else:
        fusions = {"raw": partial(_logistic(train, standardised=False)), "standardised": partial(_logistic(train))}
    labels, found = train.is_h1.astype(int), {}
    for fusion, fuse in fusions.items():
        training, unknown = (
            FeatureData(features=fuse(train.scores), hypothesis=labels),
            FeatureData(features=fuse(cases)),
        )
        for setting, calibrator in calibrators[kind].items():
            if only not in (None, f"{fusion}, {setting}"):
                continue
            calibrator.fit(training)
            own, values = (_bounded(train, calibrator.apply(part).llrs) for part in (training, unknown))
            elub = bayeserror.ELUBBounder().fit(LLRData(features=own, hypothesis=labels))
            found[f"{fusion}, {setting}"] = values
            found[f"{fusion}, {setting}, ELUB"] = elub.apply(LLRData(features=values)).llrs
    return found


def bambi(train: Labelled, cases: Floats) -> Settings:
    return {"default": _bounded(train, bambi_llr(train, cases) / LN10)}


OURS = ("curved", "linear")
METHODS: dict[str, Callable[[Labelled, Floats], Settings]] = {
    "curved": curved,
    "linear": linear,
    **{f"lir {kind}": partial(lir_calibrator, kind) for kind in ("logistic", "KDE", "isotonic")},
    "scikit-learn": scikit_learn,
    "boosting": boosting,
    "Bambi": bambi,
}
