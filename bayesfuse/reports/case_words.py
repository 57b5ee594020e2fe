"""What is said of a case, on its page and in the terminal."""

from bayesfuse.casework.case import Case
from bayesfuse.reports.pages import ratio, strength
from bayesfuse.text import only_if


def has_failed(case: Case) -> bool:
    return case.validation is not None and not case.validation.passed


def headline(case: Case) -> str:
    """The one number. A bound only says that the evidence is no weaker."""
    reported = case.log10_bf_reported
    if not case.at_limit or strength(reported) == "1":
        return f"Bayes factor {ratio(reported)}"
    return f"Bayes factor {'at least' if reported > 0 else 'at most'} {ratio(reported)}"


def statement(case: Case) -> str:
    """The finding, said of the evidence given the propositions."""
    reported, times = case.log10_bf_reported, strength(case.log10_bf_reported)
    if times == "1" and strength(case.log10_bf) != "1":
        return "The held-out trials cannot speak for the model’s value, so the scores count for neither proposition."
    subject = "By this model, which failed its validation, the scores" if has_failed(case) else "The scores"
    if times == "1":
        return f"{subject} are about as probable if H1 is true as if H2 is true."
    favoured, other = ("H1", "H2") if reported > 0 else ("H2", "H1")
    times = f"{'at least' if case.at_limit else 'about'} {times} times"
    return f"{subject} are {times} as probable if {favoured} is true as if {other} is true."


def cautions(case: Case) -> list[tuple[str, str]]:
    """What a reader must know before the value: a heading and its sentences, for each matter."""
    found = []
    validation = case.validation
    plugin = case.log10_lr_plugin
    if validation is None:
        unlimited = "so the Bayes factor is not limited to what held-out data support. It may overstate the evidence."
        found.append(("Not validated", f"No validation of this model was given, {unlimited}"))
    elif validation.cautions:
        title = "Caution from the validation" if validation.passed else "The validation failed"
        found.append((title, " ".join(validation.cautions)))
    if case.bounds == (0, 0) and case.log10_bf:
        found.append(("Limited to 1", "The held-out trials of this condition and these systems allow no value but 1."))
    if case.between_classes:
        favoured = "H1" if case.log10_bf > 0 else "H2"
        text = (
            f"The model’s value leans toward {favoured}, but every held-out {favoured} trial gave a stronger one. No "
            f"{favoured} trial like this case has been seen, so the Bayes factor is reported as 1."
        )
        found.append(("Between the classes", text))
    if any(map(case.differs_from, case.checks)):
        text = (
            "An estimate from the PyMC model’s draws differs from the value. Do not report it until that is explained."
        )
        found.append(("The check by sampling failed", text))
    if case.missing:
        text = f"The case lacks {len(case.missing)} of the model’s {len(case.model.systems)} systems."
        if validation and len(case.scores) > 1:
            text += (
                " Its combination of systems was not itself validated, so it is held to the narrowest bounds of the "
                "whole model and of each of its systems alone. That may understate the evidence: for its own bounds, "
                "fit and validate with just those systems."
            )
        elif validation and case.scores:
            text += " It is held to the bounds of its one system alone, and to those of the whole model."
        found.append(("Missing scores", text))
    for caution in case.model.refit_cautions():
        found.append(("An older model", f"{caution} Here that concerns the other priors, and any check by sampling."))
    if not case.has_all_features:
        text = "The case lacks some features, and is valued by a model of the others."
        text += only_if(
            validation, " That model was not itself validated. The bounds and rates are those of the whole."
        )
        found.append(("Missing features", text))
    items = case.items
    if items and items.unlike.any():
        text = "The items differ in a feature by more than items of one source can, so the value cannot support H1."
        found.append(("The items are unlike", text))
    if items and items.outside.any():
        text = (
            "Both items lie outside the range of the training items. Nothing shows how often such items agree by "
            "chance, so the value cannot support H1."
            if items.outside.sum() == 2
            else "One item lies outside the range of the training items."
        )
        found.append(("Outside the population", f"{text} Check the units, and that the population suits the case."))
    elif case.outside:
        scope = "all training scores" + only_if(case.model.spec.conditions, " of its condition")
        found.append(("Outside the training range", f"A score lies beyond {scope}. Check that it is genuine."))
    if plugin * case.log10_bf < 0 and "1" not in (strength(plugin), strength(case.log10_bf)):
        text = "A straight line, taken as certain, favours the other proposition. The direction depends on the model."
        found.append(("The plug-in ratio points the other way", text))
    return found


def summary(case: Case) -> str:
    """The headline, the held-out rates and any checks, as plain text."""
    reported = case.log10_bf_reported
    odds = case.model.spec.case_odds
    if case.validation is None:
        status = "NOT validated"
    elif has_failed(case):
        status = "the model FAILED its validation"
    else:
        status = f"{'at the limit of' if case.at_validation_limit else 'within'} what the validation supports"
    lines = [f"Bayes factor {ratio(reported)} at {odds} case odds (log10 {reported:z.2f}, {status}).", statement(case)]
    lines += [f"Against {kind.name} (share {kind.share:.3g}): {ratio(kind.log10_bf_reported)}." for kind in case.kinds]
    if case.rates:
        rates = ", ".join(f"{rate.as_strong:,} of {rate.total:,} {rate.name}" for rate in case.rates)
        lines.append(f"Held-out trials with a value at least this strong: {rates}.")
    for estimate in case.checks:
        outcome = case.check_outcome(estimate)
        lines.append(f"log10 {estimate.name} = {estimate.log10:.3f} ± {estimate.error:.3f}: {outcome}.")
    return "\n".join(lines)
