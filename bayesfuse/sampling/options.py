"""How to sample."""

from dataclasses import dataclass
from numbers import Integral
from typing import TypedDict

from bayesfuse.errors import InputError

# Split R-hat needs two draws in each half of a chain, and a Pareto tail needs five.
MIN_CHAIN_LENGTH = 25
# A network's weights wander for a thousand steps a draw if allowed, while its ratios mix in far fewer.
NETWORK_DEPTH = 6


class SamplingOptions(TypedDict, total=False):
    """The keyword options of `sample` and `sample_augmented`. `Run` says what each one means."""

    draws: int
    chains: int
    tune: int
    seed: int
    cores: int | None
    target_accept: float | None
    max_depth: int
    accelerate: bool
    log_likelihood: bool
    progress: bool


@dataclass(frozen=True)
class Run:
    """One run of the sampler.

    draws: over all chains, rounded up to a multiple of `chains`.
    tune: warm-up draws in each chain, which are not kept.
    cores: chains run at once, by default as many as the machine allows. The draws do not depend on it.
    target_accept: NUTS's acceptance rate; nearer 1 takes smaller steps, and so has fewer divergences.
        By default it is 0.8, and a run whose steps prove too long is made again at 0.95 and then at 0.99.
    max_depth: a draw takes at most 2 to this power of steps. For a shape function the default is `NETWORK_DEPTH`.
    accelerate: False samples the graph of `pymc_model` as it stands, and not its quicker whitened form.
    log_likelihood: keep draws × rows values, which `loo` and `compare` need.
    progress: show progress on standard error once sampling has lasted two seconds.
    """

    draws: int = 4000
    chains: int = 4
    tune: int = 500
    seed: int = 0
    cores: int | None = None
    target_accept: float | None = None
    max_depth: int = 10
    accelerate: bool = True
    log_likelihood: bool = False
    progress: bool = True

    def __post_init__(self) -> None:
        require_whole("chains", self.chains, 1)
        require_whole("draws (over all chains)", self.draws, MIN_CHAIN_LENGTH * self.chains)
        require_whole("tune", self.tune, 1)
        require_whole("max_depth", self.max_depth, 1)
        require_whole("seed", self.seed, 0)
        if self.cores is not None:
            require_whole("cores", self.cores, 1)
        if self.target_accept is not None and not 0 < self.target_accept < 1:
            raise InputError(f"target_accept must lie between 0 and 1, not {self.target_accept!r}.")

    @property
    def chain_length(self) -> int:
        return -(-self.draws // self.chains)

    @property
    def steps(self) -> int:
        """Draws in all, with those of the warm-up."""
        return self.chains * (self.tune + self.chain_length)


def require_whole(name: str, value: object, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}.")
