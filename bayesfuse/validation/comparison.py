"""Each system alone against the fusion, on the same trials and the same resamples."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesfuse.arrays import Floats
from bayesfuse.casework.limits import LEVEL
from bayesfuse.metrics import METRICS
from bayesfuse.metrics.reweighted import NAMES
from bayesfuse.text import all_true, first_true
from bayesfuse.validation.intervals import Bootstrap, Resampled

# A smaller share of a system's Cllr is within what numerical error and the prior can move.
LEAST_GAIN = 0.01


@dataclass(frozen=True, eq=False)
class AgainstSystems:
    """`alone` and `differences` (the fusion less the system) are indexed by metric, then by system.

    The scores of measurements get no verdict, since several are fused so that no one need be chosen.
    """

    alone: pd.DataFrame
    differences: pd.DataFrame
    has_verdict: bool = True

    def shortfall(self, system: str) -> str | None:
        """Why the fusion is not shown to be better than this system, or None if it is.

        Cllr alone would not do. A copy of a system in effect widens its prior, which on strong scores lowers
        Cllr in every resample without adding any information. minCllr moves only if the order of trials does.
        """
        cllr, min_cllr = (self.differences.xs(system, level="system").loc[name] for name in ("cllr", "min_cllr"))
        no_gain = {
            "there are too few sources or trials for an interval": np.isnan(cllr["upper"]),
            "its Cllr is higher": cllr["lower"] > 0,
            "the difference in Cllr is within chance": cllr["upper"] >= 0,
        }
        least = LEAST_GAIN * self.alone["value"].loc["cllr"][system]
        idle_gain = {
            f"the gain in Cllr is under {LEAST_GAIN:.0%}": -cllr["value"] < least,
            "it is not shown to tell the classes apart better (minCllr)": not min_cllr["upper"] < 0,
        }
        return first_true(no_gain) or ", and ".join(all_true(idle_gain)) or None

    @property
    def beaten(self) -> pd.Series:
        """For each system, whether the fusion is shown to be better."""
        return pd.Series({system: self.shortfall(system) is None for system in self.alone.loc["cllr"].index})

    @property
    def helped(self) -> bool:
        """Whether the fusion beats every system. Asking that of all, we need not pick the best."""
        return bool(self.beaten.all())

    def __str__(self) -> str:
        cllr = self.alone["value"].loc["cllr"]
        show = METRICS["cllr"].show
        if not self.has_verdict:
            return f"Cllr of each score alone: {', '.join(f'{name} {show(value)}' for name, value in cllr.items())}."
        rival = (cllr if self.helped else cllr[~self.beaten]).idxmin()
        difference, lower, upper = self.differences.loc[("cllr", rival), :].to_numpy(dtype=float)
        figures = f"Cllr {show(cllr[rival] + difference)} fused against {show(cllr[rival])}"
        if not np.isnan(upper):
            figures += f"; difference {show(difference)}, {LEVEL:.0%} interval {show(lower)} to {show(upper)}"
        if self.helped:
            return f"Fusion helped: it is better than every system alone, the best being {rival} ({figures})."
        return f"Fusion did not help: against {rival} alone, {self.shortfall(str(rival))} ({figures})."


def compare(
    bootstrap: Bootstrap, llr: Floats, system_llr: Mapping[str, Floats], *, has_verdict: bool = True
) -> AgainstSystems:
    fused, *others = bootstrap.run_each([llr, *system_llr.values()])
    singles = dict(zip(system_llr, others, strict=True))

    def stacked(results: Mapping[str, Resampled]) -> pd.DataFrame:
        tables = {system: result.table() for system, result in results.items()}
        return pd.concat(tables, names=["system"]).swaplevel().loc[list(NAMES)]

    return AgainstSystems(
        stacked(singles), stacked({system: fused - one for system, one in singles.items()}), has_verdict
    )
