"""A fitted model on the PyMC route: the regression and the case's row that each of its submodels gives."""

from dataclasses import replace
from typing import Any
from urllib.parse import quote

import numpy as np
import pymc as pm
import xarray as xr
from numpy.typing import ArrayLike

from bayesfuse.errors import InputError, not_none
from bayesfuse.model.model import Model
from bayesfuse.model.parts import Part
from bayesfuse.model.submodel import Key
from bayesfuse.progress import progress
from bayesfuse.sampling.estimates import Estimate, bf1, bf2
from bayesfuse.sampling.graph import pymc_model
from bayesfuse.sampling.names import AGAINST
from bayesfuse.sampling.records import CaseRow, require_whole
from bayesfuse.sampling.route import sample, sample_with_case
from bayesfuse.spec.regression import Regression
from bayesfuse.trials.context import as_spelled_in
from bayesfuse.trials.record import Cases

AUGMENTED_DRAWS = 100_000  # under each label, as in the paper


def graph_of(model: Model, case: Cases | ArrayLike | None, label: str | int | None, kind: str | None) -> pm.Model:
    """As `Fusion.pymc_model` describes."""
    if label not in (None, "H1", "H2", 1, 0) or (label is not None and case is None):
        raise InputError(f"label is 'H1' or 1, or 'H2' or 0, and needs a case; not {label!r}.")
    if case is None:
        return pymc_model(regression_of(model, kind))
    regression, row = _row(model, model.one_case(case).parts[_place(model, kind)])
    return pymc_model(regression, replace(row, is_h1=None if label is None else label in ("H1", 1)))


def regression_of(model: Model, kind: str | None) -> Regression:
    """That of all the systems, against one kind of H2 if the model has kinds."""
    return _regression(model, model.submodel_keys()[_place(model, kind)])


def sample_training(model: Model, case: Cases | ArrayLike | None, kind: str | None, **options: Any) -> xr.DataTree:
    """As `Fusion.sample` describes."""
    if case is None:
        return sample(regression_of(model, kind), **options)
    return _sample_labelled(model, case, [None], kind, options)[0]


def sample_case(
    model: Model, case: Cases | ArrayLike, kind: str | None = None, **options: Any
) -> tuple[xr.DataTree, xr.DataTree]:
    """As `Fusion.sample_augmented` describes."""
    h1, h2 = _sample_labelled(model, case, [True, False], kind, {"draws": AUGMENTED_DRAWS} | options)
    return h1, h2


def _sample_labelled(
    model: Model, case: Cases | ArrayLike, labels: list[bool | None], kind: str | None, options: dict[str, Any]
) -> list[xr.DataTree]:
    """A trace for each label of the case, which is whether it is H1. With kinds of H2, each has one for every kind."""
    parts = model.one_case(case).parts
    if kind is not None or not model.training.kinds:
        return sample_with_case(*_row(model, parts[_place(model, kind)]), labels, **options)
    require_whole("seed", seed := not_none(**options).get("seed", model.spec.random_state), 0)
    rows = {part: _row(model, part) for part in parts if part.share}
    trees = [xr.DataTree() for _ in labels]
    with progress("Sampling against each kind", len(rows), shown=options.get("progress", True)) as advance:
        for part, own in zip(rows, np.random.SeedSequence(seed).generate_state(len(rows)).tolist(), strict=True):
            options["seed"] = own
            for tree, trace in zip(trees, sample_with_case(*rows[part], labels, **options), strict=True):
                trace.attrs |= {"kind": part.kind, "share": part.share}
                tree[AGAINST + quote(part.kind, safe=" ")] = trace  # A slash would start a deeper group.
            advance(1)
    return trees


def check_case(model: Model, case: Cases | ArrayLike, draws: int = 4000) -> tuple[Estimate, ...]:
    """BF1 and BF2 from the plain PyMC graph, which shares no density with `log10_bf`. Empty if no score counts."""
    if not all(part.has_scores for part in model.one_case(case).parts if part.share):
        return ()
    h1, h2 = sample_case(model, case, draws=draws, accelerate=False)
    return bf1(h1, h2), bf2(h2)


def _regression(model: Model, key: Key) -> Regression:
    if not model.spec.shape.learns:
        raise InputError("The identity shape learns nothing, so it has no posterior to sample.")
    return model.regression(key)


def _place(model: Model, kind: str | None) -> int:
    kinds = list(model.training.kinds)
    if kind is None and not kinds:
        return 0
    if not kinds:
        raise InputError(f"The model has no kinds of H2, so none is {kind!r}.")
    if kind is None or (kind := as_spelled_in(kinds, str(kind))) not in kinds:
        raise InputError(f"There is a posterior for each kind of H2. Give kind= as one of {kinds}.")
    return kinds.index(kind)


def _row(model: Model, part: Part) -> tuple[Regression, CaseRow]:
    if not part.has_scores:
        raise InputError("No score of this case is evidence, so there is nothing to sample. evidence(case) says why.")
    regression = _regression(model, part.submodel.key)
    row = CaseRow.of(regression, part.held[0], part.placement)
    if part.submodel.pattern:
        row = replace(row, pattern_llr=float(part.pattern_llr[0]), limits=part.limits()[0])
    return regression, row
