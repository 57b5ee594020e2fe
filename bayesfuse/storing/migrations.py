"""Model files of formats 1 to 3, as today's records."""

import json
from collections.abc import Mapping
from typing import Any

import h5py
import numpy as np

from bayesfuse.engines.format_2_draws import Format2Posterior
from bayesfuse.engines.posterior import RegressionPosterior
from bayesfuse.engines.weighted import Draws
from bayesfuse.model.missingness import PatternFactor
from bayesfuse.model.plugin import Plugin
from bayesfuse.model.submodel import Explanation, Key, Submodel
from bayesfuse.model.training import Ranges, Training
from bayesfuse.shapes.identity import GivenRatios
from bayesfuse.shapes.linear import Line
from bayesfuse.spec import Spec
from bayesfuse.spec.basis import BENDS, EFFECTS, Basis
from bayesfuse.spec.regression import Form
from bayesfuse.spec.splines import Spline
from bayesfuse.spec.strata import Strata
from bayesfuse.storing.schema import Contents, read_prior, read_spec
from bayesfuse.trials.kinds import ALL_H2

type Record = Mapping[str, Any]

# Those that it lacks. Its copies were merged before it was saved.
SETTINGS_OF_FORMAT_3 = {"refined": False, "copied_rows": 0}


def spec_of_format_1(saved: Mapping[str, str]) -> Spec:
    """It held only trials and settings, of the linear model with its design effect pooled over the coefficients."""
    return Spec(
        shape=Line(),
        prior=read_prior(json.loads(saved["prior"])),
        case_odds=saved["case_odds"],  # type: ignore[arg-type]
        transforms=dict(json.loads(saved["transforms"])),
        missing_codes=json.loads(saved["missing_codes"]),
        random_state=int(saved["random_state"]),
        design_effect="pooled",
    )


def contents_of_format_2(text: str, file: h5py.File) -> Contents:
    """Its `text` is JSON that spells out the classes of release 0.2, and names the file's variables."""

    def decoded(value: object) -> Any:
        match value:
            case {"record": "Normal" | "StudentT" as family, **fields}:
                return {"family": family} | {str(name): item for name, item in fields.items()}
            case {"record": _, **fields}:
                return {name: decoded(item) for name, item in fields.items()}
            case {"variable": name}:
                return np.asarray(file[name], dtype=float if file[name].dtype.kind == "f" else np.int64)
            case {"floats": numbers, "shape": shape}:
                return np.array(numbers, dtype=float).reshape(shape)
            case {"integers": numbers, "shape": shape}:
                return np.array(numbers, dtype=np.int64).reshape(shape)
            case {"mapping": items}:
                return dict(decoded(items))
            case list():
                return tuple(map(decoded, value))
        return value

    state: dict[str, Any] = decoded(json.loads(text))
    spec = read_spec(state["spec"])
    submodels = [
        _submodel(Key(key[0], key[1] or ALL_H2, key[2]), spec, saved) for key, saved in state["fitted"].items()
    ]
    return Contents(state, spec, _training(state), submodels)


def _training(state: Record) -> Training:
    """It had one range for all conditions. Each curve ran one way, so its weight tells the side of H2."""
    saved = dict(state["training"])
    credible = saved.pop("credible")
    sides = np.zeros((2, len(saved["systems"])), dtype=bool)
    for key, fitted in state["fitted"].items():
        if all(Key(*key).present) and fitted["draws"]:
            weights = fitted["draws"]["betas"][:, 1:].mean(axis=0)
            sides[:, np.isin(saved["systems"], fitted["form"]["systems"])] = weights > 0, weights < 0
    return Training(**saved, ranges=Ranges(np.empty((0, 0), np.int64), credible[None], credible[None], sides))


def _submodel(key: Key, spec: Spec, saved: Record) -> Submodel:
    old = saved["form"]
    extent = saved["basis"]
    pattern = saved["basis"]["pattern"]
    form = Form(
        old["systems"],
        tuple(map(_spline, old["curves"])),
        read_prior(old["prior"]),
        _strata(old["strata"]),
        old["counts"],
        True,
    )
    pattern = pattern and PatternFactor(Strata(pattern["strata"]["combinations"]), pattern["llr"], pattern["counts"])
    plugins = tuple(
        line and Plugin(line["centre"], line["scale"], line["coefficients"], line["free"]) for line in saved["plugins"]
    )
    return Submodel(
        key=key,
        spec=spec,
        form=form,
        counts=extent["counts"],
        span=extent["span"],
        pattern=pattern,
        posterior=_posterior(form, saved["draws"]) if saved["draws"] else GivenRatios(),
        stored_explanation=Explanation(plugins, None),
        superseded=True,
    )


def _spline(curve: Record) -> Spline:
    """A curve was linear in the score itself. Each segment's rise becomes a bend, and the typical curve is flat."""
    knots = curve["knots"]
    middle = curve["middle"]
    if not curve["root"].size:
        return Spline.line(middle, curve["scale"])
    rises = np.eye(len(knots), len(knots) - 1, -1)
    return Spline(np.zeros(1), np.ones(1), knots, rises, middle, tilts=np.zeros(len(knots) - 1))


def _strata(saved: Record) -> Strata:
    """Each cell had a log ratio of its own at each anchor. Those become the effects."""
    count = len(saved["combinations"]) * (sum(map(len, saved["anchors"])) or 1)
    effects = np.arange(count).reshape(len(saved["combinations"]), -1)
    return Strata(saved["combinations"], saved["anchors"], effects, np.zeros(count, np.int64))


def _posterior(form: Form, saved: Record) -> RegressionPosterior:
    """The draws held each log ratio's terms at the knots, as (batches, heights, draws), and β beside them."""
    betas = saved["betas"]
    effects = len(form.strata.factors)
    straight = form.splines[0].is_straight
    heights = saved["heights"].swapaxes(1, 2).reshape(len(betas), effects, -1) / max(len(form.strata.anchors), 1)
    ends = np.cumsum([max(len(spline.knots), 2) for spline in form.splines])
    by_system = np.split(heights, ends[:-1], axis=-1)
    rises = [np.diff(own) for own in by_system]
    # Our columns are 0 at each curve's middle, so the level is the height there. A line's first knot was its middle.
    level = np.sum([own[..., 0] for own in by_system], axis=0)
    for spline, own in zip(form.splines, rises, strict=True):
        level += 0 if straight else own @ np.clip((spline.middle - spline.knots[:-1]) / np.diff(spline.knots), 0, 1)
    parts = np.concatenate([level[..., None], *rises], axis=-1)

    # β keeps its place, for the table of weights, so each effect is its log ratio less what β adds to it.
    shared = betas.shape[1] if straight else 1
    parts[..., :shared] -= betas[:, None, :shared] / max(len(form.strata.anchors), 1)
    varying = np.append(np.arange(shared), Basis(form.splines).terms[BENDS])
    basis = Basis(form.splines, varying=varying, strata=form.strata)
    thetas = np.zeros((len(betas), basis.size))
    thetas[:, : betas.shape[1]] = betas
    thetas[:, basis.terms[EFFECTS]] = parts
    centre = thetas.mean(axis=0)
    return Format2Posterior(form, basis, (Draws(centre, thetas - centre, np.log(saved["weights"].reshape(1, -1))),))
