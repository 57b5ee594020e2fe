"""Format 4 of the model file: its settings as JSON, and each submodel as named arrays.

Every name here is part of the format, and docs/file-formats.md describes them. The classes may change freely.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesfuse.arrays import Floats
from bayesfuse.engines.approximation import ClosedForm
from bayesfuse.engines.format_2_draws import Format2Posterior
from bayesfuse.engines.posterior import RegressionPosterior
from bayesfuse.engines.weighted import Draws
from bayesfuse.model import Model
from bayesfuse.model.missingness import PatternFactor
from bayesfuse.model.plugin import Plugin
from bayesfuse.model.submodel import Explanation, Key, Submodel
from bayesfuse.model.training import Ranges, Training
from bayesfuse.numerics.gaussian import Gaussian
from bayesfuse.shapes import shape_for
from bayesfuse.shapes.curved import Curved, CurvedInFormat3
from bayesfuse.shapes.identity import GivenRatios
from bayesfuse.spec import Spec
from bayesfuse.spec.basis import Basis
from bayesfuse.spec.priors import LearntNormal, Normal, RecordPrior, StudentT, for_systems
from bayesfuse.spec.regression import Form
from bayesfuse.spec.splines import Spline
from bayesfuse.spec.strata import Strata
from bayesfuse.trials.kinds import ALL_H2

# Each array's dimensions, separated by spaces, and its values.
type Variables = dict[str, tuple[str, Any]]
type Arrays = Mapping[str, NDArray[Any]]

_SETTINGS = (
    "case_odds",
    "transforms",
    "missing_codes",
    "missingness",
    "conditions",
    "quality",
    "kind_shares",
    "keep_outliers",
    "random_state",
    "design_effect",
    "directions",
)
_FAMILIES: dict[str, type[RecordPrior]] = {"LearntNormal": LearntNormal, "Normal": Normal, "StudentT": StudentT}
# Format 3 lacks the last two.
_SPLINE_VECTORS = ("centres", "widths", "knots", "atoms", "tilts", "failure_values", "fine_knots")


class Contents(NamedTuple):
    """What a file of format 2 or later holds, besides any trials. `settings` are as `settings_of` gives them."""

    settings: Mapping[str, Any]
    spec: Spec
    training: Training
    submodels: list[Submodel]


def settings_of(model: Model) -> dict[str, Any]:
    """The options, and what the model knows of its training trials besides arrays."""
    spec = model.spec
    training = model.training
    return {name: getattr(spec, name) for name in _SETTINGS} | {
        "shape": spec.shape.option,
        "log_base": spec.shape.log_base,
        "refined": not isinstance(spec.shape, CurvedInFormat3),
        "prior": {"family": type(spec.prior).__name__, **vars(spec.prior)},
        "labels": model.labels,
        "named": model.named,
        "trial_counts": training.counts,
        "categories": training.categories,
        "kinds": training.kinds,
        "has_sources": training.has_sources,
        "specific_source": training.specific_source,
        "copied_rows": training.copied_rows,
    }


def training_variables(training: Training) -> Variables:
    return {
        "missing_counts": ("class system", training.missing),
        "range_combinations": ("range_cell range_condition", training.ranges.combinations),
        "training_range": ("range end system", training.ranges.span),
        "credible_range": ("range end system", training.ranges.credible),
        "h2_sides": ("end system", training.ranges.h2_sides),
        "logit_limits": ("end system", training.logit_limits),
    }


def read_prior(saved: Mapping[str, Any]) -> RecordPrior:
    options = {name: value for name, value in saved.items() if name != "family"}
    return _FAMILIES[saved["family"]](**options)


def read_spec(settings: Mapping[str, Any]) -> Spec:
    """Those settings that an older format lacks keep their defaults."""
    options: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in settings.items()
        if name in _SETTINGS
    }
    prior = read_prior(settings["prior"])
    context = (*options.get("conditions", ()), *options.get("quality", ()))
    shape = shape_for(settings["shape"], settings.get("log_base"), prior, context)
    if shape == Curved() and not settings.get("refined"):
        match prior:  # Before format 4, a Normal with one sd and one mean stood for the learnt prior.
            case Normal(float(sd), float(mean)):
                prior = LearntNormal(sd, mean)
    is_older = shape == Curved() and not settings.get("refined", True)
    return Spec(CurvedInFormat3() if is_older else shape, prior, **options)


def read_training(settings: Mapping[str, Any], systems: tuple[str, ...], arrays: Arrays) -> Training:
    return Training(
        systems=systems,
        counts=tuple(settings["trial_counts"]),
        categories={name: tuple(known) for name, known in settings["categories"].items()},
        kinds=settings["kinds"],
        missing=arrays["missing_counts"],
        ranges=Ranges(
            arrays["range_combinations"], arrays["training_range"], arrays["credible_range"], arrays["h2_sides"] == 1
        ),
        logit_limits=arrays["logit_limits"],
        has_sources=settings["has_sources"],
        specific_source=settings["specific_source"],
        copied_rows=settings["copied_rows"],
    )


def submodel_variables(submodel: Submodel, training: Training) -> Variables:
    key = submodel.key
    plugins, thin_ends = submodel.explanation
    form = submodel.form
    strata = submodel.form.strata
    splines = submodel.form.splines
    width = len(submodel.form.systems) + 1
    unknown = Plugin(
        np.full(width - 1, np.nan), np.full(width - 1, np.nan), np.full(width, np.nan), np.empty((0, width))
    )
    lines = [line or unknown for line in plugins]
    variables: Variables = {
        "present": ("system", key.present),
        "used": ("system", [name in form.systems for name in training.systems]),
        "kind": ("", list(training.kinds).index(key.kind) if training.kinds else -1),
        "pattern_is_evidence": ("", key.is_evidence),
        "superseded": ("", submodel.superseded),
        "trial_counts": ("class", submodel.counts),
        "span": ("end spline", submodel.span),
        "effective_counts": ("cell class", form.counts),
        "combinations": ("cell condition", strata.combinations),
        "anchors": ("measure anchor", _padded(strata.anchors, 1)),
        "cell_effects": ("cell share", strata.effects),
        "effect_factors": ("effect", strata.factors),
        "centres": ("spline centre", _padded([spline.centres for spline in splines], 1)),
        "widths": ("spline centre", _padded([spline.widths for spline in splines], 1)),
        "knots": ("spline knot", _padded([spline.knots for spline in splines], 1)),
        "rises": ("spline curve segment", _padded([spline.rises for spline in splines], 2)),
        "middles": ("spline", [spline.middle for spline in splines]),
        "atoms": ("spline atom", _padded([spline.atoms for spline in splines], 1)),
        "failure_values": ("spline failure_value", _padded([spline.failure_values for spline in splines], 1)),
        "fine_knots": ("spline fine_knot", _padded([spline.fine_knots for spline in splines], 1)),
        "tilts": ("spline bend", _padded([spline.tilts for spline in splines], 1)),
        "plugin_centres": ("cell spline", [line.centre for line in lines]),
        "plugin_scales": ("cell spline", [line.scale for line in lines]),
        "plugin_coefficients": ("cell coefficient", [line.coefficients for line in lines]),
        "plugin_free": ("cell direction coefficient", _padded([line.free for line in lines], 2)),
        "thin_ends": ("class end spline", thin_ends),
    }
    if pattern := submodel.pattern:
        variables |= {
            "pattern_combinations": ("pattern_cell condition", pattern.strata.combinations),
            "pattern_llr": ("pattern_cell", pattern.llr),
            "pattern_counts": ("pattern_cell class", pattern.counts),
        }
    if isinstance(submodel.posterior, RegressionPosterior):
        variables |= _posterior_variables(submodel.posterior)
    return variables


def _posterior_variables(posterior: RegressionPosterior) -> Variables:
    basis = posterior.basis
    stages = list(posterior.stages)
    variables: Variables = {
        "joint_direction": ("joint", basis.joint),
        "pairs": ("partner pair", basis.pairs),
        "varying": ("part", basis.varying),
        "draw_centre": ("column", stages[0].centre),
        "deviations": ("draw column", np.concatenate([draws.deviations for draws in stages])),
        "log_weights": ("antithetic draw", np.hstack([draws.log_weights for draws in stages])),
        "stage_sizes": ("stage", [len(draws.deviations) for draws in stages]),
    }
    if posterior.prior_sds is not None:
        variables["prior_sds"] = "column", posterior.prior_sds
    if closed := posterior.closed_form:
        variables |= {
            "gaussian_mean": ("column", closed.gaussian.mean),
            "gaussian_root": ("axis column", closed.gaussian.root),
            "non_normality": ("", closed.non_normality),
            "slack": ("", closed.slack),
            "drift": ("", closed.drift),
        }
    return variables


def read_submodel(arrays: Arrays, spec: Spec, training: Training) -> Submodel:
    kind = int(arrays["kind"])
    used = np.flatnonzero(arrays["used"]).tolist()
    present = tuple(arrays["present"].astype(bool).tolist())
    key = Key(present, list(training.kinds)[kind] if kind >= 0 else ALL_H2, bool(arrays["pattern_is_evidence"]))
    anchors = tuple(map(_unpadded, arrays["anchors"]))
    form = Form(
        systems=tuple(training.systems[k] for k in used),
        splines=tuple(_read_spline(arrays, k) for k in range(len(used))),
        prior=for_systems(spec.prior, arrays["used"] == 1),
        strata=Strata(arrays["combinations"], anchors, arrays["cell_effects"], arrays["effect_factors"]),
        counts=arrays["effective_counts"],
        bounded=spec.shape.bounded,
    )
    lines = zip(*(arrays[f"plugin_{part}"] for part in ("centres", "scales", "coefficients", "free")), strict=True)
    plugins = tuple(
        None if np.isnan(coefficients[0]) else Plugin(centre, scale, coefficients, free[~np.isnan(free[:, 0])])
        for centre, scale, coefficients, free in lines
    )
    pattern = None
    if "pattern_llr" in arrays:
        pattern = PatternFactor(Strata(arrays["pattern_combinations"]), arrays["pattern_llr"], arrays["pattern_counts"])
    return Submodel(
        key=key,
        spec=spec,
        form=form,
        counts=tuple(arrays["trial_counts"].tolist()),
        span=arrays["span"],
        pattern=pattern,
        posterior=_read_posterior(arrays, form) if "deviations" in arrays else GivenRatios(),
        stored_explanation=Explanation(plugins, arrays.get("thin_ends")),
        superseded=bool(arrays["superseded"]),
    )


def _read_spline(arrays: Arrays, k: int) -> Spline:
    vectors = {name: _unpadded(arrays[name][k]) for name in _SPLINE_VECTORS if name in arrays}
    rises = arrays["rises"][k, :, : max(len(vectors["knots"]) - 1, 0)]
    return Spline(rises=rises[~np.isnan(rises).any(axis=1)], middle=float(arrays["middles"][k]), **vectors)


def _read_posterior(arrays: Arrays, form: Form) -> RegressionPosterior:
    basis = Basis(form.splines, arrays["joint_direction"], arrays["pairs"], arrays["varying"], form.strata)
    ends = arrays["stage_sizes"].cumsum()[:-1]
    closed = None
    stages = zip(np.split(arrays["deviations"], ends), np.split(arrays["log_weights"], ends, axis=1), strict=True)
    if "gaussian_mean" in arrays:
        # The order of its entries in memory is the fit's, so that sums over them round alike.
        gaussian = Gaussian(arrays["gaussian_mean"], np.asfortranarray(arrays["gaussian_root"]))
        closed = ClosedForm(gaussian, *(float(arrays[name]) for name in ("non_normality", "slack", "drift")))
    kind = Format2Posterior if arrays["superseded"] else RegressionPosterior
    draws = tuple(Draws(arrays["draw_centre"], *stage) for stage in stages)
    return kind(form, basis, draws, closed, prior_sds=arrays.get("prior_sds"))


def _padded(arrays: Sequence[Floats], dimensions: int) -> Floats:
    """Arrays of unequal shapes in one, filled out with NaN."""
    shape = np.max([np.zeros(dimensions, int), *(array.shape for array in arrays)], axis=0)
    stacked = np.full((len(arrays), *shape), np.nan)
    for place, array in zip(stacked, arrays, strict=True):
        place[tuple(map(slice, array.shape))] = array
    return stacked


def _unpadded(values: Floats) -> Floats:
    return values[~np.isnan(values)]
