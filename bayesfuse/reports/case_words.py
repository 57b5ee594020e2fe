"""What is said of a case, on its page and in the terminal."""

from collections.abc import Callable, Iterable, Sequence

from bayesfuse.casework.case import Case
from bayesfuse.casework.verbal import VerbalScale
from bayesfuse.reports.pages import ratio, strength
from bayesfuse.text import only_if

_ALL = "All items"


def has_failed(case: Case) -> bool:
    return case.validation is not None and not case.validation.passed


def headline(case: Case) -> str:
    """The one number."""
    return "Not evaluated" if case.why_not_evaluated else f"Bayes factor {ratio(case.log10_bf_reported)}"


def statement(case: Case) -> str:
    """The finding, said of the evidence given the propositions."""
    if reason := case.why_not_evaluated:
        return f"No Bayes factor is given, since {reason}. The scores count for neither proposition."
    reported = case.log10_bf_reported
    times = strength(reported)
    subject = "By this model, which failed its validation, the scores" if has_failed(case) else "The scores"
    if times == "1":
        return f"{subject} are about as probable if H1 is true as if H2 is true."
    favoured, other = ("H1", "H2") if reported > 0 else ("H2", "H1")
    comparison = f"{times} times as probable if {favoured} is true as if {other} is true."
    if not case.at_limit:
        return f"{subject} are about {comparison}"
    return (
        f"The value is reported as {ratio(reported)}, and is held there by {held_by(case)}, which cannot show a "
        f"stronger one. {subject} are taken to be {comparison}"
    )


def held_by(case: Case) -> str:
    return "the validation" if case.at_validation_limit else "the size of the training set"


def verbal(case: Case, scale: VerbalScale) -> str:
    """The strength of a case that was evaluated, in a few words."""
    reported = case.log10_bf_reported
    if has_failed(case):
        return "none is given"
    if strength(reported) == "1":
        return "supports neither proposition"
    favoured = "H1" if reported > 0 else "H2"
    words = scale.words(reported)
    return f"{words} support for {favoured}" if words else f"favours {favoured}, below the scale’s first band"


def item_name(case: Case) -> str:
    assert case.items is not None and case.items.values is not None
    return case.items.values.names[int(case.items.places[0, 0])]


def notes(cases: Sequence[Case]) -> list[str]:
    """Of one case; or each remark on several items, with their names."""
    if len(cases) == 1:
        return [case.note for case in cases if case.note]
    return [f"{items}: {remark}" for remark, items in _with_items(cases, lambda case: case.note.split("; ")) if remark]


def cautions(cases: Sequence[Case]) -> list[tuple[str, str]]:
    """What a reader must know before the values: a heading and its sentences, for each matter."""
    return [
        (title + only_if(items != _ALL, f" ({items[0].lower()}{items[1:]})"), text)
        for (title, text), items in _with_items(cases, _cautions)
    ]


def _with_items[T](cases: Sequence[Case], of_case: Callable[[Case], Iterable[T]]) -> list[tuple[T, str]]:
    """Each finding once, with the items that have it."""
    found: dict[T, list[Case]] = {}
    for case in cases:
        for finding in of_case(case):
            found.setdefault(finding, []).append(case)

    def named(some: list[Case]) -> str:
        return (
            _ALL if len(some) == len(cases) else f"Item{only_if(len(some) > 1, 's')} {', '.join(map(item_name, some))}"
        )

    return [(finding, named(some)) for finding, some in found.items()]


def _cautions(case: Case) -> list[tuple[str, str]]:
    found = []
    validation = case.validation
    plugin = case.log10_lr_plugin
    if validation is None:
        unlimited = "so the Bayes factor is not limited to what held-out data support. It may overstate the evidence."
        found.append(("Not validated", f"No validation of this model was given, {unlimited}"))
    elif validation.cautions:
        title = "Caution from the validation" if validation.passed else "The validation failed"
        found.append((title, " ".join(validation.cautions)))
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
    if items and items.outside.any():
        text = (
            "Both items lie outside the range of the training items. Nothing shows how often such items agree by "
            "chance, so the value cannot support H1."
            if items.outside.sum() == 2
            else "One item lies outside the range of the training items."
        )
        found.append(("Outside the population", f"{text} Check the units, and that the population suits the case."))
    elif case.outside and not items:
        scope = "all training scores" + only_if(case.model.spec.conditions, " of its condition")
        found.append(("Outside the training range", f"A score lies beyond {scope}. Check that it is genuine."))
    if plugin * case.log10_bf < 0 and "1" not in (strength(plugin), strength(case.log10_bf)):
        text = "A straight line, taken as certain, favours the other proposition. The direction depends on the model."
        found.append(("The plug-in ratio points the other way", text))
    return found


def summary(cases: Sequence[Case]) -> str:
    """The headline, the held-out rates and any checks, as plain text; or a line for each of several items."""
    if len(cases) > 1:
        lines = [f"Item {item_name(case)}: {_first_line(case)}" for case in cases]
        return "\n".join([*lines, "The values are not independent. Never multiply or average them."])
    [case] = cases
    lines = [_first_line(case), statement(case)]
    lines += [f"Against {kind.name} (share {kind.share:.3g}): {ratio(kind.log10_bf_reported)}." for kind in case.kinds]
    if case.rates:
        rates = ", ".join(f"{rate.as_strong:,} of {rate.total:,} {rate.name}" for rate in case.rates)
        lines.append(f"Held-out trials with a value at least this strong: {rates}.")
    for estimate in case.checks:
        outcome = case.check_outcome(estimate)
        lines.append(f"log10 {estimate.name} = {estimate.log10:.3f} ± {estimate.error:.3f}: {outcome}.")
    return "\n".join(lines)


def _first_line(case: Case) -> str:
    if case.why_not_evaluated:
        return f"{headline(case)}."
    if case.validation is None:
        status = "NOT validated"
    elif has_failed(case):
        status = "the model FAILED its validation"
    else:
        status = f"{'at the limit of' if case.at_validation_limit else 'within'} what the validation supports"
    return f"{headline(case)} at {case.model.spec.case_odds} case odds (log10 {case.log10_bf_reported:z.2f}, {status})."
