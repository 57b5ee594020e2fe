"""`Fusion` as a step of a lir pipeline. Only this module needs lir, which is installed separately."""

from typing import Any, Self

import pandas as pd
from lir import FeatureData, LLRData, Transformer

from bayesfuse.errors import InputError
from bayesfuse.estimator.fusion import Fusion


class FusionCalibrator(Transformer):  # type: ignore[misc]
    """A lir calibrator whose LLRs are log10 Bayes factors. Each feature is one system's score.

    lir's `source_ids` are the trials' sources, so pairs that share one count for less than independent ones.

    Parameters
    ----------
    **options
        Those of `Fusion`, but for `positive`: lir's H1 is 1. `conditions` and `quality` name fields of the instances.

    Attributes
    ----------
    fusion : Fusion
        After `fit`, the fitted model: to inspect, plot or save.

    Examples
    --------
    >>> import numpy as np
    >>> labels = np.repeat([1, 0], 300)
    >>> trials = FeatureData(features=np.random.default_rng(0).normal(2 * labels), hypothesis=labels)
    >>> FusionCalibrator().fit(trials).apply(FeatureData(features=np.array([0.0, 2.0]))).llrs.round().tolist()
    [-1.0, 1.0]
    """

    def __init__(self, **options: Any) -> None:
        self.fusion = Fusion(positive=1, **options)

    def fit(self, instances: FeatureData) -> Self:
        """Fit to instances that have a `hypothesis`."""
        self.fusion.fit(self._table(instances), instances.require_labels, instances.source_ids)
        return self

    def apply(self, instances: FeatureData) -> LLRData:
        """The instances with their values as the one feature. The bounds of any earlier step no longer hold."""
        values = self.fusion.log10_bf(self._table(instances))
        return instances.replace_as(LLRData, features=values[:, None], llr_lower_bound=None, llr_upper_bound=None)

    def _table(self, instances: FeatureData) -> pd.DataFrame:
        # The second and third features of LLRData are an interval, and no systems.
        scores = instances.features[:, :1] if isinstance(instances, LLRData) else instances.features
        if scores.ndim != 2:
            raise InputError(f"The features have shape {scores.shape}: put a step that scores each pair before this.")
        table = pd.DataFrame(scores).add_prefix("feature")
        for names in filter(None, (self.fusion.conditions, self.fusion.quality)):
            for name in [names] if isinstance(names, str) else names:
                if name not in instances.all_fields:
                    raise InputError(f"The instances have no field {name!r}, only {instances.all_fields}.")
                table[name] = getattr(instances, name).ravel()
        return table
