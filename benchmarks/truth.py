"""Values against a known likelihood ratio: how often they are overstated, and what they lose in Cllr."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import bayesfuse as bf
from bayesfuse.arrays import Floats
from bayesfuse.logs import LN10
from benchmarks.measure import print_header, print_row
from benchmarks.quality.methods import lir_calibrator
from benchmarks.quality.sets import Labelled
from benchmarks.reference import from_tests

# The H1 and H2 training trials, and the training sets of that size. One unlucky set can overstate a tenth of its
# cases, so the size that is shown for each family has the most sets.
REPEATS = {(25, 25): 20, (50, 50): 20, (500, 500): 10, (3000, 6000): 50, (25_000, 25_000): 2}
CASES = 2000  # of each class
GROUPS = {"one system": "CONTINUOUS", "tied or skewed": "TIED_OR_SKEWED", "several systems": "SEVERAL_SYSTEMS"}
DETAILED = "3,000 + 6,000"
_MOST_FOR_KDE = 30_000  # training trials over the repeats of one size, since its time grows with their square


def _ours(train: Labelled, cases: Floats) -> Floats:
    """A heavy tail's last scores can look like failure codes, and here none is."""
    return bf.Fusion(keep_outliers=True).fit(*train).log10_bf(cases)


def _lir(kind: str, setting: str, train: Labelled, cases: Floats) -> Floats:
    """Within lir's own bounds. Several systems pass through a logistic fusion first."""
    name = f"{'score' if cases.shape[1] == 1 else 'standardised'}, {setting}"
    return lir_calibrator(kind, train, cases, only=name)[f"{name}, ELUB"]


METHODS: dict[str, Callable[[Labelled, Floats], Floats]] = {
    "ours": _ours,
    "lir logistic": partial(_lir, "logistic", "C=1"),
    "lir KDE": partial(_lir, "KDE", "Silverman"),
    "lir isotonic": partial(_lir, "isotonic", "1 misleading"),
}


def _results(group: str, name: str) -> Iterator[dict[str, Any]]:
    truths = from_tests("known_truth")
    family = getattr(truths, GROUPS[group])[name]
    for (n1, n2), repeats in REPEATS.items():
        for repeat in range(repeats):
            rng = np.random.default_rng([crc32(name.encode()), n1, repeat])
            train = Labelled(*family.draw(n1, n2, rng))
            cases, is_h1 = family.draw(CASES, CASES, rng)
            truth = family.log10_lr(cases)
            for method, values_of in METHODS.items():
                if method == "lir KDE" and (repeat + 1) * (n1 + n2) > _MOST_FOR_KDE:
                    continue
                found = values_of(train, cases)
                yield {
                    "group": group,
                    "family": name,
                    "size": f"{n1:,} + {n2:,}",
                    "method": method,
                    "overstated": truths.overstated(found, truth).mean(),
                    "excess": bf.metrics.cllr(is_h1, LN10 * found) - bf.metrics.cllr(is_h1, LN10 * truth),
                }


def _of_family(group: str, name: str) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore"):
        return pd.DataFrame(_results(group, name))


def main() -> None:
    truths = from_tests("known_truth")
    jobs = (delayed(_of_family)(group, name) for group, title in GROUPS.items() for name in getattr(truths, title))
    results = pd.concat(Parallel(n_jobs=-1)(jobs))
    by_family = results.groupby(["group", "size", "family", "method"], sort=False).mean().reset_index()

    print("\nThe share of overstated cases (in the worst family); the Cllr above that of the true ratio.")
    print_header("families", "H1 + H2 trials", *METHODS)
    for titles, table in by_family.groupby(["group", "size"], sort=False):
        cells = {
            method: f"{own.overstated.mean():.2%} ({own.overstated.max():.1%}); {own.excess.mean():.3f}"
            for method, own in table.groupby("method")
        }
        print_row([*titles, *(cells.get(method, "") for method in METHODS)])

    print_header(f"family, at {DETAILED}", *METHODS)
    for name, table in by_family[by_family["size"] == DETAILED].groupby("family", sort=False):
        print_row([name, *(f"{row.overstated:.2%}; {row.excess:.3f}" for row in table.itertuples())])
