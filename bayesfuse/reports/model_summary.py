"""A fitted model as plain text: what it was fitted to, its settings and its weights."""

from bayesfuse.measurements.population import Population
from bayesfuse.model.display import settings_in_words
from bayesfuse.model.model import Model
from bayesfuse.reading.table import LabelledTable
from bayesfuse.text import listing


def facts_of_trials(table: LabelledTable, model: Model) -> dict[str, str]:
    n1, n2 = table.trials.counts
    h1, h2 = table.labels
    spec = model.spec
    sources = [] if table.sources is None else list(table.sources.columns)
    used = {table.label, *table.sheet.systems.values(), *sources, *spec.context}
    shares = model.kind_shares
    return {
        "Scores": ", ".join(table.systems),
        "Labels": f"{table.label}: {n1:,} H1 trials ({h1}), {n2:,} H2 trials ({h2})",
        "Kinds of H2": ", ".join(f"{k} ({n:,} trials, share {shares[k]:.4g})" for k, n in model.training.kinds.items()),
        "Sources": ", ".join(sources) or "none; trials are taken as independent",
        "Other columns": ", ".join(name for name in table.sheet.columns if name not in used),
    }


def facts_of_pairs(population: Population, model: Model) -> dict[str, str]:
    n1, n2 = model.training.counts
    return {
        "Features": listing(population.features),
        "Not compared": listing(population.not_compared),
        "Sources": population.id_columns["source"],
        "Items": population.id_columns.get("item", "each row is one"),
        "Scores": ", ".join(model.systems),
        "Trials": f"{n1:,} pairs of one source (H1), {n2:,} of two (H2)",
    }


def model_summary(facts: dict[str, str], model: Model) -> str:
    facts = facts | settings_in_words(model)
    spec = model.spec
    lines = [f"{name + ':':<15}{value}" for name, value in facts.items() if value]
    if not spec.shape.has_weights:
        return "\n".join(lines)
    transforms = {name: f"{transform}({name})" for name, transform in spec.transforms.items()}
    weights = model.weights().rename(columns={"lower": "2.5%", "upper": "97.5%"})
    weights = weights.rename(index=transforms, level=weights.index.nlevels - 1)
    weights = weights.drop(columns="standardised") if spec.shape.name == "curved" else weights
    title = f"{model.spec.shape.weights_title}, with 95% intervals:"
    return "\n".join([*lines, "", title, weights.to_string(float_format="{:.4g}".format, col_space=10)])
