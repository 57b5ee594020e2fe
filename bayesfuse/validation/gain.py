"""What the default model would gain over a system's own likelihood ratios, on the same trials."""

from dataclasses import dataclass, replace

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.casework.limits import LEVEL
from bayesfuse.metrics import METRICS, cllr
from bayesfuse.model import Model
from bayesfuse.shapes.curved import Curved
from bayesfuse.spec.priors import LearntNormal
from bayesfuse.validation.intervals import Bootstrap

_CERTAIN = 1e300  # It stands for an infinite log ratio, which a resample's weight of 0 would turn into NaN.


@dataclass(frozen=True)
class Gain:
    """The Cllr of the ratios as they stand, the default model's held-out Cllr, and an interval for the fall."""

    own_cllr: float
    default_cllr: float
    lower: float
    upper: float

    def __str__(self) -> str:
        show = METRICS["cllr"].show
        fall = self.own_cllr - self.default_cllr
        text = (
            f"Recalibrated by the default model, these ratios would have a held-out Cllr of {show(self.default_cllr)}"
        )
        if np.isinf(fall):
            return f"{text}. Their own is infinite, since an infinite ratio points the wrong way."
        text += f", against their own {show(self.own_cllr)}: a {'gain' if fall > 0 else 'loss'} of {show(abs(fall))}"
        if np.isnan(self.lower):
            return f"{text}."
        lower, upper = (self.lower, self.upper) if fall > 0 else (-self.upper, -self.lower)
        chance = ", which is within chance" if lower <= 0 else ""
        return f"{text} ({LEVEL:.0%} interval {show(lower)} to {show(upper)}){chance}."


def recalibrated(model: Model) -> Model:
    """The default model of an identity model's ratios. It takes them as natural logs, and every one as a score."""
    spec = replace(model.spec, shape=Curved(), prior=LearntNormal(), missing_codes=(), keep_outliers=True)
    return model.refit(model.require_steps().transformed, spec, quick=True)


def gain_over(bootstrap: Bootstrap, own_llr: Floats, default_llr: Floats) -> Gain:
    own, default = (cllr(bootstrap.trials.is_h1, llr) for llr in (own_llr, default_llr))
    if np.isinf(own):
        return Gain(own, default, np.nan, np.nan)
    first, second = bootstrap.run_each([own_llr.clip(-_CERTAIN, _CERTAIN), default_llr])
    fall = (first - second).table()
    return Gain(own, default, float(fall["lower"]["cllr"]), float(fall["upper"]["cllr"]))
