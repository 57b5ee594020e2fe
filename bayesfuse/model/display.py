"""A fitted model in words, and as Jupyter shows it."""

from html import escape

from bayesfuse.model.model import Model
from bayesfuse.text import all_true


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
        "Prior": str(spec.prior) if spec.shape.has_weights else "",
        "Case odds": spec.case_odds if spec.shape.learns else "",
    }
    return {title: words for title, words in facts.items() if words}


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
