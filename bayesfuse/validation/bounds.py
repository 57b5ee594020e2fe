"""The bounds that a set of held-out values supports."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayesfuse.arrays import Floats, Ints
from bayesfuse.casework.limits import Method, Range, Support
from bayesfuse.metrics import Tally
from bayesfuse.trials.kinds import contrasts
from bayesfuse.validation.counts import Counted


def supports_in(
    counted: Counted,
    fused: Mapping[str, Floats],
    alone: Sequence[Mapping[str, Floats]],
    rows: Ints,
    method: Method,
    *,
    missing_is_evidence: bool,
) -> dict[str, Support]:
    """What these rows support against each kind, from the natural-log values of the fusion and of each system."""
    # Where a missing score is evidence, picking trials by their missing scores would distort the values.
    present = ~np.isnan(counted.trials.scores) | missing_is_evidence

    def support(kind: str, some: Ints) -> Support:
        whole = bounds_of(counted, fused[kind], some, method)
        complete = some[present[some].all(axis=1)]
        singles = [bounds_of(counted, llr[kind], some[present[some, k]], method) for k, llr in enumerate(alone)]
        return Support(
            whole, whole if len(complete) == len(some) else bounds_of(counted, fused[kind], complete, method), singles
        )

    return {kind: support(kind, rows[of_kind[rows]]) for kind, of_kind in contrasts(counted.trials)}


def bounds_of(counted: Counted, llr: Floats, rows: Ints, method: Method) -> Range:
    """The bounds of the values in these rows, which count as the independent trials that they are worth."""
    is_h1 = counted.trials.is_h1[rows]
    if is_h1.all() or not is_h1.any():
        return 0.0, 0.0
    tally = replace(Tally.of(is_h1, llr[rows]), effective=counted.effective(llr, rows))
    lower, upper = tally.elub() if method == "elub" else tally.invariance_bounds()
    return lower, upper
