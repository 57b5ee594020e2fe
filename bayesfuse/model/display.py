"""A fitted model in words, and as Jupyter shows it."""

from html import escape

from bayesfuse.engines.posterior import RegressionPosterior
from bayesfuse.model.model import Model
from bayesfuse.spec.blocks import prior_in_words
from bayesfuse.spec.priors import LearntNormal, Normal
from bayesfuse.text import all_true, only_if


def settings_in_words(model: Model) -> dict[str, str]:
    """The choices behind the values, by their titles. Those that do not apply are left out."""
    spec = model.spec
    categories = model.training.categories
    facts = {
        "Measurements": model.scoring.description,
        "Shape": spec.shape.description,
        "Conditions": "; ".join(f"{name} ({', '.join(known)})" for name, known in categories.items()),
        "Quality": ", ".join(spec.quality),
        "Transforms": ", ".join(f"{name}({system})" for system, name in spec.transforms.items()),
        "Missing codes": ", ".join(f"{code:g}" for code in spec.missing_codes),
        "Missingness": spec.missingness or "",
        "Prior": describe_prior(model),
        "Case odds": spec.case_odds if spec.shape.learns else "",
    }
    return {title: words for title, words in facts.items() if words}


def describe_prior(model: Model) -> str:
    """With any sds that the fit has learnt. It is empty if the shape has no weights."""
    prior = model.spec.prior
    if not model.spec.shape.has_weights:
        return ""
    if model.superseded and isinstance(prior, LearntNormal):  # Release 0.2 learnt no prior.
        return str(Normal(prior.sd, prior.mean))
    learnt = [
        only_if(model.training.kinds, f"against {each.key.kind}: ") + each.posterior.learnt_sds
        for each in model.submodels()
        if isinstance(each.posterior, RegressionPosterior) and each.posterior.learnt_sds
    ]
    return prior_in_words(prior, "; ".join(learnt))


def summary_html(model: Model, title: str) -> str:
    n1, n2 = model.training.counts
    h1, h2 = model.labels
    lines = [
        f"Trials: {n1:,} H1 ({h1}) and {n2:,} H2 ({h2}).",
        *(f"{title}: {words}." for title, words in settings_in_words(model).items()),
        *all_true({"Trials are taken as independent.": not model.training.has_sources}),
        *model.notes(),
    ]
    table = ""
    if model.spec.shape.has_weights:
        lines.append(f"{model.spec.shape.weights_title}:")
        weights = model.weights().rename(columns={"lower": "2.5%", "upper": "97.5%"})
        table = weights.to_html(float_format="{:.4g}".format, border=0)
    return f"<div><p><b>{title}</b><br>{'<br>'.join(map(escape, lines))}</p>{table}</div>"
