"""How narrow a prior it takes to pull the median Bayes factor toward 1 in the Bayes factor paper's simulations."""

import numpy as np
from scipy.stats import binomtest

import bayesfuse as bf
from bayesfuse.model import Model
from bayesfuse.shapes.linear import Line
from bayesfuse.spec import Spec
from bayesfuse.trials.record import Trials
from benchmarks.measure import print_header, print_row

CASES = np.array([-1.5, 0, 1.5, 3])  # the paper's, but for the one whose true LR is 1
SDS = (5, 2.5, 2, 1.5, 1)
# The counts of each replicate's training set.
DESIGNS = {"n = 10, 20, 40": [(10, 10), (20, 20), (40, 40)] * 500, "500 + 1,000": [(500, 1000)] * 4000}
_LEVEL = 0.01


def pulled_shares(sd: float, replicates: list[tuple[int, int]]) -> str:
    """At each case, how often the value falls on 1's side of the true LR. A star marks what is beyond chance."""
    rng, truth = np.random.default_rng(0), bf.lr_true(CASES, (1.5, 0.0)).log10
    spec, pulled = Spec(Line(), bf.Normal(sd), "design", keep_outliers=True), np.zeros(len(CASES), dtype=int)
    for counts in replicates:
        is_h1 = np.repeat([True, False], counts)
        values = Model.of(Trials(rng.normal(1.5 * is_h1)[:, None], is_h1, ("score",)), spec).log10_bf(CASES)
        pulled += (truth - values) * truth > 0
    clear = [float(binomtest(count, len(replicates)).pvalue) < _LEVEL for count in pulled.tolist()]
    return ", ".join(f"{count / len(replicates):.0%}{'*' * star}" for count, star in zip(pulled, clear, strict=True))


def main() -> None:
    print_header("prior sd", *DESIGNS)
    for sd in SDS:
        print_row([sd, *(pulled_shares(sd, replicates) for replicates in DESIGNS.values())])
