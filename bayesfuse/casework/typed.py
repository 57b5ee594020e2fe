"""One case, from scores and circumstances that were typed in by name."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError, option
from bayesfuse.model.model import Model
from bayesfuse.spec import Spec
from bayesfuse.trials.record import Cases
from bayesfuse.trials.scores import blank_codes


def typed_case(
    model: Model,
    scores: Mapping[str, float],
    conditions: Mapping[str, str],
    quality: Mapping[str, float],
    missing_codes: Sequence[float],
) -> Cases:
    in_order = blank_codes(_scores_in_order(scores, model.systems), missing_codes)
    return Cases(in_order[None], _context_in_order(conditions, quality, model.spec), lambda _: "the case given")


def _scores_in_order(named: Mapping[str, float], systems: Sequence[str]) -> Floats:
    """Every system must be named, so that none is taken for missing by an oversight."""
    if unknown := [name for name in named if name not in systems]:
        raise InputError(f"The model has no system {unknown[0]!r}; its systems are {', '.join(systems)}.")
    if absent := [name for name in systems if name not in named]:
        raise InputError(f"No score is given for {', '.join(absent)}. If there is none, give {absent[0]}=nan.")
    return np.array([named[system] for system in systems])


def _context_in_order(conditions: Mapping[str, str], quality: Mapping[str, float], spec: Spec) -> pd.DataFrame | None:
    """One case's circumstances, which must be just those that the model has."""
    for role, given, wanted in (("condition", conditions, spec.conditions), ("quality", quality, spec.quality)):
        if unknown := [name for name in given if name not in wanted]:
            raise InputError(f"The model has no {role} {unknown[0]!r}; it has {', '.join(wanted) or 'none'}.")
        if absent := [name for name in wanted if name not in given]:
            raise InputError(f"The model needs the case's {absent[0]}: give {option(role, f'{absent[0]}=VALUE')}.")
    return pd.DataFrame([{**conditions, **quality}]) if spec.context else None
