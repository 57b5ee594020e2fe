"""The study's settings, and the simulated data of each replicate."""

from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError, option
from bayesfuse.sampling.records import Run, require_whole
from bayesfuse.spec.gaussian import check_gaussian_model
from bayesfuse.spec.priors import Normal

type Experiment = Literal["convergence", "comparison"]
EXPERIMENTS: tuple[Experiment, ...] = ("convergence", "comparison")


@dataclass(frozen=True)
class Replicate:
    """One simulated data set and its case. `place` is its index in the experiment's arrays."""

    experiment: Experiment
    place: tuple[int, ...]
    case: float
    counts: tuple[int, int]


@dataclass(frozen=True)
class Study:
    """The paper's settings by default. It lists no sizes and no prior on β, so those two are ours.

    Scores are N(means[i], σ²). BF_TRUE and the induced prior take means[i] ~ N(prior_means[i], νσ²).
    `sizes` and `replicates` are Algorithm 1's; `counts` and `comparison_replicates` are Algorithm 2's.
    """

    sampler: Literal["exact", "pymc"] = "exact"
    prior: Literal["normal", "induced"] = "normal"
    prior_sd: float = 5.0
    cases: tuple[float, ...] = (-1.5, 0.0, 0.75, 1.5, 3.0)
    sizes: tuple[int, ...] = tuple(np.geomspace(10, 5000, 10).round().astype(int).tolist())
    replicates: int = 30
    counts: tuple[int, int] = (500, 1000)
    comparison_replicates: int = 100
    means: tuple[float, float] = (1.5, 0.0)
    sigma: float = 1.0
    prior_means: tuple[float, float] = (1.5, 0.0)
    nu: float = 10.0
    draws: int = 100_000
    accelerate: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        if self.sampler not in ("exact", "pymc") or self.prior not in ("normal", "induced"):
            raise InputError("The sampler must be 'exact' or 'pymc', and the prior 'normal' or 'induced'.")
        if self.prior == "induced" and self.sampler != "pymc":
            raise InputError(f"The induced prior is for sampling only: give {option('sampler', 'pymc')}.")
        for name, values in (("cases", self.cases), ("sizes", self.sizes)):
            if not len(values) or not np.isfinite(values).all() or (np.diff(values) <= 0).any():
                raise InputError(f"The {name} must be finite numbers in increasing order, not {list(values)}.")
        for size in (*self.sizes, *self.counts):
            require_whole("The number of trials in a class", size, 2)
        for replicates in (self.replicates, self.comparison_replicates):
            require_whole("The number of replicates", replicates, 2)
        check_gaussian_model(self.sigma, self.means)
        check_gaussian_model(self.sigma, self.prior_means, self.nu)
        # These check their own fields.
        Normal(self.prior_sd)
        Run(draws=self.draws, seed=self.seed)

    @property
    def settings(self) -> dict[str, object]:
        """The fields on which the results depend."""
        unused = {"exact": ("draws", "accelerate"), "pymc": ("prior_sd",) * (self.prior == "induced")}
        return {name: value for name, value in asdict(self).items() if name not in unused[self.sampler]}

    @property
    def prior_description(self) -> str:
        if self.prior == "normal":
            return str(Normal(self.prior_sd))
        first, second = self.prior_means
        return f"induced by μ1 ~ N({first:g}, νσ²), μ2 ~ N({second:g}, νσ²), ν = {self.nu:g}, σ = {self.sigma:g}"

    def coords(self, experiment: Experiment) -> dict[str, list[float]]:
        """The named dimensions of an experiment's arrays."""
        if experiment == "convergence":
            return {"case": [*self.cases], "size": [*self.sizes], "replicate": [*range(self.replicates)]}
        return {"case": [*self.cases], "comparison_replicate": [*range(self.comparison_replicates)]}

    def replicate(self, experiment: Experiment, place: tuple[int, ...]) -> Replicate:
        counts = (self.sizes[place[1]],) * 2 if experiment == "convergence" else self.counts
        return Replicate(experiment, place, self.cases[place[0]], counts)

    def simulate(self, replicate: Replicate) -> tuple[Floats, Floats, int]:
        """H1 scores, H2 scores and a seed for the draws: the same under any sampler and on any worker."""
        key = (
            EXPERIMENTS.index(replicate.experiment),
            replicate.place[0],
            *replicate.counts,
            replicate.place[-1],
        )
        rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))
        h1, h2 = (rng.normal(mean, self.sigma, n) for mean, n in zip(self.means, replicate.counts, strict=True))
        return h1, h2, int(rng.integers(2**63))
