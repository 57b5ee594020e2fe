"""Priors on the coefficients: the intercept first, then one weight a system."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools
from bayesfuse.errors import InputError
from bayesfuse.text import listing, only_if

# One value for all, one for each in order, or one for each by name. A model holds only the first two.
type PerCoefficient = float | tuple[float, ...] | Mapping[str, float]


@dataclass(frozen=True)
class Normal:
    """Independent Normal priors on the intercept and the weights. They hold as given, under every shape.

    Parameters
    ----------
    sd, mean : float, (d + 1,) with the intercept's first, or a dict or Series
        A dict or Series is matched by name, and must name "intercept" and each system.
    raw : bool
        They apply to the weights in the scores' own units, not to the standardised ones. It implies the linear shape.

    Examples
    --------
    >>> print(Normal(sd=(10, 2), mean=(0, 1)))
    Normal(mean [0, 1], sd [10, 2]) on standardised coefficients
    >>> print(Normal(sd={"intercept": 5, "voice": 0.5}))
    Normal(mean 0, sd [intercept 5, voice 0.5]) on standardised coefficients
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
        return replace(self, sd=_times(self.sd, factor))

    def __str__(self) -> str:
        return f"Normal(mean {_show(self.mean)}, sd {_show(self.sd)}) on {_units(self.raw)}"


@dataclass(frozen=True)
class LearntNormal(Normal):
    """The curved shape's default prior. The data choose the sd of each block of coefficients, starting from `sd`.

    What they choose is then multiplied by `factor`. Widening `sd` would show nothing, since they would undo it.
    """

    factor: float = 1.0

    def widened(self, factor: float) -> Self:
        return replace(self, factor=self.factor * factor)

    def __str__(self) -> str:
        words = "Normal, with sds learnt from the training trials"
        if (self.mean, self.sd) != (Normal.mean, Normal.sd):
            words += f", starting at mean {_show(self.mean)} and sd {_show(self.sd)}"
        return words if self.factor == 1 else f"{words}, times {self.factor:g}"


@dataclass(frozen=True)
class StudentT:
    """Independent Student t priors on the intercept and the weights.

    Parameters
    ----------
    df : float
        The degrees of freedom, at least 1.
    scale, mean, raw
        As `sd`, `mean` and `raw` in `Normal`.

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
        if not isinstance(self.df, float) or self.df < 1:
            raise InputError(f"The prior's df must be one number, at least 1 (a Cauchy prior), not {self.df}.")

    def widened(self, factor: float) -> Self:
        """The same prior with its scale multiplied."""
        return replace(self, scale=_times(self.scale, factor))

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


def as_prior(given: object, systems: tuple[str, ...], *, curved: bool) -> Prior:
    """From what `Fusion` takes as `prior=`, for a model of these systems. Only a curve's prior can be learnt."""
    match given:
        case None:
            return LearntNormal() if curved else Normal()
        case LearntNormal(sd, mean) if not curved:
            return Normal(sd, mean)
        case Normal() | StudentT():
            names = coefficient_names(systems)
            fields = vars(given).items()
            in_order = {field: _in_order(field, values, names) for field, values in fields if isinstance(values, dict)}
            return replace(given, **in_order)  # type: ignore[arg-type]
        case PyMCPrior():
            return given
    if not callable(given):
        raise InputError(f"The prior must be Normal, StudentT or a function, not {given!r}.")
    return PyMCPrior(given)


def as_record(prior: Prior) -> RecordPrior:
    """The prior, if it is of a kind that needs no PyMC and can be saved."""
    if isinstance(prior, PyMCPrior):
        raise InputError(
            "A prior given as a function has no scale to vary, and cannot be saved, since loading never runs code. "
            "Give the prior as Normal or StudentT."
        )
    return prior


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


def _in_order(field: str, values: Mapping[str, float], names: Sequence[str]) -> tuple[float, ...]:
    if set(values) != set(names):
        raise InputError(f"The prior's {field} must name {listing(names)}, but it names {listing(list(values))}.")
    return tuple(values[name] for name in names)


def _normalise(prior: object, field: str, *, positive: bool) -> None:
    """Store the field as a float, or as a tuple or dict of floats, so that records compare and save plainly."""
    given = getattr(prior, field)
    # A Series that was given no names has only its order.
    is_named = isinstance(given, Mapping | pd.Series) and not isinstance(given.keys(), pd.RangeIndex)
    try:
        values = np.asarray([value for _, value in given.items()] if is_named else given, dtype=float)
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if values.ndim > 1 or not np.isfinite(values).all() or (positive and (values <= 0).any()):
        raise InputError(f"The prior's {field} must be finite{only_if(positive, ' and above 0')}, not {given!r}.")
    stored: PerCoefficient = tuple(values.tolist()) if values.ndim else float(values)
    if is_named:
        stored = dict(zip(map(str, given.keys()), values.tolist(), strict=True))
        if len(stored) < len(values):
            raise InputError(f"The prior's {field} names a coefficient twice.")
    object.__setattr__(prior, field, stored)


def _times(values: PerCoefficient, factor: float) -> PerCoefficient:
    if isinstance(values, Mapping):
        return {name: value * factor for name, value in values.items()}
    return tuple(value * factor for value in values) if isinstance(values, tuple) else values * factor


def _show(values: PerCoefficient) -> str:
    if isinstance(values, Mapping):
        return f"[{', '.join(f'{name} {value:g}' for name, value in values.items())}]"
    return f"[{', '.join(f'{value:g}' for value in values)}]" if isinstance(values, tuple) else f"{values:g}"


def _units(raw: bool) -> str:
    return "raw coefficients" if raw else "standardised coefficients"


def coefficient_names(systems: tuple[str, ...]) -> list[str]:
    """The intercept's, made unlike any system's, and then the systems'."""
    name = "intercept"
    while name in systems:
        name = f"({name})"
    return [name, *systems]
