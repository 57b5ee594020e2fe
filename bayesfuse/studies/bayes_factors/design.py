"""The study's settings, and the simulated data of each replicate."""

import inspect
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from scipy import stats

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError, option
from bayesfuse.sampling.records import Run, require_whole
from bayesfuse.shapes.linear import Line
from bayesfuse.spec import Spec
from bayesfuse.spec.priors import Normal
from bayesfuse.studies.bayes_factors.distributions import Truth
from bayesfuse.studies.gaussian import bf_true, check_gaussian_model, finite, positive
from bayesfuse.studies.induced import induced_prior
from bayesfuse.text import all_true, counted
from bayesfuse.trials.scores import default_names

if TYPE_CHECKING:
    from bayesfuse.estimator import Fusion

type Experiment = Literal["convergence", "comparison"]
EXPERIMENTS: tuple[Experiment, ...] = ("convergence", "comparison")


@dataclass(frozen=True)
class Replicate:
    """One simulated data set and its case. `place` is its index in the experiment's arrays."""

    experiment: Experiment
    place: tuple[int, ...]
    case: tuple[float, ...]
    counts: tuple[int, int]


@dataclass(frozen=True)
class Study:
    """Two simulations of how a Bayes factor compares with the true likelihood ratio. By default they are the paper's.

    The first follows it as the training set grows (Algorithm 1), and the second shows its spread at one size
    (Algorithm 2). The paper lists no sizes and no prior on the coefficients, so those defaults are ours.

    Parameters
    ----------
    h1, h2 : SciPy distributions, optional
        Of the scores under each proposition, such as `norm(1.5, 1)`, `Normal(mu=1.5)` or a `Mixture`.
        They may be multivariate, or discrete. Without them, the scores are
        Normal, with the two `means` and the sd `sigma`.
    model : Fusion, optional
        The model that each replicate fits. Without one it is the paper's line at design case odds, whose `prior` is
        "normal" with the sd `prior_sd`, or "induced" by the prior on the means.
    cases : numbers, or rows of numbers for several scores
        The scores to be valued. The default is five typical ones, unless the paper's span the distributions too.
    sizes, replicates
        Algorithm 1: the numbers of trials in each class, and the training sets at each size and case.
    counts, comparison_replicates
        Algorithm 2: the numbers of H1 and H2 trials, and the training sets at each case.
    prior_means, nu
        The prior on the means, for `bf_true`. With Normal `h1` and `h2`, it is by default centred on theirs.
    sampler : "exact" or "pymc"
        With "pymc", BF1 and BF2 are found too, from `draws` under each label. `accelerate` is as in `Fusion.sample`.
    seed : int
        Of the simulated scores and of the draws.

    Examples
    --------
    >>> from bayesfuse import Fusion
    >>> Study(h1=stats.gamma(4), h2=stats.gamma(2), model=Fusion(), cases=[1, 3]).log10_lr_true.round(2).tolist()
    [-0.78, 0.18]
    """

    sampler: Literal["exact", "pymc"] = "exact"
    prior: Literal["normal", "induced"] = "normal"
    prior_sd: float = 5.0
    cases: Any = (-1.5, 0.0, 0.75, 1.5, 3.0)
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
    h1: Any = None
    h2: Any = None
    model: "Fusion | None" = None

    def __post_init__(self) -> None:
        if self.sampler not in ("exact", "pymc") or self.prior not in ("normal", "induced"):
            raise InputError("The sampler must be 'exact' or 'pymc', and the prior 'normal' or 'induced'.")
        if self.prior == "induced" and self.sampler != "pymc":
            raise InputError(f"The induced prior is for sampling only: give {option('sampler', 'pymc')}.")
        for name in ("sizes", "counts", "means", "prior_means"):
            finite(name, given := getattr(self, name))
            object.__setattr__(self, name, tuple(np.atleast_1d(given).tolist()))
        for size in (*self.sizes, *self.counts):
            require_whole("The number of trials in a class", size, 2)
        if not self.sizes or (np.diff(self.sizes) <= 0).any() or len(self.counts) != 2:
            raise InputError(f"Give sizes in increasing order, and two counts; not {self.sizes} and {self.counts}.")
        for replicates in (self.replicates, self.comparison_replicates):
            require_whole("The number of replicates", replicates, 2)
        check_gaussian_model(self.sigma, self.means, self.nu)
        positive("prior_sd", self.prior_sd)
        Run(draws=self.draws, seed=self.seed)  # It checks its own fields.
        self._check_own_parts()
        self._check_cases()
        self.bf_true(self.case_scores[0], *self.truth.draw((2, 2), np.random.default_rng(0)))  # It checks its prior.

    def _check_own_parts(self) -> None:
        from bayesfuse.estimator import Fusion

        for own, replaced in (("h1", ("means", "sigma", "prior")), ("model", ("prior", "prior_sd"))):
            changed = [name for name in replaced if getattr(self, name) != getattr(Study, name)]
            if getattr(self, own) is not None and changed:
                raise InputError(f"{changed[0]} belongs to the paper's own study, so it does not go with {own}.")
        if self.model is not None and not isinstance(self.model, Fusion):
            raise InputError(f"The model must be a Fusion, such as bayesfuse.Fusion(), not {self.model!r}.")
        if self.spec.context or self.spec.kind_shares:
            raise InputError(
                "Simulated scores have no conditions, quality measures or kinds, so the model can have none."
            )

    def _check_cases(self) -> None:
        cases = np.atleast_1d(finite("The cases", self.cases))
        count = len(self.systems)
        if self.cases is Study.cases and not self.truth.suits(cases):
            cases = self.truth.typical_cases()
        if not cases.size or cases.ndim > 2 or (cases.shape[-1] != count and (count > 1 or cases.ndim == 2)):
            raise InputError(f"Give at least one case, and {counted(count, 'score')} for each; not {self.cases}.")
        if count == 1 and (np.diff(cases.ravel()) <= 0).any():
            raise InputError(f"The cases must be in increasing order, not {self.cases}.")
        rows = cases.reshape(-1, count).tolist()
        object.__setattr__(self, "cases", tuple(row[0] if count == 1 else tuple(row) for row in rows))
        if not np.isfinite(self.log10_lr_true).all():
            raise InputError(f"A case must be possible under both h1 and h2. Some of these are not: {self.cases}.")

    @cached_property
    def truth(self) -> Truth:
        if self.h1 is None and self.h2 is None:
            return Truth(*(stats.norm(mean, self.sigma) for mean in self.means))
        return Truth(self.h1, self.h2)

    @cached_property
    def systems(self) -> tuple[str, ...]:
        return default_names(self.truth.draw((2, 2), np.random.default_rng(0))[0].shape[1])

    @property
    def case_scores(self) -> Floats:
        """(cases, systems)."""
        return np.reshape(self.cases, (-1, len(self.systems)))

    @property
    def log10_lr_true(self) -> Floats:
        return self.truth.log10_ratio(self.case_scores)

    @property
    def spec(self) -> Spec:
        """A simulated score is no failure code, however far out it lies."""
        if self.model is not None:
            return replace(self.model.spec_for(self.systems), keep_outliers=True)
        prior = (
            induced_prior(self.sigma, self.prior_means, self.nu) if self.prior == "induced" else Normal(self.prior_sd)
        )
        return Spec(Line(), prior, "design", keep_outliers=True)

    def bf_true(self, case: Floats, h1: Floats, h2: Floats) -> float:
        """Its log10, or NaN where the scores are not Normal."""
        if self.h1 is None:
            return float(np.ravel(bf_true(case, h1, h2, self.sigma, self.prior_means, self.nu).log10)[0])
        if (gaussian := self.truth.gaussian) is None:
            return np.nan
        centres = gaussian[0] if self.prior_means == Study.prior_means else self.prior_means
        return float(np.ravel(bf_true(case, h1, h2, prior_means=centres, nu=self.nu, cov=gaussian[1]).log10)[0])

    @property
    def settings(self) -> dict[str, object]:
        """All on which the results depend, as plain values."""
        unused = {"exact": ("draws", "accelerate"), "pymc": all_true({"prior_sd": self.prior == "induced"})}
        left_out = (*unused[self.sampler], "h1", "h2", "model")
        settings = {each.name: getattr(self, each.name) for each in fields(self) if each.name not in left_out}
        if self.h1 is not None:
            settings["distributions"] = f"{self.truth} ({self.truth.checksum})"
        if self.model is not None:
            settings["model"] = {name: _as_text(value) for name, value in self.model.get_params().items()}
        return settings

    @property
    def prior_description(self) -> str:
        if self.prior == "normal":
            return str(self.spec.prior) if self.spec.shape.has_weights else "the shape's own"
        first, second = self.prior_means
        return f"induced by μ1 ~ N({first:g}, νσ²), μ2 ~ N({second:g}, νσ²), ν = {self.nu:g}, σ = {self.sigma:g}"

    def coords(self, experiment: Experiment) -> dict[str, list[float]]:
        """The named dimensions of an experiment's arrays. Cases of several scores are numbered from 0."""
        cases = [*self.cases] if len(self.systems) == 1 else [*range(len(self.cases))]
        if experiment == "convergence":
            return {"case": cases, "size": [*self.sizes], "replicate": [*range(self.replicates)]}
        return {"case": cases, "comparison_replicate": [*range(self.comparison_replicates)]}

    def replicate(self, experiment: Experiment, place: tuple[int, ...]) -> Replicate:
        counts = (self.sizes[place[1]],) * 2 if experiment == "convergence" else self.counts
        return Replicate(experiment, place, tuple(self.case_scores[place[0]].tolist()), counts)

    def simulate(self, replicate: Replicate) -> tuple[Floats, Floats, int]:
        """H1 scores, H2 scores and a seed for the draws: the same under any model and sampler, and on any worker."""
        key = EXPERIMENTS.index(replicate.experiment), replicate.place[0], *replicate.counts, replicate.place[-1]
        rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))
        h1, h2 = (scores[:, 0] if scores.shape[1] == 1 else scores for scores in self.truth.draw(replicate.counts, rng))
        return h1, h2, int(rng.integers(2**63))


def _as_text(option_value: object) -> str:
    """A function is known by its source, or else by its name. Its default text has its address, which changes."""
    function: Any = getattr(option_value, "build", option_value)
    with suppress(TypeError, OSError):
        return inspect.getsource(function)
    return getattr(function, "__name__", str(function))
