"""One data set of the Bayes factor paper's Algorithm 2, with every value of evidence at its five cases."""

import numpy as np
import pandas as pd

from bayesfuse.estimator import Fusion
from bayesfuse.spec.priors import Normal
from bayesfuse.studies.bayes_factors.design import Study
from bayesfuse.studies.gaussian import bf_true, lr_true
from bayesfuse.studies.routes import compare_routes


def demo_table(draws: int = 100_000, seed: int = 0) -> pd.DataFrame:
    """`compare_routes` with log10_bf_true and log10_lr_true added. `attrs["setting"]` describes the run."""
    study = Study(draws=draws, seed=seed)
    h1, h2, _ = study.simulate(study.replicate("comparison", (0, 0)))
    fusion = Fusion(Normal(study.prior_sd), case_odds="design", random_state=seed, shape="linear")
    fusion.fit(pd.Series(np.append(h1, h2), name="x*"), np.repeat(["H1", "H2"], study.counts))
    table = compare_routes(fusion, study.cases, draws=draws)
    table["log10_bf_true"] = bf_true(study.cases, h1, h2, study.sigma, study.prior_means, study.nu).log10
    table["log10_lr_true"] = lr_true(study.cases, study.means, study.sigma).log10
    first, second = (f"N({mean:g}, {study.sigma**2:g})" for mean in study.means)
    table.attrs["setting"] = (
        f"Simulated scores (seed {seed}): {len(h1):,} H1 from {first}, {len(h2):,} H2 from {second}.\n"
        f"Prior: {study.prior_description}.\n"
        f"Case odds: design (n1/n2). BF1 and BF2: {draws:,} PyMC draws under each label."
    )
    return table
