"""Priors on the coefficients: the intercept first, then one weight a system."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from bayesfuse.arrays import Bools
from bayesfuse.errors import InputError
from bayesfuse.text import only_if

type PerCoefficient = float | tuple[float, ...]


@dataclass(frozen=True)
class Normal:
    """Independent Normal priors on the intercept and the weights.

    Parameters
    ----------
    sd, mean : float, or (d + 1,) with the intercept's first
    raw : bool
        They apply to the weights in the scores' own units, not to the standardised ones. It implies the linear shape.

    Examples
    --------
    >>> print(Normal(sd=(10, 2), mean=(0, 1)))
    Normal(mean [0, 1], sd [10, 2]) on standardised coefficients
    """

    sd: PerCoefficient = 5.0
    mean: PerCoefficient = 0.0
    raw: bool = False

    def __post_init__(self) -> None:
        _normalise(self, "sd", positive=True)
        _normalise(self, "mean", positive=False)

    @property
    def scale(self) -> PerCoefficient:
        return self.sd

    @property
    def df(self) -> float:
        return np.inf

    def widened(self, factor: float) -> Self:
        """The same prior with its scale multiplied."""
        return replace(self, sd=np.multiply(self.sd, factor).tolist())

    def __str__(self) -> str:
        return f"Normal(mean {_show(self.mean)}, sd {_show(self.sd)}) on {_units(self.raw)}"


@dataclass(frozen=True)
class StudentT:
    """Independent Student t priors on the intercept and the weights.

    Parameters
    ----------
    df : float
        The degrees of freedom, at least 1.
    scale, mean : float, or (d + 1,) with the intercept's first
    raw : bool
        As in `Normal`.

    Examples
    --------
    >>> print(StudentT(df=4))
    Student t(df 4, mean 0, scale 5) on standardised coefficients
    """

    df: float = 3.0
    scale: PerCoefficient = 5.0
    mean: PerCoefficient = 0.0
    raw: bool = False

    def __post_init__(self) -> None:
        _normalise(self, "scale", positive=True)
        _normalise(self, "mean", positive=False)
        _normalise(self, "df", positive=True)
        if isinstance(self.df, tuple) or self.df < 1:
            raise InputError(f"The prior's df must be one number, at least 1 (a Cauchy prior), not {self.df}.")

    def widened(self, factor: float) -> Self:
        """The same prior with its scale multiplied."""
        return replace(self, scale=np.multiply(self.scale, factor).tolist())

    def __str__(self) -> str:
        shape = f"df {self.df:g}, mean {_show(self.mean)}, scale {_show(self.scale)}"
        return f"Student t({shape}) on {_units(self.raw)}"


@dataclass(frozen=True)
class PyMCPrior:
    """A prior built by the user's function. A bare function passed as `prior=` means `PyMCPrior(function)`.

    Parameters
    ----------
    build : function
        Called inside the PyMC model with the d + 1 coefficients' names, the intercept's first. It returns one
        vector of that length.
    raw : bool
        As in `Normal`.

    Examples
    --------
    >>> import pymc as pm
    >>> def laplace(names):
    ...     return pm.Laplace("weights", 0, 3, shape=len(names))
    >>> print(PyMCPrior(laplace))
    PyMC function laplace on standardised coefficients
    """

    build: Callable[[tuple[str, ...]], object]
    raw: bool = False

    def __str__(self) -> str:
        return f"PyMC function {getattr(self.build, '__name__', 'prior')} on {_units(self.raw)}"


type RecordPrior = Normal | StudentT
type Prior = Normal | StudentT | PyMCPrior


def as_prior(given: object) -> Prior:
    """From what `Fusion` takes as `prior=`."""
    if callable(given):
        return PyMCPrior(given)
    if not isinstance(given, Normal | StudentT | PyMCPrior | None):
        raise InputError(f"The prior must be Normal, StudentT or a function, not {given!r}.")
    return given or Normal()


def as_record(prior: Prior) -> RecordPrior:
    """The prior, if it is of a kind that needs no PyMC and can be saved."""
    if isinstance(prior, PyMCPrior):
        raise InputError(
            "A prior given as a function has no scale to vary, and cannot be saved, since loading never runs code. "
            "Give the prior as Normal or StudentT."
        )
    return prior


def has_one_sd(prior: Prior) -> bool:
    """Whether it is Normal and the same for every coefficient. For a curve, such a prior sets only a typical scale."""
    return isinstance(prior, Normal) and isinstance(prior.sd, float) and isinstance(prior.mean, float)


def for_systems(prior: Prior, kept: Bools) -> Prior:
    """The prior of a model that has only the `kept` systems."""
    narrowed = {}
    systems = len(kept)
    for name, values in vars(prior).items():
        if isinstance(values, tuple):
            if len(values) != systems + 1:
                raise InputError(
                    f"The prior's {name} has {len(values)} values. Give one, or {systems + 1}: "
                    "the intercept's, then one for each system."
                )
            narrowed[name] = tuple(compress(values, [True, *kept]))
    return replace(prior, **narrowed) if narrowed else prior  # type: ignore[arg-type]


def _normalise(prior: object, field: str, *, positive: bool) -> None:
    """Store the field as a float or a tuple of floats, so that records compare, hash and save plainly."""
    given = getattr(prior, field)
    try:
        values = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if values.ndim > 1 or not np.isfinite(values).all() or (positive and (values <= 0).any()):
        raise InputError(f"The prior's {field} must be finite{only_if(positive, ' and above 0')}, not {given!r}.")
    object.__setattr__(prior, field, tuple(values.tolist()) if values.ndim else float(values))


def _show(values: PerCoefficient) -> str:
    return f"[{', '.join(f'{value:g}' for value in values)}]" if isinstance(values, tuple) else f"{values:g}"


def _units(raw: bool) -> str:
    return "raw coefficients" if raw else "standardised coefficients"
