"""The one-page report of a case."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from unicodedata import east_asian_width

from markupsafe import Markup

from bayesfuse import __version__
from bayesfuse.errors import InputError, option
from bayesfuse.files.atomic import PathLike, whole_file
from bayesfuse.model.notes import SUPERSEDED
from bayesfuse.reports.pages import ratio, render, strength
from bayesfuse.validation.bounds import METHOD_NAMES
from bayesfuse.validation.case import CHECK_DRAWS, Case
from bayesfuse.validation.intervals import LEVEL
from bayesfuse.validation.plan import MAX_DESCRIPTION
from bayesfuse.validation.verbal import VerbalScale

MAX_TITLE = 150  # characters, so that the report fits one page
# A report's height in points, fitted to what Chromium prints; it was at most 16% more. Letter has 718.
_ROW_HEIGHT, _TEXT_HEIGHT, _PAGE_HEIGHT = 1.72, 0.0012, 600
_MOST_DRAWN = 6  # systems; the scores of the others are listed


@dataclass(frozen=True)
class Propositions:
    """The user's words on a case.

    Parameters
    ----------
    h1, h2 : str
        The two propositions.
    title, examiner, date : str, optional
        The case's name, who evaluated it, and when.
    population : str, optional
        The reference population; by default, as the validation described it.
    information : str, optional
        The items compared, and the case information that the evaluation assumes.

    Examples
    --------
    >>> Propositions("The suspect is the speaker.", "Another man is the speaker.", title="Call 4").title
    'Call 4'
    """

    h1: str
    h2: str
    title: str = ""
    examiner: str = ""
    date: str = ""
    population: str = ""
    information: str = ""

    def __post_init__(self) -> None:
        if not self.h1.strip() or not self.h2.strip() or self.h1.strip() == self.h2.strip():
            raise InputError("A case report needs two different propositions, H1 and H2, in words.")
        for name, text in vars(self).items():
            most = MAX_TITLE if name in ("title", "examiner", "date") else MAX_DESCRIPTION
            if len(text) > most:
                raise InputError(f"To fit one page, {option(name)} may have {most} characters, not {len(text)}.")


def statement(log10_bf: float) -> str:
    """The finding, said of the evidence given the propositions."""
    times = strength(log10_bf)
    if times == "1":
        return "The scores are about as probable if H1 is true as if H2 is true."
    favoured, other = ("H1", "H2") if log10_bf > 0 else ("H2", "H1")
    return f"The scores are about {times} times as probable if {favoured} is true as if {other} is true."


def cautions(case: Case) -> list[tuple[str, str]]:
    """What a reader must know before the value: a heading and its sentences, for each matter."""
    found, validation, plugin = [], case.validation, case.log10_lr_plugin
    if validation is None:
        unlimited = "so the Bayes factor is not limited to what held-out data support. It may overstate the evidence."
        found.append(("Not validated", f"No validation of this model was given, {unlimited}"))
    elif validation.cautions:
        found.append(("Caution from the validation", " ".join(validation.cautions)))
    if case.bounds == (0, 0) and case.log10_bf:
        found.append(("No support", "The held-out trials of this condition and these systems support no value but 1."))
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
    if case.model.superseded and case.model.has_trials:
        found.append(
            ("An older model", f"{SUPERSEDED} Here that concerns the other priors, and any check by sampling.")
        )
    if case.outside:
        scope = "all training scores" + " of its condition" * bool(case.model.spec.conditions)
        found.append(("Outside the training range", f"A score lies beyond {scope}. Check that it is genuine."))
    if plugin * case.log10_bf < 0 and "1" not in (strength(plugin), strength(case.log10_bf)):
        text = f"It is {ratio(plugin)}, from a straight line taken as certain. The direction depends on the model."
        found.append(("The plug-in ratio points the other way", text))
    return found


def summary(case: Case) -> str:
    """The headline, the held-out rates and any checks, as plain text."""
    reported, odds = case.log10_bf_reported, case.model.spec.case_odds
    status = "within what the validation supports" if case.validation else "NOT validated"
    lines = [
        f"Bayes factor {ratio(reported)} at {odds} case odds (log10 {reported:z.2f}, {status}).",
        statement(reported),
    ]
    lines += [f"Against {kind.name} (share {kind.share:.3g}): {ratio(kind.log10_bf_reported)}." for kind in case.kinds]
    if case.rates:
        rates = ", ".join(f"{rate.as_strong:,} of {rate.total:,} {rate.name}" for rate in case.rates)
        lines.append(f"Held-out trials with a value at least this strong: {rates}.")
    for estimate in case.checks:
        outcome = case.check_outcome(estimate)
        lines.append(f"log10 {estimate.name} = {estimate.log10:.3f} ± {estimate.error:.3f}: {outcome}.")
    return "\n".join(lines)


def write_case(
    case: Case,
    propositions: Propositions,
    path: PathLike,
    scale: VerbalScale | None = None,
    origin: str = "",
    inputs: Iterable[PathLike] = (),
) -> None:
    """Write a case's report as one self-contained HTML file.

    Parameters
    ----------
    case : Case
        From `assess_case`.
    propositions : Propositions
    path : path
    scale : VerbalScale, optional
        The words for the value's strength.
    origin : str, optional
        Where the scores came from.
    inputs : paths, optional
        Files that must not be overwritten.

    Examples
    --------
    >>> from bayesfuse import Fusion
    >>> from bayesfuse.validation import assess_case
    >>> fusion = Fusion(shape="linear").fit([1.0, 2.0, 4.0, -1.0, 0.0, 1.5], [1, 1, 1, 0, 0, 0])
    >>> write_case(assess_case(fusion.model_, [3.0]), Propositions("Same speaker", "Another speaker"), "case.html")
    """
    facts = {
        "Population": propositions.population or (case.validation.population if case.validation else ""),
        "Information": propositions.information,
        "Conditions": "; ".join(f"{name} = {text}" for name, text in case.context.items()),
        "Examiner": propositions.examiner,
        "Date": propositions.date,
    }
    fill = partial(
        render,
        "case.html",
        case=case,
        propositions=propositions,
        statement=statement(case.log10_bf_reported),
        facts=facts,
        cautions=cautions(case),
        methods=METHOD_NAMES,
        level=f"{LEVEL:.0%}",
        scale=scale or VerbalScale(),
        origin=origin,
        most_drawn=_MOST_DRAWN,
        draws=CHECK_DRAWS,
        version=__version__,
    )
    page = fill(type_size=_type_size(fill(type_size=0)))
    with whole_file(path, inputs) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _type_size(page: str) -> float:
    """The largest type, up to 9.5 points, at which the report should fit one sheet."""
    text = Markup(page.partition("</head>")[2]).striptags()
    characters = len(text) + sum(east_asian_width(character) == "W" for character in text)
    side_by_side = [page.partition(f'id="{name}"')[2].partition("</table>")[0] for name in ("values", "scale")]
    rows = page.count("<tr>") - min(table.count("<tr>") for table in side_by_side) // 2
    for size in (tenths / 10 for tenths in range(95, 39, -1)):
        if _ROW_HEIGHT * rows * size + _TEXT_HEIGHT * characters * size**2 <= _PAGE_HEIGHT:
            break
    return size
