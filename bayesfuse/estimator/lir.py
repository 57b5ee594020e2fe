"""`Fusion` as a step of a lir pipeline. Only this module needs lir, which is installed separately."""

from typing import Any, Self

import numpy as np
import pandas as pd
from lir import FeatureData, LLRData, Transformer
from numpy.typing import NDArray

from bayesfuse.errors import InputError
from bayesfuse.estimator.fusion import Fusion
from bayesfuse.estimator.inputs import as_names
from bayesfuse.trials.context import categories, folded, respelled


class FusionCalibrator(Transformer):  # type: ignore[misc]
    """A lir calibrator whose LLRs are log10 Bayes factors. Each feature is one system's score.

    lir's `source_ids` are the trials' sources, so pairs that share one count for less than independent ones.

    Parameters
    ----------
    **options
        Those of `Fusion`, but for `positive`: lir's H1 is 1. `conditions` and `quality` name fields of the instances.
        After pairing, a field has a value for each side. A pair's condition is then its sides' categories together, in
        either order, and a quality measure becomes two: the lower value and the higher.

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
        self._conditions, self._quality = (as_names(options.get(role)) for role in ("conditions", "quality"))

    def fit(self, instances: FeatureData) -> Self:
        """Fit to instances that have a `hypothesis`."""
        self.fusion.set_params(quality=list(self._measures(instances)) or None)
        sources = (
            None if instances.source_ids is None else instances.source_ids.astype(str)
        )  # lest they pass for weights
        self.fusion.fit(self._table(instances), instances.require_labels, sources)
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
        conditions = {name: _together(_field(instances, name)) for name in self._conditions}
        return pd.DataFrame(scores).add_prefix("feature").assign(**conditions, **self._measures(instances))

    def _measures(self, instances: FeatureData) -> dict[str, NDArray[Any]]:
        measures = {}
        for name in self._quality:
            if (values := _field(instances, name)).shape[1] == 1:
                measures[name] = values[:, 0]
            else:
                measures |= {f"lower {name}": values.min(axis=1), f"higher {name}": values.max(axis=1)}
        return measures


def _field(instances: FeatureData, name: str) -> NDArray[Any]:
    """A row for each instance, with one value or one for each side."""
    if name not in instances.all_fields:
        raise InputError(f"The instances have no field {name!r}, only {instances.all_fields}.")
    return np.reshape(getattr(instances, name), (len(instances), -1))


def _together(sides: NDArray[Any]) -> NDArray[Any]:
    """Each row's distinct categories as one, such as "phone + studio". It is missing if any of them is."""
    named = respelled(categories(sides.ravel()))
    rows = np.sort(named.codes.reshape(sides.shape))
    distinct, places = np.unique(rows, axis=0, return_inverse=True)
    names = [
        " + ".join(sorted(named.categories[np.unique(codes)], key=folded)) if codes[0] >= 0 else None
        for codes in distinct
    ]
    return np.array(names, dtype=object)[places.ravel()]
